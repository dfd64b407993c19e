"""The keys that say where golden sets and traffic come from."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from calibration.config.values import (
    ColumnMap,
    Section,
    Url,
    Variable,
)
from calibration.text import cell_text, column_key, either

ToolName = Literal[
    "langfuse", "mlflow", "phoenix", "label_studio", "promptfoo", "inspect", "otel", "langsmith", "braintrust"
]
Value = str | bool | int | float


class Origin(Section):
    """Where rows come from: files, or another tool's export or API."""

    path: str | None = None
    columns: ColumnMap = {}
    rows: str | None = None
    where: dict[str, Value | Annotated[list[Value], Field(min_length=1)]] = {}
    source: ToolName | None = None
    url: Url | None = None
    project: str | None = None
    score: str | dict[str, str] | None = None
    user_env: Variable | None = None
    key_env: Variable | None = None

    @property
    def title(self) -> str:
        return self.path or (f"{self.source} at {self.url}" if self.url else "the traffic query")

    @property
    def kept(self) -> dict[str, list[str]]:
        """`where`, with each path's values as text."""
        listed = {path: own if isinstance(own, list) else [own] for path, own in self.where.items()}
        return {path: [cell_text(one) for one in own] for path, own in listed.items()}

    def score_names(self, judge: str, criteria: Iterable[str]) -> dict[str, str]:
        """By criterion, the name under which the source keeps its scores."""
        named = self.score if isinstance(self.score, dict) else dict.fromkeys(criteria, self.score or "")
        return {criterion: named.get(criterion) or criterion or judge for criterion in criteria}

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        ways = [key for key in ("path", "query", "url") if key in type(self).model_fields]
        if sum(bool(getattr(self, key)) for key in ways) != 1:
            raise ValueError(f"give {either(ways)}, and only one")
        if self.source and not (self.path or self.url):
            raise ValueError("source goes with path or url")
        if not self.source and (
            stray := self.model_fields_set & {"url", "project", "score", "user_env", "key_env"}
        ):
            raise ValueError(f"{min(stray)} needs source, which names the tool")
        if self.rows and (self.source or not self.path):
            raise ValueError("rows goes with the path of a log, and not with source or query")
        if self.url and self.source not in ("langfuse", "mlflow", "phoenix"):
            raise ValueError(f"{self.source} is read from an export: give path in place of url")
        if self.url and re.search(r"^\w+://[^/]*@|\?", self.url):
            raise ValueError("url takes no password or query: name the secret's variable in key_env")
        return self


class GoldenConfig(Origin):
    raters: tuple[str, ...] | None = None


class TrafficConfig(Origin):
    query: str | None = None
    slices: tuple[str, ...] = Field(default=(), max_length=8)

    @property
    def has_labels(self) -> bool:
        """Whether the config says that people label in the same place."""
        return bool(self.source) or any(column_key(name).startswith("label") for name in self.columns)
