// Runs first in each page of an app. The gateway wraps it in a function that is given `pane`
// (see grading/preview/replies.py). It leaves no element and no global behind.
"use strict";
document.currentScript?.remove();
// An app's own top-level `const URL` or `var parent` would hide these.
const { Element, Headers, Request, URL, history, navigation, parent } = window;

// The app's service worker answered in the gateway's place, so the ticket is still to be shown.
if (location.pathname === pane.entryPath) {
  const path = new URLSearchParams(location.search).get("path") ?? "";
  window.stop();
  fetch(location.href).finally(() =>
    location.replace(location.origin + (path.startsWith("/") ? path : "/")),
  );
  return;
}

// ---- Addresses: the counterpart of grading/preview/calls.py

const MARKED = new RegExp(`[?&]${pane.marker}=(\\d+)`);
const pagePort = Number(MARKED.exec(location.search)?.[1] ?? pane.mainPort);
if (pagePort === pane.mainPort && MARKED.test(location.search)) {
  const search = location.search.replace(MARKED, "").replace(/^&/, "?");
  const plain = location.origin + location.pathname + search + location.hash;
  history.replaceState(history.state, "", plain);
}

// The pane's address for one of the app's own ports. Anything else is returned as it came.
function mapped(address) {
  if (address instanceof Request) return address; // Mapped when it was made.
  let url;
  try {
    url = new URL(address, document.baseURI);
  } catch {
    return address;
  }
  if (!/^(http|ws)s?:$/.test(url.protocol) || MARKED.test(url.search)) return address;
  const isSocket = url.protocol.startsWith("ws");
  const ownScheme = isSocket ? location.protocol.replace("http", "ws") : location.protocol;
  let port = Number(url.port || (url.protocol.endsWith("s:") ? 443 : 80));
  if (url.host === location.host) {
    if (pagePort === pane.mainPort && url.protocol === ownScheme) return address;
    port = pagePort;
  } else if (url.hostname !== location.hostname && !pane.loopbackNames.includes(url.hostname)) {
    return address;
  }
  if (!pane.ports.includes(port)) return address;
  const query = `${url.search}${url.search ? "&" : "?"}${pane.marker}=${port}`;
  return `${ownScheme}//${location.host}${url.pathname}${query}${url.hash}`;
}

// Proxies keep each built-in's name, length, constants and prototype.
function adaptCall(owner, name, adapt) {
  if (!owner?.[name]) return;
  const proxy = new Proxy(owner[name], {
    apply: (target, self, given) => Reflect.apply(target, self, adapt(given)),
    construct: (target, given, kind) => Reflect.construct(target, adapt(given), kind),
  });
  if (proxy.prototype?.constructor === owner[name]) proxy.prototype.constructor = proxy;
  owner[name] = proxy;
}

function adaptSetter(prototype, name, adapt) {
  const descriptor = Object.getOwnPropertyDescriptor(prototype, name);
  adaptCall(descriptor, "set", ([value]) => [adapt(value)]);
  Object.defineProperty(prototype, name, descriptor);
}

const addressAt = (place) => (given) =>
  given.map((value, index) => (index === place && value ? mapped(value) : value));

for (const name of ["WebSocket", "EventSource", "Request", "Audio", "open"]) {
  adaptCall(window, name, addressAt(0));
}
for (const name of ["pushState", "replaceState"]) adaptCall(History.prototype, name, addressAt(2));
adaptCall(XMLHttpRequest.prototype, "open", addressAt(1));
adaptCall(Navigator.prototype, "sendBeacon", addressAt(0));
adaptCall(window, "fetch", (given) => {
  const [input, options] = (given = addressAt(0)(given));
  if ((options?.credentials ?? input?.credentials) !== "omit") return given;
  if (!URL.parse?.(input.url ?? input, document.baseURI)?.href.startsWith(`${location.origin}/`)) {
    return given;
  }
  // The gateway needs the pane's cookie, so it leaves out the app's on the page's behalf.
  const headers = new Headers(options?.headers ?? input.headers);
  headers.set(pane.omitCookies, "1");
  return [input, { ...options, headers, credentials: "same-origin" }];
});

// `location` cannot be wrapped, so a move to localhost is caught as it begins.
navigation?.addEventListener("navigate", (event) => {
  const { url } = event.destination;
  if (url.startsWith(`${location.origin}/`) || event.formData || mapped(url) === url) return;
  event.preventDefault();
  location[event.navigationType === "replace" ? "replace" : "assign"](mapped(url));
});

// ---- Addresses in elements

const ATTRIBUTES = ["src", "href", "action", "formaction", "poster"];
const WITH_ADDRESS = ATTRIBUTES.map((name) => `[${name}]`).join();
const ifAbsolute = (value) => (/^\s*(https?:)?\/\//i.test(value) ? mapped(value) : value);

for (const [name, kinds] of Object.entries({
  src: ["Image", "Script", "Media", "Source", "IFrame"],
  href: ["Anchor", "Link"],
  action: ["Form"],
})) {
  for (const kind of kinds) adaptSetter(window[`HTML${kind}Element`].prototype, name, ifAbsolute);
}
adaptCall(Element.prototype, "setAttribute", (given) =>
  ATTRIBUTES.includes(given[0]) && given.length > 1 ? [given[0], ifAbsolute(given[1])] : given,
);

// What the parser makes passes through no setter.
function adaptElement(element) {
  for (const name of ATTRIBUTES) {
    const value = element.getAttribute(name);
    if (value && ifAbsolute(value) !== value) element.setAttribute(name, value);
  }
  // A manifest is otherwise fetched without the pane's cookie.
  if (element.rel === "manifest") element.crossOrigin = "use-credentials";
}
new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.addedNodes])) {
    if (!(node instanceof Element)) continue;
    [node, ...node.querySelectorAll(WITH_ADDRESS)].forEach(adaptElement);
  }
}).observe(document, { childList: true, subtree: true });

