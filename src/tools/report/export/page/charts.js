// The timeline and the size histogram.

const CHART = { height: 240, top: 22, right: 14, bottom: 24, left: 68, rateHeight: 44 };

function emptyChart(id, note) {
  byId(id).replaceChildren();
  byId(`${id}-note`).textContent = note;
}

function newChart(id, note, right = CHART.right) {
  emptyChart(id, note);
  const width = byId(id).clientWidth;
  const svg = d3.select(byId(id)).append("svg").attr("width", width).attr("height", CHART.height);
  return { svg, span: [CHART.left, width - right] };
}

/** Draws the grid of a scale that holds 0 and `values`, with round figures, and returns it. */
function valueAxis({ svg, span }, values, unit, [bottom, top], tickCount, onRight = false) {
  const [lowest, highest] = d3.extent([0, 1, ...values]);
  const largest = Math.max(highest, -lowest);
  const rank = unit === "bytes" ? 1024 ** Math.floor(Math.log2(largest) / 10) : 1;
  const ends = d3.nice(lowest / rank, highest / rank, tickCount);
  const ticks = d3.ticks(...ends, tickCount).map((tick) => tick * rank);
  const scale = d3.scaleLinear([ends[0] * rank, ends[1] * rank], [bottom, top]);
  const axis = (onRight ? d3.axisRight : d3.axisLeft)(scale)
    .tickValues(ticks.filter((tick) => rank > 1 || Number.isInteger(tick)))
    .tickSize(onRight ? 0 : span[0] - span[1])
    .tickFormat(unit === "bytes" ? (tick) => formatValue(tick, unit) : d3.format("~s"));
  svg
    .append("g")
    .classed("rss-axis", onRight)
    .attr("transform", `translate(${span[onRight ? 1 : 0]},0)`)
    .call(axis);
  return scale;
}

function bottomAxis({ svg }, axis) {
  svg
    .append("g")
    .attr("transform", `translate(0,${CHART.height - CHART.bottom})`)
    .call(axis);
}

/** `place` gives an item's [x, width, y, bottom]. */
function bars({ svg }, items, className, place) {
  return svg
    .append("g")
    .selectAll("rect")
    .data(items)
    .join("rect")
    .attr("class", className)
    .each(function (item) {
      const [x, width, y, bottom] = place(item);
      d3.select(this).attr("x", x).attr("y", y);
      d3.select(this)
        .attr("width", Math.max(width, 0))
        .attr("height", Math.max(bottom - y, 0));
    });
}

function tips(chart, items, across, describe) {
  bars(chart, items, "target", (item) => [...across(item), CHART.top, CHART.height - CHART.bottom])
    .on("mousemove", (event, item) => showTip(event, ...describe(item)))
    .on("mouseleave", hideTip);
}

function legend({ svg, span }, keys) {
  const text = svg.append("text").attr("x", span[0]).attr("y", 11);
  for (const [className, label] of keys.filter(Boolean)) {
    text.append("tspan").attr("class", className).text("■ ");
    text.append("tspan").text(`${label}\u2003`);
  }
}

/** Each step has the highest memory within it, and what was allocated. */
function readSteps(numbers) {
  const steps = rowsOf(numbers, 5, (to, live, rss, count, bytes) => ({
    to,
    live,
    rss,
    count,
    bytes,
  }));
  return steps.map((step, index) => ({ ...step, from: steps[index - 1]?.to ?? 0 }));
}

