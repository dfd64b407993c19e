"""Keeps each history with its judge: through a rename, a new version, and the step from the starter."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from calibration.alerts.alert import Rule
from calibration.cycles import renamed_criteria, statuses
from calibration.cycles.ledger import ledger
from calibration.cycles.renamed_criteria import best_pairs
from calibration.cycles.workspace import Workspace, log
from calibration.errors import JudgewatchError
from calibration.judges.definitions import describe_change
from calibration.judges.judge import Judge, golden_of
from calibration.judges.starter import is_starter
from calibration.store import batches, golden_sets, settings, versions
from calibration.store.database import Db

GOLDEN_PATHS = "golden paths"
"""The setting that has each judge's golden set, as the last run's config had it."""


def follow_config(space: Workspace) -> None:
    """Hand a renamed judge or criterion its history, and drop the history of a starter that was replaced."""
    with space.store.reading() as db:
        renames, starters = _renames(space, db), _replaced_starters(space, db)
        known = {renames.get(name, name): own for name, own in versions.criteria_with_history(db).items()}
    for old, new in renames.items():
        space.journal(old).recover()
        with space.store.writing() as db:
            versions.rename_judge(db, old, new)
            note_config(space, db)
        log.warning("%s was renamed to %s, and keeps its history", old, new)
    for name in starters - renames.keys():
        _drop_starter(space, name)
    for name, config in space.project.config.judges.items():
        had, has = known.get(name, set()), set(config.measured)
        if had - has and has - had and (judge := space.judge_if_whole(name)):
            _follow_criteria(space, judge, had)


def _follow_criteria(space: Workspace, judge: Judge, with_history: set[str]) -> None:
    with space.store.reading() as db:
        renames = renamed_criteria.renames(space, db, judge, with_history)
    for old, new in renames.items():
        space.journal(judge.name).recover()
        with space.store.writing() as db:
            versions.rename_criterion(db, judge.name, old, new, judge.definition)
            statuses.mark_outdated(db, judge.name)
        names = (name or "its one scale" for name in (old, new))
        log.warning("%s: %s is now %s, and keeps its history", judge.name, *names)


def note_config(space: Workspace, db: Db) -> None:
    paths = json.dumps(_golden_paths(space))
    if settings.get(db, GOLDEN_PATHS) != paths:
        settings.keep(db, GOLDEN_PATHS, paths)


def no_longer_watched(space: Workspace, db: Db) -> list[str]:
    """The judges that are still in the config, but have lost all their data since the last run."""
    idle = space.project.idle
    return [name for name in idle if name in json.loads(settings.get(db, GOLDEN_PATHS) or "{}")]


def current_judge(space: Workspace, name: str) -> Judge:
    """The judge as configured now. If that is a new version, it is recorded."""
    judge = space.judge(name)
    with space.store.reading() as db:
        if [use.version for use in versions.uses(db, name)[-1:]] == [judge.version]:
            return judge
    with ledger(space, name, announce=False) as book:
        *_, last = [None, *versions.uses(book.db, name)]
        if last and last.version == judge.version:
            return judge
        since = max(space.today, last.since) if last else space.today
        versions.add_use(book.db, name, judge.version, judge.definition, since)
        book.reconcile_all()
        if last:
            before, now = (versions.definition(book.db, name, one) for one in (last.version, judge.version))
            log.info(
                "%s: version %s follows %s (%s)",
                name,
                judge.version,
                last.version,
                describe_change(before, now),
            )
            if _called(before) != _called(now):
                book.resolve(
                    lambda a: a.rule is Rule.MODEL_RETIRING, f"Superseded by version {judge.version}."
                )
    return judge


def _called(definition: Mapping[str, Any]) -> list[Any]:
    return [definition.get(key) for key in ("model", "function", "members")]


def _golden_paths(space: Workspace) -> dict[str, str]:
    """Where each judge's golden set is, or else the traffic that it is drawn from."""
    origins = {name: own.golden_set or own.traffic for name, own in space.project.config.judges.items()}
    return {name: origin.title for name, origin in origins.items() if origin}


def _renames(space: Workspace, db: Db) -> dict[str, str]:
    """A name with no history takes that of one that has left the config, if one alone fits it best."""
    uses, paths = versions.all_uses(db), _golden_paths(space)
    gone = [name for name in uses if name not in space.project.config.judges]
    new = [judge for name in paths if gone and name not in uses and (judge := space.judge_if_whole(name))]
    paths_before = json.loads(settings.get(db, GOLDEN_PATHS) or "{}") if new else {}

    def likeness(old: str, judge: Judge) -> tuple[bool, bool] | None:
        version = uses[old][-1].version
        same_path = paths_before.get(old) == paths[judge.name] and judge.name not in paths_before
        same_golden_set = same_path if paths_before else _has_same_items(space, db, old, judge)
        same_model = _called(versions.definition(db, old, version)) == _called(judge.definition)
        same_version = version == judge.version
        return (same_version, same_golden_set) if same_version or (same_golden_set and same_model) else None

    fits = {(old, judge.name): fit for old in gone for judge in new if (fit := likeness(old, judge))}
    return best_pairs(fits)


def _has_same_items(space: Workspace, db: Db, old: str, judge: Judge) -> bool:
    """For a store that has not yet noted a config."""
    with suppress(JudgewatchError):
        return [use.version for use in golden_sets.uses(db, old)[-1:]] == [
            golden_of(space.project, judge).version
        ]
    return False


def _replaced_starters(space: Workspace, db: Db) -> set[str]:
    config = space.project.config.judges

    def is_replaced(name: str) -> bool:
        if name in config and is_starter(config[name].function, config[name].model):
            return False
        return name not in config or space.judge_if_whole(name) is not None

    return set(filter(is_replaced, versions.judges_that_were_only(db, is_starter)))


def _drop_starter(space: Workspace, name: str) -> None:
    space.journal(name).recover()
    backup = space.store.back_up("starter")
    with ledger(space, name) as book:
        book.resolve(lambda _: True, "That was the starter judge, which is replaced.")
    with space.store.writing() as db:
        folders = [space.root / batch.folder for batch in batches.batches(db, name)]
        versions.drop_judge(db, name)
    for folder in folders:
        with suppress(OSError):
            for path in [*folder.glob("*.html"), *folder.glob("*.xlsx")]:
                path.unlink()
            folder.rmdir()
    log.warning("%s: your own judge starts afresh. The starter's history is kept in %s", name, backup.name)
