// Flat and cum by function or by line, and callers and callees. Each counts once in a stack.

import { compared, numbersAt } from "./data.js";
import { FOLDED_FRAME, FUNCTION_KEYS, SITE_KEYS, allFrames } from "./frames.js";
import { amountOf, marksOf } from "./selection.js";

/** @typedef {import("./selection.js").Selection} Selection */
/** @typedef {import("./selection.js").Figure} Figure */
/** @typedef {{key: number, flat: Figure, cum: Figure}} Row */

const SIDES = /** @type {("now" | "base")[]} */ (compared ? ["now", "base"] : ["now"]);
const noFigure = () => ({ now: 0, base: 0 });

/** A folded slice brings tables that were made before it was folded. No filter applies to them. */
function storedTables(selection, side, name) {
  return !selection.filtered && selection.slice.columns[name][side]?.tables;
}

function eachStored({ at, count }, visit) {
  const next = numbersAt(at);
  for (let i = 0; i < count; i++) visit(next(), next(), next());
}

/** Calls visit(key, flat, cum), maybe several times for a key. @param {Selection} selection */
function eachShare(selection, keys, side, name, visit) {
  const stored = storedTables(selection, side, name);
  if (stored) {
    const rows = keys === SITE_KEYS ? stored.sites : stored.functions;
    return eachStored(rows, (frame, flat, cum) => visit(keys[frame], flat, cum));
  }
  const { tree } = selection;
  const { flatEnd, cumEnd } = selection.slice.columns[name];
  const values = selection.values(side, name);
  const own = tree.ownSums(values, flatEnd);
  const sums = tree.sums(values, cumEnd);
  const flat = new Float64Array(keys.length);
  const cum = new Float64Array(keys.length);
  const countedUntil = new Int32Array(keys.length);
  for (let node = 1; node < own.length; node++) {
    const key = keys[tree.frame[node]];
    flat[key] += own[node];
    if (node < countedUntil[key]) continue; // the outermost of a recursion holds the inner ones
    cum[key] += sums[node];
    countedUntil[key] = tree.end[node];
  }
  cum.forEach((sum, key) => (sum !== 0 || flat[key] !== 0) && visit(key, flat[key], sum));
}

const magnitude = (figure) => Math.abs(amountOf(figure));

/** The command line's order. @param {Row} a @param {Row} b */
function heaviestFirst(a, b) {
  const [first, second] = [allFrames[a.key].name, allFrames[b.key].name];
  return (
    magnitude(b.flat) - magnitude(a.flat) ||
    magnitude(b.cum) - magnitude(a.cum) ||
    Number(first > second) - Number(first < second)
  );
}

/**
 * The rows by key, heaviest first.
 * @param {Selection} selection
 * @returns {Map<number, Row>}
 */
export function rowsOf(selection, keys = selection.keys, name = selection.metric.name) {
  return selection.remember(`rows ${keys === SITE_KEYS} ${name}`, () => {
    const rows = new Map();
    for (const side of selection.hasColumn(name) ? SIDES : []) {
      eachShare(selection, keys, side, name, (key, flat, cum) => {
        if (!rows.has(key)) rows.set(key, emptyRow(key));
        rows.get(key).flat[side] += flat;
        rows.get(key).cum[side] += cum;
      });
    }
    return new Map([...rows.values()].sort(heaviestFirst).map((row) => [row.key, row]));
  });
}

/** @returns {Row} */
export const emptyRow = (key) => ({ key, flat: noFigure(), cum: noFigure() });

/** How often a probed function was itself called. @param {Selection} selection */
export const timesCalled = (selection, key, keys = selection.keys) =>
  rowsOf(selection, keys, "called").get(key)?.flat ?? noFigure();

/** Whether it was called, but no call returned to be measured. @param {Selection} selection */
export const isUntimed = (selection, key, keys = selection.keys) =>
  selection.metric.name === "time" &&
  selection.hasColumn("timed") &&
  timesCalled(selection, key, keys).now > 0 &&
  !rowsOf(selection, keys, "timed").get(key)?.flat.now;

/** By function: the rows of its lines, heaviest first. @returns {Map<number, Row[]>} */
export function linesByFunction(selection) {
  return selection.remember("lines", () => {
    const lines = new Map();
    for (const row of rowsOf(selection, SITE_KEYS).values()) {
      const owner = FUNCTION_KEYS[row.key];
      if (!lines.has(owner)) lines.set(owner, []);
      lines.get(owner).push(row);
    }
    return lines;
  });
}

