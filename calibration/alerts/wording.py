"""How figures, findings and fixes are put into words, wherever they are shown."""

import math
from collections.abc import Mapping
from datetime import date

from calibration.alerts import measure_words
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.scoring.result import Comparison, Decision, Fix, Result
from calibration.stats.agreement import Interval
from calibration.stats.drift_tests import Drift
from calibration.stats.leniency import most_missed
from calibration.stats.measure import Measure
from calibration.text import count

OUTSIDE_CAVEAT = (
    "These labels were made elsewhere, and are neither random nor blind: people label what looks wrong."
)
ON_WHAT_APPLIES = "on whether the criterion applies"


def month(day: date, today: date) -> str:
    """With its year if the name alone might mislead."""
    return f"{day:%B}" if (today - day).days < 300 else f"{day:%B %Y}"


def figure(value: float, thresholds: Thresholds | None = None) -> str:
    """Two decimals, or more where rounding would hide that a kappa is under a threshold."""
    lines = (thresholds.recalibrate, thresholds.rebuild) if thresholds else ()
    hidden = [line for line in lines if value < line <= round(value, 2)]
    return f"{min(value, hidden[0] - 1e-4):.4f}" if hidden else f"{value:.2f}"


def interval(estimate: Interval, thresholds: Thresholds | None = None) -> str:
    return f"{figure(estimate.value, thresholds)} ({estimate.low:.2f} to {estimate.high:.2f})"


def gain(estimate: Interval) -> str:
    return f"{estimate.value:+.2f} ({estimate.low:+.2f} to {estimate.high:+.2f})"


def measure_text(key: str, measure: Measure) -> str:
    if measure.value is None:
        return f"not measurable: {measure.reason}"
    found = f"{measure_figures(measure)} on {count(measure.n, 'item')}"
    return "; ".join(filter(None, [found, measure_words.beside(key, measure)]))


def measure_figures(measure: Measure) -> str:
    return f"{measure.value:.2f}" + (
        "" if measure.low is None else f" ({measure.low:.2f} to {measure.high:.2f})"
    )


def is_pass_rate(key: str) -> bool:
    return key.partition(":")[0] in ("pass_rate", "pooled_pass_rate")


def pass_rates(result: Result) -> list[str]:
    """Production's, corrected for the judge's errors: in all, and for each slice that has enough labels."""
    found, scale = [], result.score.scale
    passing = f", where {scale.lowest_pass} or more is a pass" if scale.ordinal else ""
    for name, one in result.measures.items():
        part = name.partition(":")[2]
        if is_pass_rate(name) and one.value is not None:
            where = f" for {part}" if part else ""
            where += f" over the last {one.parts['months']:.0f} months" if "months" in one.parts else ""
            rate = f"{one.value:.0%} ({one.low:.0%} to {one.high:.0%})"
            by_judge = f"the judge says {one.parts['judge']:.0%}"
            found.append(f"pass rate{where}: {rate} by people's labels; {by_judge}{passing}")
    return found


def line_for(kappa: float, thresholds: Thresholds) -> float:
    """The threshold to show a kappa against."""
    return thresholds.rebuild if kappa < thresholds.rebuild else thresholds.recalibrate


def on(*criteria: str) -> str:
    """Such as " on tone, safe"; nothing for a judge with one scale."""
    return f" on {', '.join(named)}" if (named := list(filter(None, dict.fromkeys(criteria)))) else ""


def on_criterion(criterion: str) -> str:
    """For a sentence that is read by someone who may not know the name."""
    return f" on the criterion {criterion}" if criterion else ""


def result_title(result: Result, current_version: str | None) -> str:
    extra = " (extra run)" if result.kappa and not result.cycle else ""
    other = f", of version {result.version}" if current_version not in (None, result.version) else ""
    return f"{result.kind.words} {result.period}{on(result.criterion)}{extra}{other}"


def kappa_text(result: Result, thresholds: Thresholds) -> str:
    if result.kappa is None:
        return f"{'no kappa yet' if result.sound else 'inconclusive'}: {result.score.reason}"
    side = "under" if result.value < thresholds.recalibrate else "meets"
    far = f", and even under {thresholds.rebuild:.2f}" if result.value < thresholds.rebuild else ""
    exact = result.score.plain_kappa
    plain = "" if exact is None else f" ({exact:.2f} with no credit for near misses)"
    caveat = " (not a random or blind sample)" if result.kind is Kind.OUTSIDE else ""
    found = f"kappa {interval(result.kappa, thresholds)} on {count(result.score.n, 'item')}{plain}"
    if result.errs_on_what_applies:
        found += f", but {interval(result.estimate, thresholds)} {ON_WHAT_APPLIES}"
    return f"{found}, {side} the threshold of {thresholds.recalibrate:.2f}{far}{caveat}"


