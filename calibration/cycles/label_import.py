"""Takes a file of labels back, whole or not at all."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.alerts.alert import PROJECT
from calibration.cycles import outside_labels
from calibration.cycles.job import Job
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs import label_files, suites
from calibration.inputs.label_cells import LabelCells
from calibration.inputs.label_files import Choices, LabelFile
from calibration.inputs.tables import Row, is_label
from calibration.logs import log
from calibration.review import review_files
from calibration.review.group_batch import joined, question_name, shown_id
from calibration.review.returns import Returned, Taken
from calibration.scales import Scale
from calibration.scoring.batch import Assignment, Batch, Question, Sample
from calibration.scoring.result import Result
from calibration.store import batches, erase
from calibration.store.connection import Db
from calibration.text import count, either


@dataclass(frozen=True)
class Sender:
    """Someone who is known to have sent a file."""

    name: str
    roles: set[tuple[str, str]]
    """Each judge that they review for, with their name there in lower case."""

    def was_given(self, batch: Batch, one: Assignment) -> bool:
        return (batch.judge, one.reviewer.casefold()) in self.roles and not one.elsewhere


def import_file(job: Job, path: Path, judge: str | None = None) -> set[str]:
    """Returns the judges that its labels are for. `judge` says whose they are if the file has only `id`."""
    space, file = job.space, label_files.read_label_file(path)
    if file.is_by_review_id:
        returned, _ = _by_review_id(space, file, None)
        return {sample.batch.judge for sample in returned.samples}
    name = space.project.one_judge(judge) if judge else _whose(space, file)
    job.results += _by_own_id(space, file, name)
    return {name}


def import_from(space: Workspace, path: Path, sender: Sender) -> str:
    """Only the sender's own labels. Returns what was taken, in words."""
    file = label_files.read_label_file(path)
    if not file.is_by_review_id:
        raise DataError(f'{file.table.name} has no column "review_id". Send the file that your page saved.')
    return "\n".join(_by_review_id(space, file, sender)[1])


def _by_review_id(space: Workspace, file: LabelFile, sender: Sender | None) -> tuple[Returned, list[str]]:
    with space.store.reading() as db:
        samples = _samples(space, db, file)
    choices = dict[str, Choices]()
    for folder in {sample.batch.folder for sample in samples}:
        shared = [sample for sample in samples if sample.batch.folder == folder]
        own = _choices(space, file, [sample.batch for sample in shared])
        given = ((sample.batch, one) for sample in shared for one in sample.assignments)
        choices |= {
            shown_id(one.review_id): own for of, one in given if not sender or sender.was_given(of, one)
        }
    if sender:
        file = _without_others_rows(file, choices)
    entries, unreadable = label_files.entries(file, choices.get)
    suite = suites.labels_suite(
        file, Returned(file, samples, entries).asked, unreadable, sender.name if sender else None
    )
    space.enforce(min((sample.batch.judge for sample in samples), default=PROJECT), suite)
    if late := next((sample.batch for sample in samples if sample.batch.date > space.today), None):
        raise UsageError(f"the date {space.today} is before the batch was drawn, on {late.date}")

    with space.rewriting() as db:
        returned = Returned(file, _samples(space, db, file), entries)
        had = batches.timed_entries(db, [one.review_id for one in returned.stored.values()])
        taken = returned.take(had, batches.first_import(db, file.hash, file.table.name))
        _store(db, returned.samples, taken)
        has_news = taken.changed or taken.notes
        shown = batches.in_folders(db, {one.batch.folder for one in samples}) if has_news else []
    for shared in shown:
        # The labels are safe in the store, whatever becomes of the pages.
        with suppress(OSError):
            review_files.refresh(space.project, joined(shared))
    lines = list(_account(returned, taken))
    for line in lines:
        log.info("%s", line)
    return returned, lines


def _without_others_rows(file: LabelFile, own: Collection[str]) -> LabelFile:
    """Their notes are not the sender's to write. Their labels stay, for the suite to refuse."""

    def kept(row: Row) -> Row:
        cells = {key: cell for key, cell in row.cells.items() if key == "review_id" or is_label(key)}
        return row if file.item_of(row) in own else replace(row, cells=cells)

    return replace(file, table=replace(file.table, rows=list(map(kept, file.table.rows))))


def _samples(space: Workspace, db: Db, file: LabelFile) -> list[Sample]:
    """With all the batches that share a folder with one of them."""
    concerned = batches.of_review_ids(db, file.items).items()
    return [space.load_from(db, name, batches=[n]).history(name).samples[n] for n, name in sorted(concerned)]


