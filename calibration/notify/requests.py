"""Messages to the people who label. Never a word of the verdicts is in them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from calibration.alerts import releases
from calibration.alerts.message import Message, Section
from calibration.periods import Kind
from calibration.project import Project
from calibration.review import review_files
from calibration.scoring.batch import Assignment, Batch, still_owed
from calibration.text import count

Addressed = tuple[str | None, Message]
"""To one reviewer, or with no name to the channels."""


@dataclass(frozen=True)
class Asking:
    """About a joined batch. Each who can be reached alone gets a message, and the channels one more."""

    project: Project
    batch: Batch
    owed: Sequence[Assignment]
    caveats: Sequence[str]

    def request(self) -> list[Addressed]:
        is_to_adjudicate = all(one.adjudicates for one in self.owed)
        title = (
            f"{self.batch.title}: {self._name} is ready to {'adjudicate' if is_to_adjudicate else 'label'}"
        )
        ask = f"Please label your share of {self._name} by {self.batch.due}."
        if is_to_adjudicate:
            ask = (
                f"The experts gave different labels to some items of {self._name}. Please "
                f"have one person read "
                f"their notes and give the final labels by {self.batch.settle_by}."
            )
        return [
            self._message(to, title, given, [Section("Review", ask), Section("Who", _shares(given))], True)
            for to, given in self._by_reader()
        ]

    def reminder(self) -> list[Addressed]:
        what = f"the adjudication of {self._name}" if self.batch.split_on else self._name
        title = f"{self.batch.title}: {what} is due on {self.batch.settle_by}"
        return [
            self._message(to, title, given, [Section("Still owed", still_owed(given))], with_files=False)
            for to, given in self._by_reader()
        ]

    @property
    def _name(self) -> str:
        return f"{self.batch.kind.words} {self.batch.period}"

    def _by_reader(self) -> Iterator[tuple[str | None, list[Assignment]]]:
        destinations, people = self.project.config.destinations, review_files.people(self.owed)
        direct = [name for name in people if destinations.direct(self.batch.judge, name)]
        for name in direct:
            yield name, [one for one in self.owed if one.reviewer == name]
        if others := [one for one in self.owed if one.reviewer not in direct]:
            yield None, others

    def _message(
        self, to: str | None, title: str, given: Sequence[Assignment], lead: list[Section], with_files: bool
    ) -> Addressed:
        batch, has_server = self.batch, bool(self.project.config.review.url)
        sections = [*(Section("Before you label", text) for text in self.caveats), *lead]
        if to and has_server:
            how = (
                "Open your link below. It saves each answer, and you can go on from any device. "
                "Keep it to yourself."
            )
            return to, Message(title, (*sections, Section("How", how)), link_to=batch.folder)
        people, owner = review_files.people(given), review_files.owner(self.project, batch)
        files = [
            file for name in people for file in review_files.to_send(self.project.root, batch.folder, name)
        ]
        how = "Open your .html file in a browser, or fill in your .xlsx. "
        how += (
            "Then drop the saved file into this conversation."
            if to
            else f"Then put the saved file in the inbox folder, or send it to {owner}."
        )
        if has_server:
            how += f" Or ask for your link, which judgewatch {_drawn_by(batch)} lists."
        names = ", ".join(PurePosixPath(file).name for file in files)
        sections += [Section("How", how), Section("Files", names if to else f"{names}, in {batch.folder}")]
        return to, Message(title, tuple(sections), files=tuple(files) if with_files else ())


def _drawn_by(batch: Batch) -> str:
    """The command, which shows the same batch if it is run again."""
    if batch.sides:
        return releases.command(batch.judge, batch.sides)
    return f"{'recalibrate' if batch.kind is Kind.EXPERT_REVIEW else 'spot-check'} {batch.judge}"


def _shares(given: Sequence[Assignment]) -> str:
    items = Counter({one.review_id: one.reviewer for one in given}.values())
    return ", ".join(f"{who} ({count(n, 'item')})" for who, n in sorted(items.items()))
