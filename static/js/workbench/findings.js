// Reviewing a probe's findings: which one is on show, what the grader has seen, and where the
// recheck of a correction leads. Nothing here gives a mark.
import { PATIENCE } from "../pages.js";
import { toast } from "../toast.js";
import { offer } from "./assistance.js";
import * as composers from "./composers.js";
import { wasUsed } from "./evidence.js";
import * as panels from "./finding-panels.js";
import * as rubric from "./rubric.js";
import * as stage from "./stage.js";
import { heading, onState } from "./sync.js";

const LOOK_AGAIN = 10_000; // While the probe is at work, in case no notice comes.
const BEFORE_RATINGS = 700; // One key too many after the last mark must not give a rating.

let page = null;

const view = () => document.getElementById("stage").dataset;
const section = () => document.getElementById("probe");
const isCriterion = (entry) => rubric.criteria.includes(entry);
const findingOf = (entry) => panels.of(rubric.keyOf(entry))?.dataset;
const isOfThisApp = (facts) => ["revision", "round"].every((name) => facts[name] === heading()[name]);
const isInThisMode = ({ mode }) => !mode || mode === stage.mode;

function start(signal) {
  page = { signal, seen: new Map(), entry: undefined };
  panels.start(signal);
  // Ahead of main.js, which moves on to the new revision.
  const dropOutdated = () => {
    if (isOfThisApp(section().dataset)) return;
    panels.clear(heading());
    Object.assign(page, { seen: new Map(), entry: undefined, hasWarned: false });
    if (view().tab === "finding") stage.showTab("app");
    refresh();
  };
  document.body.addEventListener("grading:state", dropOutdated, { capture: true });
  onState(follow);
  const watch = setInterval(() => "working" in section().dataset && refresh(), LOOK_AGAIN);
  signal.addEventListener("abort", () => [clearInterval(watch), clearTimeout(page.ratings)]);
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => clearTimeout(page.ratings), { signal, capture: true });
}

async function refresh() {
  const mine = page;
  mine.isOutdated = true;
  if (mine.isFetching) return;
  mine.isFetching = true;
  while (mine.isOutdated && !mine.signal.aborted && !("locked" in heading())) {
    mine.isOutdated = false;
    try {
      const headers = { "HX-Request": "true", "Shown-Parts": section().dataset.digest };
      const response = await fetch(`${document.body.dataset.base}findings/`, { headers, signal: AbortSignal.timeout(PATIENCE) });
      if (response.status >= 500) throw new Error(response.statusText);
      const text = await response.text();
      if (response.status === 200 && !mine.signal.aborted) receive(text);
    } catch {
      mine.isOutdated = true;
      await new Promise((resolve) => setTimeout(resolve, 2_000));
    }
  }
  mine.isFetching = false;
}

// What arrives changes the line above the stage, and never the stage.
function receive(html) {
  const arrived = new DOMParser().parseFromString(html, "text/html").getElementById("probe");
  if (!isOfThisApp(arrived.dataset)) return; // They are asked for again when the page has caught up.
  const knew = regressions().length;
  panels.replace(arrived);
  showPanel();
  if (!wasUsed()) showGroundwork(); // Its line would move an app that is in use.
  const keys = regressions().map(rubric.keyOf);
  if (keys.length > knew) toast(`The probe's recheck points to a possible regression in ${keys.length > 1 ? "criteria" : "criterion"} ${keys.join(", ")}.`, "warning");
}

function showPanel() {
  const entry = rubric.current;
  const panel = panels.show(isCriterion(entry) ? rubric.keyOf(entry) : null);
  const { dataset } = panel;
  if (isCriterion(entry)) panels.announce(`${rubric.nameOf(entry)}. ${panel.querySelector(".probe-says").innerText}`);
  if (dataset.name) page.seen.set(dataset.key, { ...dataset }); // It may be hidden or replaced before the mark.
  const later = rubric.criteria.slice(rubric.criteria.indexOf(entry) + 1);
  panels.preload([later[0], later.find((each) => leadsTo(each, "needsAttention") ?? "needsAttention" in rubric.factsOf(each))]);
  return dataset;
}

const showGroundwork = () => panels.showGroundwork(isCriterion(rubric.current) && !wasUsed() && rubric.keyOf(rubric.current));

function follow() {
  const entry = rubric.current;
  if (entry === page.entry) return;
  const before = page.entry;
  page.entry = entry;
  panels.leave();
  const shown = showPanel();
  showGroundwork();
  if (isCriterion(entry)) {
    const { layer } = rubric.factsOf(entry);
    // An app that does not start is judged by its log.
    const isEnough = layer === "environment" ? shown.result === "works" : ["works", "fails"].includes(shown.result);
    const isRead = layer === "documentation" && shown.change !== "regression";
    if (isEnough && "pictured" in shown && isInThisMode(shown) && !isRead) stage.showTab("finding");
    else if (view().tab === "finding") stage.showTab(layer === "documentation" ? layer : "app");
    return;
  }
  // The ratings are about the app's looks, and the live app may be empty.
  if ("pictured" in shown && (view().tab !== "app" || !wasUsed())) stage.showTab("finding");
  else if (view().tab === "finding") stage.showTab("app");
  if (!entry && isCriterion(before)) page.ratings = setTimeout(openRatings, BEFORE_RATINGS);
}

