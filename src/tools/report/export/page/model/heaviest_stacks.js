// A selection's stacks with their lines, each up to the frame that is charged.

import { amountOf, marksOf } from "./selection.js";

/**
 * Heaviest first. With a search term, only those that match.
 * @param {import("./selection.js").Selection} selection
 * @returns {{node: number, now: number, base: number}[]}
 */
export function heaviestStacks(selection, term) {
  return selection.remember(`stacks ${term}`, () => {
    const { tree, series } = selection;
    const found = term && tree.stacksWith(marksOf(term).marked);
    const [now, base] = [selection.values("now"), selection.values("base")];
    const ends = series.kind === "heap" ? tree.charged : tree.leaf;
    const stacks = new Map();
    ends.forEach((node, stack) => {
      if (found && !found[stack]) return;
      if (!stacks.has(node)) stacks.set(node, { node, now: 0, base: 0 });
      stacks.get(node).now += now[stack];
      stacks.get(node).base += base[stack];
    });
    return [...stacks.values()]
      .filter((stack) => amountOf(stack) !== 0)
      .sort((a, b) => Math.abs(amountOf(b)) - Math.abs(amountOf(a)));
  });
}
