// The first words of a correction, from what the Console shows of its criterion.
// grading/blinding/logs.py knows what stands before each line, and puts masked names back.
import { isAboutTheRecord } from "./evidence.js";

const MOST_STEPS = 25;
const MOST_ERRORS = 5;

// `opening` is what the launch's own failure suggests. The text ends in an empty line, for the cursor.
export function draftOf(opening, entries) {
  const seen = entries.filter((entry) => !isAboutTheRecord(entry));
  const hasTwoPeople = seen.some(({ pane }) => pane === 2);
  const said = ({ pane, text }) => (hasTwoPeople && pane ? `Person ${pane}: ${text}` : text);
  const steps = seen.filter(({ kind }) => ["step", "download"].includes(kind)).map(said);
  const errors = [...new Set(seen.filter(({ kind }) => ["console", "request"].includes(kind)).map(said))];
  const listed = [
    section(
      steps.length > MOST_STEPS ? `My last ${MOST_STEPS} steps:` : "What I did:",
      steps.slice(-MOST_STEPS).map((text, index) => `${index + 1}. ${text}`),
    ),
    section(
      errors.length > MOST_ERRORS ? `The first ${MOST_ERRORS} errors in the browser:` : "Errors in the browser:",
      errors.slice(0, MOST_ERRORS).map((text) => `- ${text.replaceAll("\n", "\n  ")}`),
    ),
  ].join("");
  return {
    text: (opening && `${opening.trimEnd()}\n\n`) + listed,
    isFromEvidence: Boolean(listed),
    saysWhatFailed: Boolean(opening || errors.length || !steps.length),
  };
}

const section = (title, lines) => (lines.length ? `${[title, ...lines].join("\n")}\n\n` : "");
