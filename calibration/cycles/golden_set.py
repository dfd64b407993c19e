"""A judge's golden set, checked and recorded before any call is paid for."""

from calibration.cycles.workspace import Workspace, log
from calibration.errors import DataError
from calibration.inputs import suites
from calibration.inputs.golden import GoldenSet
from calibration.inputs.label_cells import misplaced
from calibration.judges.judge import Judge
from calibration.review import first_batch
from calibration.review.withdrawn import Withdrawn
from calibration.scoring import passes
from calibration.store import erase, golden_sets, item_texts, settings, versions
from calibration.store.database import Db
from calibration.text import column_key, count


def checked_golden(
    space: Workspace, judge: Judge, record: bool = False, as_written: bool = False
) -> GoldenSet:
    """Without forgotten items, nor withdrawn labels unless it is wanted `as_written`.

    It has passed its suite now or before. `record` makes it the current one.
    """
    if judge.config.golden_set:
        whole = space.golden(judge)
    else:
        with space.store.reading() as db:
            whole = first_batch.as_golden(db, judge)
    for warning in whole.warnings():
        log.warning("%s", warning)

    def unrecorded(db: Db) -> bool:
        return record and [use.version for use in golden_sets.uses(db, judge.name)[-1:]] != [golden.version]

    with space.store.reading() as db:
        _refuse_strays(space, db, judge, whole)
        forgotten = erase.forgotten(db, judge.name)
        golden = whole.without(lambda item: forgotten.holds(item, judge.form))
        if not as_written and judge.config.golden_set:
            golden = _without_withdrawn(db, judge, golden)
        canary = passes.canary(judge, golden).items
        stamp = f"passed {suites.golden_stamp(golden, judge.scales, canary)}"
        # A batch passed the traffic's suite, and need have no labels yet.
        passed = settings.get(db, stamp) or not judge.config.golden_set
        new = unrecorded(db)
    if not passed:
        suites.check_golden(golden, judge.scales, canary)
    if new:
        item_texts.keep_ahead(space.store, (item.fields for item in golden.items))
    if new or not passed:
        with space.store.writing() as db:
            settings.keep(db, stamp, golden.version)
            if unrecorded(db):
                use = golden_sets.GoldenUse(golden.version, space.today, len(golden.items))
                golden_sets.add(db, judge.name, use, golden.items)
    return golden


def _without_withdrawn(db: Db, judge: Judge, golden: GoldenSet) -> GoldenSet:
    withdrawn = Withdrawn.of(db, judge)
    if n := sum(len(withdrawn.on(item)) for item in golden.items):
        remedy = f"judgewatch golden add {judge.name} brings the file up to date"
        log.warning(
            "%s: left out %s that reviewers have since changed; %s", golden.file, count(n, "label"), remedy
        )
    return golden.revised(withdrawn.taken_from)


def _refuse_strays(space: Workspace, db: Db, judge: Judge, golden: GoldenSet) -> None:
    """Labels may stay for a criterion that the judge once had, or that another judge has."""
    if not golden.strays:
        return
    former = (
        name for one in versions.definitions(db, judge.name).values() for name in one.get("criteria", ())
    )
    others = (name for config in space.project.config.judges.values() for name in config.criteria)
    renamed = versions.former_names(db, judge.name)
    known = set(map(column_key, filter(None, [*former, *renamed, *others])))
    problems = [
        f"{golden.file} row {row}: {misplaced(place, judge.criteria)}"
        for place, row in golden.strays.items()
        if column_key(place.criterion) not in known
    ]
    if problems:
        raise DataError.listing(f"{golden.file} can't be used as a golden set:", problems)
