// The forms that cover the rubric: a correction, and the verdicts that need words.
import { toast } from "../toast.js";
import { probe } from "./assistance.js";
import { draftOf } from "./drafting.js";
import * as drafts from "./drafts.js";
import * as evidence from "./evidence.js";
import * as outbox from "./outbox.js";
import * as rubric from "./rubric.js";
import * as stage from "./stage.js";
import { heading, outcomeOf } from "./sync.js";

let open = null;
let stopDrafting = () => {};

export const isOpen = () => Boolean(open?.isConnected);
const coveredParts = () => document.querySelectorAll("#rubric, #next-step");

export function close() {
  open?.close();
  open = null;
  stopDrafting();
  for (const part of coveredParts()) part.inert = false;
  rubric.focus();
}

// `save` resolves to a refusal or "". Until it succeeds, what is entered outlives Cancel and the tab.
// `isOurs` tells a text that was drafted for the grader, which is not kept as if they had written it.
function show(id, subject, { text = "", keys = [], save, isOurs = () => false }) {
  close();
  const dialog = (open = document.getElementById(id));
  const form = dialog.querySelector("form");
  const problem = dialog.querySelector("[role=alert]");
  const box = dialog.querySelector("textarea");
  const slot = `${id} ${subject}`;
  form.reset();
  problem.hidden = true;
  const kept = drafts.read(slot);
  // Earlier versions kept only the text.
  const draft = typeof kept === "string" ? { text: kept, keys } : (kept ?? { text, keys });
  if (box) box.value = draft.text ?? text;
  for (const tick of form.querySelectorAll("[name=keys]")) tick.checked = draft.keys.includes(tick.value);
  form.oninput = () =>
    drafts.keep(slot, { text: isOurs(box?.value) ? null : box?.value, keys: new FormData(form).getAll("keys") });
  let saving = false;
  // What is entered while it is on its way would not be in it.
  const lock = (isLocked) => {
    saving = isLocked;
    if (box) box.readOnly = isLocked;
    const button = form.querySelector(".button.primary");
    button.label ??= button.innerHTML;
    button.innerHTML = isLocked ? "Saving…" : button.label;
  };
  const waitFor = async (outcome) => {
    const turn = form.onsubmit;
    lock(true);
    const refusal = await outcome;
    if (!refusal) drafts.keep(slot);
    if (form.onsubmit !== turn) return; // The form is open for something else by now.
    lock(false);
    problem.textContent = refusal;
    problem.hidden = !refusal;
    if (!refusal && open === dialog) close();
  };
  lock(false);
  form.onclick = ({ target }) => !(saving && target.matches("input"));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!saving) waitFor(save(new FormData(form), slot));
  };
  const onItsWay = outbox.all().find((entry) => entry.draft === slot);
  if (onItsWay) waitFor(outcomeOf(onItsWay));
  for (const part of coveredParts()) part.inert = true;
  dialog.show();
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
  box?.scrollTo(0, box.scrollHeight);
  return dialog;
}

function showVerdict(id, kind, text = "") {
  const entry = rubric.current;
  const moment = evidence.moment();
  const save = async (fields, draft) => {
    const refusal = await rubric.judge(entry, kind, Object.fromEntries(fields), { draft, moment });
    if (!refusal) rubric.advance(entry);
    return refusal;
  };
  const dialog = show(id, rubric.keyOf(entry), { text, save });
  dialog.querySelector("[data-subject]").textContent = rubric.nameOf(entry);
  return dialog;
}

function offer(field, none, choices) {
  field.hidden = !choices.length;
  const options = choices.map(([value, label]) => new Option(label, value));
  field.querySelector("select").replaceChildren(new Option(none, ""), ...options);
}

export function askForText(name, text, save) {
  show(`${name}-composer`, "", { text, save: (fields, draft) => save(fields.get("text"), draft) });
}

export function notJudged() {
  showVerdict("not-judged-composer", "not-judged");
}

const blockers = () => rubric.criteria.filter((entry) => entry !== rubric.current && rubric.canBlock(entry));

// The worst outcome, with its reason and what blocks it or is blocked by it.
export const worst = () => showWorst(probe?.failure(rubric.keyOf(rubric.current))?.why);

function showWorst(drafted = "") {
  const facts = rubric.factsOf(rubric.current);
  const dialog = showVerdict("broken-composer", rubric.worstVerdict(), facts.reason || drafted);
  dialog.querySelector("[data-why]")?.toggleAttribute("hidden", !("needsReason" in facts));
  const choices = blockers().map((entry) => [rubric.keyOf(entry), rubric.nameOf(entry)]);
  offer(dialog.querySelector("[data-blockers]"), "Nothing else", choices);

  const dependents = dialog.querySelector("[data-dependents]");
  const inDev = !stage.isReady(facts.mode) && stage.isReady("dev");
  const blocked = `${facts.wouldBlock.includes(",") ? "criteria" : "criterion"} ${facts.wouldBlock}`;
  dependents.hidden = !facts.wouldBlock;
  dependents.querySelector("input").checked = Boolean(facts.wouldBlock) && !inDev;
  dependents.querySelector(".hint").textContent = inDev
    ? `The app runs in dev mode, so ${blocked} can be judged there.`
    : `This also marks ${blocked}${rubric.isAsDelivered() ? "" : " broken,"} as blocked by this one.`;
}

