"""The keys of judgewatch.yaml."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import combinations
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from calibration.errors import ConfigError, suggest
from calibration.periods import disputed, first_firing
from calibration.scales import UNNAMED, Scale
from calibration.text import column_key, either, fold

MAX_CRITERIA = 12
SLACK = "slack"


def _matching(pattern: str, expected: str) -> AfterValidator:
    # The message leaves the value out: it may be a secret pasted in the wrong place.
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must be {expected}")
        return value

    return AfterValidator(check)


def _cron(value: str) -> str:
    try:
        first_firing(value, date(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(f'"{value}" is not a cron schedule ({error})') from None
    if why := disputed(value):
        raise ValueError(f'"{value}" would not run alike under every scheduler: {why}')
    return value


def _zone(value: str) -> str:
    with suppress(KeyError, OSError, ValueError):
        return ZoneInfo(value).key
    for zone in available_timezones():
        if fold(zone) == fold(value):
            return zone
    raise ValueError(f'"{value}" is not a time zone such as UTC or Europe/Paris')


def _regex(value: str) -> str:
    try:
        groups = re.compile(value).groups
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if not groups:
        raise ValueError("needs a (group) around the verdict")
    return value


def _path_alone(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


def _flattened(columns: object) -> object:
    """`label: {tone: x}` is `label.tone: x`."""
    if not isinstance(columns, dict):
        return columns
    flat: dict[str, object] = {}
    for ours, theirs in columns.items():
        nested = isinstance(theirs, dict)
        flat |= {f"{ours}.{name}": own for name, own in theirs.items()} if nested else {ours: theirs}
    return flat


ColumnMap = Annotated[dict[str, str], BeforeValidator(_flattened)]
Cron = Annotated[str, AfterValidator(_cron)]
Name = Annotated[
    str, _matching(r"\w([\w .@+-]{0,62}\w)?", "a short name: letters, digits, spaces, . @ + - _")
]
JudgeName = Annotated[str, _matching(r"\w([\w.-]{0,62}\w)?", "a short name of letters, digits, . - and _")]
CriterionName = Annotated[
    str, _matching(r"[^\W_]([\w -]{0,38}[^\W_])?", "a short name of letters, digits, spaces, - and _")
]
Variable = Annotated[str, _matching(r"[A-Za-z_]\w*", "the name of an environment variable, not its value")]
SlackId = Annotated[str, _matching(r"[UWS][A-Z0-9]+", "a Slack member or group id, such as U024BE7LH")]
Url = Annotated[str, _matching(r"https?://\S+", "an address that starts with http:// or https://")]
Function = Annotated[str, _matching(r"[\w.]+:\w+", "module:name")]
Order = Literal["both", "random", "fixed"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{key}"; {suggest(key, list(cls.model_fields))}')
        return data


class ScaleConfig(Section):
    kind: Literal["pairwise", "categorical", "ordinal"]
    ties: bool = True
    labels: tuple[str, ...] = ("PASS", "FAIL")
    min: int = 1
    max: int = 5
    not_applicable: str | None = None

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        own = {"pairwise": {"ties"}, "categorical": {"labels"}, "ordinal": {"min", "max"}}[self.kind]
        if foreign := self.model_fields_set - own - {"kind", "not_applicable"}:
            raise ValueError(f"{min(foreign)} does not apply to kind {self.kind}")
        if fold(self.not_applicable or "") in ("true", "false", "yes", "no"):
            raise ValueError("not_applicable takes the word that people and the judge use, such as N/A")
        return self

    def build(self) -> Scale:
        if self.kind == "pairwise":
            scale = Scale.of_pairs(self.ties)
        elif self.kind == "ordinal":
            scale = Scale.of_range(self.min, self.max)
        else:
            scale = Scale(self.kind, self.labels)
        return replace(scale, not_applicable=self.not_applicable)


class VerdictConfig(Section):
    pattern: Annotated[str, AfterValidator(_regex)] | None = None
    json_field: str | None = None
    aliases: dict[str, str] = {}
    cuts: tuple[float, ...] = ()
    range: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _one_reader(self) -> Self:
        if self.pattern and self.json_field:
            raise ValueError("give pattern or json_field, not both")
        return self


class SlackConfig(Section):
    webhook_url_env: Variable | None = None
    bot_token_env: Variable | None = None
    channel: str | None = None
    api_url: Url = "https://slack.com/api/"
    mention: tuple[SlackId, ...] = ()
    item_text: bool = True
    digest: bool = False

    def over(self, project: "SlackConfig | None") -> "SlackConfig":
        """A judge's own block, completed from the project's."""
        own = self.model_dump(exclude_unset=True)
        if self.webhook_url_env or self.bot_token_env:
            own = {"webhook_url_env": None, "bot_token_env": None} | own
        return project.model_copy(update=own) if project else self

    @property
    def audience(self) -> tuple[str | None, str | None]:
        """Differs between two settings if other people would read their messages."""
        return self.webhook_url_env, None if self.webhook_url_env else self.channel

    def check(self) -> None:
        if self.webhook_url_env and self.bot_token_env:
            raise ValueError("slack takes webhook_url_env or bot_token_env, not both")
        if not self.webhook_url_env and not (self.bot_token_env and self.channel):
            raise ValueError("slack needs webhook_url_env, or bot_token_env and channel")


class NotifyConfig(Section):
    """A channel other than Slack."""

    url_env: Variable | None = None
    webhook_url_env: Variable | None = None
    min_level: Literal["ok", "watch", "investigate", "recalibrate", "rebuild"] = "ok"
    item_text: bool | None = None

    @property
    def audience(self) -> str:
        return self.url_env or self.webhook_url_env or ""

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.url_env) == bool(self.webhook_url_env):
            raise ValueError("give url_env for an Apprise URL, or webhook_url_env for JSON, and only one")
        return self


Channel = SlackConfig | NotifyConfig
Notify = Annotated[
    tuple[NotifyConfig, ...], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)
]


class Price(Section):
    """In dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Endpoint(Section):
    """A model, and how to reach it."""

    provider: Literal["openai", "anthropic", "python", "panel", "none"] = "openai"
    model: str | None = None
    allow_floating_model: bool = False
    base_url: Url | None = None
    api_key_env: Variable | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, Variable] = {}
    query_params: dict[str, str] = {}
    served_model_header: str | None = None
    params: dict[str, Any] = {}
    timeout_seconds: float = Field(default=60, gt=0)
    price: Price | None = None

    @property
    def chat(self) -> bool:
        return self.provider in ("openai", "anthropic")

    @property
    def key_variable(self) -> str:
        return self.api_key_env or f"{self.provider.upper()}_API_KEY"

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if self.chat and not self.model:
            raise ValueError(f"provider {self.provider} needs a model")
        if "latest" in re.split(r"[^a-z]+", (self.model or "").lower()) and not self.allow_floating_model:
            raise ValueError(
                f'model "{self.model}" floats: the provider changes it without notice. '
                "Pin a dated snapshot, or set allow_floating_model: true"
            )
        if reserved := self.params.keys() & {"model", "messages", "stream"}:
            raise ValueError(f"params can't set {min(reserved)}")
        return self