function openRatings() {
  const isDue = !document.querySelector(".entry-head.failing, .rating:not([data-value=''])");
  if (isDue && !rubric.current && !composers.isOpen() && heading().round === "0") rubric.selectRatings();
}

// Those that passed before the correction, have not been judged since, and no longer work for the probe.
const regressions = () =>
  rubric.criteria.filter((entry) => ["regression", "doubt"].includes(findingOf(entry)?.change) && "invitesRecheck" in rubric.factsOf(entry));

// Once the probe has rechecked, the way no longer leads through all that passed before.
function leadsTo(entry, fact) {
  if (heading().round === "0" || !panels.hasAny()) return undefined;
  if (regressions().includes(entry)) return true;
  return fact === "invitesRecheck" ? false : undefined;
}

// Before sending or submitting. It never holds back twice for one cause.
function holdsBack() {
  const unseen = regressions().find((entry) => page.seen.get(rubric.keyOf(entry))?.name !== findingOf(entry).name);
  if (unseen) {
    rubric.select(unseen);
    toast("Look at this first: it passed before the correction, and the probe no longer finds that it works.", "warning");
    return true;
  }
  if (heading().round === "0" || !("working" in section().dataset) || page.hasWarned) return false;
  toast("The probe is still rechecking this revision. Wait for it, or press s again to go on.", "warning");
  return (page.hasWarned = true);
}

// For a mark or a correction. A mark that is given from a finding is of the finding's mode.
function seen() {
  // What a recheck points to shows in the rubric, unopened.
  const onShow = (entry) => (findingOf(entry)?.change ? findingOf(entry) : page.seen.get(rubric.keyOf(entry)));
  const receipts = rubric.criteria.flatMap((entry) => onShow(entry)?.receipt ?? []).join(" ");
  const mode = view().tab === "finding" && !wasUsed(rubric.current?.dataset.criterion) && panels.shown().dataset.mode;
  return { receipts, ...(mode && { mode }) };
}

// The words for a correction. The agent must not learn from them that a probe was at work.
function failure(key) {
  const panel = panels.of(key);
  if (panel?.dataset.result !== "fails" || !isInThisMode(panel.dataset)) return undefined;
  const isAboutProbes = [...document.querySelectorAll(".entry :is(.title, .guidance)")].some(({ textContent }) => /probe/i.test(textContent));
  const plain = (text) => (isAboutProbes ? text : text.replace(/\b(p)robe(?=s?\b)/gi, (_, first) => (first === "P" ? "Test" : "test")));
  const stepsIn = (each) => [...each.querySelectorAll("li[data-kind=step]")];
  // The agent begins with an empty app, so the way to the failure leads through what it builds on.
  const steps = [...panels.groundworkOf(key).flatMap(stepsIn), ...panel.querySelectorAll("li[data-kind]")];
  const entries = steps.map((step) => ({ kind: step.dataset.kind, pane: Number(step.dataset.pane), text: plain(step.querySelector("[data-text]").textContent) }));
  const why = plain(panel.querySelector(".why").textContent);
  const entry = rubric.criteria.find((each) => rubric.keyOf(each) === key);
  const [title, passing] = [".title", ".passing"].map((part) => entry.querySelector(part)?.textContent);
  const opening = [why, `Requirement: ${title}`, passing && `Expected: ${passing}`].filter(Boolean).join("\n");
  return { why, opening, entries: withoutRepeats(entries) };
}

// A repeated step is listed once. It keeps its count, since the failure may depend on that.
function withoutRepeats(entries) {
  const kept = [];
  for (const entry of entries) {
    const last = kept.at(-1);
    if (entry.kind === "step" && ["kind", "pane", "text"].every((name) => last?.[name] === entry[name])) last.times += 1;
    else kept.push({ ...entry, times: 1 });
  }
  return kept.map(({ times, ...entry }) => (times > 1 ? { ...entry, text: `${entry.text} (${times} times)` } : entry));
}

function showFinding() {
  if (panels.shown().querySelector(".probe-body")) stage.showTab("finding");
  else if (view().tab !== "app") stage.showTab("app");
  else toast("The probe has nothing to show here.", "warning");
}

offer({
  keys: { t: "try", e: "enlarge" },
  commands: {
    try: () => (view().tab === "finding" ? stage.showTab("app") : showFinding()),
    finding: showFinding,
    enlarge: () => view().tab === "finding" && panels.enlarge(),
  },
  start,
  refresh,
  follow,
  leadsTo,
  holdsBack,
  seen,
  failure,
  // Of the criterion's finding, if the grader has seen one.
  nameOf: (key) => page.seen.get(key)?.name ?? "",
  // Whether the open criterion can be judged before the live app has started.
  vouches: () => ["works", "fails"].includes(panels.shown().dataset.result) && isInThisMode(panels.shown().dataset),
});
