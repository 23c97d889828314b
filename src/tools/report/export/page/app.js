// The whole page, as the state has it.

import { formatValue, plural, shorten } from "./format.js";
import { html } from "./libraries.js";
import { compared, data } from "./model/data.js";
import { select } from "./model/selection.js";
import { Caveats } from "./parts/caveats.js";
import { Link } from "./parts/links.js";
import { Toolbar } from "./parts/toolbar.js";
import { go, state } from "./state.js";
import { flameView } from "./views/flame_view.js";
import { holdersView } from "./views/holders_view.js";
import { keysView } from "./views/keys_view.js";
import { latencyView } from "./views/latency_view.js";
import { leaksView } from "./views/leaks_view.js";
import { lifetimesView } from "./views/lifetimes_view.js";
import { probesView } from "./views/probes_view.js";
import { residentView } from "./views/resident_view.js";
import { sizesView } from "./views/sizes_view.js";
import { stacksView } from "./views/stacks_view.js";
import { summaryView } from "./views/summary_view.js";
import { timelineView } from "./views/timeline_view.js";

/**
 * @typedef {object} View
 * @property {string} name As in the address.
 * @property {string} title
 * @property {(series: any) => boolean} [suits] Whether it has something to show of a series.
 * @property {(metric: any) => boolean} [suitsMetric] Else it takes the first metric that does.
 * @property {string[]} controls Those of the toolbar that it obeys.
 * @property {(wanted: any) => object} [choose] What it selects, whatever the state says.
 * @property {Function} Body
 */

/** @type {View[]} */
const VIEWS = [
  summaryView,
  flameView,
  stacksView,
  leaksView,
  holdersView,
  residentView,
  timelineView,
  sizesView,
  lifetimesView,
  latencyView,
  keysView,
  probesView,
];

/** The series that a view shows: the chosen one if that suits it, or else the first that does. */
function seriesFor(view) {
  const suitable = data.series.filter(view.suits ?? (() => true));
  return suitable.find(({ name }) => name === state.series) ?? suitable[0];
}

/** The state, less what the view has no control for: no filter may work unseen. */
function selectionFor(view) {
  const series = seriesFor(view);
  const metrics = series.metrics.filter(view.suitsMetric ?? Boolean).map(({ name }) => name);
  const metric = [state.metric, series.metric, metrics[0]].find((name) => metrics.includes(name));
  const wanted = { ...state, series: series.name, metric };
  if (!view.controls.includes("filters")) Object.assign(wanted, { focus: "", ignore: "", key: "" });
  if (!view.controls.includes("thread")) {
    const thread = select(wanted).thread;
    Object.assign(wanted, { thread: "", process: thread?.process ?? wanted.process });
  }
  if (!view.controls.includes("process")) wanted.process = "";
  return select({ ...wanted, ...view.choose?.(wanted) });
}

function describeRun() {
  const started = new Date(data.startedMs);
  const ending = data.complete ? "complete" : "cut short";
  const facts = [
    started.toJSON() && `${started.toJSON().slice(0, 16).replace("T", " ")} UTC`,
    `ran for ${formatValue(data.duration, "nanoseconds")}`,
    plural(data.processes, "process", "processes"),
    data.files > 1 && `${data.files} profiles summed`,
    data.running ? "still running" : ending,
    data.windowed ? "recorded in part" : data.warnings.length === 0 && "nothing missed",
    data.filters && `filtered by ${data.filters}`,
    data.at && `at ${data.at}`,
    compared && (data.since ? `since ${data.since}` : `against a base: ${shorten(data.base, 120)}`),
  ];
  return facts.filter(Boolean).join(" · ");
}

function Heading({ dark, views, current }) {
  const tab = (view) => html`
    <${Link}
      to=${{ view: view === summaryView ? "" : view.name, sort: "" }}
      id=${`tab-${view.name}`}
      aria-current=${view === current ? "page" : null}
    >
      ${view.title}
    <//>
  `;
  return html`
    <header>
      <div class="title">
        <span class="brand">trapprof</span>
        <h1 id="command" title=${data.command}>${shorten(data.command, 400)}</h1>
        <button id="theme" type="button" onClick=${() => go({ theme: dark ? "light" : "dark" })}>
          ${dark ? "Light" : "Dark"}
        </button>
      </div>
      <p id="facts" class="muted">${describeRun()}</p>
      <nav aria-label="Views">${views.map(tab)}</nav>
    </header>
  `;
}

export function App({ dark }) {
  const views = VIEWS.filter(seriesFor);
  const view = views.find(({ name }) => name === state.view) ?? summaryView;
  const selection = selectionFor(view);
  return html`
    <${Heading} dark=${dark} views=${views} current=${view} />
    <main tabindex="-1" data-view=${view.name}>
      <${Toolbar} view=${view} selection=${selection} />
      ${view !== summaryView && html`<${Caveats} view=${view} selection=${selection} />`}
      <${view.Body} selection=${selection} />
    </main>
  `;
}
