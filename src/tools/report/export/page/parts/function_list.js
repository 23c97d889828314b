// The table of functions, or of lines: the figures of --top.

import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { allFrames } from "../model/frames.js";
import {
  emptyRow,
  frameOfFunction,
  frameOfSite,
  isUntimed,
  rowsOf,
  timesCalled,
} from "../model/function_table.js";
import { amountOf, marksOf } from "../model/selection.js";
import { state } from "../state.js";
import { isWantedChange } from "./controls.js";
import { figureColumns, figureTitles, numberColumn } from "./figures.js";
import { NamedFrame, isPicked } from "./links.js";
import { Table } from "./table.js";

/** `placeOf` gives the frame whose place stands beside a row's name, if there is one. */
export function nameColumn(title, placeOf) {
  const cell = (row, tabIndex) =>
    html`<${NamedFrame} frame=${row.key} place=${placeOf(row)} tabIndex=${tabIndex} />`;
  return { id: "name", title, className: "name", value: ({ key }) => allFrames[key].name, cell };
}

/** A function that is only seen in stacks was called too, but no probe counted that. */
export function calledColumn(selection, figure, className = "") {
  const value = (row) => (figure(row).now || figure(row).base ? amountOf(figure(row)) : undefined);
  return numberColumn("called", compared ? "Δ called" : "called", value, {
    signed: compared,
    estimated: selection.slice.estimated,
    help: "How often it was called, if it has a probe",
    className,
  });
}

/** A call that never returned has no time, which is not a time of 0. */
function withUntimed(selection, column, figure) {
  const cell = (row) =>
    figure(row).now === 0 && isUntimed(selection, row.key)
      ? html`<span class="muted" title="No call returned while it was recorded">untimed</span>`
      : column.cell(row);
  return { ...column, cell };
}

function functionColumns(selection) {
  const titles = figureTitles(selection);
  const pair = (id) => {
    const figure = (row) => row[id];
    const [title, help] = titles[id];
    const [first, second] = figureColumns(selection, id, title, figure, { help });
    return [withUntimed(selection, first, figure), second];
  };
  const called = calledColumn(
    selection,
    (row) => timesCalled(selection, row.key),
    selection.metric.name === "count" ? "" : "optional",
  );
  return [
    ...(selection.hasColumn("called") ? [called] : []),
    ...pair("flat"),
    ...pair("cum"),
    selection.byLine
      ? nameColumn("line", ({ key }) => frameOfSite(selection, key))
      : nameColumn("function", ({ key }) => frameOfFunction(selection, key)),
  ];
}

/** A function that calls none has no flat or cum, but was called. */
function withCalled(selection) {
  const rows = rowsOf(selection);
  const called = [...rowsOf(selection, selection.keys, "called").values()];
  const keys = called.filter(({ flat }) => flat.now !== 0 || flat.base !== 0).map(({ key }) => key);
  // As in --top, calls are ranked by how often each function was called.
  const order =
    selection.metric.name === "count" ? [...keys, ...rows.keys()] : [...rows.keys(), ...keys];
  // The frames above main are in every stack, and tell nothing.
  const startup = new Set(selection.slice.startup.map((frame) => selection.keys[frame]));
  const tellsNothing = ({ key, flat }) => Number(startup.has(key) && amountOf(flat) === 0);
  return [...new Set(order)]
    .map((key) => rows.get(key) ?? emptyRow(key))
    .sort((a, b) => tellsNothing(a) - tellsNothing(b));
}

export function FunctionList({ selection }) {
  const term = state.search.trim();
  const found = term && new Set(selection.keys.filter((_, frame) => marksOf(term).marked[frame]));
  const changed = (row) =>
    [row.flat, row.cum, timesCalled(selection, row.key)].some(isWantedChange);
  const rows = selection
    .remember("listed", () => withCalled(selection))
    .filter((row) => (!found || found.has(row.key)) && changed(row));
  return html`
    <${Table}
      id="functions"
      label="Functions"
      columns=${functionColumns(selection)}
      rows=${rows}
      sortable
      isCurrent=${({ key }) => isPicked(key)}
      empty="No function to show."
    />
  `;
}
