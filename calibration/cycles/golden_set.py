"""A judge's golden set, checked and recorded before any call is paid for."""

from calibration.alerts.history import History
from calibration.cycles.workspace import Workspace
from calibration.errors import NoTraffic
from calibration.inputs import suites
from calibration.inputs.golden import GoldenSet, GoldenUse
from calibration.judges.judge import Judge
from calibration.logs import log
from calibration.periods import Kind
from calibration.review import first_batch
from calibration.review.withdrawn import Withdrawn
from calibration.scoring import passes
from calibration.scoring.changes import GoldenEdit
from calibration.store import batches, golden_sets, item_texts, results
from calibration.store.connection import Db
from calibration.text import count


def checked_golden(
    space: Workspace, judge: Judge, record: bool = False, as_written: bool = False
) -> GoldenSet:
    """Without forgotten items, nor withdrawn labels unless it is wanted `as_written`.

    It has passed its suite now or before. `record` makes it the current one.
    """
    whole = space.golden(judge) if judge.config.golden_set else _first_batch(space, judge)
    for warning in whole.warnings():
        log.warning("%s", warning)
    history = space.history(judge.name)
    golden = whole.without(lambda item: history.forgotten.holds(item, judge.form))
    # A batch passed the traffic's suite, and need have no labels yet.
    if judge.config.golden_set:
        golden = golden if as_written else _without_withdrawn(space, judge, golden)
        _validate(space, judge, golden)
    if record and [use.version for use in history.golden_uses[-1:]] != [golden.version]:
        item_texts.keep_ahead(space.store, (item.fields for item in golden.items))
        with space.rewriting() as db:
            use = GoldenUse(golden.version, space.today, len(golden.items))
            golden_sets.add(db, judge.name, use, golden.items)
    return golden


def _withdrawn_labels(space: Workspace, judge: Judge) -> Withdrawn:
    history = space.history(judge.name)
    if history.golden_additions:
        history = space.history(judge.name, [batch.id for batch in history.batches])
    return Withdrawn.of(judge, history.golden_additions, history.samples.values())


def edits_since(db: Db, history: History, kind: Kind, golden: GoldenSet) -> dict[str, GoldenEdit]:
    """By version, from each golden set that a criterion's last result had."""
    last = {one.criterion: one.asked.golden_version for one in history.series(kind).conclusive if one.asked}

    def edit(version: str) -> GoldenEdit:
        old = [item.under_new_names(history.former_names) for item in golden_sets.items(db, version)]
        return GoldenEdit.between(old, golden.items)

    return {version: edit(version) for version in set(last.values()) - {golden.version}}


def _validate(space: Workspace, judge: Judge, golden: GoldenSet) -> None:
    history, scored = space.history(judge.name), passes.canary(judge, golden).items
    had = (name for one in history.definitions.values() for name in one.get("criteria", ()))
    others = (name for config in space.project.config.judges.values() for name in config.criteria)
    known_criteria = sorted({*had, *history.former_names, *others})
    strays = [sorted(map(str, golden.strays)), known_criteria] if golden.strays else []
    stamp = f"passed {suites.golden_stamp(golden, judge.scales, scored, *strays)}"
    if stamp not in space.known.settings:
        space.enforce(judge.name, suites.golden_suite(golden, judge.scales, scored, known_criteria))
        space.decide_quietly(judge.name, lambda ledger: ledger.keep(stamp, golden.version))


def _without_withdrawn(space: Workspace, judge: Judge, golden: GoldenSet) -> GoldenSet:
    withdrawn = _withdrawn_labels(space, judge)
    if n := sum(len(withdrawn.on(item)) for item in golden.items):
        remedy = f"judgewatch golden add {judge.name} brings the file up to date"
        log.warning(
            "%s: left out %s that reviewers have since changed; %s", golden.file, count(n, "label"), remedy
        )
    return golden.revised(withdrawn.taken_from)


def _first_batch(space: Workspace, judge: Judge) -> GoldenSet:
    with space.store.reading() as db:
        history = space.load_from(db, judge.name).history(judge.name)
        measured, usable = results.measured_batches(db, judge.name), batches.with_text(db, judge.name)
        if not (batch := first_batch.serving(judge, history.checks, measured, usable)):
            raise NoTraffic(
                f"{judge.name} has no golden set yet. Its first canary or spot-check draws one from traffic."
            )
        (sample,) = batches.samples(db, [batch], with_text=True)
        # keep_text_days erases a batch, but leaves the items that a golden set has.
        last = history.golden_uses[-1:] if any(one.erased for one in sample.items) else ()
        kept = [item for use in last for item in golden_sets.items(db, use.version)]
    return first_batch.as_golden(judge, sample, kept)
