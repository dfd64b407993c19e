"""Items, and the one rendering of their fields that judge and reviewer both see."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from calibration.inputs.blobs import without_data_urls
from calibration.inputs.labels import Labels
from calibration.inputs.transcript_parts import indented
from calibration.inputs.transcripts import turns
from calibration.scales import Form
from calibration.text import cell_text, digest, fold, shorten

Fields = Mapping[str, Any]

WEIGHT = "sampling_weight"
TEXT_FIELDS = ("input", "reference", "output", "output_a", "output_b")
CONTEXT = "context"
CONTEXTS = (CONTEXT, "contexts", "retrieved_contexts", "retrieval_context")
"""The columns that may hold it."""
OPTIONAL_FIELDS = (*CONTEXTS, "reference")
"""Judge and reviewer are shown these where an item has them."""
MAX_SLICES = 12
MAX_SLICE_NAME = 60
_HIDDEN = ("id", "label", "verdict", "split", "time", "version", "model", "model_a", "model_b", WEIGHT)


_UNLABELLED = Labels()


@dataclass(frozen=True)
class Item:
    id: str
    fields: dict[str, Any]
    labelled: dict[str, Labels] = field(default_factory=dict)
    """By criterion, for those that it has a label on."""
    key: str = ""
    """The hash of what one judge sees of the item. Verdicts hang on it."""

    def on(self, criterion: str) -> Labels:
        return self.labelled.get(criterion, _UNLABELLED)

    def labels(self, criterion: str) -> tuple[str, ...]:
        return self.on(criterion).standing

    def under_new_names(self, former: Mapping[str, str]) -> "Item":
        """`former` has today's name for each criterion that was renamed."""
        return replace(self, labelled={former.get(name, name): own for name, own in self.labelled.items()})

    @property
    def holdout(self) -> bool:
        return "".join(filter(str.isalpha, fold(self.text("split")))) in ("holdout", "heldout")

    @property
    def weight(self) -> float:
        """How much traffic it stands for, beside other golden items."""
        return float(self.fields.get(WEIGHT, 1))

    def text(self, name: str) -> str:
        return render(self.fields.get(name))

    def content(self, form: Form) -> str:
        """A hash that finds the same item in another file, whatever its id and other columns."""
        return content_hash(self.fields, ("input", *form.outputs))


@dataclass(frozen=True)
class Forgotten:
    """The items that a judge is never to be given again, under any id."""

    ids: frozenset[str] = frozenset()
    contents: frozenset[str] = frozenset()

    def holds(self, item: Item, form: Form) -> bool:
        return item.id in self.ids or (bool(self.contents) and item.content(form) in self.contents)


def hidden(column: str) -> bool:
    """Whether a column would tell a judge or reviewer the answer, or who wrote the output."""
    return column in _HIDDEN or column.startswith("label_")


def seen(fields: Fields, reads: tuple[str, ...] | None) -> dict[str, Any]:
    """What a judge is given: the fields that it reads, or all that aren't hidden."""
    if not reads:
        return {name: value for name, value in fields.items() if not hidden(name)}
    return {name: value for name, value in with_context(fields).items() if name in reads}


def slice_columns(items: Sequence[Item], fewest: int = 2) -> list[str]:
    """Any other column with a handful of short values."""
    columns = {name for item in items for name in item.fields if name not in TEXT_FIELDS and not hidden(name)}
    values = {name: {item.text(name).strip() for item in items} for name in sorted(columns)}
    return [
        name
        for name, own in values.items()
        if fewest <= len(own) <= MAX_SLICES and max(map(len, own)) <= MAX_SLICE_NAME
    ]


def with_context(fields: Fields) -> dict[str, Any]:
    """With `context`, if the item has that under another name."""
    found = fields.get(context_column(fields))
    return {**fields, CONTEXT: found} if found else dict(fields)


def context_column(fields: Fields) -> str:
    return next((name for name in CONTEXTS if fields.get(name)), CONTEXT)


def columns_for(field: str) -> tuple[str, ...]:
    """Those that a field may come from."""
    return CONTEXTS if field == CONTEXT else (field,)


def keyed(items: Iterable[Item], reads: tuple[str, ...] | None) -> list[Item]:
    """The items with their keys for one judge. Repeats get keys of their own, since each is judged."""
    times: Counter[str] = Counter()
    result = []
    for item in items:
        key = key_of(item.fields, reads)
        times[key] += 1
        result.append(replace(item, key=key if times[key] == 1 else f"{key}-{times[key]}"))
    return result


def key_of(fields: Fields, reads: tuple[str, ...] | None) -> str:
    shown = seen(fields, reads)
    return content_hash(shown, shown)


def content_hash(fields: Fields, names: Iterable[str]) -> str:
    texts = {name: render(fields.get(name)).strip().replace("\r\n", "\n") for name in names}
    return digest({name: unicodedata.normalize("NFC", text) for name, text in texts.items() if text})


def text_hash(fields: Fields) -> str:
    """Names an item's text in the store, exactly as it is."""
    return digest(seen(fields, None), 24)


def excerpt(fields: Fields) -> str:
    if not seen(fields, None):
        return "[erased]"
    names = ("output_a", "output_b") if fields.keys() & {"output_a", "output_b"} else ("output",)
    outputs = " | ".join(shorten(render(fields.get(name)), 200) for name in names)
    return f"{shorten(render(fields.get('input')), 100)} → {outputs}"


def item_fields(cells: Fields) -> dict[str, Any]:
    """Cells as item fields: messages are a list even if they came as JSON text, and the rest is text."""
    fields = dict(cells)
    for name in fields.keys() & TEXT_FIELDS:
        value = fields[name]
        if isinstance(value, str) and value.lstrip().startswith("["):
            with suppress(ValueError, RecursionError):
                fields[name] = parsed if is_message_list(parsed := json.loads(value)) else value
        elif not isinstance(value, str | list | dict):
            fields[name] = cell_text(value)
    return fields


def is_message_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(m, dict) and "role" in m for m in value)


def render(value: object) -> str:
    if transcript := turns(value):
        return "\n\n".join(map(str, transcript))
    if isinstance(value, list | dict):
        return without_data_urls(json.dumps(value, ensure_ascii=False, sort_keys=True, default=str))
    return without_data_urls(value) if isinstance(value, str) else cell_text(value)


def passages(value: object) -> str:
    """The same, with a list of texts as numbered passages. A flat file holds such a list as JSON."""
    texts = value
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            texts = json.loads(value)
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        return render(value)
    return "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))


def for_people(name: str, value: object) -> str:
    """A field as the judge reads it, with any other structure indented."""
    if name in CONTEXTS and (text := passages(value)) != render(value):
        return text
    is_structure = isinstance(value, list | dict) and not turns(value)
    return without_data_urls(indented(value)) if is_structure else render(value)
