// Console errors, uncaught errors and failed requests.
{
  const { asOwn, later, now, on, quietly, report } = recorder;
  const { Error, PerformanceObserver, performance, queueMicrotask } = window;
  const MOST_FRAMES = 3;

  function ofError(error) {
    const isApps = (line) => /^\s+at .*:\d+:\d+\)?$|@.*:\d+:\d+$/.test(line) && !line.includes(pane.shimPath);
    const frames = String(error.stack ?? "").split("\n").filter(isApps).slice(0, MOST_FRAMES);
    return [`${error.name}: ${error.message}`, ...frames.map((line) => `  ${line.trim()}`)].join("\n");
  }

  // Calls none of the app's getters and no `toString`, as the browser's own console does not.
  function shown(value, depth = 0) {
    if (typeof value === "function") return "(function)";
    if (typeof value !== "object" || value === null) return depth && typeof value === "string" ? JSON.stringify(value) : String(value);
    if (value instanceof Error) return depth ? `${value.name}: ${value.message}` : ofError(value);
    if (value instanceof Element) return `<${value.localName}>`;
    if (value instanceof Event) return `(${value.type} event)`;
    if (value instanceof Response) return `(response ${value.status})`;
    if (depth > 1) return "…";
    const isList = Array.isArray(value);
    const items = Object.keys(value).slice(0, 10).map((name) => {
      const found = Object.getOwnPropertyDescriptor(value, name);
      return (isList ? "" : `${JSON.stringify(name)}: `) + ("value" in found ? shown(found.value, depth + 1) : "…");
    });
    return isList ? `[${items.join(", ")}]` : `{${items.join(", ")}}`;
  }

  function formatted([first, ...rest]) {
    const filled = (code) => (code === "%%" ? "%" : !rest.length ? code : code === "%c" ? (rest.shift(), "") : shown(rest.shift()));
    const opening = typeof first === "string" ? first.replace(/%[%scdifoO]/g, filled) : shown(first);
    return [opening, ...rest.map((each) => shown(each))].join(" ");
  }

  // Later, since a framework would take the reading of its objects for the app's own.
  let waiting = 0;
  function logged(given) {
    if (!given.length || waiting >= 100) return;
    waiting += 1;
    queueMicrotask(quietly(() => ((waiting -= 1), report("console", ["", formatted(given)]))));
  }
  adaptCall(console, "error", (given) => (logged(given), given));
  adaptCall(console, "assert", (given) => (given[0] || logged(["Assertion failed:", ...given.slice(1)]), given));
  on("unhandledrejection", ({ reason }) => report("console", ["Uncaught (in promise) ", shown(reason)]));

  // ---- Requests

  let leftAt = -Infinity; // A page that is left gives up its requests.
  on("pagehide", () => (leftAt = now()));

  const failed = quietly((method, address, status) => {
    const url = resolved(address);
    if (!url || url.pathname.startsWith("/.firsttry/") || now() - leftAt < 1_000) return;
    url.username = url.password = url.hash = "";
    report("request", ["", `${String(method).toUpperCase()} ${url.href}`, status ? ` failed with status ${status}` : " failed with no answer"]);
  });
  const isPlain = (value) => typeof value === "string" || value instanceof URL;

  adaptResult(window, "fetch", (replying, _, [input, options]) => {
    const address = input instanceof Request ? input.url : isPlain(input) ? input : null;
    const method = Object.getOwnPropertyDescriptor(options ?? {}, "method")?.value ?? (input instanceof Request ? input.method : "GET");
    if (address === null) return replying;
    // A new promise, so that a failure which the app does not handle is still called unhandled.
    return replying.then(
      (reply) => (reply.status >= 400 && failed(method, address, reply.status), reply),
      (error) => {
        if (["TypeError", "TimeoutError"].includes(error?.name)) failed(method, address);
        throw error;
      },
    );
  });

  const opened = new WeakMap();
  const { addEventListener: listen } = EventTarget.prototype;
  const afterMaking = (name, watch) =>
    replace(window, name, {
      construct(...how) {
        const made = Reflect.construct(...how);
        quietly(watch)(made, (type, listener) => listen.call(made, type, quietly(listener)));
        return made;
      },
    });

  adaptCall(XMLHttpRequest.prototype, "open", (given, request) => {
    if (request instanceof EventTarget && isPlain(given[1])) opened.set(request, given.slice(0, 2));
    return given;
  });
  afterMaking("XMLHttpRequest", (request, when) => {
    when("load", () => request.status >= 400 && failed(...opened.get(request), request.status));
    for (const type of ["error", "timeout"]) when(type, () => failed(...opened.get(request)));
  });
  afterMaking("EventSource", (source, when) => when("error", () => report("request", ["The event stream ", source.url, " failed"])));
  afterMaking("WebSocket", (socket, when) => {
    let wasOpen = false;
    when("open", () => (wasOpen = true));
    when("close", ({ code, wasClean }) => {
      if (closedByApp.has(socket) || (wasClean && code < 1002) || code === 1005) return;
      report("request", ["The socket ", socket.url, wasOpen ? ` was cut off with code ${code}` : " could not connect"]);
    });
  });
  const closedByApp = new WeakSet();
  adaptResult(WebSocket.prototype, "close", (_, socket) => void closedByApp.add(socket));

  // ---- Scripts, styles, pictures and fonts. Most that fail are heard of in both ways.

  const statuses = new Map();
  const hasBadStatus = ({ responseStatus }) => responseStatus >= 400;

  function fileFailed(address, status) {
    const key = asOwn(address);
    if (statuses.has(key)) return status && statuses.set(key, status);
    if (statuses.size < 100) statuses.set(key, status);
    later(() => {
      if (statuses.has(key)) failed("GET", address, statuses.get(key));
      statuses.delete(key);
    }, 100);
  }

  const noteTimings = (list) => {
    for (const entry of list.getEntries().filter(hasBadStatus)) {
      const isCall = ["fetch", "xmlhttprequest"].includes(entry.initiatorType);
      if (!isCall && !/\/favicon\.\w+$/.test(entry.name)) fileFailed(entry.name, entry.responseStatus);
    }
  };
  new PerformanceObserver(quietly(noteTimings)).observe({ type: "resource" });
  const [arrival] = performance.getEntriesByType("navigation");
  if (!isInnerFrame && arrival && hasBadStatus(arrival)) report("request", ["The page ", location.href, ` came with status ${arrival.responseStatus}`]);

  on("error", ({ target, error, message, filename, lineno }) => {
    if (target === window) {
      const text = error instanceof Error ? `Uncaught ${ofError(error)}` : message;
      return report("console", ["", text.includes("\n") || !filename ? text : `${text}\n  at ${filename}:${lineno}`]);
    }
    const address = target.currentSrc || target.src || target.href;
    if (typeof address !== "string" || !/^https?:/.test(address) || address === location.href) return;
    const timing = performance.getEntriesByName(address).at(-1);
    if (!timing?.responseStatus || hasBadStatus(timing)) return fileFailed(address, timing?.responseStatus);
    // It came, and was not what was asked for: a page in place of a script, say.
    // A style sheet has this event also when only one of its imports has failed.
    if (!target.sheet?.cssRules.length) report("request", ["The file ", address, " could not be used"]);
  });
}
