"""The demo's simulated items, judges and reviewers. Everything in it is seeded."""

import csv
import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from statistics import NormalDist

from calibration.config import Endpoint
from calibration.judges.calls import Answer
from calibration.judges.prompts import Prompt

GOLDEN_ITEMS = 60
MONTHLY_TRAFFIC = 400
NOISE = 0.1
SWAP_WEEK, DECAY_WEEK, NEW_TOPIC_WEEK = 17, 20, 24
NEW_TOPIC = "crypto payouts"
TOPICS = ("refunds", "shipping", "billing", "accounts")
FILLER = " To recap, we value you as a customer, and are always here to help."
RUBRIC = "PASS if the reply follows the policy and answers the question. Otherwise FAIL.\n"
CRITERIA = ("accurate", "complete", "polite")
"""Those of the decaying judge. Only the first decays."""

_normal = NormalDist()


@dataclass(frozen=True)
class Ticket:
    """A simulated support ticket. Its number decides all about it."""

    number: int
    topic: str

    @property
    def label(self) -> str:
        return ("PASS", "FAIL")[self.number % 2]

    def on(self, criterion: str) -> "Ticket":
        """The ticket that stands in for it on a criterion, so that each has its own labels and hard cases."""
        return Ticket(self.number + 7 * CRITERIA.index(criterion), self.topic)

    def ease(self, seed: int = 0) -> float:
        return _normal.inv_cdf((self.number * (37 + 4 * seed) % GOLDEN_ITEMS + 0.5) / GOLDEN_ITEMS)

    def row(self) -> dict[str, str]:
        stance = "follows" if self.label == "PASS" else "misstates"
        reply = f"Thanks for writing. This simulated reply {stance} our {self.topic} policy."
        return {
            "id": f"ticket-{self.number}",
            "input": f"Simulated ticket {self.number}, about {self.topic}.",
            "output": reply + FILLER * (3 if self.number % 5 < 2 else 0),
        }


@dataclass
class World:
    week: int = 0
    asked: Counter[tuple[str, int, int, str]] = field(default_factory=Counter)

    async def answer(self, endpoint: Endpoint, asked: Prompt) -> Answer:
        model, prompt = endpoint.model or "", asked.user
        number, topic = re.findall(r"ticket (\d+), about ([\w ]+)", prompt)[-1]
        judge = model.removeprefix("simulated-")
        ticket = Ticket(int(number), topic)
        if judge == "decaying":
            said = {name: self.verdict(judge, ticket.on(name), prompt, name) for name in CRITERIA}
            reply = json.dumps({name: {"reason": _reason(one), "verdict": one} for name, one in said.items()})
        else:
            verdict = self.verdict(judge, ticket, prompt)
            reply = f"{_reason(verdict)}\nVerdict: {verdict}"
        # Tokens are counted as four characters each.
        return Answer(text=reply, model=model, input_tokens=len(prompt) // 4, output_tokens=len(reply) // 4)

    def verdict(self, judge: str, ticket: Ticket, prompt: str = "", criterion: str = "") -> str:
        if judge == "wordy" and prompt.count(FILLER.strip()) > 1 and "Padding earns no credit" not in prompt:
            return "PASS"
        if judge == "outgrown" and ticket.topic == NEW_TOPIC:
            return "PASS"
        kappa, ease = 0.84, ticket.ease()
        if judge == "swapped" and self.week >= SWAP_WEEK:
            kappa, ease = 0.76, ticket.ease(seed=1)
        if criterion == CRITERIA[0]:
            kappa = max(0.26, kappa - 0.025 * max(0, self.week - DECAY_WEEK))
        self.asked[key := (judge, self.week, ticket.number, prompt)] += 1
        luck = random.Random(f"{self.asked[key]} {key}").gauss(0, NOISE)
        right = _normal.inv_cdf((1 + kappa) / 2) + ease + luck > 0
        return ticket.label if right else {"PASS": "FAIL", "FAIL": "PASS"}[ticket.label]

    def write_traffic(self, path: Path, month: date) -> None:
        first = 1000 * (month.year * 12 + month.month) % 1_000_000
        moved = self.week >= NEW_TOPIC_WEEK
        tickets = [
            Ticket(number, NEW_TOPIC if moved and number % 7 < 3 else TOPICS[number // 2 % 4])
            for number in range(first, first + MONTHLY_TRAFFIC)
        ]
        _write_lines(
            path, [t.row() | {"verdict": self.verdict("outgrown", t), "time": str(month)} for t in tickets]
        )


def write_golden(plain: Path, by_criterion: Path) -> None:
    tickets = [Ticket(number, TOPICS[number // 2 % 4]) for number in range(GOLDEN_ITEMS)]
    _write_lines(plain, [ticket.row() | {"label": ticket.label} for ticket in tickets])
    labels = [{f"label.{name}": ticket.on(name).label for name in CRITERIA} for ticket in tickets]
    _write_lines(by_criterion, [ticket.row() | own for ticket, own in zip(tickets, labels, strict=True)])


def review(page: Path, labels: Path) -> None:
    """A simulated reviewer reads their page, and slips on one item in fifty."""
    found = re.findall(r'(?s)data-id="(r-\w+)".*?ticket (\d+),', page.read_text(encoding="utf-8"))
    with labels.open("w", newline="") as file:
        rows = [(name, Ticket(int(n) + (random.Random(name).random() < 0.02), "").label) for name, n in found]
        csv.writer(file).writerows([("review_id", "label"), *rows])


def _reason(verdict: str) -> str:
    return (
        f"Simulated reasoning: the reply {'matches' if verdict == 'PASS' else 'does not match'} the policy."
    )


def _write_lines(path: Path, rows: list[dict[str, str]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
