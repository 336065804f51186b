// Writes go from the outbox to the server one at a time, in order, and are tried until it answers.
// Every try carries the write's key, so the server makes it once even if an answer was lost.
// Each answer has the parts of the grading that differ from the page's own, and replace them by id.
import { PATIENCE, beforeLeaving, reload } from "../pages.js";
import { toast } from "../toast.js";
import * as drafts from "./drafts.js";
import * as outbox from "./outbox.js";

const SAVE_STATES = {
  saved: "Saved",
  saving: "Saving…",
  offline: "Not saved yet. Trying again…",
  refused: "Not saved",
  evidence: "Evidence not saved yet",
};
const GONE = "You can no longer work on this run. A lead has taken away your role, or deleted the run.";
const TAKE_OVER_AFTER = 2_000; // The tab that made a write may have been closed.
const shown = new Map();
const awaited = new Set(); // The keys of the writes whose outcome this page is about to tell.
let left = null; // Aborted when the page is left.
let tail = Promise.resolve();
let commands = 0; // Under way. They are not in the outbox.
let lastRefusal = null;
let trouble = "";
let reason = ""; // Why the server cannot store anything just now.
let refreshWaiting = false;
let later = null;
let evidenceIsStuck = false;
let lastChore = null;
let [storedElsewhere, seenHere] = [0, 0];

export const heading = () => document.getElementById("heading").dataset;
export const onState = (listener) => document.body.addEventListener("grading:state", listener);
export const onOutbox = (listener) => document.body.addEventListener("grading:outbox", listener);
// Another tab has had something stored that this page has not fetched yet.
export const isBehind = () => seenHere < storedElsewhere;
// What must be done before the grading is locked.
export const beforeLocking = (chore) => (lastChore = chore);
const unsent = () => outbox.all().filter(({ refusal }) => !refusal);

export function start(signal) {
  left = signal;
  [tail, commands, trouble, reason, refreshWaiting] = [Promise.resolve(), 0, "", "", false];
  [storedElsewhere, seenHere, evidenceIsStuck, lastChore] = [0, 0, false, null];
  shown.clear();
  for (const part of document.querySelectorAll("[data-costly]")) shown.set(part.id, part.outerHTML); // To fetch again.
  beforeLeaving(allAnswered);
  addEventListener("storage", followOtherTab, { signal });
  addEventListener("beforeunload", warnOfUnsaved, { signal });
  // What was refused gets another try, as a lead may have reopened the grading.
  for (const entry of outbox.all()) if (entry.refusal) outbox.put({ ...entry, refusal: "" });
  showOutbox();
  for (const entry of unsent()) if (entry.action !== "note") orTell(outcomeOf(entry));
  if (unsent().length) inTurn(sendEverything);
}

// It is kept, but only this browser has it. A browser asks nobody who has not touched the page.
function warnOfUnsaved(event) {
  if ((commands || unsent().length) && navigator.userActivation?.hasBeenActive !== false) event.preventDefault();
}

function followOtherTab({ key, oldValue, newValue }) {
  if (!outbox.isMine(key)) return;
  if (newValue) sendLater();
  else if (!JSON.parse(oldValue).due) {
    storedElsewhere += 1;
    refresh();
  }
  showOutbox();
}

async function allAnswered() {
  for (let last = null; (commands || unsent().length) && last !== tail; ) {
    await (last = tail);
    await new Promise((resolve) => setTimeout(resolve));
  }
}

export function sayEvidenceIsStuck(isStuck) {
  if (isStuck === evidenceIsStuck) return;
  evidenceIsStuck = isStuck;
  showOutbox();
}

export function showOutbox() {
  const entries = outbox.all();
  const refused = entries.find(({ refusal, key }) => refusal && !awaited.has(key));
  const isBusy = commands > 0 || entries.some(({ refusal, key }) => !refusal || awaited.has(key));
  if (trouble === "offline" && !isBusy) trouble = "";
  const atRest = evidenceIsStuck ? "evidence" : "saved";
  const state = reason === GONE ? "refused" : trouble || (refused ? "refused" : isBusy ? "saving" : atRest);
  const label = document.getElementById("save-state");
  label.dataset.state = state === "evidence" ? "offline" : state;
  label.textContent = SAVE_STATES[state];
  for (const part of document.querySelectorAll(".entry, .question")) part.inert = reason === GONE;
  document.body.dispatchEvent(new Event("grading:outbox"));
  const why = state === "offline" || reason === GONE ? reason : refused ? whyNotStored(refused) : "";
  const shownWhy = document.getElementById("why-unsaved");
  if (shownWhy?.textContent === why) return;
  shownWhy?.remove();
  if (!why) return;
  const notice = Object.assign(document.createElement("p"), { id: "why-unsaved", textContent: why });
  notice.className = "notice warning";
  document.getElementById("toasts").append(notice);
}

