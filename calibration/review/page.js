// What is shown, and what a label does. A label never moves anything, so a doubled tap or key gives it once.
const narrow = matchMedia("(max-width: 800px)").matches;
const [note, list] = [byId("note"), document.querySelector("dialog")];
let current = items[0];
// The row of choices that the keys answer.
let marked = null;

const buttonsOf = (ask) => [...ask.querySelectorAll("[data-label]")];
const askedOf = (item) => asks.filter((ask) => JSON.parse(item.dataset.columns).includes(ask.dataset.column));
const openOf = (item) => askedOf(item).filter((ask) => !cell(item, ask.dataset.column));
const unlabelled = () => items.filter((item) => openOf(item).length);
const numberOf = (item) => items.indexOf(item) + 1;
const labelsOf = (item) => askedOf(item).map((ask) => cell(item, ask.dataset.column) || "–").join(", ");
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

function mark(ask) {
  marked = ask;
  asks.forEach((one) => one.classList.toggle("marked", one === ask));
}

function standing(left, unsent) {
  if (served) return (unsent && (trouble || "Sending…")) || (left ? "Every answer so far is saved." : "All done, and saved. Thank you.");
  if (aboutFile) return aboutFile;
  if (!canKeep) return "This browser can't keep your work. Save the labels file before you close the page.";
  if (!left && unsent) return `All done. Save the labels file, and send it to ${document.body.dataset.sendTo}.`;
  return unsent ? `${plural(unsent, "item")} not yet in a file to send` : `When you are done, save the labels file and send it to ${document.body.dataset.sendTo}.`;
}

function refresh() {
  const [left, unsent] = [unlabelled().length, items.filter(isUnsent).length];
  for (const ask of asks) {
    ask.hidden = !askedOf(current).includes(ask);
    const chosen = cell(current, ask.dataset.column);
    buttonsOf(ask).forEach((button) => button.setAttribute("aria-pressed", button.dataset.label === chosen));
    ask.querySelector(".clear").disabled = !chosen;
  }
  if (note.value !== cell(current, "note")) note.value = cell(current, "note");
  note.placeholder = `Note on item ${numberOf(current)}${narrow ? "" : ` (${noteKeys.at(-1)})`}`;
  byId("count").textContent = `${items.length - left} of ${items.length}${narrow ? "" : " done"}`;
  byId("notice").textContent = (served && aboutFile) || standing(left, unsent);
  byId("notice").classList.toggle("urgent", Boolean(unsent && (trouble || !canKeep)));
  byId("save").classList.toggle("ready", unsent > 0 && (served ? Boolean(trouble) : !left));
  byId("next").classList.toggle("ready", left > 0 && !openOf(current).length);
  document.querySelector("progress").value = items.length - left;
}

function change(name, value) {
  // What has never left this browser needs no taking back, which might undo an answer from another.
  const mayHaveLeft = served || received.has(keyOf(current, name)) || recall(keyOf(current, "in a file"));
  if (!value && !mayHaveLeft) keep(keyOf(current, name), null);
  else if (cell(current, name) !== value) setCell(current, name, value);
  aboutFile = "";
  refresh();
  send();
}

function show(item) {
  current = item ?? current;
  // The address keeps each tab's own place through a reload.
  history.replaceState(null, "", `#${numberOf(current)}`);
  items.forEach((one) => (one.hidden = one !== current));
  byId("back").disabled = current === items[0];
  refresh();
  mark(openOf(current)[0] ?? askedOf(current)[0]);
  current.focus({ preventScroll: true });
  scrollTo(0, 0);
  document.querySelector("aside").scrollTo(0, 0);
}

const step = (by) => show(items[items.indexOf(current) + by] ?? (by > 0 ? unlabelled()[0] : current));

function moveMark(to) {
  mark(to ?? marked);
  marked.scrollIntoView({ block: "nearest" });
}

// To the next row that has no answer, on this item or a later one. It stays on a row that has none.
function goOn() {
  const [open, left] = [openOf(current), unlabelled()];
  if (open.length) return moveMark(open.find((one) => asks.indexOf(one) >= asks.indexOf(marked)) ?? open[0]);
  if (left.length) return show(left.find((item) => numberOf(item) > numberOf(current)) ?? left[0]);
  if (!served) byId("save").focus();
}

function allFine() {
  const open = openOf(current).filter((ask) => ask.dataset.favourable);
  open.forEach((ask) => change(ask.dataset.column, ask.dataset.favourable));
}

const unfold = () => current.querySelectorAll("details").forEach((fold) => (fold.open = true));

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
  document.querySelectorAll("aside details").forEach((one) => (one.open = true));
  byId("rubrics").scrollIntoView();
}

// The second half of a double tap may land on what the first brought into view.
function onTap(button, action) {
  button?.addEventListener("click", (event) => event.detail < 2 && action());
  // The note shrinks when it loses the focus, which must not happen in the middle of a tap.
  button?.addEventListener("mousedown", (event) => event.preventDefault());
}

for (const ask of asks) {
  const answer = (label) => () => (mark(ask), change(ask.dataset.column, label), current.focus({ preventScroll: true }));
  buttonsOf(ask).forEach((button) => onTap(button, answer(button.dataset.label)));
  onTap(ask.querySelector(".clear"), answer(""));
}
onTap(byId("fine"), () => (allFine(), current.focus({ preventScroll: true })));
onTap(byId("next"), () => step(1));
const clicks = { back: () => step(-1), save: () => (download(), refresh()), all: listAll, "to-rubric": showRubric, load: () => byId("file").click() };
Object.entries(clicks).forEach(([id, action]) => byId(id).addEventListener("click", action));
byId("file").addEventListener("change", async ({ target }) => {
  aboutFile = await load(target.files[0]);
  target.value = "";
  list.close();
  show(unlabelled()[0]);
  send();
});
note.addEventListener("input", () => change("note", note.value));
["storage", "focus", "pageshow"].forEach((event) => addEventListener(event, () => refresh()));
addEventListener("beforeunload", (event) => (served || !canKeep) && items.some(isUnsent) && event.preventDefault());
