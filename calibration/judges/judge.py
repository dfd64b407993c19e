"""A judge, resolved from its config and files, and the version that identifies it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from calibration.config import Criterion, Endpoint, JudgeConfig, Order
from calibration.errors import ConfigError, DataError, UsageError, suggest
from calibration.inputs.formats import file_size
from calibration.inputs.golden import MAX_ROWS, GoldenSet, golden_columns, of_table, read_golden
from calibration.inputs.items import CONTEXT, Item, columns_for, context_column, keyed, seen
from calibration.inputs.unread import unread_columns, unread_note
from calibration.judges import rewrite
from calibration.judges.prompts import (
    Example,
    Prompter,
    instructions_of,
    make_prompter,
    reads_of,
    whole_rubric,
)
from calibration.project import Project
from calibration.scales import UNNAMED, Form, Scale, listed
from calibration.text import digest, read_text

ANTHROPIC_MAX_TOKENS = 4096
"""Anthropic's API has no default. This one is part of the version, like any parameter."""


@dataclass(frozen=True)
class Surroundings:
    """For a function from another checkout than the one that this process runs in."""

    working_folder: str
    search_path: tuple[str, ...]
    barred: tuple[str, ...]
    """Files that it must not get from this checkout."""


@dataclass(frozen=True)
class Judge:
    name: str
    root: Path
    config: JudgeConfig
    criteria: dict[str, Criterion]
    rubric: str
    """What all its criteria share."""
    prompter: Prompter | None
    members: tuple["Judge", ...]
    file_hashes: tuple[str, ...]
    example_ids: frozenset[str]
    """Golden items that this judge or a member is shown as examples, and that are never scored."""
    guidance: tuple[str, ...] = ()
    """What a function is handed, where a prompt would have it as instructions."""
    surroundings: Surroundings | None = None

    def guided(self, text: str) -> "Judge":
        if self.prompter:
            return replace(self, prompter=self.prompter.guided(text))
        return replace(self, guidance=(*self.guidance, text))

    @cached_property
    def definition(self) -> dict[str, Any]:
        """All that can change a verdict. Unset parts are left out, so a new setting starts no new version."""
        config, mitigations = self.config, self.config.mitigations
        prompter = asdict(self.prompter) if self.prompter else {}
        criteria = {name: _criterion_definition(one) for name, one in self.criteria.items()}
        return _set_parts(
            _model_definition(config)
            | {
                **criteria.pop(UNNAMED, {}),
                "criteria": criteria,
                "function": config.function,
                "version_files": list(self.file_hashes),
                "members": [member.version for member in self.members],
                "rubric": self.rubric,
                "prompt": prompter.get("template") or prompter.get("task"),
                "system_prompt": prompter.get("system_template"),
                "fields": list(self.declared or ()),
                "order": config.order if self.form.pairwise else None,
                "instructions": list(prompter.get("instructions", self.guidance)),
                "examples": [
                    {"fields": e["hashed"], "label": e["label"]} for e in prompter.get("examples", ())
                ],
                "strip_markdown": mitigations.strip_markdown,
                "hide_names": mitigations.hide_names,
                "paraphrase": mitigations.paraphrase
                and _set_parts(_model_definition(mitigations.paraphrase)),
            }
        )

    @cached_property
    def version(self) -> str:
        return digest(self.definition, 8)

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return {name: criterion.scale for name, criterion in self.criteria.items()}

    @cached_property
    def form(self) -> Form:
        return Form.of(self.scales.values())

    @cached_property
    def declared(self) -> tuple[str, ...] | None:
        """The item fields that its version names; None if it is given all that aren't hidden."""
        if self.members and all(member.declared for member in self.members):
            return tuple(dict.fromkeys(name for member in self.members for name in member.declared or ()))
        return self.prompter.declared if self.prompter else None

    @cached_property
    def reads(self) -> tuple[str, ...] | None:
        """The same, with the context that a built-in prompt adds."""
        return self.declared and reads_of(self.declared, self.adds_context)

    @property
    def adds_context(self) -> bool:
        own = self.prompter is not None and self.prompter.reads != self.prompter.declared
        return own or any(member.adds_context for member in self.members)

    @property
    def needs(self) -> tuple[str, ...]:
        """The fields that every table of its items must have."""
        has_template = self.prompter is not None and bool(self.prompter.template)
        return tuple(name for name in self.declared or () if has_template or name != "reference")

    @property
    def family(self) -> str | None:
        if self.config.family:
            return rewrite.family(self.config.family)
        return rewrite.family(self.config.model) if self.config.model and not self.members else None

    @property
    def requests_per_call(self) -> int:
        """Paid requests behind one verdict in one order, at most."""
        paraphrases = len(self.form.outputs) if self.config.mitigations.paraphrase else 0
        return paraphrases + (sum(member.requests_per_call for member in self.members) or 1)

    def refuse_if_elsewhere(self) -> None:
        if not self.config.can_be_called:
            raise UsageError(runs_elsewhere(self.name))

    def remapped(self, verdicts: Mapping[str, str]) -> dict[str, str]:
        return {name: self.criteria[name].remapped(said) for name, said in verdicts.items()}

    def orders(self, item: Item) -> tuple[str, ...]:
        """The orders in which production shows an item."""
        return orders(self.config.order if self.form.pairwise else "fixed", item.key)

    def on_unread_columns(self, items: Sequence[Item]) -> list[str]:
        """Notes. A function is given every column."""
        if not self.reads:
            return []
        # Of several columns for context, the first is the one that is shown.
        shown_as_context = {context_column(item.fields) for item in items if CONTEXT in self.reads}
        unread = unread_columns((item.fields for item in items), {*self.reads, *shown_as_context})
        remedy = "use it in your own prompt" + (", or map it as context" if self.adds_context else "")
        return [unread_note(column, "the judge", remedy) for column in unread]

    def scored(self, golden: GoldenSet) -> list[Item]:
        return [item for item in golden.items if item.id not in self.example_ids]


