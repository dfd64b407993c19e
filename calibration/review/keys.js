// The keyboard.
const SECOND_DIGIT_MS = 900;
const PAUSE_MS = 1000;
// A shortcut that may yet grow into another, as 1 does into 10.
let begun = null;
// When a key last came that is no shortcut. Whoever types prose has not meant its letters as labels.
let strayAt = -Infinity;

function endShortcut(movesOn) {
  const ended = begun;
  clearTimeout(ended?.timer);
  begun = null;
  if (movesOn) ended?.moveOn?.();
}

function typeShortcut(key) {
  const starting = (typed) => buttonsOf(marked).filter((button) => button.dataset.key.startsWith(typed));
  const grows = begun && starting(begun.typed + key).length > 0;
  const [typed, before] = [grows ? begun.typed + key : key, begun];
  // The two keys are one label, so the first is taken back.
  if (grows && before.moveOn) undo();
  endShortcut(!grows);
  const fitting = starting(typed);
  const exact = fitting.find((button) => button.dataset.key === typed);
  const moveOn = exact && choose(marked, exact.dataset.label);
  if (!fitting.length || (exact && !moveOn)) return false;
  if (fitting.length === 1 && exact) moveOn();
  else begun = { typed, moveOn, timer: setTimeout(endShortcut, SECOND_DIGIT_MS, true) };
  return true;
}

const commands = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Backspace: undo,
  n: () => note.focus(),
  ...(asks.length > 1 && { ArrowUp: () => moveMark(-1), ArrowDown: () => moveMark(1) }),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || list.open) return;
  if (event.target === note) return event.key === "Escape" && current.focus({ preventScroll: true });
  const isCharacter = event.key.length === 1;
  const key = isCharacter ? event.key.toLowerCase() : event.key;
  if (performance.now() - strayAt < PAUSE_MS && (isCharacter || key === "Backspace")) {
    strayAt = performance.now();
  } else if (key === "Enter" && begun) {
    endShortcut(true);
  } else if (commands[key]) {
    endShortcut(false);
    if (!(event.repeat && key === "Backspace")) commands[key]();
  } else if (!isCharacter || key === " ") {
    return;
  } else if (!event.repeat && !typeShortcut(key) && !buttonsOf(marked).some((button) => button.dataset.key === key)) {
    strayAt = performance.now();
  }
  event.preventDefault();
});
addEventListener("pointerdown", () => endShortcut(false));
