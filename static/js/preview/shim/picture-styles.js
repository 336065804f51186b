// The styles in a copy of the page. The copy keeps the app's own style sheets, since reading each
// element's style would be too slow. What they would get wrong in an image is read, and overrules them.
const MOST_COPY_COST = 12_000; // In elements. One whose style must be read counts as several.
const STYLED_COST = 8;
// No image is in these states. The drawing's selectors look for a mark instead.
const STATES = `active autofill focus focus-visible focus-within fullscreen hover indeterminate invalid modal open
  popover-open target user-invalid user-valid valid`.split(/\s+/);

// Null if the browser does not know the selector.
function allIn(root, selector) {
  try {
    return root.querySelectorAll(selector);
  } catch {
    return null;
  }
}

class StyleCopy {
  nodes = new Map(); // By element.
  declared = new Map(); // By document or shadow root, the properties that its sheets set.
  addresses = new Set();
  sheets = new Map(); // By document or shadow root.

  constructor(page, budget) {
    Object.assign(this, { page, budget, view: page.defaultView });
  }

  spend(cost) {
    if ((this.budget.left -= cost) < 0) throw "large";
  }

  whole(css, base) {
    return css.includes("url(") ? withWholeAddresses(css, base ?? this.page.baseURI, this.addresses) : css;
  }

  set(node, styles, pseudo = "") {
    Object.assign(((node.styles ??= {})[pseudo] ??= {}), styles);
  }

  read(element, names, pseudo = "") {
    const style = getComputedStyle(element, pseudo);
    return Object.fromEntries([...(names ?? style)].map((name) => [name, this.whole(style.getPropertyValue(name))]));
  }

  keep(element, names, pseudo = "") {
    if (this.nodes.has(element)) this.set(this.nodes.get(element), this.read(element, names, pseudo), pseudo);
  }

  mark(element, state) {
    if (this.nodes.has(element)) (this.nodes.get(element).states ??= []).push(state);
  }

  // For an element that is losing the focus. `path` leads from it to the window.
  keepFocus(path) {
    if (!this.nodes.has(path[0])) return;
    this.mark(path[0], "focus");
    if (sources.showsFocus) this.mark(path[0], "focus-visible");
    for (const element of path) this.mark(element, "focus-within");
  }

  keepStates(root) {
    for (const state of STATES) allIn(root, `:${state}`)?.forEach((element) => this.mark(element, state));
    allIn(root, ":not(:defined)").forEach((element) => this.mark(element, "undefined"));
    this.keep(root.activeElement, ["outline-color", "outline-style", "outline-width", "outline-offset"]);
    for (const { effect } of root.getAnimations()) {
      const keys = new Set(effect.getKeyframes().flatMap(Object.keys));
      for (const key of ["offset", "computedOffset", "easing", "composite"]) keys.delete(key);
      const names = [...keys].map((key) => (key.startsWith("--") ? key : key.replace(/[A-Z]/g, "-$&").toLowerCase()));
      if (!this.nodes.has(effect.target)) continue;
      const styles = this.read(effect.target, names, effect.pseudoElement);
      // An animation makes a layer of its element, whatever the values are.
      this.set(this.nodes.get(effect.target), { ...styles, "will-change": names.join() }, effect.pseudoElement ?? "");
    }
  }

  // In `border: var(--a); border-top: 0`, the browser can no longer say what the other sides are.
  lostIn(style) {
    return [...style].filter((name) => !/^(--|transition|animation)/.test(name) && !style.getPropertyValue(name));
  }

  keepLostValues(rules) {
    for (const [selector, style] of rules.flatMap(([rule, text]) => (text.includes(": ;") ? [...styleRulesIn(rule)] : []))) {
      const names = style.cssText.includes(": ;") ? this.lostIn(style) : [];
      if (!names.length) continue;
      const PSEUDO = /::[\w-]+/g;
      const elements = allIn(this.page, selector.replace(PSEUDO, ":where(*)")) ?? [];
      for (const pseudo of new Set(["", ...(selector.match(PSEUDO) ?? [])])) {
        this.spend((elements.length * names.length) / 10);
        for (const element of elements) this.keep(element, names, pseudo);
      }
    }
  }

  // An image can hold no shadow root, so each element in one takes its styles along.
  declaredIn(root) {
    if (!this.sheets.has(root)) this.sheets.set(root, sheetsOf(root));
    if (!this.declared.has(root)) {
      const rules = this.sheets.get(root).flatMap(({ rules = [] }) => rules.flatMap(([rule]) => [...styleRulesIn(rule)]));
      this.declared.set(root, [...new Set(rules.flatMap(([, style]) => [...style]))]);
    }
    return this.declared.get(root);
  }

  flatten(element, node, roots, isAlone) {
    const declared = new Set([...roots.flatMap((root) => this.declaredIn(root)), ...(element.style ?? [])]);
    const names = [...declared].filter((name) => !/^(--|transition|animation|all$)/.test(name));
    this.spend(STYLED_COST);
    if (isAlone) node.isAlone = true;
    this.keep(element, names);
    // In pixels these would be rounded, and a line that just fits would wrap.
    const unresolved = element.computedStyleMap?.();
    for (const name of ["width", "height", "line-height"]) {
      if (unresolved && declared.has(name)) this.set(node, { [name]: String(unresolved.get(name)) });
    }
    if (element.placeholder) this.keep(element, ["color", "opacity", "font-style"], "::placeholder");
    for (const pseudo of declared.has("content") ? ["::before", "::after"] : []) {
      if (getComputedStyle(element, pseudo).content !== "none") this.keep(element, [...names, "content"], pseudo);
    }
  }
}
