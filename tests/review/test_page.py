import csv

import pytest
import several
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


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def label(page, keys):
    """One item, or one row, for each key."""
    page.keyboard.type("".join(f"{key}\n" for key in keys))


def saved_rows(page, team, columns=("label", "note")):
    labels = save(page, team.root / "saved.csv", lambda: page.click("#save"))
    with labels.open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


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
        label(page, "a" if sound_first else "b")
        if done == 20:
            page.reload()
            assert page.inner_text("#count") == "21 of 50 done"
    labels = save(page, team.root / "saved.csv", lambda: page.keyboard.press("Enter"))
    assert len(sides) == 4
    assert team.run("labels", "import", labels).result["kappa"] == 1


def test_tabs_follow_each_other_and_a_stale_one_saves_over_nothing(team, visit):
    first = visit(drawn(team, traffic()))
    label(first, "ppppp")
    second = second_tab(first)
    label(second, "f" * 15)
    press(second, *["ArrowLeft"] * 20, "f")
    expect(first.locator("#count")).to_have_text("20 of 50 done")
    press(first, "ArrowRight")
    first.reload()
    assert [label for label, _ in saved_rows(first, team)[:21]] == ["FAIL", *["PASS"] * 4, *["FAIL"] * 15, ""]


def test_it_says_whom_to_send_the_file_to_and_never_that_it_is_saved(team, visit):
    team.configure(review={"send_to": "the quality desk"})
    page = visit(drawn(team, traffic()))
    label(page, "p")
    saved_rows(page, team)
    assert "If the file is in your downloads, send it to the quality desk" in page.inner_text("#notice")
    label(page, "f")
    for _ in range(2):
        assert page.inner_text("#notice") == "1 item not yet in a file to send"
        page.reload()


def test_a_note_takes_every_key_and_the_next_label_is_the_next_items(team, visit):
    page = visit(drawn(team, traffic()))
    page.keyboard.type("fnfine\nif poor")
    press(page, "Escape", "p", "/")
    page.keyboard.insert_text("long " * 1000)
    assert saved_rows(page, team)[:3] == [("FAIL", "fine\nif poor"), ("PASS", "long " * 1000), ("", "")]


@pytest.mark.parametrize("prose", ["partly right", "fair", "a poor reply", "passes, I think", "p f"])
def test_prose_that_is_typed_outside_the_note_goes_into_it_and_labels_nothing(team, visit, prose):
    page = visit(drawn(team, traffic()))
    page.keyboard.type(prose)
    assert saved_rows(page, team)[:2] == [("", prose), ("", "")]


def test_a_double_tap_or_a_doubled_key_labels_one_item(team, visit):
    page = visit(drawn(team, traffic()))
    page.get_by_role("button", name="PASS").dblclick()
    page.dblclick("#next")
    page.keyboard.type("ff\n\n")
    assert (page.inner_text("#count"), place(page)) == ("2 of 50 done", 3)
    page.click("#all")
    page.locator("dialog nav button").nth(41).dblclick()
    assert (page.inner_text("#count"), place(page)) == ("2 of 50 done", 42)


@pytest.mark.parametrize(
    ("scale", "typed", "labels"),
    [
        (
            {"kind": "ordinal", "min": 0, "max": 10},
            ["10", "1", "0", "100", "12"],
            ["10", "1", "0", "10", "2"],
        ),
        (
            {"kind": "categorical", "labels": ["Yes", "No"]},
            ["y", "n", "no", "ny"],
            ["Yes", "No", "No", "Yes"],
        ),
        (several.SCALES["cited"], ["n", "n/a", "pass", "?"], ["N/A", "N/A", "PASS", "can't tell"]),
    ],
)
def test_each_label_has_the_key_that_one_would_guess(team, visit, scale, typed, labels):
    team.judge(scale=scale, golden_set=None)
    options = scale.get("labels") or range(11)
    page = visit(drawn(team, [item(n, verdict=options[n % len(options)]) for n in range(1000, 1400)]))
    label(page, typed)
    assert saved_rows(page, team)[: len(typed) + 1] == [(one, "") for one in [*labels, ""]]


