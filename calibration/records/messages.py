"""Messages, in a neutral form that each channel renders in its own way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    items: tuple[str, ...] = ()
    """The hashes of the items that its last lines are about. A message holds none of their text."""

    def quoting(self, excerpts: Mapping[str, str]) -> "Section":
        lines = self.text.split("\n")
        for at, item in enumerate(self.items, len(lines) - len(self.items)):
            lines[at] += f" | {excerpts[item]}" if item in excerpts else ""
        return Section(self.heading, "\n".join(lines))


@dataclass(frozen=True)
class Trend:
    """What a picture of a series needs."""

    title: str
    periods: tuple[str, ...]
    kappas: tuple[tuple[float, float, float], ...]
    lines: tuple[float, float]


@dataclass(frozen=True)
class Message:
    """Stored as JSON: add fields with defaults, and rename none. All text is plain."""

    title: str
    sections: tuple[Section, ...] = ()
    command: str | None = None
    urgent: bool = False
    files: tuple[str, ...] = ()
    """From the project folder."""
    trend: Trend | None = None

    def __str__(self) -> str:
        lines = [self.title, *(f"{part.heading}: {part.text}" for part in self.sections)]
        return "\n".join([*lines, f"$ {self.command}"] if self.command else lines)

    def followed_by(self, other: "Message") -> "Message":
        extra = tuple(section for section in other.sections if section not in self.sections)
        return replace(self, sections=self.sections + extra, files=self.files + other.files)

    @property
    def items(self) -> list[str]:
        return [item for section in self.sections for item in section.items]

    def quoting(self, excerpts: Mapping[str, str]) -> "Message":
        """As it is shown, with an excerpt of each item that is still there."""
        return replace(self, sections=tuple(section.quoting(excerpts) for section in self.sections))
