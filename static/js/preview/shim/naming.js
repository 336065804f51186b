// What a person would call the things on a page.
const naming = (() => {
  const ROLES = "button link tab menuitem menuitemcheckbox menuitemradio option checkbox radio switch combobox treeitem";
  const CONTROL = ["a[href], button, summary, input, select, textarea, label", ...ROLES.split(" ").map((role) => `[role=${role}]`)].join();
  const HEADING = "h1, h2, h3, h4, h5, h6, legend, caption, [role=heading]";
  const WORDY = /\p{L}|\d/u;

  const linesOf = (element) => (element.innerText ?? element.textContent ?? "").slice(0, 2_000).split(/\s*[\n\t]\s*/).filter((line) => line.trim());
  const isField = (element) => element.matches("input, select, textarea") || element.isContentEditable;

  function given(element) {
    const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const labels = ids.map((id) => element.getRootNode().getElementById?.(id)?.textContent ?? "");
    return labels.join(" ").trim() || element.getAttribute("aria-label")?.trim();
  }

  // A label around a list of options would otherwise have them all in its text.
  const labelText = (label) => [...label.childNodes].filter((node) => !node.matches?.("select, textarea")).map((node) => node.textContent).join("").trim();

  function ofField(field) {
    if (/^(submit|button|reset)$/.test(field.type)) return given(field) || field.value || field.type;
    const before = field.previousElementSibling;
    const label = field.labels?.[0] ?? (before?.matches("label") ? before : null);
    const hints = ["placeholder", "data-placeholder", "title", "name", "id"].map((name) => field.getAttribute(name));
    const beside = /^(checkbox|radio)$/.test(field.type) && linesOf(field.parentElement)[0];
    return given(field) || (label && labelText(label)) || beside || hints.find(Boolean) || "";
  }

  // Icon sets put the icon's name in a class.
  function iconIn(element) {
    const icon = element.matches("svg, i, img") ? element : element.querySelector("svg, i, img");
    const named = /(?:lucide|feather|fa|bi|icon)-(?!solid|regular|icon)([a-z][a-z-]*[a-z])/.exec(icon?.getAttribute("class"));
    return icon?.getAttribute("alt") || icon?.querySelector("title")?.textContent || (named ? `${named[1]} icon` : "");
  }

  // Blank if it has no name.
  function nameOf(element) {
    if (isField(element)) return ofField(element);
    const lines = linesOf(element);
    const text = lines.find((line) => /\p{L}/u.test(line));
    return given(element) || text || element.getAttribute("title") || [iconIn(element), ...lines].join(" ").trim();
  }

  // A column, card or form goes by its label, its heading or its first words.
  function titleOf(element) {
    const heading = element.querySelector(HEADING);
    const lines = linesOf(heading?.innerText.trim() ? heading : element);
    const line = lines.find((each) => /\p{L}/u.test(each)) ?? lines.find((each) => WORDY.test(each)) ?? "";
    // A heading may end in a badge that counts its cards.
    const count = /^\d+$/.exec(heading?.lastElementChild?.textContent.trim())?.[0];
    return given(element) || (count && line !== count && line.endsWith(count) ? line.slice(0, -count.length) : line);
  }

  // Where several controls have one name, as each column's "Add card" has: what this one belongs to.
  function ownerOf(element, name) {
    const gist = (each) => (isField(each) ? ofField(each) : [given(each), each.title, each.textContent, iconIn(each)].join());
    const others = [...element.getRootNode().querySelectorAll(element.localName)].slice(0, 500);
    const own = gist(element);
    const twins = others.filter((each) => each !== element && gist(each) === own && each.getClientRects().length);
    let owner = element;
    while (twins.length && owner.parentElement && !twins.some((twin) => owner.parentElement.contains(twin))) owner = owner.parentElement;
    const title = owner === element ? "" : titleOf(owner);
    return title === name ? "" : title;
  }

  const KINDS = { a: "link", input: "field", textarea: "field", select: "list", img: "picture", svg: "icon", canvas: "canvas" };

  // The end of a step's parts, after `words`, as in: Clicked 'Add card' under 'Went well'.
  function after(words, element) {
    const name = nameOf(element);
    const owner = element.matches(CONTROL) && ownerOf(element, name);
    const kind = KINDS[element.localName] ?? (element.matches(CONTROL) ? "button" : "area");
    const parts = name ? [`${words} '`, name, "'"] : [`${words} an unnamed ${kind}`];
    return owner ? [...parts.slice(0, -1), `${parts.at(-1)} under '`, owner, "'"] : parts;
  }

  const elementsOf = (event) => event.composedPath().filter((node) => node instanceof Element);
  const controlOf = (event) => elementsOf(event).find((element) => element.matches(CONTROL));
  return { after, controlOf, elementsOf, titleOf };
})();
