"""A whole cycle for a project's judges, as the command line, Python and the flows all run it."""

from functools import partial

from calibration.alerts.alert import Scope
from calibration.cycles import canary, recalibration, spot_check
from calibration.cycles.job import Job, watch
from calibration.cycles.outcome import Outcome, deliver
from calibration.cycles.steps import DIRECT, Engine
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.judges.judge import runs_elsewhere
from calibration.periods import Kind


def cycle(
    space: Workspace,
    kind: Kind,
    names: list[str] | None,
    if_due: bool = False,
    try_fixes: bool = False,
    engine: Engine = DIRECT,
) -> Outcome:
    chosen, drawing = space.project.judges(names), kind is Kind.SPOT_CHECK
    if drawing and not names:
        chosen = [name for name in chosen if space.project.config.judges[name].traffic]
    # Every project has the spot-check's flow, but only a person asks for one by mistake.
    if not chosen and not if_due and engine is DIRECT:
        raise UsageError("no judge has traffic in its config, so there is nothing to draw from")
    elsewhere = [name for name in chosen if not space.project.config.judges[name].can_be_called]
    if kind is Kind.CANARY and elsewhere == chosen and not if_due and engine is DIRECT:
        raise UsageError(runs_elsewhere(chosen[0]))
    run = {
        Kind.CANARY: partial(canary.run, if_due=if_due),
        Kind.SPOT_CHECK: partial(spot_check.run, if_due=if_due, out_of_turn=bool(names) and not if_due),
        Kind.RECALIBRATION: partial(recalibration.run, if_due=if_due, try_fixes=try_fixes),
    }[kind]

    def one_judge(name: str) -> list[Job]:
        with watch(space, name, Scope.of(kind)) as job:
            run(job, engine)
        return [job]

    jobs = engine.for_each(chosen, one_judge)
    return engine.step(deliver)(space, jobs, needs_level=not drawing and elsewhere != chosen)
