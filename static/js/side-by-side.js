// Two live apps. The server replaces a side only when its launch has changed.
import { connectPane } from "./preview/pane.js";
import { DESKTOP_WIDTH, PHONE_WIDTH, scaleFrame } from "./preview/scaling.js";
import { toast } from "./toast.js";

const pair = document.querySelector(".pair");
const widths = document.getElementById("widths");
const shown = new Map(); // By frame.

function draw() {
  for (const [frame, { pane, scaled }] of shown) {
    if (frame.isConnected) continue;
    pane.disconnect();
    scaled.disconnect();
    shown.delete(frame);
  }
  for (const frame of pair.querySelectorAll("iframe")) {
    if (!shown.has(frame)) connect(frame);
    shown.get(frame).scaled.set({ width: pair.matches(".phone") ? PHONE_WIDTH : DESKTOP_WIDTH });
  }
}

function connect(frame) {
  const reload = frame.closest("section").querySelector("[data-reload]");
  const pane = connectPane(frame, { onLeave: () => reload.focus(), onDifference: (words) => toast(words, "warning") });
  shown.set(frame, { pane, scaled: scaleFrame(frame) });
  reload.addEventListener("click", pane.reload);
  pane.open(frame.dataset.pane);
}

widths.addEventListener("click", ({ target }) => {
  if (!target.value) return;
  for (const button of widths.children) button.setAttribute("aria-pressed", button === target);
  pair.classList.toggle("phone", target.value === "phone");
  draw();
});
pair.addEventListener("htmx:afterSettle", draw);
draw();
