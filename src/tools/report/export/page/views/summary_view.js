// What the page opens on: the warnings, and for each series its findings. Each leads to its view.

import { plural } from "../format.js";
import { html } from "../libraries.js";
import { data } from "../model/data.js";
import { select } from "../model/selection.js";
import { omissionsOf } from "../parts/caveats.js";
import { Section } from "../parts/controls.js";
import { MetricFinding, UNFILTERED } from "../parts/finding.js";
import { describeRise } from "../parts/growth.js";
import { state } from "../state.js";
import { HoldersFinding } from "./holders_view.js";
import { KeysFinding } from "./keys_view.js";
import { LatencyFinding } from "./latency_view.js";
import { LostFinding } from "./leaks_view.js";
import { ResidentFinding, residentView } from "./resident_view.js";

const ofMetric = (name, view, describe = undefined) => ({
  metric: name,
  Card: ({ selection }) =>
    html`<${MetricFinding} selection=${selection} view=${view} remark=${describe?.(selection)} />`,
});

function describeLive({ slice }) {
  const blocks = `In ${plural(slice.totals.live_count.now, "block")}.`;
  if (slice.leaks) return `${blocks} Not freed: lost, or still reachable.`;
  return `${blocks} Not freed: a leak, or kept on purpose. A run with --scan tells which.`;
}

const describeUnsampled = ({ series }) =>
  series.unsampled > 0 ? `${plural(series.unsampled, "more period")} went unsampled.` : "";

/**
 * The most urgent first. One is shown if the series has its `metric` and `suits` it.
 * @type {{metric?: string, suits?: (series: any) => boolean, Card: Function}[]}
 */
const FINDINGS = [
  { metric: "lost", Card: LostFinding },
  ofMetric("growth", "timeline", describeRise),
  ofMetric("live", "stacks", describeLive),
  { ...ofMetric("live_count", "stacks"), suits: (series) => series.holdsDescriptors },
  ofMetric("peak", "flame"),
  { metric: "retained", Card: HoldersFinding },
  { metric: "live", Card: ResidentFinding, suits: residentView.suits },
  { metric: "time", Card: LatencyFinding },
  { Card: KeysFinding, suits: (series) => series.hasKeys },
  ofMetric("time", "flame"),
  ofMetric("samples", "flame", describeUnsampled),
  ofMetric("count", "flame"),
  ofMetric("bytes", "flame"),
  ofMetric("temporary", "flame", () => "Freed before the thread's next allocation."),
];

const SERIES_TITLES = {
  heap: (name) => `Heap ${name}`,
  calls: () => "Calls",
  samples: (name) => `Timer ${name}`,
};

/** A remark that each metric has, with a figure of its own, is given for the first. */
function remarksOf(selections) {
  const wording = (text) => text.replace(/\d[\d.,]*(%|[KMGT]?i?B)?/g, "#");
  const remarks = [];
  for (const { slice, metric } of selections) {
    const given = new Set(remarks.map(wording));
    remarks.push(...slice.totals[metric.name].remarks.filter((text) => !given.has(wording(text))));
  }
  return remarks;
}

function SeriesFindings({ series, index, scope }) {
  const selectMetric = (metric) => select({ ...state, ...UNFILTERED, series: series.name, metric });
  const usual = selectMetric("");
  const has = (metric) => !metric || usual.metrics.some(({ name }) => name === metric);
  const findings = FINDINGS.filter(({ metric, suits }) => has(metric) && (suits?.(series) ?? true));
  const selections = findings.map(({ metric = "" }) => selectMetric(metric));
  const { process, thread } = usual;
  const remarks = new Set([
    ...remarksOf([usual, ...selections]),
    series.kind === "heap" && series.lacksLive && `No live bytes: ${series.lacksLive}.`,
    ...omissionsOf(usual),
  ]);
  // A heap that stayed empty, as mmap often does, needs no row of zeros.
  if (series !== data.series[0] && usual.total().now === 0 && usual.total().base === 0) return null;
  const isElsewhere = process?.id !== scope.process?.id || thread?.id !== scope.thread?.id;
  const title = SERIES_TITLES[series.kind](series.name);
  return html`
    <${Section}
      id=${`series-${index}`}
      title=${isElsewhere ? `${title}, in ${process?.name ?? "all processes"}` : title}
      className="bare"
    >
      <ul class="findings">
        ${findings.map(({ Card }, i) => html`<${Card} selection=${selections[i]} />`)}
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
  const hasLeak = (series) => Number(series.slices[0].totals.lost?.now > 0);
  const ordered = [...data.series].sort((a, b) => hasLeak(b) - hasLeak(a));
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
    ${ordered.map(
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
