// An app can push the focus onto this page while the grader types, which would make commands of their words.
let holder = null; // The frame that had the keyboard, until the grader has taken it back.
let isHearsay = false;

export function start(signal) {
  [holder, isHearsay] = [null, false];
  const on = (type, listener) => addEventListener(type, listener, { signal, capture: true });
  on("blur", ({ target }) => {
    if (target === window) setTimeout(() => document.activeElement.matches("iframe") && (holder = document.activeElement));
  });
  on("focusin", ({ target }) => (holder = target.matches("iframe") ? target : null));
  on("pointerdown", () => ([holder, isHearsay] = [null, false]));
  for (const type of ["keydown", "keyup"]) {
    on(type, ({ key, altKey, ctrlKey, metaKey }) => {
      if (altKey || ctrlKey || metaKey || ["Alt", "Control"].includes(key)) isHearsay = false;
    });
  }
}

// Whether this key was meant for the app. If so, the app gets the keyboard back.
export function wasThrownHere({ target }) {
  if (target !== document.body || !holder?.getClientRects().length) return false;
  holder.contentWindow.focus();
  return true;
}

export const heardFromPane = () => void (isHearsay = true);

// Whether a pane has passed on keys, and this page has seen no click or modifier of its own since.
export const restsOnPane = () => isHearsay;
