"""The kinds of series, and the calendar periods that their cycles belong to."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum

from cronsim import CronSim


class Kind(StrEnum):
    CANARY = "canary"
    SPOT_CHECK = "spot_check"
    RECALIBRATION = "recalibration"
    EXPERT_REVIEW = "expert_review"

    @property
    def quarterly(self) -> bool:
        return self in (Kind.RECALIBRATION, Kind.EXPERT_REVIEW)

    @property
    def words(self) -> str:
        return "spot-check" if self is Kind.SPOT_CHECK else self.replace("_", " ")

    def period(self, day: date) -> str:
        """The name of the period that holds `day`. Names of one kind sort in time order."""
        if self is Kind.CANARY:
            year, week, _ = day.isocalendar()
            return f"{year}-W{week:02}"
        if self is Kind.SPOT_CHECK:
            return f"{day:%Y-%m}"
        return f"{day.year}-Q{(day.month + 2) // 3}"

    def start(self, day: date) -> date:
        if self is Kind.CANARY:
            return day - timedelta(days=day.weekday())
        months = 3 if self.quarterly else 1
        return date(day.year, day.month - (day.month - 1) % months, 1)

    def previous_start(self, day: date) -> date:
        return self.start(self.start(day) - timedelta(days=1))


@dataclass(frozen=True)
class Use:
    """A judge version, and the day from which it was the current one."""

    version: str
    since: date


def first_firing(cron: str, since: date) -> datetime:
    """The wall-clock time at which a schedule first fires on or after a day."""
    return next_firing(cron, datetime.combine(since, time()) - timedelta(seconds=1))


def next_firing(cron: str, after: datetime) -> datetime:
    return next(CronSim(cron, after), datetime.max)
