// What the state selects: one series, process and thread, one metric, and the filters on stacks.

import { Cache } from "./cache.js";
import { compared, data } from "./data.js";
import { FOLDED_FRAME, FUNCTION_KEYS, SITE_KEYS } from "./frames.js";
import { matchFrames } from "./matcher.js";
import { StackTree } from "./stack_tree.js";

/** @typedef {{now: number, base: number}} Figure `base` is 0 without --base. */

const trees = new Cache(6);
const selections = new Cache(24);
const searches = new Cache(8);

export const marksOf = (term) => searches.get(term, () => matchFrames(term));

/** What a figure is listed by: against a base, its change. @param {Figure} figure */
export const amountOf = ({ now, base }) => now - base;

export const keyLabel = (key) => `[key ${key}]`;

export class Selection {
  #results = new Cache(64);

  /** An address may name what the page lacks; then the default stands in. */
  constructor(wanted) {
    const withId = (choices, id) => choices.find((choice) => choice.id === id);
    this.series = data.series.find(({ name }) => name === wanted.series) ?? data.series[0];
    const { metrics, processes, threads, slices } = this.series;
    this.thread = withId(threads, wanted.thread);
    this.process = withId(processes, this.thread?.process ?? wanted.process);
    const scope = slices[(this.thread ?? this.process)?.slice ?? 0];
    /** Those that this process or thread has. */
    this.metrics = metrics.filter(
      ({ name }) => name in { ...scope.totals, ...scope.holders?.totals },
    );
    const metricNamed = (name) => this.metrics.find((metric) => metric.name === name);
    this.metric = metricNamed(wanted.metric) ?? metricNamed(this.series.metric) ?? this.metrics[0];
    /** Under `retained`, stacks are paths of holders. */
    this.slice = this.metric.name === "retained" ? scope.holders : scope;
    this.tree = trees.get(this.slice, () => new StackTree(this.slice));
    /** As in a frame of --by=key, so that the empty key is not the empty field. */
    this.key = this.slice.keyed && /^\[key .*\]$/.test(wanted.key) ? wanted.key : "";
    this.focus = wanted.focus;
    this.ignore = wanted.ignore;
    this.filtered = Boolean(this.focus || this.ignore || this.key);
    this.byLine = wanted.lines ? wanted.lines === "1" : data.byLine;
    this.keys = this.byLine ? SITE_KEYS : FUNCTION_KEYS;
  }

  /** @template T @param {string} name @param {() => T} compute @returns {T} */
  remember(name, compute) {
    return this.#results.get(name, compute);
  }

  hasColumn(name) {
    return Object.hasOwn(this.slice.columns, name);
  }

  /** By stack: 1 if the filters let it through. */
  #kept() {
    return this.remember("kept", () => {
      const having = (marked) => this.tree.stacksWith(marked);
      const focused = this.focus && having(marksOf(this.focus).marked);
      const ignored = this.ignore && having(marksOf(this.ignore).marked);
      const hasKey = (stack) => !this.key || keyLabel(this.tree.key[stack]) === this.key;
      return new Uint8Array(this.tree.leaf.length).map((_, stack) =>
        Number((!focused || focused[stack]) && !ignored?.[stack] && hasKey(stack)),
      );
    });
  }

  /** A column by stack, after the filters. @param {"now" | "base"} side @returns {Float64Array} */
  values(side, name = this.metric.name) {
    return this.remember(`${side} ${name}`, () => {
      const column = this.slice.columns[name]?.[side];
      if (!column) return new Float64Array(this.tree.leaf.length);
      const values = this.tree.values(column);
      const kept = this.filtered && this.#kept();
      return kept ? values.map((value, stack) => value * kept[stack]) : values;
    });
  }

  /** The sum of the stacks that pass a test. @returns {Figure} */
  sumWhere(test, name = this.metric.name) {
    const sum = (values) =>
      values.reduce((total, value, stack) => total + (test(stack) ? value : 0), 0);
    return {
      now: sum(this.values("now", name)),
      base: compared ? sum(this.values("base", name)) : 0,
    };
  }

  /** Unfiltered it is the recorded one, which is exact even if stacks were sampled. */
  total(name = this.metric.name) {
    if (!this.filtered) return /** @type {Figure} */ (this.slice.totals[name]);
    return this.remember(`total ${name}`, () => this.sumWhere(() => true, name));
  }

  /** What percentages are shares of, as on the command line: the series before any filter. */
  get whole() {
    return this.slice.totals[this.metric.name].whole;
  }

  isFolded(stack) {
    return this.tree.frame[this.tree.leaf[stack]] === FOLDED_FRAME;
  }

  /** How much of the metric lies in folded stacks, before any filter. */
  get foldedTotal() {
    if (!this.slice.folded) return 0;
    const values = this.tree.values(this.slice.columns[this.metric.name].now);
    return values.reduce((sum, value, stack) => sum + (this.isFolded(stack) ? value : 0), 0);
  }

  /** Every frame that the slice's stacks have. @returns {Set<number>} */
  get frames() {
    return this.remember("frames", () => new Set(this.tree.frame));
  }
}

/** @param {import("../state.js").State} wanted */
export function select(wanted) {
  const { series, metric, process, thread, key, focus, ignore, lines } = wanted;
  const name = JSON.stringify([series, metric, process, thread, key, focus, ignore, lines]);
  return selections.get(name, () => new Selection(wanted));
}