/** Where a line is: of its copies in several modules, the one with most of this selection. */
export function frameOfSite(selection, site) {
  const heaviest = selection.remember("frames by site", () => {
    const { tree } = selection;
    const sums = tree.sums(selection.values("now"), "leaf");
    const weights = new Float64Array(allFrames.length);
    for (let node = 1; node < sums.length; node++) weights[tree.frame[node]] += sums[node];
    const frames = [...selection.frames].sort((a, b) => weights[a] - weights[b]);
    return new Map(frames.map((frame) => [SITE_KEYS[frame], allFrames[frame]]));
  });
  return heaviest.get(site) ?? allFrames[site];
}

/** Where a function is: its heaviest line. */
export const frameOfFunction = (selection, key) =>
  frameOfSite(selection, linesByFunction(selection).get(key)?.[0].key ?? key);

/**
 * Calls visit(caller, callee, value, calls, node) for at least the edges that touch one function.
 * A stored edge has no calls, and no node.
 */
function eachEdge(selection, picked, side, visit) {
  const { name } = selection.metric;
  const stored = storedTables(selection, side, name);
  if (stored) {
    return eachStored(stored.edges, (caller, callee, value) =>
      visit(FUNCTION_KEYS[caller], FUNCTION_KEYS[callee], value, 0, null),
    );
  }
  const { tree } = selection;
  const sums = tree.sums(selection.values(side), selection.slice.columns[name].cumEnd);
  const calls = tree.ownSums(selection.values(side, "called"), "leaf");
  const countedUntil = new Map();
  for (let node = 1; node < sums.length; node++) {
    const caller = FUNCTION_KEYS[tree.frame[tree.parent[node]]];
    const callee = FUNCTION_KEYS[tree.frame[node]];
    if (tree.parent[node] === 0 || (caller !== picked && callee !== picked)) continue;
    const edge = caller * allFrames.length + callee;
    const outermost = node >= (countedUntil.get(edge) ?? 0);
    if (outermost) countedUntil.set(edge, tree.end[node]);
    visit(caller, callee, outermost ? sums[node] : 0, calls[node], node);
  }
}

/**
 * The callers and callees of a function. A row's `site` is its frame in the heaviest call.
 * @param {Selection} selection
 */
export function neighboursOf(selection, picked) {
  return selection.remember(`neighbours ${picked}`, () => {
    const { tree } = selection;
    const [callers, callees] = [new Map(), new Map()];
    for (const side of SIDES) {
      eachEdge(selection, picked, side, (caller, callee, value, calls, node) => {
        const add = (rows, key, site) => {
          if (!rows.has(key)) rows.set(key, { ...emptyRow(key), called: noFigure(), heaviest: 0 });
          const row = rows.get(key);
          row.cum[side] += value;
          row.called[side] += calls;
          if (value + calls > row.heaviest) Object.assign(row, { heaviest: value + calls, site });
        };
        if (value === 0 && calls === 0) return;
        if (callee === picked) add(callers, caller, tree.frame[tree.parent[node]]);
        if (caller === picked) add(callees, callee, tree.frame[node]);
      });
    }
    const listed = (rows) =>
      [...rows.values()].sort(
        (a, b) =>
          magnitude(b.cum) + magnitude(b.called) - magnitude(a.cum) - magnitude(a.called) ||
          heaviestFirst(a, b),
      );
    return { callers: listed(callers), callees: listed(callees) };
  });
}

/**
 * The sum of the stacks that match a search, as --focus gives it. In a folded slice the sum may be
 * more than `figure.now`, by at most `doubt`.
 * @param {Selection} selection
 */
export function searchTotal(selection, term) {
  return selection.remember(`search ${term}`, () => {
    const { marked } = marksOf(term);
    const found = selection.tree.stacksWith(marked);
    const figure = selection.sumWhere((stack) => found[stack]);
    if (!selection.slice.folded) return { figure, doubt: 0 };
    let most = selection.sumWhere((stack) => found[stack] || selection.isFolded(stack)).now;
    // The cum of `called` has a function's own calls too, as the stacks that match do.
    const { columns } = selection.slice;
    const name =
      columns[selection.metric.name].cumEnd === "leaf" ? selection.metric.name : "called";
    const hasAll = selection.sumWhere(() => true, name).now === selection.sumWhere(() => true).now;
    if (!selection.filtered && !compared && hasAll && columns[name].now.tables.whole) {
      // The stored table narrows that down: for a single function, to its cum.
      const rows = [...rowsOf(selection, FUNCTION_KEYS, name).values()];
      const partly = new Set(FUNCTION_KEYS.filter((_, frame) => marked[frame]));
      const unmarked = new Set(FUNCTION_KEYS.filter((_, frame) => !marked[frame]));
      let sum = 0;
      for (const { key, cum } of rows.filter((row) => partly.has(row.key))) {
        if (!unmarked.has(key)) figure.now = Math.max(figure.now, cum.now);
        sum += cum.now;
      }
      if (!marked[FOLDED_FRAME]) most = Math.min(most, sum);
    }
    return { figure, doubt: most - figure.now };
  });
}
