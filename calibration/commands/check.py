"""Tries everything that a cycle depends on, and records no result."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from urllib.parse import urlsplit

from calibration.alerts import wording
from calibration.alerts.alert import PROJECT
from calibration.alerts.message import Message
from calibration.commands.review_cost import ReviewCost, on_groups, review_cost
from calibration.config import SLACK, Channel, JudgeConfig
from calibration.cycles import drawing, retirement
from calibration.cycles.golden_set import checked_golden
from calibration.cycles.workspace import Workspace
from calibration.errors import ConfigError, JudgewatchError, NoTraffic
from calibration.inputs.golden import GoldenSet
from calibration.inputs.items import Item, excerpt, keyed, render
from calibration.judges import runner
from calibration.judges.calls import Answer
from calibration.judges.judge import Judge, params_of, runs_elsewhere
from calibration.judges.pace import paces
from calibration.judges.starter import is_starter
from calibration.notify import channels
from calibration.notify.sending import Envelope, NotSent
from calibration.periods import Kind, next_firing
from calibration.project import IDLE
from calibration.review import sampling
from calibration.scales import INVALID, about, listed
from calibration.scoring import passes
from calibration.scoring.batch import BatchItem
from calibration.secrets import secret_address
from calibration.text import count, either

OK, WARNING, FAILED = "ok", "warning", "failed"
ROWS_SHOWN = 3


@dataclass(frozen=True)
class Finding:
    subject: str
    state: str
    text: str
    exit_status: int = 0


def check(space: Workspace, names: list[str], send_test: bool) -> tuple[list[Finding], ReviewCost]:
    trials: dict[str, Sequence[BatchItem]] = {}
    found = list(_judges(space, names, trials))
    config = space.project.config
    cost = review_cost(config, trials)
    found += [Finding("review", OK, str(cost))] if config.groups else []
    found += [Finding("review", WARNING, advice) for advice in on_groups(config, trials)]
    return [*found, *_surroundings(space, names, send_test)], cost


def _judges(space: Workspace, names: list[str], trials: dict[str, Sequence[BatchItem]]) -> Iterator[Finding]:
    """Each one's trial draw is added to `trials`."""
    config = space.project.config
    yield Finding("config", OK, f"{count(len(config.judges), 'judge')}, times in {config.timezone}")
    for name in names:
        try:
            yield from _judge(space, space.judge(name), trials)
        except JudgewatchError as error:
            yield Finding(name, FAILED, str(error), error.exit_status)
    for name in space.project.idle:
        yield Finding(name, WARNING, f"it {IDLE}")


def _surroundings(space: Workspace, names: list[str], send_test: bool) -> Iterator[Finding]:
    config = space.project.config
    every = [pair for name in (PROJECT, *names) for pair in space.destinations.of(name).items()]
    for name, channel in {one.audience: (name, one) for name, one in every}.values():
        yield _channel(name, channel, send_test)
    if not space.destinations.of(PROJECT):
        yield Finding(SLACK, WARNING, "no channel is set up, so alerts are only printed and stored")
    if variable := config.heartbeat_url_env:
        yield _variable("heartbeat", lambda: secret_address(variable) and variable)
    runs = (f"{name} {next_firing(cron, space.now):%Y-%m-%d %H:%M}" for name, cron in config.schedules)
    yield Finding("schedule", OK, f"next runs, once a scheduler is running: {', '.join(runs)}")


def _judge(space: Workspace, judge: Judge, trials: dict[str, Sequence[BatchItem]]) -> Iterator[Finding]:
    name, config = judge.name, judge.config
    golden = checked_golden(space, judge) if config.golden_set else None
    sent = f", params {params_of(config)}" if params_of(config) else ""
    has = f"; golden set {golden.version} has {count(len(golden.items), 'item')}" if golden else ""
    yield Finding(name, OK, f"version {judge.version}{sent}{has}")
    if golden:
        if golden.raters and config.golden_set and config.golden_set.raters is None:
            voters = ", ".join(golden.raters)
            yield Finding(name, OK, f"the raters are {voters}; if one is not a person, set golden_set.raters")
        advice = [*golden.advice(judge.scales), *judge.on_unread_columns(golden.items)]
        yield from (Finding(name, WARNING, text) for text in advice)
        for item in golden.items[:ROWS_SHOWN]:
            labels = {
                criterion: "/".join(item.labels(criterion))
                for criterion in judge.criteria
                if item.labels(criterion)
            }
            yield Finding(name, OK, f"golden item {item.id}: {excerpt(item.fields)} | label {listed(labels)}")
    yield from (
        Finding(name, WARNING, about(one, scale.doubt)) for one, scale in judge.scales.items() if scale.doubt
    )
    if config.allow_floating_model:
        yield Finding(name, WARNING, "allow_floating_model is set, so the provider may change this judge")
    yield from _keys_sent(judge)
    families = [member.family for member in judge.members]
    if len(set(families)) < len(families):
        yield Finding(name, WARNING, "some members share a model family, and so its biases")
    on_traffic = list(_traffic(space, judge, trials)) if config.traffic else []
    drawn = [Item(one.id, one.fields) for one in trials.get(name, ())]
    if not config.can_be_called:
        yield Finding(name, OK, runs_elsewhere(name))
    elif golden := golden or _stand_in(space, judge, drawn):
        yearly = yield from _calls(judge, golden)
        yield from _live(space, judge, golden, yearly)
        yield from _smallest_falls(space, judge)
    yield from on_traffic


