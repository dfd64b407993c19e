"""A judge that is the team's own Python function."""

import asyncio
import copy
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from calibration.data.items import Fields
from calibration.data.tables import cell_text
from calibration.errors import ConfigError
from calibration.judges.calls import Answer, CallFailed, Fault, Grader
from calibration.judges.chat import optional_text
from calibration.judges.judge import Judge
from calibration.judges.reader import read_verdict
from calibration.scales import INVALID
from calibration.secrets import quoted

_importing = threading.Lock()


def function_grader(judge: Judge) -> Grader:
    function = _find(judge.root, judge.config.function or "")

    async def grade(fields: Fields) -> Answer:
        try:
            returned = await _call(function, copy.deepcopy(dict(fields)))
            return _answer(judge, returned if isinstance(returned, Mapping) else {"verdict": returned})
        except (Exception, SystemExit) as error:
            raise CallFailed(
                f"the function raised {type(error).__name__}: {quoted(error)}", Fault.ITEM
            ) from None

    return grade


def _answer(judge: Judge, returned: Mapping[str, Any]) -> Answer:
    config = judge.config.verdict
    said = cell_text(returned["verdict"] if "verdict" in returned else dict(returned))
    return Answer(
        verdict=judge.scale.read(said) or (read_verdict(said, judge.scale, config) if said else INVALID),
        text="\nVerdict: ".join(filter(None, [cell_text(returned.get("reason")), said])),
        model=optional_text(returned.get("model")),
        output_tokens=int(returned.get("tokens") or 0),
    )


async def _call(function: Callable[[Any], Any], fields: Fields) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(fields)
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(fields))
        except BaseException as error:
            future.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    # A daemon thread, since a function that hangs can't be stopped and must not keep the process alive.
    threading.Thread(target=work, daemon=True).start()
    returned = await asyncio.wrap_future(future)
    return await returned if inspect.isawaitable(returned) else returned


def _find(root: Path, reference: str) -> Callable[[Any], Any]:
    module, _, name = reference.partition(":")
    package = module.partition(".")[0]
    with _importing:
        sys.path[:] = [str(root), *(entry for entry in sys.path if entry != str(root))]
        importlib.invalidate_caches()
        # Another project in this process may have a module of the same name.
        own, loaded = PathFinder.find_spec(package, [str(root)]), sys.modules.get(package)
        if own and loaded and getattr(loaded, "__file__", None) != own.origin:
            for stale in [key for key in sys.modules if key.partition(".")[0] == package]:
                del sys.modules[stale]
        try:
            function: Callable[[Any], Any] = getattr(importlib.import_module(module), name)
        except Exception as error:
            raise ConfigError(
                f"{reference} can't be loaded: {type(error).__name__}: {quoted(error)}"
            ) from None
    return function
