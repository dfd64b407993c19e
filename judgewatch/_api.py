"""The public functions."""

import asyncio
import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from calibration import project as projects
from calibration.commands import audit as audits
from calibration.cycles import all_judges, follow_up
from calibration.cycles.startup import guarded
from calibration.errors import JudgewatchError, UsageError, suggest
from calibration.inputs.items import Item, columns_for, item_fields, keyed
from calibration.inputs.verdict_table import Layout
from calibration.judges import runner
from calibration.judges.calls import Call, CallFailed
from calibration.judges.judge import build_judge
from calibration.judges.pace import paces
from calibration.judges.session import session
from calibration.periods import Kind
from calibration.scales import INVALID, UNNAMED, Scale, parse_range
from calibration.text import cell_text, column_key
from judgewatch._types import Outcome, Result, Verdict, public_outcome

__all__ = ["Judge", "JudgewatchError", "Project", "audit", "load_judge", "load_project", "run_cycle"]

_KINDS = ("canary", "spot_check", "recalibration", "follow_up")


@dataclass(frozen=True)
class Project:
    """A folder whose config has been checked. Each call that takes it reads the config afresh."""

    root: Path
    judges: tuple[str, ...]


def load_project(path: str | Path | None = None) -> Project:
    """By default, the folder in JUDGEWATCH_PROJECT, or else the current one."""
    project = projects.load(path)
    return Project(project.root, tuple(project.config.judges))


def run_cycle(
    project: Project | str | Path,
    kind: str = "canary",
    judges: Sequence[str] | None = None,
    *,
    date: datetime.date | str | None = None,
    if_due: bool = False,
) -> Outcome:
    """Run canary, spot_check, recalibration or follow_up. A judge's failure is returned, not raised."""
    if kind not in _KINDS:
        raise UsageError(f'"{kind}" is not a kind of cycle; {suggest(kind, _KINDS)}')
    names = [judges] if isinstance(judges, str) else list(judges or ())
    day = datetime.date.fromisoformat(str(date)[:10]) if date else None
    with guarded(kind.replace("_", "-"), _folder(project), day) as space:
        if kind == "follow_up":
            return public_outcome(follow_up.run(space, names=names))
        return public_outcome(all_judges.cycle(space, Kind(kind), names, if_due))


def audit(
    frame: Any,
    scale: str | Sequence[str],
    judge_column: str,
    human_column: str | Sequence[str],
    *,
    swapped_column: str | None = None,
    length_column: str | Sequence[str] = (),
    same_family_column: str | None = None,
    judge_model: str | None = None,
    rerun_column: str | None = None,
    slice_column: str | Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    cuts: float | Sequence[float] = (),
    range: str | Sequence[float] | None = None,
    rater_column: str | None = None,
    not_applicable: str | None = None,
    time_column: str | None = None,
    thresholds: float | Sequence[float] = (),
) -> Result:
    """Agreement and bias from a pandas DataFrame of existing verdicts. The arguments are the command's."""
    if isinstance(frame, str | Path):
        raise UsageError("audit takes a DataFrame; for a file, run: judgewatch audit FILE")
    layout = Layout(
        judge_column,
        _several(human_column),
        swapped_column,
        rerun_column,
        _several(length_column),
        same_family_column,
        _several(slice_column),
        rater_column,
        time_column,
    )
    spelled = {cell_text(alias): cell_text(label) for alias, label in (aliases or {}).items()}
    edges = (cuts,) if isinstance(cuts, int | float) else tuple(cuts)
    declared = Scale.parse(",".join(map(cell_text, _several(scale))))
    bounds = parse_range(",".join(map(cell_text, _several(range)))) if range else None
    reader = replace(declared, aliases=spelled, cuts=edges, score_range=bounds, not_applicable=not_applicable)
    lines = audits.thresholds_of([thresholds] if isinstance(thresholds, int | float) else thresholds)
    found = audits.audit(frame, reader, layout, judge_model, lines)
    return Result.of(found.result, found.result.level, found.alerts, kind="audit")


class Judge:
    """The very judge that is being watched, with its order and mitigations. Get one from `load_judge`."""

    def __init__(self, project: projects.Project, name: str) -> None:
        self._judge, self._paces = build_judge(project, name), paces(project)
        self._judge.refuse_if_elsewhere()
        self.name: str = name
        self.version: str = self._judge.version

    def __call__(self, item: Mapping[str, Any] | None = None, /, **fields: Any) -> Verdict:
        """Judge one item: a dict, a pandas row or keywords. Raises JudgewatchError if no answer comes."""
        return runner.wait_for(self.acall(item, **fields))

    async def acall(self, item: Mapping[str, Any] | None = None, /, **fields: Any) -> Verdict:
        """The same, from async code."""
        judge = self._judge
        given = item_fields({column_key(key): value for key, value in (_cells(item) | fields).items()})
        needed = [name for name in judge.declared or judge.form.outputs if name != "reference"]
        if lacking := [name for name in needed if given.keys().isdisjoint(columns_for(name))]:
            raise UsageError(f"{self.name} needs the item's {lacking[0]}")
        (one,) = keyed([Item(cell_text(given.get("id")), given)], judge.reads)
        try:
            async with session(judge, self._paces, in_cycle=False) as ask:
                calls = [Call(0, one.key, order, one.id, one.fields) for order in judge.orders(one)]
                answers = [reply.answer for reply in await asyncio.gather(*map(ask, calls))]
        except CallFailed as failure:
            raise JudgewatchError(f"{self.name} gave no answer: {failure}") from None
        said = {
            name: scale.verdict(tuple(a.verdicts[name] for a in answers))
            for name, scale in judge.scales.items()
        }
        verdicts = {name: None if verdict == INVALID else verdict for name, verdict in said.items()}
        tokens = sum(answer.input_tokens + answer.output_tokens for answer in answers)
        reason = "\n\n".join(answer.text for answer in answers)
        return Verdict(verdicts.pop(UNNAMED, None), reason, self.version, answers[0].model, tokens, verdicts)


def load_judge(name: str, project: Project | str | Path | None = None) -> Judge:
    """A configured judge as a callable, for production. It never opens the store."""
    loaded = projects.load(_folder(project))
    return Judge(loaded, loaded.any_judge(name))


def _cells(item: Any) -> dict[str, Any]:
    """Of a pandas row too, in which NaN is an empty cell and an array is a list."""
    if item is None or isinstance(item, Mapping):
        return dict(item or {})
    import pandas as pd

    row = pd.Series(item._asdict()) if hasattr(item, "_asdict") else item
    if not isinstance(row, pd.Series):
        raise UsageError(
            f"a judge takes one item, as a dict or a pandas row, and not a {type(item).__name__}"
        )
    return {
        str(name): cell.tolist() if hasattr(cell, "tolist") else cell for name, cell in row.fillna("").items()
    }


def _folder(project: Project | str | Path | None) -> str | Path | None:
    return project.root if isinstance(project, Project) else project


def _several(given: str | Sequence[Any]) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
