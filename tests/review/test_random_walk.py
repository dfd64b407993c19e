"""A reviewer who taps, types, reloads and changes tabs at random, in Chromium and in Firefox."""

import csv
import io
import os
import random
import shutil

import pytest
from team import traffic

MOVES = ("tap", "double tap", "key", "take back", "note", "arrow", "jump", "reload", "tab")


class Chromium:
    def __init__(self, page):
        self.page, self.other = page, page.context.new_page()
        self.other.goto(page.url)

    def run(self, script):
        return self.page.evaluate(script)

    def click(self, selector, times=1):
        self.page.click(selector, click_count=times)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def reload(self):
        self.page.reload()

    def change_tab(self):
        self.page, self.other = self.other, self.page
        self.page.bring_to_front()


class Firefox:
    def __init__(self, driver, path):
        from marionette_driver.keys import Keys

        self.driver, self.other = driver, driver.open(type="tab")["handle"]
        self.keys = {"Backspace": Keys.BACK_SPACE, "Escape": Keys.ESCAPE, "Enter": Keys.RETURN}
        self.keys |= {"ArrowLeft": Keys.ARROW_LEFT, "ArrowRight": Keys.ARROW_RIGHT}
        for _ in range(2):
            driver.navigate(path.as_uri())
            self.change_tab()

    def run(self, script):
        return self.driver.execute_script(f"return {script}", sandbox=None)

    def click(self, selector, times=1):
        element = self.driver.find_element("css selector", selector)
        clicks = self.driver.actions.sequence("pointer", "mouse").click(element)
        (clicks.click() if times > 1 else clicks).perform()

    def press(self, *keys):
        self.driver.actions.sequence("key", "keys").send_keys([self.keys.get(k, k) for k in keys]).perform()

    def reload(self):
        self.driver.refresh()

    def change_tab(self):
        other, self.other = self.other, self.driver.current_window_handle
        self.driver.switch_to_window(other)


@pytest.fixture(params=["chromium", "firefox"])
def reviewer(request, team, tmp_path):
    team.traffic(traffic(), size=50)
    team.run("spot-check", day="2025-03-03")
    path = team.root / "reviews/support/2025-03/reviewer.html"
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("visit")(path))
        return
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not on the PATH")
    from marionette_driver.marionette import Marionette

    offline = {"network.dns.disabled": True, "network.proxy.type": 0}
    driver = Marionette(bin=program, headless=True, port=0, gecko_log=str(tmp_path / "log"), prefs=offline)
    driver.start_session()
    yield Firefox(driver, path)
    driver.cleanup()


def test_it_ends_with_exactly_the_labels_that_were_chosen(reviewer):
    rng, labels, notes = random.Random(0), {}, {}
    for move in rng.sample(MOVES * 6, 6 * len(MOVES)):
        at = int(reviewer.run("document.querySelector('article:not([hidden]) h2').textContent").split()[1])
        label = rng.choice(["PASS", "FAIL"])
        match move:
            case "tap" | "double tap":
                reviewer.click(f"[data-label={label}]", times=1 + (move == "double tap"))
                labels[at] = label
            case "key":
                reviewer.press(label[0].lower(), "Enter")
                labels[at] = label
            case "take back":
                reviewer.press(label[0].lower(), "Backspace")
                labels.pop(at, None)
            case "note":
                reviewer.press("n", "p", "Enter", "f", "Escape")
                notes[at] = notes.get(at, "") + "p\nf"
            case "arrow":
                reviewer.press(rng.choice(["ArrowLeft", "ArrowRight"]))
            case "jump":
                reviewer.click("#all")
                reviewer.run("void (document.querySelector('dialog').scrollTop = 0)")
                reviewer.click(f"nav button:nth-child({rng.randint(1, 8)})")
            case "reload":
                reviewer.reload()
            case "tab":
                reviewer.change_tab()
    saved = csv.DictReader(io.StringIO(reviewer.run("labelsFile().text()"), newline=""))
    chosen = [(labels.get(at, ""), notes.get(at, "")) for at in range(1, 51)]
    assert [(row["label"], row["note"]) for row in saved] == chosen
