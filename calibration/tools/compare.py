"""Two judges or versions on the same items. It changes no series and raises no alert."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from calibration.data.golden import GoldenSet
from calibration.data.items import Item, keyed
from calibration.errors import UsageError, suggest
from calibration.grading import passes, past, scoring
from calibration.grading.asking import Caller
from calibration.grading.bias_audit import natural_measures
from calibration.grading.golden import checked_golden
from calibration.grading.passes import Pass
from calibration.grading.scoring import Judged
from calibration.jobs.job import Job
from calibration.jobs.workspace import Workspace
from calibration.judges import rewrite
from calibration.judges.judge import Judge
from calibration.records.alerts import Part, Scope
from calibration.records.results import Comparison, Recalibration, Result
from calibration.stats.measure import flag
from calibration.store import erasure, runs, versions

PURPOSE = "compare"


@dataclass(frozen=True)
class Compared:
    results: Sequence[Result]
    comparison: Comparison | None

    @property
    def exit_status(self) -> int:
        return 4 if self.comparison is None else 3 if self.comparison.worse else 0


@dataclass(frozen=True)
class _Side:
    judge: Judge
    version: str
    family: str | None
    judged: Judged | None
    """What a stored version said; None for a judge that is to be asked now."""


def compare(space: Workspace, references: Sequence[str]) -> Compared:
    """On the first one's golden set. `name` is asked afresh; `name@version` is read from the store."""
    project = space.project
    judges = [space.judge(project.any_judge(ref.partition("@")[0])) for ref in references]
    golden = checked_golden(space, judges[0])
    with space.store.reading() as db:
        forgotten = erasure.forgotten(db, judges[1].name)
    examples = judges[0].example_ids | judges[1].example_ids
    items = [i for i in golden.items if i.id not in examples and not forgotten.holds(i, judges[0].scale)]
    sides = [_side(space, judge, ref, items) for judge, ref in zip(judges, references, strict=True)]
    if len({(side.judged or side.judge).scale.labels for side in sides} | {judges[0].scale.labels}) > 1:
        raise UsageError(f"{' and '.join(references)} grade on different scales, so they can't be compared")
    for side in sides:
        if side.judged is None:
            _check_fits(side.judge, golden, items)
    judged = [side.judged or _ask(space, side.judge, items) for side in sides]
    results = [_result(space, side, said, golden) for side, said in zip(sides, judged, strict=True)]
    names = [f"{side.judge.name}@{side.version}" for side in sides]
    conclusive = all(result.kappa for result in results)
    return Compared(results, scoring.comparison(names, *judged) if conclusive else None)


def _side(space: Workspace, judge: Judge, reference: str, items: Sequence[Item]) -> _Side:
    _, _, prefix = reference.partition("@")
    if prefix:
        with space.store.reading() as db:
            known = sorted({use.version for use in versions.uses(db, judge.name)} | {judge.version})
            if len(matching := [version for version in known if version.startswith(prefix)]) != 1:
                raise UsageError(f'{judge.name} has no one version "{prefix}"; {suggest(prefix, known)}')
            if found := past.judged_by(db, judge.name, matching[0], items):
                model = versions.definition(db, judge.name, matching[0]).get("model")
                # Items that it never saw are left out, and are no failure of the judge's.
                return _Side(judge, matching[0], model and rewrite.family(model), replace(found, missing=()))
        if matching[0] != judge.version:
            raise UsageError(f"{reference} has no conclusive canary or recalibration to compare")
    return _Side(judge, judge.version, judge.family, None)


def _check_fits(judge: Judge, golden: GoldenSet, items: Sequence[Item]) -> None:
    if lacking := [name for name in judge.reads or () if name not in (*golden.columns, "reference")]:
        raise UsageError(f"{judge.name} reads {lacking[0]}, which is not a column of {golden.file}")
    passes.within_budget(judge, Pass(PURPOSE, judge, items).requests())


def _ask(space: Workspace, judge: Judge, items: Sequence[Item]) -> Judged:
    job, asked = Job(space, judge.name, Scope(Part.CHORES)), Pass(PURPOSE, judge, keyed(items, judge.reads))
    with job.held:
        job.lock_calls()
        with space.store.writing() as db:
            run = runs.start(db, judge.name, judge.version, PURPOSE, space.today)
        return Judged.by(asked, Caller(space, judge.name).completed(asked, run))


def _result(space: Workspace, side: _Side, judged: Judged, golden: GoldenSet) -> Result:
    used = [judged.run.answer(item.key, order) for item, _ in judged.pairs for order in judged.orders(item)]
    detail = Recalibration(
        judged.run.id,
        golden.version,
        input_tokens=sum(answer.input_tokens for answer in used),
        output_tokens=sum(answer.output_tokens for answer in used),
    )
    result = scoring.result_of(space.today, side.judge, judged, detail)
    measures = flag(natural_measures(judged, side.family)) if result.kappa else {}
    return replace(result, version=side.version, measures=measures)
