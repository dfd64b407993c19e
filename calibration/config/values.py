"""The kinds of value that the config holds, and the base of its sections."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    model_validator,
)

from calibration.errors import suggest
from calibration.periods import disputed, first_firing
from calibration.text import fold


def _matching(pattern: str, expected: str) -> AfterValidator:
    # The message leaves the value out: it may be a secret pasted in the wrong place.
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must be {expected}")
        return value

    return AfterValidator(check)


def _cron(value: str) -> str:
    try:
        first_firing(value, date(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(f'"{value}" is not a cron schedule ({error})') from None
    if why := disputed(value):
        raise ValueError(f'"{value}" would not run alike under every scheduler: {why}')
    return value


def _zone(value: str) -> str:
    with suppress(KeyError, OSError, ValueError):
        return ZoneInfo(value).key
    for zone in available_timezones():
        if fold(zone) == fold(value):
            return zone
    raise ValueError(f'"{value}" is not a time zone such as UTC or Europe/Paris')


def _regex(value: str) -> str:
    try:
        groups = re.compile(value).groups
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if not groups:
        raise ValueError("needs a (group) around the verdict")
    return value


def path_alone(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


def _flattened(columns: object) -> object:
    """`label: {tone: x}` is `label.tone: x`."""
    if not isinstance(columns, dict):
        return columns
    flat: dict[str, object] = {}
    for ours, theirs in columns.items():
        nested = isinstance(theirs, dict)
        flat |= {f"{ours}.{name}": own for name, own in theirs.items()} if nested else {ours: theirs}
    return flat


ColumnMap = Annotated[dict[str, str], BeforeValidator(_flattened)]
Zone = Annotated[str, AfterValidator(_zone)]
Regex = Annotated[str, AfterValidator(_regex)]
Cron = Annotated[str, AfterValidator(_cron)]
Name = Annotated[
    str, _matching(r"\w([\w .@+-]{0,62}\w)?", "a short name: letters, digits, spaces, . @ + - _")
]
JudgeName = Annotated[str, _matching(r"\w([\w.-]{0,62}\w)?", "a short name of letters, digits, . - and _")]
CriterionName = Annotated[
    str, _matching(r"[^\W_]([\w -]{0,38}[^\W_])?", "a short name of letters, digits, spaces, - and _")
]
Variable = Annotated[str, _matching(r"[A-Za-z_]\w*", "the name of an environment variable, not its value")]
SlackId = Annotated[str, _matching(r"[UWS][A-Z0-9]+", "a Slack member or group id, such as U024BE7LH")]
MemberId = Annotated[str, _matching(r"[UW][A-Z0-9]+", "a Slack member id, such as U024BE7LH")]
ADDRESS = r"https?://\S+"
Url = Annotated[str, _matching(ADDRESS, "an address that starts with http:// or https://")]
CloudName = Annotated[str, _matching(r"[a-z0-9][a-z0-9.:-]*", "a name such as eu-west-1")]
Bucket = Annotated[
    str, _matching(r"(s3|gs|az)://[\w.-]+(/[^\s?#]*)?", "an address such as s3://bucket/judgewatch")
]
Function = Annotated[str, _matching(r"[\w.]+:\w+", "module:name")]
Order = Literal["both", "random", "fixed"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{key}"; {suggest(key, list(cls.model_fields))}')
        return data
