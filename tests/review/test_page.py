import csv

import pytest
from playwright.sync_api import expect
from team import PAIRWISE, item, pair, pairs, traffic, truth, write_csv

PHONE = {"width": 390, "height": 720}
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


def look(page, seconds=3):
    """The reviewer reads the item."""
    page.clock.fast_forward(int(1000 * seconds))


def press(page, *keys):
    for key in keys:
        look(page)
        page.keyboard.press(key)


def saved_rows(page, team):
    labels = save(page, team.root / "saved.csv", lambda: page.click("#save"))
    with labels.open(encoding="utf-8-sig", newline="") as file:
        return [(row["label"], row["note"]) for row in csv.DictReader(file)]


def place(page):
    return int(page.inner_text("article:visible h2").split()[1])


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url.partition("#")[0])
    return other


def test_a_batch_of_pairs_is_labelled_by_keyboard_alone_and_mapped_back(team, visit):
    team.golden(pairs())
    team.judge(scale=PAIRWISE)
    page = visit(drawn(team, [pair(n, verdict="AB"[n % 2]) for n in range(1000, 1200)]))
    sides = set()
    for done in range(50):
        sound_first = "is sound" in current(page, ".output_a")
        sides.add((int(current(page).split()[1]) % 2, sound_first))
        press(page, "a" if sound_first else "b")
        if done == 20:
            page.reload()
            assert page.inner_text("#count") == "21 of 50 done"
    labels = save(page, team.root / "saved.csv", lambda: page.keyboard.press("Enter"))
    assert len(sides) == 4
    assert team.run("labels", "import", labels).result["kappa"] == 1


def test_tabs_follow_each_other_and_a_stale_one_saves_over_nothing(team, visit):
    first = visit(drawn(team, traffic()))
    press(first, *"ppppp")
    second = second_tab(first)
    press(second, *"f" * 15, *["ArrowLeft"] * 20, "f")
    expect(first.locator("#count")).to_have_text("20 of 50 done")
    press(first, "ArrowRight")
    first.reload()
    assert [label for label, _ in saved_rows(first, team)[:21]] == ["FAIL", *["PASS"] * 4, *["FAIL"] * 15, ""]


def test_what_is_not_yet_in_a_file_is_shown_also_after_a_reload(team, visit):
    page = visit(drawn(team, traffic()))
    press(page, "p")
    saved_rows(page, team)
    assert (page.inner_text("#notice").startswith("Saved"), page.inner_text("#unsent")) == (True, "")
    press(page, "f")
    for _ in range(2):
        assert (page.is_visible("#notice"), page.inner_text("#unsent")) == (
            False,
            "1 item not yet in a file to send",
        )
        page.reload()


def test_a_note_takes_every_key_and_goes_to_the_item_just_labelled(team, visit):
    page = visit(drawn(team, traffic()))
    press(page, "p")
    page.keyboard.type("nfine\nif poor")
    press(page, "Escape", "ArrowRight", "f", "n")
    page.keyboard.type("third")
    assert saved_rows(page, team)[:4] == [("PASS", "fine\nif poor"), ("FAIL", ""), ("", "third"), ("", "")]


def test_prose_that_is_typed_outside_the_note_labels_nothing(team, visit):
    page = visit(drawn(team, traffic()))
    page.keyboard.type("this is a poor and fuzzy reply")
    assert page.inner_text("#count") == "0 of 50 done"


def test_a_double_tap_labels_one_item_and_undo_takes_it_back(team, visit):
    page = visit(drawn(team, traffic()))
    page.get_by_role("button", name="PASS").dblclick()
    assert (page.inner_text("#count"), page.inner_text("#last span")) == ("1 of 50 done", "Item 1: PASS")
    page.click("#undo")
    assert (page.inner_text("#count"), place(page)) == ("0 of 50 done", 1)
    page.click("#all")
    page.locator("dialog nav button").nth(41).click()
    assert place(page) == 42


