"""Draws a batch, writes the reviewers' files, and hands it out."""

from dataclasses import dataclass
from functools import partial

from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.files import write_whole
from calibration.notify import requests
from calibration.review import review_files
from calibration.review.sampling import Sampler
from calibration.scoring.batch import Batch, Sample
from calibration.store import batches
from calibration.text import digest

IDS_FILE = "ids.txt"


@dataclass(frozen=True)
class Prepared:
    sample: Sample
    files: tuple[str, ...]
    """Those to send, from the project folder."""


def sampler(space: Workspace, name: str) -> Sampler:
    judge = space.judge(name)
    with space.store.reading() as db:
        history = space.load_from(db, name).history(name)
        earlier = batches.earlier_draws(db, name, judge.version)
    return Sampler(space.project, judge, history, earlier, space.today, partial(space.enforce, name))


def write_files(space: Workspace, sample: Sample) -> Prepared:
    """The reviewers', and for a team that may label in its own tool, the ids to queue there.

    Of a batch that is stored already, only the missing files are made.
    """
    batch, config = sample.batch, space.project.config.judges[sample.batch.judge]
    review_files.write(space.root, sample, new=() if batch.id else sample.assignments)
    if not config.golden_set or not config.can_be_called or (config.traffic and config.traffic.has_labels):
        # Their order says nothing of the verdicts.
        ids = sorted((item.id for item in sample.items), key=digest)
        write_whole(space.root / batch.folder / IDS_FILE, "".join(f"{one}\n" for one in ids).encode())
    return Prepared(sample, review_files.to_send(space.root, batch.folder, sample.assignments))


def hand_out(prepared: Prepared, ledger: Ledger) -> Batch:
    """Add a new batch, with the request for labels."""
    if prepared.sample.batch.id:
        return prepared.sample.batch
    sample = ledger.save_sample(prepared.sample)
    ledger.reconcile([sample.batch.kind])
    ledger.untold.news.append(
        requests.request(sample.batch, sample.assignments, prepared.files, ledger.setup.version)
    )
    return sample.batch
