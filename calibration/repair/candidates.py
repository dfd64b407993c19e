"""The changes to a judge's config that fit what its recalibration found."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml

from calibration.config import Endpoint, JudgeConfig
from calibration.data.items import Item
from calibration.errors import JudgewatchError
from calibration.grading.scoring import Judged
from calibration.judges.judge import Judge, build_judge
from calibration.project import Project
from calibration.records.results import Result

MAX_EXAMPLES = 4
POSITION = {"flip_rate", "first_slot_rate"}
LENGTH = {"longer_worse_win_rate", "verbosity_bias", "length_gap", "padding_win_rate"}
GRADING = {"leniency_gap", "fail_recall", "score_concentration"}

Settings = dict[str, Any]
"""Keys of a judge's config to change. Mitigations add to those that it has."""


def fitting(
    project: Project, judge: Judge, result: Result, today: Judged, choose: Sequence[Item]
) -> Iterator[Settings]:
    """Examples are taken from the items to `choose` on."""
    flagged, prompter = set(result.flagged), judge.prompter
    unexplained = all(name.startswith("slice:") for name in flagged)
    if unexplained and result.value >= judge.criteria[result.criterion].thresholds.recalibrate:
        return
    switches = {
        "reason_first": prompter and prompter.template and (flagged & (POSITION | GRADING) or unexplained),
        "length_neutral": prompter and flagged & LENGTH,
        "format_neutral": prompter and "style_bias" in flagged,
        "strip_markdown": "style_bias" in flagged,
        "hide_names": "self_preference_gap" in flagged,
    }
    yield from ({"mitigations": {name: True}} for name, fits in switches.items() if fits)
    if flagged & POSITION:
        yield from ({"order": order} for order in ("both", "random"))
    examples = [*judge.config.mitigations.examples, *_examples(today, choose)]
    if prompter and judge.config.golden_set and (flagged & GRADING or unexplained) and examples:
        yield {"mitigations": {"examples": examples}}
    others = _other_families(project, judge)
    rewriter = next((other.config for other in others if other.config.chat), None)
    if "self_preference_gap" in flagged and rewriter:
        reach = rewriter.model_dump(include=set(Endpoint.model_fields) - {"params"}, exclude_defaults=True)
        yield {"mitigations": {"paraphrase": reach}}
    members = [other.name for other in others if other.config.grades_like(judge.config)]
    a_vote_may_help = flagged & {*POSITION, "self_preference_gap"} or unexplained
    if len(members) > 1 and not judge.members and a_vote_may_help:
        yield {"provider": "panel", "members": members}


def applied(project: Project, judge: Judge, settings: Settings) -> Judge:
    own = judge.config.model_dump(exclude_unset=True)
    if "members" in settings:
        own = {key: own[key] for key in own.keys() - {*Endpoint.model_fields, "function", "mitigations"}}
    return build_judge(project, judge.name, JudgeConfig.model_validate(merged([own, settings])))


def config_lines(judge: Judge, settings: Settings) -> str:
    kept = judge.config.mitigations.model_dump(exclude_defaults=True, mode="json")
    lines = merged([{"mitigations": kept}, settings]) if "mitigations" in settings else settings
    text = yaml.safe_dump(lines, sort_keys=False).strip()
    return f"{text}\n# and remove model, function and mitigations" if "members" in settings else text


def merged(changes: Sequence[Settings]) -> Settings:
    whole = {key: value for change in changes for key, value in change.items()}
    if "mitigations" in whole:
        whole["mitigations"] = {k: v for change in changes for k, v in change.get("mitigations", {}).items()}
    return whole


def name_of(settings: Settings) -> str:
    if "members" in settings:
        return "a panel"
    order = [f"order: {settings['order']}"] if "order" in settings else []
    return " + ".join([*order, *settings.get("mitigations", {})])


def _examples(today: Judged, choose: Sequence[Item]) -> list[str]:
    """Items that the judge gets wrong, taking each label in turn."""
    wrong_ids = {item.id for item, said in today.pairs if not today.right(item, said)}
    wrong = [
        item for item in choose if item.id in wrong_ids and len(today.labels(item)) == 1 and not item.holdout
    ]
    turn = {
        item.id: list(map(today.labels, wrong[:at])).count(today.labels(item))
        for at, item in enumerate(wrong)
    }
    return sorted(turn, key=turn.__getitem__)[:MAX_EXAMPLES]


def _other_families(project: Project, judge: Judge) -> list[Judge]:
    """The first of the project's judges in each model family but this one's."""
    first: dict[str | None, Judge] = {}
    for name in (
        name for name, config in project.config.judges.items() if config.can_be_called and not config.members
    ):
        with suppress(JudgewatchError):
            other = build_judge(project, name)
            first.setdefault(other.family, other)
    return [other for family, other in first.items() if family not in (None, judge.family)]
