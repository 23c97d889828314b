// The one state, from which everything is drawn. It lives in the address, after the #, so that
// reload, Back and a link that was sent all give the same view. An empty field means the default.

const FIELDS = /** @type {const} */ ([
  "view",
  "series",
  "metric",
  "process",
  "thread",
  "key",
  "search",
  "focus",
  "ignore",
  "lines", // "1" or "0": whether each line of a function stands alone
  "direction", // "up" for the flame graph that starts at the bottom of the stacks
  "zoom", // the frames that lead to the flame graph's top, by number
  "function", // the name of the one that was picked
  "sort", // a column of the view's main table, with "-" before it for rising order
  "only", // against a base: "more" or "less"
  "from", // two moments, by number
  "to",
  "theme",
]);

/** @typedef {Record<(typeof FIELDS)[number], string>} State */

/** @returns {State} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return /** @type {State} */ (
    Object.fromEntries(FIELDS.map((field) => [field, given.get(field) ?? ""]))
  );
}

export let state = readAddress();
let onStateChange = () => {};

/**
 * The address of the present view with some fields changed, for a link.
 * @param {Partial<State>} change
 */
export function addressOf(change) {
  const next = { ...state, ...change };
  const set = FIELDS.filter((field) => next[field]).map((field) => [field, next[field]]);
  return `#${new URLSearchParams(set)}`;
}

/**
 * `replace` leaves no step for Back, as for each letter of a search.
 * @param {Partial<State>} change
 */
export function go(change, { replace = false } = {}) {
  const address = addressOf(change);
  if (address === addressOf({})) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  state = { ...state, ...change };
  onStateChange();
}

/** @param {() => void} draw */
export function followAddress(draw) {
  const read = () => {
    state = readAddress();
    draw();
  };
  onStateChange = draw;
  addEventListener("popstate", read);
  // Coming back from another page, a browser may refill the controls by itself.
  addEventListener("pageshow", read);
  read();
}
