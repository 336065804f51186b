// Copies the page as plain data, for ../drawing/ to draw. It only reads, so the app notices nothing.
const XHTML = "http://www.w3.org/1999/xhtml";
const UNSHOWN = new Set("base head link meta noscript script source style template title track".split(" "));
const BOX = "box-sizing display width height margin-top margin-right margin-bottom margin-left".split(" ");
const BACKGROUND = "color image position size repeat attachment blend-mode".split(" ").map((name) => `background-${name}`);
const BACKDROP = [...BACKGROUND, "backdrop-filter", "display", "opacity"];
const LIFTED = [...BOX, ..."position top right bottom left max-width max-height overflow-x overflow-y visibility".split(" ")];

class PageCopy extends StyleCopy {
  lifted = [];
  waits = [];

  constructor(page, budget = { left: MOST_COPY_COST }) {
    super(page, budget);
    if (page.getElementsByTagName("*").length > budget.left) throw "large";
    const sheets = sheetsOf(page);
    this.sheets.set(page, sheets);
    const tree = this.element(page.documentElement, null);
    for (const root of this.sheets.keys()) this.keepStates(root);
    for (const { rules = [] } of sheets) this.keepLostValues(rules);
    this.lifted.sort((a, b) => a.opened - b.opened);
    this.data = {
      ...this.viewport(tree),
      tree,
      lifted: this.lifted,
      sheets: sheets.map(({ css, base, address, within }) => ({ address, within, css: css && this.whole(css, base) })),
      fonts: fontsOf(page, this.addresses),
    };
  }

  // With the images and files, which take longer.
  async finished() {
    await new Promise((resolve) => setTimeout(resolve)); // Lets the grader's next key in.
    const files = [...this.addresses].map(async (address) => [address, await fileShownAt(address)]);
    await Promise.all(this.waits.map((wait) => wait()));
    return { ...this.data, files: new Map(await Promise.all(files)) };
  }

  // `above` leads to the ancestors. `root` is the shadow root that the element or its slot is in.
  element(element, above, root = null) {
    const { localName: tag, namespaceURI: space } = element;
    const node = { tag, space, attributes: {}, children: [] };
    this.spend(1);
    if (UNSHOWN.has(tag)) return node;
    this.nodes.set(element, node);
    for (const name of element.getAttributeNames()) node.attributes[name] = element.getAttribute(name);
    if ("style" in node.attributes) {
      node.attributes.style = this.whole(element.style?.cssText ?? ""); // The app's policy may have refused it.
      if (node.attributes.style.includes(": ;")) this.keep(element, this.lostIn(element.style));
    }

    const shadow = element.shadowRoot ?? sources.closedRoots.get(element);
    if (root || shadow) {
      const roots = [root, shadow, root && element.getRootNode(), root && element.part?.length && root.host.getRootNode()];
      this.flatten(element, node, roots.filter(Boolean), Boolean(root));
    }
    const place = { node, above };
    const hasOwnContent = space === XHTML ? this.control(element, node) || this.media(element, node) : this.shape(element, node);
    if (!hasOwnContent) {
      const assigned = root && tag === "slot" ? element.assignedNodes() : [];
      const inner = shadow ?? (root && element.getRootNode() !== this.page ? element.getRootNode() : null);
      const add = (child) => {
        if (child.nodeType === 1) node.children.push(this.element(child, place, inner));
        else if (child.nodeType === 3) node.children.push(this.text(child.data));
      };
      if (assigned.length) assigned.forEach(add);
      else for (let child = (shadow ?? element).firstChild; child; child = child.nextSibling) add(child);
    }
    if (above && space === XHTML && element !== this.page.scrollingElement) this.overflow(element, node);
    const mayBeLifted = tag === "dialog" || "popover" in node.attributes || element === this.page.fullscreenElement;
    return above && mayBeLifted && element.matches(":is(:modal, :popover-open)") ? this.lift(element, place) : node;
  }

  text(text) {
    this.spend(text.length / 100);
    return text;
  }

