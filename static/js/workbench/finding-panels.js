// Draws what templates/workbench/findings.html holds: a panel for each finding, one of them on show.
import { rowsOf } from "./csv.js";
import { tableOf } from "./files.js";

const CHANGES = { regression: "Probe: fails now", repair: "Probe: works now", doubt: "Probe: unknown now" };
const MOST_TRIES = 5;

let section = null;
let open = null;
let successor = null; // What the server has in place of the open panel, which stays until it is left.

const all = (selector, within = section) => [...within.querySelectorAll(selector)];
const tab = () => document.getElementById("stage").dataset.tab;
const byKey = (selector, key) => all(selector).find(({ dataset }) => dataset.key === key);
export const of = (key) => byKey("[data-result]", key);
export const hasAny = () => Boolean(section.querySelector("[data-result]"));
export const shown = () => open;

export function start(signal) {
  section = document.getElementById("probe");
  successor = null;
  show(null);
  tagEntries();
  section.addEventListener("click", (event) => {
    const button = event.target.closest(".probe-moments button");
    if (button) choose(all(".probe-moments button", open).indexOf(button));
    const figure = event.target.closest(".probe-view figure:not(.large)");
    if (!figure || isSideBySide()) return;
    event.preventDefault();
    event.stopPropagation(); // It is not to be enlarged yet.
    makeLarge(figure);
  });
  section.addEventListener("error", loadAgain, { capture: true });
  addEventListener("keydown", onKey, { signal, capture: true });
  new MutationObserver(drawSwitch).observe(section.parentElement, { attributeFilter: ["data-tab"] });
}

// With no key, it is the panel for the ratings.
export function show(key) {
  const panel = (key === null ? section.querySelector(".looks") : of(key)) ?? section.querySelector(".none");
  panel.classList.toggle("for-ratings", key === null);
  if (panel === open) return open;
  if (open?.contains(document.activeElement)) document.getElementById("rubric").focus();
  if (open) open.hidden = true;
  open = panel;
  open.hidden = false;
  load(open);
  for (const file of all(".probe-file pre[data-table]", open)) file.replaceWith(tableOf(rowsOf(file.textContent)));
  drawSwitch();
  return open;
}

export function announce(text) {
  const status = section.querySelector("[role=status]");
  if (status.textContent !== text) status.textContent = text;
}

// Chromium drops requests as containers come and go, which is just when a run opens: see retry.js.
function loadAgain({ target: image }) {
  image.tries = (image.tries ?? 0) + 1;
  if (image.tries <= MOST_TRIES) setTimeout(() => image.isConnected && image.setAttribute("src", image.src), 250 * 2 ** image.tries);
}

function load(panel) {
  for (const image of all("img", panel)) image.loading = "eager";
}

export function preload(entries) {
  for (const panel of entries.map((entry) => entry && of(entry.dataset.criterion))) if (panel) load(panel);
}

// Those of the criteria that it builds on.
export const groundworkOf = (key) => [...(byKey("template", key)?.content.children ?? [])].flatMap(({ dataset }) => of(dataset.key) ?? []);

export function showGroundwork(key) {
  const line = section.querySelector(".groundwork");
  const needs = byKey("template", key);
  line.hidden = !needs;
  line.lastElementChild.textContent = needs?.content.textContent ?? "";
}

export function replace(arrived) {
  const stays = open.dataset.result || (open.matches(".looks") && tab() === "finding");
  const rival = all("article", arrived).find((each) => !each.matches(".none") && each.dataset.key === open.dataset.key);
  if (stays) rival?.remove();
  successor = stays ? [rival ?? []].flat() : null;
  for (const each of all("article, template")) if (!stays || each !== open) each.remove();
  section.prepend(...all("article, template", arrived));
  take(arrived.dataset);
}

export function leave() {
  if (open.contains(document.activeElement)) document.getElementById("rubric").focus();
  if (successor) open.replaceWith(...successor);
  successor = null;
  tagEntries();
}

// The findings of an earlier revision go at once, before those of the new one have been fetched.
export function clear({ revision, round }) {
  leave();
  for (const each of all("article:not(.none), template")) each.remove();
  section.querySelector(".none .probe-says p").textContent = "Looking for the probe’s findings on this revision…";
  take({ revision, round, digest: "", working: "" });
}

function take(facts) {
  delete section.dataset.working;
  Object.assign(section.dataset, facts);
  tagEntries();
}

function tagEntries() {
  for (const entry of document.querySelectorAll("[data-criterion]")) {
    const { change, result } = of(entry.dataset.criterion)?.dataset ?? {};
    entry.toggleAttribute("data-still-works", result === "works");
    entry.querySelector(".rechecked")?.remove();
    if (!change) continue;
    const tag = Object.assign(document.createElement("p"), { className: `rechecked ${change}` });
    tag.append(of(entry.dataset.criterion).querySelector(".found .icon").cloneNode(true), Object.assign(document.createElement("span"), { textContent: CHANGES[change] }));
    entry.querySelector(".entry-body").before(tag);
  }
}

function drawSwitch() {
  for (const button of all(".segments button", open)) button.ariaPressed = String(button.dataset.command === tab());
}

const figures = () => all(".probe-view:not([hidden]) figure", open).filter((each) => getComputedStyle(each).display !== "none");
const isSideBySide = () => figures().length < 2 || getComputedStyle(figures()[0]).getPropertyValue("--side-by-side").trim() === "yes";

function makeLarge(figure) {
  for (const each of figures()) each.classList.toggle("large", each === figure);
  announce(figure.querySelector("img").alt);
}

function choose(place) {
  const [views, buttons] = [all(".probe-view", open), all(".probe-moments button", open)];
  if (!buttons[place]) return;
  views.forEach((each, index) => (each.hidden = index !== place));
  buttons.forEach((each, index) => (each.ariaPressed = String(index === place)));
  buttons[place].scrollIntoView({ block: "nearest", inline: "nearest" });
  announce(`${buttons[place].textContent}, ${place + 1} of ${buttons.length}`);
}

export const enlarge = () => open.querySelector(".probe-view:not([hidden]) .large a")?.click();

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || tab() !== "finding") return;
  const enlarged = document.querySelector(".enlarged");
  if (enlarged && key.toLowerCase() === "e" && !event.repeat) {
    event.stopPropagation();
    return enlarged.close();
  }
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!step || document.querySelector("dialog:modal") || target.closest("input, textarea, select, .file-content")) return;
  event.preventDefault();
  const next = !isSideBySide() && figures()[figures().findIndex((each) => each.matches(".large")) + step];
  if (next) return makeLarge(next);
  const views = all(".probe-view", open);
  choose((views.findIndex(({ hidden }) => !hidden) + step + views.length) % views.length);
  if (!isSideBySide()) makeLarge(figures().at(step > 0 ? 0 : -1));
}
