// Uses all that the recorder watches, and notes whatever an app could notice of that.
() => {
  const seen = (window.seen = { events: [], touched: [], unhandled: [] });
  document.body.innerHTML = `<form onsubmit="return false"><input aria-label="Text"><input type="password" aria-label="Word"><button>Add</button></form>
    <p draggable="true">Card</p><div style="height: 60px" ondragover="return false" ondrop="return false">Column</div>`;
  const TYPES = "pointerdown pointerup click dblclick keydown keyup input change submit focusout dragstart drop dragend";
  for (const type of TYPES.split(" ")) {
    addEventListener(type, (event) => seen.events.push([type, event.target.localName, event.defaultPrevented]));
  }
  const changes = new MutationObserver(() => seen.touched.push("the page"));
  changes.observe(document, { attributes: true, childList: true, subtree: true });

  window.finish = async () => {
    const touch = (what) => () => (seen.touched.push(what), what);
    console.error(Object.defineProperty({}, "field", { get: touch("a getter"), enumerable: true }));
    seen.returned = [console.error("said"), console.assert(true), alert("said"), confirm("Sure?"), prompt("Name?")];
    const unhandled = new Promise((resolve) => (onunhandledrejection = (event) => resolve(event.reason.name, event.preventDefault())));
    fetch("/reset").catch(() => {});
    fetch("/reset");
    seen.unhandled.push(await unhandled);
    const failing = await fetch("/text?status=500&text=still+readable");
    seen.failing = [failing.status, await failing.text()];
    class Own extends WebSocket {}
    const socket = new Own(`ws://${location.host}/socket`);
    await new Promise((resolve) => (socket.onopen = resolve));
    seen.socket = [socket instanceof Own, socket.constructor === Own, socket.close(), Object.keys(socket)];
    const watched = [console.error, alert, confirm, prompt, open, history.pushState, XMLHttpRequest, WebSocket, document.body.click];
    seen.builtIn = watched.map((each) => [each.name, each.length, String(each).includes("[native code]")]);
    seen.stored = [localStorage.length, sessionStorage.length, document.cookie];
    return seen;
  };
}
