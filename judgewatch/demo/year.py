"""Plays a year week by week, and tells what happens."""

import copy
import html
import logging
import os
import shutil
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import yaml
from aiohttp import web
from rich.console import Console
from rich.progress import track

from calibration.alerts.story import HEADLINES
from calibration.alerts.story import story as story_of
from calibration.commands import by_hand
from calibration.config import Config
from calibration.cycles import all_judges, follow_up
from calibration.cycles.outcome import Outcome, send_messages, write_report
from calibration.cycles.startup import begin
from calibration.cycles.steps import DIRECT
from calibration.errors import UsageError
from calibration.judges.providers.in_process import standing_in
from calibration.notify.report.stopped import REPORT_FILE
from calibration.periods import Kind
from calibration.project import CONFIG_FILE, load
from calibration.store.database import Store
from judgewatch.demo import world
from judgewatch.demo.loopback import loopback
from judgewatch.demo.world import World

WEEKS = 52
FIX_WEEK, ACCEPT_WEEK = 2, world.SWAP_WEEK + 4
HEADER = "# Made by judgewatch demo. The judges, items and reviewers are all simulated.\n"
WEBHOOK = "JUDGEWATCH_DEMO_WEBHOOK_URL"
PROVIDER = "http://simulated.invalid/v1"
WORTH_SHOWING = {"it has a bias", *(headline for level, headline in HEADLINES.items() if level.urgent)}
CAST = {
    "steady": "stays healthy, and should raise no alert",
    "swapped": "is changed by its provider, without a word",
    "decaying": "has three criteria; one decays under 0.60, and then under 0.40",
    "outgrown": "keeps a green canary while its traffic moves on",
    "wordy": "passes any padded answer, until that is found and fixed",
}
BEHIND_THE_SCENES = {
    world.SWAP_WEEK: "the provider replaces the model behind simulated-swapped, and keeps its name",
    world.DECAY_WEEK: "simulated-decaying starts to get a little worse each week, on one criterion",
    world.NEW_TOPIC_WEEK: f"traffic turns to {world.NEW_TOPIC}, and simulated-outgrown passes it all",
}


def play(folder: Path, console: Console, today: date | None = None) -> Path:
    """The year ends this week. Returns the report's path."""
    _clear(folder)
    logging.getLogger("judgewatch").setLevel(logging.ERROR)
    story = _Story(folder, console.out)
    console.out(f"A simulated year of {len(CAST)} simulated judges, through the real pipeline.\n")
    for name, fate in CAST.items():
        console.out(f"  simulated-{name:9} {fate}")
    with (
        standing_in(PROVIDER, story.world.answer),
        loopback(story.slack) as slack,
        Store(folder / Config.model_fields["store"].default, wait_seconds=0).kept_open(),
    ):
        os.environ[WEBHOOK] = slack
        os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', '')}"
        story.set_up()
        last_monday = Kind.CANARY.start(today or load(folder).now().date())
        for week in track(range(WEEKS), "The year", console=console, transient=True, auto_refresh=False):
            story.week(week, last_monday - timedelta(weeks=WEEKS - 1 - week))
        statuses = write_report(begin(folder, last_monday), folder / REPORT_FILE)
    console.out("\nAt the end of the year:")
    for status in sorted(statuses, key=lambda one: -one.level.rank if one.level else 0):
        console.out(_wrapped(f"[{status.level}] {story_of(status).summary}", "  "))
    console.out(f"\nTry: judgewatch status --project {folder}\nThe report:")
    return folder / REPORT_FILE


