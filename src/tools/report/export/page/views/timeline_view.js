// A heap over time: the figures of --timeline.

import { formatValue, plural } from "../format.js";
import { html } from "../libraries.js";
import { compared, data, numbersAt } from "../model/data.js";
import { Section } from "../parts/controls.js";
import { TimeChart } from "../parts/time_chart.js";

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

function Timeline({ selection }) {
  const buckets = readBuckets(selection.slice.timeline);
  const baseBuckets = readBuckets(selection.slice.baseTimeline);
  const describe = (index) => {
    const { from, to, live, rss, count, bytes } = buckets[index];
    const figures = [
      selection.series.lacksLive === null &&
        `live ${formatValue(live, liveUnit(selection.series))}`,
      `resident ${formatValue(rss, "bytes")}`,
      selection.series.holdsDescriptors
        ? `${formatValue(count)} opened`
        : `${plural(count, "allocation")} of ${formatValue(bytes, "bytes")}`,
    ];
    const times = [from, to].map((ns) => formatValue(ns, "nanoseconds")).join(" to ");
    return `${times}: ${figures.filter(Boolean).join(", ")}`;
  };
  return html`
    <${Section} id="over-time" title="Timeline">
      ${
        buckets.length === 0
          ? html`<p class="muted">This heap has no history here.</p>`
          : html`
            <${TimeChart}
              panels=${timelinePanels(selection, buckets, baseBuckets)}
              describe=${describe}
            />
            <p id="timeline-note" class="muted">
              ${explainEnd(selection)} ${compared && " Dashed lines are the base's."}
            </p>
          `
      }
    <//>
  `;
}

export const timelineView = {
  name: "timeline",
  title: "Timeline",
  suits: (series) => series.kind === "heap" && "timeline" in series.slices[0],
  controls: ["series", "process"],
  Body: Timeline,
};