def runs_elsewhere(name: str) -> str:
    return (
        f"{name} has provider none: it runs elsewhere, so judgewatch can't call it. "
        "It is measured by spot-checks, expert reviews and labels pull."
    )


def orders(order: Order, key: str) -> tuple[str, ...]:
    """A random order is fixed by the item, so that one week can be paired with the next."""
    if order == "random":
        return ("ab",) if int(key[0], 16) % 2 else ("ba",)
    return ("ab", "ba") if order == "both" else ("ab",)


def build_judge(project: Project, name: str, config: JudgeConfig | None = None) -> Judge:
    """The project's judge of that name, or what it would be with another config."""
    config = config or project.config.judges[name]

    def text(path: str | None) -> str | None:
        return read_text(project.path(path)).strip() if path else None

    try:
        rubric = text(config.rubric) or ""
        own_rubrics = {criterion: text(own.rubric) or "" for criterion, own in config.criteria.items()}
        prompter = None
        if config.chat:
            prompter = make_prompter(
                config.scales,
                whole_rubric(rubric, own_rubrics),
                text(config.prompt),
                text(config.system_prompt),
                config.mitigations,
            )
        guidance = text(config.mitigations.guidance)
        hashes = tuple(_file_hash(project.path(path)) for path in config.version_files)
    except (ConfigError, DataError) as error:
        raise ConfigError(f"judge {name}: {error}") from None
    members = tuple(build_judge(project, member) for member in config.members)
    shown = frozenset(config.mitigations.examples).union(*(member.example_ids for member in members))
    rubric = rubric or next((member.rubric for member in members if member.rubric), "")

    def with_rubric(one: Criterion) -> Criterion:
        offered = [own_rubrics.get(one.name), *(member.criteria[one.name].rubric for member in members)]
        return replace(one, rubric=next(filter(None, offered), ""))

    criteria = {criterion: with_rubric(one) for criterion, one in config.measured.items()}
    handed = () if prompter else instructions_of(config.mitigations)
    judge = Judge(name, project.root, config, criteria, rubric, prompter, members, hashes, shown, handed)
    if prompter and config.mitigations.examples:
        judge = replace(judge, prompter=replace(prompter, examples=_examples(project, judge)))
    return judge.guided(guidance) if guidance else judge


def golden_of(project: Project, judge: Judge) -> GoldenSet:
    """A judge's golden set, keyed by what it sees, and not yet checked by the suite."""
    origin = judge.config.golden_set
    if origin is None:
        raise ConfigError(f"judge {judge.name} has no golden_set")
    if origin.source:
        from calibration.sources import golden_rows
        from calibration.sources.reading import Source

        columns = golden_columns(judge.scales, origin)
        table = golden_rows.table(Source(origin, project.root), judge.name, judge.scales, columns, MAX_ROWS)
        return as_seen_by(judge, of_table(table, judge.scales, origin.raters))
    return as_seen_by(judge, read_golden(project.path(origin.title), judge.scales, origin))


def as_seen_by(judge: Judge, golden: GoldenSet) -> GoldenSet:
    for name in judge.needs:
        if golden.columns.keys().isdisjoint(columns_for(name)):
            raise ConfigError(
                f"judge {judge.name}: its prompt uses {{{{ {name} }}}}, which is not a column of "
                f"{golden.file}; {suggest(name, list(golden.columns))}"
            )
    return replace(golden, items=tuple(keyed(golden.items, judge.reads)))


def params_of(endpoint: Endpoint) -> dict[str, Any]:
    needed = {"max_tokens": ANTHROPIC_MAX_TOKENS} if endpoint.provider == "anthropic" else {}
    return needed | endpoint.params


def _model_definition(endpoint: Endpoint) -> dict[str, Any]:
    """A cloud is left out, like any address."""
    api = None if endpoint.api == "chat" else endpoint.api
    return {"provider": endpoint.provider, "model": endpoint.model, "api": api, "params": params_of(endpoint)}


def _criterion_definition(criterion: Criterion) -> dict[str, Any]:
    scale = criterion.scale
    declared = {"kind": scale.kind, "labels": list(scale.labels), "not_applicable": scale.not_applicable}
    reader = criterion.verdict.model_dump(mode="json", exclude_defaults=True)
    return _set_parts(
        {
            "scale": _set_parts(declared),
            "verdict": reader,
            "rubric": criterion.rubric,
            "remap": dict(criterion.remap),
        }
    )


def _set_parts(parts: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parts.items() if value}


def _file_hash(path: Path) -> str:
    file_size(path)
    return "sha256:" + hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _examples(project: Project, judge: Judge) -> tuple[Example, ...]:
    by_id = {item.id: item for item in golden_of(project, judge).items}
    examples = []
    for name in judge.config.mitigations.examples:
        item = by_id.get(name)
        standing = {criterion: item.labels(criterion) for criterion in sorted(judge.criteria)} if item else {}
        clear = {criterion: labels[0] for criterion, labels in standing.items() if len(labels) == 1}
        if item is None or not clear:
            raise ConfigError(f'judge {judge.name}: example "{name}" is not a golden item with one label')
        cells = dict.fromkeys(judge.reads or ()) | seen(item.fields, judge.reads)
        examples.append(Example.of(cells, listed(clear), judge.declared or ()))
    return tuple(examples)
