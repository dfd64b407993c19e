"""What the flows share: steps as tasks, the fan-out by judge, the artifact, and word of a crash."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.context import TaskRunContext
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from calibration.alerts.wording import interval, on
from calibration.cycles import follow_up
from calibration.cycles.delivery import Outcome
from calibration.cycles.steps import Engine
from calibration.errors import JudgewatchError
from calibration.judges.cluster import Cluster, answer_chunk
from calibration.secrets import scrub

P = ParamSpec("P")
T = TypeVar("T")

JUDGES_AT_ONCE = 8


class _Tasks(Engine):
    def step(self, function: Callable[P, T], judge: str = "") -> Callable[P, T]:
        """A step of a cycle as a task. Nothing is cached or persisted: the state is in the store."""

        def scrubbed(*args: P.args, **options: P.kwargs) -> T:
            # Prefect logs and stores whatever a task raises.
            try:
                return function(*args, **options)
            except Exception as error:
                if scrub(str(error)) == str(error):
                    raise
                known = type(error) if isinstance(error, JudgewatchError) else RuntimeError
                raise known(scrub(str(error))) from None

        name = function.__name__.replace("_", " ")
        as_task: Callable[P, T] = _task(scrubbed, name, f"{name} {judge}".strip())
        return as_task

    def for_each(self, judges: Sequence[str], work: Callable[[str], T]) -> list[T]:
        """Each judge's work as a task of its own, side by side."""

        def one_judge(name: str) -> T:
            return work(name)

        with ThreadPoolTaskRunner[Any](JUDGES_AT_ONCE) as runner:
            futures = [runner.submit(_task(one_judge, "judge", name), {"name": name}) for name in judges]
            return [future.result() for future in futures]


def publish(key: str, outcome: Outcome) -> State[Any]:
    """Show the results in Prefect, and fail the run if the pipeline did. A bad judge is no such failure."""
    levels = {(part.judge, part.criterion): part.level for one in outcome.statuses for part in one.parts}
    rows = [
        {
            "judge": result.judge,
            "version": result.version,
            "cycle": f"{result.kind.words} {result.period}{on(result.criterion)}",
            "kappa": interval(result.kappa) if result.kappa else "inconclusive",
            "n": result.score.n,
            "level": levels.get((result.judge, result.criterion)) or "unknown",
        }
        for result in outcome.results
    ] + [
        {
            "judge": batch.judge,
            "version": batch.version,
            "cycle": f"{batch.kind.words} {batch.period}",
            "files": batch.folder,
        }
        for batch in outcome.batches
    ]
    if rows:
        create_table_artifact(rows, key=key)
    for row in rows:
        get_run_logger().info(", ".join(map(str, row.values())))
    return Failed(message="\n".join(outcome.failures)) if outcome.failures else Completed()


def report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Runs in the worker, or under `serve`, when a flow's process dies."""
    follow_up.report_crash(flow_run.parameters["project"], flow.name, state.message or "no cause is known")


def _task(function: Callable[..., Any], name: str, run_name: str) -> Any:
    return task(name=name, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)(function)


def _dask_client(address: str, **options: Any) -> Any:
    from prefect_dask.client import PrefectDaskClient

    class Client(PrefectDaskClient):  # type: ignore[misc]
        def submit(self, *args: Any, **options: Any) -> Any:
            # Prefect would send the calling task's arguments to the worker too, and they hold its locks.
            caller = TaskRunContext.get()
            with caller.model_copy(update={"parameters": {}}) if caller else nullcontext():
                return super().submit(*args, **options)

    return Client(address, **options)


TASKS = _Tasks(Cluster(_dask_client, _task(answer_chunk, "answer chunk", "answer chunk")))
