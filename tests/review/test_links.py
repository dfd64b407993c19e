"""The labels server as a process of its own, with simulated reviewers."""

import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import httpx2 as httpx
import pytest
from playwright.sync_api import expect
from team import on_page, traffic, truth

pytestmark = pytest.mark.slow
TODAY = date.today()
FOLDER = f"reviews/support/{TODAY:%Y-%m}"


class Served:
    def __init__(self, team):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.url = f"http://127.0.0.1:{free.getsockname()[1]}/labels"
        self.team, self.process, self.log = team, None, ""
        team.configure(review={"url": self.url})

    def draw(self, day=TODAY, **review):
        self.team.traffic(traffic(), **{"size": 50} | review)
        return self.team.run("spot-check", day=day).document["batches"][0]["links"]

    def start(self):
        self.process = self.team.start("labels", "serve")
        assert "The labels server is on" in self.process.stderr.readline()

    def kill(self):
        self.process.kill()
        self.log += "".join(self.process.communicate())

    def shown(self, who):
        return on_page(self.team.root / FOLDER / f"{who}.html")


@pytest.fixture
def served(team):
    yield (server := Served(team))
    server.kill()


def post(link, *rows, header="review_id,label"):
    return httpx.post(f"{link}/labels", content="\n".join([header, *rows]), timeout=120)


def test_twenty_reviewers_lose_nothing_to_a_held_store_or_a_kill(team, served, slack):
    links = served.draw(reviewers=[f"r{n}" for n in range(20)], overlap=1)
    served.start()
    answers = [(links[who], f"{name},{truth(n)}") for who in links for name, n in served.shown(who).items()]
    with team.notebook(), ThreadPoolExecutor(40) as reviewers:
        statuses = set(reviewers.map(lambda answer: post(*answer).status_code, answers))
    served.kill()
    ran = team.run("follow-up")
    assert (statuses, team.sql("select count(*) from labels")) == ({200}, [(100,)])
    assert [one["kappa"] for one in ran.document["results"] if one["kind"] == "spot_check"] == [1]
    assert "labels new" not in team.run("follow-up").log
    kept = [
        (team.root / name).read_bytes().decode("latin-1") for name in ("judgewatch.duckdb", "report.html")
    ]
    told = "".join([served.log, ran.log, *slack.texts, *kept])
    assert not any(link.rpartition("/")[2] in told for link in links.values())


def test_a_link_gives_one_reviewers_share_and_nothing_else(team, served):
    old = served.draw(TODAY - timedelta(days=60), reviewers=["ann", "bob"])
    links = served.draw(reviewers=["ann", "bob"])
    served.start()
    page = httpx.get(links["ann"], timeout=60)
    assert (page.status_code, page.headers["referrer-policy"]) == (200, "no-referrer")
    (anns, *_), (bobs, *_) = served.shown("ann"), served.shown("bob")
    assert (anns in page.text, bobs in page.text) == (True, False)

    others = [served.url, f"{served.url}/docs", links["ann"][:-1], f"{links['ann']}/labels", old["ann"]]
    assert {httpx.get(one).status_code for one in others} == {404}
    assert {httpx.put(links["ann"]).status_code, httpx.post(links["ann"]).status_code} == {404}
    assert "was not given to ann" in post(links["ann"], f"{anns},PASS", f"{bobs},PASS").text
    assert "is not PASS or FAIL" in post(links["ann"], f"{anns},maybe").text
    with socket.create_connection(("127.0.0.1", httpx.URL(served.url).port), timeout=30) as raw:
        path = httpx.URL(links["ann"]).path
        raw.sendall(f"POST {path}/labels HTTP/1.1\r\nHost: x\r\nContent-Length: {11 << 20}\r\n\r\n".encode())
        assert raw.recv(12) == b"HTTP/1.1 413"
    assert not list((team.root / FOLDER).glob("*.jsonl"))

    number = served.shown("ann")[anns]
    assert post(links["ann"], f"{anns},PASS,private words", header="review_id,label,note").is_success
    team.run("forget", f"t{number}")
    after = httpx.get(links["ann"]).text
    assert (f"Question {number}" in after, "private words" in after) == (False, False)
    team.configure(keep_text_days=1)
    team.run("forget", *(f"t{n}" for who in links for n in served.shown(who).values()))
    assert httpx.get(links["ann"]).status_code == 404
    team.run("follow-up")
    assert team.sql("select label from labels") == [("PASS",)]


def test_the_page_saves_each_answer_waits_out_an_outage_and_resumes_elsewhere(team, served, browser):
    (link,) = served.draw().values()
    served.start()
    phone, laptop = (browser.new_context().new_page() for _ in range(2))
    phone.goto(link)
    phone.keyboard.type("p\nf/odd")
    expect(phone.locator("#notice")).to_have_text("Every answer so far is saved.", timeout=60_000)
    phone.context.set_offline(True)
    phone.keyboard.press("Escape")
    phone.keyboard.type("p")
    expect(phone.locator("#notice")).to_contain_text("Offline")
    phone.context.set_offline(False)
    expect(phone.locator("#notice")).to_have_text("Every answer so far is saved.", timeout=60_000)
    laptop.goto(link)
    assert laptop.inner_text("#count") == "3 of 50 done"
    laptop.keyboard.press("ArrowLeft")
    laptop.keyboard.press("Backspace")
    expect(laptop.locator("#notice")).to_have_text("Every answer so far is saved.", timeout=60_000)
    phone.reload()
    assert phone.inner_text("#count") == "2 of 50 done"
    team.run("follow-up")
    assert team.sql("select label from labels where not withdrawn order by 1") == [("FAIL",), ("PASS",)]
    assert team.sql("select note from notes") == [("odd",)]
    for page in (phone, laptop):
        page.context.close()
