"""Sends the outbox."""

import time
from dataclasses import dataclass, field, replace

from filelock import FileLock, Timeout

from calibration.config import SLACK, SlackConfig
from calibration.data.items import excerpt
from calibration.jobs.workspace import Desk, log
from calibration.notify import channels
from calibration.notify.sending import Envelope, NotSent
from calibration.project import STATE_FOLDER, state_path
from calibration.records.messages import Message
from calibration.store import items, letters
from calibration.store.database import Db
from calibration.store.letters import Letter
from calibration.text import digest, shorten

MAX_UNREACHABLE = 3
MAX_EXCERPT = 160
LOCK_SECONDS = 300


def send(desk: Desk) -> list[str]:
    """Send what is waiting, and return why for each message that must wait longer."""
    if not _waiting(desk):
        return []
    try:
        with FileLock(state_path(desk.root, "outbox.lock"), timeout=LOCK_SECONDS):
            delivery = _Round(desk)
            tried = [delivery.send(letter) for letter in _waiting(desk)]
    except Timeout:
        tried = [replace(letter, error="another run is still sending") for letter in _waiting(desk)]
    return [not_sent(letter) for letter in tried if not letter.sent]


def send_early(desk: Desk) -> None:
    """Before a wait on the outside, so that it holds back no alert. What fails is left to the run's end."""
    untried = {letter.id for letter in _waiting(desk)} - desk.tried
    if untried:
        desk.tried.update(untried)
        send(desk)


def not_sent(letter: Letter) -> str:
    about = letter.judge or "the project"
    cause = letter.error or "it has not been tried yet"
    where = "" if letter.channel == SLACK else f" to {letter.channel}"
    return f"a message about {about} was not sent{where}, and is kept for later: {cause}"


def _waiting(desk: Desk) -> list[Letter]:
    with desk.store.reading() as db:
        return letters.unsent(db)


@dataclass
class _Round:
    """One pass over the outbox."""

    desk: Desk
    unreachable: list[object] = field(default_factory=list)
    """An audience, for each time that it was not reached."""
    held_up: set[tuple[str, str]] = field(default_factory=set)
    """The judges and channels with a message that may yet go. A later one must not overtake it."""

    def send(self, letter: Letter) -> Letter:
        channel = self.desk.destinations.of(letter.judge).get(letter.channel)
        with self.desk.store.reading() as db:
            parent = letters.parent(db, letter)
            quoted = items.fields_of(db, letter.message.items)
            envelope = self._envelope(db, letter)
        excerpts = {name: shorten(excerpt(one), MAX_EXCERPT) for name, one in quoted.items()}
        if channel is None:
            log.warning(
                "\nNo channel is set up to take this message:\n%s\n", letter.message.quoting(excerpts)
            )
            return self._saved(replace(letter, sent=True))
        who = "Slack" if letter.channel == SLACK else channel.audience
        if (letter.judge, letter.channel) in self.held_up or (parent and not (parent.sent or parent.place)):
            return replace(letter, error="it follows one that was not sent")
        if self.unreachable.count(channel.audience) >= MAX_UNREACHABLE:
            return replace(letter, error=f"{who} can't be reached")
        if time.monotonic() < self.desk.throttled.get(channel.audience, 0):
            return self._saved(replace(letter, error=f"{who} answered 429, and asked for a pause"))
        message = (
            letter.message.quoting(excerpts) if channel.item_text else letter.message.without_item_text()
        )
        try:
            if isinstance(channel, SlackConfig) and channel.bot_token_env:
                letter = letter if letter.stamp else self._in_thread(letter, message, channel, parent)
                self._attach(letter, message, channel)
            else:
                channels.post(channel, message, envelope)
                letter = replace(letter, stamp="" if envelope.ends_incident else envelope.incident)
        except NotSent as failure:
            letter = replace(letter, place=" ".join(sorted(envelope.reached)) or letter.place)
            if not (failure.permanent or letter.stamp):
                self.held_up.add((letter.judge, letter.channel))
            if failure.unreachable:
                self.unreachable.append(channel.audience)
            if failure.throttled:
                self.desk.throttled[channel.audience] = time.monotonic() + (failure.retry_in or 0)
            if not (letter.stamp and failure.permanent):
                return self._saved(replace(letter, error=str(failure)))
            log.warning("a message about %s went without its files: %s", letter.judge, failure)
        return self._saved(replace(letter, sent=True, error=None))

    def _envelope(self, db: Db, letter: Letter) -> Envelope:
        message, state = letter.message, self.desk.root / STATE_FOLDER
        reached = set((letter.place or "").split())
        if letter.channel == SLACK or not message.is_story:
            return Envelope(letter.judge, letter.id, state=state, reached=reached)
        new = f"judgewatch-{digest([str(self.desk.root), letter.id, str(message)])}"
        is_over = letter.channel in message.ends or not message.alerts
        return Envelope(
            letter.judge, letter.id, letters.open_incident(db, letter) or new, is_over, state, reached
        )

    def _in_thread(self, letter: Letter, message: Message, bot: SlackConfig, parent: Letter | None) -> Letter:
        from calibration.notify import slack

        thread = slack.Place(parent.place, parent.stamp) if parent and parent.place and parent.stamp else None
        try:
            place = slack.post(bot, message, thread)
        except NotSent as failure:
            if not (thread and failure.permanent):
                raise
            # The thread's channel may be archived or gone.
            thread, place = None, slack.post(bot, message)
        assert place
        return self._saved(replace(letter, place=place.channel, stamp=(thread or place).ts))

    def _attach(self, letter: Letter, message: Message, bot: SlackConfig) -> None:
        from calibration.notify import slack

        assert letter.place and letter.stamp
        slack.attach(bot, message, slack.Place(letter.place, letter.stamp), self.desk.root)

    def _saved(self, letter: Letter) -> Letter:
        with self.desk.store.writing() as db:
            letters.save(db, letter)
        return letter
