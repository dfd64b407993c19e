"""Takes labels back, and scores, chases or reports each batch. The state is all in the store."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from calibration.alerts import decision
from calibration.alerts.advice import labels_scope
from calibration.data.formats import readable
from calibration.errors import DataError, UsageError
from calibration.grading import scoring
from calibration.jobs.job import Job, watch
from calibration.jobs.ledger import Ledger
from calibration.jobs.workspace import Workspace, log
from calibration.judges.judge import build_judge
from calibration.notify import messages, requests
from calibration.periods import Kind
from calibration.records.alerts import PROJECT, Rule
from calibration.records.batches import Batch
from calibration.records.results import Mistake, Result
from calibration.review import assign, returns, sampling, tally
from calibration.review.returns import Imported
from calibration.review.sampling import Sample
from calibration.scales import Scale
from calibration.stats.agreement import why_undefined
from calibration.stats.measure import flag
from calibration.store import batches, results, versions
from calibration.text import count, file_name

INBOX = "inbox"
WORTH_TELLING = 0.02
"""The change in kappa for which a revised result is posted."""


def import_file(space: Workspace, path: Path) -> Imported:
    def scale_of(batch: Batch) -> Scale:
        config = space.project.config.judges.get(batch.judge)
        today = config.build_scale() if config else batch.scale
        return (today if today.labels == batch.scale.labels else batch.scale).for_people

    returned = returns.read_return(path)
    with space.store.writing() as db:
        imported = returns.take(db, returned, scale_of)
        if late := next((batch for batch in imported.batches if batch.date > space.today), None):
            raise UsageError(f"the date {space.today} is before the batch was drawn, on {late.date}")
    log.info(
        "%s: %s new, %d corrected, %d unchanged, %d blank",
        imported.file, count(imported.new, "label"), imported.corrected, imported.unchanged, imported.blank,
    )  # fmt: skip
    if imported.outdated:
        log.info("%s: %s passed over for later ones", imported.file, count(imported.outdated, "label"))
    if imported.untimed:
        log.warning("%s: saved_at can't be read, so its labels count as the newest", imported.file)
    return imported


def read_inbox(space: Workspace) -> list[Job]:
    """Import each file and move it to inbox/imported. A bad one stays, with an alert of its own."""
    folder, jobs = space.root / INBOX, []
    with watch(space, PROJECT, INBOX) as whole:
        for path in _waiting(folder):
            with watch(space, PROJECT, f"{INBOX}/{file_name(path)}") as job:
                import_file(space, path)
                _put_away(path, space.today)
            jobs.append(job)
        left = {f"{INBOX}/{file_name(path)}" for path in _waiting(folder)}
        with whole.ledger() as book:
            book.succeeded(INBOX)
            book.resolve(
                lambda alert: alert.scope.startswith(f"{INBOX}/") and alert.scope not in left,
                "The file was imported or removed.",
            )
    return [*jobs, whole]


def _waiting(folder: Path) -> list[Path]:
    with readable(folder):
        found = folder.iterdir() if folder.exists() else ()
        files = [path for path in found if path.is_file() and not path.name.startswith((".", "~$"))]
        return sorted(files, key=lambda path: (path.stat().st_mtime, path.name))


def _put_away(path: Path, today: date) -> None:
    imported = path.parent / "imported"
    try:
        imported.mkdir(exist_ok=True)
        path.replace(imported / f"{today}-{path.stat().st_mtime_ns:x}-{path.name[-100:]}")
    except OSError as error:
        raise DataError(
            f"{file_name(path)} was imported, but can't be moved to {INBOX}/imported ({error.strerror}). "
            "Make the inbox writable, or remove the file."
        ) from None


def settle(job: Job, chase: bool = False) -> None:
    """Score each of the judge's batches that is complete or due, and has news. `chase` sends reminders."""
    with job.space.store.reading() as db:
        drawn, last_labels = batches.batches(db, job.name), batches.last_labels(db)
    for batch in drawn:
        if batch.scored_through != last_labels.get(batch.id, 0):
            rubric = build_judge(job.space.project, job.name).rubric
            with job.ledger() as book:
                result = _settle(job, book, batch.id, rubric, chase)
            job.results += [result] if result else []


