// A card of the summary: a headline figure that leads to its view, and the lines behind it.

import { changeClass, describeChange } from "../format.js";
import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { SITE_KEYS, allFrames, sourceLine } from "../model/frames.js";
import { frameOfSite, rowsOf } from "../model/function_table.js";
import { amountOf } from "../model/selection.js";
import { Amount, Value, isTotalEstimated } from "./figures.js";
import { Link, NamedFrame } from "./links.js";

export const TOP_LINES = 3;

/** A finding is of the whole series, so its links lift whatever narrows a view. */
export const UNFILTERED = {
  ...{ focus: "", ignore: "", key: "", search: "", zoom: "" },
  ...{ sort: "", only: "", function: "", from: "", to: "" },
};

/** Each of `lines` has a `figure`, and a `frame` or else a `label`. A frame leads to `linesTo`. */
export function Finding({ name, title, to, figure, remark, lines, linesTo = to, urgent = false }) {
  const named = ({ frame, place }) => {
    const text = sourceLine(allFrames[frame]);
    return html`
      <${NamedFrame} frame=${frame} place=${place} to=${{ ...UNFILTERED, ...linesTo }} />
      ${text && html`<code class="line-text">${text}</code>`}
    `;
  };
  const item = (line) => html`
    <li>
      <span class="number">${line.figure}</span>
      ${line.label ? html`<div class="named">${line.label}</div>` : named(line)}
    </li>
  `;
  return html`
    <li class=${urgent ? "finding urgent" : "finding"} data-finding=${name}>
      <h3>
        <${Link} to=${{ ...UNFILTERED, ...to }}>
          <span>${title}</span> <span class="figure">${figure}</span>
        <//>
      </h3>
      ${remark && html`<p class="muted">${remark}</p>`}
      <ol class="top-lines">
        ${lines.slice(0, TOP_LINES).map(item)}
      </ol>
    </li>
  `;
}

/** A metric's total, and the lines with the most of it. */
export function MetricFinding({ selection, view, remark, urgent = false }) {
  const { series, metric } = selection;
  const to = { view, series: series.name, metric: metric.name };
  const total = selection.total();
  const lines = [...rowsOf(selection, SITE_KEYS).values()]
    .filter(({ flat }) => amountOf(flat) !== 0)
    .slice(0, TOP_LINES)
    .map(({ key, flat }) => ({
      frame: key,
      place: frameOfSite(selection, key),
      figure: html`<${Amount} selection=${selection} figure=${flat} />`,
    }));
  const change = html`
    <span class=${`change ${changeClass(amountOf(total))}`}>
      ${describeChange(total, metric.unit)}
    </span>
  `;
  const figure = html`
    <${Value}
      value=${total.now}
      unit=${metric.unit}
      estimated=${isTotalEstimated(selection, metric.name)}
    />
    ${compared && [" ", change]}
  `;
  // Beside a list of stacks, a function's source is in sight at once.
  const linesTo = { ...to, view: view === "flame" ? "stacks" : view };
  return html`
    <${Finding}
      name=${metric.name}
      title=${metric.title}
      ...${{ to, figure, remark, lines, linesTo, urgent }}
    />
  `;
}
