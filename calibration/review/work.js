"use strict";
// The reviewer's work. Each cell has its own key in the browser's storage, and is read from there every time,
// so that no tab can save over another's.
const byId = (id) => document.getElementById(id);
const items = [...document.querySelectorAll("article")];
const asks = [...document.querySelectorAll(".ask")];
const columns = asks.map((ask) => ask.dataset.column);
const returned = new Map(items.map((item) => [item, JSON.parse(item.dataset.returned)]));
const unkept = new Map();
let canKeep = true;

const keyOf = (item, name) => `judgewatch/${item.dataset.id}/${name}`;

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
    localStorage.setItem(key, value);
    unkept.delete(key);
  } catch {
    canKeep = false;
    unkept.set(key, value);
  }
}

const cell = (item, name) => recall(keyOf(item, name)) ?? returned.get(item)[name] ?? "";
const cells = (item) => [...columns, "note"].map((name) => cell(item, name));
const changedAt = (item) => recall(keyOf(item, "changed at"));

function setCell(item, name, value) {
  keep(keyOf(item, name), value);
  const now = new Date().toISOString();
  keep(keyOf(item, "changed at"), now);
  keep(keyOf(item, name === "note" ? "noted at" : "labelled at"), now);
}

const sentOf = (item) => JSON.parse(recall(keyOf(item, "sent")));
const isWithdrawn = (item) => columns.some((column, at) => sentOf(item)?.[at] && !cell(item, column));
const isUnsent = (item) => Boolean(changedAt(item)) && cells(item).some((text, at) => text !== (sentOf(item)?.[at] ?? ""));

function labelsFile() {
  // A note that starts like a formula gets a leading apostrophe, which the import takes off again.
  const inert = (note) => note.replace(/^'*\s*[=+\-@]/, "'$&");
  // Labels and notes say when they were last changed, so that an old file can't undo a correction.
  // What was never touched in this browser is left blank.
  const row = (item) => {
    const [labelledAt, notedAt] = ["labelled at", "noted at"].map((name) => recall(keyOf(item, name)) ?? "");
    const labels = columns.map((column) => recall(keyOf(item, column)) ?? "");
    return [item.dataset.id, ...labels, notedAt && inert(cell(item, "note")), labelledAt, notedAt];
  };
  const rows = [["review_id", ...columns, "note", "saved_at", "note_saved_at"], ...items.map(row)];
  const lines = rows.map((one) => one.map((text) => `"${text.replaceAll('"', '""')}"`).join(","));
  return new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" });
}

function download() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(labelsFile());
  link.download = document.body.dataset.file;
  link.click();
  // A blank takes back no label that was sent before.
  const standing = (item) => cells(item).map((text, at) => text || (at < columns.length && sentOf(item)?.[at]) || "");
  items.forEach((item) => keep(keyOf(item, "sent"), JSON.stringify(standing(item))));
}

// A page from before each cell had its key kept all its work under the id of its first item.
for (const first of items) {
  const { answers = {} } = JSON.parse(recall(`judgewatch ${first.dataset.id}`)) ?? {};
  for (const item of items.filter((one) => answers[one.dataset.id] && !changedAt(one))) {
    Object.entries(answers[item.dataset.id]).forEach(([name, value]) => value && setCell(item, name, value));
  }
}
