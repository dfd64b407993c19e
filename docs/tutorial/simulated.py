"""The tutorial's simulated team: its judge, its logs and its reviewer.

python simulated.py logs         writes logs.jsonl, and prints the day after their month
python simulated.py labels       labels the newest review page, and writes labels.csv
python simulated.py more-logs    adds last month's logs, graded by the judge as it is now
"""

import csv
import json
import random
import re
import sys
from datetime import date, timedelta
from pathlib import Path

STEPS = ("Open Settings.", "Choose Billing.", "Pick the invoice.", "Press Refund.")
END_OF_LAST_MONTH = date.today().replace(day=1) - timedelta(days=1)


def grade(item):
    """The judge ranks answers well, but is harsh: it gives only half a point for each step."""
    steps = _deserved(item["output"]) - 1
    slip = random.Random(re.findall(r"\d+", str(item["input"]))[0]).choice([-1, *[0] * 28, 1])
    return {"verdict": max(1, 1 + steps // 2 + slip), "reason": f"It has {steps} of the steps."}


def _deserved(answer):
    return 1 + sum(step in answer for step in STEPS)


def logs():
    then = END_OF_LAST_MONTH.replace(day=1)
    Path("logs.jsonl").write_text("".join(_month(range(500), then - timedelta(days=1), grade)), "utf-8")
    print(then)


def more_logs():
    from judgewatch import load_judge

    judge = load_judge("helpful")
    with Path("logs.jsonl").open("a", encoding="utf-8") as file:
        file.writelines(_month(range(500, 1000), END_OF_LAST_MONTH, lambda item: vars(judge(item))))


def _month(numbers, day, judge):
    for number in numbers:
        steps = STEPS[: random.Random(number).choice([0, 2, 2, 2, 4, 4, 4, 4, 4, 4])]
        item = {"input": f"Simulated question {number}: how do I refund an invoice?"}
        item["output"] = " ".join(["Happy to help.", *steps])
        graded = judge(item)
        row = {
            "id": f"trace-{number}",
            "created_at": str(day),
            "request": {"messages": [{"role": "user", "content": item["input"]}]},
            "response": {"choices": [{"message": {"content": item["output"]}}]},
            "scores": [{"name": "helpful", "value": int(graded["verdict"]), "comment": graded["reason"]}],
        }
        yield json.dumps(row) + "\n"


def labels():
    page = max(Path("reviews").glob("*/*/reviewer.html"), key=lambda path: path.stat().st_mtime)
    items = re.findall(r'(?s)<article data-id="(r-\w+)"(.*?)</article>', page.read_text(encoding="utf-8"))
    with Path("labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("review_id", "label"), *((name, _deserved(text)) for name, text in items)]
        )
    print(f"The simulated reviewer labelled {len(items)} items, in labels.csv.")


if __name__ == "__main__":
    {"logs": logs, "labels": labels, "more-logs": more_logs}[sys.argv[1]]()
