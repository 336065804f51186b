// Writes the copy of a page (shim/picture-copy.js) as an SVG image. The copy is untrusted, and a browser
// runs no script and loads no file in an image.
const XHTML = "http://www.w3.org/1999/xhtml";
const NAME = /^[a-z_][\w.-]*$/i; // Frameworks use names that XML refuses, such as `@click`.

const escaped = (text) =>
  String(text)
    .replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "")
    .replace(/[<>&"\t\n\r]/g, (letter) => `&#${letter.charCodeAt(0)};`);
let passwords = /(?!)/g; // The workbench's pattern for those that the grader has typed.
const dotted = (text) => String(text).replace(passwords, (found) => "•".repeat(found.length));
const declarations = (styles = {}) =>
  Object.entries(styles)
    .map(([name, value]) => (value === "" ? "" : `${name}: ${value} !important;`))
    .join("");
const pixels = (...numbers) => numbers.map((number) => `${Number(number)}px`).join(" ");

// The first layer's important rules overrule all of the app's. Animations were copied as values.
// Its other rules stand in for the browser's own, which know no focus and no link in an image.
const OVERRULING = `*, ::before, ::after { animation: none !important; transition: none !important }
  * { scroll-snap-align: none !important; scroll-behavior: auto !important }
  a[href] { color: LinkText; text-decoration: underline }
  [data-firsttry~=focus-visible] { outline: auto 1px; outline-color: -webkit-focus-ring-color }
  [data-firsttry~=bare]::before, [data-firsttry~=bare]::after { content: none !important }`;

// Firefox draws no native control in an image.
const PLAIN_CONTROLS = `@supports selector(::-moz-range-track) {
  [data-firsttry~=native]:not([type=range]) { appearance: none !important; border: 2px solid #888 !important; background: Field !important }
  [data-firsttry~=native]:not([type=range]):checked { background: AccentColor !important; box-shadow: inset 0 0 0 1px Field !important }
  [data-firsttry~=native][type=radio] { border-radius: 50% !important }
  [data-firsttry~=native]::-moz-range-track { height: 4px; background: #bbb }
  [data-firsttry~=native]::-moz-range-progress { height: 4px; background: AccentColor } }`;

async function imageFor({ image, frame, undrawn, address, size: [width, height] }, missing) {
  if (frame) return svgAddress(await svgOf(frame, missing, "transparent"));
  const file = image ?? (undrawn && address ? await foreignFile(address) : null);
  if (file instanceof Blob) return dataAddress(file);
  if (undrawn) return hatching(Number(width), Number(height), width > 150 ? `Not pictured: ${escaped(undrawn)}` : "");
  return svgAddress(`<svg xmlns="http://www.w3.org/2000/svg" width="${Number(width)}" height="${Number(height)}"/>`);
}

const nodesIn = (node) => (typeof node === "string" ? [] : [node, ...node.children.flatMap(nodesIn)]);

// An open dialog comes after the page, in empty copies of its ancestors, so that selectors find it.
const inAncestors = ({ node, ancestors }) =>
  ancestors.reduce((inner, outer) => {
    const styles = { "": { ...outer.styles?.[""], display: "contents" } };
    return { ...outer, styles, states: [...(outer.states ?? []), "bare"], children: [inner] };
  }, node);

async function svgOf(copy, missing, paper = "Canvas") {
  const { size, inView, whole, rootSize, scroll, scheme } = copy;
  const sheets = await sheetsFor(copy, missing);
  const inlined = await fileInliner(copy.files, missing);
  const nodes = [copy.tree, ...copy.lifted.map(({ node }) => node)].flatMap(nodesIn);
  const addImage = async (node) => (node.attributes.src = await imageFor(node, missing));
  await Promise.all(nodes.filter((node) => node.size).map(addImage));
  const isAnyScrolled = scroll.across || scroll.down || nodes.some(({ isScrolled }) => isScrolled);
  if (isAnyScrolled && !(await canScroll())) throw new Error("It would show another part.");

  const rules = [];
  function write(node, outerSpace) {
    if (typeof node === "string") return escaped(dotted(node));
    const { space, states = [], styles = {}, isAlone } = node;
    const tag = NAME.test(node.tag) ? node.tag : "span";
    const marks = [...states, ...(isAlone ? ["bare"] : [])];
    for (const pseudo of Object.keys(styles).filter(Boolean)) {
      marks.push(`n${rules.length}`);
      rules.push(`[data-firsttry~=n${rules.length}]${pseudo} { ${isAlone ? "all: revert !important;" : ""}${declarations(styles[pseudo])} }`);
    }
    // The page's sheets do not reach into a shadow root. In SVG, that would also undo attributes.
    const reset = isAlone && space === XHTML && !node.size ? "all: revert !important;" : "";
    const { style = "", xmlns, "xlink:href": link, ...given } = node.attributes;
    const attributes = {
      ...(link && { href: link }),
      ...given,
      ...(given.value && { value: dotted(given.value) }),
      ...(space !== outerSpace && { xmlns: space ?? "" }),
      ...(marks.length && { "data-firsttry": marks.join(" ") }),
      ...((style || reset || styles[""]) && { style: inlined(style + reset + declarations(styles[""])) }),
    };
    const written = Object.entries(attributes).map(([name, value]) => (NAME.test(name) ? ` ${name}="${escaped(value)}"` : ""));
    return `<${tag}${written.join("")}>${node.children.map((child) => write(child, space)).join("")}</${tag}>`;
  }

  // Our own elements, which the app's `*` must not reach.
  const own = (styles) => `style="${escaped(inlined(declarations({ all: "initial", display: "block", ...styles })))}"`;
  const box = (styles, content = "") => `<firsttry-box xmlns="${XHTML}" ${own(styles)}>${content}</firsttry-box>`;
  const sized = ({ across, down }) => ({ width: pixels(across), height: pixels(down) });
  const start = copy.direction === "rtl" ? "right" : "left";
  const at = (across, down) => ({ position: "absolute", [start]: pixels(Math.abs(across)), top: pixels(down) });

  // A page's background is placed by its root element, and painted over all that can be scrolled to.
  const beyondRoot = [whole.across - rootSize.across, whole.down - rootSize.down].map((gap) => Math.max(gap, 0));
  const ground = { ...copy.background, ...at(0, 0), ...sized(rootSize), "background-origin": "content-box", "z-index": "-2147483647" };
  const backdrop = { position: "fixed", inset: "0", "z-index": "2147483647" };
  const page = [
    box({ ...ground, padding: pixels(0, ...beyondRoot, 0) }),
    box({ ...at(scroll.across, scroll.down), ...sized(inView), "scroll-snap-align": "start" }),
    write(copy.tree),
    ...copy.lifted.map((lifted) => box({ ...lifted.backdrop, ...backdrop }) + write(inAncestors(lifted))),
  ];
  const window = { ...sized(inView), position: "relative", "z-index": "0", overflow: "hidden", "scroll-snap-type": "both mandatory", direction: copy.direction };
  const styles = [`@layer firsttry { ${OVERRULING} ${PLAIN_CONTROLS} ${rules.join("")} }`, ...sheets];
  const root = { ...sized(size), "font-size": copy.fontSize, "color-scheme": scheme, background: scheme === "dark" ? "Canvas" : paper };
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${Number(size.across)}" height="${Number(size.down)}" ${own(root)}>
    ${styles.map((css) => `<style>${escaped(inlined(css))}</style>`).join("")}
    <foreignObject width="${Number(inView.across)}" height="${Number(inView.down)}" ${own({ ...sized(inView), overflow: "hidden" })}>${box(window, page.join(""))}</foreignObject>
    ${scrollBars(copy)}</svg>`;
}

// The window's own, where they take up room.
function scrollBars({ size, inView, whole, scroll }) {
  const thumb = (axis, side) => {
    const [share, room] = [inView[axis] / whole[axis], size[side] - inView[side]];
    const place = { [axis]: Math.abs(scroll[axis]) * share, [side]: inView[side] + room / 4 };
    const length = { [axis]: inView[axis] * share, [side]: room / 2 };
    const shape = `x="${place.across}" y="${place.down}" width="${length.across}" height="${length.down}" rx="4"`;
    return room > 1 && share < 1 ? `<rect ${shape} style="fill: #8b8b8b !important"/>` : "";
  };
  return thumb("down", "across") + thumb("across", "down");
}
