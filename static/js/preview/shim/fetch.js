// Requests to the app's own ports. Each carries a note for the gateway: see `Note` in calls.py.
//
// Chromium drops the requests that wait for a socket whenever its machine gains or loses an address,
// as when a container starts. The gateway reports the app's own failures in a header, so any
// network error may be such a drop, and is tried again. The note's key keeps a write from being
// applied twice.
const dropsRequests = navigator.userAgent.includes("Chrome/");
const MOST_TRIES = dropsRequests ? 25 : 1;
const mayTryAgain = (tries) => tries < MOST_TRIES;

const browserFetch = globalThis.fetch.bind(globalThis);
const random = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => (byte % 36).toString(36)).join("");
const NOTE = /(?:^|, )firsttry\/(\w*)\.(\w*)(\S+)$/;
const newKey = () => (dropsRequests ? random(8) : "");

// The headers that need a preflight are those that the browser leaves out of a no-cors request.
function unsafeNames(headers) {
  const safe = new Request(home, { mode: "no-cors", headers }).headers;
  const isPlainRange = /^bytes=\d+-\d*$/.test(headers.get("range"));
  // A service worker also sees headers that the browser has added.
  const given = [...new Request(home, { headers }).headers.keys()].filter((name) => name !== "user-agent");
  return given.filter((name) => !safe.has(name) && !(name === "range" && isPlainRange));
}

function termsOf({ mode, credentials, destination = "", headers }, port, from, mustAsk = false) {
  const names = port === from || destination ? [] : unsafeNames(headers);
  const preflight = names.length || mustAsk ? `;${names.join(";")}` : "";
  return `.${from}.${mode}.${credentials}.${destination}${preflight}`;
}

const noteOf = (key, isAgain, terms) => `firsttry/${key}.${isAgain ? random(3) : ""}${terms}`;

// Which headers of a reply from another port a page may read.
function readable(exposed, credentials) {
  const names = (exposed ?? "").toLowerCase().split(/\s*,\s*/);
  const ALWAYS = /^(cache-control|content-(language|length|type)|expires|last-modified|pragma)$/;
  return (name) => ALWAYS.test(name) || names.includes(name) || (names.includes("*") && credentials !== "include");
}

async function repeatedly(request, attempt, mayRepeat = () => true) {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt(request.clone(), tries > 1);
    } catch (error) {
      if (request.signal.aborted || !mayTryAgain(tries) || !(await mayRepeat())) throw error;
    }
  }
}

// A request's address cannot change, and a body that is passed on as a stream needs HTTP/2.
async function moved(request, url) {
  const { cache, credentials, headers, integrity, keepalive, method, mode, redirect, signal } = request;
  const body = /^(GET|HEAD)$/.test(method) ? null : await request.arrayBuffer();
  return new Request(url, { body, cache, credentials, headers, integrity, keepalive, method, mode, redirect, signal });
}

// Resolves to the gateway's reply. `from` is the port of the page that asks.
async function askGateway(asked, from = pagePort) {
  const url = new URL(asked.url);
  const request = url.origin === home.origin ? asked : await moved(asked, mapped(asked.url));
  // A page's call has its note already, if the app's service worker passes it on.
  const accept = asked.headers.get("accept") ?? "*/*";
  const [, key, wasAgain, terms] = NOTE.exec(accept) ?? [, newKey(), "", termsOf(asked, portOf(url, from), from)];
  const { referrer, referrerPolicy } = asked;
  const reply = await repeatedly(request, (copy, isAgain) => {
    const headers = new Headers(copy.headers);
    headers.set("accept", `${accept.replace(NOTE, "")}, ${noteOf(key, isAgain || wasAgain, terms)}`);
    // The gateway needs the pane's cookie, and leaves out the app's as the note says.
    const credentials = copy.credentials === "omit" ? "same-origin" : copy.credentials;
    return browserFetch(new Request(copy, { headers, credentials, referrer, referrerPolicy }));
  });
  if (reply.headers.get(pane.failed) === "lost") differs("lost");
  return reply;
}

