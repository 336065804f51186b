// Which fields hold a password. One that "show password" has turned into plain text still does.
const isPasswordField = (() => {
  const { MutationObserver, getComputedStyle } = window;
  const CALLED_SO = /pass.?(word|code|phrase)|passwd|\bpwd?\b|\bpin\b/i;
  const ASKING = "firsttry-password";
  const once = new WeakSet();
  const values = new Set(); // For a field that takes the place of another.

  const remember = (changes) => changes.forEach(({ oldValue, target }) => /^password$/i.test(oldValue) && once.add(target));
  const watch = new MutationObserver(remember);
  watch.observe(document, { attributeFilter: ["type"], attributeOldValue: true, subtree: true });

  function holdsOne(field) {
    if (!["input", "textarea"].includes(field?.localName)) return false;
    if (!/^(password|text|tel|number|textarea)$/.test(field.type)) return false;
    // Only the shim of a field's own frame has seen what it was.
    if (field.ownerDocument !== document && !field.dispatchEvent(new Event(ASKING, { cancelable: true, composed: true }))) return true;
    remember(watch.takeRecords());
    const labels = [...(field.labels ?? [])].map(({ textContent }) => textContent);
    const names = [field.name, field.id, field.placeholder, field.getAttribute("autocomplete"), field.ariaLabel, ...labels];
    const isDotted = /disc|circle|square/.test(getComputedStyle(field).webkitTextSecurity);
    const isOne = field.type === "password" || isDotted || CALLED_SO.test(names.join(" "));
    if (isOne || (values.has(field.value) && !known.has(field))) once.add(field);
    known.add(field);
    return once.has(field);
  }
  const known = new WeakSet();
  addEventListener(ASKING, (event) => holdsOne(event.composedPath()[0]) && event.preventDefault(), true);

  // The workbench takes these out of everything else that is recorded, on this page and later ones.
  function note(field, isFinal) {
    if (!holdsOne(field) || !field.value) return;
    if (isFinal) values.add(field.value);
    tell("password", { value: field.value, isFinal });
  }
  for (const type of ["focusin", "beforeinput", "input", "change", "focusout"]) {
    addEventListener(type, (event) => note(event.composedPath()[0], ["change", "focusout"].includes(type)), true);
  }
  // The browser or the app may have filled one in.
  const noteAll = () => document.querySelectorAll("input[type=password]").forEach((field) => note(field, true));
  for (const type of ["click", "submit"]) addEventListener(type, noteAll, true);
  return holdsOne;
})();
