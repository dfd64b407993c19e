"""Messages to the people who label."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from calibration.alerts.message import Message, Section
from calibration.scoring.batch import Assignment, Batch, still_owed
from calibration.text import count

HOW = "Open your .html file in a browser, or fill in your .xlsx."
RETURN = "Put the saved file in the project's inbox folder, or send it to whoever owns the judge."


def request(
    batch: Batch, given: Sequence[Assignment], files: tuple[str, ...], version: str | None
) -> Message:
    """Never a word of the verdicts, since reviewers read this. `version` is today's."""
    shares = Counter({one.review_id: one.reviewer for one in given}.values())
    name, verb = f"{batch.kind.words} {batch.period}", "label"
    ask = f"Please label your share of {name} by {batch.due}."
    if all(one.adjudicates for one in given):
        verb = "adjudicate"
        ask = (
            f"The experts gave different labels to some items of {name}. Please have one person read their "
            f"notes and give the final labels by {batch.settle_by}."
        )
    return Message(
        f"{batch.judge}: {name} is ready to {verb}",
        (
            *_caveat(batch, version),
            Section("Review", f"{ask} {HOW} {RETURN}"),
            Section("Who", ", ".join(f"{who} ({count(n, 'item')})" for who, n in sorted(shares.items()))),
            Section("Files", f"{', '.join(PurePosixPath(file).name for file in files)}, in {batch.folder}"),
        ),
        files=files,
    )


def reminder(batch: Batch, given: Sequence[Assignment], version: str | None) -> Message:
    sections = (Section("Still owed", still_owed(given)), Section("Files", f"{batch.folder}. {RETURN}"))
    name = f"{batch.kind.words} {batch.period}"
    what = f"the adjudication of {name}" if batch.split_on else name
    return Message(
        f"{batch.judge}: {what} is due on {batch.settle_by}", (*_caveat(batch, version), *sections)
    )


def _caveat(batch: Batch, version: str | None) -> list[Section]:
    return [Section("Before you label", text) for text in filter(None, [batch.caveat(version)])]
