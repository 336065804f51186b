// The editor of a probe's script: line numbers, indenting, a file's text, and the way to an error.
import { toast } from "./toast.js";

const form = document.getElementById("script-form");
const editor = form.elements.script;
const numbers = form.querySelector(".line-numbers");
let saved = "unsaved" in form.dataset ? null : editor.value;

function numberLines() {
  numbers.textContent = editor.value.split("\n").map((_, place) => place + 1).join("\n");
  numbers.scrollTop = editor.scrollTop;
}
numberLines();
editor.addEventListener("input", numberLines);
editor.addEventListener("scroll", () => (numbers.scrollTop = editor.scrollTop));

// As if typed, so that the browser can undo it.
const type = (text) => document.execCommand("insertText", false, text);

editor.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (event.ctrlKey || event.metaKey) return document.getElementById("try")?.click();
  const line = editor.value.slice(0, editor.selectionStart).split("\n").at(-1);
  type(`\n${line.match(/^[ \t]*/)[0]}${/^[^#]*:\s*$/.test(line) ? "    " : ""}`);
});

const picker = document.getElementById("script-file");
document.getElementById("choose-file").addEventListener("click", () => picker.click());
picker.addEventListener("change", async () => {
  const [file] = picker.files;
  if (!file) return;
  const body = new FormData();
  body.append("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  body.append("file", file.slice(0, 1 << 20)); // Enough to tell that it is too long.
  picker.value = "";
  const answer = await fetch(picker.dataset.reader, { method: "POST", body }).catch(() => null);
  if (answer?.status === 409) return toast(await answer.text());
  if (!answer?.ok || answer.redirected) return toast("The file could not be read. Are you still signed in?");
  const text = await answer.text();
  if (editor.value !== saved && !confirm(`Replace your unsaved text with ${file.name}?`)) return;
  editor.value = text;
  editor.setSelectionRange(0, 0);
  numberLines();
});

function goToLine(number) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  editor.scrollTo(0, (number - 4) * parseFloat(getComputedStyle(editor).lineHeight));
}

// Each "Line 12" in an error or the log becomes a button that goes there.
function linkLines() {
  for (const box of document.querySelectorAll("[data-lines]")) {
    delete box.dataset.lines;
    const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      text.replaceWith(...text.data.split(/\b(Line \d+)/).map((piece, place) => {
        if (place % 2 === 0) return piece;
        const onclick = () => goToLine(Number(piece.slice(5)));
        return Object.assign(document.createElement("button"), { type: "button", className: "to-line", textContent: piece, onclick });
      }));
    }
  }
}
linkLines();

// A try opens at the finding of the function that is being written, unless the log has something to say.
function showCurrentFinding(trial) {
  const marks = [...editor.value.slice(0, editor.selectionStart).matchAll(/^@criterion\(["']?(.*?)["']?\)/gm)];
  const finding = [...trial.querySelectorAll("[data-key]")].find((each) => each.dataset.key === marks.at(-1)?.[1]);
  if (finding && !trial.querySelector(".probe-log, .notice")) trial.scrollTop = finding.offsetTop;
}
document.addEventListener("htmx:afterSettle", () => {
  linkLines();
  showCurrentFinding(document.getElementById("trial"));
});

form.addEventListener("submit", () => (saved = editor.value));
addEventListener("beforeunload", (event) => editor.value !== saved && event.preventDefault());