function showing(response, fields) {
  const clone = () => showing(Response.prototype.clone.call(response), fields);
  for (const [name, value] of Object.entries({ ...fields, clone })) {
    Object.defineProperty(response, name, { value, configurable: true, writable: true });
  }
  return response;
}

// The reply as the page would get it on localhost. A failure is the browser's own network error.
function asOnLocalhost(reply, { credentials, destination, headers: sent, mode }, from = pagePort) {
  if (reply.headers.has(pane.failed)) return browserFetch(home.origin + pane.failingPath, { redirect: "error" });
  if (NOTE.test(sent.get("accept"))) return reply; // The page that wrote the note does the rest.
  const url = resolved(reply.url);
  if (url?.host !== home.host || !markedPort(url) || reply.type !== "basic") return reply;
  const isCall = !destination && portOf(url) !== from;
  if (isCall && mode === "no-cors" && !isServiceWorker) return showing(Response.error(), { type: "opaque" });
  const mayRead = readable(reply.headers.get("access-control-expose-headers"), credentials);
  // Firefox and WebKit would hold the gateway's own resource policy against the address asked for.
  const isKept = (name) => (isCall ? mayRead(name) : !destination || name !== "cross-origin-resource-policy");
  const headers = [...reply.headers].filter(([name]) => isKept(name));
  const { redirected, status, statusText } = reply;
  const body = [204, 205, 304].includes(status) ? null : reply.body;
  const fields = { redirected, type: isCall ? "cors" : "basic", url: unmapped(reply.url) };
  return showing(new Response(body, { headers, status, statusText }), fields);
}

// Whether the gateway is sure that this navigation has not come to it since `began`.
async function isUnseen({ method, url }, began) {
  const query = new URLSearchParams({ method, path: new URL(url).pathname });
  const reply = await askGateway(new Request(`${home.origin}${pane.seenPath}?${query}`));
  if (!reply.ok) return false;
  const secondsAgo = await reply.json();
  const leeway = method === "GET" ? 0 : 1; // The clocks of a team's machines may differ.
  return secondsAgo === null || secondsAgo > (Date.now() - began) / 1000 + leeway;
}

// The gateway judges a navigation by who began it, which only an unchanged request still tells.
// So it has no key, and is repeated only if it never arrived. HTTPS may be HTTP/2, where a request
// is also dropped under way, and may yet arrive.
function navigate(request) {
  const began = Date.now();
  const mayRepeat = () => (home.protocol === "http:" ? isUnseen(request, began) : request.method === "GET");
  return repeatedly(request, (copy) => browserFetch(copy), mayRepeat);
}

async function fetchAsOnLocalhost(request, from) {
  if (request.mode === "navigate") return navigate(request);
  return asOnLocalhost(await askGateway(request, from), request, from);
}

// An app's service worker may cache by origin, so it gets reading calls unmapped, and maps them itself.
const isLeftToServiceWorker = (url, method) =>
  url.origin !== home.origin && /^get$/i.test(method) && hasServiceWorker() && !isOurs(controller());

replace(globalThis, "fetch", {
  async apply(target, self, given) {
    const [input, options] = given;
    const url = resolved(input instanceof Request ? input.url : input);
    if (!given.length || portOf(url) === null) return Reflect.apply(target, self, given);
    const [method, mode] = [options?.method ?? input?.method ?? "GET", options?.mode ?? input?.mode];
    if (isLeftToServiceWorker(url, method) && mode !== "no-cors") {
      const reply = await Reflect.apply(target, self, given);
      return portOf(url) === pagePort ? reply : showing(reply, { type: "cors" });
    }
    // A copy would forget what kind of file is wanted.
    if (isServiceWorker && input instanceof Request && !options) return fetchAsOnLocalhost(input);
    return fetchAsOnLocalhost(new Request(input instanceof Request ? input : mapped(input), options));
  },
});

adaptCall(globalThis, "WebSocket", addressAt(0));
adaptGetter(WebSocket.prototype, "url", (url) => unmapped(url).replace(/^http/, "ws"));
adaptCall(globalThis.Navigator?.prototype, "sendBeacon", addressAt(0));
