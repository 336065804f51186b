// Passes the workbench's keys on to it while the app has the keyboard. The other side is ../keys.js.
//
// The app can send any message that the shim can, so a key goes with a secret that the workbench
// gave this page. The app can also replace any built-in, so whatever touches the secret or an event
// uses only built-ins that were taken here, before its scripts ran. A frame inside the app may have
// been tampered with before its own shim ran, so it gets no secret, and this page listens there too.
if (parent !== window && parent === top) {
  const original = (method) => Function.prototype.call.bind(method);
  const gettersOf = ({ prototype }, ...names) =>
    Object.fromEntries(names.map((name) => [name, original(Object.getOwnPropertyDescriptor(prototype, name).get)]));
  const ofMessage = gettersOf(MessageEvent, "source", "data");
  const ofKey = gettersOf(KeyboardEvent, "key", "code", "altKey", "ctrlKey", "metaKey", "repeat");
  const listen = original(EventTarget.prototype.addEventListener);
  const prevent = original(Event.prototype.preventDefault);
  const stop = original(Event.prototype.stopImmediatePropagation);
  const { setPrototypeOf } = Object;
  let given = null;

  const receive = (event) => {
    if (!event.isTrusted || ofMessage.source(event) !== top || ofMessage.data(event)?.firsttry !== "keys") return;
    stop(event);
    given = ofMessage.data(event);
    setPrototypeOf(given.names, null);
  };

  const pass = (event) => {
    if (!event.isTrusted || !given || ofKey.metaKey(event)) return;
    if (ofKey.ctrlKey(event) !== given.withControl || ofKey.altKey(event) === given.withControl) return;
    const key = ofKey.key(event);
    const code = ofKey.code(event);
    const name = (code >= "Digit0" && code <= "Digit9") || key > "~" ? given.names[code] : given.names[key];
    if (!name) return;
    prevent(event);
    stop(event);
    if (!ofKey.repeat(event)) top.postMessage({ firsttry: "key", name, secret: given.secret }, pane.dashboard);
  };

  // Adding a listener again does nothing. An app that misleads this search only loses the keys.
  const listenIn = (view) => {
    try {
      listen(view, "keydown", pass, true);
      listen(view.document, "load", onLoad, true);
      for (let index = 0; index < view.length; index++) listenIn(view[index]);
      // A frame in a shadow tree is in no such list.
      let focused = view.document.activeElement;
      while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
      if (focused?.getRootNode().host && focused.contentDocument) listenIn(focused.contentDocument.defaultView);
    } catch {
      // The frame is another origin's.
    }
  };
  const onLoad = ({ target }) => target.contentDocument && listenIn(target.contentDocument.defaultView);

  listen(window, "message", receive, true);
  listenIn(window);
  setInterval(() => listenIn(window), 250); // For frames that are still loading, or were written anew.
}
