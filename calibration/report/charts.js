"use strict";
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads some HTML in labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function traces(chart) {
  const x = chart.dates;
  if (chart.style === "tokens") {
    const hovertemplate = "%{customdata}: %{y:,}<extra></extra>";
    return [{ type: "bar", x, y: chart.values, customdata: chart.periods, hovertemplate, marker: { color: colour("accent") } }];
  }
  const ranged = chart.lows.length > 0;
  const banded = ranged && x.length > 8;
  const line = {
    x,
    y: chart.values,
    mode: ranged || x.length < 2 ? "lines+markers" : "lines",
    line: { color: colour("accent"), width: 2 },
    marker: { size: 5 },
    hoverinfo: "text",
    hovertext: chart.values.map((value, at) =>
      `${chart.periods[at]}: ${value.toFixed(2)}${ranged ? ` (${chart.lows[at].toFixed(2)} to ${chart.highs[at].toFixed(2)})` : ""}`),
    error_y: {
      visible: ranged && !banded,
      array: chart.highs.map((high, at) => high - chart.values[at]),
      arrayminus: chart.lows.map((low, at) => chart.values[at] - low),
      thickness: 1,
      color: colour("accent"),
    },
  };
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const band = [{ ...edge, y: chart.lows }, { ...edge, y: chart.highs, fill: "tonexty", fillcolor: `${colour("accent")}2e` }];
  const valueOn = (date) => chart.values[Math.max(0, x.findLastIndex((day) => day <= date))];
  const alerts = {
    x: chart.alerts.map((mark) => mark.date),
    y: chart.alerts.map((mark) => valueOn(mark.date)),
    hovertext: chart.alerts.map((mark) => chart.alerts.filter((other) => other.date === mark.date).map((other) => other.text).join("<br>")),
    hoverinfo: "text",
    mode: "markers",
    name: "alert opened (point at it for the rule)",
    showlegend: chart.style === "kappa",
    marker: { symbol: "triangle-up", size: 13, color: colour("bad"), line: { color: colour("card"), width: 1 } },
  };
  return [...(banded ? band : []), line].map((trace) => ({ ...trace, showlegend: false })).concat(alerts);
}

function layout(chart) {
  const spark = chart.style === "spark";
  const axis = { visible: !spark, fixedrange: true, gridcolor: `${colour("rule")}80`, zerolinecolor: colour("rule"), automargin: true };
  const across = chart.lines.map((y, at) => ({
    type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y,
    line: { color: colour("soft"), width: 1, dash: at ? "dot" : "dash" },
    label: { text: spark ? "" : `${at ? "rebuild" : "recalibrate"} ${y.toFixed(2)}`, textposition: "start", yanchor: "top", font: { size: 11 } },
  }));
  const down = chart.versions.map((mark) => ({
    type: "line", yref: "paper", x0: mark.date, x1: mark.date, y0: 0, y1: 1,
    line: { color: colour("ink"), width: 1 },
    label: { text: `version ${plain(mark.text)}`, textposition: "start", textangle: 0, xanchor: "left", yanchor: "bottom", font: { size: 11 } },
  }));
  const lowest = Math.min(spark ? 0.4 : 0, ...chart.values, ...chart.lows) - 0.03;
  const few = chart.dates.length <= 2 ? { tickvals: chart.dates, ticktext: chart.periods } : { tickangle: 0 };
  return {
    margin: spark ? { l: 2, r: 2, t: 2, b: 2 } : { l: 36, r: 10, t: 8, b: 28 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("soft"), family: "system-ui, sans-serif", size: 11 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", itemclick: false },
    showlegend: chart.style === "kappa" && chart.alerts.length > 0,
    xaxis: { ...axis, type: "date", showgrid: false, ...few },
    yaxis: chart.lines.length ? { ...axis, range: [lowest, 1.03] } : { ...axis, rangemode: "tozero" },
    shapes: [...across, ...down],
  };
}

function draw(element) {
  const chart = JSON.parse(element.dataset.chart);
  Plotly.react(element, traces(chart), layout(chart), { displayModeBar: false, responsive: true, staticPlot: chart.style === "spark" });
}

// Each chart is drawn when it nears the screen, so that fifty judges open as quickly as one.
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => (nearing.unobserve(entry.target), draw(entry.target))),
  { rootMargin: "1500px" },
);
document.querySelectorAll(".plot").forEach((element) => nearing.observe(element));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => document.querySelectorAll(".js-plotly-plot").forEach(draw));
