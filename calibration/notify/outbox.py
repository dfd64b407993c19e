"""Sends the outbox."""

import time
from dataclasses import dataclass, field, replace

from filelock import FileLock, Timeout

from calibration.alerts.message import Message
from calibration.config import SLACK, SlackConfig
from calibration.cycles.workspace import Desk, log
from calibration.inputs.items import excerpt
from calibration.notify import channels
from calibration.notify.sending import Envelope, NotSent
from calibration.project import STATE_FOLDER, state_path
from calibration.store import deliveries, item_texts
from calibration.store.database import Db
from calibration.store.deliveries import Delivery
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
            sender = _Round(desk)
            tried = [sender.send(delivery) for delivery in _waiting(desk)]
    except Timeout:
        tried = [replace(delivery, error="another run is still sending") for delivery in _waiting(desk)]
    return [not_sent(delivery) for delivery in tried if not delivery.sent]


def send_early(desk: Desk) -> None:
    """Before a wait on the outside, so that it holds back no alert. What fails is left to the run's end."""
    untried = {delivery.id for delivery in _waiting(desk)} - desk.tried
    if untried:
        desk.tried.update(untried)
        send(desk)


def not_sent(delivery: Delivery) -> str:
    about = delivery.judge or "the project"
    cause = delivery.error or "it has not been tried yet"
    where = "" if delivery.channel == SLACK else f" to {delivery.channel}"
    return f"a message about {about} was not sent{where}, and is kept for later: {cause}"


def _waiting(desk: Desk) -> list[Delivery]:
    with desk.store.reading() as db:
        return deliveries.unsent(db)


@dataclass
class _Round:
    """One pass over the outbox."""

    desk: Desk
    unreachable: list[object] = field(default_factory=list)
    """An audience, for each time that it was not reached."""
    held_up: set[tuple[str, str]] = field(default_factory=set)
    """The judges and channels with a message that may yet go. A later one must not overtake it."""

    def send(self, delivery: Delivery) -> Delivery:
        channel = self.desk.destinations.of(delivery.judge).get(delivery.channel)
        with self.desk.store.reading() as db:
            parent = deliveries.parent(db, delivery)
            quoted = item_texts.fields_of(db, delivery.message.items)
            envelope = self._envelope(db, delivery)
        excerpts = {name: shorten(excerpt(one), MAX_EXCERPT) for name, one in quoted.items()}
        if channel is None:
            log.warning(
                "\nNo channel is set up to take this message:\n%s\n", delivery.message.quoting(excerpts)
            )
            return self._saved(replace(delivery, sent=True))
        who = "Slack" if delivery.channel == SLACK else channel.audience
        if (delivery.judge, delivery.channel) in self.held_up or (
            parent and not (parent.sent or parent.place)
        ):
            return replace(delivery, error="it follows one that was not sent")
        if self.unreachable.count(channel.audience) >= MAX_UNREACHABLE:
            return replace(delivery, error=f"{who} can't be reached")
        if time.monotonic() < self.desk.throttled.get(channel.audience, 0):
            return self._saved(replace(delivery, error=f"{who} answered 429, and asked for a pause"))
        message = (
            delivery.message.quoting(excerpts) if channel.item_text else delivery.message.without_item_text()
        )
        try:
            if isinstance(channel, SlackConfig) and channel.bot_token_env:
                delivery = delivery if delivery.stamp else self._in_thread(delivery, message, channel, parent)
                self._attach(delivery, message, channel)
            else:
                channels.post(channel, message, envelope)
                delivery = replace(delivery, stamp="" if envelope.ends_incident else envelope.incident)
        except NotSent as failure:
            delivery = replace(delivery, place=" ".join(sorted(envelope.reached)) or delivery.place)
            if not (failure.permanent or delivery.stamp):
                self.held_up.add((delivery.judge, delivery.channel))
            if failure.unreachable:
                self.unreachable.append(channel.audience)
            if failure.throttled:
                self.desk.throttled[channel.audience] = time.monotonic() + (failure.retry_in or 0)
            if not (delivery.stamp and failure.permanent):
                return self._saved(replace(delivery, error=str(failure)))
            log.warning("a message about %s went without its files: %s", delivery.judge, failure)
        return self._saved(replace(delivery, sent=True, error=None))

    def _envelope(self, db: Db, delivery: Delivery) -> Envelope:
        message, state = delivery.message, self.desk.root / STATE_FOLDER
        reached = set((delivery.place or "").split())
        if delivery.channel == SLACK or not message.is_story:
            return Envelope(delivery.judge, delivery.id, state=state, reached=reached)
        new = f"judgewatch-{digest([str(self.desk.root), delivery.id, str(message)])}"
        is_over = delivery.channel in message.ends or not message.alerts
        return Envelope(
            delivery.judge,
            delivery.id,
            deliveries.open_incident(db, delivery) or new,
            is_over,
            state,
            reached,
        )

    def _in_thread(
        self, delivery: Delivery, message: Message, bot: SlackConfig, parent: Delivery | None
    ) -> Delivery:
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
        return self._saved(replace(delivery, place=place.channel, stamp=(thread or place).ts))

    def _attach(self, delivery: Delivery, message: Message, bot: SlackConfig) -> None:
        from calibration.notify import slack

        assert delivery.place and delivery.stamp
        slack.attach(bot, message, slack.Place(delivery.place, delivery.stamp), self.desk.root)

    def _saved(self, delivery: Delivery) -> Delivery:
        with self.desk.store.writing() as db:
            deliveries.save(db, delivery)
        return delivery
