// The passwords that the grader has typed into apps. Only this tab knows them, and only so that no
// entry and no picture repeats one. They outlast a reload, as the app's own data does.
const MOST = 500;
const SHORTEST = 4;
const HIDDEN = "(password)";
const SLOT = "typed into apps";

const finished = new Set(stored());
const beginnings = new Set();
let beingTyped = "";
let pattern = null;

function stored() {
  try {
    return JSON.parse(sessionStorage[SLOT]);
  } catch {
    return [];
  }
}

function store(values) {
  try {
    sessionStorage[SLOT] = JSON.stringify(values);
  } catch {}
}

// Once a grading has ended, no reload leads back to its app.
export const forgetStored = () => store([]);

export function learn(value, isFinal) {
  if (typeof value !== "string" || !value || value.length > 200) return;
  [beingTyped, pattern] = [value, null];
  // An app may report each keystroke, but hiding every short beginning for good would spoil other words.
  const known = isFinal ? finished : beginnings;
  if (isFinal || value.length >= SHORTEST) known.add(value);
  if (known.size > MOST) known.delete([...known][0]);
  store([...finished, value]);
}

function spellingsOf(text) {
  const value = text.toWellFormed();
  const inQuery = String(new URLSearchParams({ "": value })).slice(1);
  const quoted = [JSON.stringify(value).slice(1, -1), value.replaceAll('"', '""')];
  return [value, value.trim(), encodeURI(value), encodeURIComponent(value), inQuery, ...quoted];
}

function patternOf(values) {
  const asPattern = (value) => {
    const plain = value.replace(/[^\w\s]/g, "\\$&");
    return value.length < 6 ? `(?<![A-Za-z0-9])${plain}(?![A-Za-z0-9])` : plain;
  };
  const spellings = [...new Set(values.flatMap(spellingsOf))].filter(Boolean);
  return new RegExp(spellings.sort((a, b) => b.length - a.length).map(asPattern).join("|") || "(?!)", "g");
}

// For pictures. Dots in place of each "1" or "a" would make a page look wrong.
export const wholePasswords = () => patternOf([...finished, beingTyped].filter(({ length }) => length >= SHORTEST));

export function withoutPasswords(text) {
  pattern ??= patternOf([...finished, ...beginnings, beingTyped]);
  // Those that were typed in another tab go by what they are called.
  return text
    .replace(pattern, HIDDEN)
    .replace(/([?&][\w-]{0,30}(?:passw(?:or)?d|passcode|pwd)[\w-]{0,30}=)[^&#\s'"]+/gi, `$1${HIDDEN}`)
    .replace(/("[\w-]{0,30}(?:passw(?:or)?d|passcode|pwd)[\w-]{0,30}": ?")(?:[^"\\]|\\.)+/gi, `$1${HIDDEN}`);
}
