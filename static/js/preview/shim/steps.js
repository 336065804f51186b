// The grader's steps, in words.
{
  const { later, now, on, quietly, report } = recorder;
  const { after, controlOf, elementsOf, titleOf } = naming;
  const { getComputedStyle } = window;
  const NOT_TYPED = /^(button|checkbox|color|file|image|radio|range|reset|submit)$/;
  const isTypedIn = (element) =>
    element.isContentEditable || element.matches("textarea") || (element.matches("input") && !NOT_TYPED.test(element.type));

  // ---- Typing is one step, told once it has ended.

  let typing = null;

  function finishTyping() {
    if (typing) report("step", typing.parts, { at: typing.at });
    typing = null;
  }

  function step(parts, at = now()) {
    finishTyping();
    report("step", parts, { at });
  }

  function typed(field) {
    const value = field.isContentEditable ? field.innerText : field.value;
    if (isPasswordField(field)) return after("Typed a password, which is not recorded, in", field);
    if (!value.trim()) return after("Emptied", field);
    return NOT_TYPED.test(field.type) ? ["Chose '", value, ...after("' in", field)] : ["Typed '", value, ...after("' in", field)];
  }

  on("input", (event) => {
    const [field] = elementsOf(event);
    const listed = (items, name) => [...items].map((item) => item[name]).join(", ");
    if (field.matches("select")) return step(["Chose '", listed(field.selectedOptions, "label"), ...after("' in", field)]);
    if (field.type === "file") return step(["Chose the file '", listed(field.files, "name"), ...after("' in", field)]);
    if (!isTypedIn(field) && !/^(color|range)$/.test(field.type)) return;
    if (!event.isTrusted && field !== document.activeElement) return; // The app's own doing.
    if (typing?.field !== field) finishTyping();
    typing = { field, parts: typed(field), at: now() };
  });
  for (const type of ["focusout", "submit", "pagehide"]) on(type, finishTyping);
  heard.set("finish-typing", quietly(finishTyping));

  // ---- Keys. A plain letter is never a step, as it may be part of a password that missed its field.

  let keyedAt = -Infinity;

  on("keydown", (event) => {
    const { key, ctrlKey, metaKey, shiftKey } = event;
    if (!event.isTrusted || event.repeat || event.isComposing || event.altKey) return;
    const [target] = elementsOf(event);
    const isInField = isTypedIn(target);
    const isChord = (ctrlKey || metaKey) && key.length === 1;
    const isNamed = /^(Enter|Escape)$/.test(key) || (!isInField && /^( |Delete|Backspace|Arrow\w+)$/.test(key));
    if (isInField ? !isNamed : !(isNamed || isChord) || (target.matches("select, input") && !/^E/.test(key))) return;
    const name = key === " " ? "Space" : isChord ? key.toUpperCase() : key;
    const words = `Pressed ${[ctrlKey && "Ctrl", metaKey && "Cmd", shiftKey && "Shift", name].filter(Boolean).join("+")}`;
    const isAimed = key !== "Escape" && !target.matches("body, html");
    const parts = isAimed ? after(`${words} ${isInField ? "in" : "on"}`, target) : [words];
    const at = (keyedAt = now());
    // Where it only begins a new line, it is part of the typing.
    const mayBeTyping = key === "Enter" && isInField && !target.matches("input") && !ctrlKey && !metaKey;
    if (mayBeTyping) later(() => event.defaultPrevented && step(parts, at));
    else step(parts, at);
  });
  on("keyup", ({ key }) => key === " " && (keyedAt = now()));

  // ---- Clicks

  let wasDrag = false;

  // What is no control is worth a step if it looks clickable, or covers the page as a backdrop does.
  function clicked(words, event) {
    const control = controlOf(event);
    if (control) return after(words, control);
    const elements = elementsOf(event);
    const pointing = elements.findLast((each) => getComputedStyle(each).cursor === "pointer");
    const isLeaf = !elements[0].querySelector("div, p, li, section, form, table, h1, h2, h3");
    const thing = pointing ?? (isLeaf && elements[0].textContent.trim() ? elements[0] : null);
    return thing ? after(words, thing) : [`${words} the background`];
  }

  on("click", (event) => {
    const control = controlOf(event);
    // Enter and Space click too, and so does the end of a drag.
    const isEcho = event.detail === 0 ? now() - keyedAt < 100 : wasDrag;
    if (!event.isTrusted) return;
    if (control?.type === "checkbox") return step(after(control.checked ? "Ticked" : "Unticked", control));
    if (control?.type === "radio") return step(after("Chose", control));
    const leadsToMore = control && (control.control || isTypedIn(control) || control.matches("select, [type=range], [type=file]"));
    if (isEcho || leadsToMore || elementsOf(event)[0].isContentEditable || (event.detail > 1 && !control)) return;
    step(clicked("Clicked", event));
  });
  on("dblclick", (event) => event.isTrusted && !controlOf(event) && step(clicked("Double-clicked", event)));
  on("contextmenu", (event) => event.isTrusted && step(clicked("Right-clicked", event)));

  // ---- Drags: the browser's own, and those that a library makes of the pointer's events

  const ITEM = "[draggable=true], [aria-roledescription], [data-rbd-draggable-id], [data-rfd-draggable-id]";
  const LEAST_DRAG = 12;
  let drag = null;

  // Named now, since the app may take it from its place.
  function grasp(elements) {
    const marked = elements.find((each) => each.matches(ITEM));
    const held = marked ?? elements.find((each) => /grab|move/.test(getComputedStyle(each).cursor));
    const line = elements.slice(Math.max(0, elements.indexOf(held)));
    const item = line.find((each) => /\p{L}/u.test(each.textContent)) ?? line[0]; // Past a mere handle.
    return { item, name: titleOf(item), line: line.slice(line.indexOf(item)), isHeld: Boolean(held) };
  }

  // The two places are the ancestors that stand side by side, such as two columns.
  function journey({ item, name, line }, target) {
    const opening = ["Dragged '", name];
    let to = target;
    while (to && !line.includes(to) && !line.includes(to.parentElement)) to = to.parentElement;
    if (!to || to === item) return [...opening, "' and let it go"];
    if (line.includes(to)) {
      const place = line.slice(line.indexOf(to)).find((each) => each.querySelector("h1, h2, h3, h4") && titleOf(each) !== name);
      const isOutside = !place || line.slice(1, line.indexOf(to)).some((each) => each.querySelector("h1, h2, h3, h4") && titleOf(each) !== name);
      return isOutside ? [...opening, "' and let it go"] : [...opening, "' within '", titleOf(place), "'"];
    }
    const from = line[line.indexOf(to.parentElement) - 1];
    const isSibling = from === item || !from || titleOf(from) === name;
    return isSibling ? [...opening, "' onto '", titleOf(to), "'"] : [...opening, "' from '", titleOf(from), "' to '", titleOf(to), "'"];
  }

  // Whatever follows the pointer is not where it goes.
  function under({ clientX, clientY }, { item, name }) {
    const floats = (each) => Boolean(each) && ((getComputedStyle(each).position === "fixed" && titleOf(each) === name) || floats(each.parentElement));
    return document.elementsFromPoint(clientX, clientY).find((each) => !item.contains(each) && !floats(each));
  }

  on("dragstart", (event) => (drag = event.isTrusted ? { ...grasp(elementsOf(event)), isNative: true } : null));
  on("dragover", (event) => drag && (drag.over = event.composedPath()[0]));
  on("drop", (event) => {
    const files = [...(event.dataTransfer?.files ?? [])].map(({ name }) => name).join(", ");
    const parts = drag ? journey(drag, elementsOf(event)[0]) : files && ["Dropped the file '", files, "'"];
    drag = null;
    if (parts) step(parts);
  });
  on("dragend", () => {
    const parts = drag && journey(drag, drag.over);
    drag = null;
    if (parts) step([...parts.slice(0, -1), `${parts.at(-1)}, but the drop was not accepted`]);
  });

  on("pointerdown", (event) => {
    wasDrag = false;
    const elements = elementsOf(event);
    const mayDrag = event.isTrusted && event.button === 0 && !isTypedIn(elements[0]) && !elements[0].matches("input, select, html, body");
    drag = mayDrag ? { ...grasp(elements), from: [event.clientX, event.clientY] } : null;
  });
  on("pointercancel", () => drag?.isNative || (drag = null));
  on("pointerup", (event) => {
    const held = drag;
    if (!held?.from) return;
    drag = null;
    if (Math.hypot(event.clientX - held.from[0], event.clientY - held.from[1]) < LEAST_DRAG) return;
    const target = under(event, held);
    // The pointer may only have slipped, selected some text, or moved a scroll bar.
    const stayed = held.item.contains(elementsOf(event)[0]);
    if (!held.isHeld && (stayed || !document.getSelection().isCollapsed)) return;
    wasDrag = true;
    step(journey(held, target));
  });

  // ---- The browser's own dialogs

  const answered = {
    alert: (text) => ["Closed the alert '", text, "'"],
    confirm: (text, answer) => [`Answered ${answer ? "OK" : "Cancel"} to '`, text, "'"],
    prompt(text, answer) {
      if (answer === null) return answered.confirm(text, false);
      if (!/pass.?(word|code|phrase)|\bpin\b/i.test(text)) return ["Answered '", answer, "' to '", text, "'"];
      tell("password", { value: answer, isFinal: true });
      return ["Answered '", text, "' with a password, which is not recorded"];
    },
  };
  for (const [name, words] of Object.entries(answered)) {
    const note = quietly((text, answer) => step(words(typeof text === "string" ? text : "", answer)));
    adaptResult(window, name, (answer, _, [text]) => (note(text, answer), answer));
  }

  // ---- Reloads and moves. A query is left out, as a search box may change it with each letter.

  const cause = !isInnerFrame && performance.getEntriesByType("navigation")[0]?.type;
  // A probe also reloads by opening the address that it is at.
  let isOpened = Boolean(pane.isProbed) && cause === "navigate" && !document.referrer;
  const tellPlace = quietly(() => (finishTyping(), tell("place", { place: location.pathname + location.hash, isOpened })));
  if (cause === "reload") step(["Reloaded the page"]);
  let place = "";
  const lookForMove = () => place !== (place = location.pathname + location.hash) && tellPlace();
  lookForMove();
  isOpened = false;
  for (const name of ["pushState", "replaceState"]) adaptResult(History.prototype, name, () => void lookForMove());
  for (const type of ["popstate", "hashchange"]) on(type, lookForMove);
}
