// Figures and names as text, and the few ways in which the page makes elements.

const byId = (id) => document.getElementById(id);

/** Names come from the profiled program, so `text` never passes through the HTML parser. */
function element(tag, className = "", text = "") {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.textContent = text;
  return made;
}

/** Cuts a flat array into rows of `width` numbers, and maps each. */
function rowsOf(numbers, width, make) {
  return d3.range(0, numbers.length, width).map((at) => make(...numbers.slice(at, at + width)));
}

function shorten(text, limit) {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  return `${text.slice(0, half)}…${text.slice(1 - half)}`;
}

const SCALES = {
  bytes: { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB", "PiB"] },
  nanoseconds: { step: 1000, names: ["ns", "µs", "ms", "s"] },
};
const WHOLE = new Intl.NumberFormat("en");
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

function formatValue(value, unit = "count") {
  const scale = SCALES[unit];
  if (!scale) return WHOLE.format(Math.round(value));
  let rank = 0;
  while (Math.abs(value) >= scale.step && rank < scale.names.length - 1) {
    value /= scale.step;
    rank++;
  }
  return `${ROUNDED.format(value)} ${scale.names[rank]}`;
}

const formatChange = (change, unit) => (change > 0 ? "+" : "") + formatValue(change, unit);
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const changeClass = (change) => (change > 0 ? "more" : change < 0 ? "less" : "");
const plural = (count, one, many = `${one}s`) =>
  `${formatValue(count)} ${count === 1 ? one : many}`;

function describeChange(now, base, unit) {
  if (now === base) return "no change";
  const relative = base ? `${now > base ? "+" : ""}${formatShare(now - base, base)}` : "new";
  return `${formatChange(now - base, unit)} (${relative})`;
}

/** A test for names: the text as typed, or as a regular expression if it is one. */
function nameMatcher(term) {
  const lowered = term.toLowerCase();
  const literal = (name) => name.toLowerCase().includes(lowered);
  try {
    const pattern = new RegExp(term, "i");
    return (name) => literal(name) || pattern.test(name);
  } catch {
    return literal;
  }
}

function showTip(event, title, lines) {
  const tip = byId("tip");
  tip.replaceChildren(element("h3", "", shorten(title, 600)));
  tip.append(...lines.filter(Boolean).map((line) => element("div", "", shorten(line, 300))));
  tip.hidden = false;
  const left = Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24);
  const fitsBelow = event.clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(left, 0)}px`;
  tip.style.top = `${fitsBelow ? event.clientY + 16 : event.clientY - 8 - tip.offsetHeight}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}
