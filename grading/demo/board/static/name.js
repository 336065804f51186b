// The display name, which the browser remembers.

import { onSubmit, showAuthor } from "./ui.js";

const KEY = "display-name";
const me = document.querySelector("#me");

function show() {
  const name = localStorage.getItem(KEY);
  document.querySelector("#join").hidden = Boolean(name);
  me.hidden = !name;
  if (name) showAuthor(me, name);
}

function ask() {
  const form = document.querySelector("#join");
  if (!form) return;
  form.hidden = false;
  form.elements.author.value ||= localStorage.getItem(KEY) ?? "";
  form.elements.author.focus();
}

export function setUpName() {
  onSubmit(document.querySelector("#join"), (name) => {
    localStorage.setItem(KEY, name);
    document.querySelector("#problem").hidden = true;
    show();
  });
  me.onclick = ask;
  show();
}

export function requireName() {
  const name = localStorage.getItem(KEY);
  if (name) return name;
  ask();
  throw new Error("Give your name first.");
}
