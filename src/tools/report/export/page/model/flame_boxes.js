// The boxes of a flame graph. A box finds its children only when it is asked for them.

import { compared } from "./data.js";
import { ROOT_FRAME, allFrames } from "./frames.js";

/** @typedef {import("./selection.js").Selection} Selection */

/**
 * A box merges parts: top down they are nodes, and bottom up they are stacks, each at one of its
 * nodes. `walk` has their figures, and visits the parts that follow from one.
 */
export class Box {
  now = 0;
  base = 0;
  width = 0;
  /** @type {number[]} */ parts = [];
  /** @type {number[]} */ nodes = [];
  /** @type {Box[] | undefined} */ #children;

  /** @param {Box | null} parent */
  constructor(walk, key, parent) {
    this.walk = walk;
    this.key = key;
    this.parent = parent;
  }

  add(part, node) {
    this.parts.push(part);
    this.nodes.push(node);
    this.now += this.walk.now[part];
    this.base += this.walk.base[part];
    this.width += this.walk.width[part];
  }

  /** Widest first. */
  get children() {
    if (this.#children) return this.#children;
    const { tree, keys, now, base, width, follow } = this.walk;
    const boxes = new Map();
    const visit = (part, node) => {
      if (width[part] === 0 && now[part] === 0 && base[part] === 0) return;
      const key = keys[tree.frame[node]];
      if (!boxes.has(key)) boxes.set(key, new Box(this.walk, key, this));
      boxes.get(key).add(part, node);
    };
    this.parts.forEach((part, index) => follow(part, this.nodes[index], visit));
    this.#children = [...boxes.values()].sort((a, b) => b.width - a.width || a.key - b.key);
    return this.#children;
  }

  /** From the root to this box. @returns {Box[]} */
  get path() {
    const boxes = [];
    for (let box = /** @type {Box} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** The frames that it merges, heaviest first. */
  get frames() {
    const widths = new Map();
    this.parts.forEach((part, index) => {
      const frame = this.walk.tree.frame[this.nodes[index]];
      widths.set(frame, (widths.get(frame) ?? 0) + this.walk.width[part]);
    });
    return [...widths].sort((a, b) => b[1] - a[1]).map(([frame]) => allFrames[frame]);
  }

  /** The share of its width that has a marked frame anywhere, even one too narrow to draw. */
  markedShare(marked) {
    if (this.walk.marked !== marked) {
      const found = this.walk.tree.stacksWith(marked);
      const widths = this.walk.stackWidths.map((width, stack) => width * found[stack]);
      Object.assign(this.walk, { marked, markedWidth: this.walk.byPart(widths) });
    }
    return this.parts.reduce((sum, part) => sum + this.walk.markedWidth[part], 0) / this.width;
  }

  hasMarked(marked) {
    return this.nodes.some((node) => marked[this.walk.tree.frame[node]]);
  }
}

/**
 * Against a base, a stack is as wide as it was in either profile, so one that vanished still shows.
 * Stacks that are drawn as one are compared as one, since lines move between builds.
 * @param {Selection} selection
 */
function stackWidths(selection) {
  const now = selection.values("now");
  if (!compared) return now.map((value) => Math.max(value, 0));
  const base = selection.values("base");
  const merged = selection.tree.mergedStacks(selection.keys);
  const [nowSums, baseSums] = [now, base].map((values) => {
    const sums = new Float64Array(selection.tree.parent.length);
    values.forEach((value, stack) => (sums[merged[stack]] += value));
    return sums;
  });
  return now.map((value, stack) =>
    Math.max(nowSums[merged[stack]] >= baseSums[merged[stack]] ? value : base[stack], 0),
  );
}

/** `byPart` turns figures by stack into figures by part. @param {Selection} selection */
function rootBox(selection, byPart, follow) {
  const { tree, keys } = selection;
  const widths = stackWidths(selection);
  const [now, base, width] = [selection.values("now"), selection.values("base"), widths].map(
    byPart,
  );
  const walk = { tree, keys, now, base, width, stackWidths: widths, byPart, follow };
  return new Box(walk, ROOT_FRAME, null);
}

/** @param {Selection} selection */
function topDown(selection) {
  const { tree } = selection;
  const follow = (_, node, visit) => {
    for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) visit(child, child);
  };
  const root = rootBox(selection, (values) => tree.sums(values, "leaf"), follow);
  root.add(0, 0);
  return root;
}

/**
 * It starts at the probed function. An allocator is passed over for the function that is charged,
 * unless it stands for a type, as in Ruby's heap: such a frame is in no module.
 * @param {Selection} selection
 */
function bottomUp(selection) {
  const { tree, series } = selection;
  const first = (stack) =>
    series.kind === "heap" && allFrames[tree.frame[tree.leaf[stack]]].module !== ""
      ? tree.charged[stack]
      : tree.leaf[stack];
  const follow = (stack, node, visit) => {
    const next = node === 0 ? first(stack) : tree.parent[node];
    if (next !== 0) visit(stack, next);
  };
  const root = rootBox(selection, (values) => values, follow);
  for (let stack = 0; stack < tree.leaf.length; stack++) root.add(stack, 0);
  return root;
}

/** @param {Selection} selection @returns {Box} */
export const flameRoot = (selection, upward) =>
  selection.remember(`flame ${upward}`, () => (upward ? bottomUp : topDown)(selection));

/** The box as the address has it. @param {Box} box */
export const zoomOf = (box) =>
  box.path
    .slice(1)
    .map(({ key }) => key.toString(36))
    .join(".");

/** The box that `zoom` names, or as near to it as this graph goes. @param {Box} root */
export function zoomedBox(root, zoom) {
  let box = root;
  for (const word of zoom.split(".")) {
    const next = box.children.find(({ key }) => key === parseInt(word, 36));
    if (!next) break;
    box = next;
  }
  return box;
}
