// Shows what is recorded: all of it on the Console tab, and each criterion's pictures in the rubric.
// The app wrote most of these words, so they are only ever text.
import { onEntry } from "./evidence.js";
import * as files from "./files.js";
import * as rubric from "./rubric.js";
import { heading, onState } from "./sync.js";

const KINDS = { step: "Step", console: "Error", request: "Request", download: "Download", picture: "Picture" };
const MOST_ROWS = 2_000;
const MOST_THUMBNAILS = 4;
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const isError = ({ kind }) => kind === "console" || kind === "request";
const isEarlier = ({ round }) => round < Number(heading().round);
let view = null;
let list = null;
let errors = [];

export function start() {
  view = document.getElementById("console");
  list = view.querySelector("ol");
  errors = [];
  onEntry(add);
  let { round } = heading();
  onState(() => {
    if (heading().round === round) return;
    round = heading().round;
    for (const row of list.children) row.classList.toggle("earlier", isEarlier(row));
    countErrors();
  });
  for (const group of view.querySelectorAll(".segments")) {
    group.onclick = ({ target }) => {
      const chosen = target.closest("button");
      if (!chosen) return;
      for (const button of group.children) button.ariaPressed = String(button === chosen);
      view.dataset[group.dataset.filter] = chosen.value;
      for (const row of list.children) filter(row);
    };
  }
}

// What concerns the whole app, such as a restart, shows under either pane.
function filter(row) {
  const { pane, only } = view.dataset;
  const isOthers = Boolean(pane) && !["0", pane].includes(row.dataset.pane);
  row.hidden = isOthers || (Boolean(only) && !row.classList.contains(only));
}

function add(entry) {
  const criterion = rubric.criteria.find((each) => rubric.keyOf(each) === entry.criterion);
  const row = rowOf(entry, criterion);
  filter(row);
  let before = list.lastElementChild;
  while (before && before.time > row.time) before = before.previousElementSibling;
  list.insertBefore(row, before ? before.nextSibling : list.firstChild);
  // Errors go last, so that the count on the tab can be found in the list.
  if (list.childElementCount > MOST_ROWS) (list.querySelector("li:not(.error)") ?? list.firstChild).remove();
  if (isError(entry)) {
    errors.push(entry);
    countErrors();
  }
  if (entry.address && criterion) addThumbnail(criterion, entry);
}

function rowOf(entry, criterion) {
  const row = document.getElementById("console-row").content.firstElementChild.cloneNode(true);
  const part = (selector) => row.querySelector(selector);
  Object.assign(row, { time: Date.parse(entry.at), round: entry.round });
  row.classList.toggle("earlier", isEarlier(entry));
  row.dataset.pane = entry.pane;
  row.classList.add(isError(entry) ? "error" : entry.kind);
  part("time").textContent = CLOCK.format(row.time);
  part(".about").textContent = criterion ? `${/^\d+$/.test(entry.criterion) ? "Criterion " : ""}${entry.criterion}` : "";
  part(".about").title = criterion ? rubric.nameOf(criterion) : "";
  part(".who").textContent = entry.pane ? `Person ${entry.pane}` : "";
  part(".kind").textContent = KINDS[entry.kind];
  part(".typed").textContent = entry.text;
  if (files.canOpen(entry)) part("button").onclick = () => files.open(entry);
  else part("button").remove();
  if (entry.address) part("a").href = entry.address;
  else part("a").remove();
  return row;
}

// A corrected app starts with none.
function countErrors() {
  errors = errors.filter((each) => !isEarlier(each));
  for (const badge of document.querySelectorAll("#error-count, #console [data-errors-of]")) {
    const { errorsOf } = badge.dataset;
    const count = errors.filter(({ pane }) => !errorsOf || pane === Number(errorsOf)).length;
    badge.hidden = !count;
    badge.firstElementChild.textContent = count;
    badge.lastElementChild.textContent = count === 1 ? " error" : " errors";
  }
}

function addThumbnail(criterion, { address, text, pane }) {
  const pictures = criterion.querySelector(".pictures");
  const [item, link] = [document.createElement("li"), document.createElement("a")];
  const alt = `${text}, person ${pane}`;
  Object.assign(link, { href: address, target: "_blank", title: alt });
  link.append(Object.assign(new Image(), { loading: "lazy", alt, src: address }));
  item.append(link);
  pictures.append(item);
  pictures.hidden = false;
  if (pictures.childElementCount > MOST_THUMBNAILS) pictures.firstElementChild.remove();
}
