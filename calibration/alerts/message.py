"""Messages, in a neutral form that each channel renders in its own way."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from calibration.alerts import published
from calibration.alerts.alert import Rule
from calibration.levels import Level

DETAILS = "Details"
"""The heading of the one section that may name rules and measures as the JSON does. It comes last."""
ADVICE = "What to do"
PATTERNS = "What its mistakes share"
_QUOTED = re.compile(r'(?P<asked_for>no (?:column|score) "[^"]*")|".*"')


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    items: tuple[str, ...] = ()
    """The hashes of the items that its last lines are about. A message holds none of their text."""

    def __str__(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text

    def quoting(self, excerpts: Mapping[str, str]) -> "Section":
        lines = self.text.split("\n")
        for at, item in enumerate(self.items, len(lines) - len(self.items)):
            lines[at] += f" | {excerpts[item]}" if item in excerpts else ""
        return Section(self.heading, "\n".join(lines))


@dataclass(frozen=True)
class Picture:
    """What a picture of a series needs."""

    title: str
    periods: tuple[str, ...]
    kappas: tuple[tuple[float, float, float], ...]
    lines: tuple[float, float]


@dataclass(frozen=True)
class Rate:
    """The share that people pass, with its interval, and the share that the judge does."""

    name: str
    value: float
    low: float
    high: float
    judge: float


@dataclass(frozen=True)
class Rates:
    """What a picture of two releases needs."""

    title: str
    rows: tuple[Rate, ...]


@dataclass(frozen=True)
class Message:
    """Stored as JSON: add fields with defaults, and rename none. All text is plain."""

    title: str
    sections: tuple[Section, ...] = ()
    command: str | None = None
    urgent: bool = False
    files: tuple[str, ...] = ()
    """From the project folder."""
    trend: Picture | None = None
    summary: str = ""
    """It leads the message."""
    level: Level | None = None
    criterion: str = ""
    alerts: tuple[published.Alert, ...] = ()
    results: tuple[published.Result, ...] = ()
    is_story: bool = True
    """Whether it tells of alerts. A request for labels or a digest does not."""
    ends: tuple[str, ...] = ()
    """The channels for which the story is over: no alert is left that they would be told of."""
    link_to: str = ""
    """In a direct message, the folder of the batch whose link it is sent with."""
    link: str = ""
    """Only ever filled in as it is sent, so that the store holds no token."""
    rates: Rates | None = None
    patterns_in: int | None = None
    """The result in whose mistakes patterns are sought as it is sent, since they quote items."""

    def __str__(self) -> str:
        return f"{self.title}\n{self.body}"

    @property
    def paragraphs(self) -> list[str]:
        """The summary and the sections, but for the details."""
        plain = (str(section) for section in self.sections if section.heading != DETAILS)
        return list(filter(None, [self.summary, *plain]))

    @property
    def details(self) -> str:
        lines = (line for one in self.sections if one.heading == DETAILS for line in one.text.split("\n"))
        return str(Section(DETAILS, text)) if (text := "\n".join(dict.fromkeys(lines))) else ""

    @property
    def body(self) -> str:
        return "\n".join(filter(None, [*self.paragraphs, self.command and f"$ {self.command}", self.details]))

    def followed_by(self, other: "Message") -> "Message":
        more = (Section("", other.summary), *other.sections) if other.summary else other.sections
        return replace(
            self,
            sections=tuple(dict.fromkeys([*self.sections, *more])),
            files=self.files + other.files,
            rates=self.rates or other.rates,
            results=self.results or other.results,
        )

    @property
    def items(self) -> list[str]:
        return [item for section in self.sections for item in section.items]

    def quoting(self, excerpts: Mapping[str, str], patterns: str = "") -> "Message":
        """As it is shown, with an excerpt of each item that is still there."""
        sections = [section.quoting(excerpts) for section in self.sections]
        if patterns:
            later = (
                at for at, one in enumerate(self.sections) if one.items or one.heading in (ADVICE, DETAILS)
            )
            sections.insert(next(later, len(sections)), Section(PATTERNS, patterns))
        return replace(self, sections=tuple(sections))

    def without_item_text(self) -> "Message":
        """The cause of a failure may quote an item, a reply or an exception. A broken config's can't."""
        of_config = "\n".join(one.detail for one in self.alerts if one.rule == Rule.BAD_CONFIG)

        def is_our_own(found: re.Match[str]) -> bool:
            return bool(found["asked_for"]) or found[0] in of_config

        def unquoted(text: str) -> str:
            return _QUOTED.sub(lambda found: found[0] if is_our_own(found) else "[…]", text)

        def cleared(alerts: tuple[published.Alert, ...]) -> tuple[published.Alert, ...]:
            return tuple(alert.model_copy(update={"detail": unquoted(alert.detail)}) for alert in alerts)

        def cleared_result(one: published.Result) -> published.Result:
            texts = {
                name: unquoted(text) for name in ("reason", "decision_reason") if (text := getattr(one, name))
            }
            return one.model_copy(
                update=texts | {"notes": tuple(map(unquoted, one.notes)), "alerts": cleared(one.alerts)}
            )

        sections = tuple(Section(one.heading, unquoted(one.text)) for one in self.sections)
        if any(one.text != was.text for one, was in zip(sections, self.sections, strict=True)):
            sections += (Section(DETAILS, "Quoted text is left out here. judgewatch status shows it."),)
        return replace(
            self,
            sections=sections,
            files=(),
            alerts=cleared(self.alerts),
            results=tuple(map(cleared_result, self.results)),
        )


@dataclass(frozen=True)
class Outgoing:
    """A message that is new in the outbox."""

    id: int
    message: Message
    channels: tuple[str, ...]
    thread: int | None = None
    """The message that it follows up."""
