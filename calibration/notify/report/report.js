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
    const tags = JSON.parse(item.dataset.tags);
    item.hidden = !choices.every((select) => tags[select.name].includes(select.value));
  }
  panel.querySelector("output").textContent = `${items.filter((item) => !item.hidden).length} of ${items.length} shown`;
}

warnIfStale();
document.addEventListener("visibilitychange", warnIfStale);
for (const panel of document.querySelectorAll(".wrong")) {
  panel.addEventListener("change", () => filter(panel));
  filter(panel);
}
