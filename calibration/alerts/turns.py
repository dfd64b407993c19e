"""Whose turn it is, when the reviewers can't read every group's batch each month. Pure."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from calibration.alerts.status import Status
from calibration.periods import Kind

KIND = Kind.SPOT_CHECK
MOST_ROUNDS_WAITED = 2


@dataclass(frozen=True)
class Claim:
    """A group's, to the reviewers' time."""

    group: str
    readings: int
    waited: int = 1
    """The months since its last batch, or since the month before it was first seen."""
    is_new: bool = True
    """Whether it has had no batch."""
    is_troubled: bool = False
    has_news: bool = False
    """Whether an alert or a version has come since its last batch."""

    @classmethod
    def of(cls, group: str, readings: int, members: Sequence[Status]) -> Self:
        today = members[0].today
        last = max((batch.date for one in members if (batch := one.last_batch(KIND))), default=None)
        first_seen = min((use.since for one in members for use in one.uses), default=today)
        opened = [alert.opened for one in members for alert in one.alerts if alert.level]
        has_news = any(not last or day > last for day in opened) or any(map(_has_new_version, members))
        waited = _months(last or KIND.previous_start(first_seen), today)
        return cls(group, readings, waited, not last, bool(opened), has_news)

    def a_month_later(self, was_chosen: bool) -> Self:
        if was_chosen or not self.waited:
            return replace(self, waited=1, is_new=False, has_news=False)
        return replace(self, waited=self.waited + 1)


def queue(claims: Sequence[Claim], budget: int) -> list[Claim]:
    """News goes first, and an older alert every other month. A wait of two rounds passes them all."""
    one_round = math.ceil(len(claims) / (budget // max(claim.readings for claim in claims)))

    def priority(claim: Claim) -> tuple[int, ...]:
        overdue = max(0, claim.waited - MOST_ROUNDS_WAITED * one_round + 1)
        is_urgent = claim.has_news or (claim.is_troubled and claim.waited > 1)
        return claim.waited > 0, overdue, is_urgent, claim.is_new, claim.waited

    return sorted(claims, key=priority, reverse=True)


def chosen(in_order: Sequence[Claim], left: int, is_able: Callable[[Claim], bool]) -> list[Claim]:
    """Those that fit into what is left of the month. One that is not able holds nobody up."""
    found = []
    for claim in in_order:
        if claim.readings <= left and is_able(claim):
            found.append(claim)
            left -= claim.readings
    return found


def months_ahead(claims: Sequence[Claim], budget: int) -> Iterator[list[Claim]]:
    """Each month's turns from now on, if nothing new happens."""
    while True:
        yield (taken := chosen(queue(claims, budget), budget, lambda _: True))
        claims = [claim.a_month_later(claim in taken) for claim in claims]


def next_turn(group: str, claims: Sequence[Claim], taken: Sequence[Claim], budget: int, today: date) -> date:
    """After this month, in which some were `taken`."""
    month = KIND.next_start(today)
    for turns in months_ahead([claim.a_month_later(claim in taken) for claim in claims], budget):
        if any(claim.group == group for claim in turns):
            break
        month = KIND.next_start(month)
    return month


def _has_new_version(status: Status) -> bool:
    """One that no batch could hold yet, and that last month's traffic may."""
    last, use = status.last_batch(KIND), status.uses[-1] if status.uses else None
    if not (last and use and status.earlier_versions) or last.version == status.version:
        return False
    since = use.since if use.version == status.version else status.today
    has_graded = last.last_row is None or since < KIND.start(status.today)
    return has_graded and last.date < KIND.next_start(since)


def _months(earlier: date, later: date) -> int:
    return 12 * (later.year - earlier.year) + later.month - earlier.month
