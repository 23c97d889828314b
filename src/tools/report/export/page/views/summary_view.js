// What the page opens on: the warnings, and for each series its findings. Each leads to its view.

import { changeClass, describeChange, formatValue, plural } from "../format.js";
import { html } from "../libraries.js";
import { compared, data } from "../model/data.js";
import { SITE_KEYS, allFrames, sourceLine } from "../model/frames.js";
import { rowsOf } from "../model/function_table.js";
import { amountOf, select } from "../model/selection.js";
import { omissionsOf } from "../parts/caveats.js";
import { Section } from "../parts/controls.js";
import { Amount, Value, isTotalEstimated } from "../parts/figures.js";
import { Link, NamedFrame } from "../parts/links.js";
import { state } from "../state.js";

const TOP_LINES = 3;
/** A finding shows the whole series, so its link lifts whatever narrows a view. */
const UNFILTERED = { focus: "", ignore: "", key: "", search: "", zoom: "", sort: "", only: "" };

/** The metrics that make a finding, the most urgent first, with their view and their meaning. */
const FINDINGS = {
  live: ["stacks", data.running ? "Not freed so far." : "Never freed: a leak, or kept on purpose."],
  peak: ["flame", "Live when the heap was at its largest."],
  time: ["flame", ""],
  samples: ["flame", ""],
  count: ["flame", ""],
  bytes: ["flame", ""],
  temporary: ["flame", "Freed before the thread's next allocation."],
};

/** `figure` is the headline, and `children` what lies behind it. */
export function Finding({ name, title, to, figure, remark, children }) {
  return html`
    <li class="finding" data-finding=${name}>
      <h3>
        <${Link} to=${{ ...UNFILTERED, function: "", ...to }}>
          <span>${title}</span> <span class="figure">${figure}</span>
        <//>
      </h3>
      ${remark && html`<p class="muted">${remark}</p>`} ${children}
    </li>
  `;
}

/** Each of `lines` has a `frame` and a `figure`. */
export function TopLines({ lines, to }) {
  const item = ({ frame, figure }) => {
    const text = sourceLine(allFrames[frame]);
    return html`
      <li>
        <span class="number">${figure}</span>
        <${NamedFrame} frame=${frame} to=${{ ...UNFILTERED, ...to }} />
        ${text && html`<code class="line-text">${text}</code>`}
      </li>
    `;
  };
  return html`<ol class="top-lines">${lines.slice(0, TOP_LINES).map(item)}</ol>`;
}

function MetricFinding({ selection }) {
  const { series, metric, slice } = selection;
  const [view, meaning] = FINDINGS[metric.name];
  const to = { view, series: series.name, metric: metric.name };
  const total = selection.total();
  const lines = [...rowsOf(selection, SITE_KEYS).values()]
    .filter(({ flat }) => amountOf(flat) !== 0)
    .slice(0, TOP_LINES)
    .map(({ key, flat }) => ({
      frame: key,
      figure: html`<${Amount} selection=${selection} figure=${flat} />`,
    }));
  const remarks = [
    metric.name === "live" && `In ${plural(slice.totals.live_count.now, "block")}.`,
    metric.name === "samples" &&
      series.unsampled > 0 &&
      `${formatValue(series.unsampled)} more went unsampled.`,
    meaning,
  ];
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
  return html`
    <${Finding}
      name=${metric.name}
      title=${metric.title}
      to=${to}
      figure=${figure}
      remark=${remarks.filter(Boolean).join(" ")}
    >
      <${TopLines} lines=${lines} to=${{ ...to, view: view === "flame" ? "stacks" : view }} />
    <//>
  `;
}

const SERIES_TITLES = {
  heap: (name) => `Heap ${name}`,
  calls: () => "Calls",
  samples: (name) => `Timer ${name}`,
};

function SeriesFindings({ series, index, scope }) {
  const selections = Object.keys(FINDINGS)
    .filter((name) => series.metrics.some((metric) => metric.name === name))
    .map((metric) => select({ ...state, ...UNFILTERED, series: series.name, metric }));
  const { process, thread } = selections[0];
  const remarks = new Set([
    ...selections.flatMap(({ slice, metric }) => slice.totals[metric.name].remarks),
    series.kind === "heap" && series.lacksLive && `No live bytes: ${series.lacksLive}.`,
    ...omissionsOf(selections[0]),
  ]);
  const isElsewhere = process?.id !== scope.process?.id || thread?.id !== scope.thread?.id;
  const title = SERIES_TITLES[series.kind](series.name);
  return html`
    <${Section}
      id=${`series-${index}`}
      title=${isElsewhere ? `${title}, in ${process?.name ?? "all processes"}` : title}
      className="bare"
    >
      <ul class="findings">
        ${selections.map((selection) => html`<${MetricFinding} selection=${selection} />`)}
      </ul>
      <ul class="remarks muted">
        ${[...remarks].filter(Boolean).map((text) => html`<li>${text}</li>`)}
      </ul>
    <//>
  `;
}

function Summary({ selection }) {
  const warnings = [
    ...data.warnings,
    data.seriesLeftOut > 0 &&
      `The page leaves out some series. One made with --series=NAME has any.`,
  ].filter(Boolean);
  return html`
    ${
      warnings.length > 0 &&
      html`
      <${Section} id="warned" title=${plural(warnings.length, "warning")} className="warned">
        <ul id="warnings" tabindex=${warnings.length > 3 ? 0 : null}>
          ${warnings.map((text) => html`<li>${text}</li>`)}
        </ul>
      <//>
    `
    }
    ${data.series.map(
      (series, index) =>
        html`<${SeriesFindings} series=${series} index=${index} scope=${selection} />`,
    )}
  `;
}

export const summaryView = {
  name: "summary",
  title: "Summary",
  controls: ["process", "thread"],
  Body: Summary,
};
