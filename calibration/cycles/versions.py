"""Notes each new version of a judge."""

import json
import logging
from functools import partial

from calibration.alerts.alert import Rule
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.judges.definitions import called, describe_change, without_text
from calibration.judges.judge import Judge
from calibration.periods import Use


def current_judge(space: Workspace, name: str) -> Judge:
    """The judge as configured now. If that is a new version, it is recorded."""
    judge = space.judge(name)
    space.decide_quietly(name, partial(_note_version, judge))
    return judge


def _note_version(judge: Judge, ledger: Ledger) -> None:
    history = ledger.history
    if history.version == judge.version:
        return
    since = max([ledger.today, *(use.since for use in history.uses[-1:])])
    now = json.loads(json.dumps(without_text(judge.definition)))
    ledger.change(
        uses=(*history.uses, Use(judge.version, since)),
        definitions={**history.definitions, judge.version: now},
    )
    ledger.reconcile_all()
    if not history.version:
        return
    before = history.definitions[history.version]
    change = f"version {judge.version} follows {history.version} ({describe_change(before, now)})"
    ledger.remarks.append((logging.INFO, f"{judge.name}: {change}"))
    if called(before) != called(now):
        ledger.resolve(lambda a: a.rule is Rule.MODEL_RETIRING, f"Superseded by version {judge.version}.")
