// Figures as text, with the digits that the command line prints.

/** @typedef {"count" | "bytes" | "nanoseconds"} Unit */

const SCALES = {
  bytes: { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] },
  nanoseconds: { step: 1000, names: ["ns", "µs", "ms", "s"] },
};
const GROUPED = new Intl.NumberFormat("en");

/** As printf, which takes an exact half to the even digit, where toFixed takes it up. */
function fixed(number, decimals) {
  const exact = number.toFixed(decimals + 25);
  const evenHalf = /[02468]\.?50{24}$/.test(exact);
  return (evenHalf ? Number(exact.slice(0, -25)) : number).toFixed(decimals);
}

/** @param {number} value @param {Unit} unit */
export function formatValue(value, unit = "count") {
  if (unit === "count") return GROUPED.format(Math.round(value) || 0);
  const { step, names } = SCALES[unit];
  let size = Math.abs(value);
  let rank = 0;
  for (; size >= step - 0.5 && rank < names.length - 1; rank++) size /= step;
  const decimals = rank === 0 || size >= 99.95 ? 0 : size < 9.995 ? 2 : 1;
  return `${value < 0 ? "-" : ""}${fixed(size, decimals)} ${names[rank]}`;
}

/** For a limit or a tick, which is round: "4 KiB", not "4.00 KiB". @param {Unit} unit */
export function formatRound(value, unit) {
  if (unit === "count") return new Intl.NumberFormat("en", { notation: "compact" }).format(value);
  return formatValue(value, unit).replace(/\.0+ |(\.\d)0 /, "$1 ");
}

/** @param {Unit} unit */
export const formatChange = (change, unit) => (change > 0 ? "+" : "") + formatValue(change, unit);

export const formatShare = (part, whole) =>
  whole ? `${fixed((100 * part) / Math.abs(whole), 1)}%` : "-";

export const plural = (count, one, many = `${one}s`) =>
  `${formatValue(count)} ${count === 1 ? one : many}`;

/** @param {{now: number, base: number}} figure @param {Unit} unit */
export function describeChange({ now, base }, unit) {
  if (now === base) return "no change";
  const relative = base ? `${now > base ? "+" : ""}${formatShare(now - base, base)}` : "new";
  return `${formatChange(now - base, unit)} (${relative})`;
}

export const changeClass = (change) => (change > 0 ? "more" : change < 0 ? "less" : "");

/** Takes out the middle. */
export function shorten(text, limit) {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  return `${text.slice(0, half)}…${text.slice(1 - half)}`;
}

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