def _stand_in(space: Workspace, judge: Judge, drawn: list[Item]) -> GoldenSet | None:
    """For a judge with no golden set: its first batch, or the one that would be drawn today."""
    with suppress(NoTraffic):
        return checked_golden(space, judge)
    items = tuple(keyed(drawn, judge.reads))
    return GoldenSet("the first batch", "", {}, items, ()) if items else None


def _keys_sent(judge: Judge) -> Iterator[Finding]:
    """Where a server that is not the provider's is sent a key, or none, without the config saying so."""
    configs = [one.config for one in (judge, *judge.members)]
    rewriters = [config.mitigations.paraphrase for config in configs]
    repair = judge.config.repair
    for endpoint in filter(None, [*configs, *rewriters, *repair.models, repair.writer]):
        key = endpoint.variable("API_KEY")
        if endpoint.is_providers_own or endpoint.api_key_env or not os.environ.get(key):
            continue
        host = urlsplit(endpoint.address or "").hostname
        if endpoint.key_variable:
            text = f"{key} is sent to {host}, as {endpoint.variable('BASE_URL')} says"
            yield Finding(judge.name, WARNING, f"{text}. Set api_key_env to confirm that, or to send another")
        else:
            yield Finding(judge.name, OK, f"{host} is sent no key; if it needs one, set api_key_env")


