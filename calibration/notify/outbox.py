"""Sends the outbox."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from calibration.alerts.message import Message, Outgoing
from calibration.config import DIRECT, SLACK, Destinations, SlackConfig
from calibration.inputs.items import excerpt
from calibration.logs import log
from calibration.notify import channels
from calibration.notify.sending import Envelope, NotSent
from calibration.project import STATE_FOLDER, state_path
from calibration.review import links
from calibration.review.links import Link
from calibration.store import deliveries, graded_items, item_texts, results
from calibration.store.connection import Db
from calibration.store.database import Store
from calibration.store.deliveries import Delivery
from calibration.text import digest, shorten

MAX_UNREACHABLE = 3
MAX_EXCERPT = 160
LOCK_SECONDS = 300


@dataclass
class Outbox:
    """For one run."""

    root: Path
    store: Store
    destinations: Destinations
    throttled: dict[object, float] = field(default_factory=dict)
    """For each audience that asked for a pause, when that ends."""
    may_have_untried: bool = True
    save_state: Callable[[], None] = lambda: None
    """Where the store is a copy: makes it last, or raises StoreError."""

    def note(self, posted: Sequence[Outgoing]) -> None:
        self.may_have_untried |= bool(posted)

    def send(self) -> list[str]:
        """Send what is waiting, and return why for each message that must wait longer."""
        self.may_have_untried = False
        if not self._waiting():
            return []
        try:
            with FileLock(state_path(self.root, "outbox.lock"), timeout=LOCK_SECONDS):
                self.save_state()
                tried = list(map(_Round(self).send, self._waiting()))
        except Timeout:
            tried = [replace(one, error="another run is still sending") for one in self._waiting()]
        return [not_sent(one) for one in tried if not one.sent]

    def send_early(self) -> None:
        """Before a wait on the outside, so that it holds back no alert. What fails is left to the end."""
        if self.may_have_untried:
            self.send()

    def _waiting(self) -> list[Delivery]:
        with self.store.reading() as db:
            return deliveries.unsent(db)


def not_sent(delivery: Delivery) -> str:
    about = delivery.judge or "the project"
    cause = delivery.error or "it has not been tried yet"
    where = (
        ""
        if delivery.channel == SLACK
        else f" {'as a' if delivery.channel.startswith(DIRECT) else 'to'} {delivery.channel}"
    )
    return f"a message about {about} was not sent{where}, and is kept for later: {cause}"


def _patterns(db: Db, message: Message) -> str:
    about = results.numbered(db, message.patterns_in) if message.patterns_in else []
    return " ".join(str(pattern) for result in about for pattern in graded_items.patterns_in(db, result))


@dataclass
class _Round:
    """One pass over the outbox."""

    outbox: Outbox
    unreachable: list[object] = field(default_factory=list)
    """An audience, for each time that it was not reached."""
    held_up: set[tuple[str, str]] = field(default_factory=set)
    """The judges and channels with a message that may yet go. A later one must not overtake it."""

    def send(self, delivery: Delivery) -> Delivery:
        channel = self.outbox.destinations.named(delivery.judge, delivery.channel)
        with self.outbox.store.reading() as db:
            parent = deliveries.parent(db, delivery)
            quoted = item_texts.fields_of(db, delivery.message.items)
            envelope = self._envelope(db, delivery)
            patterns = _patterns(db, delivery.message) if channel is None or channel.item_text else ""
        excerpts = {name: shorten(excerpt(one), MAX_EXCERPT) for name, one in quoted.items()}
        if channel is None:
            shown = delivery.message.quoting(excerpts, patterns)
            in_brief = f"No channel is set up, so this was not sent: {shown.title}"
            log.warning(
                "\nNo channel is set up to take this message:\n%s\n", shown, extra={"in_brief": in_brief}
            )
            return self._saved(replace(delivery, sent=True))
        who = "Slack" if isinstance(channel, SlackConfig) else channel.audience
        if (delivery.judge, delivery.channel) in self.held_up or (
            parent and not (parent.sent or parent.place)
        ):
            return replace(delivery, error="it follows one that was not sent")
        if self.unreachable.count(channel.audience) >= MAX_UNREACHABLE:
            return replace(delivery, error=f"{who} can't be reached")
        if time.monotonic() < self.outbox.throttled.get(channel.audience, 0):
            return self._saved(replace(delivery, error=f"{who} answered 429, and asked for a pause"))
        message = (
            delivery.message.quoting(excerpts, patterns)
            if channel.item_text
            else delivery.message.without_item_text()
        )
        if link := self._link(delivery):
            message = replace(message, link=link.address)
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
                self.outbox.throttled[channel.audience] = time.monotonic() + (failure.retry_after or 0)
            if not (delivery.stamp and failure.permanent):
                return self._saved(replace(delivery, error=str(failure)))
            log.warning("a message about %s went without its files: %s", delivery.judge, failure)
        return self._saved(replace(delivery, sent=True, error=None))

    def _link(self, delivery: Delivery) -> Link | None:
        folder = delivery.message.link_to
        return (
            links.of_folder(self.outbox.root, folder).get(delivery.channel.removeprefix(DIRECT))
            if folder
            else None
        )

    def _envelope(self, db: Db, delivery: Delivery) -> Envelope:
        message, state = delivery.message, self.outbox.root / STATE_FOLDER
        reached = set((delivery.place or "").split())
        if delivery.channel == SLACK or not message.is_story:
            return Envelope(delivery.judge, delivery.id, state=state, reached=reached)
        new = f"judgewatch-{digest([str(self.outbox.root), delivery.id, str(message)])}"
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
        slack.attach(bot, message, slack.Place(delivery.place, delivery.stamp), self.outbox.root)

    def _saved(self, delivery: Delivery) -> Delivery:
        with self.outbox.store.writing() as db:
            deliveries.save(db, delivery)
        self.outbox.save_state()
        return delivery
