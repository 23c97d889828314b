// Reads the data (see page_data.h), draws the summary, and ties the controls to the other parts.

const data = JSON.parse(byId("data").textContent);
data.compared = data.base !== null;

const chosen = { series: 0, thread: 0, metric: data.series[0].metric, direction: "topDown" };
const functions = new Functions(data);
const flame = new Flame(data, (name) => functions.pick(name));

const currentSeries = () => data.series[chosen.series];
const currentMetrics = () => currentSeries().threads[chosen.thread].metrics;
const currentMetric = () => currentMetrics().find((metric) => metric.name === chosen.metric);

function drawSummary() {
  const started = new Date(data.startedMs);
  const ending = data.complete ? "complete" : "cut short";
  const facts = [
    !isNaN(started) && `${started.toISOString().slice(0, 16).replace("T", " ")} UTC`,
    `ran for ${formatValue(data.duration, "nanoseconds")}`,
    plural(data.processes, "process", "processes"),
    data.files > 1 && `${data.files} profiles summed`,
    data.running ? "still running" : ending,
    data.windowed ? "recorded in part" : data.warnings.length === 0 && "nothing missed",
    ...data.remarks,
    data.filters && `filtered by ${data.filters}`,
    data.compared && `against a base: ${shorten(data.base, 120)}`,
  ];
  document.title = `${shorten(data.command, 80)} · trapprof`;
  byId("command").textContent = byId("command").title = data.command;
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  byId("legend").hidden = !data.compared;
}

function drawWarnings({ estimated, peaks, peakSlack, threadsLeftOut }) {
  const warnings = [
    ...data.warnings,
    estimated && "Stacks were sampled: figures other than the total count and bytes are estimates.",
    peaks > 1 && chosen.metric === "peak" && `This sums the peaks of ${peaks} processes.`,
    peakSlack > 0 &&
      chosen.metric === "peak" &&
      `With this many threads, the true peak may be up to ${formatValue(peakSlack, "bytes")} higher.`,
    chosen.thread > 0 &&
      threadsLeftOut > 0 &&
      `Not listed: ${plural(threadsLeftOut, "quieter thread")}. --thread=ID picks any.`,
  ];
  byId("warnings").replaceChildren(
    ...warnings.filter(Boolean).map((text) => element("li", "", text)),
  );
}

function totalCard({ name, title, unit, now, base }) {
  const card = element("button");
  card.ariaPressed = String(name === chosen.metric);
  card.append(element("span", "muted", title), element("span", "figure", formatValue(now, unit)));
  if (data.compared)
    card.append(element("span", changeClass(now - base), describeChange(now, base, unit)));
  card.onclick = () => choose({ metric: name });
  return card;
}

function drawProbes() {
  const text = (title, index, className) => ({ title, key: (probe) => probe[index], className });
  const time = (title, index) => valueColumn(title, (probe) => probe[index] ?? 0, "nanoseconds");
  new Table(byId("probes"), {
    columns: [
      valueColumn("hits", (probe) => probe[0]),
      ...(data.probes.some((probe) => probe.length > 6) ? [time("total", 6), time("mean", 7)] : []),
      text("function", 1, "name"),
      text("module", 2),
      text("role", 3),
      text("engine", 4),
      text("note", 5, "prose"),
    ],
    rows: data.probes,
    order: { column: 0, descending: true },
    empty: "No function was patched.",
  });
}

function fillSelector(id, options, value) {
  byId(id).replaceChildren(...options.map(([key, label]) => new Option(shorten(label, 60), key)));
  byId(id).value = value;
  byId(id).disabled = options.length < 2;
}

function drawSelectors() {
  const numbered = (items) => items.map((item, index) => [index, item.name]);
  fillSelector("series", numbered(data.series), chosen.series);
  fillSelector("thread", numbered(currentSeries().threads), chosen.thread);
  fillSelector(
    "metric",
    currentMetrics().map(({ name, title }) => [name, title]),
    chosen.metric,
  );
  byId("top-down").ariaPressed = String(chosen.direction === "topDown");
  byId("bottom-up").ariaPressed = String(chosen.direction === "bottomUp");
}

function drawCharts() {
  byId("charts").hidden = !currentSeries().isHeap;
  if (!currentSeries().isHeap) return;
  drawTimeline(currentSeries());
  drawSizes(currentMetric(), data.compared);
}

function describeMatches(marked) {
  const { topDown, now, unit } = currentMetric();
  const rows = functions.rows.filter((row) => marked[row.name]);
  // The flame graph may be folded, but a single function's cum is always whole.
  const inFlame = sumMarked(readTree(topDown, data.compared), marked);
  const sum = Math.max(inFlame, d3.max(rows, (row) => row.cum.now) ?? 0);
  const bound = topDown.folded > 0 && sum > 0 && sum < now ? "at least " : "";
  return `Stacks that match: ${bound}${formatValue(sum, unit)} (${formatShare(sum, now)})`;
}

function search() {
  const term = byId("search").value.trim();
  const matches = nameMatcher(term);
  const marked = term ? data.names.map((name, index) => index > 0 && matches(name)) : null;
  flame.highlight(marked);
  functions.filter(marked);
  byId("matched").textContent = marked ? describeMatches(marked) : "";
}

function choose(change) {
  Object.assign(chosen, change);
  if (!currentMetric()) chosen.metric = currentSeries().metric;
  const metric = currentMetric();
  drawSelectors();
  drawWarnings(currentSeries());
  byId("totals").replaceChildren(...currentMetrics().map(totalCard));
  functions.show(metric);
  flame.show(metric[chosen.direction], metric.unit);
  drawCharts();
  if (byId("search").value) search();
}

function turn(direction) {
  flame.resetZoom();
  byId("flame").scrollTop = 0;
  choose({ direction });
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!dark);
  flame.highlight(flame.marked);
}

function onKey(event) {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").select();
  } else if (event.key === "Escape" && event.target !== byId("search")) {
    flame.resetZoom();
  }
}

/** Also when a scroll bar appears, which no resize event reports. */
function redrawOnResize() {
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width === document.body.clientWidth) return;
    width = document.body.clientWidth;
    requestAnimationFrame(() => {
      flame.draw();
      drawCharts();
    });
  }).observe(document.body);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("series").onchange = (event) => choose({ series: Number(event.target.value), thread: 0 });
byId("thread").onchange = (event) => choose({ thread: Number(event.target.value) });
byId("metric").onchange = (event) => choose({ metric: event.target.value });
byId("top-down").onclick = () => turn("topDown");
byId("bottom-up").onclick = () => turn("bottomUp");
byId("reset").onclick = () => flame.resetZoom();
byId("search").oninput = search;
document.onkeydown = onKey;

setTheme(prefersDark.matches);
drawSummary();
drawProbes();
choose({});
redrawOnResize();