def _traffic(space: Workspace, judge: Judge, trials: dict[str, Sequence[BatchItem]]) -> Iterator[Finding]:
    name, kept_days = judge.name, space.project.config.keep_text_days
    if kept_days and kept_days <= judge.config.review.due_days:
        yield Finding(name, WARNING, "keep_text_days erases a batch before review.due_days have passed")
    for other, config in space.project.config.judges.items():
        if (
            other != name
            and config.traffic == judge.config.traffic
            and _scores(config, other) == _scores(judge.config, name)
        ):
            yield Finding(
                name, WARNING, f"{other} has the same traffic, but only one judge gave those verdicts"
            )
    sampler = drawing.sampler(space, name)
    try:
        (sample,) = sampling.draw([sampler], Kind.SPOT_CHECK, seed="check")
    except JudgewatchError as error:
        broken = error.exit_status == 2
        yield Finding(name, FAILED, str(error), 2) if broken else Finding(name, WARNING, str(error))
    else:
        batch, items = sample.batch, sample.items
        trials[name] = items
        rows = count(batch.rows, "row")
        unread = sampler.on_unread_columns()
        notes = [note for note in batch.notes if note not in unread]
        yield Finding(name, OK, "; ".join([f"traffic has {rows} to draw from", *notes]))
        yield from (Finding(name, WARNING, f"in the traffic, {note}") for note in unread)
        for one in items[:: len(items) // ROWS_SHOWN][:ROWS_SHOWN]:
            yield Finding(
                name, OK, f"traffic row {one.id}: {excerpt(one.fields)} | verdict {listed(one.verdicts)}"
            )
        if unasked := [criterion for criterion in judge.criteria if not batch.question(criterion)]:
            yield Finding(
                name,
                WARNING,
                f"traffic has too few usable verdicts on {either(unasked)} to ask about it",
            )
        if caveat := batch.caveat(judge.version):
            yield Finding(name, WARNING, f"if it were drawn today, {caveat}")


def _scores(config: JudgeConfig, name: str) -> object:
    return config.traffic and config.traffic.source and config.traffic.score_names(name, config.measured)


def _calls(judge: Judge, golden: GoldenSet) -> Generator[Finding, None, int]:
    """Returns the calls a year."""
    weekly = passes.canary(judge, golden).requests()
    quarterly = passes.requests(passes.recalibration(judge, golden))
    first = weekly * judge.config.baseline_runs
    yearly = first + 51 * weekly + 4 * quarterly
    parts = f"{first:,} for the first canary, then {weekly:,} a week and {quarterly:,} a quarter"
    yield Finding(judge.name, OK, f"about {yearly:,} calls a year: {parts}")
    passes.within_budget(judge, max(first, quarterly))
    return yearly


def _smallest_falls(space: Workspace, judge: Judge) -> Iterator[Finding]:
    canaries = space.history(judge.name).series(Kind.CANARY).of(judge.version)
    for criterion in judge.criteria:
        last = canaries.on(criterion).newest
        if last and (fall := last.canary.smallest_fall):
            yield Finding(judge.name, OK, about(criterion, wording.smallest_fall(fall)))
    if not canaries.newest:
        yield Finding(
            judge.name,
            OK,
            "its first canary will show how much its verdicts vary, and so how small a fall can be seen",
        )


def _live(space: Workspace, judge: Judge, golden: GoldenSet, yearly: int) -> Iterator[Finding]:
    """The same call twice, since a gateway's cache gives itself away by repeating the response's id."""
    calls = passes.canary(judge, golden).lacking()
    sizes = [sum(len(render(cell)) for cell in one.fields.values()) for one in calls]
    usual = fmean(sizes)
    call = [calls[min(range(len(calls)), key=lambda at: abs(sizes[at] - usual))]]

    def answer() -> Answer:
        return next(iter(list(runner.run(judge, call, paces(space.project))))).answer

    name, first = judge.name, answer()
    if unread := [
        criterion for criterion in judge.criteria if first.verdicts.get(criterion, INVALID) == INVALID
    ]:
        yield Finding(name, FAILED, f"a live call gave no verdict{wording.on(*unread)}: {first.problem}", 2)
        return
    yield Finding(name, OK, f"a live call gave the verdict {listed(first.verdicts)}")
    if first.cost is not None:
        cost = wording.dollars(first.cost * yearly / judge.requests_per_call)
        yield Finding(name, OK, f"about {cost} a year, going by that call on an item of average length")
    elif first.input_tokens + first.output_tokens:
        yield Finding(name, OK, "its price is not known; set price to see the cost in dollars")
    yield from _unseen(judge, first) if judge.config.function else ()
    if first.response_id == answer().response_id is not None:
        yield Finding(
            name,
            WARNING,
            "the same response came back twice: a gateway's cache would hide drift. Turn it off",
        )
    if judge.config.chat and first.model != judge.config.model:
        served = (
            f"is served as {first.model}: pin that name, if it is a snapshot"
            if first.model
            else "is not named in replies"
        )
        yield Finding(name, WARNING, f"model {judge.config.model} {served}")
    if not (notice := retirement.notice(judge, space.today)):
        yield Finding(name, OK, "the provider doesn't say when it will retire the model")
    elif notice.warning:
        yield Finding(name, WARNING, notice.warning)


def _unseen(judge: Judge, answer: Answer) -> Iterator[Finding]:
    """What a function has to report itself."""
    if is_starter(judge.config.function, judge.config.model):
        return
    if not answer.model:
        lack = "it doesn't say which model answered, so a swap shows only in its verdicts"
        yield Finding(
            judge.name, WARNING, f'{lack}. Have it return {{"verdict": …, "model": response.model}}'
        )
    if answer.cost is None and not answer.input_tokens + answer.output_tokens:
        remedy = 'Have it return "cost" in dollars, or "input_tokens" and "output_tokens" with price set'
        yield Finding(judge.name, WARNING, f"its cost is unseen. {remedy}")


def _channel(name: str, channel: Channel, send_test: bool) -> Finding:
    found = _variable(name, lambda: channels.check(channel))
    if not send_test or found.state != OK:
        return found
    test = Message("judgewatch: a test", summary="This is a test. Alerts will arrive here.")
    try:
        channels.post(channel, test, Envelope(incident="judgewatch-test"))
    except NotSent as failure:
        return Finding(name, FAILED, f"the test message was not sent: {failure}", 4)
    return replace(found, text="a test message was sent")


def _variable(subject: str, checked: Callable[[], str]) -> Finding:
    """`checked` gives the name of a variable, once it has read it."""
    try:
        return Finding(subject, OK, f"{checked()} is set")
    except ConfigError as error:
        return Finding(subject, FAILED, str(error), 2)
