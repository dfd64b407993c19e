"""Draws a group's batch, writes the reviewers' files, and hands it out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from filelock import FileLock, Timeout

from calibration.cycles.bare_workspace import Draft
from calibration.cycles.ledger import Ledger
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import AlreadyRunning, JudgewatchError, StoreError
from calibration.files import write_whole
from calibration.inputs.traffic import DEADLINE_SECONDS
from calibration.notify.requests import Addressed, Asking
from calibration.periods import Kind
from calibration.review import review_files, sampling
from calibration.review.group_batch import joined
from calibration.review.sampling import Sampler
from calibration.scales import about
from calibration.scoring.batch import Assignment, Batch, Sample
from calibration.store import batches
from calibration.text import digest

IDS_FILE = "ids.txt"


@dataclass(frozen=True)
class Prepared:
    """A batch whose files are written."""

    samples: Sequence[Sample] = ()
    """One for each judge."""
    request: Sequence[Addressed] = ()


def sampler(space: Workspace, name: str) -> Sampler:
    judge = space.judge(name)
    with space.store.reading() as db:
        history = space.load_from(db, name).history(name)
        earlier = batches.earlier_draws(db, name, judge.version)
    return Sampler(space.project, judge, history, earlier, space.today, partial(space.enforce, name))


@contextmanager
def one_at_a_time(space: Workspace, name: str) -> Iterator[None]:
    """Judges run side by side, but only one may draw for a group, or spend the reviewers' time."""
    config = space.project.config
    shared = "all" if config.review.items_per_month else f"of {config.group_of(name)}"
    lock = FileLock(space.project.state("locks", "drawing", shared), thread_local=False)
    try:
        lock.acquire(timeout=2 * DEADLINE_SECONDS)
    except Timeout:
        raise AlreadyRunning("another run is still drawing a batch; this one drew none") from None
    try:
        yield
    finally:
        lock.release()


def lacking(space: Workspace, group: str, kind: Kind) -> list[str]:
    """A group's judges that have no batch for this period. One that can't be built fails by itself."""
    whole = list(filter(space.judge_if_whole, space.project.config.groups.get(group, ())))
    space.load(*whole)
    period = kind.period(space.today)
    return [
        name for name in whole if all(one.period < period for one in space.history(name).batches_of(kind))
    ]


def draw(space: Workspace, name: str, kind: Kind) -> list[Sample]:
    """For a judge, and the others of its group that lack a batch. Only its own failure is raised."""
    config = space.project.config
    names = {name, *lacking(space, config.group_of(name), kind)}
    samplers = [sampler(space, current_judge(space, one).name) for one in config.judges if one in names]
    space.outbox.send_early()
    try:
        return sampling.draw(samplers, kind)
    except JudgewatchError:
        if len(samplers) == 1:
            raise
    sampling.draw([one for one in samplers if one.judge.name == name], kind)
    return sampling.draw([one for one in samplers if one.judge.name == name or can_draw(one, kind)], kind)


def can_draw(own: Sampler, kind: Kind) -> bool:
    try:
        return bool(sampling.draw([own], kind))
    except StoreError:
        raise
    except JudgewatchError:
        return False


def write_files(space: Workspace, samples: Sequence[Sample]) -> Prepared:
    """The reviewers', and for a team that may label in its own tool, the ids to queue there.

    Of a batch that is stored already, only the missing files are made.
    """
    whole = joined(samples)
    review_files.write(space.project, whole, new=() if whole.batch.id else whole.assignments)
    if any(_may_label_elsewhere(space, sample.batch.judge) for sample in samples):
        # Their order says nothing of the verdicts.
        ids = sorted({item.id for item in whole.items}, key=digest)
        write_whole(space.root / whole.batch.folder / IDS_FILE, "".join(f"{one}\n" for one in ids).encode())
    return Prepared(samples, () if whole.batch.id else asking(space, samples, whole.assignments).request())


def asking(space: Workspace, samples: Sequence[Sample], owed: Sequence[Assignment]) -> Asking:
    drawn = [sample.batch for sample in samples]
    caveats = [
        about(one.member, text) for one in drawn if (text := one.caveat(space.setup(one.judge, None).version))
    ]
    return Asking(space.project, joined(samples).batch, owed, caveats)


def hand_out(prepared: Prepared, ledger: Ledger) -> list[Batch]:
    """Add one judge's part of a batch, if it is new. The first part brings the request for labels."""
    found = []
    for at, sample in enumerate(prepared.samples):
        if sample.batch.judge != ledger.judge:
            continue
        if not sample.batch.id:
            sample = ledger.save_sample(sample)
            ledger.reconcile([sample.batch.kind])
        for reviewer, message in () if at else prepared.request:
            ledger.tell(reviewer, message)
        found.append(sample.batch)
    return found


def commit(space: Workspace, drafts: Sequence[Draft[list[Batch]]]) -> list[Batch]:
    """All the parts of a batch, or none."""
    return [batch for own in space.commit_all(drafts) for batch in own]


def _may_label_elsewhere(space: Workspace, name: str) -> bool:
    own = space.project.config.judges.get(name)
    return bool(
        own and (not own.golden_set or not own.can_be_called or (own.traffic and own.traffic.has_labels))
    )
