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
  keep(keyOf(item, "changed at"), new Date().toISOString());
}

function isUnsent(item) {
  const sent = recall(keyOf(item, "sent"));
  return Boolean(changedAt(item)) && (sent ? sent !== JSON.stringify(cells(item)) : cells(item).some(Boolean));
}

function labelsFile() {
  // A note that starts like a formula gets a leading apostrophe, which the import takes off again.
  const inert = (note) => note.replace(/^'*\s*[=+\-@]/, "'$&");
  // A row says when it was last changed, so that an old file can't undo a correction. Untouched rows are blank.
  const row = (item) =>
    changedAt(item)
      ? [...columns.map((column) => cell(item, column)), inert(cell(item, "note")), changedAt(item)]
      : [...columns, "note", "saved_at"].map(() => "");
  const rows = [["review_id", ...columns, "note", "saved_at"], ...items.map((item) => [item.dataset.id, ...row(item)])];
  const lines = rows.map((one) => one.map((text) => `"${text.replaceAll('"', '""')}"`).join(","));
  return new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" });
}

function download() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(labelsFile());
  link.download = document.body.dataset.file;
  link.click();
  items.forEach((item) => keep(keyOf(item, "sent"), JSON.stringify(cells(item))));
}

// A page from before each cell had its key kept all its work under the id of its first item.
for (const first of items) {
  const { answers = {} } = JSON.parse(recall(`judgewatch ${first.dataset.id}`)) ?? {};
  for (const item of items.filter((one) => answers[one.dataset.id] && !changedAt(one))) {
    Object.entries(answers[item.dataset.id]).forEach(([name, value]) => value && setCell(item, name, value));
  }
}