  control(element, node) {
    const { tag, attributes } = node;
    const flag = (name, isOn) => (isOn ? (attributes[name] = "") : delete attributes[name]);
    if (tag === "option") flag("selected", element.selected);
    if (tag === "select" && element.selectedIndex < 0 && element.size < 2 && !element.multiple) {
      node.children.push({ tag: "option", space: XHTML, attributes: { selected: "" }, children: [] });
    }
    const shown = () => (isPasswordField(element) ? "•".repeat(element.value.length) : element.value);
    if (tag === "textarea") return node.children.push(this.text(shown()));
    if (tag !== "input") return false;
    flag("checked", element.checked);
    if (/^(checkbox|radio|range)$/.test(element.type) && getComputedStyle(element).appearance !== "none") {
      this.mark(element, "native");
      this.keep(element, ["width", "height"]);
    }
    if (element.type === "image") return this.undrawn(element, node, "an image");
    if (element.files?.length) return this.undrawn(element, node, "a chosen file");
    if (element.value || "value" in attributes) attributes.value = shown();
    if (attributes.value?.includes("•") && element.type === "number") attributes.type = "text";
    return true;
  }

  // Makes an image of the element, with all its styles, since no selector would find it.
  asImage(element, node) {
    this.spend(STYLED_COST * 5);
    Object.assign(node, { tag: "img", space: XHTML, attributes: {}, size: [element.clientWidth, element.clientHeight] });
    this.keep(element, null);
  }

  undrawn(element, node, what) {
    this.asImage(element, node);
    node.undrawn = what;
    return true;
  }

  media(element, node) {
    const { tag } = node;
    if (!["img", "canvas", "video", "iframe", "frame", "embed", "object"].includes(tag)) return false;
    const { left, top, right, bottom, width } = element.getBoundingClientRect();
    const isSeen = width && right > 0 && bottom > 0 && left < this.view.innerWidth && top < this.view.innerHeight;
    const later = (pixels, what) => {
      const settled = pixels.then((image) => ({ image }), () => ({ undrawn: what }));
      this.waits.push(async () => Object.assign(node, await settled));
    };
    if (tag === "img") {
      for (const name of ["srcset", "sizes", "loading"]) delete node.attributes[name];
      if (element.complete && !element.naturalWidth) return true; // Broken, and so it will be in the copy.
      this.spend(STYLED_COST / 2);
      this.keep(element, ["width", "height"]);
      Object.assign(node, { size: [element.width, element.height], address: element.currentSrc });
      if (isSeen && element.naturalWidth) later(pixelsOfImage(element), "an image");
      return true;
    }
    this.asImage(element, node);
    if (!isSeen) return true;
    if (tag === "canvas") later(pixelsOfCanvas(element), "a canvas");
    else if (tag === "video" && element.readyState > 1 && !(element.poster && !element.played.length)) later(pixelsOfVideo(element), "a video");
    else if (element.contentDocument?.contentType === "text/html") {
      const inner = new PageCopy(element.contentDocument, this.budget);
      this.waits.push(async () => (node.frame = await inner.finished()));
    } else node.undrawn = tag === "video" ? "a video" : "a frame";
    return true;
  }

