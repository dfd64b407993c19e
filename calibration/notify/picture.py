"""Pictures for Slack: a series' kappa, and the pass rates of two releases."""

import io
from typing import Any

from calibration.alerts.message import Picture, Rates
from calibration.text import shorten


def trend_png(trend: Picture) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    places = range(len(trend.periods))
    kappas, lows, highs = zip(*trend.kappas, strict=True)
    axes.fill_between(places, lows, highs, color="#0072b2", alpha=0.15, linewidth=0)
    axes.plot(places, kappas, color="#0072b2", marker="o", markersize=4)
    for line, name, dashes in zip(trend.lines, ("recalibrate", "rebuild"), ("--", ":"), strict=True):
        axes.axhline(line, color="#555555", linestyle=dashes, linewidth=1)
        axes.annotate(f"{name} {line:.2f}", (0, line), (2, 3), textcoords="offset points", fontsize=8)
    ticks = places[:: -max(1, len(places) // 6)]
    axes.set_xticks(ticks, [trend.periods[place] for place in ticks], fontsize=8)
    axes.set_ylim(min(0.0, *lows), 1)
    return _png(figure, axes, trend.title)


def rates_png(rates: Rates) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    rows, places = rates.rows, range(len(rates.rows))
    figure = Figure(figsize=(7, 1.3 + 0.4 * len(rows)), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.hlines(places, [row.low for row in rows], [row.high for row in rows], "#0072b2", alpha=0.3, lw=8)
    axes.plot(
        [row.value for row in rows],
        places,
        "o",
        color="#0072b2",
        label="By people, with the 95% interval",
        clip_on=False,
    )
    axes.plot(
        [row.judge for row in rows], places, "x", color="#555555", label="By the judge alone", clip_on=False
    )
    axes.set_yticks(places, [shorten(row.name, 30) for row in rows], parse_math=False)
    axes.set(xlim=(None, 1), ylim=(len(rows) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return _png(figure, axes, rates.title)


def _png(figure: Any, axes: Any, title: str) -> bytes:
    axes.set_title(title, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()
