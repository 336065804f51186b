// What is recorded of the app while a criterion is open, and the pictures of each mark.
import { beforeLeaving } from "../pages.js";
import { toast } from "../toast.js";
import { probe } from "./assistance.js";
import { EvidenceOutbox } from "./evidence-outbox.js";
import * as outbox from "./outbox.js";
import { onPane, shownPanes } from "./panes.js";
import { takePictures } from "./pictures.js";
import { LEFT_OUT, listen, safely } from "./reports.js";
import { beforeLocking, heading, onState } from "./sync.js";

const TOOK_BACK = "Took the mark back";
const NO_PICTURE = "No picture was kept"; // As pictures.js says it.
const ON_LOADING = "When the page loaded: ";
const MOST_ON_LOADING = 5;
const MOST_KNOWN = 20_000;
const PATIENCE = { locking: 10_000, leaving: 2_000 };

const listeners = new Set();
const watchers = new Set();
let page = null; // All that is known of the run on show. An adjudicator's page has none.

const isRecording = () => "records" in heading();
export const isAboutTheRecord = ({ text }) => [TOOK_BACK, LEFT_OUT, NO_PICTURE].some((start) => text.startsWith(start));

// An entry is `{id, kind, pane, criterion, round, text, at, name, content?, address?, isNew?}`: masked, and
// fit to show as text. Those that were stored earlier come too.
export const onEntry = (listener) => void listeners.add(listener);

export function start(signal) {
  const mine = (page = {
    stretches: [], // What was open since when, the newest first.
    panes: new Map(), // By frame: its link, and the errors with which its page loaded.
    known: new Map(),
    originals: new Map(),
    said: new Set(),
    taking: new Set(),
    uses: [], // The steps taken in the live app on this page, which the server may not have yet.
    lastStepAt: 0,
    outbox: new EvidenceOutbox(signal, receive),
  });
  signal.addEventListener("abort", () => {
    page = null;
    listeners.clear();
    watchers.clear();
  });
  moveTo("");
  onState(() => moveTo(mine.stretches[0].criterion));
  onPane(follow, signal);
  const settle = async (patience) => {
    await Promise.all(mine.taking);
    return mine.outbox.flush(patience);
  };
  beforeLeaving(() => settle(PATIENCE.leaving));
  beforeLocking(async () => {
    if (!(await settle(PATIENCE.locking))) toast("Some evidence could not be saved in time. Your marks are not affected.", "warning");
  });
  const warn = (event) => (mine.taking.size || mine.outbox.isStuck) && navigator.userActivation?.hasBeenActive !== false && event.preventDefault();
  addEventListener("beforeunload", warn, { signal });
}

function receive(entries, unkept) {
  for (const [masked, original] of unkept) if (masked !== original) page.originals.set(masked, original);
  for (const entry of entries) {
    if (page.known.has(entry.id) || page.known.size >= MOST_KNOWN) continue;
    page.known.set(entry.id, entry);
    // The Console has these already, under the criterion that was open at the time.
    if (!entry.text.startsWith(ON_LOADING)) for (const listener of listeners) listener(entry);
  }
  for (const watcher of watchers) watcher();
}

// ---- Steps and errors

export function moveTo(criterion) {
  if (!page) return;
  const next = { criterion, round: Number(heading().round), revision: Number(heading().revision) };
  const [last] = page.stretches;
  if (last && Object.keys(next).every((name) => next[name] === last[name])) return;
  page.stretches.unshift({ ...next, since: Date.now() });
  askForTyping();
}

// A pane tells of typing only once it has ended, and says when that was.
function askForTyping() {
  for (const [frame, { link }] of page.panes) {
    if (frame.isConnected) link.tell("finish-typing");
    else page.panes.delete(frame);
  }
}

function stretchAt(time) {
  const { since, ...facts } = page.stretches.find((each) => each.since < time) ?? page.stretches.at(-1);
  return { ...facts, at: Math.round(Math.max(since, Math.min(time, Date.now()))) };
}

const now = () => stretchAt(Infinity);

function add(fields, more) {
  page.outbox.add({ ...fields, keep: isRecording() && Boolean(fields.criterion) }, more);
}

// Once for each criterion and round.
function addOnce(fields) {
  const gist = [fields.criterion, fields.round, fields.pane, fields.text].join();
  if (page.said.has(gist)) return;
  page.said.add(gist);
  add(fields);
}

function record({ kind, text, pane, content, at = Infinity, isNotice }) {
  if (isNotice) return addOnce({ ...now(), kind, text, pane: 0 });
  if (!page.outbox.hasRoomFor(kind)) return addOnce({ ...now(), kind: "step", text: `${LEFT_OUT}what came while the server was away`, pane: 0 });
  const then = stretchAt(at);
  if (kind === "step") page.lastStepAt = Math.max(page.lastStepAt, then.at);
  if (probe && kind === "step") page.uses.push({ ...then, kind, text, pane });
  add({ ...then, kind, text, pane }, { file: content === undefined ? undefined : new Blob([content]) });
}

// The frames of the other launch mode stay loaded, out of sight.
const isInUse = (frame) => frame.isConnected && !frame.closest("#frames > [hidden]");

