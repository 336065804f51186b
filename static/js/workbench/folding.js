// Folds the rubric into a strip under the app. How that looks is in workbench-folded.css.
import * as choices from "./choices.js";

const isFolded = () => choices.read("folded") ?? matchMedia("(max-width: 1100px)").matches;

export function start() {
  document.querySelector(".bench").classList.toggle("folded", isFolded());
  document.getElementById("fold").ariaPressed = String(isFolded());
  // Folded, a criterion's steps may have to be scrolled.
  for (const guidance of document.querySelectorAll(".guidance:has(*)")) {
    if (isFolded()) guidance.tabIndex = 0;
    else guidance.removeAttribute("tabindex");
  }
}

export function toggle() {
  choices.keep("folded", !document.querySelector(".bench.folded"));
  start();
  document.querySelector(".entry.current")?.scrollIntoView({ block: "nearest" });
}