// The nearest failure above it is the likeliest cause.
export function blocked() {
  const found = blockers();
  if (!found.length) return toast("First give the worst outcome to the criterion that blocks this one.", "warning");
  const above = rubric.criteria.slice(0, rubric.criteria.indexOf(rubric.current));
  showWorst();
  const choice = document.getElementById("blocked-by");
  choice.value = rubric.keyOf(found.findLast((entry) => above.includes(entry)) ?? found[0]);
  choice.focus();
}

// "After one correction" was chosen with no message on record.
export function askForMessage() {
  const answered = [...document.querySelectorAll(".correction[data-state=answered]")];
  if (!answered.length && !("recorded" in heading())) return correct();
  const dialog = showVerdict("message-composer", "after-one-correction");
  const choices = answered.map(({ dataset }) => [
    dataset.number,
    `Correction ${dataset.number}: ${dataset.message.slice(0, 50)}`,
  ]);
  offer(dialog.querySelector("[data-side-effect]"), "No other correction", choices);
}

export function correct() {
  const entry = rubric.current;
  if (!rubric.criteria.includes(entry)) return writeCorrection([]);
  const { draft } = rubric.factsOf(entry);
  if (draft) return editCorrection(document.querySelector(`.correction[data-number="${draft}"]`));
  writeCorrection([rubric.keyOf(entry)], stage.suggestion());
}

// The failure of the launch on show belongs to the first criterion that is judged in its mode.
export function suggest() {
  const entry = rubric.criteria.find((each) => rubric.factsOf(each).mode === stage.mode);
  const text = stage.suggestion();
  if (!entry) return writeCorrection([], text);
  rubric.select(entry);
  correct();
}

export function writeCorrection(keys, text = "") {
  const [key] = keys;
  const until = Date.now();
  if (key) evidence.recallLoading(key);
  const found = probe?.failure(key) ?? { opening: "", entries: [] };
  const recorded = () => (found.entries.length ? found.entries : evidence.entriesOf(key, until));
  const redraft = () => draftOf(text || found.opening, key ? recorded() : []);
  let drafted = redraft();
  const isOurs = (message) => ["", drafted.text.trim()].includes(message.trim());
  const lacksWords = (message) => isOurs(message) && !drafted.saysWhatFailed;
  const began = { number: 0, version: 0, keys, message: drafted.text };
  const dialog = showCorrection(`new ${keys}`, began, { isOurs, lacksWords });
  const box = dialog.querySelector("textarea");
  const hint = dialog.querySelector("[data-drafted]");
  const hasOwnWords = box.value !== drafted.text; // From an earlier time that the form was open.
  // The last steps come back masked a moment later. They go only where nothing has been edited.
  const catchUp = () => {
    if (hasOwnWords || box.readOnly || !box.value.startsWith(drafted.text)) return;
    const [old, { selectionStart, selectionEnd }] = [drafted.text, box];
    drafted = redraft();
    hint.hidden = !drafted.isFromEvidence;
    if (drafted.text === old) return;
    const moved = (place) => (place < old.length ? place : place + drafted.text.length - old.length);
    box.setRangeText(drafted.text, 0, old.length);
    box.setSelectionRange(moved(selectionStart), moved(selectionEnd));
    box.scrollTo(0, box.scrollHeight);
    if (!isOurs(box.value)) box.form.oninput();
  };
  catchUp();
  if (found.opening && !hasOwnWords) box.scrollTo(0, 0); // It is there to be checked, from what is wrong.
  stopDrafting = evidence.hurry(catchUp);
}

export function editCorrection(card) {
  showCorrection(card.dataset.number, correctionOn(card));
}

function correctionOn(card) {
  const keys = [...card.querySelectorAll("[data-key]")].map(({ dataset }) => dataset.key);
  return { ...card.dataset, keys };
}

// A new correction has the number 0.
function showCorrection(subject, began, { isOurs, lacksWords } = {}) {
  const moment = evidence.moment();
  const save = async (fields, draft) => {
    const { number, version } = began;
    const message = fields.get("message");
    if (lacksWords?.(message)) return "Add what went wrong. So far the message only lists your steps.";
    const named = fields.getAll("keys");
    const unkept = evidence.originalsQuotedIn(message);
    const { receipts, mode = stage.mode } = probe?.seen() ?? {};
    const written = outbox.add("write", { number, version, message, keys: named, unkept, receipts, mode }, { draft });
    const saved = outcomeOf(written);
    // Being named in a correction is what makes a criterion fail.
    const failing = named.filter((key) => !number || !began.keys.includes(key));
    evidence.illustrate(written, saved, failing, "When the correction was written", moment);
    const refusal = await saved;
    if (!refusal) {
      rubric.advance(rubric.current);
      return "";
    }
    const card = document.querySelector(`.correction[data-number="${number}"]`);
    if (!card || card.dataset.version === version) return refusal;
    const { keys } = began;
    began = correctionOn(card);
    if (began.state !== "draft") {
      began = { number: 0, version: 0 };
      return "That draft has been sent or withdrawn in another tab. Save again to keep this as a new one.";
    }
    // Neither tab's words are lost.
    const form = dialog.querySelector("form");
    if (!message.includes(began.message)) form.elements.message.value = `${began.message}\n${message}`;
    for (const tick of form.querySelectorAll("[name=keys]")) {
      if (tick.checked === keys.includes(tick.value)) tick.checked = began.keys.includes(tick.value);
    }
    form.oninput();
    return "This draft was changed in another tab. Both texts are here now: edit them into one, and save.";
  };
  const dialog = show("correction-composer", subject, { text: began.message, keys: began.keys, save, isOurs });
  dialog.querySelector("[data-drafted]").hidden = true;
  return dialog;
}