const KINDS = { note: "text", "add-screenshot": "screenshot", write: "correction" };
const whyNotStored = ({ action, fields: { key }, refusal }) =>
  `The ${KINDS[action] ?? "change"}${key ? ` on criterion ${key}` : ""} is not saved. ${refusal}`;

// Resolves to the reason for a refusal, or to "" once the write is stored.
export const write = (action, fields, more) => outcomeOf(outbox.add(action, fields, more));

// Whichever tab has it answered, a refused entry stays until its grader has been told.
export function outcomeOf(entry) {
  awaited.add(entry.key);
  showOutbox();
  return inTurn(async () => {
    await sendWhile(({ order }) => order <= entry.order);
    awaited.delete(entry.key);
    const { refusal = "", mayPass } = outbox.find(entry) ?? {};
    if (refusal && entry.action !== "note" && !(mayPass && entry.fileName)) {
      outbox.remove(entry);
      // A rule's "not yet" loses nothing.
      trouble = refusal.startsWith("Not saved") ? "refused" : "";
      lastRefusal = { refusal };
    }
    showOutbox();
    return refusal;
  });
}

// For what is no work of the grader's, and must not happen at some later visit, such as submitting.
// It waits for all their work. With the keys of the `notes` that can be edited, it is not sent if
// any of that work is refused.
export function command(action, fields = {}, { notes } = {}) {
  const before = lastRefusal;
  commands += 1;
  showOutbox();
  return inTurn(async () => {
    await sendEverything();
    const refused = notes && outbox.all().find((entry) => entry.action !== "note" || notes.includes(entry.fields.key));
    if (refused && refused.action !== "note") outbox.remove(refused);
    const obstacle = refused ? whyNotStored(refused) : notes && lastRefusal !== before && lastRefusal.refusal;
    if (notes && !obstacle) await lastChore?.();
    const refusal = obstacle || (await post(action, fields, outbox.newKey()));
    commands -= 1;
    showOutbox();
    return refusal;
  });
}

export async function orTell(writing) {
  const refusal = await writing;
  if (refusal) toast(refusal);
  return !refusal;
}

export async function send() {
  await inTurn(() => sendWhile(() => true));
  if (unsent().length) sendLater();
}

function sendLater() {
  const signal = left;
  clearTimeout(later);
  later = setTimeout(() => signal.aborted || send(), TAKE_OVER_AFTER);
}


async function sendEverything() {
  const signal = left;
  while (unsent().length) {
    await sendWhile(() => true);
    if (unsent().length) await new Promise((resolve) => setTimeout(resolve, 100));
    if (signal.aborted) return abandoned();
  }
}

// A note waits while it is being typed. A time far ahead means that the clock has been set back.
const isDue = ({ due = 0 }) => due <= Date.now() || due > Date.now() + TAKE_OVER_AFTER;

// A later text of a note goes on from the earlier, which another tab may still be holding.
const isNext = (entry, _, entries) =>
  isDue(entry) &&
  (entry.action !== "note" || entry === entries.find((e) => e.action === "note" && e.fields.key === entry.fields.key));

async function sendWhile(isWanted) {
  for (let entry; (entry = unsent().find(isNext)) && isWanted(entry); ) {
    const fields = { ...entry.fields };
    if (entry.fileName) fields[entry.fileName] = await outbox.fileOf(entry);
    if (entry.fileName && !fields[entry.fileName]) settle(entry, "The browser has not kept it. Paste it again.");
    else await post(entry.action, fields, entry.key, entry);
    showOutbox();
  }
}

// `mayPass` is for an error of the server's, after which the next visit tries again.
function settle(entry, refusal, mayPass = false) {
  if (entry.draft && !refusal) drafts.keep(entry.draft);
  if (!outbox.find(entry)) return;
  // Other tabs fetch what is new when an entry goes that is due.
  outbox.put({ ...entry, due: 0, refusal, mayPass });
  if (refusal) {
    outbox.removeEvidenceOf(entry);
    const next = entry.action === "note" && outbox.pending("note", entry.fields.key).find((e) => e.order > entry.order);
    if (!next) return;
    outbox.put({ ...next, fields: { ...next.fields, replacing: entry.fields.replacing } });
  }
  outbox.remove(entry);
}

