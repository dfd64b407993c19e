"""The fix finder: tries the mitigations that fit, chooses on half the items and confirms on the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from calibration.config import Endpoint, JudgeConfig
from calibration.data.items import Item
from calibration.grading import asking, probes, scoring
from calibration.grading.scoring import Judged
from calibration.jobs.job import Job
from calibration.jobs.workspace import log
from calibration.judges.judge import Judge, build_judge
from calibration.records.results import Comparison, Fix, Result
from calibration.stats.measure import flag
from calibration.store import runs
from calibration.text import digest

MAX_EXAMPLES = 4
POSITION = {"flip_rate", "first_slot_rate"}
LENGTH = {"longer_worse_win_rate", "verbosity_bias", "length_gap", "padding_win_rate"}
GRADING = {"leniency_gap", "fail_recall", "score_concentration"}

Settings = dict[str, Any]
"""Keys of a judge's config to change. Mitigations add to those that it has."""


@dataclass(frozen=True)
class Search:
    """`note` says what was tried, or why nothing was."""

    tried: bool
    note: str
    fix: Fix | None = None


@dataclass(frozen=True)
class Finder:
    job: Job
    judge: Judge
    today: Judged
    result: Result
    failures: list[str] = field(default_factory=list)
    """Why trials went unanswered."""

    def search(self, spent: int) -> Search:
        """`spent` is what the run has already used of max_calls."""
        choose, confirm = self._halves()
        options = {self._with(s).version: s for s in self._candidates(choose)}
        candidates = [settings for version, settings in options.items() if version != self.judge.version]
        if not candidates:
            return Search(True, "no mitigation fits this judge and these findings")
        cost = self._most_calls(candidates, choose, confirm)
        if spent + cost > self.judge.config.max_calls:
            return Search(False, f"fixes were not tried: they need up to {cost:,} more calls, past max_calls")
        names = ", ".join(map(_name, candidates))
        log.warning("%s: trying %s will take up to %s calls", self.judge.name, names, f"{cost:,}")

        gains = [(self._gain(settings, choose), settings) for settings in candidates]
        helpful = [settings for gain, settings in gains if gain > 0 and "members" not in settings]
        if len(helpful) > 1:
            gains.append((self._gain(_merged(helpful), choose), _merged(helpful)))
        gain, best = max(gains, key=lambda tried: tried[0])
        proof = self._compare(best, confirm) if gain > 0 else None
        if not proof or proof.gain.low <= 0:
            if self.failures:
                return Search(False, f"fixes could not be tried: {self.failures[0]}")
            return Search(True, f"tried {names}: none raised kappa beyond noise")
        if self._rewards_brevity(best):
            return Search(True, f"tried {names}: {_name(best)} raised kappa, but prefers answers cut short")
        extra = (self._calls(best, confirm) - self._calls({}, confirm)) * 100 // len(confirm)
        return Search(True, f"tried {names}", Fix(self._lines(best), proof.gain, proof.n, extra))

    def _halves(self) -> tuple[list[Item], list[Item]]:
        items = sorted((item for item, _ in self.today.pairs), key=lambda i: (i.labels, digest(i.key)))
        return items[::2], items[1::2]

    def _candidates(self, choose: Sequence[Item]) -> Iterator[Settings]:
        judge, flagged = self.judge, set(self.result.flagged)
        unexplained = not flagged - {name for name in flagged if name.startswith("slice:")}
        if unexplained and self.result.value >= judge.config.thresholds.recalibrate:
            return
        prompter = judge.prompter
        fitting = {
            "reason_first": prompter
            and prompter.template
            and (flagged & (POSITION | GRADING) or unexplained),
            "length_neutral": prompter and flagged & LENGTH,
            "format_neutral": prompter and "style_bias" in flagged,
            "strip_markdown": "style_bias" in flagged,
            "hide_names": "self_preference_gap" in flagged,
        }
        yield from ({"mitigations": {name: True}} for name, fits in fitting.items() if fits)
        if flagged & POSITION:
            yield from ({"order": order} for order in ("both", "random"))
        if prompter and (flagged & GRADING or unexplained) and (examples := self._examples(choose)):
            yield {"mitigations": {"examples": examples}}
        others = self._other_families()
        rewriter = next((other.config for other in others if other.config.chat), None)
        if "self_preference_gap" in flagged and rewriter:
            reach = rewriter.model_dump(
                include=set(Endpoint.model_fields) - {"params"}, exclude_defaults=True
            )
            yield {"mitigations": {"paraphrase": reach}}
        members = [other.name for other in others if other.config.scale == judge.config.scale]
        if (
            len(members) > 1
            and not judge.members
            and (flagged & {*POSITION, "self_preference_gap"} or unexplained)
        ):
            yield {"provider": "panel", "members": members}

    def _examples(self, choose: Sequence[Item]) -> list[str]:
        """Items that the judge gets wrong, taking each label in turn."""
        answers = {item.id: said for item, said in self.today.pairs}
        wrong = [
            i
            for i in choose
            if len(i.labels) == 1 and not i.holdout and not self.today.right(i, answers[i.id])
        ]
        turn = {
            item.id: [other.labels for other in wrong[:at]].count(item.labels)
            for at, item in enumerate(wrong)
        }
        return [*self.judge.config.mitigations.examples, *sorted(turn, key=turn.__getitem__)[:MAX_EXAMPLES]]

    def _other_families(self) -> list[Judge]:
        """One of the project's judges for each model family but this one's."""
        project = self.job.space.project
        judges = [
            build_judge(project, name) for name, config in project.config.judges.items() if not config.members
        ]
        return list(
            {j.family: j for j in reversed(judges) if j.family not in (None, self.judge.family)}.values()
        )[::-1]

    def _with(self, settings: Settings) -> Judge:
        own = self.judge.config.model_dump(exclude_unset=True)
        if "members" in settings:
            own = {key: own[key] for key in own.keys() - {*Endpoint.model_fields, "function", "mitigations"}}
        config = JudgeConfig.model_validate(_merged([own, settings]))
        return build_judge(self.job.space.project, self.judge.name, config)

    def _calls(self, settings: Settings, items: Sequence[Item]) -> int:
        judge = self._with(settings)
        return sum(len(judge.orders(item)) for item in items) * judge.requests_per_call

    def _most_calls(self, candidates: list[Settings], choose: list[Item], confirm: list[Item]) -> int:
        simple = [settings for settings in candidates if "members" not in settings]
        tried = [*candidates, _merged(simple)] if len(simple) > 1 else candidates
        guard = 2 * probes.ITEMS_PER_PROBE * max(self._with(settings).requests_per_call for settings in tried)
        guarded = any("length_neutral" in settings.get("mitigations", {}) for settings in tried)
        return (
            sum(self._calls(s, choose) for s in tried)
            + max(self._calls(s, confirm) for s in tried)
            + guard * guarded
        )

    def _gain(self, settings: Settings, items: Sequence[Item]) -> float:
        compared = self._compare(settings, items)
        return compared.gain.value if compared else 0.0

    def _compare(self, settings: Settings, items: Sequence[Item]) -> Comparison | None:
        judge = self._with(settings)
        items = [item for item in items if item.id not in judge.example_ids]
        # The full run has both orders already, so a change of order alone costs nothing.
        run = (
            self.today.run if settings.keys() == {"order"} else self._ask(judge, "trial", items, judge.orders)
        )
        judged = Judged.of(judge.scale, run, items, judge.orders)
        if judged.incomplete:
            self.failures.append(f"{_name(settings)} got {judged.failure}")
            return None
        return scoring.comparison((self.judge.version, judge.version), self.today, judged)

    def _rewards_brevity(self, settings: Settings) -> bool:
        if "length_neutral" not in settings.get("mitigations", {}):
            return False
        judge, probe, items = self._with(settings), probes.TRUNCATION, [item for item, _ in self.today.pairs]
        shown = [item for trial in probes.trials(probe, judge.scale, items) for item in trial]
        run = self._ask(judge, probe.measure, shown, lambda _: probes.both_orders(judge.scale))
        return flag({probe.measure: probes.measure(probe, judge.scale, items, run)})[probe.measure].flagged

    def _ask(self, judge: Judge, purpose: str, items: Sequence[Item], orders: asking.Orders) -> runs.Run:
        with self.job.space.store.writing() as db:
            run = runs.child(db, self.today.run.id, purpose, judge.version)
        asking.ask(self.job, judge, asking.lacking(asking.load(self.job, run), items, orders), "trying a fix")
        return asking.load(self.job, run)

    def _lines(self, settings: Settings) -> str:
        kept = self.judge.config.mitigations.model_dump(exclude_defaults=True, mode="json")
        lines = _merged([{"mitigations": kept}, settings]) if "mitigations" in settings else settings
        text = yaml.safe_dump(lines, sort_keys=False).strip()
        return f"{text}\n# and remove model, function and mitigations" if "members" in settings else text


def _merged(changes: Sequence[Settings]) -> Settings:
    merged = {key: value for change in changes for key, value in change.items()}
    if "mitigations" in merged:
        merged["mitigations"] = {k: v for change in changes for k, v in change.get("mitigations", {}).items()}
    return merged


def _name(settings: Settings) -> str:
    if "members" in settings:
        return "a panel"
    order = [f"order: {settings['order']}"] if "order" in settings else []
    return " + ".join([*order, *settings.get("mitigations", {})])
