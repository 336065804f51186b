// The adjudicator's page. The stage and the way that writes are saved are the workbench's.
import { beforeLeaving, isLeaving, onPage, reload } from "./pages.js";
import { follow } from "./socket.js";
import * as log from "./workbench/log.js";
import * as notes from "./workbench/notes.js";
import * as stage from "./workbench/stage.js";
import { command, heading, onState, orTell, refresh, start as startSync, write } from "./workbench/sync.js";

const KEYS = { a: "app", l: "logs", d: "documentation", p: "panes", w: "phone", r: "restart", ...stage.ZOOM_KEYS };

async function launch(button) {
  const { key, layer, panes } = button.closest(".question").dataset;
  const { letter, revision, mode } = button.dataset;
  if (!(await orTell(command("revision", { key, letter, revision })))) return;
  stage.showNewRevision();
  stage.suit({ mode, panes, layer });
}

async function decide(button) {
  const question = button.closest(".question");
  const fields = {
    key: question.dataset.key,
    letter: button.dataset.letter,
    // The version on show at the click, and not one that arrives while the write waits its turn.
    version: question.querySelector(".choice").dataset.version,
  };
  notes.saveAll();
  if (await orTell(write("decide", fields))) document.getElementById("step")?.focus();
}

const commands = {
  launch,
  decide,
  ...Object.fromEntries(stage.TABS.map((tab) => [tab, () => stage.showTab(tab)])),
  ...stage.commands,
};

function onClick(event) {
  const element = event.target.closest("[data-command]");
  commands[element?.dataset.command]?.(element);
}

function onKey(event) {
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  if (chord || isLeaving() || event.repeat || event.target.closest("input, textarea")) return;
  const name = KEYS[event.key];
  if (heading().revision || stage.TABS.includes(name)) commands[name]?.();
}

onPage("[data-page=dispute]", (signal) => {
  const { body } = document;
  const { keys } = heading();
  let { revision } = heading();
  beforeLeaving(notes.saveAll);
  startSync(signal);
  const reasonOf = (question) => [
    question.querySelector(".note"),
    question.dataset.key,
    () => question.querySelector(".choice").dataset.reason,
  ];
  notes.start([...document.querySelectorAll(".question")].map(reasonOf));
  onState(() => {
    if (heading().keys !== keys) return reload();
    if (heading().revision !== revision) {
      revision = heading().revision;
      stage.showNewRevision();
    }
  });
  stage.start(signal, {
    mode: document.querySelector(".launch")?.dataset.mode,
    onRelease: () => document.getElementById("questions").focus(),
  });
  body.addEventListener("click", onClick);
  body.addEventListener("keydown", onKey);
  body.addEventListener("changed", refresh);
  follow(`/sockets/disputes/${body.dataset.code}/`, signal, {
    onOpen: refresh,
    onClose: refresh,
    onMessage: (message) => (message.event === "log" ? log.receive(message) : refresh()),
  });
});
