// A heap's live bytes by stack at moments of the run, and the change between two of them.

import { data, numbersAt } from "./data.js";
import { SITE_KEYS } from "./frames.js";

/** @typedef {import("./selection.js").Selection} Selection */

/** Their times. The first is the start, and the last the end. @param {Selection} selection */
export const momentsOf = ({ slice }) => [0, ...slice.history.moments, data.duration];

/** The number of the moment that is nearest to a time. */
export function nearestMoment(moments, ns) {
  const distances = moments.map((moment) => Math.abs(moment - ns));
  return distances.indexOf(Math.min(...distances));
}

/** Live bytes by stack, and the `rest`: those of the stacks too small to be followed. */
function liveAt(selection, moment) {
  const { history } = selection.slice;
  if (moment > history.moments.length) return { live: selection.values("now", "live"), rest: 0 };
  const next = numbersAt(history.at);
  const result = { live: new Float64Array(selection.tree.leaf.length), rest: 0 };
  for (let row = 0; row < history.count; row++) {
    const stack = next();
    const bytes = [0, ...history.moments.map(() => next())][moment];
    if (stack < 0) result.rest += bytes;
    else result.live[stack] += bytes;
  }
  return result;
}

/**
 * As with --since and --at. In each figure `base` is the earlier moment's, and `now` the later's.
 * @param {Selection} selection
 */
export function growthBetween(selection, from, to) {
  return selection.remember(`growth ${from} ${to}`, () => {
    const { tree } = selection;
    const [before, after] = [liveAt(selection, from), liveAt(selection, to)];
    const rest = { base: before.rest, now: after.rest };
    const total = { ...rest };
    const [lines, stacks] = [new Map(), new Map()];
    tree.charged.forEach((node, stack) => {
      if (before.live[stack] === 0 && after.live[stack] === 0) return;
      const key = SITE_KEYS[tree.frame[node]];
      if (!lines.has(key)) lines.set(key, { key, base: 0, now: 0 });
      if (!stacks.has(node)) stacks.set(node, { node, base: 0, now: 0 });
      for (const figure of [total, lines.get(key), stacks.get(node)]) {
        figure.base += before.live[stack];
        figure.now += after.live[stack];
      }
    });
    const changed = (rows) =>
      [...rows.values()]
        .filter(({ now, base }) => now !== base)
        .sort((a, b) => b.now - b.base - (a.now - a.base));
    return { total, rest, lines: changed(lines), stacks: changed(stacks) };
  });
}
