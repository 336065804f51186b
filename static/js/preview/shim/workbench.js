// The pane's own page talks to the workbench. The other side is ../pane.js.
// The parts from here on do not run in a tab of the app's own, where `top` is not another origin's.
if (Object.getPrototypeOf(top)) return;
const isInnerFrame = parent !== top;

// What to do for each type of message from the workbench. Later parts add their own.
const heard = new Map();

if (!isInnerFrame) {
  const tellPath = ({ isReplaced } = {}) =>
    tell("path", {
      path: location.pathname + location.search + location.hash,
      step: navigation?.currentEntry?.index,
      isReplaced,
    });

  tellPath();
  if (navigation) {
    navigation.addEventListener("currententrychange", tellPath);
  } else {
    for (const name of ["pushState", "replaceState"]) {
      const tellOfIt = () => tellPath({ isReplaced: name === "replaceState" });
      adaptCall(History.prototype, name, (given) => (queueMicrotask(tellOfIt), given));
    }
    for (const name of ["popstate", "hashchange"]) addEventListener(name, tellPath);
  }

  function back(to) {
    if (to) location.replace(location.origin + to);
    else if (navigation.canGoBack) navigation.back();
  }

  heard.set("hello", () => tellPath());
  heard.set("reload", () => location.reload());
  heard.set("back", ({ to }) => back(to));

  addEventListener(
    "message",
    (event) => {
      if (event.source !== parent || event.origin !== pane.dashboard) return;
      event.stopImmediatePropagation(); // The app would get no such message on its own.
      heard.get(event.data?.firsttry)?.(event.data);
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
}