def _choices(space: Workspace, file: LabelFile, shared: Sequence[Batch]) -> Choices:
    """The scales of the batches in one folder, with today's aliases."""
    if not any(batch.judge in space.project.judges() for batch in shared):
        raise DataError(
            f"nothing was imported from {file.table.name}: its labels are for {shared[0].judge}, which "
            "is not in the config. Put that judge back, and import it again."
        )

    def scale_of(batch: Batch, question: Question) -> Scale:
        config = space.project.config.judges.get(batch.judge)
        todays = config.scales.get(question.name, question.scale) if config else question.scale
        return (todays if todays.options == question.scale.options else question.scale).for_people

    scales = {question_name(one, own.name): scale_of(one, own) for one in shared for own in one.questions}
    former = {
        question_name(one, old): question_name(one, new)
        for one in shared
        for old, new in space.history(one.judge).former_names.items()
    }
    cells = LabelCells(file.table, scales, former)
    if all(place.column != "label" for place in cells.places.values()):
        raise label_files.no_label_column(file.table)
    return Choices(scales, cells)


def _store(db: Db, samples: Sequence[Sample], taken: Taken) -> None:
    numbered = [replace(one, answer_id=at) for at, one in enumerate(taken.changed, db.next_id("labels"))]
    for sample in samples:
        own = {one.key for one in sample.assignments}
        batches.add_labels(db, sample.batch, [one for one in numbered if one.key in own])
    batches.confirm_labels(db, taken.confirmed)
    batches.keep_untimed(db, taken.untimed)
    batches.add_notes(db, taken.notes)
    # The file may hold the text of items that were erased.
    if erased := [sample.batch.id for sample in samples if any(item.erased for item in sample.items)]:
        erase.leave_unfinished(db, erased)


def _account(returned: Returned, taken: Taken) -> Iterator[str]:
    name, withdrawn = returned.file.table.name, sum(one.withdrawn for one in taken.changed)
    new = count(len(taken.changed) - taken.corrections - withdrawn, "label")
    yield (
        f"{name}: {new} new, {taken.corrections} corrected, {taken.unchanged} unchanged, "
        f"{returned.blank} blank"
    )
    unasked = len(returned.entries) - len(returned.asked)
    others = {
        f"{count(withdrawn, 'label')} taken back": withdrawn,
        f"{count(len({shown_id(one.review_id) for one in taken.notes}), 'note')} added, "
        f"changed or deleted": taken.notes,
        f"{count(taken.outdated, 'label')} passed over for later ones": taken.outdated,
        f"{count(unasked, 'label')} passed over, on questions that were not asked of their items": unasked,
        "saved_at can't be read, so its labels count as the newest": returned.has_unreadable_times,
    }
    yield from (f"{name}: {line}" for line, applies in others.items() if applies)


def _by_own_id(space: Workspace, file: LabelFile, name: str) -> list[Result]:
    title = file.table.name
    scales = {criterion: scale.for_people for criterion, scale in space.judge(name).scales.items()}
    choices = Choices(scales, LabelCells(file.table, scales, space.history(name).former_names))
    entries, unreadable = label_files.entries(file, lambda _: choices)
    space.enforce(name, suites.labels_suite(file, entries, unreadable))
    labels, _ = label_files.latest(entries)
    if not labels:
        raise DataError(f'{title} holds no labels in a column "label", or label_<rater>')
    try:
        results = outside_labels.import_by_id(space, name, labels)
    except (DataError, NoTraffic) as error:
        raise DataError(f"nothing was imported from {title}: {error}") from None
    log.info("%s: %s for %s", title, count(len(labels), "label"), name)
    return results


def _whose(space: Workspace, file: LabelFile) -> str:
    """The one judge with traffic, or else the one whose batches have the most of these ids."""
    names = [name for name in space.project.judges() if space.project.config.judges[name].traffic]
    if not names:
        raise DataError(
            f'{file.table.name} has no column "review_id", and no judge has traffic to find its ids in'
        )
    with space.store.reading() as db:
        drawn = Counter(
            {name: len(batches.earlier_draws(db, name, "").ids & set(file.items)) for name in names}
        )
    (best, most), *others = drawn.most_common()
    if others and others[0][1] == most:
        raise DataError(f"{file.table.name} could be for {either(names)}. Import it with --judge NAME")
    return best
