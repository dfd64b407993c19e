from datetime import datetime, timedelta
from itertools import chain

from team import PAIRWISE, golden, monday, on_page, pairs, traffic, truth, write_csv

ATTACK = "</script><img src=x onerror=alert(1)>'"
WIDTHS = [{"width": 1280, "height": 900}, {"width": 360, "height": 700}]
DRAWN = """canvas => {
    const chart = Chart.getChart(canvas), days = ({ x, y }) => [new Date(x).toISOString().slice(0, 10), y];
    const roles = Object.groupBy(chart.data.datasets, (one) => one.role);
    const lines = Object.entries(roles).map(([role, sets]) => [role, sets.map((one) => one.data.map(days))]);
    const axis = [chart.scales.x.min, chart.scales.x.max, chart.chartArea.left];
    return { ...Object.fromEntries(lines), axis };
}"""


def drawn(page, at=0):
    canvas = page.locator(".judge .kappa canvas").nth(at)
    canvas.scroll_into_view_if_needed()
    page.wait_for_function("canvas => Chart.getChart(canvas)", arg=canvas.element_handle())
    return canvas.evaluate(DRAWN)


def opened(team, visit, **options):
    page = visit(team.root / "report.html", **options)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    return page


def test_the_worst_judge_comes_first_with_its_story_and_what_broke(team, provider, visit):
    def answer(request):
        wrong = request.body["model"] == "failing" and request.number in provider.wrong
        return f"{'Now' if wrong else 'Then'} {ATTACK}\nVerdict: {truth(request.number + wrong)}"

    provider.answer = answer
    team.golden([row | {"output": ATTACK, "area": ATTACK[: 50 - at % 2]} for at, row in enumerate(golden())])
    team.judge("failing", model="failing")
    for week in range(3):
        provider.served = ATTACK if week else None
        summary = team.week(week).document["judges"][1]["summary"]
        provider.wrong = set(range(16))
    for viewport in WIDTHS:
        page = opened(team, visit, viewport=viewport, color_scheme="dark")
        assert page.inner_text("h1") == "2 of 2 judges need attention"
        first = page.locator("#overview article").first.inner_text()
        assert all(part in first for part in (summary, "0.20", "judgewatch recalibrate failing --try-fixes"))
        assert page.inner_text("#judge-failing .story").startswith(summary)
        reasons = page.locator("#judge-failing .reason").all_inner_texts()[:2]
        assert [reason.partition("\n")[0] for reason in reasons] == [f"Now {ATTACK}", f"Then {ATTACK}"]
        assert [[y for _, y in line] for line in drawn(page)["threshold"]] == [[0.6, 0.6], [0.4, 0.4]]
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, background.strip("rgb()").split(","))) < 50
    assert (team.root / "report.html").stat().st_size < 1_500_000


def test_a_judge_that_fails_on_traffic_opens_with_that_and_its_mistakes_can_be_filtered(team, visit):
    team.traffic(
        [row | {"area": "ab"[at % 4 // 2]} for at, row in enumerate(traffic(reason="It seemed so."))]
    )
    team.judge(traffic={"path": "traffic.jsonl", "slices": ["area"]})
    team.week(7)
    team.week(8, "spot-check")
    shown = on_page(team.root / "reviews/support/2025-03/reviewer.html")
    rows = [
        {"review_id": one, "label": truth(n + (n % 5 < 2)), "note": f"See {n}."} for one, n in shown.items()
    ]
    team.week(8, "labels", "import", write_csv(team.root / "labels.csv", rows))
    lenient_in_b = [n for n in shown.values() if n % 5 < 2 and n % 4 == 2]
    for viewport in WIDTHS:
        page = opened(team, visit, viewport=viewport)
        assert page.locator(".judge figcaption").first.inner_text() == "Monthly spot-check of live traffic"
        assert drawn(page, 0)["axis"] == drawn(page, 1)["axis"]
        page.select_option("[name=kind]", "too lenient")
        page.select_option("[name=slice]", "area=b")
        reasons = page.locator(".mistake:visible .reason").all_inner_texts()
        assert (
            sorted(reasons) == sorted(f"It seemed so.\nReviewer's note: See {n}." for n in lenient_in_b) != []
        )


def test_mistakes_are_filtered_by_criterion(team, judge, visit):
    judge.wrong["faithful"], judge.wrong["safe"] = set(range(16)), {1, 2}
    team.week(0)
    page = opened(team, visit)
    page.select_option("[name=criterion]", "safe")
    assert page.locator(".mistake:visible").count() == 2


def test_the_line_breaks_at_every_change_and_gap_and_an_alert_sits_on_its_result(team, provider, visit):
    events = {
        2: lambda: team.judge(params={"seed": 1}),
        4: lambda: team.golden(golden(42)),
        6: lambda: setattr(provider, "served", "other"),
    }
    for week in (0, 1, 2, 3, 4, 5, 6, 7, 10, 11):
        events.get(week, list)()
        team.week(week)
    provider.wrong = set(range(21))
    team.run("canary", day=monday(11) + timedelta(days=2))
    page = opened(team, visit)
    chart = drawn(page)
    starts = [str(monday(week)) for week in (0, 2, 4, 6, 10)]
    assert [(line[0][0], len(line)) for line in chart["cycles"]] == [(day, 2) for day in starts]
    assert [line[0][0] for line in chart["change"]] == starts[1:4]
    assert all(
        word in page.inner_text(".changes") for word in ("version", "golden set", "served model other")
    )
    ((extra,),) = chart["extra"]
    assert extra in chart["alerts"][0]
    assert all(mark in [extra, *chain(*chart["cycles"])] for mark in chart["alerts"][0])


def test_a_long_pair_is_whole_and_what_does_not_fit_is_counted(team, provider, visit, monkeypatch):
    endings = {side: " filler" * 2000 + f" End of {side}." for side in ("output_a", "output_b")}
    team.golden([row | {side: row[side] + end for side, end in endings.items()} for row in pairs()])
    team.judge(scale=PAIRWISE, baseline_runs=1)
    provider.wrong = set(range(16))
    monkeypatch.setattr("calibration.notify.report.mistakes.STORY_BYTES", 300_000)
    team.week(0)
    page = opened(team, visit)
    shown = page.locator(".mistake").all_inner_texts()
    assert all("End of output_a." in one and "End of output_b." in one for one in shown)
    assert f"Left out: {16 - len(shown)} of canary" in page.inner_text(".wrong")
    assert 0 < len(shown) < 16
    assert (team.root / "report.html").stat().st_size < 1_500_000


def test_a_report_that_is_opened_late_says_so(team, visit):
    team.run("canary")
    page = visit(team.root / "report.html")
    assert not page.is_visible("#stale")
    page.clock.set_fixed_time(datetime.now() + timedelta(days=40, hours=13))
    page.reload()
    assert "40 days old" in page.inner_text("#stale:visible")


def test_a_project_that_never_ran_is_not_called_healthy(team, visit):
    assert team.run("report").status == 0
    assert visit(team.root / "report.html").inner_text("h1") == "1 of 1 judge needs attention"
