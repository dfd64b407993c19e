import csv

import pytest
from team import PAIRWISE, item, pair, pairs, traffic, truth

PAGE = "reviews/support/2025-03/reviewer.html"


def drawn(team, rows):
    team.traffic(rows, size=50)
    team.run("spot-check", day="2025-03-03")
    return team.root / PAGE


def save(page, path, press):
    with page.expect_download() as download:
        press()
    download.value.save_as(path)
    return path


def current(page, part=".context"):
    return page.locator(f"article:visible {part} .text").first.inner_text()


def test_a_batch_of_pairs_is_labelled_by_keyboard_alone_and_mapped_back(team, visit):
    team.golden(pairs())
    team.judge(scale=PAIRWISE)
    page = visit(drawn(team, [pair(n, verdict="AB"[n % 2]) for n in range(1000, 1200)]))
    sides = set()
    for done in range(50):
        sound_first = "is sound" in current(page, ".output_a")
        sides.add((int(current(page).split()[1]) % 2, sound_first))
        page.keyboard.press("a" if sound_first else "b")
        if done == 20:
            page.reload()
            assert page.inner_text("#count") == "21 of 50 done"
    labels = save(page, team.root / "saved.csv", lambda: page.keyboard.press("Enter"))
    assert len(sides) == 4
    assert team.run("labels", "import", labels).result["kappa"] == 1


def test_on_a_phone_notes_and_cant_tell_are_saved(team, visit):
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
    page = visit(drawn(team, traffic(output="x" * 3000)), **phone)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.fill("#note", '=SUM(A1), "pf"')
    page.get_by_role("button", name="can't tell").tap()
    label = truth(int(current(page).split()[1]))
    page.get_by_role("button", name=label).tap()
    labels = save(page, team.root / "saved.csv", lambda: page.tap("#save"))
    rows = list(csv.DictReader(labels.read_text("utf-8-sig").splitlines()))
    assert [(row["label"], row["note"]) for row in rows[:3]] == [
        ("can't tell", '\'=SUM(A1), "pf"'),
        (label, ""),
        ("", ""),
    ]
    assert "2 labels new" in team.run("labels", "import", labels, day="2025-03-04").log


def test_markup_in_items_and_rubrics_stays_text(team, visit):
    attack = "</script><img src=http://127.0.0.1:1/x onerror=alert(1)>{{ 7 * 7 }}"
    team.write("rubric.md", f"{attack} [x](javascript:alert(1)) ![x](http://127.0.0.1:1/x)")
    chat = [{"role": "user", "content": attack}, {"role": "assistant", "content": "Hello"}]
    page = visit(drawn(team, [row | {"input": chat} for row in traffic()]))
    assert current(page) == attack
    assert page.locator("article:visible .turn b").all_text_contents() == ["user", "assistant"]
    assert page.locator("img, a[href^=javascript]").count() == 0


@pytest.mark.parametrize("secret", ["author-x", "trace-", "verdict", "stratum"])
def test_the_source_gives_nothing_away(team, secret):
    rows = [item(n, id=f"trace-{n}", verdict=truth(n), model="author-x") for n in range(1000, 1100)]
    assert secret not in drawn(team, rows).read_text("utf-8")
