// What fills most of the screen: the app in one of its modes, its log, or another tab.
import { MODIFIER } from "../preview/keys.js";
import { PHONE_WIDTH } from "../preview/scaling.js";
import * as choices from "./choices.js";
import * as log from "./log.js";
import { PanePair, shownPanes, showWhoHasKeyboard } from "./panes.js";
import { command as ask, onState, orTell } from "./sync.js";

export const TABS = ["app", "console", "logs", "documentation", "corrections"];
export const ZOOM_KEYS = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out" };
export let mode = null;

const ZOOMS = [0.33, 0.5, 0.67, 0.8, 0.9, 1, 1.25, 1.5];
const STEPS = { restart: "Restarted the app", replace: "Replaced the container", reset: "Reset the app's data" };

const pairs = new Map();
let scale = 1;
let stage = null;
let view = null;
let options = {};
let suited = {};

const launchOf = (name) => stage.querySelector(`.launch[data-mode="${name}"]`)?.dataset;
export const isReady = (name) => launchOf(name)?.status === "ready";
const isRunning = (name) => "running" in (launchOf(name) ?? {});
export const isOnItsWay = () => ["queued", "building", "starting"].includes(launchOf(mode)?.status);
export const hasEnded = (name = mode) => launchOf(name)?.status === "start-failed" && launchOf(name).starts > 0 && !isRunning(name);
export const suggestion = () => launchOf(mode)?.suggestion ?? "";

// `given` has `mode` and `onRelease`, and may have `locked`, `onStep(text, pane)`, `keys` and `onKey`.
export function start(signal, given) {
  stage = document.getElementById("stage");
  [view, options, mode, suited] = [stage.dataset, given, given.mode, {}];
  log.start();
  for (const name of document.querySelectorAll("[data-modifier]")) name.textContent = MODIFIER;
  stage.addEventListener("click", openLinkedDocument);
  // No event reaches this page when the focus goes from one frame to the other.
  const watch = setInterval(showWhoHasKeyboard, 200);
  signal.addEventListener("abort", () => {
    clearInterval(watch);
    for (const pair of pairs.values()) pair.remove();
    pairs.clear();
  });
  onState(draw);
  draw();
}

// Sets the stage for a criterion. What the grader chose stays until a criterion needs otherwise.
export function suit(criterion) {
  if (options.locked) return;
  const tab = criterion.layer === "documentation" ? "documentation" : "app";
  const wanted = { mode: criterion.mode, panes: criterion.panes, tab };
  if (wanted.panes !== suited.panes) view.panes = wanted.panes;
  if (wanted.tab !== suited.tab) showTab(wanted.tab);
  if (wanted.mode !== suited.mode) showMode(wanted.mode);
  suited = wanted;
  draw();
}

export function showTab(tab) {
  view.tab = tab;
  const documentation = document.getElementById("documentation");
  if (tab === "documentation" && !documentation.children.length) htmx.trigger(documentation, "show");
  draw();
}

export function showNewRevision() {
  document.getElementById("documentation").replaceChildren();
  suited = {};
  showTab("app");
}

function showMode(name) {
  mode = name;
  if ((launchOf(mode)?.status ?? "stopped") === "stopped") control("resume");
  draw();
}

function control(command) {
  if (command in STEPS && view.tab === "finding") showTab("app");
  if (command in STEPS) options.onStep?.(STEPS[command], 0, { stopsApp: true });
  return orTell(ask("launch", { mode, command }));
}

function toggle(setting, on, off) {
  view[setting] = view[setting] === on ? off : on;
  showTab("app");
}

// One pane and two need different zooms. With none chosen, the app's whole width is shown.
const zoomChoice = () => `zoom of ${view.panes}`;
const layout = () => (view.width === "phone" ? { width: PHONE_WIDTH } : { zoom: choices.read(zoomChoice()) });

function zoom(to) {
  if (to === undefined || view.width === "phone") return;
  choices.keep(zoomChoice(), to);
  showTab("app");
}

function showScale(shown) {
  scale = shown;
  stage.querySelector("[data-command=fit] span").textContent = `${Math.round(scale * 100)}%`;
}

export const commands = {
  mode: (button) => showMode(button.value),
  panes: () => toggle("panes", "2", "1"),
  phone: () => {
    toggle("width", "phone", "full");
    options.onStep?.(`Switched to ${view.width} width`);
  },
  "zoom-in": () => zoom(ZOOMS.find((each) => each > scale + 0.02)),
  "zoom-out": () => zoom(ZOOMS.findLast((each) => each < scale - 0.02)),
  fit: () => zoom(null),
  resume: () => control("resume"),
  restart: () => control("restart"),
  replace: () => control("replace"),
  reset: () => {
    if (pairs.has(mode)) pairs.get(mode).emptied = true;
    control("reset");
  },
};

function openLinkedDocument(event) {
  const link = event.target.closest(".document a[href]");
  if (!link) return;
  event.preventDefault();
  document.querySelector(link.hash).click();
}

function draw() {
  const focused = document.activeElement;
  view.mode = mode;
  stage.toggleAttribute("data-ready", isRunning(mode));
  for (const launch of stage.querySelectorAll(".launch")) launch.hidden = launch.dataset.mode !== mode;
  const pressed = { [view.tab]: true, panes: view.panes === "2", phone: view.width === "phone", fit: !layout().zoom };
  for (const button of stage.querySelectorAll(".stage-bar :is(.tabs, .segments) > [aria-pressed]")) {
    const isMode = button.dataset.command === "mode";
    button.ariaPressed = String(isMode ? button.value === mode : pressed[button.dataset.command] === true);
    if (isMode) button.dataset.status = launchOf(button.value)?.status ?? "";
  }
  for (const button of stage.querySelectorAll(".zoom > button")) button.disabled = view.width === "phone";
  drawPanes();
  log.show(mode);
  if (focused.matches("iframe")) keepKeyboardOnScreen(focused);
}

// Keys must not go to a pane that has just been hidden or replaced.
function keepKeyboardOnScreen(holder) {
  const panes = view.tab === "app" ? shownPanes() : [];
  if (panes.some(({ frame }) => frame === holder)) return;
  // A page that is still to load would lose the next key.
  const ready = panes.find(({ link }) => link.isListening);
  if (ready) ready.frame.focus();
  else options.onRelease();
}

// The other mode's frames stay loaded, so that going back to it loses nothing.
function drawPanes() {
  for (const [name, pair] of pairs) {
    pair.element.hidden = name !== mode;
    pair.hasEnded ||= hasEnded(name);
    if (launchOf(name)?.panePaths !== pair.addresses) {
      pair.remove();
      pairs.delete(name);
    }
  }
  if (!isRunning(mode)) return;
  const { panePaths, starts } = launchOf(mode);
  if (!pairs.has(mode)) pairs.set(mode, new PanePair(panePaths, { ...options, onScale: showScale }));
  pairs.get(mode).show(Number(view.panes), starts, layout());
}
