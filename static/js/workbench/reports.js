// What a pane's shim says of the app: see ../preview/shim/recorder.js. The app can say the same,
// so all of it is checked, taken as text, cleared of passwords, and bounded in size and rate.
// grading/scoring/evidence.py bounds it again.
import { learn, withoutPasswords } from "./passwords.js";

export const LEFT_OUT = "Left out of the record: ";

const LONGEST_TEXT = 1_000;
const LONGEST_NAME = 100; // Of a control, or of what was typed.
const LONGEST_DOWNLOAD = 50_000;
const MOST_REPEATS = 3;
// What each kind is called, how many may come at once, and how many a second after that.
const RATES = new Map(
  Object.entries({
    step: ["steps", 60, 5],
    console: ["errors", 20, 1],
    request: ["failed requests", 20, 1],
    download: ["downloads", 10, 0.2],
  }),
);

// As `cut` in benchmark/sandbox/diagnose/logfile.py: half a name would slip past masking.
const cut = (text, most) =>
  text.length <= most ? text : `${text.slice(0, most).replace(/([^\p{L}\d_.-])[\p{L}\d_.-]{1,200}$/u, "$1")} [cut]`;

export const safely = (text, most = LONGEST_TEXT) => cut(withoutPasswords(cut(text, 4 * most)), most).toWellFormed();

// The shim's own words and the app's come in turn.
function worded(kind, parts) {
  if (!Array.isArray(parts) || parts.length > 15 || !parts.every((part) => typeof part === "string")) return "";
  const name = (text) => cut(safely(text).replace(/\s+/g, " ").trim(), LONGEST_NAME);
  const apps = ["step", "download"].includes(kind) ? name : safely;
  const text = parts.map((part, index) => (index % 2 ? apps(part) : cut(part, LONGEST_NAME))).join("");
  return cut(text, LONGEST_TEXT).toWellFormed().trim();
}

// The start of a download as text, or nothing if it is none.
function contentOf(head) {
  if (!(head instanceof ArrayBuffer)) return undefined;
  const bytes = new Uint8Array(head, 0, Math.min(head.byteLength, 4 * LONGEST_DOWNLOAD));
  const wide = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)];
  let text = "";
  try {
    text = new TextDecoder(wide ?? "utf-8", { fatal: !wide }).decode(bytes, { stream: true });
  } catch {
    text = new TextDecoder("windows-1252").decode(bytes);
  }
  return text.includes("\0") ? undefined : safely(text, LONGEST_DOWNLOAD);
}

// Calls `record` with each entry that passes, and `onLoad` as each page of the app begins.
export function listen(link, { record, onLoad }) {
  const allowances = new Map();
  const repeats = new Map();
  let path = null;

  function isInTime(kind) {
    const [, most, perSecond] = RATES.get(kind);
    const [left, since] = allowances.get(kind) ?? [most, Date.now()];
    const now = Math.min(most, left + (perSecond * Math.max(0, Date.now() - since)) / 1_000);
    allowances.set(kind, [now < 1 ? now : now - 1, Date.now()]);
    return now >= 1;
  }

  // An app that polls fails again and again, with only the query changed.
  function isRepeat(kind, text) {
    if (kind === "step") repeats.clear();
    if (!["console", "request"].includes(kind)) return false;
    const gist = text.replace(/\?\S*/g, "");
    if (repeats.size > 1_000) repeats.clear();
    return repeats.set(gist, (repeats.get(gist) ?? 0) + 1).get(gist) > MOST_REPEATS;
  }

  function receive({ kind, parts, at, head, isLoading }) {
    if (!RATES.has(kind)) return;
    const leftOut = (what) => record({ kind: "step", text: LEFT_OUT + what, isNotice: true });
    if (!isInTime(kind)) return leftOut(`${RATES.get(kind)[0]} that came too fast`);
    const text = worded(kind, parts);
    if (!text) return;
    if (isRepeat(kind, text)) return leftOut("further repeats of an error");
    const content = kind === "download" ? contentOf(head) : undefined;
    record({ kind, text, content, at: Number.isFinite(at) ? at : undefined, isLoading: isLoading === true });
  }

  link.hear("record", receive);
  link.hear("password", ({ value, isFinal }) => learn(value, isFinal));
  link.hear("loading", onLoad);
  // This outlasts the app's pages, so it knows where the last one was.
  link.hear("place", ({ place, isOpened }) => {
    if (place === path && isOpened === true) receive({ kind: "step", parts: ["Reloaded the page"] });
    if (typeof place !== "string" || place === path) return;
    if (path !== null) receive({ kind: "step", parts: ["Arrived at ", place] });
    path = place;
  });
}
