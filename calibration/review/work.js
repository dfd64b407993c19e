"use strict";
// The reviewer's work. A cell is a label or a note, with the time at which it was given, and the latest stands.
// Each has its own key in the browser's storage, and is read from there every time, so no tab saves over another's.
const byId = (id) => document.getElementById(id);
const items = [...document.querySelectorAll("article")];
const asks = [...document.querySelectorAll(".ask")];
const columns = asks.map((ask) => ask.dataset.column);
const cellNames = [...columns, "note"];
const itemsById = new Map(items.map((item) => [item.dataset.id, item]));
const { takenBack } = document.body.dataset;
// The cells that judgewatch has already.
const received = new Map();
const unkept = new Map();
let canKeep = true;

const keyOf = (item, name) => `judgewatch/${item.dataset.id}/${name}`;
const timeColumn = (name) => (name === "note" ? "note_saved_at" : name.replace("label", "saved_at"));

function recall(key) {
  try {
    return unkept.get(key) ?? localStorage.getItem(key);
  } catch {
    canKeep = false;
    return null;
  }
}

function keep(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    unkept.delete(key);
  } catch {
    canKeep = false;
    unkept.set(key, value);
  }
}

function ownCell(item, name) {
  const [value, own] = [name, `${name} at`].map((key) => recall(keyOf(item, key)));
  const at = own ?? recall(keyOf(item, name === "note" ? "noted at" : "labelled at"));
  return value === null ? null : { value, at: Date.parse(at) || 0 };
}

function latest(item, name) {
  const [own, theirs] = [ownCell(item, name), received.get(keyOf(item, name))];
  return own && !(theirs?.at > own.at) ? own : (theirs ?? { value: "", at: 0 });
}

const cell = (item, name) => latest(item, name).value;

function keepCell(item, name, { value, at }) {
  keep(keyOf(item, name), value);
  keep(keyOf(item, `${name} at`), new Date(at).toISOString());
}

// Later than what it replaces, even if another device's clock is ahead.
const setCell = (item, name, value) => keepCell(item, name, { value, at: Math.max(Date.now(), latest(item, name).at + 1) });

// The cells in some rows of a labels file.
function cellsIn(rows) {
  return rows.flatMap((row) => {
    const item = itemsById.get(row.review_id);
    const given = item ? cellNames.filter((name) => row[name] || row[timeColumn(name)]) : [];
    return given.map((name) => {
      const text = row[name] ?? "";
      const value = name === "note" ? text.replace(/^'(?='*\s*[=+\-@])/, "") : text.replace(takenBack, "");
      return { item, name, value, at: Date.parse(row[timeColumn(name)] ?? row.saved_at) || 0 };
    });
  });
}

function receive(rows) {
  for (const one of cellsIn(rows)) {
    const key = keyOf(one.item, one.name);
    if (!(received.get(key)?.at > one.at)) received.set(key, one);
  }
}

const hasNews = (item) => cellNames.some((name) => ownCell(item, name)?.at > (received.get(keyOf(item, name))?.at ?? 0));

// What was never touched in this browser is left blank.
function labelsFile(some = items) {
  // A note that starts like a formula gets a leading apostrophe, which the import takes off again.
  const written = (name, value) => (name === "note" ? value.replace(/^'*\s*[=+\-@]/, "'$&") : value || takenBack);
  const row = (item) => {
    const own = cellNames.map((name) => ownCell(item, name));
    const texts = own.map((one, at) => (one ? written(cellNames[at], one.value) : ""));
    return [item.dataset.id, ...texts, ...own.map((one) => (one?.at ? new Date(one.at).toISOString() : ""))];
  };
  const rows = [["review_id", ...cellNames, ...cellNames.map(timeColumn)], ...some.map(row)];
  const lines = rows.map((one) => one.map((text) => `"${text.replaceAll('"', '""')}"`).join(","));
  return new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" });
}

receive(items.map((item) => ({ review_id: item.dataset.id, ...JSON.parse(item.dataset.returned) })));

// A page from before each cell had its key kept all its work under the id of its first item.
for (const first of items) {
  const { answers = {} } = JSON.parse(recall(`judgewatch ${first.dataset.id}`)) ?? {};
  for (const { item, name, value } of cellsIn(Object.entries(answers).map(([id, row]) => ({ review_id: id, ...row })))) {
    if (!ownCell(item, name)) setCell(item, name, value);
  }
}
