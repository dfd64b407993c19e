"""A team's own function in a process of its own, so that nothing it does can stop or stall a run."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from itertools import count
from typing import Any

from calibration.judges.judge import Judge, Surroundings
from calibration.judges.providers import host
from calibration.logs import log
from calibration.secrets import scrub

MAX_LINE_BYTES = 2**26
LAST_WORDS_SECONDS = 0.5


class Ended(Exception):
    """The process ended before it answered."""


class FunctionProcess:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._numbers = count(1)
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._listening = asyncio.create_task(self._listen())
        self._relaying = asyncio.create_task(self._relay())
        self._loaded = self._expect(0)

    @classmethod
    async def start(cls, judge: Judge) -> "FunctionProcess":
        command = (sys.executable, "-P", "-u", host.__file__, str(judge.root), judge.config.function or "")
        place = judge.surroundings or Surroundings(os.curdir, tuple(sys.path), ())
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=MAX_LINE_BYTES, cwd=place.working_folder
        )
        started = cls(process)
        started._send([place.search_path, place.barred])
        return started

    @property
    def ended(self) -> bool:
        return self._listening.done()

    async def loaded(self) -> dict[str, Any]:
        """What the function's import `raised`, if anything."""
        return await self._outcome(self._loaded)

    async def call(self, fields: Any) -> dict[str, Any]:
        """What the function `returned` or `raised`."""
        number = next(self._numbers)
        self._send([number, fields])
        return await self._outcome(self._expect(number))

    def kill(self) -> None:
        self._listening.cancel()
        with suppress(ProcessLookupError):
            self._process.kill()

    async def close(self) -> None:
        self.kill()
        # A process that the function started may hold the pipes open for ever.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(self._relaying, self._process.wait()), LAST_WORDS_SECONDS)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        if not self.ended:
            self._process.stdin.write(f"{json.dumps(message, default=str)}\n".encode())

    def _expect(self, number: int) -> asyncio.Future[dict[str, Any]]:
        return self._waiting.setdefault(number, asyncio.get_running_loop().create_future())

    async def _outcome(self, answer: asyncio.Future[dict[str, Any]]) -> dict[str, Any]:
        either: list[asyncio.Future[Any]] = [answer, self._listening]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if answer.done():
            return answer.result()
        status = self._process.returncode
        how = "" if status is None else f" by signal {-status}" if status < 0 else f" with status {status}"
        raise Ended(f"its process ended{how}")

    async def _listen(self) -> None:
        assert self._process.stdout
        with suppress(ValueError):
            async for line in self._process.stdout:
                number, outcome = json.loads(line)
                self._waiting.pop(number).set_result(outcome)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), LAST_WORDS_SECONDS)

    async def _relay(self) -> None:
        assert self._process.stderr
        while not self._process.stderr.at_eof():
            with suppress(ValueError):
                if line := await self._process.stderr.readline():
                    log.warning("%s", scrub(line.decode(errors="replace").rstrip()))
