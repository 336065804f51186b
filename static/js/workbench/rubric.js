// The current criterion or rating, and verdicts on it.
import { toast } from "../toast.js";
import { probe } from "./assistance.js";
import * as evidence from "./evidence.js";
import * as outbox from "./outbox.js";
import * as stage from "./stage.js";
import { heading, onState, orTell, outcomeOf, refresh, write } from "./sync.js";
import * as unanswered from "./unanswered.js";

let entries = [];
export let criteria = [];
export let current = null;
let lastJudged = null;

export const keyOf = (entry) => entry.dataset.criterion;
export const factsOf = (entry) => entry.querySelector(".entry-head").dataset;
export const nameOf = (entry) => `${keyOf(entry)}. ${entry.querySelector(".title").textContent}`;
export const onRating = () => current !== null && "rating" in current.dataset;
// On a scale with no corrections, an outcome's verdict is "outcome:" and its key.
export const isAsDelivered = () => "asDelivered" in heading();
export const worstVerdict = () => (isAsDelivered() ? `outcome:${heading().worst}` : "broken");

export function canBlock(entry) {
  const verdict = isAsDelivered() && unanswered.verdictOn(entry);
  return verdict ? verdict === worstVerdict() : "canBlock" in factsOf(entry);
}

export function start() {
  entries = [...document.querySelectorAll(".entry")];
  criteria = entries.filter((entry) => "criterion" in entry.dataset);
  current = lastJudged = null;
  unanswered.start();
  document.body.addEventListener("paste", addScreenshots);
  onState(setStage); // A verdict can change the mode in which the current criterion is judged.
}

export function select(entry) {
  if (entry === current) return;
  // Focus must not stay in a part that is about to be hidden.
  if (current?.contains(document.activeElement)) focus();
  current?.classList.remove("current");
  current = entry ?? null;
  evidence.moveTo(current?.dataset.criterion ?? "");
  current?.classList.add("current");
  current?.scrollIntoView({ block: "nearest" });
  setStage();
}

export function setStage() {
  if (criteria.includes(current)) stage.suit(factsOf(current));
  probe?.follow();
}

export function focus() {
  document.getElementById("rubric").focus({ preventScroll: true });
}

export function move(step) {
  const from = current ? entries.indexOf(current) : step > 0 ? -1 : criteria.length;
  select(entries[Math.max(0, Math.min(entries.length - 1, from + step))]);
}

export function selectRatings() {
  select(entries[criteria.length] ?? current);
}

// Goes to the next criterion that waits for a verdict. With none left, nothing is current,
// so that one key too many cannot change a mark or give a rating.
export function advance(from = null, fact = "needsAttention") {
  const split = criteria.indexOf(from) + 1;
  const order = [...criteria.slice(split), ...criteria.slice(0, split)];
  const waits = (entry) => {
    const verdict = unanswered.verdictOn(entry);
    return verdict ? verdict === "clear" && fact === "needsAttention" : (probe?.leadsTo(entry, fact) ?? fact in factsOf(entry));
  };
  select(order.find((entry) => entry !== from && waits(entry)));
}

// The verdict stands, since the grader may have seen the app before, or somewhere else.
function doubtAbout(entry, kind) {
  if (["clear", "not-judged"].includes(kind) || factsOf(entry).layer === "documentation") return "";
  if (stage.isOnItsWay() && !probe?.vouches()) return "the app has not started yet";
  const passes = !["fails", worstVerdict()].includes(kind);
  if (!passes || !stage.suggestion()) return "";
  return stage.hasEnded() ? "the app is no longer running" : "the app failed to start";
}

// None, if a write that is still in the outbox may change the mark first.
function versionOf(entry) {
  const key = keyOf(entry);
  const isBlocked = factsOf(entry).outcome === heading().worst && !("canBlock" in factsOf(entry));
  const mayChange = ({ action, fields }) =>
    (action === "write" && (fields.number || fields.keys.includes(key))) ||
    (action === "mark" && (fields.key === key || fields.blocks || isBlocked));
  return outbox.all().some(mayChange) ? null : factsOf(entry).version;
}

const labelOf = (kind) => document.getElementById("verdict-looks").content.querySelector(`[data-kind="${kind}"]`).dataset.remark;

// Resolves to the reason for a refusal, if there is one. A form has its `draft`, and the `moment` at which it opened.
export async function judge(entry, kind, details = {}, { draft, moment } = {}) {
  const seen = { key: keyOf(entry), revision: heading().revision, mode: stage.mode, ...probe?.seen() };
  const doubt = doubtAbout(entry, kind);
  lastJudged = entry;
  const mark = outbox.add("mark", { ...seen, version: versionOf(entry), kind, ...details }, { draft });
  const saved = outcomeOf(mark);
  if (kind === "clear") evidence.tookBack(mark, seen.key);
  else evidence.illustrate(mark, saved, [seen.key], `At the mark: ${labelOf(kind)}`, moment);
  if (["fails", worstVerdict()].includes(kind)) evidence.recallLoading(seen.key);
  const refusal = await saved;
  // The answer has no launches, and a socket can go silent without closing.
  if (!refusal && stage.isOnItsWay()) refresh();
  if (doubt && !refusal) toast(`Marked, but ${doubt}. Press u to take it back.`, "warning");
  return refusal;
}

// Moves on without waiting for the server, and comes back if it refuses.
export async function judgeCurrent(kind) {
  const entry = current;
  // Whoever rechecks one that passed before a correction is led on to the next such.
  const looksFor = "invitesRecheck" in factsOf(entry) ? "invitesRecheck" : undefined;
  const moveOn = () => {
    advance(entry, looksFor);
    if (!current) advance(entry);
  };
  const saved = judge(entry, kind);
  moveOn();
  const guess = current;
  const refusal = await saved;
  if (refusal) toast(refusal);
  // Moving the cursor would turn the rest of what is being typed into commands.
  if (document.activeElement.matches(".note")) return;
  if (refusal) select(entry);
  else if (current === guess && !unanswered.verdictOn(guess)) {
    // The verdict may have put other criteria within reach, or out of it.
    moveOn();
  }
}

// A verdict moves the cursor on, so on a criterion with none this takes back the last one given.
export async function undo() {
  const hasVerdict = current?.querySelector(".remark")?.textContent;
  const entry = hasVerdict ? current : lastJudged;
  if (!entry) return toast("There is no verdict to take back.", "warning");
  select(entry);
  const saved = judge(entry, "clear");
  lastJudged = null;
  const refusal = await saved;
  if (refusal) toast(refusal);
}

export function rate(entry, value) {
  const key = entry.dataset.rating;
  const replacing = outbox.pending("rate", key).at(-1)?.fields.value ?? factsOf(entry).value;
  orTell(write("rate", { key, value, replacing }));
}

export function rateCurrent(value) {
  rate(current, value);
  select(entries[entries.indexOf(current) + 1]);
}

export function removeScreenshot(digest) {
  orTell(write("remove-screenshot", { key: keyOf(current), digest }));
}

// A pasted image becomes a screenshot of the current criterion.
function addScreenshots(event) {
  const { files, types } = event.clipboardData;
  const images = [...files].filter(({ type }) => type.startsWith("image/"));
  if (!images.length) return;
  if (!types.includes("text/plain")) event.preventDefault(); // Any text goes into its box as usual.
  if (!criteria.includes(current)) return toast("Choose a criterion, then paste again.");
  for (const image of images) orTell(write("add-screenshot", { key: keyOf(current) }, { file: ["image", image] }));
}