function drawTimeline(series) {
  const steps = readSteps(series.steps);
  const baseSteps = readSteps(series.baseSteps);
  const hasLive = series.lacksLive === null;
  if (steps.length === 0) return emptyChart("timeline", "This heap has no history.");
  const note = hasLive ? "" : ` No live bytes: ${series.lacksLive}.`;
  const both = [...steps, ...baseSteps];
  const lives = hasLive ? both.map((step) => step.live) : [];
  const residents = steps.map((step) => step.rss);
  // On one scale, a large RSS would press the heap flat.
  const twoScales = hasLive && d3.max(residents) > 3 * d3.max(lives);
  const chart = newChart(
    "timeline",
    `The whole heap, from every thread and stack.${note}`,
    twoScales ? CHART.left : CHART.right,
  );
  const x = d3.scaleLinear([0, d3.max(both, (step) => step.to)], chart.span);
  const across = (step) => [x(step.from), x(step.to) - x(step.from)];
  const rate = (step) => (step.count * 1e9) / Math.max(step.to - step.from, 1);
  const floor = CHART.height - CHART.bottom;
  const split = floor - CHART.rateHeight;

  const memoryAxis = (values, onRight) =>
    valueAxis(chart, values, "bytes", [split - 16, CHART.top], 4, onRight);
  const liveY = memoryAxis(twoScales ? lives : [...lives, ...residents]);
  const rssY = twoScales ? memoryAxis(residents, true) : liveY;
  const path = (className, shape, shown, height) => {
    const points = [[x(0), liveY(0)], ...shown.map((step) => [x(step.to), height(step)])];
    chart.svg.append("path").attr("class", className).attr("d", shape(points));
  };
  if (hasLive) {
    path("live", d3.area().y0(liveY(0)), steps, (step) => liveY(step.live));
    path("edge", d3.line(), steps, (step) => liveY(step.live));
    path("base", d3.line(), baseSteps, (step) => liveY(step.live));
  }
  path("rss", d3.line(), steps, (step) => rssY(step.rss));

  const rateY = valueAxis(chart, steps.map(rate), "count", [floor, split], 2);
  bars(chart, steps, "rate", (step) => [...across(step), rateY(rate(step)), floor]);
  const time = (ns) => formatValue(ns, "nanoseconds");
  bottomAxis(chart, d3.axisBottom(x).ticks(6).tickFormat(time));
  legend(chart, [
    hasLive && ["key-live", baseSteps.length ? "live (dashed: base)" : "live"],
    ["key-rss", twoScales ? "RSS (right scale)" : "RSS"],
    ["rate", "allocations a second"],
  ]);
  tips(chart, steps, across, (step) => [
    `${time(step.from)} to ${time(step.to)}`,
    [
      hasLive && `Live: ${formatValue(step.live, "bytes")}`,
      `Resident: ${formatValue(step.rss, "bytes")}`,
      `${plural(step.count, "allocation")}, ${formatValue(step.bytes, "bytes")}`,
    ],
  ]);
}

/** Class 0 holds the empty blocks, and class N those up to 2^(N-1) bytes, above half of that. */
const sizeLimit = (sizeClass) => formatValue(sizeClass ? 2 ** (sizeClass - 1) : 0, "bytes");

function drawSizes({ sizes, title, unit }, compared) {
  const used = d3.range(sizes.length).filter((sizeClass) => sizes[sizeClass] !== 0);
  if (used.length === 0) return emptyChart("sizes", compared ? "No change." : "No blocks.");
  const what = compared ? `${title}, less the base's` : title;
  const chart = newChart("sizes", `${what}, by the size requested. Labels are upper limits.`);
  const classes = d3.range(used[0], used.at(-1) + 1);
  const x = d3.scaleBand(classes, chart.span).padding(0.15);
  const y = valueAxis(chart, sizes, unit, [CHART.height - CHART.bottom, CHART.top], 5);
  const across = (sizeClass) => [x(sizeClass), x.bandwidth()];
  bars(
    chart,
    used,
    (key) => `bar ${compared ? changeClass(sizes[key]) : ""}`,
    (key) => {
      const [top, bottom] = d3.extent([y(0), y(sizes[key])]);
      return [...across(key), Math.min(top, bottom - 1), bottom];
    },
  );
  const labelled = classes.filter((_, index) => index % Math.ceil(52 / x.step()) === 0);
  bottomAxis(chart, d3.axisBottom(x).tickValues(labelled).tickFormat(sizeLimit));
  tips(chart, classes, across, (key) => [
    key > 1 ? `Over ${sizeLimit(key - 1)}, up to ${sizeLimit(key)}` : sizeLimit(key),
    compared
      ? [formatChange(sizes[key], unit)]
      : [`${formatValue(sizes[key], unit)}, ${formatShare(sizes[key], d3.sum(sizes))} of all`],
  ]);
}
