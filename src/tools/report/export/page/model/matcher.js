// Which frames a search means.

import { ROOT_FRAME, allFrames } from "./frames.js";

const POSIX_CLASSES = {
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  digit: "0-9",
  lower: "a-z",
  space: "\\s",
  upper: "A-Z",
  xdigit: "0-9A-Fa-f",
};

const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The search for one name and no other. */
export const exactly = (name) => `^${escapePattern(name)}$`;

function compilePattern(term, flags) {
  const source = term
    .replace(/^\(\?i\)/, "")
    .replace(/\[:(\w+):\]/g, (whole, name) => POSIX_CLASSES[name] ?? whole);
  try {
    return new RegExp(source, term.startsWith("(?i)") ? "i" : flags);
  } catch {
    return null;
  }
}

function markFrames(term, pattern) {
  const verdicts = new Map([["", false]]);
  const matches = (text) => {
    if (!verdicts.has(text)) verdicts.set(text, text === term || pattern?.test(text) === true);
    return verdicts.get(text);
  };
  return Uint8Array.from(allFrames, ({ name, file, module }, index) =>
    Number(index !== ROOT_FRAME && (matches(name) || matches(file) || matches(module))),
  );
}

/**
 * Marks the frames that --focus would: by function, source file or module. Only if there is none is
 * the term read more loosely, and then `reading` says how.
 * @param {string} term
 * @returns {{marked: Uint8Array, reading: string}}
 */
export function matchFrames(term) {
  const readings = {
    "": compilePattern(term, ""),
    "ignoring case": compilePattern(term, "i"),
    "as plain text": compilePattern(escapePattern(term), "i"),
  };
  for (const [reading, pattern] of Object.entries(readings)) {
    const marked = markFrames(term, pattern);
    if (marked.includes(1)) return { marked, reading };
  }
  return { marked: new Uint8Array(allFrames.length), reading: "" };
}
