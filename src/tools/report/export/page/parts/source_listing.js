// A function's source, with flat and cum beside its lines: the figures of --list.

import { shorten } from "../format.js";
import { html, useLayoutEffect, useRef } from "../libraries.js";
import { data } from "../model/data.js";
import { allFrames, sourceOf } from "../model/frames.js";
import { linesByFunction } from "../model/function_table.js";
import { amountOf } from "../model/selection.js";
import { Amount, figureTitles } from "./figures.js";

const CONTEXT_LINES = 5;
const MOST_FILES = 5;

function describeSource(source) {
  if (data.noSource) return "The page was made with --no-source.";
  if (!source) return "The page has the source of the top functions only.";
  if (source.problem) return `Cannot read it: ${source.problem}.`;
  return source.changed ? "It has changed since the run: lines may be off." : "";
}

/** The lines with figures, and those around them that the page has. */
function listedLines(rows, source) {
  const numbers = new Set(rows.keys());
  for (const line of rows.keys()) {
    for (let near = line - CONTEXT_LINES; line !== 0 && near <= line + CONTEXT_LINES; near++)
      if (source?.lines[near] !== undefined) numbers.add(near);
  }
  return [...numbers].sort((a, b) => a - b);
}

/** `rows` are those of the file's lines, heaviest first. */
function FileListing({ selection, file, rows }) {
  const holder = useRef(null);
  const source = sourceOf(file);
  const byLine = new Map(rows.map((row) => [allFrames[row.key].line, row]));
  const titles = figureTitles(selection);
  const figure = (value) =>
    value && amountOf(value) !== 0 && html`<${Amount} selection=${selection} figure=${value} />`;
  const line = (number, index, numbers) => {
    const row = byLine.get(number);
    const classes = [
      row && "hit",
      row === rows[0] && "heaviest",
      index > 0 && numbers[index - 1] !== number - 1 && "after-gap",
    ];
    return html`
      <tr class=${classes.filter(Boolean).join(" ")}>
        <td class="number">${figure(row?.flat)}</td>
        <td class="number">${figure(row?.cum)}</td>
        <td class="number muted">${number || "?"}</td>
        <td class="code">${source?.lines[number]}</td>
      </tr>
    `;
  };
  useLayoutEffect(() => {
    const node = holder.current;
    node.scrollTop = node.querySelector(".heaviest").offsetTop - node.clientHeight / 2;
  }, []);
  return html`
    <p class="file"><code>${shorten(file, 300)}</code> ${describeSource(source)}</p>
    <div class="source" ref=${holder} tabindex="0" role="group" aria-label=${`Source of ${file}`}>
      <table>
        <thead>
          <tr>
            <th class="number">${titles.flat[0]}</th>
            <th class="number">${titles.cum[0]}</th>
            <th class="number">line</th>
            <th>source</th>
          </tr>
        </thead>
        <tbody>
          ${listedLines(byLine, source).map(line)}
        </tbody>
      </table>
    </div>
  `;
}

export function SourceListing({ selection, picked }) {
  const rows = linesByFunction(selection).get(picked) ?? [];
  const fileOf = (row) => allFrames[row.key].file;
  const files = [...new Set(rows.map(fileOf))].filter(Boolean);
  if (rows.length === 0 || allFrames[picked].isMark) return null;
  if (files.length === 0)
    return html`<p class="muted">No lines: build with -g, or install the debug symbols.</p>`;
  return files.slice(0, MOST_FILES).map((file) => {
    const inFile = rows.filter((row) => fileOf(row) === file);
    return html`<${FileListing} key=${file} selection=${selection} file=${file} rows=${inFile} />`;
  });
}
