"""python tests/snapshot.py adds a project of today's store format to tests/store/formats.

Its judges and reviewers are simulated. It is left in mid-flight: with open alerts, a silence, a message that
was not sent, and a batch that is half labelled. It also holds a comparison of releases.
"""

import json
import os
import tarfile
import tempfile
from pathlib import Path

from servers import Provider, Slack, refusal
from team import PAIRWISE, Team, pairs, traffic, write_lines

from judgewatch.demo.loopback import loopback

FORMATS = Path(__file__).parent / "store" / "formats"
LAST_WEEK, WRONG = 9, set(range(12))
COMPARISON = ("release", "v1", "v2", "--by", "release", "--labels", 40)
CYCLE = "judge, version, kind, period, date"
VIEWS = {
    "kappa_trend": f"{CYCLE}, golden_version, n, kappa, kappa_low, kappa_high, level",
    "measure_trend": f"{CYCLE}, measure, value, low, high, n, flagged",
}
JUDGE = "def grade(item):\n    return ['PASS', 'FAIL'][int(item['input'].split()[-1]) % 2]\n"


def seen(team):
    """All that a user can see of the store."""
    status = team.week(LAST_WEEK, "status").document
    shown = {
        "results": status["results"],
        "levels": {judge["judge"]: [judge["version"], judge["level"]] for judge in status["judges"]},
        "alerts": team.run("alerts", "list", "--all").document["alerts"],
        "golden": team.run("golden", "list").document["versions"],
        **{view: team.sql(f"select {columns} from {view} order by all") for view, columns in VIEWS.items()},
        **{table: team.sql(f"select count(*) from {table}") for table in ("replies", "labels")},
    }
    return json.loads(json.dumps(shown, default=str))


def live(team, provider, slack):
    write_lines(team.root / "pairs.jsonl", pairs(20))
    team.write("grading.py", JUDGE)
    team.traffic(
        traffic(100, release="v1") + traffic(100, 1100, release="v2"), size=50, reviewers=["first", "second"]
    )
    team.judge("pairs", scale=PAIRWISE, golden_set="pairs.jsonl", order="random", params={"seed": 1})
    team.judge(
        "own",
        prompt=team.write("prompt.j2", "{{ rubric }} {{ input }} {{ output }}"),
        verdict={"pattern": r"Verdict: (\w+)", "aliases": {"good": "PASS"}},
        mitigations={"length_neutral": True, "strip_markdown": True, "examples": ["t38", "t39"]},
    )
    team.judge("code", provider="python", function="grading:grade", version_files=["grading.py"])
    team.judge("panel", provider="panel", members=["support", "own", "code"])

    team.week(0)
    team.week(0, "recalibrate", "support")
    team.week(4, "spot-check")
    team.week(4, "labels", "import", *(team.labels("2025-02", name) for name in ("first", "second")))
    provider.wrong = WRONG
    team.week(LAST_WEEK - 1)
    team.week(LAST_WEEK - 1, "spot-check")
    team.week(LAST_WEEK - 1, "labels", "import", team.labels("2025-03", "first"))
    team.week(LAST_WEEK - 1, *COMPARISON)
    compared = (team.labels("release-v1-v2", name) for name in ("first", "second"))
    team.week(LAST_WEEK - 1, "labels", "import", *compared)
    slack.fault = lambda _: refusal(404)
    team.week(LAST_WEEK)
    team.run("alerts", "silence", team.run("alerts", "list").document["alerts"][0]["id"], "--reason", "known")
    team.labels("2025-03", "second", name="outstanding.csv")


def main():
    provider, slack = Provider(), Slack()
    with (
        tempfile.TemporaryDirectory() as folder,
        loopback(provider.handle) as provider.url,
        loopback(slack.handle) as slack.url,
    ):
        team = Team(Path(folder), provider.url, slack.url)
        os.environ |= team.env | {"no_proxy": "127.0.0.1"}
        live(team, provider, slack)
        team.write("seen.json", json.dumps(seen(team), indent=1))
        ((number,),) = team.sql("select max(number) from migrations")
        left_out = ("report.html", "reviews", "__pycache__")
        with tarfile.open(FORMATS / f"{number}.tar.xz", "x:xz") as archive:
            for path in sorted(team.root.glob("[!.]*")):
                if path.name not in left_out:
                    archive.add(path, path.name)


if __name__ == "__main__":
    main()