function follow(link, number, frame) {
  const pane = { link, number, onLoading: [], cutOffAt: null };
  page.panes.set(frame, pane);
  listen(link, {
    onLoad: () => Object.assign(pane, { onLoading: [], cutOffAt: null }),
    record(entry) {
      const isError = ["console", "request"].includes(entry.kind);
      if ((isError || entry.isNotice) && pane.cutOffAt) return;
      if (entry.kind === "step" && entry.at > pane.cutOffAt) pane.cutOffAt = null; // The page is still in use.
      if (isError && entry.isLoading && pane.onLoading.length < MOST_ON_LOADING) {
        pane.onLoading.push({ ...entry, ...stretchAt(entry.at ?? Infinity), wasShown: isInUse(frame) });
      }
      if (isInUse(frame)) record({ ...entry, pane: number });
    },
  });
}

// For what the workbench itself does to the app, such as a restart.
// What fails in the old pages because the workbench `stopsApp` is not the app's fault.
export function step(text, pane = 0, { stopsApp = false } = {}) {
  if (!page) return;
  record({ kind: "step", text: safely(text), pane });
  for (const [frame, each] of stopsApp ? page.panes : []) {
    if (isInUse(frame)) each.cutOffAt = Date.now();
  }
}

export function tookBack(mark, criterion) {
  if (page && isRecording()) add({ ...now(), criterion, kind: "step", text: TOOK_BACK, pane: 0 }, { follows: mark.key });
}

// A page that broke as it loaded may do so long before the criterion that fails for it is opened.
export function recallLoading(criterion) {
  for (const [frame, { number, onLoading }] of page?.panes ?? []) {
    for (const { kind, text, wasShown, ...then } of isInUse(frame) ? onLoading : []) {
      if (wasShown && then.criterion === criterion && then.round === now().round) continue;
      addOnce({ ...now(), at: then.at, criterion, kind, text: ON_LOADING + text, pane: number });
    }
  }
}

// Whether the grader has acted in the live app in this round, for one criterion or for any.
// An app can arrive at another page by itself.
export function wasUsed(criterion) {
  const isUse = ({ kind, pane, text }) => kind === "step" && pane && !text.startsWith("Arrived at");
  const isMeant = (each) => each.round === now().round && (!criterion || each.criterion === criterion);
  return [...page.uses, ...page.known.values()].some((each) => isUse(each) && isMeant(each));
}

// ---- For drafting a correction

export function entriesOf(criterion, until) {
  if (!page) return [];
  const timeOf = ({ at }) => Date.parse(at) - page.outbox.shift;
  const isWanted = (each) => each.criterion === criterion && each.round === now().round && timeOf(each) <= until;
  return [...page.known.values()].filter(isWanted).sort((one, other) => timeOf(one) - timeOf(other));
}

// Has what is still unsent come back soon. Returns a function that ends the calls to `watcher`.
export function hurry(watcher) {
  if (!page) return () => {};
  askForTyping();
  watchers.add(watcher);
  const relax = page.outbox.hurry();
  setTimeout(relax, 2_000);
  return () => watchers.delete(watcher);
}

// The server puts masked names back for the agent, but has only the entries that it kept.
export const originalsQuotedIn = (message) =>
  [...(page?.originals ?? [])]
    .filter(([masked]) => masked.split("\n").some((line) => message.includes(line.trim())))
    .map(([, original]) => original)
    .join("\n");

// ---- Pictures

// The panes as they are at this instant, before the workbench moves on and changes them.
export function moment() {
  if (!page || !isRecording()) return null;
  askForTyping();
  const missing = [];
  // Beside a finding, the picture of an app that nobody has touched would mislead.
  const isUntouched = Boolean(probe?.nameOf(now().criterion)) && !wasUsed(now().criterion);
  const panes = isUntouched && document.getElementById("stage").dataset.tab !== "app" ? [] : shownPanes();
  const pictures = takePictures((_, sentence) => missing.push(sentence), panes);
  return { facts: now(), showsApp: panes.length > 0, isUntouched, pictures, missing };
}

// Resolves to how many pictures were taken.
function keep({ facts, pictures, missing }, criteria, text, follows, isWanted = () => true) {
  const mine = page;
  const keeping = pictures.then((taken) => {
    mine.taking.delete(keeping);
    if (page !== mine || !isWanted()) return 0;
    for (const criterion of criteria) {
      for (const { pane, blob } of taken) add({ ...facts, criterion, kind: "picture", text, pane }, { file: blob, follows });
      for (const why of missing) addOnce({ ...facts, criterion, kind: "step", text: why, pane: 0 });
    }
    return taken.length;
  });
  mine.taking.add(keeping);
  return keeping;
}

// Keeps the pictures of a write from the outbox, unless `saved` resolves to a refusal. Those from an
// `earlier` moment, when its form was opened, serve if the grader has done nothing in the app since.
export function illustrate(write, saved, criteria, text, earlier) {
  if (!page || !isRecording() || !criteria.length) return;
  const stillHolds = earlier?.showsApp && page.lastStepAt <= earlier.facts.at && earlier.facts.round === now().round;
  let isRefused = false;
  saved.then((refusal) => (isRefused = Boolean(refusal)) && outbox.removeEvidenceOf(write));
  const shown = stillHolds ? earlier : moment();
  keep(shown, criteria, shown.isUntouched ? `${text}, with no steps taken in this app` : text, write.key, () => !isRefused);
  for (const criterion of criteria) {
    const name = probe?.nameOf(criterion);
    if (name) add({ ...now(), criterion, kind: "finding", text: name }, { follows: write.key });
  }
}

// Resolves to how many were kept.
export async function extraPicture() {
  const shown = page && now().criterion && moment();
  return shown ? keep(shown, [shown.facts.criterion], "Extra picture") : 0;
}
