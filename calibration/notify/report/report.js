"use strict";

function warnIfStale() {
  const banner = document.getElementById("stale");
  const days = Math.floor((Date.now() - new Date(banner.dataset.made)) / 86400000);
  banner.querySelector("span").textContent = days;
  banner.hidden = days < Number(banner.dataset.after);
}

function filter(panel) {
  const choices = [...panel.querySelectorAll("select")].filter((select) => select.value);
  const items = [...panel.querySelectorAll(".mistake")];
  for (const item of items) {
    const fits = JSON.parse(item.dataset.tags).map((tags) => choices.every((select) => tags[select.name].includes(select.value)));
    for (const part of item.querySelectorAll("[data-finding]")) part.hidden = !fits[part.dataset.finding];
    item.hidden = !fits.includes(true);
  }
  panel.querySelector("output").textContent = `${items.filter((item) => !item.hidden).length} of ${items.length} items shown`;
}

function unfoldForPrint() {
  const folded = document.querySelectorAll("details.card:not([open])");
  folded.forEach((fold) => (fold.open = true));
  addEventListener("afterprint", () => folded.forEach((fold) => (fold.open = false)), { once: true });
}

warnIfStale();
document.addEventListener("visibilitychange", warnIfStale);
addEventListener("beforeprint", unfoldForPrint);
for (const panel of document.querySelectorAll(".wrong")) {
  panel.addEventListener("change", () => filter(panel));
  // After Back, a browser puts the choices back without an event.
  addEventListener("pageshow", () => setTimeout(filter, 0, panel));
  filter(panel);
}
