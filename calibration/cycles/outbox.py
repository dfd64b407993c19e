"""Sends the outbox, and gets word out when the config or the store is what failed."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from calibration.alerts.messages import Message, Section
from calibration.config import Destinations, SlackConfig
from calibration.cycles.ledger import ledger
from calibration.cycles.workspace import Desk, Workspace, log
from calibration.project import STATE_FOLDER, state_path
from calibration.store import alerts, versions
from calibration.store.alerts import Letter
from calibration.store.database import Store
from calibration.store.records import PROJECT, Rule, dump, load

MAX_UNREACHABLE = 3


def send(desk: Desk) -> list[str]:
    """Send what is waiting, and return why for each message that must wait longer."""
    with FileLock(state_path(desk.root, "outbox.lock")):
        with desk.store.reading() as db:
            waiting = alerts.unsent(db)
        unreachable: list[SlackConfig] = []
        letters = [_send(desk, letter, unreachable) for letter in waiting]
    return [not_sent(letter) for letter in letters if not letter.sent]


def not_sent(letter: Letter) -> str:
    about, cause = letter.judge or "the project", letter.error or "it has not been tried yet"
    return f"a message about {about} was not sent, and is kept for later: {cause}"


def _send(desk: Desk, letter: Letter, unreachable: list[SlackConfig]) -> Letter:
    message, settings = load(Message, letter.message), desk.destinations.of(letter.judge)

    def saved(letter: Letter) -> Letter:
        with desk.store.writing() as db:
            alerts.update_letter(db, letter)
        return letter

    if settings is None:
        log.warning("\n%s\n", message)
        return saved(replace(letter, sent=True))
    from calibration.alerts import slack

    with desk.store.reading() as db:
        parent = alerts.letter(db, letter.thread) if letter.thread else None
    if parent and not (parent.sent or parent.ts):
        return replace(letter, error="it follows one that was not sent")
    if unreachable.count(settings) >= MAX_UNREACHABLE:
        return replace(letter, error="Slack can't be reached")
    try:
        if not letter.ts:
            thread = (
                slack.Place(parent.channel, parent.ts) if parent and parent.channel and parent.ts else None
            )
            if place := slack.post(settings, message, thread):
                letter = saved(replace(letter, channel=place.channel, ts=thread.ts if thread else place.ts))
        if letter.channel and letter.ts and settings.bot_token_env:
            slack.attach(settings, message, slack.Place(letter.channel, letter.ts), desk.root)
    except slack.NotSent as failure:
        if failure.unreachable:
            unreachable.append(settings)
        if not (letter.ts and failure.permanent):
            return saved(replace(letter, error=str(failure)))
        log.warning("a message about %s went without its files: %s", letter.judge, failure)
    return saved(replace(letter, sent=True, error=None))


def note_valid_config(space: Workspace) -> None:
    """Keep what `report_broken_config` will need, and resolve its alert."""
    kept, pointer = dump(space.destinations), state_path(space.root, "store")
    if not pointer.exists() or pointer.read_text(encoding="utf-8") != space.project.config.store:
        pointer.write_text(space.project.config.store, encoding="utf-8")
    with ledger(space, PROJECT) as book:
        book.succeeded("config")
        if versions.setting(book.db, "slack") != kept:
            versions.keep_setting(book.db, "slack", kept)


def report_broken_config(root: Path, cause: str) -> None:
    """Raise `bad_config` through the last valid Slack settings, if the project has ever run."""
    pointer = root / STATE_FOLDER / "store"
    name = pointer.read_text(encoding="utf-8") if pointer.exists() else "judgewatch.duckdb"
    store = Store(root / Path(name).expanduser(), wait_seconds=30)
    if not store.path.exists():
        return
    with store.reading() as db:
        kept = versions.setting(db, "slack")
    if kept:
        desk = Desk(root, store, load(Destinations, kept), datetime.now())
        with ledger(desk, PROJECT) as book:
            book.raise_(Rule.BAD_CONFIG, "config", f"No judge is being watched: {cause}")
        if desk.destinations.of(PROJECT):
            for failure in send(desk):
                log.warning("%s", failure)


def report_store(desk: Desk, trouble: str | None) -> None:
    """Tell Slack directly when the store fails, and when it works again. A file remembers which was last."""
    marker = desk.root / STATE_FOLDER / "store-failed"
    settings = desk.destinations.of(PROJECT)
    if settings is None or marker.exists() == bool(trouble):
        return
    from calibration.alerts import slack

    kept = "Replies already paid for are kept, and the next run carries on from them."
    message = Message("judgewatch: resolved (the store works again)")
    if trouble:
        sections = (Section("Cause", trouble), Section("Next", kept))
        message = Message("judgewatch: needs attention (the store)", sections, "judgewatch follow-up")
    try:
        slack.post(settings, message)
    except slack.NotSent as failure:
        log.warning("Slack was not told about the store: %s", failure)
        return
    with suppress(OSError):
        marker.touch() if trouble else marker.unlink()
