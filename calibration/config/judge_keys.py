"""A judge's keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from calibration.config.channel_keys import Notify, SlackConfig
from calibration.config.endpoint_keys import Endpoint
from calibration.config.origin_keys import GoldenConfig, TrafficConfig
from calibration.config.review_keys import ReviewConfig
from calibration.config.values import (
    CriterionName,
    Function,
    Order,
    Regex,
    Section,
    path_alone,
)
from calibration.errors import ConfigError
from calibration.scales import PASS_OR_FAIL, UNNAMED, Scale
from calibration.text import column_key, either, fold

MAX_CRITERIA = 12


class ScaleConfig(Section):
    kind: Literal["pairwise", "categorical", "ordinal"]
    ties: bool = True
    labels: tuple[str, ...] = PASS_OR_FAIL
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
    pattern: Regex | None = None
    json_field: str | None = None
    aliases: dict[str, str] = {}
    cuts: tuple[float, ...] = ()
    range: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _one_reader(self) -> Self:
        if self.pattern and self.json_field:
            raise ValueError("give pattern or json_field, not both")
        return self


class Mitigations(Section):
    reason_first: bool = False
    length_neutral: bool = False
    format_neutral: bool = False
    distrust_outputs: bool = False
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
        scale = self.scale.build()
        own = self.verdict.model_dump(exclude_unset=True)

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
    golden_set: Annotated[GoldenConfig | None, BeforeValidator(path_alone)] = None
    baseline_runs: int = Field(default=5, ge=1, le=12)
    thresholds: Thresholds = Field(default_factory=Thresholds)
    auto_recalibrate: bool = True
    repair: Repair = Field(default_factory=Repair)
    traffic: Annotated[TrafficConfig | None, BeforeValidator(path_alone)] = None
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
    def takes_instructions(self) -> bool:
        """A function is taken to read its `guidance` once the config has some for it, or a writer of it."""
        return self.chat or bool(self.function and (self.repair.writer or self.mitigations.guidance))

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
            both = f"criteria {first.name} and {second.name}"
            reader = first.verdict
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
        worded = fixes.length_neutral or fixes.format_neutral or fixes.distrust_outputs or fixes.guidance
        if not self.chat and (fixes.reason_first or fixes.examples or (worded and not self.function)):
            raise ValueError(f"provider {self.provider} has no prompt for these mitigations to change")
        if fixes.paraphrase and not fixes.paraphrase.chat:
            raise ValueError("paraphrase needs provider openai or anthropic")
        if fixes.remap and not self.can_be_called:
            raise ValueError("provider none has no verdicts to remap: map them where the judge runs")
        if self.criteria and (unknown := fixes.remap.keys() - self.criteria.keys()):
            raise ValueError(f'remap goes by criterion, and "{min(unknown)}" is none')
        helpers = [*self.repair.models, *filter(None, [self.repair.writer])]
        if helpers and not (self.chat or self.function):
            raise ValueError(f"provider {self.provider} has nothing that repair could change")
        if not all(one.chat for one in helpers):
            raise ValueError("repair's models need provider openai or anthropic")
        return self
