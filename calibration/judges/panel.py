"""A judge that is a vote of other judges."""

from collections.abc import Sequence
from statistics import median_low

from calibration.data.items import Fields
from calibration.judges.calls import Answer, Grader
from calibration.judges.judge import Judge
from calibration.scales import INVALID, TIE, Scale, majority


def panel_grader(judge: Judge, members: Sequence[Grader]) -> Grader:
    async def grade(fields: Fields) -> Answer:
        answers = [await member(fields) for member in members]
        named = list(zip(judge.members, answers, strict=True))
        return Answer(
            verdict=vote(judge.scale, [answer.verdict or INVALID for answer in answers]),
            text="\n\n".join(f"{member.name} ({answer.verdict}): {answer.text}" for member, answer in named),
            model=" + ".join(answer.model or member.name for member, answer in named),
            input_tokens=sum(answer.input_tokens for answer in answers),
            output_tokens=sum(answer.output_tokens for answer in answers),
        )

    return grade


def vote(scale: Scale, verdicts: Sequence[str]) -> str:
    """The median score, or the commonest verdict. An even split is a tie, or else the first member's."""
    valid = [verdict for verdict in verdicts if verdict != INVALID]
    if 2 * len(valid) <= len(verdicts):
        return INVALID
    if scale.ordinal:
        return str(median_low(map(int, valid)))
    leading = majority(valid)
    if len(leading) > 1 and scale.pairwise and TIE in scale.labels:
        return TIE
    return next(verdict for verdict in valid if verdict in leading)
