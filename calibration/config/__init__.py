"""The keys of judgewatch.yaml."""

from calibration.config.channel_keys import SLACK, Channel, Destinations, NotifyConfig, SlackConfig
from calibration.config.judge_keys import (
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
from calibration.config.origin_keys import GoldenConfig, Origin, TrafficConfig
from calibration.config.project_keys import Config, Schedules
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
    "GoldenConfig",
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
