// What a reader must know before trusting the figures in a view.

import { formatValue, plural } from "../format.js";
import { html } from "../libraries.js";
import { data } from "../model/data.js";
import { Link } from "./links.js";

/** What the page itself leaves out of a selection. */
export function omissionsOf(selection) {
  const { series, slice, metric } = selection;
  const more = (listed, count, option, one, many = undefined) =>
    count > listed.length &&
    `Not in the selector: ${plural(count - listed.length, one, many)}. ` +
      `A page made with ${option}=ID shows any.`;
  const folded = selection.foldedTotal;
  const tables = slice.columns[metric.name].now.tables?.whole
    ? "Tables, callers and callees count them all."
    : "The figures in tables count them all, but the lightest rows are left out.";
  const filters = "The filters here cannot see into them; a page made with --focus can.";
  return [
    more(series.processes, series.processCount, "--process", "process", "processes"),
    more(series.threads, series.threadCount, "--thread", "thread"),
    folded !== 0 &&
      `To bound the page's size, light stacks end early, in [folded]: ` +
        `${formatValue(folded, metric.unit)} in all. ${selection.filtered ? filters : tables}`,
  ].filter(Boolean);
}

export function Caveats({ view, selection }) {
  const texts = view.controls.includes("series")
    ? [...selection.slice.totals[selection.metric.name].remarks, ...omissionsOf(selection)]
    : [];
  const warnings = data.warnings.length;
  if (texts.length + warnings === 0) return null;
  return html`
    <p id="caveats" class="muted">
      ${
        warnings > 0 &&
        html`<${Link} to=${{ view: "" }} class="warning">${plural(warnings, "warning")}<//>`
      }
      ${` ${texts.join(" · ")}`}
    </p>
  `;
}
