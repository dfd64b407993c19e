"""Reads stored replies again with today's reader, so that a better reader never passes for drift."""

import re
from collections.abc import Sequence
from dataclasses import replace

from calibration.grading.passes import Pass
from calibration.judges.calls import Answer
from calibration.judges.faults import broken_off
from calibration.judges.function import BEFORE_VERDICT, read_returned
from calibration.judges.judge import Judge
from calibration.judges.panel import vote
from calibration.judges.reader import read_verdict
from calibration.scales import INVALID, other_slot
from calibration.store import runs
from calibration.store.database import Db


def bring_up_to_date(db: Db, asked: Pass, used: Sequence[int]) -> None:
    """`used` are the runs that canaries still need."""
    judge = asked.judge
    for number in runs.read_by_older(db, used):
        outputs = {item.key: [item.text(name) for name in judge.scale.outputs] for item in asked.items}
        (run,) = runs.load(db, [number], with_text=True)
        today = {
            (key, order): _again(judge, answer, order, outputs.get(key, []))
            for (key, order), answer in run.replies.items()
        }
        runs.correct(db, number, {call: one for call, one in today.items() if one != run.replies[call]})


def _again(judge: Judge, answer: Answer, order: str, outputs: Sequence[str]) -> Answer:
    if broken_off(answer):
        return replace(answer, verdict=None, problem="the provider broke off its reply")
    unfinished = answer.problem and not answer.problem.startswith("no verdict in")
    if answer.verdict is None or unfinished or not answer.text:
        return answer
    as_shown = other_slot if order == "ba" else str
    verdict = as_shown(_reading(judge, answer.text, as_shown(answer.verdict), outputs))
    if verdict == answer.verdict:
        return answer
    return replace(answer, verdict=verdict, problem="no verdict in the reply" if verdict == INVALID else None)


def _reading(judge: Judge, text: str, before: str, outputs: Sequence[str]) -> str:
    if judge.members:
        return _panels_reading(judge, text, before, outputs)
    if judge.prompter:
        return read_verdict(text, judge.scale, judge.config.verdict, outputs)
    # A function's reason and what it returned are stored as one text, which may be either alone.
    whole, last_part = (read_returned(judge, said) for said in (text, text.rpartition(BEFORE_VERDICT)[2]))
    return before if before == last_part != INVALID else whole


def _panels_reading(judge: Judge, text: str, before: str, outputs: Sequence[str]) -> str:
    shape = "\n\n".join(rf"{re.escape(member.name)} \((.*?)\): (.*?)" for member in judge.members)
    if not (found := re.fullmatch(shape, text, re.DOTALL)):
        return before
    parts = zip(judge.members, found.groups()[::2], found.groups()[1::2], strict=True)
    # A member with no verdict was cut short or refused, whatever its text says.
    verdicts = [
        INVALID if was == "None" else _reading(member, said, was, outputs) for member, was, said in parts
    ]
    return vote(judge.scale, verdicts)
