// Pictures of the panes on screen. A pane copies its page (shim/picture-copy.js) and sends the copy down
// a port to a sandboxed frame, which draws it (preview/drawing/). Only pixels come back here.
import { onPane, shownPanes } from "./panes.js";
import { wholePasswords } from "./passwords.js";

const DRAWING_PATH = "/panes/drawing/";
const TYPES = ["image/webp", "image/jpeg"];
const MOST_BYTES = 120_000; // For all panes together, so that 14 marks stay under 2 MB.
const STILL_MS = 300;
const ANSWER_MS = 4_000;
const DRAWING_MS = 15_000;

// The app can choose among these, but none holds any text of its own.
const REASONS = new Map(
  Object.entries({
    silent: "its page did not answer. It may be loading, busy, or not a web page",
    large: "its page is too large to copy",
    late: "its page answered only after the pane had changed",
    failed: "the browser could not draw its page",
  }),
);

let asked = 0;
const awaited = new WeakMap(); // By link, what to do with the answer to each request.

export function expectPictures(link) {
  awaited.set(link, new Map());
  link.hear("picture", (data) => awaited.get(link).get(data.id)?.(data));
  link.hear("path", () => link.tell("expect-pictures"));
}
onPane(expectPictures);

// Resolves to `[{ pane, blob }]`, and never rejects. `onMissing(pane, sentence)` is called for each
// pane that gives no picture. The caller may hide or resize the panes at once.
export async function takePictures(onMissing = () => {}, panes = shownPanes()) {
  const pictures = panes.map(async ({ link, number, frame }) => {
    try {
      return { pane: number, blob: await drawn(await copyOf(link, frame), MOST_BYTES / panes.length) };
    } catch (reason) {
      onMissing(number, `No picture was kept of pane ${number}: ${REASONS.get(reason) ?? REASONS.get("failed")}.`);
      return [];
    }
  });
  return (await Promise.all(pictures)).flat();
}

function within(milliseconds, reason, start) {
  return new Promise((resolve, reject) => {
    setTimeout(reject, milliseconds, reason);
    start(resolve, reject);
  });
}

// Resolves to the port that the copy comes by.
async function copyOf(link, frame) {
  const id = ++asked;
  const { width, height } = getComputedStyle(frame);
  const release = holdStill(frame, width, height);
  setTimeout(release, STILL_MS);
  try {
    return await within(ANSWER_MS, "silent", (resolve, reject) => {
      awaited.get(link).set(id, ({ port, refusal }) => (port instanceof MessagePort ? resolve(port) : reject(refusal)));
      link.tell("picture", { id, at: Date.now(), width: frame.clientWidth, height: frame.clientHeight });
    });
  } finally {
    release();
    awaited.get(link).delete(id);
  }
}

// ---- A message arrives only after the caller has moved on, so the pane keeps its size until then.

const held = new Map();

function hold(element, styles) {
  if (!held.has(element)) {
    const before = Object.keys(styles).map((name) => [name, element.style.getPropertyValue(name)]);
    held.set(element, { before, holders: new Set() });
    for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, value, "important");
  }
  const { before, holders } = held.get(element);
  holders.add(styles);
  return () => {
    if (!holders.delete(styles) || holders.size) return;
    for (const [name, value] of before) element.style.setProperty(name, value);
    held.delete(element);
  };
}

function holdStill(frame, width, height) {
  const size = { "min-width": width, "max-width": width, "min-height": height, "max-height": height };
  const around = [];
  for (let element = frame; element !== document.body; element = element.parentElement) {
    around.push([element, { display: getComputedStyle(element).display, ...(element === frame && size) }]);
  }
  const releases = around.map(([element, styles]) => hold(element, styles));
  return () => releases.forEach((release) => release());
}

// ---- Drawing

let drawing = null;

// In a closed shadow root, an app cannot find the frame among `parent.frames`.
function openDrawing() {
  const holder = Object.assign(document.createElement("div"), { hidden: true });
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", src: DRAWING_PATH });
  const ready = new Promise((resolve) => {
    let tries = 0;
    let retry;
    // A load that the browser dropped also ends in this event: see retry.js.
    frame.onload = () => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => (clearTimeout(retry), resolve(port1));
      frame.contentWindow.postMessage(null, "*", [port2]);
      if (tries++ < 5) retry = setTimeout(() => (frame.src = DRAWING_PATH), 2_000);
    };
  });
  holder.attachShadow({ mode: "closed" }).append(frame);
  document.documentElement.append(holder); // Pages are swapped inside the body.
  return { holder, ready };
}

async function drawn(copy, mostBytes) {
  const used = (drawing ??= openDrawing());
  const { port1: answer, port2: reply } = new MessageChannel();
  used.ready.then((port) => port.postMessage({ copy, reply, mostBytes, hidden: wholePasswords() }, [copy, reply]));
  const blob = await within(DRAWING_MS, "failed", (resolve) => (answer.onmessage = ({ data }) => resolve(data))).catch(() => {
    // It never loaded, or a page has hung it. The next picture gets a new one.
    used.holder.remove();
    if (drawing === used) drawing = null;
  });
  answer.close();
  if (blob instanceof Blob && TYPES.includes(blob.type) && blob.size <= mostBytes) return blob;
  throw "failed";
}
