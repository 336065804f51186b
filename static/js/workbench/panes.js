// The two panes of one launch. The second loads only once it is first shown.
import { connectPane } from "../preview/pane.js";
import { scaleFrame } from "../preview/scaling.js";
import { toast } from "../toast.js";

const living = new Set();
const watchers = new Set();

// Calls `watcher(link, number, frame)` for each pane that is made, before it loads. A `signal` ends that.
export function onPane(watcher, signal) {
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
  for (const { link, number, frame } of living) watcher(link, number, frame);
}

// Those that the App tab shows, also while the Console, the Logs or a finding is in front of it.
// Their sizes would not tell, as a pane that is put away stays until its picture has been taken.
export function shownPanes() {
  const { tab, panes } = document.querySelector("#stage[data-ready]")?.dataset ?? {};
  if (!["app", "console", "logs", "finding"].includes(tab)) return [];
  return [...living]
    .filter(({ isOpen, number, frame }) => isOpen && number <= panes && !frame.closest("[hidden]"))
    .map(({ link, number, frame }) => ({ link, number, frame }));
}

class Pane {
  constructor(parent, number, address, { keys, onKey, onRelease, onStep, onScale }) {
    const stage = document.getElementById("stage");
    const template = document.getElementById("pane-template");
    const element = template.content.firstElementChild.cloneNode(true);
    const frame = element.querySelector("iframe");
    const field = element.querySelector(".pane-path");
    const link = element.querySelector("a");
    const differences = element.querySelector(".pane-differences");
    frame.title = `The app, pane ${number}`;
    frame.sandbox = stage.dataset.sandbox;
    frame.allow = stage.dataset.allow;
    element.querySelector(".pane-name").textContent = `Person ${number}`;
    link.href = this.address = address;
    parent.append(element);

    this.scaled = scaleFrame(frame, onScale);
    this.link = connectPane(frame, {
      keys,
      onKey,
      onLeave: onRelease,
      onDifference: (sentence) => {
        if ([...differences.children].some(({ textContent }) => textContent === sentence)) return;
        differences.append(Object.assign(document.createElement("p"), { className: "notice warning", textContent: sentence }));
      },
      onPath: (path) => {
        field.value = path;
        link.href = this.link.href;
      },
    });
    element.querySelector("[data-command=pane-back]").onclick = () => {
      onStep?.("Went back", number);
      this.link.back();
    };
    element.querySelector("[data-command=pane-reload]").onclick = this.link.reload;
    field.onkeydown = ({ key }) => {
      if (key !== "Enter") return;
      const path = field.value.replace(/^\/*/, "/");
      onStep?.(`Opened ${path}`, number);
      this.open({ path });
    };
    Object.assign(this, { number, frame });
    living.add(this);
    for (const watcher of watchers) watcher(this.link, number, frame);
  }

  disconnect() {
    living.delete(this);
    this.scaled.disconnect();
    this.link.disconnect();
  }

  open(options) {
    this.isOpen = true;
    this.link.open(this.address, options);
  }
}

export class PanePair {
  panes = [];
  hasEnded = false; // Whether the app has ended by itself since the pages were opened.
  endings = 0; // After how many starts in a row it has.

  constructor(addresses, options) {
    this.addresses = addresses;
    this.options = options;
    this.element = document.createElement("div");
    document.getElementById("frames").append(this.element);
  }

  // `starts` goes up with each restart, after which the pages must load again.
  show(count, starts, layout) {
    if (starts !== this.starts) {
      const wasOpen = this.panes.filter(({ isOpen }) => isOpen).map(({ link }) => link.path);
      this.endings = this.hasEnded ? this.endings + 1 : 0;
      this.renew();
      wasOpen.forEach((path, index) => {
        // A page that ends the app would do so after every restart.
        const leavesIt = this.endings > 1 && path !== "/" && !this.emptied;
        if (leavesIt) toast(`The app has ended twice in a row, so pane ${index + 1} opens its home page in place of ${path}`);
        this.panes[index].open(this.emptied ? { fresh: true } : { path: leavesIt ? "/" : path });
      });
      this.starts = starts;
      this.emptied = this.hasEnded = false;
    }
    for (const pane of this.panes.slice(0, count)) {
      pane.scaled.set(layout);
      if (!pane.isOpen) pane.open({ path: this.panes[0].link.path });
    }
  }

  // In new frames: a dev server's page reloads itself on reconnecting, which would cancel ours.
  renew() {
    for (const pane of this.panes) pane.disconnect();
    this.element.replaceChildren();
    this.panes = this.addresses
      .split(" ")
      .map((address, index) => new Pane(this.element, index + 1, address, this.options));
  }

  remove() {
    for (const pane of this.panes) pane.disconnect();
    this.element.remove();
  }
}

// Keys go to the app while its frame has the focus, and the page must say so.
export function showWhoHasKeyboard() {
  const holder = document.activeElement.matches("iframe") && document.activeElement.closest(".pane");
  document.getElementById("keyboard-hint").hidden = !holder;
  for (const pane of document.querySelectorAll(".pane")) {
    pane.classList.toggle("has-keyboard", pane === holder);
  }
}
