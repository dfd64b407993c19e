"""Whose verdicts a file holds, when its rows have neither a time nor a version."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from calibration.inputs.items import Item, item_fields
from calibration.inputs.relations import FILE, name
from calibration.inputs.scan import Scan
from calibration.scales import Form, Scale


@dataclass(frozen=True)
class Sighting:
    """A row as a batch drew it."""

    batch: int
    version: str
    id: str
    content: str
    verdicts: Mapping[str, str]


@dataclass(frozen=True)
class Past:
    """What the store knows of a judge that has had several versions."""

    in_use_until: Sequence[tuple[str, datetime]] = ()
    """Each earlier version, oldest first, with the last time in UTC at which it was seen in use."""
    drawn: Sequence[Sighting] = ()


def owners(
    source: Scan, files: Sequence[str], past: Past, scales: Mapping[str, Scale], spellings: Sequence[str]
) -> dict[str, str]:
    """By file, the version that it shows itself to be from. `spellings` are the criteria's columns."""
    by_age = {file: version for file in files if (version := _in_use_when_written(file, past))}
    return by_age | _first_drawn_under(source, past, scales, spellings)


def _in_use_when_written(file: str, past: Past) -> str | None:
    with suppress(OSError):
        written = datetime.fromtimestamp(Path(file).stat().st_mtime, UTC).replace(tzinfo=None)
        return next((version for version, until in past.in_use_until if file and written <= until), None)
    return None


def _first_drawn_under(
    source: Scan, past: Past, scales: Mapping[str, Scale], spellings: Sequence[str]
) -> dict[str, str]:
    """A file that was copied or added to still holds a batch's rows. One that was graded again does not."""
    form, by_id = Form.of(scales.values()), defaultdict(list)
    for one in past.drawn:
        by_id[one.id].append(one)
    texts = ("input", *form.outputs)
    found = source.rows(
        f"""select coalesce({FILE}, ''), trim(id), [{", ".join(map(name, texts))}], [{", ".join(spellings)}]
            from traffic where trim(id) in (select unnest(?::varchar[]))""",
        [list(by_id)],
    )
    unchanged = defaultdict[tuple[int, str, str], bool](lambda: True)
    for file, own_id, cells, spelled in found:
        content = Item(own_id, item_fields(dict(zip(texts, cells, strict=True)))).content(form)
        now = {
            criterion: scale.for_column([text]).read(text)
            for (criterion, scale), text in zip(scales.items(), spelled, strict=True)
        }
        for then in (one for one in by_id[own_id] if one.content == content):
            is_same = all(now.get(criterion) in (None, said) for criterion, said in then.verdicts.items())
            unchanged[then.batch, file, then.version] &= is_same
    return {file: version for (_, file, version), is_so in sorted(unchanged.items(), reverse=True) if is_so}
