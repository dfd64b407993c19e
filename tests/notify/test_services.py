"""Pagers and e-mail, through Apprise."""

import socketserver
import threading
import time
from collections import Counter

import pytest
from aiohttp import web
from apprise.plugins import opsgenie, pagerduty
from hypothesis import given
from hypothesis import strategies as st
from servers import refusal
from team import golden, traffic

from calibration.alerts.message import ADVICE, Message, Section
from calibration.notify.fitting import fitted
from judgewatch.demo.loopback import loopback

BAD = set(range(16))


@pytest.fixture
def events(team, monkeypatch):
    """What a stand-in for PagerDuty took. It refuses a summary past the limit, as PagerDuty does."""
    taken = []

    async def handle(raw):
        event = await raw.json()
        if len(event.get("payload", {}).get("summary", "")) > 1024:
            return web.Response(status=400)
        taken.append(event)
        return web.Response(status=202)

    with loopback(handle) as url:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", url)
        monkeypatch.setenv("PAGER_URL", "pagerduty://routing-s3cr3t@api-s3cr3t")
        team.configure(notify=[{"url_env": "PAGER_URL", "item_text": True}])
        yield taken


def incidents(events):
    """Each event's action, with a number for its incident."""
    keys = list(dict.fromkeys(event["dedup_key"] for event in events))
    return [(event["event_action"], keys.index(event["dedup_key"])) for event in events]


def test_a_long_alert_reaches_a_pager_with_its_lead_and_its_advice(team, provider, slack, events):
    team.golden([row | {"output": row["output"] * 20} for row in golden()])
    provider.wrong = BAD
    ran = team.week(0)
    (judge,), (event,) = ran.document["judges"], events
    assert ran.errors == ""
    for vital in (judge["summary"], "What to do: Have judgewatch look for a fix.", judge["next"]):
        assert vital in event["payload"]["summary"]


def test_one_story_is_one_incident_through_a_rename_and_its_end_resolves_it(team, provider, events):
    for week, errors in enumerate([9, 16]):
        provider.wrong = set(range(errors))
        team.week(week)
    team.configure(judges={"helpdesk": team.config["judges"]["support"]})
    team.week(2)
    provider.wrong = set()
    team.judge("helpdesk", model="simulated-better")
    team.week(3)
    provider.answer = lambda _: refusal(401)
    team.week(4)
    assert incidents(events) == [("trigger", 0), ("trigger", 0), ("resolve", 0), ("trigger", 1)]


@pytest.mark.over_http
def test_an_incident_ends_when_only_lesser_alerts_are_left(team, provider, events):
    team.configure(notify=[{"url_env": "PAGER_URL", "min_level": "recalibrate"}])
    provider.wrong = BAD
    team.week(0)
    provider.wrong, provider.retires = set(), "2025-02-01"
    team.judge(model="simulated-better")
    assert team.week(1).rules == ["model_retiring"]
    assert incidents(events) == [("trigger", 0), ("resolve", 0)]


def test_nobody_is_paged_to_label(team, slack, events):
    team.traffic(traffic())
    assert team.week(0, "spot-check").errors == ""
    assert (len(slack.posts), events) == (1, [])


def test_a_store_that_works_again_resolves_its_incident(team, events):
    team.week(0)
    store = team.root / "judgewatch.duckdb"
    whole = store.read_bytes()
    store.write_bytes(b"spoilt" * 5000)
    team.week(1)
    store.write_bytes(whole)
    team.week(1)
    assert incidents(events) == [("trigger", 0), ("resolve", 0)]


def test_a_pager_that_closes_by_its_own_id_is_told_in_a_later_run(team, provider, monkeypatch):
    paths = []

    async def handle(raw):
        paths.append(raw.path)
        return web.json_response({"requestId": "made-up"}, status=202)

    with loopback(handle) as url:
        monkeypatch.setitem(opsgenie.OPSGENIE_API_LOOKUP, "us", f"{url}/alerts")
        monkeypatch.setenv("PAGER_URL", "opsgenie://api-s3cr3t")
        team.configure(notify=[{"url_env": "PAGER_URL"}])
        provider.wrong = BAD
        team.week(0)
        provider.wrong = set()
        team.judge(model="simulated-better")
        assert team.week(1).errors == ""
    assert paths == ["/alerts", "/alerts/made-up/close"]


@given(st.integers(160, 2000), st.lists(st.integers(1, 1500), max_size=6))
def test_a_message_fits_any_limit_and_loses_its_lead_and_advice_last(limit, lengths):
    sections = [Section(f"Part {at}", "x" * length) for at, length in enumerate(lengths)]
    lead, advice = "It agrees too rarely. " * 10, Section(ADVICE, "Have it tested.")
    body = fitted(
        Message("A title", (*sections, advice), "judgewatch recalibrate", summary=lead),
        lambda text: len(text) <= limit,
    )
    assert len(body) <= limit
    assert body.startswith(lead if limit >= 300 else lead[:100])
    assert f"{advice}\n$ judgewatch recalibrate" in body


class MailServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.mail, self.refused, self.seconds = Counter(), set(), 0


class Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            answer = b"250 fine"
            if line.lower().startswith(b"rcpt"):
                recipient = line.decode().partition("<")[2].partition("@")[0]
                answer = b"450 full" if recipient in self.server.refused else answer
            elif line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                list(iter(self.rfile.readline, b".\r\n"))
                self.server.mail[recipient] += 1
                time.sleep(self.server.seconds)
            self.wfile.write(answer + b"\r\n")


@pytest.fixture
def smtp(team, monkeypatch):
    with MailServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        to = "ann@example.com,bo@example.com,cy@example.com"
        monkeypatch.setenv(
            "MAIL", f"mailto://127.0.0.1:{server.server_address[1]}?from=me@example.com&to={to}"
        )
        team.configure(notify=[{"url_env": "MAIL"}])
        yield server
        server.shutdown()


def test_slow_mail_that_arrived_is_not_sent_again(team, provider, smtp, monkeypatch):
    monkeypatch.setattr("calibration.notify.sending.TIMEOUT_SECONDS", 1)
    provider.wrong, smtp.seconds = BAD, 0.6
    assert [team.week(0).errors for _ in range(2)] == ["", ""]
    assert smtp.mail == {"ann": 1, "bo": 1, "cy": 1}


def test_one_full_mailbox_costs_the_others_no_repeat_and_no_delay(team, provider, smtp):
    provider.wrong, smtp.refused = BAD, {"bo"}
    assert "reached only some of its recipients" in team.week(0).errors
    provider.wrong = set()
    team.judge(model="simulated-better")
    team.week(1)
    assert smtp.mail == {"ann": 2, "cy": 2}
    smtp.refused.clear()
    assert team.week(1).errors == ""
    assert smtp.mail == {"ann": 2, "bo": 2, "cy": 2}
