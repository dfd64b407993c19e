"""Reads stored replies again with today's reader, so that a better reader never passes for drift."""

import re
from collections.abc import Sequence
from dataclasses import replace

from calibration.judges.calls import Answer
from calibration.judges.judge import Judge
from calibration.judges.parsing.criteria_reader import read_verdicts
from calibration.judges.providers.faults import broken_off
from calibration.judges.providers.function import BEFORE_VERDICT, read_returned
from calibration.judges.providers.panel import votes
from calibration.scales import INVALID, UNNAMED, other_slot
from calibration.scoring.passes import Pass
from calibration.store import runs
from calibration.store.database import Db

Verdicts = dict[str, str]


def bring_up_to_date(db: Db, asked: Pass, used: Sequence[int]) -> None:
    """`used` are the runs that canaries still need."""
    judge = asked.judge
    for number in runs.read_by_older(db, used):
        outputs = {item.key: [item.text(name) for name in judge.form.outputs] for item in asked.items}
        (run,) = runs.load(db, [number], with_text=True)
        today = {
            (key, order): _again(judge, answer, order, outputs.get(key, []))
            for (key, order), answer in run.replies.items()
        }
        runs.correct(db, number, {call: one for call, one in today.items() if one != run.replies[call]})


def _again(judge: Judge, answer: Answer, order: str, outputs: Sequence[str]) -> Answer:
    if broken_off(answer):
        return replace(answer, verdicts={}, problem="the provider broke off its reply")
    unfinished = answer.problem and not answer.problem.startswith("no verdict in")
    if not answer.verdicts or unfinished or not answer.text:
        return answer

    def as_shown(verdicts: Verdicts) -> Verdicts:
        return {name: other_slot(said) if order == "ba" else said for name, said in verdicts.items()}

    verdicts = as_shown(_reading(judge, answer.text, as_shown(answer.verdicts), outputs))
    if verdicts == answer.verdicts:
        return answer
    problem = "no verdict in the reply" if INVALID in verdicts.values() else None
    return replace(answer, verdicts=verdicts, problem=problem)


def _reading(judge: Judge, text: str, before: Verdicts, outputs: Sequence[str]) -> Verdicts:
    return judge.remapped(_as_said(judge, text, before, outputs))


def _as_said(judge: Judge, text: str, before: Verdicts, outputs: Sequence[str]) -> Verdicts:
    """A stored reply's verdicts, before any remap. `before` is how it was read then."""
    if judge.members:
        return _panels_reading(judge, text, before, outputs)
    if judge.prompter:
        return read_verdicts(text, judge.criteria, outputs)
    # A function's reason and what it returned are stored as one text, which may be either alone.
    whole, last_part = (read_returned(judge, said) for said in (text, text.rpartition(BEFORE_VERDICT)[2]))
    return {
        name: said if before.get(name) == judge.criteria[name].remapped(said) != INVALID else whole[name]
        for name, said in last_part.items()
    }


def _panels_reading(judge: Judge, text: str, before: Verdicts, outputs: Sequence[str]) -> Verdicts:
    shape = "\n\n".join(rf"{re.escape(member.name)} \((.*?)\): (.*?)" for member in judge.members)
    if not (found := re.fullmatch(shape, text, re.DOTALL)):
        return before
    parts = zip(judge.members, found.groups()[::2], found.groups()[1::2], strict=True)
    # A member with no verdict was cut short or refused, whatever its text says.
    return votes(
        judge,
        [
            {} if was == "None" else _reading(member, said, {UNNAMED: was}, outputs)
            for member, was, said in parts
        ],
    )
