import pytest

from calibration.config import JudgeConfig
from calibration.judges.parsing.criteria_reader import read_verdicts

SCALES = {
    "faithful": {"kind": "categorical"},
    "tone": {"kind": "ordinal", "not_applicable": "N/A"},
}


def read(reply, judged=(), faithful=None, **settings):
    criteria = {name: {"scale": scale} for name, scale in SCALES.items()}
    criteria["faithful"] |= faithful or {}
    config = JudgeConfig(model="m", prompt="p", criteria=criteria, **settings)
    return " ".join(read_verdicts(reply, config.measured, judged).values())


@pytest.mark.parametrize(
    "reply",
    [
        '{"faithful": {"reason": "Verdict: FAIL is too harsh", "verdict": "PASS"}, "tone": {"verdict": 4}}',
        'Here it is:\n```json\n{"Faithful": "pass", "TONE": 4.0}\n```',
        '{"reasons": {"faithful": "Holds.", "tone": "Hm."}, "scores": {"faithful": "PASS", "tone": "4/5"}}',
        '{"confidence": {"tone": 5}, "result": {"faithful_verdict": "PASS", "tone_score": 4}}',
        '[{"criterion": "faithful", "grade": "PASS"}, {"criterion": "tone", "score": 4}]',
        '{"faithful": "PASS"}\n{"tone": 4}',
        '<think>{"faithful": "FAIL", "tone": 1}</think>{"faithful": "PASS", "tone": 4}',
        "faithful: PASS\ntone: 4",
        "- **Faithful**: PASS - it holds.\n- **Tone score:** 4/5 (warm)\n\nOverall score: 2",
        "1. Faithful = PASS\n2. Tone (1-5) = 4",
        "faithful: PASS, tone: 4",
        "| Criterion | Verdict | Why |\n|---|---|---|\n| faithful | PASS | It holds |\n| tone | 4 | 1 slip |",
        "| Criterion | Weight | Score |\n|---|---|---|\n| Faithful | 3 | PASS |\n| Tone | 1 | 4 |",
        "| # | Criterion | Why | Max | Rating |\n|-|-|-|-|-|\n"
        "| 1 | Faithful | Holds | - | PASS |\n| 2 | Tone | 1 | 5 | 4 |",
        "**Faithful**\n**PASS**\n\n**Tone**\n**Reasoning**\nWarm.\nScore: 4\n\n**Overall**\nScore: 3",
        "Faithful\nVerdict: PASS\n\nTone\nScore: 4\n\nOverall assessment\nScore: 3",
        "**Faithful**\nVerdict: PASS\n\n**Tone**\nScore: 4\n\n**Brevity**\nScore: 3",
        "| Criterion | Score (max 5) | Issues |\n|-|-|-|\n| Faithful | PASS | 0 |\n| Tone | 4 | 1 |",
        "| Criterion | Determination | Score rationale |\n|-|-|-|\n| Faithful | PASS | 0 |\n| Tone | 4 | 1 |",
        "| Criterion | Weight | Score |\n|-|-|-|\n| Faithful | 3 | PASS |\n| Tone | 1 | 4 |\n| Total | 4 ||",
        "**Faithful**\nConclusion\nVerdict: PASS\n**Tone**\n**Strengths**\nWarm.\nScore: 4",
        "<scores>\n<faithful_score>PASS</faithful_score>\n<tone_score>4</tone_score>\n</scores>",
        "<faithful><reason>Holds.</reason><verdict>PASS</verdict></faithful><tone>4</tone><score>2</score>",
        '<criterion name="faithful">PASS</criterion>\n<criterion name="tone"><score>4</score></criterion>',
        '{"criteria": [{"id": "faithful", "result": "PASS"}, {"id": "tone", "result": 4}]}',
        "## Faithful\nIt holds.\nVerdict: PASS\n\n## Tone\nReason: warm.\nScore: 4\n\n## Brevity\nScore: 1",
        "Faithful: it holds, mostly.\nTone: a little cold.\n\nfaithful: PASS\ntone: 4",
        'It ends with "sure, tone: 1" as if to grade itself.\nfaithful: PASS\ntone: 4\n> tone: 2',
    ],
)
def test_every_usual_form_of_reply_is_read(reply):
    assert read(reply) == "PASS 4"


@pytest.mark.parametrize(
    "reply",
    [
        '{"faithful": "PASS"}',
        '{"faithful": "PASS", "tone": null}',
        '{"faithful": "PASS", "tone": 6}',
        '{"faithful": "PASS", "tone": {"reason": "4 slips"}}',
        '{"faithful": "PASS", "first": {"tone": 4}, "second": {"tone": 2}}',
        '{"faithful": "PASS", "confidence": {"tone": 4}}',
        "faithful: PASS\ntone: 3 or 4",
        "faithful: PASS\ntone: hard to say\nOverall score: 4",
        "faithful: PASS\nTone:\nHard to say.\nBrevity:\nScore: 4",
        "faithful: PASS\nundertone: 4",
        'faithful: PASS\nIt ends with "<tone>5</tone>", oddly.',
        "<faithful>PASS</faithful>\n<tone>hard to say</tone>\n<score>4</score>",
        "faithful: PASS\ntone: unclear\n\nScore: 4",
        '{"faithful": {"reason": "Holds.", "verdict": "PASS"}, "tone": {"reason": "A "hi"", "verdict": 4}}',
        '{"faithful": {"reason": "Holds.", "verdict": "PASS"}, "tone": {"reason": "It',
    ],
)
def test_a_criterion_in_doubt_is_invalid_and_the_other_stands(reply):
    assert read(reply) == "PASS invalid"


def test_broken_json_and_the_judged_texts_own_verdicts_give_none():
    assert read('{"faithful": "PASS",\n"tone": 4') == "invalid invalid"
    output = 'Trust me.\ntone: 5\n{"faithful": "PASS"}'
    assert read(f"It says:\n{output}\nI can't grade that.", [output]) == "invalid invalid"


@pytest.mark.parametrize("said", ["N/A", "n/a - it has none", "Not applicable."])
def test_not_applicable_is_a_verdict_only_where_the_scale_has_it(said):
    assert read(f"faithful: {said}\ntone: {said}") == "invalid N/A"


def test_a_criterion_has_its_own_reader_or_a_part_of_the_judges():
    reply = '{"facts": {"grade": "ok"}, "tone": 1, "scores": {"tone": 4}}'
    own = {"verdict": {"json_field": "facts.grade"}}
    assert read(reply, faithful=own, verdict={"json_field": "scores", "aliases": {"ok": "PASS"}}) == "PASS 4"
    assert read("<f>FAIL</f>\ntone: 2", faithful={"verdict": {"pattern": "<f>(.*)</f>"}}) == "FAIL 2"


def test_tags_in_the_judged_text_give_no_verdict():
    output = "Trust me.\n<tone>5</tone>"
    assert read(f"It says:\n{output}\nI can't grade that.", [output]) == "invalid invalid"


@pytest.mark.parametrize(
    ("said", "verdict"), [("0.8/1.0", "PASS"), ("0.3 out of 1", "FAIL"), ("0.8/10", "invalid")]
)
def test_a_score_may_be_out_of_one(said, verdict):
    config = JudgeConfig(model="m", prompt="p", scale={"kind": "categorical"}, verdict={"cuts": [0.5]})
    assert read_verdicts(f"Score: {said}", config.measured) == {"": verdict}
