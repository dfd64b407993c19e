"""Runs a suite of expectations through Great Expectations, and keeps its outcome."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from calibration.errors import DataError

Frame = Mapping[str, list[Any]]

# Great Expectations keeps its current context in a global.
_lock = threading.Lock()


@dataclass(frozen=True)
class Expectation:
    """One of Great Expectations', and how to word its failure: for each offending row, or once."""

    name: str
    column: str
    explain: Callable[[int], str]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    per_row: bool = True


@dataclass(frozen=True)
class Checked:
    """How an expectation fared. It holds none of the data, and is stored as JSON."""

    expectation: str
    checks: str
    success: bool
    unexpected: int


@dataclass(frozen=True)
class Validation:
    suite: str
    subject: str
    """The file or source."""
    refusal: str
    """The heading for its problems."""
    checked: tuple[Checked, ...] = ()
    problems: tuple[str, ...] = ()

    def with_frame(self, frame: Frame, expectations: Sequence[Expectation]) -> "Validation":
        """Each frame has one sort of row, such as an item or the whole table."""
        offending = _offending_rows(frame, expectations)
        pairs = list(zip(expectations, offending, strict=True))
        checked = (Checked(one.name, one.column, not rows, len(rows)) for one, rows in pairs)
        found = [(row, one.explain(row)) for one, rows in pairs for row in rows[: None if one.per_row else 1]]
        problems = dict.fromkeys(text for _, text in sorted(found))
        return replace(self, checked=(*self.checked, *checked), problems=(*self.problems, *problems))

    def enforce(self) -> None:
        if self.problems:
            raise DataError.listing(self.refusal, self.problems)


Enforce = Callable[[Validation], None]
"""Raises DataError if it failed. A project also stores it."""


def not_null(column: str, explain: Callable[[int], str]) -> Expectation:
    return Expectation("ExpectColumnValuesToNotBeNull", column, explain)


def in_set(column: str, values: Sequence[object], explain: Callable[[int], str]) -> Expectation:
    """An empty cell passes."""
    return Expectation("ExpectColumnValuesToBeInSet", column, explain, {"value_set": list(values)})


def between(column: str, explain: Callable[[int], str], **bounds: float) -> Expectation:
    return Expectation("ExpectColumnValuesToBeBetween", column, explain, bounds)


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


def _offending_rows(frame: Frame, expectations: Sequence[Expectation]) -> list[list[int]]:
    with _lock:
        batches = _batches()
        import great_expectations as gx
        import pandas as pd

        suite = [
            getattr(gx.expectations, one.name)(column=one.column, **one.arguments, meta={"place": at})
            for at, one in enumerate(expectations)
        ]
        batch = batches.get_batch({"dataframe": pd.DataFrame(frame, dtype=object).infer_objects()})
        outcome = batch.validate(gx.ExpectationSuite("data", suite), result_format="COMPLETE")
    found: list[list[int]] = [[] for _ in expectations]
    for result in (result for result in outcome.results if not result.success):
        at = result.expectation_config.meta["place"]
        if "unexpected_index_list" not in result.result:
            raise RuntimeError(f"{expectations[at].name} could not run: {result.exception_info}")
        found[at] = result.result["unexpected_index_list"]
    return found
