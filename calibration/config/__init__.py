"""The keys of judgewatch.yaml."""

from calibration.config.channel_keys import DIRECT, SLACK, Channel, Destinations, NotifyConfig, SlackConfig
from calibration.config.endpoint_keys import Endpoint, Price
from calibration.config.judge_keys import (
    MAX_CRITERIA,
    Criterion,
    JudgeConfig,
    Mitigations,
    ScaleConfig,
    Thresholds,
    VerdictConfig,
)
from calibration.config.origin_keys import GoldenConfig, Origin, TrafficConfig
from calibration.config.project_keys import Config, Schedules
from calibration.config.review_keys import ReviewConfig
from calibration.config.values import ADDRESS, Order, Section

__all__ = [
    "ADDRESS",
    "DIRECT",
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
    "ReviewConfig",
    "ScaleConfig",
    "Schedules",
    "Section",
    "SlackConfig",
    "Thresholds",
    "TrafficConfig",
    "VerdictConfig",
]
