"""The passes over items that each cycle makes. Every count of calls comes from here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from calibration.errors import ConfigError
from calibration.inputs.golden import GoldenSet
from calibration.inputs.items import Item
from calibration.judges.calls import Call, Run
from calibration.judges.judge import Judge
from calibration.scoring import probes

RERUN, ROTATED = "rerun", "rotated examples"
UNASKED = Run(0)

Orders = Callable[[Item], Sequence[str]]


@dataclass(frozen=True)
class Pass:
    purpose: str
    judge: Judge
    items: Sequence[Item]
    in_orders: tuple[str, ...] = ()
    """If there are none, a pair is shown as production shows it."""

    def orders(self, item: Item) -> Sequence[str]:
        return self.in_orders or self.judge.orders(item)

    def lacking(self, run: Run = UNASKED) -> list[Call]:
        return [
            Call(run.id, item.key, order, item.id, item.fields)
            for item in self.items
            for order in self.orders(item)
            if not run.answer(item.key, order).verdicts
        ]

    def requests(self, run: Run = UNASKED) -> int:
        """The paid requests that a run still needs, at most."""
        return len(self.lacking(run)) * self.judge.requests_per_call


def canary(judge: Judge, golden: GoldenSet) -> Pass:
    return Pass("canary", judge, [item for item in judge.scored(golden) if not item.holdout])


def recalibration(judge: Judge, golden: GoldenSet) -> list[Pass]:
    """The whole golden set first, and then the passes of the bias audit."""
    items = judge.scored(golden)
    passes = [Pass("recalibration", judge, items, judge.form.orders)]
    passes += [probing(probe, judge, items) for probe in probes.PROBES]
    if judge.prompter and len(examples := judge.prompter.examples) > 1:
        rotated = replace(judge, prompter=replace(judge.prompter, examples=examples[1:] + examples[:1]))
        passes += [Pass(RERUN, judge, items), Pass(ROTATED, rotated, items)]
    return passes


def probing(probe: probes.Probe, judge: Judge, items: Sequence[Item]) -> Pass:
    shown = [item for trial in probe.trials(judge.scales, items) for item in trial.shown]
    return Pass(probe.measure, judge, shown, probe.orders(judge.form))


def requests(passes: Iterable[Pass]) -> int:
    return sum(one.requests() for one in passes)


def within_budget(judge: Judge, needed: int) -> None:
    if needed > judge.config.max_calls:
        raise ConfigError(
            f"this run of {judge.name} needs {needed:,} calls, over its max_calls of "
            f"{judge.config.max_calls:,}, so none was made. Raise max_calls, or use fewer items."
        )
