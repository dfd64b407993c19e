"""Makes the projects in this folder. Run it in a checkout of the release that had each store format:

    PYTHONPATH=tests python make.py FORMAT

Their judges and reviewers are simulated. `answer` is also what the judges say after the upgrade.
"""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

from servers import Provider, Slack, refusal
from team import Team, golden, traffic, truth, write_lines

from judgewatch.demo.loopback import loopback

LAST_WEEK, DRIFTED = 4, set(range(20, 28))
CALL = {"type": "tool_use", "id": "c", "name": "find", "input": {"q": "x"}}
FAILED = {"type": "tool_result", "tool_use_id": "c", "content": "down", "is_error": True}


def with_tools(row):
    steps = [{"role": "assistant", "content": [CALL]}, {"role": "user", "content": [FAILED]}]
    return row | {"input": [{"role": "user", "content": row["input"]}, *steps]}


def with_a_failed_text(row):
    sent = {"role": "tool", "content": [{"type": "sms", "status": "ERROR", "text": "On its way"}]}
    return row | {"input": [{"role": "user", "content": row["input"]}, sent]}


def answer(request, has_drifted=True):
    """It fails the first items if it is shown their failed tool or their context."""
    number, model = request.number, request.body["model"]
    sees_more = number < 14 and ("ERROR" in request.prompt or "A passage" in request.prompt)
    verdict = (
        "FAIL" if sees_more else truth(number + (has_drifted and "drifting" in model and number in DRIFTED))
    )
    if "tagging" in model:
        return f"right: {verdict}\n" + (f"<kind>{verdict}</kind>" if number < 3 else f"kind: {verdict}")
    if "drafting" in model and number < 8:
        return f"[THINK]Verdict: {truth(number + 1)}\n[/THINK]{verdict}"
    return f"Checked item {number}.\nVerdict: {verdict}"


def live(team, provider, slack, store_format):
    more = with_tools if store_format == 1 else lambda row: row | {"context": "A passage."}
    write_lines(
        team.root / "more.jsonl", [more(row) if at < 14 else row for at, row in enumerate(golden(60))]
    )
    team.traffic(traffic(200), size=50, reviewers=["first", "second"])
    team.judge("shown", golden_set="more.jsonl")
    team.judge("examples", golden_set="more.jsonl", mitigations={"examples": ["t1"]})
    team.judge("drifting", golden_set="more.jsonl", model="drifting-2025-01-01")
    team.judge("drafting", model="drafting-2025-01-01")
    if store_format > 1:
        write_lines(
            team.root / "sent.jsonl",
            [with_a_failed_text(row) if at < 14 else row for at, row in enumerate(golden(60))],
        )
        team.judge("sending", golden_set="sent.jsonl")
        criteria = {name: {"scale": {"kind": "categorical"}} for name in ("right", "kind")}
        write_lines(
            team.root / "two.jsonl",
            [row | {"label": dict.fromkeys(criteria, row["label"])} for row in golden()],
        )
        team.judge(
            "tagging", model="tagging-2025-01-01", scale=None, criteria=criteria, golden_set="two.jsonl"
        )
    for week in range(LAST_WEEK + 1):
        provider.answer = lambda request, week=week: answer(request, has_drifted=week >= LAST_WEEK - 1)
        slack.fault = lambda _, week=week: refusal(404) if week == LAST_WEEK else None
        team.week(week)
    team.week(LAST_WEEK, "spot-check")
    team.week(LAST_WEEK, "labels", "import", team.labels("2025-02", "first"))
    team.labels("2025-02", "second", name="outstanding.csv")
    if store_format > 1:
        team.run("forget", "t39")


def main(store_format):
    provider, slack = Provider(), Slack()
    with (
        tempfile.TemporaryDirectory() as folder,
        loopback(provider.handle) as provider.url,
        loopback(slack.handle) as slack.url,
    ):
        team = Team(Path(folder), provider.url, slack.url)
        os.environ |= team.env | {"no_proxy": "127.0.0.1"}
        live(team, provider, slack, store_format)
        with tarfile.open(Path(__file__).with_name(f"{store_format}.tar.xz"), "w:xz") as archive:
            for path in sorted(team.root.glob("[!.]*")):
                if path.name not in ("report.html", "reviews"):
                    archive.add(path, path.name)


if __name__ == "__main__":
    main(int(sys.argv[1]))
