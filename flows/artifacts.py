"""Shows in Prefect what came of a run: its results, its checks of data, and why it failed."""

import re
from typing import Any

from prefect import State, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.states import Completed, Failed

from calibration.alerts.wording import interval, on
from calibration.cycles.outcome import Outcome
from calibration.cycles.workspace import Workspace
from calibration.scoring.batch import Batch
from calibration.scoring.result import Result


def publish(space: Workspace, outcome: Outcome, flow: str = "", judge: str | None = None) -> State[Any]:
    """Of a flow, or of one judge in it. It fails if the pipeline did; a bad judge is no such failure."""
    key = flow or re.sub(r"[^a-z0-9]+", "-", f"judge {judge}".lower()).strip("-")
    levels = {(part.judge, part.criterion): part.level for one in outcome.statuses for part in one.parts}
    rows = [_result_row(one, levels.get((one.judge, one.criterion), one.level)) for one in outcome.results]
    rows += map(_batch_row, outcome.batches)
    checks = [
        {"judge": name, "suite": validation.suite, "of": validation.subject} | vars(checked)
        for name, validation in space.validations
        for checked in validation.checked
        if judge in (None, name)
    ]
    for own_key, table in {key: rows, f"{key}-expectations": checks}.items():
        if table:
            create_table_artifact(table, key=own_key)
    for row in rows:
        get_run_logger().info(", ".join(map(str, row.values())))
    return Failed(message="\n".join(outcome.failures)) if outcome.failures else Completed()


def _result_row(result: Result, level: str | None) -> dict[str, Any]:
    return {
        "judge": result.judge,
        "version": result.version,
        "cycle": f"{result.kind.words} {result.period}{on(result.criterion)}",
        "kappa": interval(result.kappa) if result.kappa else "inconclusive",
        "n": result.score.n,
        "level": level or "unknown",
    }


def _batch_row(batch: Batch) -> dict[str, Any]:
    cycle = f"{batch.kind.words} {batch.period}"
    return {"judge": batch.judge, "version": batch.version, "cycle": cycle, "files": batch.folder}
