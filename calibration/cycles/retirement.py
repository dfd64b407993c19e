"""Asks a provider whether it is about to retire a judge's model."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from calibration.alerts.alert import Part, Rule, Scope
from calibration.cycles.ledger import Ledger
from calibration.judges import runner, session
from calibration.judges.calls import CallFailed
from calibration.judges.judge import Judge

WARNING_TIME = timedelta(days=60)


@dataclass(frozen=True)
class Notice:
    warning: str | None
    """None if no model of the judge's is about to be retired."""


def notice(judge: Judge, today: date) -> Notice | None:
    """None if the provider doesn't say."""
    with suppress(CallFailed, TimeoutError):
        for model in judge.members or [judge]:
            would_say = model.config.chat and not model.config.cloud
            day = runner.wait_for(session.retirement(model.config)) if would_say else None
            if day and day - today <= WARNING_TIME:
                return Notice(f"The provider retires {model.config.model} on {day}.")
        return None if judge.config.cloud else Notice(None)
    return None


def note(ledger: Ledger, said: Notice | None) -> None:
    if said and said.warning:
        ledger.raise_(Rule.MODEL_RETIRING, Scope(Part.MODEL), said.warning)
    elif said:
        ledger.succeeded(Scope(Part.MODEL))
