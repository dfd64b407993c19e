"""The kinds of series, and the calendar periods that their cycles belong to."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from itertools import islice

from cronsim import CronSim

_LAST_VALUES = ("59", "23", "31", "12|DEC", r"\w+")
"""For each field, the starts from which Prefect wraps a step such as 23/5 around."""


class Kind(StrEnum):
    CANARY = "canary"
    SPOT_CHECK = "spot_check"
    RECALIBRATION = "recalibration"
    EXPERT_REVIEW = "expert_review"
    OUTSIDE = "outside"
    RELEASE = "release"

    @property
    def quarterly(self) -> bool:
        return self in (Kind.RECALIBRATION, Kind.EXPERT_REVIEW)

    @property
    def on_traffic(self) -> bool:
        """Otherwise the judge is called, on the golden set."""
        return self not in (Kind.CANARY, Kind.RECALIBRATION)

    @property
    def words(self) -> str:
        special = {
            Kind.SPOT_CHECK: "spot-check",
            Kind.OUTSIDE: "outside labels",
            Kind.RELEASE: "release comparison",
        }
        return special.get(self, self.replace("_", " "))

    @property
    def one(self) -> str:
        """The name of one of its results."""
        return "month of outside labels" if self is Kind.OUTSIDE else self.words

    @property
    def several(self) -> str:
        return {Kind.CANARY: "canaries", Kind.OUTSIDE: "months of outside labels"}.get(self, f"{self.words}s")

    def period(self, day: date) -> str:
        """The name of the period that holds `day`. Names of one kind sort in time order."""
        if self is Kind.CANARY:
            year, week, _ = day.isocalendar()
            return f"{year}-W{week:02}"
        if not self.quarterly:
            return f"{day:%Y-%m}"
        return f"{day.year}-Q{(day.month + 2) // 3}"

    def start(self, day: date) -> date:
        if self is Kind.CANARY:
            return day - timedelta(days=day.weekday())
        months = 3 if self.quarterly else 1
        return date(day.year, day.month - (day.month - 1) % months, 1)

    def next_start(self, day: date) -> date:
        longest = 7 if self is Kind.CANARY else 92 if self.quarterly else 31
        return self.start(self.start(day) + timedelta(days=longest))

    def previous_start(self, day: date) -> date:
        return self.start(self.start(day) - timedelta(days=1))


SERIES = tuple(kind for kind in Kind if kind is not Kind.RELEASE)
"""The kinds that measure the judge. A comparison of releases measures the product."""


@dataclass(frozen=True)
class Use:
    """A judge version, and the day from which it was the current one."""

    version: str
    since: date


@dataclass(frozen=True)
class Turn:
    """What a month held for a judge that shares its reviewers' time with others."""

    period: str
    waited: bool
    next: date
    """The first day of the month in which its next batch is expected."""
    plan: str
    """A hash of the groups and the limit under which that was worked out."""


def disputed(cron: str) -> str | None:
    """What in a valid schedule Prefect would refuse, or read otherwise than `run-due` does."""
    fields = cron.upper().split()
    if len(fields) != 5:
        return "it needs five fields: minute, hour, day, month and weekday"
    _, _, day, _, weekday = fields
    terms = [
        (term, last) for field, last in zip(fields, _LAST_VALUES, strict=True) for term in field.split(",")
    ]
    nth = ["#" in term for term in weekday.split(",")]
    both_days = "*" not in (day, weekday)
    forms = {
        "LW, and L in a weekday, are not supported": "LW" in day or "L" in weekday,
        "write a range of one value as that value": any(
            re.match(r"(\w+)-\1(/|$)", term) for term, _ in terms
        ),
        "write this step as a list or a range": any(re.match(rf"({last})/", term) for term, last in terms),
        "a weekday with # must stand alone, with * as the day": any(nth) and (both_days or not all(nth)),
        "with both a day and a weekday, list them without */": both_days and "*/" in day + weekday,
    }
    return next((why for why, applies in forms.items() if applies), None)


def first_firing(cron: str, since: date) -> datetime:
    """The wall-clock time at which a schedule first fires on or after a day."""
    return next_firing(cron, datetime.combine(since, time()) - timedelta(seconds=1))


def next_firing(cron: str, after: datetime) -> datetime:
    return next(CronSim(cron, after), datetime.max)


def has_fired_twice(cron: str, since: date, now: datetime) -> bool:
    """After the end of a day."""
    firings = CronSim(cron, datetime.combine(since, time.max))
    return next(islice(firings, 1, None), datetime.max) <= now