@dataclass
class _Story:
    folder: Path
    say: Callable[[str], None]
    world: World = field(default_factory=World)
    config: dict[str, Any] = field(default_factory=dict)
    posted: list[list[str]] = field(default_factory=list)
    shown: set[tuple[str, str]] = field(default_factory=set)
    reviewed: set[Path] = field(default_factory=set)

    async def slack(self, request: web.BaseRequest) -> web.StreamResponse:
        self.posted.append(
            [html.unescape(block["text"]["text"]) for block in (await request.json())["blocks"]]
        )
        return web.Response(text="ok")

    def set_up(self) -> None:
        world.write_golden(self.folder / "golden.jsonl", self.folder / "golden-criteria.jsonl")
        (self.folder / "rubric.md").write_text(world.RUBRIC, encoding="utf-8")
        (self.folder / "inbox").mkdir()
        judges: dict[str, dict[str, Any]] = {
            f"simulated-{name}": {
                "scale": {"kind": "categorical", "labels": ["PASS", "FAIL"]},
                "model": f"simulated-{name}",
                "base_url": PROVIDER,
                "concurrency": 16,
                "rubric": "rubric.md",
                "golden_set": "golden.jsonl",
            }
            for name in CAST
        }
        decaying = judges["simulated-decaying"]
        scale = decaying.pop("scale")
        decaying["criteria"] = {name: {"scale": copy.deepcopy(scale)} for name in world.CRITERIA}
        decaying["golden_set"] = "golden-criteria.jsonl"
        review = {"reviewers": ["simulated-reviewer-1", "simulated-reviewer-2"]}
        judges["simulated-outgrown"] |= {"traffic": "traffic.jsonl", "review": review}
        self.config = {"slack": {"webhook_url_env": WEBHOOK}, "judges": judges}
        self._save_config()

    def week(self, week: int, monday: date) -> None:
        """What `run-due` does, but for the report."""
        self.world.week = week
        if week in BEHIND_THE_SCENES:
            self._tell(f"Behind the scenes, {BEHIND_THE_SCENES[week]}.")
        self._people(week, monday)
        space = begin(self.folder, monday)
        done = Outcome.of(follow_up.chores(space, DIRECT, None, catching_up=False))
        if failures := [*done.failures, *send_messages(space)]:
            raise RuntimeError(f"the demo's pipeline failed: {failures}")
        self._show_slack()

    def _people(self, week: int, monday: date) -> None:
        """What production, the reviewers and the team do before the week's run."""
        if week == 0 or monday.day <= 7:
            self.world.write_traffic(self.folder / "traffic.jsonl", Kind.SPOT_CHECK.previous_start(monday))
        for page in sorted(set(self.folder.glob("reviews/*/*/*.html")) - self.reviewed):
            self.reviewed.add(page)
            world.review(page, self.folder / "inbox" / f"labels-{len(self.reviewed)}.csv")
        if week == FIX_WEEK:
            space = begin(self.folder, monday)
            (result,) = all_judges.cycle(
                space, Kind.RECALIBRATION, ["simulated-wordy"], try_fixes=True
            ).results
            if result.decision and (fix := result.decision.fix):
                self._tell(
                    "The team runs judgewatch recalibrate simulated-wordy --try-fixes. It confirms that "
                    f"{fix.name} gains {fix.gain.value:.2f} in kappa, and the team applies it."
                )
                self.config["judges"]["simulated-wordy"] |= yaml.safe_load(fix.config)
                self._save_config()
        if week == ACCEPT_WEEK:
            self._tell(
                "simulated-swapped still agrees with people, so the team runs judgewatch baseline accept."
            )
            by_hand.accept_baseline(begin(self.folder, monday), "simulated-swapped")

    def _show_slack(self) -> None:
        """Only a judge's first message at each urgent level, and the news of a bias."""
        for title, summary, *sections in sorted(self.posted):
            judge, _, headline = title.partition(": ")
            if headline in WORTH_SHOWING and (judge, headline) not in self.shown:
                is_first = all(judge != other for other, _ in self.shown)
                self.shown.add((judge, headline))
                cause = [one for one in sections if is_first and one.startswith("Likely cause: The")]
                self._tell(f"Slack: {title}")
                self.say(_wrapped("\n".join([summary, *cause]), "         | "))
        self.posted.clear()

    def _tell(self, text: str) -> None:
        lead = f"Week {self.world.week + 1:<4}"
        self.say("\n" + textwrap.fill(text, 100, initial_indent=lead, subsequent_indent=" " * len(lead)))

    def _save_config(self) -> None:
        (self.folder / CONFIG_FILE).write_text(
            HEADER + yaml.safe_dump(self.config, sort_keys=False), encoding="utf-8"
        )


def _wrapped(text: str, indent: str) -> str:
    lines = (line for part in text.splitlines() for line in textwrap.wrap(part, 100 - len(indent)))
    return "\n".join(indent + line for line in lines)


def _clear(folder: Path) -> None:
    config = folder / CONFIG_FILE
    if config.is_file() and config.read_bytes().startswith(HEADER.encode()):
        shutil.rmtree(folder)
    if folder.is_file() or any(folder.glob("*")):
        raise UsageError(f"{folder} is not empty, and is not an earlier demo. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
