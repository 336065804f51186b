// Downloads. One that the page makes is read from its blob. One that the server sends passes no
// script, so the gateway keeps its start for a moment: see grading/preview/downloads.py.
{
  const { later, now, on, quietly, report } = recorder;
  const MOST_BYTES = 128 * 1024;
  const TEXT = /^text\/|json|csv|[/+]xml|\.(csv|tsv|txt|json|md|log|xml)$/i;
  const SHOWN = /^(text\/(html|plain|css|xml|javascript)|image\/|video\/|audio\/|application\/(json|pdf|xml|xhtml|javascript))/i;
  const bytesOf = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0));

  function downloaded({ name, type, size, head, at }) {
    const amount = size < 1_000 ? `${size} byte${size === 1 ? "" : "s"}` : `${Math.round(size / 1_000).toLocaleString("en")} KB`;
    const isText = TEXT.test(type) || TEXT.test(name);
    report("download", ["Downloaded '", name || "download", `' (${amount})`], { at, head: isText ? head : null });
  }

  function blobAt(address) {
    const [, kind, text] = /^data:([^,]*),([^#]*)/s.exec(address) ?? [];
    if (text === undefined) return blobs.get(address);
    const bytes = text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
    return new Blob([bytesOf(/; *base64 *$/i.test(kind) ? atob(bytes) : bytes)], { type: kind || "text/plain" });
  }

  // ---- From the server

  const expected = new Map(); // By path: the name, perhaps blank, that a link with `download` gave.
  let round = null;

  async function ask(mine, wait) {
    if (round !== mine) return;
    const reply = await askGateway(new Request(home.origin + pane.downloadsPath));
    const found = await reply.json();
    for (const { method, target, status, type, isAttached, name, size, head } of found) {
      const url = new URL(home.origin + target);
      const given = expected.get(url.pathname);
      expected.delete(url.pathname);
      const called = name || given || decodeURI(url.pathname.split("/").at(-1));
      if (status >= 400) report("request", ["", `${method} ${url.href}`, ` failed with status ${status}`]);
      else if (isAttached || given !== undefined || !SHOWN.test(type)) {
        downloaded({ name: called, type, size, head: head === null ? null : bytesOf(atob(head)).buffer, at: mine.at });
      }
    }
    if (wait < 16_000 && (!found.length || expected.size)) later(() => ask(mine, wait * 2), wait);
  }

  function expect() {
    const mine = (round = { at: now() });
    later(() => ask(mine, 200), 200);
  }

  // `name` is null unless a link says `download`.
  const leadsTo = quietly(async (address, name = null) => {
    const [url, at] = [resolved(address), now()];
    if (portOf(url) !== null) {
      if (name !== null) expected.set(url.pathname, name);
      return expect();
    }
    const blob = blobAt(url.href); // At once: an app revokes the address straight after the click.
    if (!(blob instanceof Blob) || (name === null && SHOWN.test(blob.type))) return;
    downloaded({ name, type: blob.type, size: blob.size, head: await blob.slice(0, MOST_BYTES).arrayBuffer(), at });
  });

  const followed = (link) => link.href && leadsTo(link.href, link.getAttribute("download"));
  const opensElsewhere = (link) => link.target && link.target !== "_self" && !link.hasAttribute("download");
  if (navigation) {
    navigation.addEventListener("navigate", ({ destination, downloadRequest }) => destination.sameDocument || leadsTo(destination.url, downloadRequest));
  } else {
    on("beforeunload", expect);
  }
  const clicked = quietly((link) => link?.matches("a, area") && (!navigation || opensElsewhere(link)) && followed(link));
  on("click", (event) => clicked(naming.elementsOf(event).find((each) => each.matches("a, area"))));
  // A link that is not in the page sends its click to no listener of ours.
  adaptCall(HTMLElement.prototype, "click", (given, element) => (element?.isConnected || clicked(element), given));
  adaptCall(navigation ? null : EventTarget.prototype, "dispatchEvent", (given, target) => {
    if (given[0]?.type === "click" && target?.isConnected === false) clicked(target);
    return given;
  });
  on("submit", ({ target }) => target.getAttribute("target") && expect());
  adaptCall(window, "open", (given) => (typeof given[0] === "string" && leadsTo(given[0]), given));
  adaptSetter(HTMLIFrameElement.prototype, "src", (value) => (typeof value === "string" && leadsTo(value), value));
}

if (isInnerFrame) return; // The pane's own page takes its picture.