def kappa_name(result: Result) -> str:
    """Of the figure that the thresholds apply to."""
    return f"kappa {ON_WHAT_APPLIES}" if result.errs_on_what_applies else "kappa"


def what_little_shows(result: Result, thresholds: Thresholds) -> str:
    """Where failures are so rare that a batch can't place kappa, what it does show."""
    is_open = result.kappa and result.kappa.low < thresholds.recalibrate < result.kappa.high
    if not (is_open or result.had_nothing_to_show):
        return ""
    most = most_missed(result.score.scale, result.score.tally)
    if most is None:
        return ""
    shown = f"it misses a failure in at most {math.ceil(100 * most)} in 100 of the items that it passes"
    return f"Failures are too rare here for one batch to say much. It does show that {shown}."


def as_good_as_people(criterion: str, thresholds: Thresholds) -> str:
    return (
        f"Yet it is as good as a person{on_criterion(criterion)}: it agrees with your "
        f"reviewers about as well as each of them does "
        f"with the others. So {thresholds.recalibrate:.2f} may be out of anyone's reach until "
        f"the rubric is sharper."
    )


def comparison_text(comparison: Comparison) -> str:
    prices = [moves_text(comparison.worsens), losses_text(comparison)]
    return (
        f"kappa {gain(comparison.gain)} against {comparison.first} on {count(comparison.n, 'shared item')}: "
        f"{len(comparison.broken)} broke, {len(comparison.fixed)} were fixed"
    ) + "".join(f"; {price}" for price in prices if price)


def losses_text(comparison: Comparison) -> str:
    sought = {"fail_recall": "failures", "applicability": "items that the criterion doesn't apply to"}
    return ", and ".join(
        f"it misses {lost} {sought[name]} that {comparison.first} caught, and catches {won} that it missed"
        for name, (lost, won) in comparison.losses.items()
    )


def decision_text(decision: Decision, with_gain: bool = True) -> str:
    """Under the table of fixes, which has the gain, it need only name the fix."""
    text = f"{decision.action}{' (provisional)' if decision.provisional else ''}. {decision.why}"
    if not (fix := decision.fix):
        return text
    if with_gain:
        text += f" Kappa gains {gain(fix.gain)}, for {fix.extra_calls} extra calls per 100 items."
        text += f" With it, {moves_text(fix.mends)}." if fix.mends else ""
    text += f" It has a price: {moves_text(fix.worsens)}." if fix.worsens else ""
    return (
        f"{text} It was tested on {fix.n} items, none of which helped to make the fix that graded it. "
        f"Put this under the judge:\n{fix.config}"
    )


def fix_text(fix: Fix) -> str:
    """One row of the table of fixes, after its name."""
    state = "confirmed" if fix.confirmed else "worse" if fix.gain.high < 0 else "not confirmed"
    parts = [f"kappa {gain(fix.gain)}, {state}"]
    if fix.more_labels:
        parts.append(f"about {fix.more_labels} more labels would settle it")
    if fix.as_good_for_less:
        parts.append("as good for less")
    if fix.cost is not None and fix.cost_before is not None:
        parts.append(f"{dollars(fix.cost)} per 1,000 items, from {dollars(fix.cost_before)}")
    if fix.extra_calls:
        parts.append(f"{fix.extra_calls:+} calls per 100 items")
    parts += filter(None, map(moves_text, (fix.mends, fix.worsens)))
    parts += [
        f"read it in {path}" for key, path in fix.settings.get("mitigations", {}).items() if key == "guidance"
    ]
    return "; ".join(parts)


def moves_text(changes: Mapping[str, tuple[float, float]]) -> str:
    def said(name: str, before: float, after: float) -> str:
        measure, _, criterion = name.partition(".")
        if measure == "fail_recall":
            return f"it catches {after:.0%} of the failures{on(criterion)}, down from {before:.0%}"
        return f"“{measure_words.name(measure)}”{on(criterion)} goes from {before:.2f} to {after:.2f}"

    return ", and ".join(said(name, *change) for name, change in changes.items())


def dollars(amount: float) -> str:
    return (
        f"${amount:,.2f}"
        if amount >= 0.1 or not amount
        else f"${amount:.{1 - math.floor(math.log10(amount))}f}"
    )


def smallest_fall(fall: float) -> str:
    return f"this golden set and this judge's noise show a fall in kappa of about {fall:.2f} within 8 weeks"


def drift_text(drift: Drift | None) -> str:
    if not drift:
        return ""
    return (
        f"{drift.changed.effect:+.0f} changed verdicts (p = {drift.changed.p:.2g}) and "
        f"{drift.worse.effect:+.0f} errors (p = {drift.worse.p:.2g}) beyond the baseline's noise"
    )


def on_the_same_items(result: Result) -> str:
    """What a golden set's kappa says of other items, however often it is measured."""
    span = f"anywhere from {result.estimate.low:.2f} to {result.estimate.high:.2f}"
    return f"on the same items each time. On others like them it could score {span}."
