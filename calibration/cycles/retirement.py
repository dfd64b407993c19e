"""Asks a provider whether it is about to retire a judge's model."""

from contextlib import suppress
from datetime import date, timedelta

from calibration.alerts.alert import Part, Rule, Scope
from calibration.cycles.ledger import ledger
from calibration.cycles.workspace import Desk
from calibration.judges import runner, session
from calibration.judges.calls import CallFailed
from calibration.judges.judge import Judge

NOTICE = timedelta(days=60)


def check(desk: Desk, judge: Judge) -> None:
    """Raise or resolve `model_retiring`, for the run's message to carry."""
    with suppress(CallFailed, TimeoutError):
        soon = retiring(judge, desk.today)
        with ledger(desk, judge.name, announce=False) as book:
            if soon:
                book.raise_(Rule.MODEL_RETIRING, Scope(Part.MODEL), soon)
            else:
                book.succeeded(Scope(Part.MODEL))


def retiring(judge: Judge, today: date) -> str | None:
    for model in judge.members or [judge]:
        day = runner.wait_for(session.retirement(model.config)) if model.config.chat else None
        if day and day - today <= NOTICE:
            return f"The provider retires {model.config.model} on {day}."
    return None
