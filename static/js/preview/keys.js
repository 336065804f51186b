// The keys that work with a modifier, even while an app has the keyboard. The other side is shim/keys.js.

// On Apple's keyboards Option types characters, such as # and @, and Control types none. Elsewhere
// Control has the browser's own commands, and it is AltGr that types: it never reports as Alt alone.
const withControl = /Mac|iPhone|iPad/.test(navigator.platform);
export const MODIFIER = withControl ? "Control" : "Alt";

// Each key's name, by the event's `key` or `code`. The number pad is left out: with Alt, it types on Windows.
function namesOf(keys) {
  const spellings = (key) => (/\d/.test(key) ? [`Digit${key}`] : [key, key.toUpperCase(), `Key${key.toUpperCase()}`]);
  return Object.fromEntries([...keys].flatMap((key) => spellings(key).map((spelling) => [spelling, key])));
}

// Which of `keys` was pressed with the modifier, or "". A digit goes by its place, since a French
// keyboard has it under Shift, and so does a letter where the alphabet is not Latin.
export function chordOf({ key, code, altKey, ctrlKey, metaKey }, keys) {
  if (metaKey || ctrlKey !== withControl || altKey === withControl) return "";
  return namesOf(keys)[code.startsWith("Digit") || key > "~" ? code : key] ?? "";
}

// In Chromium any key counts as the person's activity, for some seconds. Other browsers leave chords out.
const isPersonActive = () => !navigator.userAgent.includes("Chrome/") || navigator.userActivation.isActive;

// `offer` is for the shim of each page in the frame, and `receive` is for what comes back.
export function keyChannel(frame, keys, onKey) {
  const secret = crypto.getRandomValues(new Uint32Array(4)).join();
  return {
    offer: { secret, withControl, names: namesOf(keys) },
    receive({ secret: shown, name }) {
      const isWanted = shown === secret && [...keys].includes(name);
      if (isWanted && document.activeElement === frame && isPersonActive()) onKey(name);
    },
  };
}
