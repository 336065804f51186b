// Binds keys, buttons and the socket to what the other modules do.
import { beforeLeaving, isLeaving, onPage, reload } from "../pages.js";
import { MODIFIER, chordOf } from "../preview/keys.js";
import { follow } from "../socket.js";
import { toast } from "../toast.js";
import { probe, start as startAssistance } from "./assistance.js";
import * as composers from "./composers.js";
import * as appConsole from "./console.js";
import * as drafts from "./drafts.js";
import * as evidence from "./evidence.js";
import * as files from "./files.js";
import * as folding from "./folding.js";
import * as keyboard from "./keyboard.js";
import * as log from "./log.js";
import * as notes from "./notes.js";
import * as passwords from "./passwords.js";
import * as rubric from "./rubric.js";
import * as stage from "./stage.js";
import { command, heading, inTurn, onState, orTell, refresh, start as startSync, write } from "./sync.js";

const numberOf = (element) => element.closest(".correction").dataset.number;
const asks = (fact) => fact in rubric.factsOf(rubric.current);
const onCriterion = (act) => () => rubric.criteria.includes(rubric.current) && act();
let commands = {};
let keys = {};
let locked = false;
let submitting = false;

const reading = {
  select: (element) => rubric.select(element.closest(".entry")),
  next: () => rubric.move(1),
  previous: () => rubric.move(-1),
  ratings: rubric.selectRatings,
  help: () => document.getElementById("keys").showModal(),
  fold: folding.toggle,
  ...Object.fromEntries(stage.TABS.map((tab) => [tab, () => stage.showTab(tab)])),
};

function give(kind) {
  if (!rubric.criteria.includes(rubric.current)) return;
  const hasMoreToSay = asks("needsReason") || rubric.factsOf(rubric.current).wouldBlock;
  return kind === rubric.worstVerdict() && hasMoreToSay ? composers.worst() : rubric.judgeCurrent(kind);
}

async function takePicture() {
  if (!("records" in heading())) return toast("Recording is off here. Paste a screenshot instead.", "warning");
  if (!rubric.criteria.includes(rubric.current)) return toast("Choose a criterion, then take the picture.", "warning");
  const key = rubric.keyOf(rubric.current);
  if (await evidence.extraPicture()) toast(`Picture taken for criterion ${key}.`, "success");
  else toast("No picture was taken. The app must be on show.", "warning");
}

const changing = {
  "not-judged": onCriterion(composers.notJudged),
  clear: rubric.undo,
  note: onCriterion(() => rubric.current.querySelector(".note").focus()),
  rate: (button) => rubric.rate(button.closest(".entry"), button.ariaPressed === "true" ? "" : button.value),
  "remove-screenshot": (button) => rubric.removeScreenshot(button.dataset.digest),
  picture: takePicture,
  close: composers.close,
  submit: () => probe?.holdsBack() || finish("submit").then((refusal) => refusal && toast(refusal)),
  "pass-on": () => composers.askForText("pass-on", "", (text) => finish("pass-on", { text })),
  "could-tell": () =>
    composers.askForText("could-tell", heading().couldTell, (text, draft) =>
      write("could-tell", { text }, { draft }),
    ),
  // What the step is depends on the marks that are still on their way.
  step: () => inTurn(() => document.querySelector("#step[data-command]")?.click()),
  ...stage.commands,
};

const withCorrections = {
  "first-try": () => give("first-try"),
  "after-one-correction": onCriterion(() =>
    asks("needsMessage") ? composers.askForMessage() : give("after-one-correction"),
  ),
  broken: () => give("broken"),
  fails: () => give("fails"),
  correct: composers.correct,
  suggest: composers.suggest,
  "new-correction": () => composers.writeCorrection([]),
  "edit-correction": (button) => composers.editCorrection(button.closest(".correction")),
  withdraw: (button) => orTell(command("withdraw", { number: numberOf(button) })),
  "no-result": (button) => orTell(command("attach", { number: numberOf(button) })),
  send: async () => {
    if (probe?.holdsBack()) return;
    if ((await orTell(command("send"))) && "recorded" in heading()) stage.showTab("corrections");
  },
};

const firstDeliveryOnly = {
  ...withCorrections,
  correct: withCorrections.broken,
  "after-one-correction": () => toast("This grading judges the first delivery only. Press 3 or 1."),
};

// An outcome's command is also its verdict, and the page says which number key gives it.
function asDelivered() {
  const given = { outcome: (button) => give(button.value), blocked: onCriterion(composers.blocked) };
  for (const { dataset } of document.getElementById("verdict-looks").content.querySelectorAll("[data-key]")) {
    given[dataset.kind] = () => give(dataset.kind);
    keys[dataset.key] = dataset.kind;
  }
  return given;
}

const KEYS = {
  3: "first-try",
  2: "after-one-correction",
  1: "broken",
  b: "blocked",
  c: "correct",
  f: "fails",
  x: "not-judged",
  u: "clear",
  n: "note",
  v: "ratings",
  s: "step",
  j: "next",
  k: "previous",
  a: "app",
  o: "console",
  l: "logs",
  d: "documentation",
  m: "corrections",
  p: "panes",
  w: "phone",
  r: "restart",
  i: "picture",
  z: "fold",
  "?": "help",
  ...stage.ZOOM_KEYS,
};
// With the modifier, these work in the app too. It keeps all other keys, and so does the browser.
// None moves among the criteria, so a page that poses as the shim cannot go back to change a mark.
const chords = () => [..."1234567890bcfinrstuvx"].filter((key) => "12345".includes(key) || commands[keys[key]]).join("");

