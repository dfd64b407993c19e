"""A project whose canaries ran while transcripts were put into text in the first way."""

import pytest
from team import golden

from calibration.inputs import first_rendering

CALL = {"type": "tool_use", "id": "c", "name": "find", "input": {"q": "x"}}
FAILED = {"type": "tool_result", "tool_use_id": "c", "content": "down", "is_error": True}


def with_tools(row):
    steps = [{"role": "assistant", "content": [CALL]}, {"role": "user", "content": [FAILED]}]
    return row | {"input": [{"role": "user", "content": row["input"]}, *steps]}


@pytest.mark.parametrize("examples", [[], ["t0"]])
def test_showing_the_judge_more_is_no_drift_and_no_new_version(team, provider, monkeypatch, examples):
    team.golden([with_tools(row) if at < 6 else row for at, row in enumerate(golden(60))])
    team.judge(mitigations={"examples": examples})
    provider.answer = lambda request: provider.honest(request).replace(
        "PASS", "FAIL" if "ERROR" in request.prompt and request.number < 14 else "PASS"
    )
    with monkeypatch.context() as before:
        before.setattr("calibration.inputs.items.turns", _first_turns)
        before.setattr("calibration.scoring.scorer.EDITION", 1)
        before.setattr("calibration.judges.judge.Judge.examples_shown_anew", lambda *_, **__: False)
        old = [team.week(week).result for week in (0, 1)][-1]
    new, later = team.week(2), team.week(3)
    assert (new.result["version"], new.rules, later.rules) == (old["version"], [], [])
    assert new.result["kappa"] < old["kappa"] == 1
    assert new.result["changes"] == [
        "judgewatch now shows the judge more of the transcripts of 6 items, so their baseline was made again"
    ]
    assert later.result["changes"] == []


def _first_turns(value):
    return [first_rendering.render(value)] if first_rendering.is_transcript(value) else None
