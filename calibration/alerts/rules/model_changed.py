"""The provider answers with a model that the baseline never saw: it says so, or its replies' length does."""

from calibration.alerts.alert import Rule
from calibration.alerts.measure_words import length_change
from calibration.alerts.rules.base import ACCEPTING, Evidence, QualityRule, Trouble, place_of
from calibration.alerts.rules.state import State
from calibration.alerts.wording import month
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import REPLY_LENGTH, Result
from calibration.stats.reply_lengths import MIN_MOVE, TOO_SHORT

LENGTHS = ("shorter replies", "longer replies")
"""What was seen, where no reply names another model."""


class ModelChanged(QualityRule):
    name, level = Rule.MODEL_CHANGED, Level.INVESTIGATE
    rests_on_baseline = True

    def test(self, state: State, result: Result) -> None:
        """Each model that is served for the first time opens the alert anew."""
        if result.kind is not Kind.CANARY:
            return
        opener, is_carried_over = state.opener(self.name, result), state.is_carried_over(self.name, result)
        served = set(result.canary.new_models)
        if is_carried_over:
            served |= state.models_told.intersection(result.canary.models)
        if not opener:
            state.models_told.clear()
        if served - state.models_told:
            state.clear(self.name, result)
        state.models_told |= served
        if served or (opener and opener.canary.new_models):
            state.update(self.name, result, bool(served))
        else:
            has_returned = _has_usual_length(result) and not is_carried_over
            state.update(self.name, result, _moved_twice(state, result), has_returned)

    def detail(self, evidence: Evidence) -> str:
        opener = evidence.opener
        if opener.canary.new_models:
            return (
                f"Since {place_of(opener)} the provider serves {what_was_seen(opener)}, which the "
                f"baseline never saw."
            )
        moved = f"its replies were {length_change(opener.length_moved)} than the baseline's"
        return f"In {place_of(opener)} {moved}, and the week before they had moved too."

    def subject(self, kind: Kind) -> str:
        return "its provider served another model"

    def what_happened(self, trouble: Trouble) -> str:
        since, judge = month(trouble.alert.opened, trouble.today), trouble.alert.judge
        if trouble.alert.subject not in LENGTHS:
            return f"Since {since}, the provider answers for {judge} with another model."
        moved = trouble.trend.now.length_moved if trouble.trend else 0
        seen = f"replies that are {length_change(moved)}" if moved else trouble.alert.subject
        return f"Since {since}, {judge} gives {seen} on the same items, so its model has probably changed."

    def how_sure(self, trouble: Trouble) -> str:
        if trouble.alert.subject in LENGTHS:
            return (
                "Fairly sure. No reply names another model, but the length was far off in two "
                "canaries in a row."
            )
        return "Certain. Its replies name the model."

    def what_clears_it(self, trouble: Trouble) -> str:
        return f"The old model's return, or {ACCEPTING}."


def what_was_seen(opener: Result) -> str:
    return ", ".join(opener.canary.new_models) or LENGTHS[opener.length_moved > 0]


def _moved_twice(state: State, result: Result) -> bool:
    last_two = state.on_baseline(result)[-2:]
    is_unnamed = len(last_two) == 2 and not last_two[0].canary.new_models
    return result.cycle and is_unnamed and last_two[0].length_moved * last_two[1].length_moved > 0


def _has_usual_length(result: Result) -> bool:
    measure = result.measures.get(REPLY_LENGTH)
    if measure is None or measure.value is None:
        return measure is not None and measure.reason == TOO_SHORT
    return abs(measure.value) < MIN_MOVE / 2
