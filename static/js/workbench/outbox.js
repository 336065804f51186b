// Writes that the server has not stored yet. All tabs share them, and they outlast every tab.
// Each has a slot of its own in the browser's storage, so that no two tabs change the same thing.
// Where storage is full or switched off, they are kept for as long as the page is.
// Evidence has a lane of its own, so that no mark waits behind it.
export const [WORK, EVIDENCE] = ["outbox", "evidence"];
const inMemory = new Map();
const files = new Map();
const prefix = (lane) => `${lane} ${document.body.dataset.code} `;

export const newKey = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
export const isMine = (slot, lane = WORK) => slot?.startsWith(prefix(lane));

// The oldest first.
export function all(lane = WORK) {
  const isInLane = (slot) => isMine(slot, lane);
  const entries = [...inMemory.values()].filter(({ slot }) => isInLane(slot));
  try {
    for (const slot of Object.keys(localStorage).filter(isInLane)) entries.push(JSON.parse(localStorage[slot]));
  } catch {}
  return entries.sort((one, other) => one.order - other.order || one.key.localeCompare(other.key));
}

export const find = ({ slot }) => all().find((entry) => entry.slot === slot);
export const pending = (action, key) => all().filter((each) => each.action === action && each.fields.key === key);

// `file` is a name and a Blob. `more` is kept with the entry, and not sent.
export function add(action, fields, { file, lane = WORK, key = newKey(), ...more } = {}) {
  // Evidence carries its own times, and there may be much of it.
  const order = lane === WORK ? Math.max(Date.now(), (all().at(-1)?.order ?? 0) + 1) : Date.now();
  const entry = { slot: prefix(lane) + key, key, order, action, fields, fileName: file?.[0], ...more };
  if (file) {
    files.set(key, file[1]);
    inFileStore("readwrite", (store) => store.put(file[1], key));
  }
  return put(entry);
}

export function put(entry) {
  try {
    localStorage.setItem(entry.slot, JSON.stringify(entry));
    inMemory.delete(entry.slot);
  } catch {
    remove({ slot: entry.slot });
    inMemory.set(entry.slot, entry);
  }
  return entry;
}

export function remove({ slot, key, fileName }) {
  inMemory.delete(slot);
  try {
    localStorage.removeItem(slot);
  } catch {}
  if (fileName) {
    files.delete(key);
    inFileStore("readwrite", (store) => store.delete(key));
  }
}

// The pictures of a write that was refused would show a mark that was never made.
export function removeEvidenceOf({ key }) {
  for (const entry of all(EVIDENCE)) if (entry.follows === key) remove(entry);
}

export const fileOf = async ({ key }) => files.get(key) ?? inFileStore("readonly", (store) => store.get(key));

let opening = null;

// Resolves to nothing if the browser refuses.
function inFileStore(mode, ask) {
  const answer = (request) =>
    new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));
  opening ??= Promise.resolve().then(() => {
    const request = indexedDB.open("outbox");
    request.onupgradeneeded = () => request.result.createObjectStore("files");
    return answer(request);
  });
  return opening.then((database) => answer(ask(database.transaction("files", mode).objectStore("files")))).catch(() => {});
}
