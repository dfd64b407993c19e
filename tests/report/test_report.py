import pytest
from team import golden, traffic

ATTACK = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def report(team, provider):
    def answer(request):
        wrong = request.body["model"] == "failing" and request.number in provider.wrong
        return (
            f"{'Now' if wrong else 'Then'} {ATTACK}\nVerdict: {['PASS', 'FAIL'][request.number % 2 ^ wrong]}"
        )

    provider.answer = answer
    team.golden([row | {"output": ATTACK} for row in golden()])
    team.traffic(traffic())
    team.judge("failing", model="failing")
    for week in range(3):
        team.week(week)
        provider.wrong = set(range(16))
    team.week(2, "spot-check")
    team.week(2, "labels", "import", team.labels("2025-01"))
    return team.root / "report.html"


def test_the_worst_judge_comes_first_with_its_diagnosis_and_what_broke(report, visit):
    page = visit(report)
    assert page.inner_text("h1") == "1 of 2 judges needs attention"
    first = page.locator("#overview article").first.inner_text()
    for part in (
        "failing",
        "recalibrate",
        "0.20",
        "judgewatch recalibrate failing --try-fixes",
        "Next: canary",
    ):
        assert part in first
    assert "The judge changed" in page.inner_text("#judge-failing")
    page.locator("#judge-failing summary", has_text="Disagreements").click()
    reasons = page.locator("#judge-failing .reasons").first.inner_text()
    assert f"Then {ATTACK}" in reasons
    assert f"Now {ATTACK}" in reasons

    page.wait_for_selector("#judge-failing .kappa .point")
    chart = page.locator("#judge-failing .kappa")
    assert chart.evaluate("chart => chart.data[0].y") == [1, 0.2, 0.2]
    assert chart.evaluate("chart => chart.layout.shapes.map(shape => shape.y0)") == [0.6, 0.4]


def test_it_fits_a_phone_in_the_dark(report, visit):
    page = visit(report, viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.wait_for_selector(".kappa .point")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, background.strip("rgb()").split(","))) < 50


def test_a_project_that_never_ran_is_not_called_healthy(team, visit):
    assert team.run("report").status == 0
    assert visit(team.root / "report.html").inner_text("h1") == "1 of 1 judge needs attention"