// Ends the grading and opens the next run, or resolves to the reason why not.
async function finish(action, fields = {}) {
  if (submitting) return "";
  submitting = true;
  notes.saveAll();
  // What is typed from now on could no longer be stored.
  const boxes = [...document.querySelectorAll(".note:not([readonly])")];
  for (const box of boxes) box.readOnly = true;
  const refusal = await command(action, fields, { notes: boxes.map((box) => rubric.keyOf(box.closest(".entry"))) });
  if (refusal) {
    submitting = false;
    for (const box of boxes) box.readOnly = false;
  } else {
    drafts.dropAll();
    passwords.forgetStored();
    document.getElementById("next-form").requestSubmit();
  }
  return refusal;
}

function onClick(event) {
  const element = event.target.closest("[data-command]");
  if (!isLeaving()) commands[element?.dataset.command]?.(element);
}

function onSubmit(event) {
  const form = event.target;
  if (form.dataset.form !== "attach") return;
  event.preventDefault();
  const chosen = [...new FormData(form)].filter(([, file]) => file.name);
  if (!chosen.length) return toast("Choose a file to attach.");
  orTell(command("attach", { number: numberOf(form), ...Object.fromEntries(chosen) }));
}

function onKey(event) {
  const { key, target } = event;
  if (document.querySelector("dialog:modal") || event.isComposing || isLeaving()) return;
  if (key === "Escape") return composers.close();
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    const form = document.querySelector(".composer[open] form");
    return form ? form.requestSubmit() : rubric.focus();
  }
  const typing = target.closest("input, textarea, select");
  const chord = chordOf(event, `${chords()}g`);
  // On a Mac, Control and a letter edit the text.
  if (typing && !/\d/.test(chord)) return;
  if (chord) event.preventDefault(); // Even if it does nothing just now, or the browser would change tabs.
  else if (event.ctrlKey || event.metaKey || event.altKey || keyboard.wasThrownHere(event)) return;
  const name = chord || key.toLowerCase();
  // A key held down may move the cursor, but never marks.
  if (composers.isOpen() || (event.repeat && !"jk".includes(name))) return;
  if (name === "s" && keyboard.restsOnPane()) return toast(`Check your marks, then press ${MODIFIER}+S.`, "warning");
  if (press(name)) event.preventDefault();
}

// Returns whether the key has a meaning.
function press(name) {
  const rates = !locked && rubric.onRating() && /^[1-5]$/.test(name);
  const act = rates ? () => rubric.rateCurrent(name) : commands[keys[name]];
  act?.();
  return Boolean(act);
}

// What cannot be taken back never rests on a pane's word: it takes a key that this page hears itself.
function onKeyInApp(name) {
  if (document.querySelector("dialog:modal") || isLeaving()) return;
  if (composers.isOpen()) return toast("Save or cancel the open form first.", "warning");
  keyboard.heardFromPane();
  if (name === "s") {
    rubric.focus();
    return toast(`The workbench has the keyboard now. Press ${MODIFIER}+S again to go on.`, "warning");
  }
  const before = rubric.current;
  press(name);
  if (before && !rubric.current) rubric.focus(); // Only the next step is left.
}

function followRounds() {
  let { round, revision } = heading();
  onState(() => {
    if ("locked" in heading() !== locked && !submitting) return reload();
    if (heading().revision !== revision) {
      revision = heading().revision;
      const rest = probe ? "what the probe's recheck points to" : "recheck what passed";
      toast(`Revision ${revision} has arrived. Check what failed, and ${rest}.`, "success");
      stage.showNewRevision();
    }
    if (heading().round !== round) {
      round = heading().round;
      const busy = composers.isOpen() || document.activeElement.matches(".note");
      if (!busy) rubric.advance();
      rubric.setStage();
    }
  });
}

function catchUp() {
  refresh();
  probe?.refresh();
}

function onMessage(message) {
  const [event, about] = message.event.split(" ");
  if (event === "log") log.receive(message);
  else if (event !== "answered") catchUp();
  else if (about !== document.body.dataset.code) toast(`The correction for ${about} has been answered.`, "success");
}

onPage("[data-page=workbench]", (signal) => {
  const { body } = document;
  locked = "locked" in heading();
  submitting = false;
  startAssistance();
  keys = { ...KEYS, ...probe?.keys };
  const correcting = "firstDeliveryOnly" in heading() ? firstDeliveryOnly : withCorrections;
  const verdicts = rubric.isAsDelivered() ? asDelivered() : correcting;
  commands = { ...reading, ...probe?.commands, ...(!locked && { ...changing, ...verdicts }) };
  if (rubric.isAsDelivered()) delete commands.corrections;
  beforeLeaving(notes.saveAll);
  startSync(signal);
  rubric.start();
  const noteOf = (entry) => [entry.querySelector(".note"), rubric.keyOf(entry), () => rubric.factsOf(entry).note];
  notes.start(rubric.criteria.map(noteOf));
  followRounds();
  const mode = document.querySelector(rubric.criteria.length ? ".entry-head" : ".launch")?.dataset.mode;
  folding.start();
  keyboard.start(signal);
  evidence.start(signal);
  files.start();
  appConsole.start();
  stage.start(signal, { locked, mode, keys: chords(), onKey: onKeyInApp, onRelease: rubric.focus, onStep: evidence.step });
  probe?.start(signal);
  rubric.advance();
  body.addEventListener("click", onClick);
  body.addEventListener("submit", onSubmit);
  body.addEventListener("keydown", onKey);
  follow(`/sockets/grade/${body.dataset.code}/`, signal, { onOpen: catchUp, onClose: refresh, onMessage });
});
