"use strict";
const byId = (id) => document.getElementById(id);
const items = [...document.querySelectorAll("article")];
const buttons = [...document.querySelectorAll("#labels button")];
const storageKey = `judgewatch ${items[0].dataset.id}`;
let work = { at: 0, answers: {} };

function tell(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    tell("This browser can't keep your work. Save the labels file before you close the page.");
  }
}

const keep = () => withStorage((storage) => storage.setItem(storageKey, JSON.stringify(work)));
const answer = (item) => (work.answers[item.dataset.id] ??= { label: "", note: "" });
const unlabelled = () => items.filter((item) => !answer(item).label);

function show(at) {
  work.at = Math.min(Math.max(at, 0), items.length - 1);
  const current = answer(items[work.at]);
  const left = unlabelled().length;
  items.forEach((item, index) => (item.hidden = index !== work.at));
  buttons.forEach((button) => button.setAttribute("aria-pressed", button.dataset.label === current.label));
  byId("note").value = current.note;
  byId("back").disabled = work.at === 0;
  byId("next").disabled = work.at === items.length - 1;
  byId("count").textContent = `${items.length - left} of ${items.length} done`;
  byId("save").classList.toggle("ready", !left);
  document.querySelector("progress").value = items.length - left;
  items[work.at].focus({ preventScroll: true });
  scrollTo(0, 0);
  keep();
}

function choose(label) {
  answer(items[work.at]).label = label;
  const left = unlabelled().map((item) => items.indexOf(item));
  tell(left.length ? "" : "All done. Save the labels file, and send it back.");
  show(left.find((index) => index > work.at) ?? left[0] ?? work.at);
  if (narrow) byId("rubric").open = false;
  if (!left.length) byId("save").focus();
}

function save() {
  // A note that starts like a formula gets a leading apostrophe, so that a spreadsheet shows it as text.
  const plain = (note) => note.replace(/^\s*[=+\-@]/, "'$&");
  const savedAt = new Date().toISOString();
  const rows = items.map((item) => [item.dataset.id, answer(item).label, plain(answer(item).note), savedAt]);
  const lines = [["review_id", "label", "note", "saved_at"], ...rows].map((cells) =>
    cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(","),
  );
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
  link.download = document.body.dataset.file;
  link.click();
  const left = unlabelled().length;
  tell(`Saved ${link.download}. Send it back.${left ? ` ${left} still to label: you can save and send again later.` : ""}`);
}

buttons.forEach((button) => button.addEventListener("click", () => choose(button.dataset.label)));
byId("back").addEventListener("click", () => show(work.at - 1));
byId("next").addEventListener("click", () => show(work.at + 1));
byId("save").addEventListener("click", save);
byId("note").addEventListener("input", (event) => {
  answer(items[work.at]).note = event.target.value;
  keep();
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === byId("note")) {
    if (event.key === "Enter" || event.key === "Escape") items[work.at].focus({ preventScroll: true });
    return;
  }
  const key = event.key.toLowerCase();
  const chosen = buttons.find((button) => button.dataset.key === key);
  // A key that is held down must not label items unseen.
  if (chosen && !event.repeat) choose(chosen.dataset.label);
  else if (key === "arrowleft") show(work.at - 1);
  else if (key === "arrowright") show(work.at + 1);
  else if (key === "n") byId("note").focus();
  else return;
  event.preventDefault();
});

const narrow = matchMedia("(max-width: 800px)").matches;
withStorage((storage) => (work = JSON.parse(storage.getItem(storageKey)) ?? work));
byId("rubric").open = !narrow || unlabelled().length === items.length;
show(work.at);
