// Sends evidence, in the outbox's own lane for it. Each entry has a key, so the server keeps it
// once, whichever tabs send it and however often. All that comes back is masked.
import { PATIENCE } from "../pages.js";
import { toast } from "../toast.js";
import * as outbox from "./outbox.js";
import { csrfToken, onState, refresh, sayEvidenceIsStuck } from "./sync.js";

const GATHER = 400;
const TAKE_OVER_AFTER = 5_000; // The tab that recorded it may have been closed.
const MOST_AT_ONCE = 50; // As in grading/workbench/evidence.py.
const MOST_FILES_AT_ONCE = 4;
const MOST_SERVER_ERRORS = 4;
// In a long outage, the browser's storage must keep its room for marks and notes.
const MOST_WAITING = 600;

export class EvidenceOutbox {
  #waiting = new Map(); // This page's own, and those that it has taken over.
  #base = document.body.dataset.base;
  #wake = () => {};
  #hurried = 0;
  #sending = null;
  #newest = 0;
  #fetching = null;

  // `onAnswer` gets masked entries, and the originals of those that were not kept.
  constructor(signal, onAnswer) {
    Object.assign(this, { signal, onAnswer });
    const watch = setInterval(() => this.#takeOver(TAKE_OVER_AFTER), TAKE_OVER_AFTER);
    signal.addEventListener("abort", () => clearInterval(watch));
    const followOtherTab = ({ key, newValue }) => !newValue && outbox.isMine(key, outbox.EVIDENCE) && this.#fetchSoon();
    addEventListener("storage", followOtherTab, { signal });
    onState(() => this.isStuck && this.#wake()); // The server has just answered something else.
    this.#takeOver(0);
    this.#fetchStored();
  }

  isStuck = false;
  shift = 0; // What the server adds to this browser's times, if its clock is wrong.

  hasRoomFor(kind) {
    return this.#waiting.size < (kind === "step" ? MOST_WAITING : MOST_WAITING / 2);
  }

  // Unless it is one to `keep`, it is only to be masked, and need not outlast the page.
  // It may be one that `follows` a write, and is then sent only once that is stored.
  add(fields, { file, key = outbox.newKey(), follows } = {}) {
    const more = { lane: outbox.EVIDENCE, key, follows, file: file && ["file", file] };
    const entry = fields.keep ? outbox.add("add-evidence", fields, more) : { key, fields };
    this.#waiting.set(key, { ...entry, file });
    this.#send();
  }

  // Sends without gathering, until the function that it returns is called.
  hurry() {
    let isOver = false;
    this.#hurried += 1;
    this.#wake();
    return () => {
      if (!isOver) this.#hurried -= 1;
      isOver = true;
    };
  }

  // Resolves to whether all that waits now, from any tab, was answered in time.
  async flush(patience) {
    this.#takeOver(0);
    const keys = [...this.#waiting.values()].filter(({ slot }) => slot).map(({ key }) => key);
    const isDone = () => !keys.some((key) => this.#waiting.has(key));
    const [relax, until] = [this.hurry(), performance.now() + patience];
    while (!isDone() && performance.now() < until) await new Promise((resolve) => setTimeout(resolve, 10));
    relax();
    return isDone();
  }

  #takeOver(age) {
    for (const entry of outbox.all(outbox.EVIDENCE)) {
      const isLeft = Math.abs(Date.now() - entry.order) >= age;
      if (isLeft && !this.#waiting.has(entry.key)) this.#waiting.set(entry.key, entry);
    }
    this.#send();
  }

  #pause(time) {
    return new Promise((resolve) => setTimeout((this.#wake = resolve), time));
  }

  #send() {
    if (this.#waiting.size) this.#sending ??= this.#sendAll().finally(() => (this.#sending = null));
  }

  async #sendAll() {
    for (let failures = 0, serverErrors = 0; this.#waiting.size; ) {
      await this.#pause(failures ? Math.min(250 * 2 ** failures, 5_000) : this.#hurried ? 10 : GATHER);
      if (this.signal.aborted) return;
      const batch = this.#nextBatch();
      if (!batch.length) continue;
      const reply = await this.#post(batch);
      if (this.signal.aborted) return;
      serverErrors = reply.isError ? serverErrors + 1 : 0;
      const isSettled = Boolean(reply.entries) || serverErrors >= MOST_SERVER_ERRORS;
      if (isSettled) this.#settle(batch, reply);
      [failures, serverErrors] = isSettled ? [0, 0] : [failures + 1, serverErrors];
      this.#say(!isSettled && batch.some(({ slot }) => slot));
    }
    this.#say(false);
  }

  #say(isStuck) {
    this.isStuck = isStuck;
    sayEvidenceIsStuck(isStuck);
  }

  #nextBatch() {
    const writes = outbox.all();
    // A mark has the connection and the server to itself.
    if (!this.#hurried && writes.some(({ action, refusal }) => action === "mark" && !refusal)) return [];
    const kept = new Set(outbox.all(outbox.EVIDENCE).map(({ key }) => key));
    const batch = [];
    for (const entry of this.#waiting.values()) {
      if (entry.follows && !kept.has(entry.key)) this.#waiting.delete(entry.key);
      else if (!writes.some(({ key }) => key === entry.follows)) batch.push(entry);
      const files = batch.filter(({ file, fileName }) => file ?? fileName).length;
      if (batch.length === MOST_AT_ONCE || files === MOST_FILES_AT_ONCE) break;
    }
    return batch;
  }

  async #post(batch) {
    const body = new FormData();
    const entries = [];
    for (const entry of batch) {
      const file = entry.file ?? (entry.fileName && (await outbox.fileOf(entry)));
      if (file) body.append(entry.key, file);
      if (file || entry.fields.kind !== "picture") entries.push({ ...entry.fields, key: entry.key });
    }
    body.append("batch", JSON.stringify({ now: Date.now(), entries }));
    return this.#ask("add-evidence/", { method: "POST", body, headers: { "X-CSRFToken": csrfToken() } });
  }

  // The reply has no entries where another try may go better.
  async #ask(path, { headers, ...options } = {}) {
    const signal = AbortSignal.timeout(PATIENCE);
    try {
      const asking = { ...options, headers: { ...headers, "HX-Request": "true" }, signal, priority: "low" };
      const response = await fetch(this.#base + path, asking);
      if (response.ok) return await response.json();
      return { isError: ![401, 404, 502, 503, 504].includes(response.status) };
    } catch {
      return {};
    }
  }

  #settle(batch, { entries, refusal, shift }) {
    this.shift = shift ?? this.shift;
    for (const entry of batch) {
      this.#waiting.delete(entry.key);
      if (entry.slot) outbox.remove(entry);
    }
    const isLost = !entries && batch.some(({ slot }) => slot);
    if (isLost) toast("The server would not take some evidence, so that is lost. Your marks are not affected.", "warning");
    if (!entries) return;
    if (refusal) refresh(); // The page does not know yet that nothing is recorded.
    const sent = batch.filter(({ fields }) => !["picture", "finding"].includes(fields.kind));
    const answered = entries.filter(({ kind }) => kind !== "picture"); // In the same order, with any notices last.
    const unkept = sent.flatMap(({ fields }, index) => (answered[index].number ? [] : [[answered[index].text, fields.text]]));
    const isNew = batch.some((entry) => "file" in entry); // Not taken over from an earlier page.
    this.onAnswer(entries.map((entry) => ({ ...entry, isNew })), unkept);
  }

  #fetchSoon() {
    this.#fetching ??= setTimeout(() => {
      this.#fetching = null;
      this.#fetchStored();
    }, 1_000);
  }

  async #fetchStored() {
    for (let pause = 500; !this.signal.aborted; pause = Math.min(pause * 2, 5_000)) {
      const { entries, isError } = await this.#ask(`evidence/?after=${this.#newest}`);
      if (isError || this.signal.aborted) return;
      if (entries) {
        this.#newest = entries.reduce((most, { number }) => Math.max(most, number), this.#newest);
        return this.onAnswer(entries, []);
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
