"""Messages to the people who label."""

from collections import Counter
from collections.abc import Sequence

from calibration.records.batches import Assignment, Batch, still_owed
from calibration.records.messages import Message, Section
from calibration.text import count

HOW = "Open your .html file in a browser, or fill in your .xlsx."
RETURN = "Put the saved file in the project's inbox folder, or send it to whoever owns the judge."


def request(batch: Batch, given: Sequence[Assignment], version: str | None) -> Message:
    """Never a word of the verdicts, since reviewers read this. `version` is today's."""
    shares = Counter({one.review_id: one.reviewer for one in given}.values())
    adjudication = all(one.adjudicates for one in given)
    ask = (
        "The experts differ on some items. Please settle those" if adjudication else "Please label your share"
    )
    verb = "adjudicate" if adjudication else "label"
    how = f"{ask} of {batch.kind.words} {batch.period} by {batch.due}. {HOW} {RETURN}"
    return Message(
        f"{batch.judge}: {batch.kind.words} {batch.period} is ready to {verb}",
        (
            *_caveat(batch, version),
            Section("Review", how),
            Section("Who", ", ".join(f"{name} ({count(n, 'item')})" for name, n in sorted(shares.items()))),
            Section("Files", batch.folder),
        ),
        files=tuple(f"{batch.folder}/{name}.{kind}" for name in sorted(shares) for kind in ("html", "xlsx")),
    )


def reminder(batch: Batch, given: Sequence[Assignment], version: str | None) -> Message:
    sections = (Section("Still owed", still_owed(given)), Section("Files", f"{batch.folder}. {RETURN}"))
    title = f"{batch.judge}: {batch.kind.words} {batch.period} is due on {batch.due}"
    return Message(title, (*_caveat(batch, version), *sections))


def _caveat(batch: Batch, version: str | None) -> list[Section]:
    return [Section("Before you label", text) for text in filter(None, [batch.caveat(version)])]
