"""Two judges or versions on the same items. It changes no series and raises no alert."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from calibration.alerts.alert import Part, Scope
from calibration.cycles import earlier_versions
from calibration.cycles.caller import Caller
from calibration.cycles.golden_set import checked_golden
from calibration.cycles.job import Job
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError, suggest
from calibration.inputs.golden import GoldenSet
from calibration.inputs.items import Item, columns_for, keyed
from calibration.judges import rewrite
from calibration.judges.calls import Run
from calibration.judges.judge import Judge
from calibration.logs import log
from calibration.scales import Scale
from calibration.scoring import comparison, passes, run_results, scorer
from calibration.scoring.bias_audit import natural_measures
from calibration.scoring.judged import Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import Comparison, Recalibration, Result
from calibration.store import runs

PURPOSE = "compare"


@dataclass(frozen=True)
class Compared:
    results: Sequence[Result]
    """For each criterion that both have, the first's and then the second's."""
    comparisons: dict[str, Comparison | None]
    """By criterion."""
    apart: Sequence[str] = ()
    """The criteria that the two don't grade alike."""

    def of(self, criterion: str) -> list[Result]:
        return [one for one in self.results if one.criterion == criterion]

    @property
    def worst(self) -> Comparison | None:
        return worst_of(filter(None, self.comparisons.values()))

    @property
    def exit_status(self) -> int:
        return 3 if self.worst and self.worst.worse else 4 if None in self.comparisons.values() else 0


def worst_of(comparisons: Iterable[Comparison]) -> Comparison | None:
    return min(comparisons, key=lambda one: (not one.worse, one.gain.value), default=None)


@dataclass(frozen=True)
class _Side:
    judge: Judge
    version: str
    family: str | None
    judged: Mapping[str, Judged]
    """By criterion, what a stored version said; empty for a judge that is to be asked now."""
    new_names: Mapping[str, str] = field(default_factory=dict)
    """For its criteria that the golden set calls otherwise."""

    @property
    def scales(self) -> dict[str, Scale]:
        own = {name: one.scale for name, one in self.judged.items()} or self.judge.scales
        return {self.new_names.get(name, name): scale for name, scale in own.items()}

    def renamed(self, judged: Mapping[str, Judged]) -> dict[str, Judged]:
        named = {self.new_names.get(name, name): one for name, one in judged.items()}
        return {name: replace(one, criterion=name) for name, one in named.items()}


def compare(space: Workspace, references: Sequence[str]) -> Compared:
    """On the first golden set that either has. `name` is asked afresh; `name@version` is from the store."""
    project = space.project
    judges = [space.judge(project.any_judge(ref.partition("@")[0])) for ref in references]
    for judge in judges:
        judge.refuse_if_elsewhere()
    if not (owner := next((judge for judge in judges if judge.config.watched), None)):
        raise UsageError(f"neither {' nor '.join(references)} has a golden_set to compare them on")
    return side_by_side(space, judges, references, owner)


def side_by_side(
    space: Workspace,
    judges: Sequence[Judge],
    references: Sequence[str],
    owner: Judge,
    pairs: int = 1,
    renamed: Mapping[str, str] | None = None,
) -> Compared:
    """On the `owner`'s golden set. Several `pairs` that are judged together share the doubt of one.

    `renamed` has the second's names for the first's criteria.
    """
    golden = checked_golden(space, owner)
    forgotten = space.history(judges[1].name).forgotten
    examples = judges[0].example_ids | judges[1].example_ids
    items = [i for i in golden.items if i.id not in examples and not forgotten.holds(i, judges[0].form)]
    sides = [_side(space, judge, ref, items) for judge, ref in zip(judges, references, strict=True)]
    sides[0] = replace(sides[0], new_names=renamed or {})
    scales = [owner.scales, *(side.scales for side in sides)]
    shared = [
        name
        for name, scale in scales[0].items()
        if all(name in own and own[name].labels == scale.labels for own in scales)
    ]
    if not shared:
        raise UsageError(f"{' and '.join(references)} grade on different scales, so they can't be compared")
    if apart := sorted({name for side in sides for name in side.scales} - set(shared)):
        log.warning("left out, since the two don't grade it alike: %s", ", ".join(apart))
    for side in sides:
        if not side.judged:
            _check_fits(side.judge, golden, items)
    judged = [side.renamed(side.judged or _ask(space, side.judge, items)) for side in sides]
    scored = [
        _results(space, side, [said[name] for name in shared], golden)
        for side, said in zip(sides, judged, strict=True)
    ]
    names = [f"{side.judge.name}@{side.version}" for side in sides]
    both = list(zip(*scored, strict=True))
    comparisons = {
        name: comparison.compare(names, judged[0][name], judged[1][name], pairs * len(shared))
        if all(one.kappa for one in pair)
        else None
        for name, pair in zip(shared, both, strict=True)
    }
    return Compared([result for pair in both for result in pair], comparisons, apart)


def _side(space: Workspace, judge: Judge, reference: str, items: Sequence[Item]) -> _Side:
    _, _, prefix = reference.partition("@")
    if prefix:
        history = space.history(judge.name)
        with space.store.reading() as db:
            known = sorted({use.version for use in history.uses} | {judge.version})
            if len(matching := [version for version in known if version.startswith(prefix)]) != 1:
                raise UsageError(f'{judge.name} has no one version "{prefix}"; {suggest(prefix, known)}')
            if found := earlier_versions.judged_by(db, history, matching[0], items):
                model = history.definitions[matching[0]].get("model")
                # Items that it never saw are left out, and are no failure of the judge's.
                seen = {name: replace(one, missing=()) for name, one in found.items()}
                return _Side(judge, matching[0], model and rewrite.family(model), seen)
        if matching[0] != judge.version:
            raise UsageError(f"{reference} has no conclusive canary or recalibration to compare")
    return _Side(judge, judge.version, judge.family, {})


def _check_fits(judge: Judge, golden: GoldenSet, items: Sequence[Item]) -> None:
    if lacking := [name for name in judge.needs if golden.columns.keys().isdisjoint(columns_for(name))]:
        raise UsageError(f"{judge.name} reads {lacking[0]}, which is not a column of {golden.file}")
    passes.within_budget(judge, Pass(PURPOSE, judge, items).requests())


def _ask(space: Workspace, judge: Judge, items: Sequence[Item]) -> dict[str, Judged]:
    job = Job(space, judge.name, Scope(Part.CHORES))
    asked = Pass(PURPOSE, judge, keyed(items, judge.reads))
    with job.held:
        job.lock_calls()
        with space.store.writing() as db:
            run = runs.start(db, judge.name, judge.version, PURPOSE, space.today)
        return Judged.by(asked, Caller(space, judge.name).complete(asked, [Run(run)])[0])


def _results(space: Workspace, side: _Side, every: Sequence[Judged], golden: GoldenSet) -> list[Result]:
    def result(judged: Judged) -> Result:
        found = run_results.result_of(
            space.today, side.judge, judged, Recalibration(judged.run.id, golden.version)
        )
        found = replace(found, version=side.version, criteria=len(every))
        return scorer.with_measures(found, natural_measures(judged, side.family)) if found.kappa else found

    return run_results.with_spending(list(map(result, every)), every[0].spent)
