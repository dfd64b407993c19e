"use strict";
const DAY = 86400000;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const when = (date) => new Date(`${date}T12:00`).getTime();
const placed = (dots, key = "value") => dots.map((dot) => ({ x: when(dot.date), y: dot[key], dot }));
const percent = (share) => `${Math.round(100 * share)}%`;

function caption({ period, value, low, high, note, judge }) {
  if (judge !== null) return `${period}: people ${percent(value)} (${percent(low)} to ${percent(high)}), the judge ${percent(judge)}`;
  const figure = low === null ? value.toLocaleString() : `${value.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
  return `${period}: ${figure}${note ? `, ${note}` : ""}`;
}

function datasets(chart, [start, end]) {
  const accent = colour("accent");
  if (chart.style === "tokens") return [{ type: "bar", data: placed(chart.stretches[0]), backgroundColor: accent }];
  const guide = { role: "guide", pointRadius: 0, pointHitRadius: 0, borderWidth: 1 };
  const spark = chart.style === "spark";
  const line = (dots) => ({
    role: "cycles", data: placed(dots), borderColor: accent, backgroundColor: accent, borderWidth: 2,
    pointRadius: spark && dots.length > 1 ? 0 : dots.length > 30 ? 1.5 : 3,
  });
  const byJudge = (dots) => ({
    ...guide, role: "judge", data: placed(dots, "judge"), borderColor: colour("warn"), borderDash: [5, 4], borderWidth: 2,
    pointStyle: "crossRot", pointRadius: 5, pointBorderWidth: 2,
  });
  // A lone cycle's interval is a bar, since a band needs two.
  const interval = (dots) => dots.length === 1
    ? [{ ...guide, data: [...placed(dots, "low"), ...placed(dots, "high")], borderColor: `${accent}40`, borderWidth: 6 }]
    : [{ ...guide, data: placed(dots, "low"), borderWidth: 0 },
       { ...guide, data: placed(dots, "high"), borderWidth: 0, fill: "-1", backgroundColor: `${accent}28` }];
  const across = (y, at) => ({
    ...guide, role: "threshold", data: [{ x: start, y }, { x: end, y }], borderColor: colour("soft"), borderDash: at ? [2, 3] : [6, 4],
  });
  const down = (mark) => ({
    ...guide, role: "change", yAxisID: "height", data: [0, 1].map((y) => ({ x: when(mark.date), y })), borderColor: colour("ink"),
  });
  const points = (role, dots, look) => ({ role, data: placed(dots), showLine: false, clip: false, ...look });
  return [
    points("alerts", chart.alerts, { pointStyle: "triangle", pointRadius: 7, backgroundColor: colour("bad"), borderColor: colour("card") }),
    points("extra", chart.extra_runs, { pointRadius: 4, borderWidth: 2, backgroundColor: colour("card"), borderColor: accent }),
    ...chart.stretches.map(line),
    ...(chart.style === "rate" ? chart.stretches.map(byJudge) : []),
    ...(spark ? [] : chart.stretches.flatMap(interval)),
    ...chart.thresholds.map(across),
    ...chart.changes.map(down),
  ];
}

function scales(chart, [min, max]) {
  const display = chart.style !== "spark";
  const rate = chart.style === "rate";
  const look = { display, ticks: { color: colour("soft"), maxRotation: 0, autoSkipPadding: 24 }, border: { display: false } };
  const time = { unit: max - min > 100 * DAY ? "month" : "day", displayFormats: { month: "MMM yyyy", day: "d MMM" } };
  const bounds = chart.thresholds.length ? { suggestedMin: display ? 0 : 0.3, max: 1 } : rate ? { max: 1, grace: "10%" } : { beginAtZero: true };
  const format = rate ? { precision: 2, callback: percent } : {};
  // Every plot starts at the same offset, so that their dates line up.
  const afterFit = (axis) => { if (chart.style === "kappa" || rate) axis.width = 46; };
  return {
    x: { ...look, type: "time", min, max, time, offset: false, grid: { display: false } },
    y: { ...look, ...bounds, afterFit, ticks: { ...look.ticks, ...format, autoSkipPadding: 8 }, grid: { color: `${colour("rule")}80` } },
    height: { axis: "y", type: "linear", display: false, min: 0, max: 1 },
  };
}

function timeAxis(canvas, chart) {
  const shared = canvas.closest("[data-span]")?.dataset.span.split(" ");
  const days = (shared ?? chart.stretches.flat().map((dot) => dot.date)).map(when);
  const margin = Math.max((chart.style === "tokens" ? 25 : 3) * DAY, (days.at(-1) - days[0]) / 40);
  return [days[0] - margin, days.at(-1) + margin];
}

function draw(canvas) {
  const chart = JSON.parse(canvas.dataset.chart);
  const span = timeAxis(canvas, chart);
  const tooltip = {
    enabled: chart.style !== "spark",
    displayColors: false,
    filter: (item) => item.raw.dot && !["guide", "judge"].includes(item.dataset.role),
    callbacks: { title: () => "", label: (item) => caption(item.raw.dot) },
  };
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: "line",
    data: { datasets: datasets(chart, span) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      elements: { point: { hitRadius: 6 } },
      layout: { padding: { top: 6 } },
      clip: false,
      scales: scales(chart, span),
      plugins: { legend: { display: false }, tooltip },
    },
  });
}

// Each chart is drawn when it nears the screen, so that fifty judges open as quickly as one.
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => (nearing.unobserve(entry.target), draw(entry.target))),
  { rootMargin: "1500px" },
);
document.querySelectorAll("canvas").forEach((canvas) => nearing.observe(canvas));
addEventListener("beforeprint", () => document.querySelectorAll("canvas").forEach(draw));
matchMedia("print").addEventListener("change", () => Object.values(Chart.instances).forEach((chart) => chart.resize()));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => Object.values(Chart.instances).forEach(({ canvas }) => draw(canvas)));