COLUMNS = [f"label.{name}" for name in several.SCALES]


def test_on_a_phone_no_tap_moves_a_row_and_one_button_answers_the_rest(team, judge, visit):
    page = visit(drawn(team, judge.traffic()), viewport=PHONE, has_touch=True)
    rows = page.locator(".ask")
    rows.last.scroll_into_view_if_needed()
    places = [row.bounding_box() for row in rows.all()]
    box = page.get_by_role("button", name="N/A").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    assert [row.bounding_box() for row in rows.all()] == places
    assert saved_rows(page, team, COLUMNS)[0] == ("", "", "", "N/A")
    assert page.evaluate(
        "[...document.querySelectorAll('.ask button')].every(b => b.scrollWidth <= b.clientWidth)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.tap("#fine")
    assert saved_rows(page, team, COLUMNS)[:2] == [("PASS", "5", "yes", "N/A"), ("", "", "", "")]


def test_on_a_small_laptop_every_row_is_in_view_and_keys_answer_one_row_each(team, judge, visit):
    for name in ("rubric", *several.SCALES):
        team.write(f"{name}.md", "A long rubric.\n\n" * 40)
    rows = [row | {"input": row["input"] + " and more" * 400} for row in judge.traffic()]
    page = visit(drawn(team, rows), viewport={"width": 1366, "height": 650})
    last = page.locator(".ask").last.bounding_box()
    assert last["y"] + last["height"] < page.locator("footer").bounding_box()["y"]
    page.keyboard.type("+ff\n=")
    assert page.locator("article:visible details:not([open])").count() == 0
    assert saved_rows(page, team, COLUMNS)[:2] == [("FAIL", "5", "yes", "PASS"), ("", "", "", "")]


def test_each_criterion_keeps_its_latest_correction_whatever_the_device(team, judge, visit):
    phone, laptop = visit(drawn(team, judge.traffic())), visit(team.root / PAGE)

    def sent(page):
        saved_rows(page, team, COLUMNS)
        team.run("labels", "import", team.root / "saved.csv", day="2025-03-04")
        return dict(team.sql("select criterion, arg_max(coalesce(label, '-'), id) from labels group by all"))

    press(phone, "=")
    sent(phone)
    laptop.set_input_files("#file", team.root / "saved.csv")
    expect(laptop.locator("#count")).to_have_text("1 of 50 done")
    press(phone, "f")
    sent(phone)
    press(laptop, "ArrowLeft", "ArrowDown", "2", "ArrowDown", "Backspace")
    assert sent(laptop) == {"faithful": "FAIL", "tone": "2", "safe": "-", "cited": "PASS"}
    assert "reviewer (197 labels)" in team.run("follow-up", day="2025-03-04").log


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
    page.click("#next")
    page.fill("#note", "'=no label")
    assert saved_rows(page, team)[:3] == [("can't tell", '\'- bad call, "pf"'), ("", "''=no label"), ("", "")]
    team.run("labels", "import", team.root / "saved.csv", day="2025-03-04")
    standing = "select arg_max(note, id) from notes group by review_id order by review_id"
    assert team.sql(standing) == [('- bad call, "pf"',), ("'=no label",)]
    older = (team.root / "saved.csv").read_bytes()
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
    press(page, "Escape", "p", "Enter")
    sent(page)
    corrected = write_csv(
        team.root / "corrected.csv", [{"review_id": first, "label": "FAIL", "note": "checked"}]
    )
    team.run("labels", "import", corrected, day=day)
    press(page, "p")
    sent(page)
    assert standing() == [[("FAIL",)], [("checked",)]]
    other = visit(team.root / PAGE)
    assert (place(other), other.inner_text("#count")) == (3, "2 of 50 done")
    press(other, "ArrowLeft", "ArrowLeft", "p")
    sent(other)
    assert standing() == [[("PASS",)], [("checked",)]]
    corrected.write_text(corrected.read_text() + "\n")
    team.run("labels", "import", corrected, day=day)
    assert standing() == [[("PASS",)], [("checked",)]]
