"""A judge that is the team's own Python function."""

import asyncio
import copy
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from calibration.config import VerdictConfig
from calibration.errors import ConfigError
from calibration.inputs.items import Fields
from calibration.judges.calls import Answer, CallFailed, Fault, Grader
from calibration.judges.judge import Judge
from calibration.judges.parsing.criteria_reader import read_verdicts
from calibration.judges.providers import host
from calibration.judges.providers.process import Ended, FunctionProcess
from calibration.scales import INVALID, UNNAMED
from calibration.secrets import quoted
from calibration.text import cell_text

BEFORE_VERDICT = "\nVerdict: "
MIN_LOAD_SECONDS = 10

Caller = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]


@asynccontextmanager
async def function_grader(judge: Judge, in_cycle: bool) -> AsyncIterator[Grader]:
    """A program that has loaded the function itself may have set it up, so there it is never run apart."""
    root, reference = str(judge.root), judge.config.function or ""
    handed = {"guidance": "\n\n".join(judge.guidance)} if judge.guidance else {}
    async with AsyncExitStack() as stack:
        if judge.surroundings or (in_cycle and not host.is_loaded(root, reference)):
            call = await _apart(stack, judge)
        else:
            call = _here(root, reference, in_cycle)

        async def grade(fields: Fields) -> Answer:
            outcome = await call({**fields, **handed})
            if "raised" in outcome:
                raise CallFailed(f"the function raised {_cause(outcome)}", Fault.ITEM)
            return replace(_answer(judge, outcome["returned"]), code=outcome["code"])

        yield grade


def read_returned(judge: Judge, said: str) -> dict[str, str]:
    """A function returns the verdicts themselves, or a reply's text."""
    in_text = read_verdicts(said, judge.criteria)
    if UNNAMED in judge.criteria:
        return {UNNAMED: judge.scales[UNNAMED].read(said) or in_text[UNNAMED]}
    by_name = {name: replace(one, verdict=VerdictConfig()) for name, one in judge.criteria.items()}
    given = read_verdicts(said, by_name) if said.startswith("{") else {}
    return {
        name: given.get(name, INVALID) if verdict == INVALID else verdict for name, verdict in in_text.items()
    }


def _answer(judge: Judge, returned: Any) -> Answer:
    parts = returned if isinstance(returned, Mapping) else {"verdict": returned}
    said = cell_text(parts.get("verdict", dict(parts)))
    tokens = [cell_text(parts.get(key)) or "0" for key in ("input_tokens", "output_tokens", "tokens")]
    if stray := next((one for one in tokens if not one.isdecimal()), None):
        raise CallFailed(f"the function's tokens are no whole number: {quoted(stray)}", Fault.ITEM)
    given, made, total = map(int, tokens)
    cost = cell_text(parts.get("cost"))
    if cost and not re.fullmatch(r"\d+\.?\d*(e-\d+)?", cost):
        raise CallFailed(f"the function's cost is no number of dollars: {quoted(cost)}", Fault.ITEM)
    return Answer(
        verdicts=read_returned(judge, said),
        text=BEFORE_VERDICT.join(filter(None, [cell_text(parts.get("reason")), said])),
        model=cell_text(parts.get("model")) or None,
        input_tokens=given,
        output_tokens=max(made, total - given),
        cost=float(cost) if cost else None,
    )


def _here(root: str, reference: str, in_cycle: bool) -> Caller:
    try:
        function = host.find(root, reference)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{reference} can't be loaded: {_cause(host.raised(error))}") from None
    loop, code = asyncio.get_running_loop(), host.OwnCode(root)

    async def call(fields: dict[str, Any]) -> dict[str, Any]:
        outcome = await asyncio.wrap_future(host.call(function, copy.deepcopy(fields), loop))
        return outcome | {"code": code() if in_cycle else None}

    return call


async def _apart(stack: AsyncExitStack, judge: Judge) -> Caller:
    reference, load_seconds = judge.config.function, max(MIN_LOAD_SECONDS, 5 * judge.config.timeout_seconds)
    shared, spare = (_Place(stack, judge) for _ in range(2))
    try:
        async with asyncio.timeout(load_seconds):
            failure = await (await shared.process()).loaded()
    except TimeoutError:
        advice = "If it is only slow, raise timeout_seconds."
        raise ConfigError(f"{reference} was not loaded within {load_seconds:g} s. {advice}") from None
    except Ended as error:
        raise ConfigError(f"{reference} can't be loaded: {error}") from None
    if failure:
        raise ConfigError(f"{reference} can't be loaded: {_cause(failure)}")
    alone = asyncio.Lock()

    async def call(fields: dict[str, Any]) -> dict[str, Any]:
        try:
            return await shared.call(fields)
        except Ended:
            # Another item may have ended the process, so this one gets a try by itself.
            async with alone:
                try:
                    return await spare.call(fields)
                except Ended as error:
                    raise CallFailed(f"the function gave no answer: {error}", Fault.LATER) from None

    return call


@dataclass
class _Place:
    """Holds a process for the function, and starts another when it has ended or stalled."""

    stack: AsyncExitStack
    judge: Judge
    current: FunctionProcess | None = None
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def process(self) -> FunctionProcess:
        async with self.starting:
            if self.current is None or self.current.ended:
                self.current = await FunctionProcess.start(self.judge)
                self.stack.push_async_callback(self.current.close)
            return self.current

    async def call(self, fields: dict[str, Any]) -> dict[str, Any]:
        process = await self.process()
        if failure := await process.loaded():
            return failure
        try:
            return await process.call(fields)
        except asyncio.CancelledError:
            # The call timed out. It can't be stopped alone, and may be holding up all the others.
            process.kill()
            raise


def _cause(outcome: Mapping[str, Any]) -> str:
    return f"{outcome['raised']}: {quoted(outcome['message'])}"
