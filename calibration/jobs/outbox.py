"""Sends the outbox."""

import time
from dataclasses import dataclass, field, replace

from filelock import FileLock, Timeout

from calibration.config import SlackConfig
from calibration.jobs.workspace import Desk, log
from calibration.notify.messages import Message
from calibration.project import state_path
from calibration.records.codec import load
from calibration.store import alerts
from calibration.store.alerts import Letter

MAX_UNREACHABLE = 3
LOCK_SECONDS = 300


def send(desk: Desk) -> list[str]:
    """Send what is waiting, and return why for each message that must wait longer."""
    try:
        with FileLock(state_path(desk.root, "outbox.lock"), timeout=LOCK_SECONDS):
            delivery = _Round(desk)
            letters = [delivery.send(letter) for letter in _waiting(desk)]
    except Timeout:
        letters = [replace(letter, error="another run is still sending") for letter in _waiting(desk)]
    return [not_sent(letter) for letter in letters if not letter.sent]


def send_early(desk: Desk) -> None:
    """Before a wait on the outside, so that it holds back no alert. What fails is left to the run's end."""
    untried = {letter.id for letter in _waiting(desk)} - desk.tried
    if untried:
        desk.tried.update(untried)
        send(desk)


def not_sent(letter: Letter) -> str:
    about, cause = letter.judge or "the project", letter.error or "it has not been tried yet"
    return f"a message about {about} was not sent, and is kept for later: {cause}"


def _waiting(desk: Desk) -> list[Letter]:
    with desk.store.reading() as db:
        return alerts.unsent(db)


@dataclass
class _Round:
    """One pass over the outbox."""

    desk: Desk
    unreachable: list[SlackConfig] = field(default_factory=list)

    def send(self, letter: Letter) -> Letter:
        message, settings = load(Message, letter.message), self.desk.destinations.of(letter.judge)
        if settings is None:
            log.warning("\n%s\n", message)
            return self._saved(replace(letter, sent=True))
        from calibration.notify import slack

        with self.desk.store.reading() as db:
            parent = alerts.letter(db, letter.thread) if letter.thread else None
        if parent and not (parent.sent or parent.ts):
            return replace(letter, error="it follows one that was not sent")
        if self.unreachable.count(settings) >= MAX_UNREACHABLE:
            return replace(letter, error="Slack can't be reached")
        if time.monotonic() < self.desk.throttled.get(settings.audience, 0):
            return self._saved(replace(letter, error="Slack answered 429, and asked for a pause"))
        try:
            if not letter.ts:
                letter = self._post(letter, message, settings, parent)
            if letter.channel and letter.ts and settings.bot_token_env:
                slack.attach(settings, message, slack.Place(letter.channel, letter.ts), self.desk.root)
        except slack.NotSent as failure:
            if failure.unreachable:
                self.unreachable.append(settings)
            if failure.throttled:
                self.desk.throttled[settings.audience] = time.monotonic() + (failure.retry_in or 0)
            if not (letter.ts and failure.permanent):
                return self._saved(replace(letter, error=str(failure)))
            log.warning("a message about %s went without its files: %s", letter.judge, failure)
        return self._saved(replace(letter, sent=True, error=None))

    def _post(self, letter: Letter, message: Message, settings: SlackConfig, parent: Letter | None) -> Letter:
        from calibration.notify import slack

        thread = slack.Place(parent.channel, parent.ts) if parent and parent.channel and parent.ts else None
        try:
            place = slack.post(settings, message, thread)
        except slack.NotSent as failure:
            if not (thread and failure.permanent):
                raise
            # The thread's channel may be archived or gone.
            thread, place = None, slack.post(settings, message)
        return (
            self._saved(replace(letter, channel=place.channel, ts=(thread or place).ts)) if place else letter
        )

    def _saved(self, letter: Letter) -> Letter:
        with self.desk.store.writing() as db:
            alerts.update_letter(db, letter)
        return letter