  // SVG that uses another file.
  shape(element, node) {
    if (node.tag !== "svg") return false;
    const isElsewhere = ({ href }) => !/^(#|data:|$)/.test(href.baseVal);
    return [...element.querySelectorAll("use, image")].some(isElsewhere) && this.undrawn(element, node, "an image");
  }

  overflow(element, node) {
    const style = getComputedStyle(element);
    // In an image, WebKit takes nothing to be in view.
    if (style.contentVisibility === "auto" && element.firstElementChild?.checkVisibility({ contentVisibilityAuto: true }) !== false) {
      this.set(node, { "content-visibility": "visible", contain: "content" });
    }
    if (style.overflow === "visible") return;
    const edges = (...sides) => sides.reduce((sum, side) => sum + parseFloat(style[`border${side}Width`]), 1);
    const hasBars =
      element.offsetWidth - element.clientWidth > edges("Left", "Right") ||
      element.offsetHeight - element.clientHeight > edges("Top", "Bottom");
    if (element.scrollTop || element.scrollLeft) this.scrolled(element, node);
    if (node.tag === "textarea") this.keep(element, ["width"]);
    // Some browsers' bars take no room in a page, and would in an image.
    if (!hasBars && /auto|scroll/.test(style.overflow)) this.set(node, { "scrollbar-width": "none" });
  }

  // An image has no script to scroll it, but it does snap. So one child is given a snap area that
  // is just what was in view, and sticky elements and scroll bars follow by themselves.
  scrolled(element, node) {
    const { scrollLeft, scrollTop, clientLeft, clientTop, clientWidth, clientHeight } = element;
    if (node.tag === "input") return this.set(node, { "text-indent": `${-scrollLeft}px` });
    if (node.tag === "textarea") {
      this.keep(element, null);
      node.tag = "div";
    }
    const staysPut = (child) =>
      this.nodes.has(child) && /^(static|relative) (?!none|contents|inline$)/.test(Object.values(this.read(child, ["position", "display"])).join(" "));
    const children = (element.shadowRoot ?? sources.closedRoots.get(element) ?? element).children;
    const anchor = Array.prototype.find.call(children, staysPut);
    let margins;
    if (anchor) {
      const [outer, inner] = [element.getBoundingClientRect(), anchor.getBoundingClientRect()];
      const scale = Math.abs(outer.width - element.offsetWidth) < 1 ? 1 : outer.width / element.offsetWidth;
      const [x, y] = [(inner.left - outer.left) / scale - clientLeft, (inner.top - outer.top) / scale - clientTop];
      margins = [y, clientWidth - x - inner.width / scale, clientHeight - y - inner.height / scale, x];
    } else {
      const { paddingLeft, paddingTop } = getComputedStyle(element);
      const [x, y] = [parseFloat(paddingLeft) - scrollLeft, parseFloat(paddingTop) - scrollTop];
      margins = [y, clientWidth - x - 1, clientHeight - y - 1, x];
      node.children.unshift({ tag: "firsttry-mark", space: XHTML, attributes: {}, children: [] });
      this.set(node.children[0], { all: "initial", display: "block", width: "1px", height: "1px", "margin-bottom": "-1px" });
    }
    const area = { "scroll-snap-align": "start", "scroll-margin": margins.map((side) => `${side}px`).join(" ") };
    this.set(anchor ? this.nodes.get(anchor) : node.children[0], area);
    this.set(node, { "scroll-snap-type": "both mandatory", "scroll-padding": "0" });
    node.isScrolled = true;
  }

  // An open dialog or popover lies above the page, and out of reach of its ancestors' boxes.
  lift(element, { node, above }) {
    this.keep(element, LIFTED);
    const styles = { "z-index": "2147483647" };
    if (getComputedStyle(element).position === "fixed") {
      const { x, y } = element.getBoundingClientRect(); // Exact, but moved by any transform.
      const [left, top] = [[x, element.offsetLeft], [y, element.offsetTop]].map(([exact, whole]) => (Math.abs(exact - whole) < 1 ? exact : whole));
      Object.assign(styles, { left: `${left}px`, top: `${top}px`, right: "auto", bottom: "auto", margin: "0" });
    }
    this.set(node, styles);
    const ancestors = [];
    for (let place = above; place; place = place.above) ancestors.push(place.node);
    const backdrop = this.read(element, BACKDROP, "::backdrop");
    this.lifted.push({ node, ancestors, backdrop, opened: sources.opened.get(element) ?? 0 });
    return { tag: node.tag, space: XHTML, attributes: node.attributes, children: [], styles: { "": { display: "none" } } };
  }

  // In the copy `html` is not the root, so what the window takes from it and from `body` is moved.
  viewport(tree) {
    const { page, view } = this;
    const { documentElement: html, body } = page;
    const scroller = page.scrollingElement ?? html;
    const style = getComputedStyle(html);
    const isClear = style.backgroundImage === "none" && style.backgroundColor === "rgba(0, 0, 0, 0)";
    const painted = isClear && this.nodes.has(body) ? body : html;
    const background = this.read(painted, BACKGROUND);
    this.set(this.nodes.get(painted), { "background-color": "transparent", "background-image": "none" });
    if (style.overflow === "visible" && this.nodes.has(body)) this.set(this.nodes.get(body), { overflow: "visible" });
    if (page.compatMode === "BackCompat") for (const element of [html, body]) this.keep(element, ["height"]);

    const prefersDark = view.matchMedia("(prefers-color-scheme: dark)").matches;
    const schemes = style.colorScheme === "normal" ? (page.querySelector("meta[name=color-scheme]")?.content ?? "") : style.colorScheme;
    const scheme = schemes.includes("dark") && (prefersDark || !schemes.includes("light")) ? "dark" : "light";
    this.set(tree, { overflow: "visible", color: style.color, "font-size": style.fontSize, "color-scheme": scheme });
    this.mark(html, "root");
    const sizes = (across, down) => ({ across, down });
    return {
      size: sizes(view.innerWidth, view.innerHeight),
      inView: sizes(scroller.clientWidth, scroller.clientHeight),
      whole: sizes(scroller.scrollWidth, scroller.scrollHeight),
      rootSize: sizes(html.offsetWidth, html.offsetHeight),
      scroll: sizes(view.scrollX, view.scrollY),
      direction: getComputedStyle(body ?? html).direction,
      fontSize: style.fontSize,
      background,
      prefersDark,
      scheme,
    };
  }
}
