"""Keeps a labels server in step with a bucket, so that the cycles can run on other machines."""

from collections.abc import Iterator
from contextlib import contextmanager

from calibration.cycles import inbox, remote_state
from calibration.cycles.job import describe
from calibration.cycles.workspace import Workspace
from calibration.logs import log
from calibration.project import Project
from calibration.review.clearing import INBOX
from calibration.store.bucket import Bucket
from calibration.waiting import repeating

EVERY_SECONDS = 60


@contextmanager
def relaying(project: Project) -> Iterator[None]:
    """A failure at the start is raised. A later one is logged, and the next round makes up for it."""
    if not (address := project.config.state):
        yield
        return
    bucket = Bucket(address)

    def attempt() -> None:
        try:
            _relay(Workspace(project), bucket)
        except Exception as error:
            log.warning("the labels server is out of step with the bucket: %s", describe(error))

    _relay(Workspace(project), bucket)
    with repeating(attempt, EVERY_SECONDS):
        yield


def _relay(space: Workspace, bucket: Bucket) -> None:
    """Pages and links come with the state, and answers go to the bucket's inbox. It takes no lease."""
    with remote_state.synced(space, writes=False):
        for name, content in inbox.new_answers(space):
            there, stamp = bucket.read(f"{INBOX}/{name}") or (None, None)
            if there != content:
                bucket.write(f"{INBOX}/{name}", content, stamp)
