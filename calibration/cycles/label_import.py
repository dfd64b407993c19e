"""Takes a file of labels back, whole or not at all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from calibration.alerts.alert import PROJECT
from calibration.cycles import outside_labels
from calibration.cycles.job import Job
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs import label_files, suites
from calibration.inputs.label_cells import LabelCells
from calibration.inputs.label_files import Choices, LabelFile
from calibration.logs import log
from calibration.review.returns import Returned, Taken
from calibration.scales import Scale
from calibration.scoring.batch import Batch, Question, Sample
from calibration.scoring.result import Result
from calibration.store import batches, erase
from calibration.store.connection import Db
from calibration.text import count, either


def import_file(job: Job, path: Path, judge: str | None = None) -> set[str]:
    """Returns the judges that its labels are for. `judge` says whose they are if the file has only `id`."""
    space, file = job.space, label_files.read_label_file(path)
    if file.is_by_review_id:
        return {sample.batch.judge for sample in _by_review_id(space, file)}
    name = space.project.one_judge(judge) if judge else _whose(space, file)
    job.results += _by_own_id(space, file, name)
    return {name}


def _by_review_id(space: Workspace, file: LabelFile) -> Sequence[Sample]:
    with space.store.reading() as db:
        samples = _samples(space, db, file)
    by_batch = [(_choices(space, file, sample.batch), sample.assignments) for sample in samples]
    choices = {one.review_id: own for own, assignments in by_batch for one in assignments}
    entries, unreadable = label_files.entries(file, choices.get)
    returned = Returned(file, samples, entries)
    judges = {sample.batch.judge for sample in samples}
    space.enforce(min(judges, default=PROJECT), suites.labels_suite(file, returned.asked, unreadable))
    if late := next((sample.batch for sample in samples if sample.batch.date > space.today), None):
        raise UsageError(f"the date {space.today} is before the batch was drawn, on {late.date}")

    with space.rewriting() as db:
        returned = Returned(file, _samples(space, db, file), entries)
        had = batches.timed_entries(db, [review_id for review_id, _ in returned.stored])
        taken = returned.take(had, batches.first_import(db, file.hash, file.table.name))
        _store(db, returned.samples, taken)
    _tell(returned, taken)
    return samples


def _samples(space: Workspace, db: Db, file: LabelFile) -> list[Sample]:
    concerned = batches.of_review_ids(db, file.items).items()
    return [space.load_from(db, name, batches=[n]).history(name).samples[n] for n, name in sorted(concerned)]


def _choices(space: Workspace, file: LabelFile, batch: Batch) -> Choices:
    """A batch's own scales, with today's aliases."""
    if batch.judge not in space.project.judges():
        raise DataError(
            f"nothing was imported from {file.table.name}: its labels are for {batch.judge}, which "
            "is not in the config. Put that judge back, and import it again."
        )

    def scale_of(question: Question) -> Scale:
        todays = space.project.config.judges[batch.judge].scales.get(question.name, question.scale)
        return (todays if todays.options == question.scale.options else question.scale).for_people

    scales = {question.name: scale_of(question) for question in batch.questions}
    cells = LabelCells(file.table, scales, space.history(batch.judge).former_names)
    if all(place.column != "label" for place in cells.places.values()):
        raise label_files.no_label_column(file.table)
    return Choices(scales, cells)


def _store(db: Db, samples: Sequence[Sample], taken: Taken) -> None:
    numbered = [replace(one, answer_id=at) for at, one in enumerate(taken.changed, db.next_id("labels"))]
    for sample in samples:
        own = {one.key for one in sample.assignments}
        batches.add_labels(db, sample.batch, [one for one in numbered if one.key in own])
    batches.confirm_labels(db, taken.confirmed)
    batches.add_notes(db, taken.notes)
    # The file may hold the text of items that were erased.
    if erased := [sample.batch.id for sample in samples if any(item.erased for item in sample.items)]:
        erase.leave_unfinished(db, erased)


def _tell(returned: Returned, taken: Taken) -> None:
    name, corrected = returned.file.table.name, sum(one.answered for one in taken.changed)
    new = count(len(taken.changed) - corrected, "label")
    log.info(
        "%s: %s new, %d corrected, %d unchanged, %d blank",
        name,
        new,
        corrected,
        taken.unchanged,
        returned.blank,
    )
    if taken.notes:
        log.info("%s: %s added, changed or deleted", name, count(len(taken.notes), "note"))
    if taken.outdated:
        log.info("%s: %s passed over for later ones", name, count(taken.outdated, "label"))
    if unasked := len(returned.entries) - len(returned.asked):
        log.warning(
            "%s: %s passed over, on criteria that were settled already", name, count(unasked, "label")
        )
    if returned.has_unreadable_times:
        log.warning("%s: saved_at can't be read, so its labels count as the newest", name)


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
