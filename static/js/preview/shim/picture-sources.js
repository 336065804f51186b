// What a copy of the page needs and the DOM does not tell, and the page's style sheets and files.
const sources = {
  closedRoots: new WeakMap(),
  contexts: new WeakMap(), // The kind of each canvas.
  fonts: new WeakMap(), // What each FontFace was made from.
  opened: new WeakMap(), // In which order dialogs and popovers opened.
  openings: 0,
  loaded: new Set(),
  refusesData: false, // Whether the app's policy keeps it from showing data: images.
  showsFocus: false, // Whether the element that last took the focus shows it.
  files: new Map(),
};

adaptResult(Element.prototype, "attachShadow", (root, host) => (sources.closedRoots.set(host, root), root));
adaptResult(HTMLCanvasElement.prototype, "getContext", (context, canvas, [kind]) => {
  if (context) sources.contexts.set(canvas, kind);
  return context;
});
replace(window, "FontFace", {
  construct(target, given, kind) {
    const face = Reflect.construct(target, given, kind);
    sources.fonts.set(face, given[1]);
    return face;
  },
});
addEventListener("beforetoggle", ({ target }) => sources.opened.set(target, ++sources.openings), true);
addEventListener("focusin", (event) => (sources.showsFocus = event.composedPath()[0].matches?.(":focus-visible")), true);
addEventListener("securitypolicyviolation", ({ blockedURI, disposition, effectiveDirective }) => {
  sources.refusesData ||= blockedURI === "data" && effectiveDirective === "img-src" && disposition === "enforce";
});
new PerformanceObserver((entries) => {
  for (const { name, initiatorType, responseStatus } of entries.getEntries()) {
    const isFile = !["fetch", "xmlhttprequest", "beacon"].includes(initiatorType);
    if (isFile && !(responseStatus >= 400) && sources.loaded.size < 5_000) sources.loaded.add(name);
  }
}).observe({ type: "resource", buffered: true });

// Resolves to a Blob, to "foreign" for another site's file, to "lost" if it cannot be had again, or
// to null if the page has not shown it. The browser's cache answers unless the app forbade it to.
async function fileShownAt(address) {
  if (address.startsWith("blob:")) return blobs.get(address) ?? "lost";
  const wasLoaded = sources.loaded.has(address) || sources.loaded.has(address.split("#")[0]);
  if (portOf(resolved(address)) === null) return wasLoaded ? "foreign" : null;
  // Only Chromium also lists what it took from its memory. Elsewhere any of the app's files may be shown.
  if (!wasLoaded && navigator.userAgent.includes("Chrome/")) return null;
  if (!sources.files.has(address)) {
    const reply = askGateway(new Request(address, { cache: "force-cache", signal: AbortSignal.timeout(3_000) }));
    sources.files.set(address, reply.then((got) => (got.ok ? got.blob() : null)));
  }
  return sources.files.get(address).catch(() => (sources.files.delete(address), "lost"));
}

// Makes the addresses in some CSS absolute, and adds them to `found`.
function withWholeAddresses(css, base, found) {
  return css.replace(/url\(\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^)\s]*))\s*\)/g, (all, ...given) => {
    const address = given[0] ?? given[1] ?? given[2];
    if (/^data:image/i.test(address) && sources.refusesData) return "url()";
    if (/^(data:|#|$)/i.test(address) || !URL.canParse(address, base)) return all;
    const { href } = new URL(address, base);
    found.add(href);
    return `url("${href}")`;
  });
}

// The sheets of a document or shadow root in their order, as `{ css, rules }`, or as `{ address }`
// if another site keeps one from being read. `within` has the conditions, such as "@media print".
function sheetsOf(root) {
  const read = (sheet, within) => {
    if (!sheet || sheet.disabled) return [];
    if (sheet.media.mediaText) within = [...within, `@media ${sheet.media.mediaText}`];
    let rules;
    try {
      rules = [...sheet.cssRules];
    } catch {
      return [{ address: sheet.href, within }];
    }
    const imports = rules.filter((rule) => rule.type === CSSRule.IMPORT_RULE);
    const own = rules.slice(rules.indexOf(imports.at(-1)) + 1).map((rule) => [rule, rule.cssText]);
    const layers = rules.slice(0, rules.length - own.length).filter((rule) => rule.nameList);
    const layerOf = ({ layerName }) => (typeof layerName === "string" ? [`@layer ${layerName}`] : []);
    return [
      ...layers.map(({ cssText }) => ({ css: cssText, rules: [], within })),
      ...imports.flatMap((rule) => read(rule.styleSheet, [...within, ...layerOf(rule)])),
      { css: own.map(([, text]) => text).join("\n"), rules: own, base: sheet.href, within },
    ];
  };
  const isOn = (sheet) => !sheet.ownerNode?.relList?.contains("alternate");
  return [...root.styleSheets, ...(root.adoptedStyleSheets ?? [])].filter(isOn).flatMap((sheet) => read(sheet, []));
}

// Each rule in `rule` that has declarations, with its selector spelt out.
function* styleRulesIn(rule, outer = ":root") {
  const selector = rule.selectorText?.replaceAll("&", `:is(${outer})`) ?? outer;
  if (rule.type === CSSRule.KEYFRAMES_RULE || rule.type === CSSRule.FONT_FACE_RULE) return;
  if (rule.style) yield [selector, rule.style];
  for (const inner of rule.cssRules ?? []) yield* styleRulesIn(inner, selector);
}

// The fonts in use, with the source of those that a script made.
function fontsOf(page, found) {
  const inUse = [...page.fonts].filter(({ status }) => status === "loaded");
  return inUse.map((face) => {
    const { family, style, weight, stretch, unicodeRange } = face;
    const given = sources.fonts.get(face);
    const source = typeof given === "string" ? withWholeAddresses(given, page.baseURI, found) : given && new Blob([given]);
    return { family, style, weight, stretch, unicodeRange, source };
  });
}
