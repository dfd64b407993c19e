"""A judge's golden set, checked and recorded before any call is paid for."""

from calibration.data import suites
from calibration.data.golden import GoldenSet
from calibration.grading import passes
from calibration.jobs.workspace import Workspace, log
from calibration.judges.judge import Judge, golden_of
from calibration.store import erasure, golden_sets, items, settings
from calibration.store.database import Db


def checked_golden(space: Workspace, judge: Judge, record: bool = False) -> GoldenSet:
    """Without forgotten items. It has passed its suite now or before. `record` makes it the current one."""
    whole = golden_of(space.project, judge)
    for warning in whole.warnings():
        log.warning("%s", warning)

    def unrecorded(db: Db) -> bool:
        return record and [use.version for use in golden_sets.uses(db, judge.name)[-1:]] != [golden.version]

    with space.store.reading() as db:
        forgotten = erasure.forgotten(db, judge.name)
        golden = whole.without(lambda item: forgotten.holds(item, judge.scale))
        canary = passes.canary(judge, golden).items
        stamp = f"passed {suites.golden_stamp(golden, judge.scale, canary)}"
        passed, new = settings.get(db, stamp), unrecorded(db)
    if not passed:
        suites.check_golden(golden, judge.scale, canary)
    if new:
        items.keep_ahead(space.store, (item.fields for item in golden.items))
    if new or not passed:
        with space.store.writing() as db:
            settings.keep(db, stamp, golden.version)
            if unrecorded(db):
                use = golden_sets.GoldenUse(golden.version, space.today, len(golden.items))
                golden_sets.add(db, judge.name, use, golden.items)
    return golden
