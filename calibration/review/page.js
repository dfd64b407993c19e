"use strict";
const byId = (id) => document.getElementById(id);
const items = [...document.querySelectorAll("article")];
const asks = [...document.querySelectorAll(".ask")];
const columns = asks.map((ask) => ask.dataset.column);
const buttonsOf = (ask) => [...ask.querySelectorAll("button")];
const storageKey = `judgewatch ${items[0].dataset.id}`;
let work = { at: 0, answers: {} };
// The row of choices that the keys answer.
let marked = null;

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
const answer = (item) => (work.answers[item.dataset.id] ??= { note: "" });
const askedOf = (item) => asks.filter((ask) => item.dataset.columns.split(",").includes(ask.dataset.column));
const openOf = (item) => askedOf(item).filter((ask) => !answer(item)[ask.dataset.column]);
const unlabelled = () => items.filter((item) => openOf(item).length);

function mark(ask) {
  marked = ask;
  asks.forEach((one) => one.classList.toggle("marked", one === ask));
}

function showAnswers() {
  const item = items[work.at];
  const left = unlabelled().length;
  for (const ask of asks) {
    ask.hidden = !askedOf(item).includes(ask);
    const chosen = answer(item)[ask.dataset.column];
    buttonsOf(ask).forEach((button) => button.setAttribute("aria-pressed", button.dataset.label === chosen));
  }
  byId("count").textContent = `${items.length - left} of ${items.length} done`;
  byId("save").classList.toggle("ready", !left);
  document.querySelector("progress").value = items.length - left;
  keep();
}

function show(at) {
  work.at = Math.min(Math.max(at, 0), items.length - 1);
  const item = items[work.at];
  items.forEach((one) => (one.hidden = one !== item));
  byId("note").value = answer(item).note;
  byId("back").disabled = work.at === 0;
  byId("next").disabled = work.at === items.length - 1;
  showAnswers();
  mark(openOf(item)[0] ?? askedOf(item)[0]);
  item.focus({ preventScroll: true });
  scrollTo(0, 0);
  document.querySelector("aside").scrollTo(0, 0);
}

function moveMark(step) {
  const asked = askedOf(items[work.at]);
  mark(asked[asked.indexOf(marked) + step] ?? marked);
  marked.scrollIntoView({ block: "nearest" });
}

function choose(ask, label) {
  const item = items[work.at];
  const correcting = !openOf(item).length && ask !== askedOf(item).at(-1);
  answer(item)[ask.dataset.column] = label;
  const open = openOf(item);
  if (open.length || correcting) {
    showAnswers();
    mark(open.find((one) => asks.indexOf(one) > asks.indexOf(ask)) ?? open[0] ?? ask);
    moveMark(correcting ? 1 : 0);
    return;
  }
  const left = unlabelled().map((one) => items.indexOf(one));
  tell(left.length ? "" : "All done. Save the labels file, and send it back.");
  show(left.find((index) => index > work.at) ?? left[0] ?? work.at);
  if (narrow) byId("rubric")?.removeAttribute("open");
  if (!left.length) byId("save").focus();
}

function save() {
  // A note that starts like a formula gets a leading apostrophe, so that a spreadsheet shows it as text.
  const plain = (note) => note.replace(/^\s*[=+\-@]/, "'$&");
  const savedAt = new Date().toISOString();
  const labels = (item) => columns.map((column) => answer(item)[column] ?? "");
  const rows = items.map((item) => [item.dataset.id, ...labels(item), plain(answer(item).note), savedAt]);
  const lines = [["review_id", ...columns, "note", "saved_at"], ...rows].map((cells) =>
    cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(","),
  );
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
  link.download = document.body.dataset.file;
  link.click();
  const left = unlabelled().length;
  tell(`Saved ${link.download}. Send it back.${left ? ` ${left} still to label: you can save and send again later.` : ""}`);
}

for (const ask of asks) {
  buttonsOf(ask).forEach((button) => button.addEventListener("click", () => choose(ask, button.dataset.label)));
}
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
  const chosen = buttonsOf(marked).find((button) => button.dataset.key === key);
  // A key that is held down must not label items unseen.
  if (chosen && !event.repeat) choose(marked, chosen.dataset.label);
  else if (key === "arrowleft") show(work.at - 1);
  else if (key === "arrowright") show(work.at + 1);
  else if (asks.length > 1 && key === "arrowup") moveMark(-1);
  else if (asks.length > 1 && key === "arrowdown") moveMark(1);
  else if (key === "n") byId("note").focus();
  else return;
  event.preventDefault();
});

const narrow = matchMedia("(max-width: 800px)").matches;
withStorage((storage) => (work = JSON.parse(storage.getItem(storageKey)) ?? work));
document.querySelectorAll(".ask details").forEach((rubric) => (rubric.open = !narrow));
byId("rubric")?.toggleAttribute("open", !narrow || unlabelled().length === items.length);
show(work.at);
