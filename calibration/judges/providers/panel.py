"""A judge that is a vote of other judges."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median_low

from calibration.inputs.items import Fields
from calibration.judges.calls import Answer, Grader, code_of
from calibration.judges.judge import Judge
from calibration.judges.providers import prices
from calibration.scales import INVALID, TIE, Scale, listed, majority


def panel_grader(judge: Judge, members: Sequence[Grader]) -> Grader:
    async def grade(fields: Fields) -> Answer:
        answers = [await member(fields) for member in members]
        named = list(zip(judge.members, answers, strict=True))
        return replace(
            prices.total(answers),
            verdicts=votes(judge, [answer.verdicts for answer in answers]),
            text="\n\n".join(
                f"{member.name} ({listed(answer.verdicts) or None}): {answer.text}"
                for member, answer in named
            ),
            model=" + ".join(answer.model or member.name for member, answer in named),
            code=json.dumps(code) if (code := code_of(answers)) else None,
        )

    return grade


def votes(judge: Judge, members: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {
        name: vote(scale, [own.get(name, INVALID) for own in members]) for name, scale in judge.scales.items()
    }


def vote(scale: Scale, verdicts: Sequence[str]) -> str:
    """The median score, or the commonest verdict. An even split is a tie, or else the first member's."""
    valid = [verdict for verdict in verdicts if verdict != INVALID]
    if 2 * len(valid) <= len(verdicts):
        return INVALID
    if scale.not_applicable and 2 * valid.count(scale.not_applicable) > len(valid):
        return scale.not_applicable
    valid = [verdict for verdict in valid if verdict != scale.not_applicable]
    if scale.ordinal:
        return str(median_low(map(int, valid)))
    leading = majority(valid)
    if len(leading) > 1 and scale.pairwise and TIE in scale.labels:
        return TIE
    return next(verdict for verdict in valid if verdict in leading)
