// Tells the workbench what happens in this page, for evidence. The other side is ../../workbench/reports.js.
// The parts that use this only watch: they stop no event, and no fault of theirs reaches the app.
const recorder = (() => {
  const { now } = Date; // An app may replace the clock.
  const MOST_A_SECOND = 100; // More than the workbench takes, so that it is the one to say so.
  const LONGEST = 4_000;
  const counts = new Map();
  const later = setTimeout.bind(window);
  const isApps = pane.isProbed || Boolean(document.currentScript?.nonce); // Or else it is a notice of the gateway's.
  let isLoading = !isInnerFrame; // Until the grader does something.

  const quietly =
    (work) =>
    (...given) => {
      try {
        work(...given)?.catch?.(() => {});
      } catch {}
    };

  // Any of the pane's addresses in a text, as they would be on localhost.
  const HOST = home.host.replaceAll(".", "\\.");
  const ADDRESS = new RegExp(`(?:(http|ws)s?://)?${HOST}([^\\s'"()]*)`, "g");
  const MARKS = new RegExp(`([?&])(?:${pane.marker}=\\d+|${pane.workerMarker}=[a-z]+)(&?)`);
  const plain = (path) => (MARKS.test(path) ? plain(path.replace(MARKS, (_, before, after) => after && before)) : path);
  const asOwn = (text) =>
    text.replace(ADDRESS, (_, scheme, path) => `${scheme ? `${scheme}://` : ""}localhost:${MARKED.exec(path)?.[1] ?? pagePort}${plain(path)}`);

  function hasRoom(kind) {
    const second = Math.floor(now() / 1_000);
    const [then, count] = counts.get(kind) ?? [];
    counts.set(kind, [second, then === second ? count + 1 : 1]);
    return counts.get(kind)[1] <= MOST_A_SECOND;
  }

  // `parts` are our words and the app's in turn. The workbench shortens the app's, and clears them of passwords.
  function report(kind, parts, more) {
    if (!isApps || !hasRoom(kind)) return;
    const texts = parts.map((part) => asOwn(String(part).slice(0, LONGEST)));
    tell("record", { kind, parts: texts, at: now(), isLoading, ...more });
  }

  const on = (type, listener) => addEventListener(type, quietly(listener), { capture: true, passive: true });
  for (const type of ["pointerdown", "keydown"]) on(type, ({ isTrusted }) => (isLoading &&= !isTrusted));
  tell("loading");
  return { asOwn, later: (work, wait) => later(quietly(work), wait), now, on, quietly, report };
})();
