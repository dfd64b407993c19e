// How the work gets back: to the labels server as it is given, or else in a file.
const served = JSON.parse(byId("served").textContent);
const RETRY_MS = 5000;
let isSending = false;
// Why the server does not have all the work, if that is known.
let trouble = "";
// What the last saved or loaded file has to say.
let aboutFile = "";

const fileStamp = (item) => cellNames.map((name) => ownCell(item, name)?.at ?? 0).join();
const isUnsent = (item) => hasNews(item) && (Boolean(served) || recall(keyOf(item, "in a file")) !== fileStamp(item));

async function refusalOf(response) {
  if (response.status === 404) return `This link has ended. Save the labels file, and send it to ${document.body.dataset.sendTo}.`;
  if (response.status >= 500) throw new Error(response.statusText);
  return `The server did not take your last answers: ${await response.text()}`;
}

async function send() {
  const unsent = items.filter(isUnsent);
  if (!served || isSending || !unsent.length) return;
  const stamps = () => items.map(fileStamp).join();
  const before = stamps();
  isSending = true;
  try {
    const options = { method: "POST", body: labelsFile(unsent), signal: AbortSignal.timeout(30000) };
    const response = await fetch(`${location.pathname}/labels`, options);
    if (response.ok) receive(await response.json());
    trouble = response.ok ? "" : await refusalOf(response);
  } catch {
    const where = canKeep ? "It is kept in this browser" : "Keep this page open";
    trouble = `Offline: your work can't be sent now. ${where}, and it will be sent when the server can be reached.`;
  }
  isSending = false;
  refresh();
  if (stamps() !== before) send();
}

// A page is not told whether its download was allowed, so it never says that the file is saved.
function download() {
  const { file, sendTo } = document.body.dataset;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(labelsFile());
  link.download = file;
  link.click();
  items.filter(hasNews).forEach((item) => keep(keyOf(item, "in a file"), fileStamp(item)));
  aboutFile = `If the file is in your downloads, send it to ${sendTo}.`;
}

// A spreadsheet may have saved it again, with another separator.
function rowsOf(csv) {
  const separator = csv.match(/review_id"?([,;\t])/)?.[1] ?? ",";
  const field = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r?\\n|\\r|$)`, "gy");
  const lines = [[]];
  for (const [, quoted, bare, end] of csv.matchAll(field)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== separator) lines.push([]);
  }
  const [header, ...rest] = lines;
  return rest.map((cells) => Object.fromEntries(header.map((name, at) => [name, cells[at] ?? ""])));
}

async function load(file) {
  const found = cellsIn(rowsOf(await file.text()));
  const choices = (name) => buttonsOf(asks[columns.indexOf(name)]).map((button) => button.dataset.label);
  const stray = found.find(({ name, value }) => name !== "note" && value && !choices(name).includes(value));
  if (stray) return `Nothing was loaded: item ${numberOf(stray.item)} has the label “${stray.value}”, which is not on this page.`;
  if (!found.length) return `${file.name} has no labels for this page. Choose the .csv file that this page saved.`;
  const newer = found.filter(({ item, name, at }) => at > latest(item, name).at || !latest(item, name).at);
  newer.forEach(({ item, name, value, at }) => keepCell(item, name, { value, at: at || Date.now() }));
  newer.forEach(({ item }) => keep(keyOf(item, "in a file"), "loaded"));
  return `Loaded ${plural(newer.length, "answer")} from ${file.name}. Later ones that were here already are kept.`;
}

if (served) {
  receive(served);
  addEventListener("online", send);
  setInterval(send, RETRY_MS);
}
