"""Golden sets: fixed labelled items, versioned by their content."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.data.formats import read_table
from calibration.data.items import WEIGHT, Item, content_hash, item_fields
from calibration.data.tables import Columns, Row, Table, cell_text, column_key
from calibration.errors import DataError, suggest
from calibration.scales import Scale, as_number
from calibration.secrets import quoted
from calibration.text import count, digest, fold

MAX_ROWS = 20_000
ADVISED_SIZE = 100
ADVISED_COMMONEST_SHARE = 0.8
_NO_RATER = re.compile(
    r"(?<![^_])(confidence|conf|certainty|difficulty|count|votes|agreement|version|round|id|time|date|source"
    r"|notes?|comments?|reason|old|prev|previous|before|judge|model|llm|auto|pred|predicted|prediction"
    r"|(gpt|claude|gemini|llama|mistral|qwen|deepseek)[^_]*)\d*(?![^_])"
)
"""Words in a label_<something> column's name that show it to be about the label, or not a person's."""


@dataclass(frozen=True)
class GoldenSet:
    """A golden set as it was read. Its labels are on the scale only once it has passed its suite."""

    file: str
    version: str
    columns: tuple[str, ...]
    items: tuple[Item, ...]
    rows: tuple[int, ...]
    """The row in the file of each item."""
    unlabelled: tuple[int, ...]
    not_voting: tuple[str, ...]
    """Columns that hold labels, but whose names suggest that they are no rater's."""

    @property
    def raters(self) -> list[str]:
        return sorted({rater for item in self.items for rater in item.votes})

    def without(self, unwanted: Callable[[Item], bool]) -> "GoldenSet":
        kept = [(item, row) for item, row in zip(self.items, self.rows, strict=True) if not unwanted(item)]
        if len(kept) == len(self.items):
            return self
        items = tuple(item for item, _ in kept)
        return replace(self, version=version_of(items), items=items, rows=tuple(row for _, row in kept))

    def warnings(self) -> list[str]:
        rows = ", ".join(map(str, self.unlabelled[:10])) + (", …" if len(self.unlabelled) > 10 else "")
        found = {
            f"left out {count(len(self.unlabelled), 'row')} with no label (row {rows})": self.unlabelled,
            f"{', '.join(self.not_voting)} does not vote; golden_set.raters can change that": self.not_voting,
        }
        return [f"{self.file}: {text}" for text, applies in found.items() if applies]

    def advice(self, scale: Scale) -> list[str]:
        canary = [item for item in self.items if not item.holdout]
        label, most = Counter(item.labels[0] for item in canary).most_common(1)[0]
        empty = sum(not all(item.text(name).strip() for name in scale.outputs) for item in self.items)
        found = {
            f"the canary has {len(canary)} items; with {ADVISED_SIZE} or more it notices small falls": (
                len(canary) < ADVISED_SIZE
            ),
            f"{most / len(canary):.0%} of the labels are {label}; more of the others would steady kappa": (
                most > ADVISED_COMMONEST_SHARE * len(canary)
            ),
            f"an output is empty in {count(empty, 'item')}, and is judged as it is": empty > 0,
        }
        return [text for text, applies in found.items() if applies]


def read_golden(
    path: Path, scale: Scale, renamed: Mapping[str, str], raters: Sequence[str] | None = None
) -> GoldenSet:
    table = read_table(path, Columns(("id", "input", *scale.outputs), renamed), MAX_ROWS)
    if not table.rows:
        raise DataError(f"{table.name} has no rows")
    readers, not_voting = _label_columns(table, scale.for_people, raters)
    items, rows, unlabelled = [], [], []
    for row in table.rows:
        cells = {name: cell_text(row.cells.get(name)) for name in readers}
        said = {name: text for name, text in cells.items() if not readers[name].blank(text)}
        if not said:
            unlabelled.append(row.number)
            continue
        labels = {name: readers[name].read(text) or text for name, text in said.items()}
        rest = {name: cell for name, cell in row.cells.items() if name not in ("id", WEIGHT, *readers)}
        rest |= _weight(table, row)
        final = labels.pop("label", "")
        votes = {name.removeprefix("label_"): label for name, label in labels.items()}
        items.append(Item(cell_text(row.cells.get("id")), item_fields(rest), final, votes))
        rows.append(row.number)
    return GoldenSet(
        table.name, version_of(items), table.columns, tuple(items), tuple(rows), tuple(unlabelled), not_voting
    )


def version_of(items: Sequence[Item]) -> str:
    """The same for the same items and labels, in any order and any file format."""
    described = [(i.id, content_hash(i.fields, i.fields), i.label, sorted(i.votes.items())) for i in items]
    return digest(sorted(described), 8)


@dataclass(frozen=True)
class Changes:
    """The ids of the items that differ between two versions."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    relabelled: tuple[str, ...]
    edited: tuple[str, ...]

    @classmethod
    def between(cls, old: Sequence[Item], new: Sequence[Item]) -> "Changes":
        before, after = ({item.id: item for item in items} for items in (old, new))
        both = [(before[name], item) for name, item in after.items() if name in before]
        return cls(
            added=tuple(name for name in after if name not in before),
            removed=tuple(name for name in before if name not in after),
            relabelled=tuple(b.id for a, b in both if a.labels != b.labels),
            edited=tuple(
                b.id for a, b in both if content_hash(a.fields, a.fields) != content_hash(b.fields, b.fields)
            ),
        )

    def __str__(self) -> str:
        return ", ".join(f"{len(ids)} {how}" for how, ids in vars(self).items() if ids) or "raters' votes"


def _weight(table: Table, row: Row) -> dict[str, float]:
    if not (text := cell_text(row.cells.get(WEIGHT))):
        return {}
    weight = as_number(re.sub(r"^(\d+),(\d{4,})$", r"\1.\2", fold(text)))
    if weight is None or weight <= 0:
        raise DataError(f"{table.name} row {row.number}: {WEIGHT} {quoted(text, 40)} is not a number above 0")
    return {WEIGHT: weight}


def _label_columns(
    table: Table, scale: Scale, raters: Sequence[str] | None
) -> tuple[dict[str, Scale], tuple[str, ...]]:
    """The columns that vote, each with the scale that reads it, and those passed over for their names."""
    candidates = [name for name in table.columns if name == "label" or name.startswith("label_")]
    cells = {name: {cell_text(row.cells.get(name)) for row in table.rows} for name in candidates}
    readers = {name: scale.for_column(cells[name]) for name in candidates}
    passed_over: list[str] = []
    if raters is None:
        on_scale = [name for name in candidates if any(map(readers[name].read, cells[name]))]
        passed_over = [name for name in on_scale if _NO_RATER.search(name)]
        if passed_over == on_scale and "label" not in candidates:
            passed_over = []
        voting = [name for name in on_scale if name not in passed_over]
    else:
        voting = [f"label_{column_key(rater).removeprefix('label_')}" for rater in raters]
        if unknown := next((name for name in voting if name not in candidates), None):
            raise DataError(
                f'{table.name} has no column "{unknown}" for its rater; {suggest(unknown, candidates)}'
            )
    if not voting and "label" not in candidates:
        raise DataError(
            f'{table.name} has no column "label", nor label_<rater> columns that hold {scale.choices} '
            f"(its columns: {', '.join(table.columns)}). Rename one, or set golden_set.columns or raters."
        )
    return {name: readers[name] for name in candidates if name in ("label", *voting)}, tuple(passed_over)
