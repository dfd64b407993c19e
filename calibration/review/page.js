// What is shown, and what a label does.
const SEEN_AFTER_MS = 350;
const STILL_THE_LAST_MS = 2500;
const narrow = matchMedia("(max-width: 800px)").matches;
const [note, list] = [byId("note"), document.querySelector("dialog")];
const undoable = [];
let current = items[0];
// The row of choices that the keys answer.
let marked = null;
// When a label last brought on another item, unless the reviewer has moved since.
let advancedAt = -Infinity;

const buttonsOf = (ask) => [...ask.querySelectorAll("button")];
const askedOf = (item) => asks.filter((ask) => item.dataset.columns.split(",").includes(ask.dataset.column));
const openOf = (item) => askedOf(item).filter((ask) => !cell(item, ask.dataset.column));
const unlabelled = () => items.filter((item) => openOf(item).length);
const numberOf = (item) => items.indexOf(item) + 1;
const labelsOf = (item) => askedOf(item).map((ask) => cell(item, ask.dataset.column) || "–").join(", ");
const sinceAdvance = () => performance.now() - advancedAt;
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

function mark(ask) {
  marked = ask;
  asks.forEach((one) => one.classList.toggle("marked", one === ask));
}

function notice(left, unsent) {
  if (!canKeep) return "This browser can't keep your work. Save the labels file before you close the page.";
  const withdrawn = items.find(isWithdrawn);
  if (withdrawn) return `Item ${numberOf(withdrawn)} had a label in a file that you saved. That label stands until you choose another, or can't tell.`;
  if (unsent) return left ? "" : "All done. Save the labels file, and send it back.";
  if (!items.some(changedAt) || !items.some(sentOf)) return "";
  return `Saved ${document.body.dataset.file}. Send it back.${left ? ` ${left} still to label: you can save and send again later.` : ""}`;
}

function refresh() {
  const [left, unsent, last] = [unlabelled().length, items.filter(isUnsent).length, undoable.at(-1)?.item];
  for (const ask of asks) {
    ask.hidden = !askedOf(current).includes(ask);
    const chosen = cell(current, ask.dataset.column);
    buttonsOf(ask).forEach((button) => button.setAttribute("aria-pressed", button.dataset.label === chosen));
  }
  if (note.value !== cell(current, "note")) note.value = cell(current, "note");
  note.placeholder = `Note on item ${numberOf(current)}`;
  note.style.height = "auto";
  note.style.height = `${note.scrollHeight + 2}px`;
  byId("count").textContent = `${items.length - left} of ${items.length} done`;
  byId("unsent").textContent = unsent ? `${plural(unsent, "item")} not yet in a file to send` : "";
  byId("notice").textContent = notice(left, unsent);
  byId("notice").hidden = !byId("notice").textContent;
  byId("save").classList.toggle("ready", !left && unsent > 0);
  byId("last").hidden = !last;
  if (last) byId("last").firstChild.textContent = `Item ${numberOf(last)}: ${labelsOf(last)}`;
  document.querySelector("progress").value = items.length - left;
}

function show(item) {
  advancedAt = -Infinity;
  current = item ?? current;
  // The address keeps each tab's own place through a reload.
  history.replaceState(null, "", `#${numberOf(current)}`);
  items.forEach((one) => (one.hidden = one !== current));
  byId("back").disabled = current === items[0];
  byId("next").disabled = current === items.at(-1);
  refresh();
  mark(openOf(current)[0] ?? askedOf(current)[0]);
  current.focus({ preventScroll: true });
  scrollTo(0, 0);
  document.querySelector("aside").scrollTo(0, 0);
}

const step = (by) => show(items[items.indexOf(current) + by]);

function moveMark(by) {
  const asked = askedOf(current);
  mark(asked[asked.indexOf(marked) + by] ?? marked);
  marked.scrollIntoView({ block: "nearest" });
}

// Returns what moves on from the label, or nothing if the item came too lately to have been seen.
function choose(ask, label) {
  if (sinceAdvance() < SEEN_AFTER_MS) return null;
  const { column } = ask.dataset;
  const correcting = !openOf(current).length && ask !== askedOf(current).at(-1);
  undoable.push({ item: current, column, label, before: cell(current, column) });
  advancedAt = -Infinity;
  setCell(current, column, label);
  refresh();
  return () => moveOn(ask, correcting);
}

function moveOn(ask, correcting) {
  const open = openOf(current);
  if (open.length || correcting) {
    mark(open.find((one) => asks.indexOf(one) > asks.indexOf(ask)) ?? open[0] ?? ask);
    return moveMark(correcting ? 1 : 0);
  }
  const left = unlabelled();
  if (!left.length) return scrollTo(0, 0), byId("save").focus();
  show(left.find((item) => numberOf(item) > numberOf(current)) ?? left[0]);
  advancedAt = performance.now();
}

function undo() {
  const last = undoable.pop();
  if (!last) return;
  // Another tab may have corrected it since.
  if (cell(last.item, last.column) === last.label) setCell(last.item, last.column, last.before);
  show(last.item);
  mark(asks[columns.indexOf(last.column)]);
}

function noteOnLast() {
  show(undoable.at(-1).item);
  note.focus();
}

function listAll() {
  const entry = (item) => {
    const button = document.createElement("button");
    const start = item.querySelector(".own .text") ?? item.querySelector(".text");
    const words = [`${numberOf(item)}.`, labelsOf(item), cell(item, "note") && "✎", start?.textContent.slice(0, 120)];
    button.textContent = words.filter(Boolean).join("  ");
    button.classList.toggle("soft", !openOf(item).length);
    button.autofocus = item === current;
    button.addEventListener("click", () => (list.close(), show(item)));
    return button;
  };
  list.querySelector("nav").replaceChildren(...items.map(entry));
  list.showModal();
}

function showRubric() {
  const rubrics = [...document.querySelectorAll("aside details")];
  rubrics.forEach((one) => (one.open = true));
  document.querySelector("aside").scrollIntoView();
}

for (const ask of asks) {
  buttonsOf(ask).forEach((button) => button.addEventListener("click", () => choose(ask, button.dataset.label)?.()));
}
const save = () => (download(), refresh());
const clicks = { back: () => step(-1), next: () => step(1), save, undo, "add-note": noteOnLast, all: listAll, "to-rubric": showRubric };
Object.entries(clicks).forEach(([id, action]) => byId(id).addEventListener("click", action));
// Nobody has read a new item that quickly, so the note is meant for the one just labelled.
note.addEventListener("focus", () => sinceAdvance() < STILL_THE_LAST_MS && noteOnLast());
note.addEventListener("input", () => (setCell(current, "note", note.value), refresh()));
["storage", "focus", "pageshow"].forEach((event) => addEventListener(event, refresh));
addEventListener("beforeunload", (event) => !canKeep && items.some(isUnsent) && event.preventDefault());

document.querySelectorAll("aside details").forEach((rubric) => (rubric.open = !narrow));
show(items[location.hash.slice(1) - 1] ?? unlabelled()[0]);
