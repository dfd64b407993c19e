"""Reviewers' links. Each has a file with all that the labels server needs, which never opens the store."""

import secrets
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from calibration.codec import dump, load
from calibration.files import write_whole
from calibration.scales import Scale
from calibration.scoring.batch import Sample
from calibration.text import digest

FOLDER = "reviews/.links"
LIFE = timedelta(days=60)


@dataclass(frozen=True)
class Link:
    """To one reviewer's share of one batch."""

    server: str
    token: str
    folder: str
    reviewer: str
    until: date
    """The first day on which it is dead."""
    scales: dict[str, Scale]
    """By question."""
    asked: dict[str, list[str]]
    """By review id, its questions."""
    erased: frozenset[str]
    """The review ids that take no note."""

    @property
    def address(self) -> str:
        return f"{self.server.rstrip('/')}/{self.token}"


def keep(root: Path, sample: Sample, reviewer: str, server: str | None) -> None:
    """Update a reviewer's link to a joined sample, or make one if there is a server. Its token stays."""
    batch, old = sample.batch, of_folder(root, sample.batch.folder).get(reviewer)
    if sample.is_erased and old:
        _path(root, old.token).unlink(missing_ok=True)
    server = server or (old.server if old else None)
    if sample.is_erased or not server:
        return
    own = [one for one in sample.assignments if one.reviewer == reviewer and not one.elsewhere]
    asked = defaultdict(list)
    for one in own:
        asked[one.review_id].append(one.criterion)
    asked_on = batch.split_on if own[0].adjudicates and batch.split_on else batch.date
    link = Link(
        server,
        old.token if old else secrets.token_urlsafe(24),
        batch.folder,
        reviewer,
        max(asked_on + LIFE, batch.due + timedelta(days=1)),
        {question.name: question.scale.for_people for question in batch.questions},
        asked,
        frozenset(one.review_id for one in own if sample.items[one.item].erased),
    )
    write_whole(_path(root, link.token), dump(link).encode())


def find(root: Path, token: str, today: date) -> Link | None:
    link = _read(_path(root, token))
    return link if link and today < link.until else None


def of_folder(root: Path, folder: str) -> dict[str, Link]:
    """By reviewer."""
    return {link.reviewer: link for link in _every(root) if link.folder == folder}


def drop_dead(root: Path, today: date) -> None:
    for link in _every(root):
        if today >= link.until:
            _path(root, link.token).unlink(missing_ok=True)


def _every(root: Path) -> list[Link]:
    return list(filter(None, map(_read, sorted((root / FOLDER).glob("*.json")))))


def _read(path: Path) -> Link | None:
    with suppress(FileNotFoundError):
        return load(Link, path.read_text(encoding="utf-8"))
    return None


def _path(root: Path, token: str) -> Path:
    """Not the token itself, since a file's name may show in an error."""
    return root / FOLDER / f"{digest(token, 32)}.json"
