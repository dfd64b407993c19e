"""Keeps each history with its judge: through a rename, and the step from the starter."""

import json
from contextlib import suppress

from calibration.alerts.history import History
from calibration.cycles import renamed_criteria
from calibration.cycles.ledger import RECONCILED, Ledger
from calibration.cycles.renamed_criteria import best_pairs
from calibration.cycles.workspace import Workspace
from calibration.errors import JudgewatchError
from calibration.judges.definitions import called, criteria_of
from calibration.judges.judge import Judge, golden_of
from calibration.judges.starter import is_starter
from calibration.logs import log
from calibration.store import renaming

GOLDEN_PATHS = "golden paths"
"""The setting that has each judge's golden set, as the last run's config had it."""


def follow_config(space: Workspace) -> None:
    """Hand a renamed judge or criterion its history, and drop the history of a starter that was replaced."""
    renames, starters = _renames(space), _replaced_starters(space)
    for old, new in renames.items():
        space.journal(old).recover()
        with space.rewriting() as db:
            renaming.rename_judge(db, old, new)
            db.keep_settings({GOLDEN_PATHS: json.dumps(_golden_paths(space))})
        log.warning("%s was renamed to %s, and keeps its history", old, new)
    for name in starters - renames.keys():
        _drop_starter(space, name)
    for name, config in space.project.config.judges.items():
        had = {one for own in space.known.history(name).definitions.values() for one in criteria_of(own)}
        if had - config.measured.keys() and (judge := space.judge_if_whole(name)):
            _follow_criteria(space, judge)


def note_config(space: Workspace, ledger: Ledger) -> list[str]:
    """Returns the judges that are still in the config, but have lost all their data since the last run."""
    before = json.loads(ledger.settings.get(GOLDEN_PATHS, "{}"))
    ledger.keep(GOLDEN_PATHS, json.dumps(_golden_paths(space)))
    return [name for name in space.project.idle if name in before]


def _follow_criteria(space: Workspace, judge: Judge) -> None:
    with space.store.reading() as db:
        had, has = renaming.criteria_with_history(db).get(judge.name, set()), set(judge.criteria)
        renames = renamed_criteria.renames(space, db, judge, had) if had - has and has - had else {}
    for old, new in renames.items():
        space.journal(judge.name).recover()
        with space.rewriting() as db:
            renaming.rename_criterion(db, judge.name, old, new, judge.definition)
            db.keep_settings({RECONCILED + judge.name: ""})
        names = (name or "its one scale" for name in (old, new))
        log.warning("%s: %s is now %s, and keeps its history", judge.name, *names)


def _golden_paths(space: Workspace) -> dict[str, str]:
    """Where each judge's golden set is, or else the traffic that it is drawn from."""
    origins = {name: own.golden_set or own.traffic for name, own in space.project.config.judges.items()}
    return {name: origin.title for name, origin in origins.items() if origin}


def _renames(space: Workspace) -> dict[str, str]:
    """A name with no history takes that of one that has left the config, if one alone fits it best."""
    known, paths = space.known, _golden_paths(space)
    gone = [one for one in known.judges if one.judge not in space.project.config.judges]
    unknown = [name for name in paths if gone and not known.history(name).uses]
    paths_before = json.loads(known.settings.get(GOLDEN_PATHS, "{}"))

    def likeness(old: History, judge: Judge) -> tuple[bool, bool] | None:
        same_path = paths_before.get(old.judge) == paths[judge.name] and judge.name not in paths_before
        same_golden_set = same_path if paths_before else _has_same_items(space, old.judge, judge)
        same_model = called(old.definitions[old.version or ""]) == called(judge.definition)
        same_version = old.version == judge.version
        return (same_version, same_golden_set) if same_version or (same_golden_set and same_model) else None

    new = list(filter(None, map(space.judge_if_whole, unknown)))
    return best_pairs(
        {(old.judge, one.name): fit for old in gone for one in new if (fit := likeness(old, one))}
    )


def _has_same_items(space: Workspace, old: str, judge: Judge) -> bool:
    """For a store that has not yet noted a config."""
    last = [use.version for use in space.history(old).golden_uses[-1:]]
    with suppress(JudgewatchError):
        return last == [golden_of(space.project, judge).version]
    return False


def _replaced_starters(space: Workspace) -> set[str]:
    config = space.project.config.judges

    def was_only_a_starter(history: History) -> bool:
        return all(is_starter(one.get("function"), one.get("model")) for one in history.definitions.values())

    def is_replaced(name: str) -> bool:
        if name in config and is_starter(config[name].function, config[name].model):
            return False
        return name not in config or space.judge_if_whole(name) is not None

    return {one.judge for one in space.known.judges if was_only_a_starter(one) and is_replaced(one.judge)}


def _drop_starter(space: Workspace, name: str) -> None:
    space.journal(name).recover()
    backup = space.store.back_up("starter")
    ending = "That was the starter judge, which is replaced."
    space.decide(name, lambda ledger: ledger.resolve(lambda _: True, ending))
    folders = [space.root / batch.folder for batch in space.history(name).batches]
    with space.rewriting() as db:
        renaming.drop_judge(db, name)
    for folder in folders:
        with suppress(OSError):
            for path in [*folder.glob("*.html"), *folder.glob("*.xlsx")]:
                path.unlink()
            folder.rmdir()
    log.warning("%s: your own judge starts afresh. The starter's history is kept in %s", name, backup.name)
