// The keyboard. A label's key answers the marked row, and Enter goes on. Whatever else is typed is a note.
// "n" is for the note only where it can't be a label, nor the end of a word such as "an".
const labelKeys = asks.flatMap(buttonsOf).map((button) => button.dataset.key);
const noteKeys = labelKeys.some((key) => /^[naeiou]/.test(key)) ? ["/"] : ["n", "/"];
// What has been typed on the marked row: all of it, the part that names a label, and the answer before it.
let typed = null;

function type(character) {
  const { column } = marked.dataset;
  const key = character.toLowerCase();
  typed ??= { text: "", name: "", before: cell(current, column) };
  const isOneWord = !typed.text.includes(" ");
  const names = (button) => [button.dataset.key, button.dataset.label.toLowerCase()];
  const begins = (name) => buttonsOf(marked).filter((button) => names(button).some((one) => one.startsWith(name)));
  const isKey = (name) => buttonsOf(marked).some((button) => button.dataset.key.startsWith(name));
  const grows = typed.name && begins(typed.name + key).length;
  const isDoubled = typed.name.endsWith(key);
  const name = grows ? typed.name + key : isDoubled ? typed.name : isKey(key) && key;
  typed.text += character;
  if (!(name && isOneWord)) return toNote(column);
  typed.name = name;
  const chosen = begins(name).find((button) => button.dataset.key === name) ?? (begins(name).length === 1 && begins(name)[0]);
  change(column, chosen ? chosen.dataset.label : typed.before);
}

// It was prose after all, so the row gets back the answer that it had.
function toNote(column) {
  const { text, before } = typed;
  typed = null;
  change(column, before);
  change("note", [cell(current, "note"), text].filter(Boolean).join(" "));
  note.focus();
}

const neighbour = (by) => askedOf(current)[askedOf(current).indexOf(marked) + by];
const clear = () => change(marked.dataset.column, "");
const commands = {
  Enter: goOn,
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Backspace: clear,
  Delete: clear,
  "+": unfold,
  ...(asks.length > 1 && { "=": allFine, ArrowUp: () => moveMark(neighbour(-1)), ArrowDown: () => moveMark(neighbour(1)) }),
  ...Object.fromEntries(noteKeys.map((key) => [key, () => note.focus()])),
};

addEventListener("keydown", (event) => {
  const isControl = event.target.matches?.("button, summary, a") && ["Enter", " "].includes(event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || list.open || isControl) return;
  if (event.target === note) {
    if (event.key === "Escape") current.focus({ preventScroll: true }), goOn();
    return;
  }
  if (event.key === " ") {
    if (typed) typed.text += " ";
    return;
  }
  // As the "n" of "pan" is, or the "/" of "n/a".
  const isInAWord = typed && (event.key === "n" ? typed.text.length > 1 : event.key === "/" && cell(current, marked.dataset.column).toLowerCase().startsWith(`${typed.name}/`));
  const command = !isInAWord && commands[event.key];
  if (!command && event.key.length > 1) return;
  event.preventDefault();
  current.focus({ preventScroll: true });
  if (command) (typed = null), command();
  else if (!event.repeat) type(event.key);
});
["pointerdown", "blur"].forEach((event) => addEventListener(event, () => (typed = null)));

document.querySelectorAll("aside details").forEach((rubric) => (rubric.open = !narrow));
show(items[location.hash.slice(1) - 1] ?? unlabelled()[0]);
send();
