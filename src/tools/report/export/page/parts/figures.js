// Single figures, and the columns of tables that hold them.

import { changeClass, describeChange, formatChange, formatShare, formatValue } from "../format.js";
import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { amountOf } from "../model/selection.js";

const EXACT_UNITS = { bytes: " bytes", nanoseconds: " ns" };

/** As on the command line, an estimate is marked with ~. */
export function Value({ value, unit = "count", estimated = false, signed = false }) {
  const text = (signed ? formatChange : formatValue)(value, /** @type {any} */ (unit));
  const exact = unit in EXACT_UNITS ? formatValue(value) + EXACT_UNITS[unit] : null;
  return html`
    <data value=${String(value)} title=${exact} class=${signed ? changeClass(value) : null}>
      ${estimated && value !== 0 ? `~${text}` : text}
    </data>
  `;
}

/** A figure of the selection's metric; against a base, its change. */
export function Amount({ selection, figure }) {
  const { metric, slice } = selection;
  return html`
    <${Value}
      value=${amountOf(figure)}
      unit=${metric.unit}
      estimated=${slice.estimated}
      signed=${compared}
    />
  `;
}

/** A figure, and then its share of the whole, or its change. */
export function AmountInWords({ selection, figure, estimated = selection.slice.estimated }) {
  const { unit } = selection.metric;
  const change = html`
    <span class=${changeClass(amountOf(figure))} data-change=${amountOf(figure)}>
      ${describeChange(figure, unit)}
    </span>
  `;
  return html`
    <${Value} value=${figure.now} unit=${unit} estimated=${estimated} />
    ${compared ? [", ", change] : ` (${formatShare(figure.now, selection.whole)})`}
  `;
}

/** Whether the selection's total of a metric comes from sampling. */
export function isTotalEstimated({ slice, filtered }, name) {
  const isExact = ["count", "bytes"].includes(name) && !filtered && !slice.totalsEstimated;
  return slice.estimated && !isExact;
}

/** `value` gives a row's number, or undefined for none. The rest is as for Value and Table. */
export function numberColumn(id, title, value, options = {}) {
  const { unit, estimated, signed, className = "", help } = /** @type {any} */ (options);
  const cell = (row) =>
    value(row) === undefined
      ? "-"
      : html`<${Value} value=${value(row)} unit=${unit} estimated=${estimated} signed=${signed} />`;
  return { id, title, help, value, cell, className: `number ${className}` };
}

const Bar = ({ part, whole, signed = false }) => html`
  <span
    class=${`bar ${signed ? changeClass(part) : ""}`}
    style=${{ width: `${Math.min(100, (100 * Math.abs(part)) / (Math.abs(whole) || 1))}%` }}
  />
`;

export function shareColumn(id, title, value, whole) {
  const cell = (row) => html`
    <${Bar} part=${value(row)} whole=${whole} /><span>${formatShare(value(row), whole)}</span>
  `;
  return { id, title, value, cell, className: "number share optional" };
}

/** The bars of a histogram, the longest of which fills the column. */
export function barColumn(rows, value, signed = false) {
  const whole = rows.reduce((most, row) => Math.max(most, Math.abs(value(row))), 0);
  const cell = (row) =>
    value(row) !== 0 && html`<${Bar} part=${value(row)} whole=${whole} signed=${signed} />`;
  return { id: "bar", title: html`<span class="unseen">bar</span>`, cell, className: "bars" };
}

/** Two columns: the figure and its share; or against a base, its change and the figure. */
export function figureColumns(selection, id, title, figure, more = {}) {
  const { help, whole = selection.whole } = /** @type {{help?: string, whole?: number}} */ (more);
  const options = { unit: selection.metric.unit, estimated: selection.slice.estimated, help };
  const now = (row) => figure(row).now;
  if (!compared) {
    return [numberColumn(id, title, now, options), shareColumn(`${id}-share`, "%", now, whole)];
  }
  return [
    numberColumn(id, `Δ ${title}`, (row) => amountOf(figure(row)), { ...options, signed: true }),
    numberColumn(`${id}-now`, "now", now, { ...options, className: "optional" }),
  ];
}

/** What flat and cum mean for the selection's metric. */
export function figureTitles({ series, metric }) {
  if (series.kind === "calls" && metric.name === "count") {
    return {
      flat: ["calls made", "Calls that the function itself made"],
      cum: ["with callees", "Calls that it made, and that everything beneath it made"],
    };
  }
  if (metric.name === "retained") {
    return {
      flat: ["self", "The blocks that it allocated"],
      cum: ["retained", "Those, and all that would be lost without them"],
    };
  }
  if (metric.name === "time") {
    return {
      flat:
        series.everyFunction || series.kind === "samples"
          ? ["self time", "Time in the function itself"]
          : ["in its calls", "Time in the probed functions that it called itself"],
      cum: ["total time", "Time in the function and in everything that it calls"],
    };
  }
  return {
    flat: ["flat", "Charged to the function itself"],
    cum: ["cum", "All stacks that have the function"],
  };
}
