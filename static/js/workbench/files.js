// Shows a text file that the app gave as a download, under the panes. It is only ever text.
import { rowsOf } from "./csv.js";
import { onEntry } from "./evidence.js";

const [MOST_ROWS, MOST_COLUMNS] = [500, 50];
const part = (selector) => document.querySelector(`#file ${selector}`);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
let shown = null;

export function start() {
  shown = null;
  onEntry((entry) => entry.isNew && canOpen(entry) && open(entry));
  part("[data-close]").onclick = close;
  for (const button of part(".segments").children) button.onclick = () => draw(button.value === "table");
  // A file belongs to the criterion for which it was downloaded.
  const moves = new MutationObserver((changes) => changes.some(({ target }) => target.matches(".entry")) && close());
  moves.observe(document.getElementById("rubric"), { attributeFilter: ["class"], subtree: true });
}

export const canOpen = ({ kind, content }) => kind === "download" && typeof content === "string";

export function open(entry) {
  shown = entry;
  const isTable = /\.[ct]sv$/i.test(entry.name);
  part("h2").textContent = entry.name;
  part(".segments").hidden = !isTable;
  document.getElementById("file").hidden = false;
  draw(isTable);
}

export function close() {
  const file = document.getElementById("file");
  if (file.contains(document.activeElement)) document.getElementById("rubric").focus();
  file.hidden = true;
}

function draw(asTable) {
  for (const button of part(".segments").children) button.ariaPressed = String((button.value === "table") === asTable);
  const rows = asTable ? rowsOf(shown.content) : [];
  const columns = rows.reduce((most, row) => Math.max(most, row.length), 0);
  const isCut = rows.length > MOST_ROWS || columns > MOST_COLUMNS;
  const size = `${counted(Math.max(rows.length - 1, 0), "row")} below the top one, ${counted(columns, "column")}`;
  part(".hint").textContent = !shown.content ? "It is empty." : !asTable ? "" : isCut ? `${size}. Text shows them all.` : size;
  const text = Object.assign(document.createElement("pre"), { textContent: shown.content });
  part(".file-content").replaceChildren(asTable ? tableOf(rows) : text);
  part(".file-content").scrollTo(0, 0);
}

export function tableOf(rows) {
  const table = document.createElement("table");
  for (const row of rows.slice(0, MOST_ROWS)) {
    const line = table.insertRow();
    for (const value of row.slice(0, MOST_COLUMNS)) line.insertCell().textContent = value;
  }
  return table;
}