// A form sent by GET replaces its address's query, marker and all.
addEventListener("formdata", ({ target: form, formData }) => {
  const port = MARKED.exec(form.getAttribute("action") ?? "")?.[1];
  const isGet = (form.getAttribute("method") ?? "get").toLowerCase() === "get";
  if (port && isGet && !isReadingForm) formData.append(pane.marker, port);
});
// `new FormData(form)` causes that event too, and must give only the form's own fields.
let isReadingForm = false;
window.FormData = FormData.prototype.constructor = new Proxy(FormData, {
  construct(...how) {
    isReadingForm = true;
    try {
      return Reflect.construct(...how);
    } finally {
      isReadingForm = false;
    }
  },
});

// ---- Cookies: the counterpart of grading/preview/cookies.py

const OWN_DOMAINS = [...pane.loopbackNames, location.hostname, ""];
const isOwnDomain = (name) => OWN_DOMAINS.includes(name.trim().toLowerCase().replace(/^\./, ""));
const FOREIGN_DOMAIN = "invalid"; // The browser then refuses the cookie, as it would on localhost.

adaptSetter(Document.prototype, "cookie", (line) => {
  const [pair, ...attributes] = String(line).split(";");
  const kept = attributes.flatMap((attribute) => {
    const domain = /^\s*domain\s*=(.*)/is.exec(attribute)?.[1];
    if (domain !== undefined) return isOwnDomain(domain) ? [] : [`Domain=${FOREIGN_DOMAIN}`];
    const needsHttps = /^\s*(secure|samesite\s*=\s*none)\s*$/i.test(attribute);
    return needsHttps && !pane.secureCookies ? [] : [attribute];
  });
  return [pair, ...kept].join(";");
});
for (const name of ["set", "delete"]) {
  adaptCall(window.CookieStore?.prototype, name, (given) => {
    const domain = given[0]?.domain;
    return domain ? [{ ...given[0], domain: isOwnDomain(domain) ? null : FOREIGN_DOMAIN }] : given;
  });
}

// ---- The workbench: the counterpart of pane.js

if (parent === window || parent !== top) return;

const tell = (type, details) => parent.postMessage({ firsttry: type, ...details }, pane.dashboard);
const tellPath = () =>
  tell("path", {
    path: location.pathname + location.search + location.hash,
    step: navigation?.currentEntry?.index ?? 0,
  });

tellPath();
if (navigation) {
  navigation.addEventListener("currententrychange", tellPath);
} else {
  for (const name of ["pushState", "replaceState"]) {
    adaptCall(History.prototype, name, (given) => (queueMicrotask(tellPath), given));
  }
  for (const name of ["popstate", "hashchange"]) addEventListener(name, tellPath);
}

// The gateway always answers, so a file of the app's with no status at all was dropped by the
// browser: see retry.js. The app is not to blame, and the workbench loads it again.
let lostAFile = false;
addEventListener(
  "error",
  ({ target }) => (lostAFile ||= target.matches?.("script, link")),
  true,
);
addEventListener("load", () => {
  const dropped = (entry) => entry.responseStatus === 0 && entry.name.startsWith(location.origin);
  if (lostAFile && performance.getEntriesByType("resource").some(dropped)) tell("dropped");
});

// Frames share one history, so a true step back would also undo the other pane's later steps.
function back(isLatest) {
  if (!navigation) return history.back();
  if (!navigation.canGoBack) return;
  if (isLatest) navigation.back();
  else location.replace(navigation.entries()[navigation.currentEntry.index - 1].url);
}

addEventListener(
  "message",
  (event) => {
    if (event.source !== parent || event.origin !== pane.dashboard) return;
    event.stopImmediatePropagation(); // The app would get no such message on its own.
    const type = event.data?.firsttry;
    if (type === "hello") tellPath();
    if (type === "reload") location.reload();
    if (type === "back") back(event.data.isLatest);
  },
  true,
);

// An app that focuses a field as it loads would swallow the grader's keys. So that focus waits
// until they first enter the pane.
let entered = document.hasFocus();
let awaited = null;
HTMLElement.prototype.focus = new Proxy(HTMLElement.prototype.focus, {
  apply(focus, element, given) {
    if (entered) return Reflect.apply(focus, element, given);
    awaited = element;
  },
});
addEventListener(
  "focus",
  () => {
    if (entered) return;
    entered = true;
    // Later, since a click or the Tab key may be choosing something else.
    setTimeout(() => document.hasFocus() && document.activeElement === document.body && awaited?.focus());
  },
  true,
);

addEventListener(
  "keydown",
  (event) => {
    if (event.code !== "KeyG" || !event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    tell("leave");
  },
  true,
);
