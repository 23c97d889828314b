// A heap over time: the figures of --timeline. Beneath it, what grew.

import { formatValue, plural } from "../format.js";
import { html } from "../libraries.js";
import { compared, data, numbersAt } from "../model/data.js";
import { momentsOf, nearestMoment } from "../model/history.js";
import { Section } from "../parts/controls.js";
import { BesidePanel } from "../parts/function_panel.js";
import { GrowthBetween, MomentChoices, describeRise, pickedMoments } from "../parts/growth.js";
import { TimeChart } from "../parts/time_chart.js";
import { go, state } from "../state.js";
import { HeaviestStacks } from "./stacks_view.js";

function readBuckets(timeline) {
  const next = numbersAt(timeline?.at);
  let to = 0;
  return Array.from({ length: timeline?.count ?? 0 }, () => {
    const from = to;
    to = next();
    return { from, to, live: next(), rss: next(), count: next(), bytes: next() };
  });
}

const liveUnit = (series) => (series.holdsDescriptors ? "count" : "bytes");

function timelinePanels({ series, slice }, buckets, baseBuckets) {
  const panel = (title, className, unit, height, value) => {
    const stepsOf = (shown) => shown.map((bucket) => ({ ...bucket, value: value(bucket) }));
    const steps = stepsOf(buckets);
    return { title, className, unit, height, steps, baseSteps: stepsOf(baseBuckets) };
  };
  const rate = ({ count, from, to }) => (count * 1e9) / Math.max(to - from, 1);
  const live = () => ({
    ...panel(
      series.holdsDescriptors ? "Open descriptors" : "Live bytes",
      "live",
      liveUnit(series),
      150,
      (bucket) => bucket.live,
    ),
    end: slice.totals.live.now,
  });
  return [
    ...(series.lacksLive === null ? [live()] : []),
    panel("Resident memory (RSS)", "rss", "bytes", 64, (bucket) => bucket.rss),
    panel(
      `${series.holdsDescriptors ? "Opened" : "Allocations"} a second`,
      "rate",
      "count",
      48,
      rate,
    ),
  ];
}

/** The line's last step and the live figure differ, and a reader would take that for an error. */
function explainEnd({ series, slice, process }) {
  if (series.lacksLive !== null) return `No live bytes: ${series.lacksLive}.`;
  const live = formatValue(slice.totals.live.now, liveUnit(series));
  const when = data.running ? "now" : "at the end";
  const summed =
    series.processCount > 1 && !process
      ? " The line sums the processes that were running; the dot sums what each had at its own end."
      : "";
  const dot = data.filters ? "what the page's filters leave live" : "what was live";
  const line = "The line is the whole heap's highest within each step.";
  return `${line} The dot is ${dot} ${when}: ${live}.${summed}`;
}

/** How the chart picks moments. A click sets the first, and then the second. */
function momentPicking(selection) {
  if (!selection.slice.history) return {};
  const moments = momentsOf(selection);
  const nearest = (ns) => String(nearestMoment(moments, ns));
  return {
    range: pickedMoments(selection)?.map((moment) => moments[moment]),
    onRange: (from, to) => go({ from: nearest(from), to: nearest(to) }),
    onMoment: (ns) =>
      go(state.from && !state.to ? { to: nearest(ns) } : { from: nearest(ns), to: "" }),
  };
}

function TimelineChart({ selection }) {
  const buckets = readBuckets(selection.slice.timeline);
  const baseBuckets = readBuckets(selection.slice.baseTimeline);
  const describe = (index) => {
    const { from, to, live, rss, count, bytes } = buckets[index];
    const figures = [
      selection.series.lacksLive === null &&
        `live ${formatValue(live, liveUnit(selection.series))}`,
      `resident ${rss ? formatValue(rss, "bytes") : "-"}`,
      selection.series.holdsDescriptors
        ? `${formatValue(count)} opened`
        : `${plural(count, "allocation")} of ${formatValue(bytes, "bytes")}`,
    ];
    const times = [from, to].map((ns) => formatValue(ns, "nanoseconds")).join(" to ");
    return `${times}: ${figures.filter(Boolean).join(", ")}`;
  };
  if (buckets.length === 0) return html`<p class="muted">This heap has no history here.</p>`;
  return html`
    <${TimeChart}
      panels=${timelinePanels(selection, buckets, baseBuckets)}
      describe=${describe}
      ...${momentPicking(selection)}
    />
    <p id="timeline-note" class="muted">
      ${explainEnd(selection)} ${compared && " Dashed lines are the base's."}
      ${selection.slice.history && " To see what grew, drag, or click or press Enter at two times."}
    </p>
  `;
}

function Timeline({ selection }) {
  const picked = pickedMoments(selection);
  const tools = selection.slice.history && html`<${MomentChoices} selection=${selection} />`;
  const growth = () =>
    picked
      ? html`<${GrowthBetween} selection=${selection} from=${picked[0]} to=${picked[1]} />`
      : html`
          <${HeaviestStacks}
            selection=${selection}
            title="What kept rising"
            remark=${describeRise(selection)}
          />
        `;
  return html`
    <${Section} id="over-time" title="Timeline" tools=${tools}>
      <${TimelineChart} selection=${selection} />
    <//>
    ${
      selection.metric.name === "growth" &&
      html`<${BesidePanel} selection=${selection} canFilter=${false}>${growth()}<//>`
    }
  `;
}

export const timelineView = {
  name: "timeline",
  title: "Timeline",
  suits: (series) => "timeline" in series.slices[0],
  controls: ["series", "process"],
  choose: () => ({ metric: "growth" }), // without that, the series' usual one
  Body: Timeline,
};