class Mitigations(Section):
    reason_first: bool = False
    length_neutral: bool = False
    format_neutral: bool = False
    strip_markdown: bool = False
    hide_names: bool = False
    examples: tuple[str, ...] = ()
    paraphrase: Endpoint | None = None
    remap: dict[str, str | dict[str, str]] = {}
    guidance: str | None = None


class Repair(Section):
    """What the fix finder may use."""

    models: tuple[Endpoint, ...] = Field(default=(), max_length=8)
    writer: Endpoint | None = None


class Origin(Section):
    """Where rows come from: files, or another tool's export or API."""

    path: str | None = None
    columns: ColumnMap = {}
    source: Literal["langfuse", "mlflow", "phoenix", "label_studio", "promptfoo", "inspect"] | None = None
    url: Url | None = None
    project: str | None = None
    score: str | dict[str, str] | None = None
    user_env: Variable | None = None
    key_env: Variable | None = None

    @property
    def title(self) -> str:
        return self.path or (f"{self.source} at {self.url}" if self.url else "the traffic query")

    def score_names(self, judge: str, criteria: Iterable[str]) -> dict[str, str]:
        """By criterion, the name under which the source keeps its scores."""
        named = self.score if isinstance(self.score, dict) else dict.fromkeys(criteria, self.score or "")
        return {criterion: named.get(criterion) or criterion or judge for criterion in criteria}

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        ways = [key for key in ("path", "query", "url") if key in type(self).model_fields]
        if sum(bool(getattr(self, key)) for key in ways) != 1:
            raise ValueError(f"give {either(ways)}, and only one")
        if self.source and not (self.path or self.url):
            raise ValueError("source goes with path or url")
        if not self.source and (
            stray := self.model_fields_set & {"url", "project", "score", "user_env", "key_env"}
        ):
            raise ValueError(f"{min(stray)} needs source, which names the tool")
        if self.url and self.source not in ("langfuse", "mlflow", "phoenix"):
            raise ValueError(f"{self.source} is read from an export: give path in place of url")
        if self.url and re.search(r"^\w+://[^/]*@|\?", self.url):
            raise ValueError("url takes no password or query: name the secret's variable in key_env")
        return self


