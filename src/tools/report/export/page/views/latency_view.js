// How long calls took, and the slowest ones with their stacks: the figures of --latency.

import { formatValue, plural, shorten } from "../format.js";
import { html } from "../libraries.js";
import { compared, data, numbersAt } from "../model/data.js";
import { keyLabel } from "../model/selection.js";
import { Section } from "../parts/controls.js";
import { Value, barColumn, numberColumn, shareColumn } from "../parts/figures.js";
import { Finding } from "../parts/finding.js";
import { BesidePanel } from "../parts/function_panel.js";
import { Link } from "../parts/links.js";
import { StackList } from "../parts/stack_list.js";
import { Table, textColumn } from "../parts/table.js";
import { state } from "../state.js";

const nameOfTimed = (timed) => data.texts[timed.name];
const titleOfTimed = (timed) => `${shorten(nameOfTimed(timed), 200)} ${timed.clauses}`.trim();
const duration = (ns) => html`<${Value} value=${ns} unit="nanoseconds" />`;

function Percentiles({ slice, shown }) {
  const time = (id, className = "") =>
    numberColumn(id, id, (timed) => timed[id], { unit: "nanoseconds", className });
  const name = (timed, tabIndex) => html`
    <div class="named">
      <${Link} to=${{ function: nameOfTimed(timed) }} class="function" tabindex=${tabIndex}>
        ${titleOfTimed(timed)}
      <//>
    </div>
  `;
  const columns = [
    numberColumn("calls", "calls", (timed) => timed.calls, { className: "optional" }),
    time("min", "optional spare"),
    time("p50"),
    time("p90", "optional spare"),
    time("p99"),
    time("p999", "optional spare"),
    time("max"),
    { ...textColumn("name", "function", nameOfTimed, "name"), cell: name },
  ];
  const unlisted = slice.latencyCount - slice.latency.length;
  const remarks = [
    "Percentiles are within 5%.",
    slice.lacksHistograms &&
      "Some functions have no histogram: their profile is from an older trapprof, or was full.",
    unlisted > 0 && `Not listed: ${plural(unlisted, "function")} with less time.`,
    compared && "These are the durations of the new run.",
  ];
  return html`
    <${Section} id="durations" title="Latency">
      <${Table}
        id="percentiles"
        label="Percentiles"
        columns=${columns}
        rows=${slice.latency}
        batch=${12}
        sortable
        isCurrent=${(timed) => shown.includes(timed)}
        empty="No call was timed here."
      />
      <p class="muted">${remarks.filter(Boolean).join(" ")}</p>
    <//>
  `;
}

function DurationHistogram({ timed, id }) {
  const next = numbersAt(timed.bars.at);
  const rows = Array.from({ length: timed.bars.count }, () => ({
    range: [next(), next()].map((ns) => formatValue(ns, "nanoseconds")).join(" to "),
    calls: next(),
  }));
  const calls = (row) => row.calls;
  const columns = [
    textColumn("range", "duration", (row) => row.range, "number"),
    numberColumn("calls", "calls", calls),
    shareColumn("share", "%", calls, timed.calls),
    barColumn(rows, calls),
  ];
  return html`
    <${Section} id=${`${id}-section`} title=${html`Calls of <code>${titleOfTimed(timed)}</code>`}>
      <${Table} id=${id} label="Calls by duration" columns=${columns} rows=${rows} />
    <//>
  `;
}

function describeSlowCall({ ns, key, thread }) {
  return html`${duration(ns)} ${key !== null && html`<code>${keyLabel(key)}</code> `}
    <span class="muted">${thread}</span>`;
}

function Latency({ selection }) {
  const { slice } = selection;
  const picked = slice.latency.filter((timed) => nameOfTimed(timed) === state.function);
  const shown = picked.length > 0 ? picked : slice.latency.slice(0, 1);
  return html`
    <${BesidePanel} selection=${selection} canFilter=${false}>
      <${Percentiles} slice=${slice} shown=${shown} />
      ${shown.map((timed, i) => html`<${DurationHistogram} timed=${timed} id=${`bars-${i}`} />`)}
      <${Section} id="slow" title="The slowest calls">
        <${StackList}
          id="slowest"
          stacks=${slice.slowest}
          framesOf=${(call) => call.frames}
          describe=${describeSlowCall}
          empty="None was recorded."
        />
      <//>
    <//>
  `;
}

export function LatencyFinding({ selection }) {
  const { slowest = [], latency } = selection.slice;
  if (slowest.length === 0) return null;
  const [most] = latency;
  const percentile = (name) => `${name} ${formatValue(most[name], "nanoseconds")}`;
  // A function's own first line says nothing: the line that called it does.
  const lines = slowest
    .map(({ ns, frames }) => ({ frame: frames[1] ?? frames[0], figure: duration(ns) }))
    .filter((line, index, all) => all.findIndex(({ frame }) => frame === line.frame) === index);
  return html`
    <${Finding}
      name="latency"
      title="The slowest calls"
      to=${{ view: "latency", series: selection.series.name }}
      figure=${duration(slowest[0].ns)}
      remark=${
        most && `${shorten(nameOfTimed(most), 60)}: ${percentile("p50")}, ${percentile("p99")}.`
      }
      lines=${lines}
    />
  `;
}

export const latencyView = {
  name: "latency",
  title: "Latency",
  suits: (series) => "latency" in series.slices[0],
  controls: ["series", "process", "thread"],
  suitsMetric: ({ name }) => name === "time",
  Body: Latency,
};
