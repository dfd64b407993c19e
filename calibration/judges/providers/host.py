"""Loads and calls a team's own function. Run as a script, it does so for another process.

It needs only the standard library, so that it starts at once. Requests and answers are lines of JSON.
"""

import asyncio
import hashlib
import importlib
import inspect
import json
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

Function = Callable[[Any], Any]

INSTALLED = {"site-packages", "dist-packages"}
_importing = threading.Lock()
_first_seen: dict[str, tuple[object, str]] = {}
"""By file, its module's spec and its hash then. A module that stays loaded doesn't follow its file."""


def is_loaded(root: str, reference: str) -> bool:
    """Whether this process has the function's module, and not another project's of the same name."""
    package = reference.partition(":")[0].partition(".")[0]
    own = PathFinder.find_spec(package, [root])
    loaded = sys.modules.get(package)
    return loaded is not None and (own is None or getattr(loaded, "__file__", None) == own.origin)


def find(root: str, reference: str) -> Function:
    module, _, name = reference.partition(":")
    package = module.partition(".")[0]
    with _importing:
        sys.path[:] = [root, *(entry for entry in sys.path if entry != root)]
        importlib.invalidate_caches()
        if not is_loaded(root, reference):
            for stale in [key for key in sys.modules if key.partition(".")[0] == package]:
                del sys.modules[stale]
        function: Function = getattr(importlib.import_module(module), name)
    return function


class OwnCode:
    """The project's files that this process has loaded. Each is hashed when its module is first seen."""

    def __init__(self, root: str) -> None:
        self._root = Path(root)
        self._modules = 0
        self._hashes: dict[str, str] = {}

    def __call__(self) -> str:
        """As JSON, by path."""
        if len(sys.modules) != self._modules:
            modules = list(sys.modules.values())
            self._hashes = dict(filter(None, map(self._hashed, modules)))
            self._modules = len(modules)
        return json.dumps(self._hashes, sort_keys=True)

    def _hashed(self, module: object) -> tuple[str, str] | None:
        # A lazy module would load itself to give an attribute in the usual way.
        spec = inspect.getattr_static(module, "__spec__", None)
        origin = getattr(spec, "origin", None)
        if not (isinstance(origin, str) and origin.startswith(f"{self._root}{os.sep}")):
            return None
        name = Path(origin).relative_to(self._root)
        if not INSTALLED.isdisjoint(name.parts):
            return None
        with suppress(OSError):
            if _first_seen.get(origin, (None,))[0] is not spec:
                content = Path(origin).read_bytes().replace(b"\r\n", b"\n")
                _first_seen[origin] = spec, hashlib.sha256(content).hexdigest()[:16]
            return name.as_posix(), _first_seen[origin][1]
        return None


def raised(error: BaseException) -> dict[str, Any]:
    return {"raised": type(error).__name__, "message": str(error)}


def call(function: Function, fields: Any, loop: asyncio.AbstractEventLoop) -> Future[dict[str, Any]]:
    """What the function `returned` or `raised`. It starts on a thread; what it awaits runs on the loop."""
    outcome: Future[dict[str, Any]] = Future()
    outcome.set_running_or_notify_cancel()

    async def finish(awaitable: Awaitable[Any]) -> None:
        try:
            outcome.set_result({"returned": await awaitable})
        except BaseException as error:
            outcome.set_result(raised(error))

    def start() -> None:
        try:
            returned = function(fields)
            if inspect.isawaitable(returned):
                asyncio.run_coroutine_threadsafe(finish(returned), loop)
            else:
                outcome.set_result({"returned": returned})
        except BaseException as error:
            outcome.set_result(raised(error))

    threading.Thread(target=start, daemon=True).start()
    return outcome


def _bar(files: set[Path]) -> None:
    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "exec"):
            path = getattr(arguments[0], "co_filename", arguments[0])
            if isinstance(path, str | os.PathLike) and Path(path).resolve() in files:
                raise RuntimeError(f"the base revision's code would get today's {Path(path).name}")

    sys.addaudithook(check)


def _serve(root: str, reference: str) -> None:
    # The function gets no input, and what it prints goes to standard error.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    loop = asyncio.new_event_loop()
    loaded = Future[Function]()
    writing = threading.Lock()
    code = OwnCode(root)

    def answer(number: int, outcome: dict[str, Any]) -> None:
        try:
            line = json.dumps([number, outcome], default=_plain, skipkeys=True)
        except Exception as error:
            line = json.dumps([number, raised(error)])
        with writing:
            print(line, file=answers, flush=True)

    def take(number: int, fields: Any) -> None:
        outcome = call(loaded.result(), fields, loop)
        outcome.add_done_callback(lambda done: answer(number, done.result() | {"code": code()}))

    def listen() -> None:
        for line in requests:
            take(*json.loads(line))
        # The input closes even if the other process is killed outright.
        os._exit(0)

    sys.path[:], barred = json.loads(requests.readline())
    if barred:
        _bar(set(map(Path, barred)))
    threading.Thread(target=listen, daemon=True).start()
    asyncio.set_event_loop(loop)
    try:
        loaded.set_result(find(root, reference))
    except BaseException as error:
        answer(0, raised(error))
    else:
        answer(0, {})
        loop.run_forever()


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
