import json
import random

import pytest
from team import golden, on_page, traffic, truth, write_csv

from calibration.scoring.patterns import Graded, find

ABOUT_CARDS = set(range(0, 100, 4))
SAID = "22 of its 25 mistakes mention “gift card”, against 3 of the other 75."


def items(phrase, letters, space=" ", seed=0):
    """A simulated judge errs on the first 20, of which 14 have the phrase."""
    rng = random.Random(seed)

    def text(number):
        words = rng.choices(letters, k=40)
        return space.join([*words[:9], *([phrase] if number < 14 or number == 50 else []), *words[9:]])

    return [Graded(str(n), "PF"[n % 2], n < 20, [text(n)], [f"area={n % 3}"]) for n in range(100)]


@pytest.mark.parametrize(
    ("phrase", "letters", "space"),
    [
        ("gift card", [f"word{n}" for n in range(200)], " "),
        ("ギフトカード", [chr(0x4E00 + n) for n in range(200)], ""),
        ("बैंक खाता", [f"शब्द{n}" for n in range(200)], " "),
    ],
)
def test_a_planted_phrase_is_named_whole_and_once(phrase, letters, space):
    (found,) = find(items(phrase, letters, space), "")
    assert (found.phrase, len(found.ids), found.mistakes, found.in_others, found.others) == (
        phrase,
        14,
        20,
        1,
        80,
    )


def test_a_word_is_named_though_one_of_its_characters_is_in_a_mistake_more():
    graded = items("礼品卡", [chr(0x4E00 + n) for n in range(200)], "")
    graded[19].texts.append("卡")
    assert [one.phrase for one in find(graded, "")] == ["礼品卡"]


def test_random_mistakes_seldom_have_a_pattern():
    words = [f"word{n}" for n in range(200)]
    assert sum(bool(find(items("", words, seed=seed), "")) for seed in range(300)) <= 21


def test_a_word_that_only_goes_with_the_label_is_no_pattern():
    graded = [Graded(str(n), "PF"[n < 40], n < 20, ["sorry" * (n < 40)], ()) for n in range(100)]
    assert find(graded, "") == []


def with_gift_cards(team, provider):
    mention = (ABOUT_CARDS - {0, 4, 8}) | {1, 2, 3}
    endings = {True: "It is about the gift card.", False: "It is about the order."}
    team.golden(
        [row | {"output": f"{row['output']} {endings[n in mention]}"} for n, row in enumerate(golden(100))]
    )
    provider.wrong = ABOUT_CARDS


@pytest.mark.parametrize("item_text", [False, True])
def test_a_pattern_shows_wherever_text_may_and_is_never_stored(team, provider, slack, visit, item_text):
    team.configure(slack=team.config["slack"] | {"item_text": item_text})
    with_gift_cards(team, provider)
    (judge,) = team.week(0).document["judges"]
    counts = {"in_mistakes": 22, "mistakes": 25, "in_others": 3, "others": 75}
    assert judge["patterns"] == [{"criterion": None, "phrase": "gift card"} | counts]
    assert (SAID in slack.texts[0], "gift" in slack.texts[0]) == (item_text, item_text)
    assert SAID in team.text("status", "--date", "2025-01-06")
    assert not [row for row in team.sql("select to_json(messages) from messages") if "gift" in row[0]]
    page = visit(team.root / "report.html")
    page.evaluate("document.querySelector('.cure').open = true")
    page.select_option("[name=pattern]", "gift card")
    assert (SAID in page.inner_text(".story"), page.locator(".mistake:visible").count()) == (True, 22)
    team.run("forget", "t0", "t12")
    fewer = "In the canary of 2025-W02, 21 of its 23 mistakes whose text is kept mention"
    assert fewer in team.text("status", "--date", "2025-01-06")
    team.run("forget", *(f"t{n}" for n in ABOUT_CARDS))
    assert team.week(0, "status").document["judges"][0]["patterns"] == []


def test_the_writer_of_guidance_is_told_of_its_half(team, provider):
    with_gift_cards(team, provider)
    team.judge(repair={"writer": {"model": "writer"}})
    provider.answer = lambda request: (
        "Be fair." if request.body["model"] == "writer" else provider.honest(request)
    )
    team.run("recalibrate", "--try-fixes")
    asked = next(one for one in provider.requests if one.body["model"] == "writer")
    (told,) = json.loads(asked.body["messages"][-1]["content"])["patterns"]
    assert ("gift card" in told, "of its 25" in told) == (True, False)


def test_a_batchs_mistakes_may_share_a_slice(team):
    team.traffic([row | {"area": "ab"[at % 8 < 3]} for at, row in enumerate(traffic())])
    team.judge(traffic={"path": "traffic.jsonl", "slices": ["area"]})
    team.week(8, "spot-check")
    shown = on_page(team.root / "reviews/support/2025-03/reviewer.html")
    rows = [{"review_id": one, "label": truth(n + (n % 8 < 3))} for one, n in shown.items()]
    (judge,) = team.week(8, "labels", "import", write_csv(team.root / "labels.csv", rows)).document["judges"]
    assert [(one["phrase"], one["in_others"]) for one in judge["patterns"]] == [("area=b", 0)]