def _settle(job: Job, book: Ledger, number: int, rubric: str, chase: bool) -> Result | None:
    # Read again inside the transaction, in case an import and a follow-up meet.
    drawn = batches.batches(book.db, job.name)
    batch, today = next(one for one in drawn if one.id == number), job.space.today
    sample = Sample(batch, batches.items(book.db, number), batches.assignments(book.db, number))
    through = max(one.answer_id or 0 for one in sample.assignments)
    complete = all(one.answered or one.adjudicates for one in sample.assignments)
    if batch.scored_through == through:
        return None
    if not complete and today < batch.due and batch.scored_through is None:
        log.info("%s %s still needs %s", job.name, batch.period, requests.owed(sample.assignments))
        if chase and _reminder_due(batch, job):
            book.news.append(requests.reminder(batch, sample.assignments))
            batches.save(book.db, replace(batch, reminded=today))
        return None

    earlier = next((r for r in results.history(book.db, job.name, batch.kind) if r.batch == number), None)
    result = book.record(_score(book, sample, rubric))
    batches.save(book.db, replace(batch, scored_through=through))
    _report(book, sample, result, earlier, complete)
    if batch.kind is Kind.EXPERT_REVIEW and (
        splits := assign.adjudications(batch, sample.items, sample.assignments)
    ):
        batches.assign(book.db, number, splits)
        extended = replace(batch, due=today + (batch.due - batch.date))
        pending = [*splits, *(one for one in sample.assignments if one.adjudicates and not one.answered)]
        sampling.write_files(job.space, Sample(extended, sample.items, pending))
        book.news.append(requests.request(extended, pending))
    return result


def _reminder_due(batch: Batch, job: Job) -> bool:
    """Halfway to the due date, and on the day before it."""
    days = (batch.date + (batch.due - batch.date) / 2, batch.due - timedelta(days=1))
    return any((batch.reminded or batch.date) < day <= job.space.today for day in days)


def _score(book: Ledger, sample: Sample, rubric: str) -> Result:
    batch, labelled = sample.batch, tally.reviewed(sample.items, sample.assignments)
    counts = tally.tally(batch, labelled)
    judged_under = versions.definition(book.db, batch.judge, batch.version).get("rubric", batch.rubric)
    unsure = sum(one.answered and not one.label for one in sample.assignments)
    split = sum(len(one.item.labels) > 1 for one in labelled)
    notes = {
        "these labels were made under an older rubric than today's": batch.rubric != rubric,
        "the judge gave these verdicts under an older rubric than the reviewers had": judged_under
        != batch.rubric,
        f"reviewers could not tell on {count(unsure, 'item')}": unsure,
        f"split votes are shared equally on {count(split, 'item')}": split,
    }
    result = Result(
        batch.judge,
        batch.version,
        batch.kind,
        batch.period,
        batch.date,
        batch.scale,
        n=len(labelled),
        missing=len(sample.items) - len(labelled),
        reason=why_undefined(counts),
        measures=flag(tally.measures(batch, labelled)),
        notes=(*batch.notes, *(note for note, applies in notes.items() if applies)),
        batch=batch.id,
        mistakes=_mistakes(batch, labelled),
    )
    if result.reason:
        return result
    result = scoring.with_kappa(result, counts)
    golden = book.standing().newest(Kind.RECALIBRATION)
    if batch.kind is Kind.EXPERT_REVIEW and golden and golden.version == result.version:
        return replace(result, decision=decision.decide(golden, book.thresholds, experts=result))
    return result


def _mistakes(batch: Batch, labelled: Sequence[tally.Reviewed]) -> tuple[Mistake, ...]:
    return tuple(
        Mistake(
            one.item.id,
            scoring.excerpt(batch.scale, one.item),
            "/".join(one.item.labels),
            one.verdict,
            "\n".join(f"Reviewer's note: {note}" for note in one.notes),
        )
        for one in labelled
        if one.verdict not in one.item.labels
    )


def _report(book: Ledger, sample: Sample, result: Result, earlier: Result | None, complete: bool) -> None:
    batch = sample.batch
    scope, title = labels_scope(batch.kind), f"The {batch.kind.words} of {batch.period}"
    if result.kappa:
        history = results.history(book.db, batch.judge, batch.kind)
        if all(later.kappa for later in history if (later.batch or 0) > batch.id):
            book.succeeded(scope)
        revised = bool(earlier and earlier.kappa)
        if not (earlier and revised and abs(earlier.value - result.value) < WORTH_TELLING):
            book.news.append(messages.about_result(book.standing(), result, book.series, revised))
    elif complete:
        book.raise_(Rule.BAD_DATA, scope, f"{title} is inconclusive: {result.reason}.")
    else:
        owed = requests.owed(sample.assignments)
        detail = f"{title} was due on {batch.due}, and is inconclusive: {result.reason}. Still owed: {owed}."
        (book.raise_ if earlier else book.raise_anew)(Rule.REVIEW_OVERDUE, scope, detail)