async function post(action, fields, key, entry) {
  const pairs = Object.entries(fields).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
  // The server reads the plain kind several times as quickly.
  const body = pairs.some(([, each]) => each instanceof Blob) ? new FormData() : new URLSearchParams();
  for (const pair of pairs) body.append(...pair);
  const isWanted = () => !entry || unsent().some((each) => each.key === key);
  const reply = await exchange(action, { method: "POST", body }, { "Idempotency-Key": key }, isWanted);
  if (!reply) return ""; // Another tab has had it answered.
  const refusal = refusalIn(reply);
  trouble = !entry && refusal.startsWith("Not saved") ? "refused" : "";
  if (entry) settle(entry, refusal, !hasParts(reply));
  apply(reply);
  return refusal;
}

export function refresh() {
  if (refreshWaiting) return;
  refreshWaiting = true;
  inTurn(async () => {
    refreshWaiting = false;
    const known = storedElsewhere;
    const reply = await exchange("state", {});
    seenHere = known;
    apply(reply);
  });
}

// Nothing that was meant for a page may go on to act on the one that has taken its place.
const abandoned = () => new Promise(() => {});

// Runs a step once everything before it has been answered.
export function inTurn(step) {
  const signal = left;
  const result = tail.then(() => (signal.aborted ? abandoned() : step()));
  tail = result.catch(() => {});
  return result;
}

async function exchange(action, options, headers = {}, isWanted = () => true) {
  const signal = left;
  for (let pause = 500; !signal.aborted; pause = Math.min(pause * 2, 5_000)) {
    if (!isWanted()) return null;
    const reply = await attempt(action, options, headers);
    if (signal.aborted) break;
    trouble = reply ? (trouble === "offline" ? "" : trouble) : "offline";
    showOutbox();
    if (reply) return { ...reply, parts: new DOMParser().parseFromString(reply.text, "text/html").body };
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return abandoned();
}

const hasParts = ({ status }) => [200, 409, 422].includes(status);

function refusalIn(reply) {
  if (!hasParts(reply)) return `Not saved: the server answered with error ${reply.status}. Reload the page.`;
  return reply.parts.querySelector("#refusal")?.textContent ?? "";
}

// Signing in again changes the token, so the cookie is read each time.
export const csrfToken = () => document.cookie.match(`(?:^|; )${document.body.dataset.csrfCookie}=(\\w+)`)?.[1];

// Returns nothing where another try may go better.
async function attempt(action, options, ownHeaders) {
  // A proxy refuses a long header. Parts whose digests are cut off are merely sent each time.
  const digests = document.getElementById("digests")?.textContent.slice(0, 6_000) ?? "";
  const headers = { ...ownHeaders, "HX-Request": "true", "X-CSRFToken": csrfToken(), "Shown-Parts": digests };
  // A connection can die without a word. An upload, though, may rightly take long.
  const uploads = [...(options.body?.values() ?? [])].some((value) => value instanceof Blob);
  const signal = uploads ? null : AbortSignal.timeout(PATIENCE);
  try {
    const response = await fetch(`${document.body.dataset.base}${action}/`, { ...options, headers, signal });
    const reply = { status: response.status, text: await response.text() };
    if (reply.status === 401) toast(reply.text);
    // A proxy's own error page is no reason to show.
    const explains = response.headers.get("Content-Type")?.startsWith("text/plain");
    reason = reply.status === 404 ? GONE : reply.status === 503 && explains ? reply.text : "";
    return [401, 404, 502, 503, 504].includes(reply.status) ? null : reply;
  } catch {
    reason = "";
    return null;
  }
}

function apply(reply) {
  if (!hasParts(reply)) return;
  const { parts } = reply;
  const rubric = parts.querySelector("#heading")?.dataset.rubric;
  if (rubric && rubric !== heading().rubric) {
    // Parts are matched by their place in the rubric, so these would land on other criteria.
    toast("A lead has changed the rubric, so this page loads again.");
    const signal = left;
    setTimeout(() => signal.aborted || reload(), 1_500);
    return;
  }
  for (const part of parts.children) {
    const target = document.getElementById(part.id);
    // An unchanged part stays, with its scroll position, selection and chosen files.
    if (!target || shown.get(part.id) === part.outerHTML) continue;
    shown.set(part.id, part.outerHTML);
    htmx.swap(target, part.outerHTML, { swapStyle: "outerHTML", settleDelay: 0 });
  }
  document.body.dispatchEvent(new Event("grading:state"));
}
