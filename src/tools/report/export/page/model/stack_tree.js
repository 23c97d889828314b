// The stacks of one slice of the profile, as a tree of frames.

import { Cache } from "./cache.js";
import { data, numbersAt } from "./data.js";

/** @typedef {"charged" | "leaf"} StackEnd */

/**
 * Nodes are numbered in preorder, so those beneath node n are n + 1 to end[n] - 1. Node 0 is the
 * root. A stack ends at its `leaf`, the probed function; its flat share goes to its `charged` node.
 */
export class StackTree {
  #columns = new Cache();

  constructor({ at, nodeCount, endCount, keyed }) {
    this.parent = new Int32Array(nodeCount);
    this.frame = new Int32Array(nodeCount);
    this.end = new Int32Array(nodeCount).fill(nodeCount);
    this.leaf = new Int32Array(endCount);
    this.charged = new Int32Array(endCount);
    /** @type {string[]} By stack, in a series that has keys. */
    this.key = [];
    this.#read(numbersAt(at));
    if (keyed) this.#splitByKey(keyed);
  }

  #splitByKey({ at, count }) {
    const next = numbersAt(at);
    const ends = new Int32Array(count);
    for (let stack = 0; stack < count; stack++) {
      ends[stack] = next();
      this.key.push(data.texts[next()]);
    }
    this.leaf = ends.map((end) => this.leaf[end]);
    this.charged = ends.map((end) => this.charged[end]);
  }

  #read(next) {
    const { parent, frame, end } = this;
    for (let node = 1, stack = 0; node < parent.length; node++) {
      let above = node - 1;
      for (let closed = next(); closed > 0; closed--, above = parent[above]) end[above] = node;
      parent[node] = above;
      frame[node] = next();
      let rise = next();
      if (rise < 0) continue;
      for (above = node; rise > 0; rise--) above = parent[above];
      this.leaf[stack] = node;
      this.charged[stack++] = above;
    }
  }

  /** A column's value for each stack. @returns {Float64Array} */
  values({ at }) {
    return this.#columns.get(at, () => {
      const next = numbersAt(at);
      return new Float64Array(this.leaf.length).map(() => next());
    });
  }

  /** By node: the sum of the stacks that end there. @param {StackEnd} end */
  ownSums(values, end) {
    const sums = new Float64Array(this.parent.length);
    const nodes = this[end];
    for (let stack = 0; stack < nodes.length; stack++) sums[nodes[stack]] += values[stack];
    return sums;
  }

  /** The same, with everything beneath each node. @param {StackEnd} end */
  sums(values, end) {
    const sums = this.ownSums(values, end);
    for (let node = sums.length - 1; node > 0; node--) sums[this.parent[node]] += sums[node];
    return sums;
  }

  /** By stack: 1 if it has a frame that is marked. @param {Uint8Array} marked */
  stacksWith(marked) {
    const { parent, frame } = this;
    const found = new Uint8Array(parent.length);
    for (let node = 1; node < found.length; node++)
      found[node] = found[parent[node]] | marked[frame[node]];
    return new Uint8Array(this.leaf.length).map((_, stack) => found[this.leaf[stack]]);
  }

  /** The frames from a node out to the outermost caller. @returns {number[]} */
  path(node) {
    const frames = [];
    for (; node !== 0; node = this.parent[node]) frames.push(this.frame[node]);
    return frames;
  }

  /** By stack: a number that stacks share if their frames have the same keys. */
  mergedStacks(keys) {
    const merged = new Int32Array(this.parent.length);
    const firsts = new Map();
    for (let node = 1; node < merged.length; node++) {
      const place = merged[this.parent[node]] * keys.length + keys[this.frame[node]];
      if (!firsts.has(place)) firsts.set(place, node);
      merged[node] = firsts.get(place);
    }
    return this.leaf.map((node) => merged[node]);
  }
}
