"""Gets a source's traces and scores, from its export or from its API."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from calibration.config import Origin
from calibration.errors import DataError, NoTraffic
from calibration.inputs import formats
from calibration.inputs.tables import Unread
from calibration.secrets import quoted, secret
from calibration.sources import (
    api,
    braintrust,
    inspect_ai,
    label_studio,
    langfuse,
    langsmith,
    mlflow,
    otel,
    phoenix,
    promptfoo,
)
from calibration.sources.records import Found, Query, Record, Tool, Trace
from calibration.text import file_name

TOOLS = {
    "langfuse": langfuse.TOOL,
    "mlflow": mlflow.TOOL,
    "phoenix": phoenix.TOOL,
    "label_studio": label_studio.TOOL,
    "promptfoo": promptfoo.TOOL,
    "inspect": inspect_ai.TOOL,
    "otel": otel.TOOL,
    "langsmith": langsmith.TOOL,
    "braintrust": braintrust.TOOL,
}
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".parquet", ".gz", ".eval")


@dataclass(frozen=True)
class Source:
    origin: Origin
    folder: Path

    @property
    def tool(self) -> Tool:
        return TOOLS[self.origin.source or ""]

    @property
    def has_texts_apart(self) -> bool:
        return bool(self.origin.url and self.tool.texts)

    def read(self, query: Query) -> Found:
        """An export is read whole; an API only for the query's period."""
        if self.origin.url and self.tool.pages:
            with self._connect() as server:
                yield from self._parsed(self.origin.title, self.tool.pages(server, query))
        else:
            for path in files_of(self.origin, self.folder):
                with formats.readable(path):
                    yield from self._parsed(file_name(path), self._records(path))

    def whole(self, query: Query, spans: Sequence[tuple[str, str]]) -> list[Trace]:
        """With their long texts. Each is named by its trace, and its span if it is not the root."""
        assert self.tool.texts
        with self._connect() as server:
            found = self._parsed(self.origin.title, self.tool.texts(server, query, spans))
            return [one for one in found if isinstance(one, Trace)]

    def _parsed(self, title: str, records: Iterable[Record]) -> Found:
        try:
            for record in records:
                yield from self.tool.parse(record)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"{type(error).__name__}: {quoted(error, 80)}"
            raise DataError(
                f"{title} has a record that is not as {self.origin.source} writes them ({cause})"
            ) from None

    def _connect(self) -> AbstractContextManager[api.Api]:
        """The tool's usual variables serve where the config names none, if they are set."""
        ways = self.tool.variables[:1] if self.origin.key_env else self.tool.variables
        usual = next((way for way in ways if self.origin.key_env or os.environ.get(way[1])), (None, None))
        named = zip((self.origin.user_env, self.origin.key_env), usual, strict=True)
        user, key = (
            secret(own or other or "") if own or os.environ.get(other or "") else None for own, other in named
        )
        return api.connect(self.origin.title, self.origin.url or "", user, key)

    def _records(self, path: Path) -> Iterator[Record]:
        if own_reader := (self.tool.files or {}).get(path.suffix.lower()):
            yield from own_reader(path)
            return
        try:
            for row in formats.records(path):
                if isinstance(row, Unread):
                    raise DataError(f"{row.cause}. The export may have been cut short.")
                yield row.cells
        except DataError as error:
            raise DataError(f"{str(error).rstrip('.')}. {self.tool.advice}") from None


def files_of(origin: Origin, folder: Path) -> list[Path]:
    """A folder stands for all the tables under it."""
    pattern = origin.path or ""
    if (inner := folder / Path(pattern).expanduser()).is_dir():
        found = sorted(path for path in inner.rglob("[!.]*") if path.suffix.lower() in _SUFFIXES)
    else:
        found = formats.files(pattern, folder)
    if not found:
        raise NoTraffic(f"no file matches {pattern}")
    return found
