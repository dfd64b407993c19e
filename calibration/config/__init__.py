"""The keys of judgewatch.yaml."""

from calibration.config.channels import SLACK, Channel, Destinations, NotifyConfig, SlackConfig
from calibration.config.judge import (
    MAX_CRITERIA,
    Criterion,
    Endpoint,
    JudgeConfig,
    Mitigations,
    Price,
    ScaleConfig,
    Thresholds,
    VerdictConfig,
)
from calibration.config.origins import Origin, TrafficConfig
from calibration.config.top import Config, Schedules
from calibration.config.values import ADDRESS, Order, Section

__all__ = [
    "ADDRESS",
    "MAX_CRITERIA",
    "SLACK",
    "Channel",
    "Config",
    "Criterion",
    "Destinations",
    "Endpoint",
    "JudgeConfig",
    "Mitigations",
    "NotifyConfig",
    "Order",
    "Origin",
    "Price",
    "ScaleConfig",
    "Schedules",
    "Section",
    "SlackConfig",
    "Thresholds",
    "TrafficConfig",
    "VerdictConfig",
]
