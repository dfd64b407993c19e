"""A rate limit that all judges of an endpoint share, across threads and processes."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from calibration.config import Endpoint
from calibration.project import Project
from calibration.text import digest

MAX_BOOKED_SECONDS = 3600


@dataclass(frozen=True)
class Pace:
    ledger: Path
    """Holds the time of the next free slot."""
    per_minute: float

    def book(self, requests: int = 1) -> float:
        """Take the next free slots, and return the seconds to wait for the first."""
        with FileLock(f"{self.ledger}.lock"):
            now = start = time.time()
            with suppress(OSError, ValueError):
                start = min(max(now, float(self.ledger.read_text())), now + MAX_BOOKED_SECONDS)
            self.ledger.write_text(repr(start + requests * 60 / self.per_minute))
        return start - now


def address(endpoint: Endpoint) -> str:
    named = " ".join(filter(None, [endpoint.provider, endpoint.cloud, endpoint.region]))
    return (endpoint.address or getattr(endpoint, "function", None) or named).rstrip("/")


def paces(project: Project) -> dict[str, Pace]:
    """By address: the lowest limit that any judge sets for it."""
    limits: dict[str, float] = {}
    for judge in project.config.judges.values():
        if limit := judge.requests_per_minute:
            limits[address(judge)] = min(limit, limits.get(address(judge), limit))
    return {where: Pace(project.state("pace", digest(where)), limit) for where, limit in limits.items()}
