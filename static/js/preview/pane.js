// The dashboard's side of a pane. The other side is shim/workbench.js.
//
//   const pane = connectPane(iframe, { onPath(path) {}, onLeave() {}, onDifference(sentence) {} });
//   pane.open(panePath);                  // A path from `pane_path`. Or give the iframe a `src`.
//   pane.open(panePath, { path: "/x" });  // At a page of the app, such as `otherPane.path`.
//   pane.open(panePath, { fresh: true }); // With no cookies and no storage.
//   pane.path;                            // The app's path, query and fragment. Show it as text.
//   pane.href;                            // Opens that page in a new tab.
//   pane.isListening;                     // Whether the page on show has a shim that has spoken.
//   pane.reload();
//   pane.back();
//   pane.tell(type, details);             // To the shim of the page on show.
//   pane.hear(type, (data) => {});        // From that shim. Check `data`: the app can send it too.
//   pane.disconnect();                    // Before the iframe is removed.
//
// `onLeave` is called when the person presses LEAVE_KEY in the app: move the focus there.
// `onKey(name)` is called when they press one of `keys`, such as "123c", with the modifier.
// `onDifference` is called when the app meets something that a preview cannot do as localhost does.
import { MODIFIER, keyChannel } from "./keys.js";

export const LEAVE_KEY = `${MODIFIER}+G`;

const MOST_RETRIES = 2;
const FROM_INNER_FRAMES = ["record", "password"]; // All else is heard only from the pane's own page.
// Beside a second pane, Firefox ignores `navigation.back()`. So elsewhere the last page loads anew.
const CAN_STEP_BACK = navigator.userAgent.includes("Chrome/");

// The app can choose among these, but none holds any text of its own.
const DIFFERENCES = new Map(
  Object.entries({
    address: "This app tests whether it is at localhost or on a certain port, and here it sees the preview's address. If it cannot reach its back end, that may not be its fault.",
    lost: "The browser lost the reply to one of the app's writes, which may have been saved. That may not be the app's fault. Reload the pane.",
    policy: "A security policy in this page blocked a request that it may allow on localhost. That may not be the app's fault.",
    sandbox: "This app shows one of its pages in a sandboxed frame, which a preview cannot load. That is not the app's fault.",
    unreached: "The preview could not load something that the app asked for. That may not be the app's fault. Try reloading the pane.",
  }),
);

// The frame that made each step of the tab's history, oldest first.
let steps = [];

export function connectPane(frame, { keys = "", onKey, onPath, onLeave, onDifference } = {}) {
  const channel = keyChannel(frame, `${keys}g`, (name) => (name === "g" ? onLeave?.() : onKey(name)));
  let path = "/";
  let step = 0;
  let trail = []; // The paths that led here, and this one.
  let origin = null; // Known once the pane has spoken.
  let retries = 0;
  let silence = null;
  let listening = false; // A page that is not HTML has no shim.
  const hearers = [];

  function isPane(sender) {
    const [key, number] = new URL(frame.src, location).pathname.split("/").slice(-3);
    const label = /^https?:\/\/([a-z0-9-]+)\./.exec(sender)?.[1];
    const isOurs = `${label}-`.startsWith(`${key}-${number}-`);
    return isOurs && sender === `${location.protocol}//${label}.${location.host}`;
  }

  function follow({ path: next, step: reached, isReplaced }) {
    const isCounted = Number.isInteger(reached); // Only the Navigation API counts steps.
    let moved = isReplaced || next === trail.at(-1) ? 0 : next === trail.at(-2) ? -1 : 1;
    if (isCounted) [moved, step] = [reached - step, reached];
    if (isCounted && moved > 0) steps.push(frame);
    if (moved < 0 && steps.includes(frame)) steps.splice(steps.lastIndexOf(frame), 1);
    trail = [...(moved > 0 ? trail : trail.slice(0, moved - 1)), next];
  }

  // Frames share one history, so a true step back would also undo the other pane's later steps.
  function back() {
    if (!listening) return reopen();
    if (trail.length < 2) return;
    if (CAN_STEP_BACK && steps.at(-1) === frame) return tell("back");
    steps = []; // The tab's history no longer matches the trail.
    trail.pop();
    tell("back", { to: trail.at(-1) });
  }

  // The app can send these too, so each is checked, and none but a key does more than it could anyway.
  function receive({ source, origin: sender, data }) {
    if (!isPane(sender)) return;
    // From any of the app's frames.
    if (data?.firsttry === "differs" && DIFFERENCES.has(data.kind)) onDifference?.(DIFFERENCES.get(data.kind));
    if (source !== frame.contentWindow) return void (FROM_INNER_FRAMES.includes(data?.firsttry) && passOn(data));
    origin = sender;
    if (data?.firsttry === "key") channel.receive(data);
    if (data?.firsttry === "path" && typeof data.path === "string" && data.path.startsWith("/")) {
      listening = true;
      follow(data);
      path = data.path;
      tell("keys", channel.offer);
      onPath?.(path);
    }
    passOn(data);
  }

  function passOn(data) {
    for (const [type, hearer] of hearers) if (data?.firsttry === type) hearer(data);
  }

  function tell(type, details) {
    if (origin) frame.contentWindow.postMessage({ firsttry: type, ...details }, origin);
  }

  function greet() {
    listening = false;
    tell("hello");
    // A pane that has never spoken may be the browser's own error page: see retry.js.
    clearTimeout(silence);
    silence = setTimeout(() => {
      if (!origin && frame.src && retries++ < MOST_RETRIES) frame.setAttribute("src", frame.src);
    }, 1_500);
  }

  function address(panePath, options) {
    const url = new URL(panePath, location);
    if (options.path) url.searchParams.set("path", options.path);
    if (options.fresh) url.searchParams.set("fresh", "1");
    return url;
  }

  function open(panePath, options = {}) {
    const url = address(panePath, options);
    clearTimeout(silence);
    retries = 0;
    if (options.fresh) [trail, step] = [[], 0];
    [origin, listening, path] = [null, false, url.searchParams.get("path") ?? "/"];
    frame.src = url;
  }

  const plainPath = () => new URL(frame.src, location).pathname;
  const reopen = () => open(plainPath(), { path });

  addEventListener("message", receive);
  frame.addEventListener("load", greet);
  // The frame may have loaded already. This says nothing, and its origin is not yet known.
  frame.contentWindow?.postMessage({ firsttry: "hello" }, "*");

  return {
    open,
    get path() {
      return path;
    },
    get isListening() {
      return listening;
    },
    get href() {
      return address(plainPath(), { path }).href;
    },
    reload: () => (listening ? tell("reload") : reopen()),
    back,
    tell,
    hear: (type, hearer) => void hearers.push([type, hearer]),
    disconnect() {
      clearTimeout(silence);
      steps = steps.filter((each) => each !== frame);
      removeEventListener("message", receive);
      frame.removeEventListener("load", greet);
    },
  };
}
