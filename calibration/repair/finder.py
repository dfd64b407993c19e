"""The fix finder: tries the candidates, chooses on half the items and confirms on the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from calibration.data.items import Item
from calibration.grading import passes, probes, scoring
from calibration.grading.asking import Caller
from calibration.grading.passes import Pass
from calibration.grading.scoring import Judged
from calibration.jobs.workspace import log
from calibration.judges.judge import Judge
from calibration.records.results import Comparison, Fix, Result
from calibration.repair import candidates
from calibration.repair.candidates import Settings, merged, name_of
from calibration.stats.measure import flag
from calibration.store import runs
from calibration.text import digest


@dataclass(frozen=True)
class Search:
    """`note` says what was tried, or why nothing was."""

    tried: bool
    note: str
    fix: Fix | None = None
    requests: int = 0
    """The most that it can have made."""


@dataclass(frozen=True)
class Finder:
    caller: Caller
    judge: Judge
    every: Mapping[str, Judged]
    """The judge as it is, by criterion."""
    result: Result
    """Of the criterion that is to be mended."""
    failures: list[str] = field(default_factory=list)
    """Why trials went unanswered."""

    @property
    def today(self) -> Judged:
        return self.every[self.result.criterion]

    def search(self, spent: int) -> Search:
        """`spent` is what the run has already used of max_calls."""
        choose, confirm = self._halves()
        fitting = candidates.fitting(self.caller.space.project, self.judge, self.result, self.today, choose)
        by_version = {self._with(settings).version: settings for settings in fitting}
        options = [settings for version, settings in by_version.items() if version != self.judge.version]
        if not options:
            return Search(True, "no mitigation fits this judge and these findings")
        cost = self._most_requests(options, choose, confirm)
        if spent + cost > self.judge.config.max_calls:
            return Search(False, f"fixes were not tried: they need up to {cost:,} more calls, past max_calls")
        names = ", ".join(map(name_of, options))
        log.warning("%s: trying %s will take up to %s calls", self.judge.name, names, f"{cost:,}")
        return replace(self._best_of(options, names, choose, confirm), requests=cost)

    def _best_of(
        self, options: list[Settings], names: str, choose: list[Item], confirm: list[Item]
    ) -> Search:

        gains = [(self._gain(settings, choose), settings) for settings in options]
        helpful = [settings for gain, settings in gains if gain > 0 and "members" not in settings]
        if len(helpful) > 1:
            gains.append((self._gain(merged(helpful), choose), merged(helpful)))
        gain, best = max(gains, key=lambda tried: tried[0])
        proofs = self._compare(best, confirm) if gain > 0 else {}
        proof = proofs.get(self.result.criterion)
        if not proof or proof.gain.low <= 0:
            if self.failures:
                return Search(False, f"fixes could not be tried: {self.failures[0]}")
            return Search(True, f"tried {names}: none raised kappa beyond noise")
        if harmed := [name for name, compared in proofs.items() if compared and compared.gain.high < 0]:
            return Search(
                True, f"tried {names}: {name_of(best)} raised kappa, but lowered it on {', '.join(harmed)}"
            )
        if self._rewards_brevity(best):
            return Search(True, f"tried {names}: {name_of(best)} raised kappa, but prefers answers cut short")
        fixed, as_it_is = (
            Pass("trial", judge, confirm).requests() for judge in (self._with(best), self.judge)
        )
        extra = (fixed - as_it_is) * 100 // len(confirm)
        return Search(
            True, f"tried {names}", Fix(candidates.config_lines(self.judge, best), proof.gain, proof.n, extra)
        )

    def _halves(self) -> tuple[list[Item], list[Item]]:
        items = sorted(
            (item for item, _ in self.today.pairs), key=lambda i: (self.today.labels(i), digest(i.key))
        )
        return items[::2], items[1::2]

    def _with(self, settings: Settings) -> Judge:
        return candidates.applied(self.caller.space.project, self.judge, settings)

    def _trial(self, settings: Settings, items: Sequence[Item]) -> Pass:
        judge = self._with(settings)
        return Pass("trial", judge, [item for item in items if item.id not in judge.example_ids])

    def _guard(self, settings: Settings) -> list[Pass]:
        """Telling a judge not to reward length may teach it to reward brevity."""
        if "length_neutral" not in settings.get("mitigations", {}):
            return []
        return [
            passes.probing(probes.TRUNCATION, self._with(settings), [item for item, _ in self.today.answered])
        ]

    def _most_requests(self, options: list[Settings], choose: list[Item], confirm: list[Item]) -> int:
        simple = [settings for settings in options if "members" not in settings]
        tried = [*options, merged(simple)] if len(simple) > 1 else options
        choosing = passes.requests(self._trial(settings, choose) for settings in tried)
        confirming = (passes.requests([self._trial(one, confirm), *self._guard(one)]) for one in tried)
        return choosing + max(confirming)

    def _gain(self, settings: Settings, items: Sequence[Item]) -> float:
        compared = self._compare(settings, items).get(self.result.criterion)
        return compared.gain.value if compared else 0.0

    def _compare(self, settings: Settings, items: Sequence[Item]) -> dict[str, Comparison | None]:
        """By criterion."""
        trial = self._trial(settings, items)
        # The full run has both orders already, so a change of order alone costs nothing.
        judged = Judged.by(trial, self.today.run if settings.keys() == {"order"} else self._ask(trial))
        if (own := judged[self.result.criterion]).incomplete:
            self.failures.append(f"{name_of(settings)} got {own.failure}")
            return {}
        versions = self.judge.version, trial.judge.version
        return {name: scoring.comparison(versions, self.every[name], tried) for name, tried in judged.items()}

    def _rewards_brevity(self, settings: Settings) -> bool:
        probe, today = probes.TRUNCATION, self.today
        tried = probes.trials(probe, self.judge.scales, [item for item, _ in today.answered])
        tested = (
            probes.measure(probe, tried, self._ask(one), today.criterion, today.scale)
            for one in self._guard(settings)
        )
        return any(flag({probe.measure: one})[probe.measure].flagged for one in tested)

    def _ask(self, one: Pass) -> runs.Run:
        with self.caller.space.store.writing() as db:
            run = runs.child(db, self.today.run.id, one.purpose, one.judge.version)
        return self.caller.completed(one, run, "trying a fix")
