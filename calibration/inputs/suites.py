"""The Great Expectations suites that golden sets and traffic must pass."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from calibration.errors import DataError
from calibration.inputs.golden import GoldenSet, classes
from calibration.inputs.items import Item
from calibration.inputs.label_cells import Place
from calibration.scales import Form, Scale, about, dotted
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import count, digest, shorten

GOLDEN_SUITE = 1
"""Raise this when the golden suite changes, so that sets that passed the old one are checked again."""
MIN_MINORITY = 2
MOSTLY = 0.8

# Great Expectations keeps its current context in a global.
_lock = threading.Lock()


@dataclass(frozen=True)
class Check:
    """An expectation, and how to word its failure: for each offending row, or once (row None)."""

    expectation: str
    arguments: Mapping[str, Any]
    explain: Callable[[Any], str]
    per_row: bool = True


def golden_stamp(golden: GoldenSet, scales: Mapping[str, Scale], scored: Sequence[Item]) -> str:
    """Names one set under one suite, which need pass only once."""
    declared = {name: (scale.kind, scale.options) for name, scale in scales.items()}
    return digest([GOLDEN_SUITE, golden.version, declared, sorted(item.id for item in scored)])


def check_golden(golden: GoldenSet, scales: Mapping[str, Scale], scored: Sequence[Item]) -> None:
    """Refuse a set that would give a false kappa, or none. `scored` are its items that the canary would use.

    One criterion with enough labels will do: those that lack them are inconclusive by themselves.
    """
    labels = {name: classes(scored, name, scale) for name, scale in scales.items()}
    best = max(labels, key=lambda name: (_minority(labels[name]) >= MIN_MINORITY, labels[name].total()))
    problems = _golden_rows(golden, scales) if golden.items else []
    problems = problems or [about(best, problem) for problem in _golden_whole(labels[best])]
    if problems:
        raise DataError.listing(f"{golden.file} can't be used as a golden set:", problems)


def _golden_rows(golden: GoldenSet, scales: Mapping[str, Scale]) -> list[str]:
    items, outputs = golden.items, Form.of(scales.values()).outputs
    twins: dict[str, list[int]] = defaultdict(list)
    hashes = [item.key.partition("-")[0] for item in items]
    for index, content in enumerate(hashes):
        twins[content].append(index)

    def distinct_labels(same: Sequence[int], criterion: str) -> int:
        return len({items[index].labels(criterion) for index in same} - {()})

    labels_of = {
        content: max(distinct_labels(same, name) for name in scales) for content, same in twins.items()
    }
    labels = {Place("label", name): [item.on(name).final or None for item in items] for name in scales}
    for rater, name in product(golden.raters, scales):
        labels[Place(f"label_{rater}", name)] = [item.on(name).votes.get(rater) for item in items]
    frame: dict[str, list[Any]] = {
        "id": [item.id or None for item in items],
        "input": [bool(item.text("input").strip()) or None for item in items],
        **{name: [name in item.fields or None for item in items] for name in outputs},
        "labels_of_twins": [labels_of[content] for content in hashes],
        **{dotted(place.column, place.criterion): own for place, own in labels.items()},
    }

    def at(index: int) -> str:
        return f"{golden.file} row {golden.rows[index]}"

    def present(name: str) -> Check:
        return Check(
            "ExpectColumnValuesToNotBeNull",
            {"column": name},
            lambda i: f"{at(i)}: {name} is missing. Fill it in, or remove the row.",
        )

    def on_scale(place: Place) -> Check:
        name = dotted(place.column, place.criterion)
        scale = scales[place.criterion]
        return Check(
            "ExpectColumnValuesToBeInSet",
            {"column": name, "value_set": list(scale.options)},
            lambda i: (
                f'{at(i)}: {name} "{shorten(frame[name][i], 40)}" is not {scale.choices}. '
                "Correct it, or add it to label_aliases"
                + (", or list the real raters in golden_set.raters." if place.column != "label" else ".")
            ),
        )

    def conflict(index: int) -> str:
        same = twins[hashes[index]]
        name = next(name for name in scales if distinct_labels(same, name) > 1)
        other = next(i for i in same if items[i].labels(name) not in ((), items[index].labels(name)))
        label = dotted("label", name)
        return f"{at(index)}: the same item has another {label} in row {golden.rows[other]}. Keep one label."

    return _failures(
        frame,
        [
            *map(present, ("id", "input", *outputs)),
            Check(
                "ExpectColumnValuesToBeUnique",
                {"column": "id"},
                lambda i: f'{at(i)}: id "{shorten(items[i].id, 40)}" is used twice. Give each row its own.',
            ),
            *map(on_scale, labels),
            Check("ExpectColumnValuesToBeInSet", {"column": "labels_of_twins", "value_set": [1]}, conflict),
        ],
    )


def _minority(labels: Counter[str]) -> int:
    return labels.total() - max(labels.values(), default=0)


def _golden_whole(labels: Counter[str]) -> list[str]:
    commonest = max(labels, key=labels.__getitem__, default="")
    total = labels.total()
    size = Check(
        "ExpectColumnValuesToBeBetween",
        {"column": "size", "min_value": MIN_ITEMS},
        lambda _: (
            f"the canary would have {count(total, 'labelled item')} (holdout and examples aside); "
            f"kappa needs {MIN_ITEMS}, and 100 or more are advised. Label more."
        ),
    )
    balance = Check(
        "ExpectColumnValuesToBeBetween",
        {"column": "minority", "min_value": MIN_MINORITY},
        lambda _: (
            f"{labels[commonest]} of {total} labels are {commonest}, so kappa would mean nothing. "
            "Add items of the other classes."
        ),
    )
    frame = {"size": [total], "minority": [_minority(labels)]}
    return _failures(frame, [size, balance] if total else [size])


def check_traffic(
    source: str, form: Form, sample: Sequence[Item], rows: int, unusable: Mapping[str, int]
) -> None:
    """Refuse traffic that is broken rather than merely messy.

    `sample` is a random part of its `rows`; `unusable` counts the rows with each fault.
    """

    def rare(fault: str) -> Check:
        return Check(
            "ExpectColumnValuesToBeBetween",
            {"column": fault, "max_value": 1 - MOSTLY},
            lambda _: (
                f"{unusable[fault]:,} of {rows:,} rows have {fault}. "
                "Check traffic.columns, and verdict.aliases or, for scores, verdict.cuts."
            ),
        )

    def mostly(expectation: str, name: str, fault: str) -> Check:
        advice = f"{name} is {fault} in over {1 - MOSTLY:.0%} of the rows drawn. Check traffic.columns."
        return Check(expectation, {"column": name, "mostly": MOSTLY}, lambda _: advice, per_row=False)

    problems = _failures({fault: [n / rows] for fault, n in unusable.items()}, list(map(rare, unusable)))
    if sample:
        texts = ("input", *form.outputs)
        frame = {name: [item.text(name).strip()[:1] or None for item in sample] for name in texts}
        filled = [mostly("ExpectColumnValuesToNotBeNull", name, "empty") for name in texts]
        unique = mostly("ExpectColumnValuesToBeUnique", "id", "shared by different items")
        problems += _failures({**frame, "id": [item.id for item in sample]}, [*filled, unique])
    if problems:
        raise DataError.listing(f"{source} can't be used as traffic:", problems)


def warm_up() -> None:
    """Great Expectations takes seconds to load, which can pass while other work is waited for."""
    with _lock:
        _batches()


@cache
def _batches() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("judgewatch").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


def _failures(frame: Mapping[str, list[Any]], checks: Sequence[Check]) -> list[str]:
    with _lock:
        batches = _batches()
        import great_expectations as gx
        import pandas as pd

        expectations = [
            getattr(gx.expectations, check.expectation)(**check.arguments, meta={"check": index})
            for index, check in enumerate(checks)
        ]
        batch = batches.get_batch({"dataframe": pd.DataFrame(frame, dtype=object).infer_objects()})
        outcome = batch.validate(gx.ExpectationSuite("data", expectations), result_format="COMPLETE")

    found: list[tuple[int, str]] = []
    for result in outcome.results:
        if not result.success:
            check = checks[result.expectation_config.meta["check"]]
            if "unexpected_index_list" not in result.result:
                raise RuntimeError(f"{check.expectation} could not run: {result.exception_info}")
            rows = result.result["unexpected_index_list"] if check.per_row else [0]
            found += [(row, check.explain(row)) for row in rows]
    return [text for _, text in sorted(found)]
