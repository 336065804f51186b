// Fits an app's CSS to an SVG image, which loads no file and has no pointer, focus or window.
// grading/preview/drawing.py joins the parts in this folder into one script.
"use strict";

const dataAddress = (blob) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(blob);
  });
const svgAddress = (svg) => `data:image/svg+xml,${encodeURIComponent(svg.toWellFormed?.() ?? svg)}`;

// What stands for anything that cannot be drawn.
const hatching = (width, height, label = "") =>
  svgAddress(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
    <pattern id="p" width="12" height="12" patternUnits="userSpaceOnUse">
    <path d="M0 0h12v12H0z" fill="#eee"/><path d="M0 12L12 0" stroke="#aaa"/></pattern>
    <rect width="100%" height="100%" fill="url(#p)"/>
    <text x="50%" y="50%" dy="4" font-family="sans-serif" font-size="12" text-anchor="middle">${label}</text></svg>`);

// ---- Other sites' files, such as web fonts. A pane's own policy may not let it fetch them.

const foreignFiles = new Map();

// Resolves to a Blob, to "lost" if the site lets no script read it, or to null if it is not there.
function foreignFile(address) {
  const ask = (mode) => fetch(address, { mode, cache: "force-cache", credentials: "omit", signal: AbortSignal.timeout(3_000) });
  const fetched = () =>
    ask("cors").then(
      (reply) => (reply.ok ? reply.blob() : null),
      (error) => (error.name === "TimeoutError" ? "lost" : ask("no-cors").then(() => "lost", () => null)),
    );
  if (!address.startsWith("https:")) return "lost";
  if (!foreignFiles.has(address)) foreignFiles.set(address, fetched());
  const file = foreignFiles.get(address);
  file.then((got) => got instanceof Blob || foreignFiles.delete(address));
  return file;
}

const ADDRESS = /url\("((?:https?|blob):[^"]*)"\)/g;
const FONT_FACE = /@font-face\s*\{[^}]*\}/g;
const unquoted = (family) => family.trim().replace(/^["']|["']$/g, "");
const firstLetter = (range = "U+0") => parseInt(range.trim().slice(2).replaceAll("?", "0"), 16);

// The text of a sheet that the pane could not read, without the fonts that the page has not used.
async function foreignSheet(address, copy, missing) {
  const file = await foreignFile(address);
  const text = file instanceof Blob ? await file.text() : "";
  if (file === "lost" || text.includes("@import")) missing.add("a style sheet");
  const isUsed = (rule) => {
    const [family, range] = ["font-family", "unicode-range"].map((name) => rule.match(`${name}\\s*:([^;}]*)`)?.[1]);
    return copy.fonts.some((font) => unquoted(font.family) === unquoted(family ?? "") && firstLetter(font.unicodeRange) === firstLetter(range));
  };
  return text
    .replace(FONT_FACE, (rule) => (isUsed(rule) ? rule : ""))
    .replace(/url\(\s*(["']?)(?!["']|data:|#)(.*?)\1\s*\)/g, (_, __, given) => {
      const { href } = new URL(given, address);
      if (!/\.(eot|svg#)|#iefix/.test(href)) copy.files.set(href, "foreign");
      return `url("${href}")`;
    });
}

// Resolves to a function that puts the files themselves in place of their addresses.
async function fileInliner(files, missing) {
  const inlined = new Map();
  const inline = async ([address, given]) => {
    const file = given === "foreign" ? await foreignFile(address) : given;
    if (file) inlined.set(address, file instanceof Blob ? await dataAddress(file) : hatching(48, 48));
    if (file === "lost") missing.add("a font or background");
  };
  await Promise.all([...files].map(inline));
  return (css) => css.replace(ADDRESS, (all, address) => (inlined.has(address) ? `url("${inlined.get(address)}")` : all));
}

async function scriptedFonts(fonts) {
  const rule = async ({ family, style, weight, stretch, unicodeRange, source }) => `@font-face {
    font-family: ${JSON.stringify(unquoted(family))}; font-style: ${style}; font-weight: ${weight}; font-stretch: ${stretch};
    unicode-range: ${unicodeRange}; src: ${source instanceof Blob ? `url("${await dataAddress(source)}")` : source} }`;
  return (await Promise.all(fonts.filter(({ source }) => source).map(rule))).join("");
}

// ---- Selectors and media queries

const STRING = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const PIECE = new RegExp(String.raw`${STRING}|/\*.*?\*/|url\([^"')]*\)|\\.|[{};]`, "gs");
const STATE = `active|autofill|focus|focus-visible|focus-within|fullscreen|hover|indeterminate|invalid|modal|open|popover-open|root|target|user-invalid|user-valid|valid|defined|link|any-link`;
const IN_SELECTOR = new RegExp(String.raw`${STRING}|\\.|::[\w-]+|:(${STATE})(?![\w-])|(?<![\w.#=[-])(svg)(?![\w-])`, "g");

// A mark weighs as much as the state that it stands for. The image's own `svg` is not the app's.
const fittedSelector = (selector) =>
  selector.replace(IN_SELECTOR, (all, state, svg) => {
    if (state?.endsWith("link")) return ":is(:where(a)[href])";
    if (state === "defined") return ":not([data-firsttry~=undefined])";
    return state ? `[data-firsttry~=${state}]` : svg ? "svg:where(:not(:root))" : all;
  });

// The image has the pane's size. All else is answered for the grader's device.
const fittedQuery = (query, { prefersDark }) =>
  query.replace(/\([^()]*\)/g, (feature) => {
    if (/(?<!device-)(width|height|aspect-ratio)|orientation/.test(feature) || !/^\(\s*[a-z-]/.test(feature)) return feature;
    const scheme = /prefers-color-scheme\s*:\s*(\w+)/.exec(feature)?.[1];
    const holds = scheme ? (scheme === "dark") === prefersDark : matchMedia(feature).matches;
    return holds ? "(min-width: 0px)" : "(max-width: 0px)";
  });

function fittedSheet(css, copy) {
  let [fitted, start] = ["", 0];
  for (const { 0: piece, index } of css.matchAll(PIECE)) {
    if (!"{};".includes(piece) && !piece.startsWith("/*")) continue;
    const text = css.slice(start, index);
    const isRule = piece === "{" && !/^\s*@(?!scope)/.test(text);
    const isQuery = piece === "{" && /^\s*@media/.test(text);
    fitted += (isRule ? fittedSelector(text) : isQuery ? fittedQuery(text, copy) : text) + piece;
    start = index + piece.length;
  }
  return fitted + css.slice(start);
}

async function sheetsFor(copy, missing) {
  const fitted = async ({ css, address, within }) => {
    const text = address ? await foreignSheet(address, copy, missing) : css;
    return fittedSheet(within.reduceRight((inner, condition) => `${condition} {${inner}}`, text), copy);
  };
  return [...(await Promise.all(copy.sheets.map(fitted))), await scriptedFonts(copy.fonts)];
}
