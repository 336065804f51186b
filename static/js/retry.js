// Chromium on Linux drops the requests that it has queued whenever a container's network comes or
// goes on the same machine. A page that loses a script or a style sheet to that loads again.
addEventListener(
  "error",
  ({ target }) => {
    if (!target.matches?.("script, link[rel=stylesheet]")) return;
    const recent = JSON.parse(sessionStorage.retries ?? "[]").filter((at) => Date.now() - at < 30_000);
    if (recent.length >= 4) return;
    sessionStorage.retries = JSON.stringify([...recent, Date.now()]);
    location.reload();
  },
  { capture: true },
);
