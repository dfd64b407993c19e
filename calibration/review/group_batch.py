"""A group's batches as reviewers see them: one batch, with a question for each judge's criteria. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from calibration.scales import dotted
from calibration.scoring.batch import Assignment, Batch, BatchItem, Question, Sample


def joined(samples: Sequence[Sample]) -> Sample:
    """Of the batches in one folder. That of a judge in no group is as it was."""
    first = samples[0].batch
    if not first.member:
        return samples[0]
    items = _items(samples)
    places = {(item.id, item.content): at for at, item in enumerate(items)}
    assignments = [
        replace(one, item=places[item.id, item.content], review_id=review_id, criterion=question)
        for sample in samples
        for one in sample.assignments
        for item, (review_id, question) in [(sample.items[one.item], as_asked(sample.batch, one))]
    ]
    return Sample(_batch([sample.batch for sample in samples]), items, assignments)


def question_name(batch: Batch, criterion: str) -> str:
    return dotted(batch.member, criterion) if batch.member else criterion


def shown_id(review_id: str) -> str:
    return review_id.partition("/")[0]


def as_asked(batch: Batch, assignment: Assignment) -> tuple[str, str]:
    """Its review id and its question, as a reviewer's file has them."""
    return shown_id(assignment.review_id), question_name(batch, assignment.criterion)


def _batch(batches: Sequence[Batch]) -> Batch:
    """A rubric that the judges don't all share goes with its judge's questions."""
    first, outputs = batches[0], batches[0].form.outputs
    rubric = first.rubric if all(one.rubric == first.rubric for one in batches) else ""

    def asked(batch: Batch, own: Question) -> Question:
        texts = filter(None, ["" if rubric else batch.rubric, own.rubric])
        return replace(own, name=question_name(batch, own.name), rubric="\n\n".join(texts))

    leading = dict.fromkeys(name for one in batches for name in one.shown if name not in outputs)
    return replace(
        first,
        questions=tuple(asked(one, question) for one in batches for question in one.questions),
        rubric=rubric,
        shown=(*leading, *outputs),
        split_on=max(filter(None, (one.split_on for one in batches)), default=None),
        reminded=max(filter(None, (one.reminded for one in batches)), default=None),
    )


def _items(samples: Sequence[Sample]) -> list[BatchItem]:
    """Grouped by their verdicts, as reviewers are dealt them."""
    found = dict[tuple[str, str], BatchItem]()
    for sample in samples:
        for item in sample.items:
            verdicts = {question_name(sample.batch, name): said for name, said in item.verdicts.items()}
            known = found.get((item.id, item.content)) or replace(item, verdicts={})
            found[item.id, item.content] = replace(
                known,
                verdicts=known.verdicts | verdicts,
                fields=item.fields | {name: cell for name, cell in known.fields.items() if cell},
                text=known.text or item.text,
            )
    return sorted(found.values(), key=lambda item: (sorted(item.verdicts.items()), item.id))
