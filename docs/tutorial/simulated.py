"""The tutorial's simulated team: its judge, its logs and its reviewer.

python simulated.py logs      writes logs.jsonl
python simulated.py labels    labels the newest review page, and writes labels.csv
"""

import csv
import json
import random
import re
import sys
from datetime import date, timedelta
from pathlib import Path

STEPS = ("Open Settings.", "Choose Billing.", "Pick the invoice.", "Press Refund.")


def grade(item):
    """The judge ranks answers well, but is harsh: it gives about two points too few."""
    deserved = _deserved(item["output"])
    slip = random.Random(re.findall(r"\d+", str(item["input"]))[0]).choice([-1, 0, 0, 0, 0, 0, 0, 1])
    return {"verdict": min(5, max(1, deserved - 2 + slip)), "reason": f"It has {deserved - 1} of the steps."}


def _deserved(answer):
    return 1 + sum(step in answer for step in STEPS)


def logs():
    rng, last_month = random.Random(0), date.today().replace(day=1) - timedelta(days=1)
    with Path("logs.jsonl").open("w", encoding="utf-8") as file:
        for number in range(500):
            steps = STEPS[: rng.choice([0, 1, 2, 2, 3, 3, 4, 4])]
            item = {"input": f"Simulated question {number}: how do I refund an invoice?"}
            item["output"] = " ".join(["Happy to help.", *steps])
            graded = grade(item)
            row = {
                "id": f"trace-{number}",
                "created_at": str(last_month.replace(day=1 + number % 28)),
                "request": {"messages": [{"role": "user", "content": item["input"]}]},
                "response": {"choices": [{"message": {"content": item["output"]}}]},
                "scores": [{"name": "helpful", "value": graded["verdict"], "comment": graded["reason"]}],
            }
            file.write(json.dumps(row) + "\n")


def labels():
    page = max(Path("reviews").glob("*/*/reviewer.html"), key=lambda path: path.stat().st_mtime)
    items = re.findall(r'(?s)<article data-id="(r-\w+)"(.*?)</article>', page.read_text(encoding="utf-8"))
    with Path("labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("review_id", "label"), *((name, _deserved(text)) for name, text in items)]
        )


if __name__ == "__main__":
    {"logs": logs, "labels": labels}[sys.argv[1]]()
