"""The kappa trend as a picture, for Slack."""

import io

from calibration.alerts.message import Picture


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
    axes.set_title(trend.title, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()
