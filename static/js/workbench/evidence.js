// What is recorded of the app while a criterion is open.
let listeners = [];

export function start(signal) {
  signal.addEventListener("abort", () => (listeners = []));
}

// An entry is `{id, kind, pane, criterion, text, at, content?, address?}`, masked and fit to show as text.
export const onEntry = (listener) => void listeners.push(listener);

// For what the workbench itself does to the app, such as a restart.
export function step(text, pane = 0) {}

export function extraPicture() {}
