"""One plain account of a judge, which every message, the terminal and the report tell alike. Pure."""

from dataclasses import dataclass, replace

from calibration.alerts import rules
from calibration.alerts.account import Account, tally, telling_result
from calibration.alerts.advice import NOTHING, next_step, pipeline_step
from calibration.alerts.alert import Alert, Part
from calibration.alerts.diagnosis import ABOUT_PEOPLE, Diagnosis, accords, diagnose
from calibration.alerts.message import ADVICE, PATTERNS, Section
from calibration.alerts.rules.base import Step
from calibration.alerts.status import Status
from calibration.alerts.wording import as_good_as_people, month, on_criterion
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scales import about
from calibration.text import count, sentence, shorten

MAX_SUMMARY = 299

HEADLINES = {
    Level.WATCH: "a heads-up",
    Level.INVESTIGATE: "it has changed",
    Level.RECALIBRATE: "its scores are in doubt",
    Level.REBUILD: "don't rely on its scores",
}


@dataclass(frozen=True)
class Story:
    summary: str
    headline: str
    step: Step
    criterion: str = ""
    """The one that it is mostly about."""
    what_happened: str = ""
    """Where the summary does not say it all, as with the cause of a failure."""
    sure: str = ""
    figure: str = ""
    """Its kappa in a sentence, for where that is not in sight already."""
    diagnosis: Diagnosis | None = None
    flaws: str = ""
    patterns: str = ""
    also: tuple[str, ...] = ()
    clears: str = ""

    @property
    def sections(self) -> list[Section]:
        """What follows the summary."""
        parts = {
            "What happened": self.what_happened,
            "How sure": f"{self.sure} {self.figure}".strip(),
            "Likely cause": str(self.diagnosis or ""),
            "How it errs": self.flaws,
            PATTERNS: self.patterns,
            "Also": "\n".join(self.also),
            "What will clear it": self.clears,
            ADVICE: "" if self.step == NOTHING else self.step.advice,
        }
        return [Section(heading, text) for heading, text in parts.items() if text]


def story(judge: Status) -> Story:
    part = judge.worst_first[0]
    failures = [alert for alert in judge.alerts if not alert.level]
    blocking = [alert for alert in failures if alert.blocks and alert.bears_on(part.criterion)]
    told, also = _on_quality(judge, part), _on_other_criteria(judge, part)
    if lead := (blocking or ([] if part.worst else failures))[-1:]:
        if part.worst:
            also.insert(0, told.summary)
        told = _on_failure(judge, lead[0])
    others = [_aside(alert) for alert in failures if alert not in lead]
    also += [
        *_on_golden_set(judge),
        *_on_people(judge, told),
        *(as_good_as_people(one.criterion, one.thresholds) for one in judge.parts if one.as_good_as_people),
        *others,
        *_on_adjudication(judge),
        *_on_turns(judge),
    ]
    patterns = "\n".join(about(one.criterion, str(one)) for own in judge.worst_first for one in own.patterns)
    return replace(told, summary=shorten(told.summary, MAX_SUMMARY), patterns=patterns, also=tuple(also))


def subject_of(alert: Alert) -> str:
    """What an alert says, in a few plain words."""
    if not alert.level:
        return _in_brief(alert)
    return rules.QUALITY[alert.rule].subject(alert.kind) + on_criterion(alert.criterion)


def _in_brief(failure: Alert) -> str:
    return rules.PIPELINE[failure.rule].what_happened(failure) + on_criterion(failure.criterion)


def _aside(failure: Alert) -> str:
    advice = f" {pipeline_step(failure).advice}" if failure.blocks else ""
    return f"{sentence(_in_brief(failure))} {sentence(failure.detail)}{advice}"


def _on_quality(judge: Status, part: Status) -> Story:
    step, worst, level = next_step(judge), part.worst, part.level
    if not judge.judge:
        return Story("judgewatch is working again.", "working again", NOTHING)
    if not judge.setup.watched:
        return Story(f"{judge.judge} is no longer watched.", "no longer watched", NOTHING)
    if not level:
        earlier = f"When it was last measured, {subject_of(worst)}." if worst else ""
        return Story(_why_unknown(part), "not measured", step, part.criterion, what_happened=earlier)
    if not worst:
        return Story(_all_well(judge), "all is well", step)
    shown = Account(part, worst)
    return Story(
        shown.summary,
        HEADLINES[level],
        step,
        worst.criterion,
        sure=shown.how_sure,
        figure=shown.figure,
        diagnosis=None if shown.is_mending or shown.is_unproven else diagnose(judge),
        flaws=" ".join(sentence(flaw.symptom) for flaw in part.flaws if flaw.symptom not in shown.summary),
        clears=shown.what_clears_it,
    )