class GoldenConfig(Origin):
    raters: tuple[str, ...] | None = None


class TrafficConfig(Origin):
    query: str | None = None
    slices: tuple[str, ...] = Field(default=(), max_length=8)

    @property
    def has_labels(self) -> bool:
        """Whether the config says that people label in the same place."""
        return bool(self.source) or any(column_key(name).startswith("label") for name in self.columns)


class ReviewConfig(Section):
    size: int = Field(default=90, ge=50, le=100)
    reviewers: tuple[Name, ...] = Field(default=("reviewer",), min_length=1)
    overlap: float = Field(default=0.2, ge=0, le=1)
    due_days: int = Field(default=10, ge=1, le=90)
    experts: tuple[Name, ...] = ()
    show: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _distinct_people(self) -> Self:
        for people in (self.reviewers, self.experts):
            if len({name.casefold() for name in people}) < len(people):
                raise ValueError("a name is listed twice")
        return self


class Thresholds(Section):
    recalibrate: float = Field(default=0.60, gt=0, lt=1)
    rebuild: float = Field(default=0.40, ge=0, lt=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.rebuild >= self.recalibrate:
            raise ValueError("rebuild must be lower than recalibrate")
        return self


@dataclass(frozen=True)
class Criterion:
    """One question that a judge answers."""

    name: str
    scale: Scale
    verdict: VerdictConfig
    thresholds: Thresholds
    rubric: str = ""
    """Its own text, beside the judge's. It is filled in when the judge's files are read."""
    remap: Mapping[str, str] = field(default_factory=dict)

    def remapped(self, verdict: str) -> str:
        return self.remap.get(verdict, verdict)


class CriterionConfig(Section):
    """What it leaves out comes from the judge, key by key."""

    scale: ScaleConfig
    rubric: str | None = None
    verdict: VerdictConfig = Field(default_factory=VerdictConfig)
    label_aliases: dict[str, str] = {}
    thresholds: dict[Literal["recalibrate", "rebuild"], float] = {}

    def build(self, name: str, judge: "JudgeConfig") -> Criterion:
        scale, own = self.scale.build(), self.verdict.model_dump(exclude_unset=True)

        def fitting(aliases: dict[str, str]) -> dict[str, str]:
            return {word: label for word, label in aliases.items() if not name or scale.read(label)}

        shared: dict[str, object] = {"aliases": fitting(judge.verdict.aliases)}
        if own.keys() & {"pattern", "json_field"}:
            shared |= dict.fromkeys(("pattern", "json_field"))
        elif name and judge.verdict.json_field:
            own["json_field"] = f"{judge.verdict.json_field}.{name}"
        verdict = judge.verdict.model_copy(update=shared | own)
        reading = replace(
            scale,
            aliases=verdict.aliases,
            cuts=verdict.cuts,
            score_range=verdict.range,
            label_aliases=fitting(judge.label_aliases) | self.label_aliases,
        )
        thresholds = Thresholds(**(dict(judge.thresholds) | self.thresholds))
        remap = judge.mitigations.remap.get(name, {}) if name else judge.mitigations.remap
        return Criterion(name, reading, verdict, thresholds, remap=_remap(remap, scale))


def _remap(given: str | Mapping[str, object], scale: Scale) -> dict[str, str]:
    """In the scale's own spelling, and without the verdicts that stay as they are."""
    if isinstance(given, str):
        raise ConfigError("remap takes a map of verdicts, such as {1: 2, 2: 3}")
    if given and scale.pairwise:
        raise ConfigError("remap doesn't apply to a pairwise scale")
    if strays := [
        word for pair in given.items() for word in pair if scale.read(str(word)) not in scale.labels
    ]:
        raise ConfigError(f'remap has "{strays[0]}", which is not {either(scale.labels)}')
    pairs = ((str(scale.read(said)), str(scale.read(str(meant)))) for said, meant in given.items())
    return {said: meant for said, meant in sorted(pairs) if said != meant}


class JudgeConfig(Endpoint):
    scale: ScaleConfig | None = None
    criteria: dict[CriterionName, CriterionConfig] = {}
    function: Function | None = None
    version_files: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    family: str | None = None
    concurrency: int = Field(default=8, ge=1, le=512)
    requests_per_minute: float | None = Field(default=None, gt=0)
    max_calls: int = Field(default=10_000, ge=1)
    rubric: str | None = None
    prompt: str | None = None
    system_prompt: str | None = None
    verdict: VerdictConfig = Field(default_factory=VerdictConfig)
    label_aliases: dict[str, str] = {}
    order: Order = "both"
    mitigations: Mitigations = Field(default_factory=Mitigations)
    golden_set: Annotated[GoldenConfig | None, BeforeValidator(_path_alone)] = None
    baseline_runs: int = Field(default=5, ge=1, le=12)
    thresholds: Thresholds = Field(default_factory=Thresholds)
    auto_recalibrate: bool = True
    repair: Repair = Field(default_factory=Repair)
    traffic: Annotated[TrafficConfig | None, BeforeValidator(_path_alone)] = None
    review: ReviewConfig = Field(default_factory=ReviewConfig)
    slack: SlackConfig | None = None
    notify: Notify = ()

    @cached_property
    def measured(self) -> dict[str, Criterion]:
        """Its criteria by name, each with what it takes from the judge. `scale` gives one, unnamed."""
        declared = {UNNAMED: CriterionConfig(scale=self.scale)} if self.scale else self.criteria
        found = {}
        for name, own in declared.items():
            try:
                found[name] = own.build(name, self)
            except (ConfigError, ValidationError) as error:
                cause = str(error) if isinstance(error, ConfigError) else error.errors()[0]["msg"]
                where = f"criterion {name}: " if name else ""
                raise ValueError(where + cause.removeprefix("Value error, ")) from None
        return found

    @property
    def watched(self) -> bool:
        """A panel's member need not be, nor a candidate for `compare`."""
        return bool(self.golden_set or self.traffic)

    @property
    def can_be_called(self) -> bool:
        return self.provider != "none"

    @property
    def scales(self) -> dict[str, Scale]:
        return {name: criterion.scale for name, criterion in self.measured.items()}

    def grades_like(self, other: "JudgeConfig") -> bool:
        ours, theirs = (
            {name: (s.kind, s.options) for name, s in one.scales.items()} for one in (self, other)
        )
        return ours == theirs

    @model_validator(mode="after")
    def _criteria_fit_together(self) -> Self:
        names = list(self.criteria)
        if self.scale and names:
            raise ValueError(f"scale can't stand beside criteria; give {names[0]} and each other its own")
        if not self.scale and not names:
            raise ValueError("needs a scale, or criteria")
        if len(names) > MAX_CRITERIA:
            raise ValueError(f"criterion {names[MAX_CRITERIA]} is past the limit of {MAX_CRITERIA} criteria")
        for first, second in combinations(self.measured.values(), 2):
            both, reader = f"criteria {first.name} and {second.name}", first.verdict
            if first.scale.form != second.scale.form:
                raise ValueError(f"{both} can't share a call: one is pairwise, and the other is not")
            if column_key(first.name) == column_key(second.name):
                raise ValueError(f"{both} differ only in case or punctuation")
            same_place = (reader.pattern, reader.json_field) == (
                second.verdict.pattern,
                second.verdict.json_field,
            )
            if same_place and (reader.pattern or reader.json_field):
                raise ValueError(
                    f"{both} would read the same verdict; give each its own pattern or json_field"
                )
        for word, label in (self.verdict.aliases | self.label_aliases).items():
            if not any(
                scale.read(label) or word in scale.for_people.aliases for scale in self.scales.values()
            ):
                raise ValueError(f'alias "{word}" points to "{label}", which no criterion has')
        return self

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        if (self.provider == "python") != bool(self.function):
            raise ValueError("function: module:name goes with provider: python, and only with it")
        if (self.provider == "panel") != (len(set(self.members)) >= 2):
            raise ValueError("members, two judges or more, go with provider: panel, and only with it")
        bare = [f"criterion {name} " for name, own in self.criteria.items() if not own.rubric]
        if self.chat and not (self.rubric or self.prompt) and (bare or self.scale):
            raise ValueError(
                f"{''.join(bare[:1])}needs a rubric for the built-in prompt, or a prompt of its own"
            )
        if not self.can_be_called and not self.traffic:
            raise ValueError(
                "provider none needs traffic, since the judge's verdicts can come from nowhere else"
            )
        for origin in filter(None, (self.golden_set, self.traffic)):
            if isinstance(origin.score, dict) and (unknown := origin.score.keys() - self.criteria.keys()):
                raise ValueError(f'score is given for "{min(unknown)}", which is no criterion')
            if isinstance(origin.score, str) and len(self.criteria) > 1:
                raise ValueError(
                    "with several criteria, score takes a name for each, such as {tone: politeness}"
                )
        fixes = self.mitigations
        prompted = fixes.reason_first or fixes.length_neutral or fixes.format_neutral or fixes.examples
        if (prompted or fixes.guidance) and not self.chat:
            raise ValueError(f"provider {self.provider} has no prompt for these mitigations to change")
        if fixes.paraphrase and not fixes.paraphrase.chat:
            raise ValueError("paraphrase needs provider openai or anthropic")
        if fixes.remap and not self.can_be_called:
            raise ValueError("provider none has no verdicts to remap: map them where the judge runs")
        if self.criteria and (unknown := fixes.remap.keys() - self.criteria.keys()):
            raise ValueError(f'remap goes by criterion, and "{min(unknown)}" is none')
        helpers = [*self.repair.models, *filter(None, [self.repair.writer])]
        if helpers and not (self.chat and all(one.chat for one in helpers)):
            raise ValueError("repair needs provider openai or anthropic, for the judge and for its models")
        return self


class Schedules(Section):
    canary: Cron = "0 6 * * 1"
    spot_check: Cron = "0 7 1 * *"
    recalibration: Cron = "0 8 1 1,4,7,10 *"
    follow_up: Cron = "0 9 * * *"


@dataclass(frozen=True)
class Destinations:
    """Where messages go: the project's channels, and those of judges that have their own. It is stored."""

    project: SlackConfig | None
    judges: dict[str, SlackConfig]
    notify: dict[str, tuple[NotifyConfig, ...]] = field(default_factory=dict)
    """By judge; the project's are under no name."""

    def of(self, judge: str) -> dict[str, Channel]:
        """By name. News of the whole project, which has no judge's name, falls back on the first judge's."""
        slack, others = (
            self.judges.get(judge, self.project),
            self.notify.get("", ()) + self.notify.get(judge, ()),
        )
        if not judge:
            slack = slack or next(iter(self.judges.values()), None)
            others = others or next(iter(self.notify.values()), ())
        private = slack is not None and not slack.item_text
        channels: dict[str, Channel] = {SLACK: slack} if slack else {}
        for one in others:
            item_text = not private if one.item_text is None else one.item_text
            channels[f"notify {one.audience}"] = one.model_copy(update={"item_text": item_text})
        return channels


class Config(Section):
    store: str = "judgewatch.duckdb"
    store_wait_seconds: float = Field(default=30, ge=0)
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    schedules: Schedules = Field(default_factory=Schedules)
    slack: SlackConfig | None = None
    notify: Notify = ()
    heartbeat_url_env: Variable | None = None
    dask_address: str | None = None
    keep_text_days: int | None = Field(default=None, ge=1, le=36_500)
    judges: dict[JudgeName, JudgeConfig] = Field(min_length=1)

    @property
    def destinations(self) -> Destinations:
        own = {name: judge.slack.over(self.slack) for name, judge in self.judges.items() if judge.slack}
        notify = {"": self.notify} | {name: judge.notify for name, judge in self.judges.items()}
        return Destinations(self.slack, own, {name: some for name, some in notify.items() if some})

    @model_validator(mode="after")
    def _judges_fit_together(self) -> Self:
        for slack in filter(None, [self.slack, *self.destinations.judges.values()]):
            slack.check()
        if not any(judge.watched for judge in self.judges.values()):
            raise ValueError(
                f"judge {next(iter(self.judges))} needs a golden_set, or traffic to draw one from"
            )
        for name, judge in self.judges.items():
            for member in judge.members:
                if member not in self.judges:
                    raise ValueError(f'{name} has no member "{member}"; {suggest(member, list(self.judges))}')
                if not self.judges[member].can_be_called:
                    raise ValueError(f"member {member} has provider none, so {name} can't call it")
                if self.judges[member].members or not self.judges[member].grades_like(judge):
                    raise ValueError(
                        f"member {member} must have the scale or criteria of {name}, and not be a panel"
                    )
        return self
