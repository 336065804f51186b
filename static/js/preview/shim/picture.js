// Answers the workbench's requests for pictures. The other side is ../../workbench/pictures.js.
function copyOfPage(blurred) {
  try {
    const copy = new PageCopy(document);
    if (blurred) copy.keepFocus(blurred);
    return copy;
  } catch (refusal) {
    return refusal === "large" ? refusal : "failed";
  }
}

// The workbench may ask and then take the focus, at which apps close menus and editors. The focus
// goes before the message comes, so the page is copied ahead of the app's own listeners.
const beforeBlurs = [];
function copyBeforeBlur(event) {
  const staysInPage = event.relatedTarget || document.documentElement.matches(":active");
  const followsElement = event.target === window && Date.now() - beforeBlurs.at(-1)?.at < 20;
  if (!event.isTrusted || staysInPage || followsElement || beforeBlurs.length > 1) return;
  if (document.getElementsByTagName("*").length > MOST_COPY_COST / 4) return; // The app would feel slower.
  beforeBlurs.push({ copy: copyOfPage(event.composedPath()), at: Date.now() });
  setTimeout(() => beforeBlurs.shift(), 300);
}
let expectsPictures = false;
heard.set("expect-pictures", () => (expectsPictures = true));
addEventListener("blur", (event) => expectsPictures && copyBeforeBlur(event), true);

heard.set("picture", async ({ id, at, width, height }) => {
  const isAsAsked = Math.abs(innerWidth - width) < 2 && Math.abs(innerHeight - height) < 2;
  const copy = beforeBlurs.find((before) => before.at >= at)?.copy ?? (isAsAsked ? copyOfPage() : "late");
  if (typeof copy === "string") return tell("picture", { id, refusal: copy });
  const { port1, port2: port } = new MessageChannel();
  top.postMessage({ firsttry: "picture", id, port }, pane.dashboard, [port]);
  port1.postMessage(await copy.finished().catch(() => null));
});