def _on_failure(judge: Status, failure: Alert) -> Story:
    """A failure leads if it stops the watch, or if there is nothing else to tell."""
    name, what = judge.judge or "judgewatch", _in_brief(failure)
    if failure.blocks and judge.judge:
        work = failure.scope.kind.one if failure.scope.kind else "daily follow-up"
        whole = f"{name} is not fully watched: its {work} failed{on_criterion(failure.criterion)}."
    else:
        whole = f"For {name}, {what}."
    level = {
        None: "Whether it agrees with your reviewers is not known.",
        Level.OK: "When last measured, it agreed with your reviewers.",
        Level.WATCH: "When last measured, it was in slight doubt.",
        Level.RECALIBRATE: "Its scores were already in doubt, and still are.",
        Level.REBUILD: "You still should not rely on its scores.",
    }.get(judge.level, "An earlier alert about it is still open.")
    summary = f"{whole} {level}" if judge.judge else whole
    return Story(summary, what, next_step(judge), failure.criterion, what_happened=failure.detail)


def _all_well(judge: Status) -> str:
    parts = judge.parts
    last = telling_result(judge.worst_first[0])
    assert last
    agrees = f"{judge.judge} agrees with your reviewers"
    if last.date < Kind.SPOT_CHECK.previous_start(judge.today):
        agrees = (
            f"When last checked, in {month(last.date, judge.today)}, {judge.judge} agreed with your reviewers"
        )
    if len(parts) > 1:
        return f"{agrees} on all {len(parts)} criteria."
    return f"{agrees}. {sentence(tally(last))}"


def _why_unknown(part: Status) -> str:
    lead = f"It is not known whether {part.judge} agrees with your reviewers{on_criterion(part.criterion)}"
    if part.golden_is_unmeasured:
        return f"{lead}: its golden set has changed, and today's set is not measured yet."
    if any(one.had_nothing_to_show and part.is_recent(one) for one in part.results):
        return f"{lead}: people gave its whole last batch one label, so nothing put it to the test."
    if own := part.blind_results:
        last = max(one.date for one in own)
        return f"{lead}: it was last measured on {last}, {count((part.today - last).days // 7, 'week')} ago."
    if any(one.kappa and one.kind is not Kind.OUTSIDE for one in part.results):
        return f"{lead}: it was changed, and the new version has no result yet."
    if any(one.kappa for one in part.results):
        return f"{lead}: its only labels were made elsewhere, perhaps with its verdicts in sight."
    needs_people = part.awaits_labels or not part.setup.can_be_called
    if needs_people and part.next_turn and not part.batches:
        return f"{lead}: it is waiting for its turn with them."
    awaits_people = needs_people and part.batches
    return f"{lead}: {'too few of its items have labels yet' if awaits_people else 'it has no result yet'}."


def _on_golden_set(judge: Status) -> list[str]:
    if not (judge.level and judge.golden_is_unmeasured):
        return []
    return ["Its golden set has changed. Today's set is not measured until the next canary."]


def _on_other_criteria(judge: Status, part: Status) -> list[str]:
    others = [other for other in judge.worst_first if other.criterion != part.criterion]
    own = [other for other in others if other.worst and other.worst.criterion]
    return [_on_quality(other, other).summary for other in own]


def _on_people(judge: Status, told: Story) -> list[str]:
    """Whatever else is wrong or right, labels on which people differ are worth a word."""
    named = told.diagnosis and told.diagnosis.cause in ABOUT_PEOPLE
    return [
        sentence(f"{accord}{on_criterion(part.criterion)}, so their labels are a poor yardstick")
        for part in judge.parts
        for accord in accords(part)
        if accord.is_poor and not (named and told.diagnosis and str(accord) in told.diagnosis.evidence)
    ]


def _on_turns(judge: Status) -> list[str]:
    if not judge.next_turn:
        return []
    last = "People have not yet checked its live traffic."
    if checked := [one for one in judge.results if one.kappa and one.batch]:
        newest = max(checked, key=lambda one: one.date)
        whose = "its" if judge.is_todays(newest) else "an earlier version's"
        last = f"People last checked {whose} live traffic in {newest.date:%B %Y}."
    turn = f"It takes turns for their time, and its next batch is expected in {judge.next_turn:%B %Y}."
    return [f"{last} {turn}"]


def _on_adjudication(judge: Status) -> list[str]:
    last = judge.last_batch(Kind.EXPERT_REVIEW)
    if not last or not (left := judge.to_adjudicate.get(last.id)):
        return []
    if any(alert.scope.part is Part.ADJUDICATION for alert in judge.alerts):
        return []
    by_when = f" by {last.settle_by}" if last.split_on else ""
    return [
        f"The experts differ on {count(left, 'item')}. Have someone give the final labels in "
        f"{last.folder}/adjudication.html or .xlsx{by_when}."
    ]
