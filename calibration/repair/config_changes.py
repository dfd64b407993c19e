"""Changes to a judge's config."""

from collections.abc import Sequence
from typing import Any

import yaml

from calibration.config import Endpoint, JudgeConfig
from calibration.judges.judge import Judge, build_judge
from calibration.project import Project

Settings = dict[str, Any]
"""Keys of a judge's config to change. Those that hold a map, but for `_WHOLE`, add to what it has."""
_WHOLE = {*Endpoint.model_fields, "paraphrase"}
_ELSEWHERE = ("provider", "base_url", "cloud")


def applied(project: Project, judge: Judge, settings: Settings) -> Judge:
    own = judge.config.model_dump(exclude_unset=True)
    if "members" in settings:
        own = {
            key: own[key]
            for key in own.keys() - {*Endpoint.model_fields, "function", "mitigations", "repair"}
        }
    return build_judge(project, judge.name, JudgeConfig.model_validate(merged([own, settings])))


def config_lines(judge: Judge, settings: Settings) -> str:
    """Each key whole, so that it can take the place of the judge's own."""
    own = judge.config.model_dump(exclude_unset=True, mode="json", include=set(settings))
    text = yaml.safe_dump(merged([own, settings]), sort_keys=False).strip()
    return f"{text}\n# and remove model, function, mitigations and repair" if "members" in settings else text


def merged(changes: Sequence[Settings]) -> Settings:
    whole: Settings = {}
    for key, value in (pair for change in changes for pair in change.items()):
        adds = isinstance(value, dict) and isinstance(whole.get(key), dict) and key not in _WHOLE
        whole[key] = merged([whole[key], value]) if adds else value
    return whole


def for_model(judge: JudgeConfig, other: Endpoint) -> Settings:
    """What puts another model in the judge's place. It has the judge's server, unless it names its own."""
    given = other.model_dump(exclude_unset=True, mode="json")
    elsewhere = any(key in given and given[key] != getattr(judge, key) for key in _ELSEWHERE)
    dropped = judge.model_fields_set & (Endpoint.model_fields.keys() if elsewhere else {"price"})
    return other.model_dump(include=dropped, mode="json") | given