def test_ten_is_one_label(team, visit):
    team.judge(scale={"kind": "ordinal", "min": 0, "max": 10})
    team.golden([item(n, label=n % 11) for n in range(44)])
    page = visit(drawn(team, [item(n, verdict=n % 11) for n in range(1000, 1400)]))
    for typed in ("10", "1", "0", "1\n", "7"):
        page.keyboard.type(typed)
        look(page, 1)
        look(page, 1)
    assert [label for label, _ in saved_rows(page, team)[:6]] == ["10", "1", "0", "1", "7", ""]
    press(page, *["Backspace"] * 5)
    assert page.inner_text("#count") == "0 of 50 done"


def test_on_a_phone_a_long_item_comes_first_and_is_folded(team, visit):
    chat = [
        {"role": ("user", "assistant")[n % 2], "content": f"Turn {n} has words. " * 12} for n in range(60)
    ]
    chat[30] = {"role": "tool", "content": "down " * 2000, "is_error": True}
    team.write("rubric.md", "A long rubric.\n\n" * 40)
    page = visit(drawn(team, [row | {"input": chat} for row in traffic(100)]), viewport=PHONE)
    first_turn = page.locator("article:visible .turn .text").first.bounding_box()
    assert (first_turn["y"] < 220, first_turn["width"] > 320) == (True, True)
    assert page.locator("header").bounding_box()["height"] < 110
    size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    assert (size[0] <= 390, size[1] < 2200) == (True, True)
    page.locator("article:visible").get_by_text("54 more turns, with 1 failed tool call").click()
    assert page.locator("article:visible .turn:visible").count() == 60
    page.fill("#note", "A note of many words. " * 8)
    assert page.locator("#note").bounding_box()["height"] > 90


def test_notes_and_cant_tell_come_back_as_they_were_typed(team, visit):
    page = visit(drawn(team, traffic()), viewport=PHONE)
    page.fill("#note", '- bad call, "pf"')
    page.get_by_role("button", name="can't tell").click()
    look(page)
    page.fill("#note", "'=no label")
    assert saved_rows(page, team)[:3] == [("can't tell", '\'- bad call, "pf"'), ("", "''=no label"), ("", "")]
    team.run("labels", "import", team.root / "saved.csv", day="2025-03-04")
    standing = "select arg_max(note, id) from notes group by review_id order by review_id"
    assert team.sql(standing) == [('- bad call, "pf"',), ("'=no label",)]
    older = (team.root / "saved.csv").read_bytes()
    look(page)
    page.fill("#note", "")
    saved_rows(page, team)
    (team.root / "older.csv").write_bytes(older + b"\r\n")
    team.run("labels", "import", team.root / "saved.csv", team.root / "older.csv", day="2025-03-04")
    assert team.sql(standing) == [('- bad call, "pf"',), ("",)]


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


def test_saving_again_undoes_no_correction_and_another_browser_deletes_no_note(team, visit):
    page, day = visit(drawn(team, traffic())), "2025-03-04"
    first = page.get_attribute("article:visible", "data-id")

    def sent(page):
        saved_rows(page, team)
        team.run("labels", "import", team.root / "saved.csv", day=day)

    def standing():
        return [
            team.sql(f"select arg_max({one}, id) from {one}s where review_id = '{first}'")
            for one in ("label", "note")
        ]

    page.fill("#note", "unsure")
    press(page, "Escape", "p")
    sent(page)
    corrected = write_csv(
        team.root / "corrected.csv", [{"review_id": first, "label": "FAIL", "note": "checked"}]
    )
    team.run("labels", "import", corrected, day=day)
    press(page, "p")
    sent(page)
    assert standing() == [[("FAIL",)], [("checked",)]]
    other = visit(team.root / PAGE)
    look(other, 600)
    press(other, "p")
    sent(other)
    assert standing() == [[("PASS",)], [("checked",)]]
    press(other, "Backspace")
    assert "That label stands" in other.inner_text("#notice")
