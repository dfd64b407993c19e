"""Runs a cycle's steps as a Prefect graph: a subflow for each judge, and a task for each step."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, allow_failure, flow, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext, TaskRunContext
from prefect.states import Completed, Failed

from calibration.cycles import follow_up
from calibration.cycles.job import Job, describe
from calibration.cycles.outcome import Outcome
from calibration.cycles.steps import Engine, MayFail
from calibration.judges.cluster import Cluster, answer_chunk
from calibration.secrets import scrub

from .artifacts import publish

P = ParamSpec("P")
T = TypeVar("T")

JUDGES_AT_ONCE = 8

_last_steps: ContextVar[tuple[State[Any], ...]] = ContextVar("last steps", default=())
"""Those that the next step follows."""


class _Graph(Engine):
    def step(self, function: Callable[P, T], of: str = "") -> Callable[P, T]:
        """Values pass by Prefect, which would copy and log them. It is told only how each step ended."""
        name = function.__name__.replace("_", " ")

        def run(*args: P.args, **options: P.kwargs) -> T:
            ended = Future[T]()

            def work() -> State[Any]:
                try:
                    ended.set_result(value := function(*args, **options))
                except Exception as error:
                    ended.set_exception(error)
                    return Failed(message=describe(error))
                failure = value.failure if isinstance(value, MayFail) else None
                return Failed(message=scrub(failure)) if failure else Completed()

            as_task = _task(work, name, f"{of.replace('_', ' ')}: {name}" if of else name)
            _last_steps.set((as_task(return_state=True, wait_for=_edges()),))
            return ended.result(timeout=0)

        return run

    def for_each(self, judges: Sequence[str], work: Callable[[str], list[Job]]) -> list[Job]:
        """Side by side. The step that comes next follows them all."""
        edges, done = _edges(), dict[str, list[Job]]()

        @flow(name="judge", flow_run_name="{name}", persist_result=False)
        def one_judge(name: str) -> State[Any]:
            _last_steps.set(())
            done[name] = work(name)
            return publish(done[name][0].space, Outcome.of(done[name]), judge=name)

        def start(name: str) -> State[Any]:
            return one_judge(name, return_state=True, wait_for=edges)

        with ThreadPoolExecutor(JUDGES_AT_ONCE) as threads:
            running = [threads.submit(copy_context().run, start, name) for name in judges]
        states = [one.result() for one in running]
        for name, state in zip(judges, states, strict=True):
            if name not in done:
                raise RuntimeError(f"Prefect did not run {name}: {state.message}")
        _last_steps.set(tuple(states) or _last_steps.get())
        return [job for name in judges for job in done[name]]


def _edges() -> list[Any]:
    """A step that failed holds up no other, since the next one stores its failure."""
    return [allow_failure(state) for state in _last_steps.get()]


def report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Runs in the worker, or under `serve`, when a flow's process dies."""
    follow_up.report_crash(flow_run.parameters["project"], flow.name, state.message or "no cause is known")


def _task(function: Callable[..., Any], name: str, run_name: str) -> Any:
    return task(name=name, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)(function)


def _dask_client(address: str, **options: Any) -> Any:
    from prefect_dask.client import PrefectDaskClient

    class Client(PrefectDaskClient):  # type: ignore[misc]
        def submit(self, work: Any, *args: Any, **options: Any) -> Any:
            # Prefect would send the calling flow and task to the worker too, and they hold the run's locks.
            stand_ins = {"flow": Flow(work.fn, name="judge"), "task": work, "parameters": {}}
            with ExitStack() as stack:
                for caller in filter(None, (FlowRunContext.get(), TaskRunContext.get())):
                    own = {name: value for name, value in stand_ins.items() if hasattr(caller, name)}
                    stack.enter_context(caller.model_copy(update=own))
                return super().submit(work, *args, **options)

    return Client(address, **options)


GRAPH = _Graph(Cluster(_dask_client, _task(answer_chunk, "answer chunk", "answer chunk")))
