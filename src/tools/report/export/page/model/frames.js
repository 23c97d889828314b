// The frames of all the page's stacks. A frame is one line of one function in one module.

import { baseName } from "../format.js";
import { data, numbersAt } from "./data.js";

/**
 * `function` and `site` are frames too: the first with this name, and the first with this name,
 * file and line. Tables and flame graphs group by one of the two, and call it a frame's key.
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} file
 * @property {number} line
 * @property {string} module
 * @property {boolean} isWrapper Its allocations are charged to its caller.
 * @property {boolean} isMark No function: [cut], [key 12] and the like.
 * @property {number} function
 * @property {number} site
 */

export const ROOT_FRAME = 0;
export const FOLDED_FRAME = 1;

function readFrames() {
  const next = numbersAt(data.frames.at);
  const firsts = new Map();
  const first = (key, index) => firsts.get(key) ?? (firsts.set(key, index), index);
  return Array.from({ length: data.frames.count }, (_, index) => {
    const [name, file, line, module, flags] = [next(), next(), next(), next(), next()];
    return {
      name: data.texts[name],
      file: data.texts[file],
      line,
      module: data.texts[module],
      isWrapper: (flags & 1) !== 0,
      isMark: (flags & 2) !== 0,
      function: first(name, index),
      site: first(`${name} ${file} ${line}`, index),
    };
  });
}

/** @type {Frame[]} */
export const allFrames = readFrames();

export const FUNCTION_KEYS = Int32Array.from(allFrames, (frame) => frame.function);
export const SITE_KEYS = Int32Array.from(allFrames, (frame) => frame.site);

/** The key of the function of that name, or -1. */
export const functionNamed = (name) =>
  name ? allFrames.findIndex((frame, index) => index !== ROOT_FRAME && frame.name === name) : -1;

/** "path:line", or as much of it as is known. @param {{file: string, line: number}} frame */
export const fullPlace = ({ file, line }) => (line ? `${file}:${line}` : file);

/** @param {{file: string, line: number}} frame */
export const shortPlace = (frame) => baseName(fullPlace(frame));

/** The text of the frame's line, if the page has it and it is more than a function's brace. */
export const sourceLine = ({ file, line }) =>
  sourceOf(file)?.lines[line]?.trim().replace(/^\{$/, "");

export const sourceOf = (file) => data.sources.find((source) => source.file === file);
