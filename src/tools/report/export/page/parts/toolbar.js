// The selectors, the search and the filters: those that the view obeys.

import { formatValue, shorten } from "../format.js";
import { html } from "../libraries.js";
import { data } from "../model/data.js";
import { searchTotal } from "../model/function_table.js";
import { marksOf } from "../model/selection.js";
import { go, state } from "../state.js";
import { Choice } from "./controls.js";
import { AmountInWords, isTotalEstimated } from "./figures.js";

function Selectors({ view, selection }) {
  const { series, metric, process, thread } = selection;
  const scopes = (items) =>
    items.length > 1 ? [["", "all"], ...items.map(({ id, name }) => [id, name])] : [];
  const hasThreads = series.threads.length > 1;
  const threads = series.threads.filter((each) => !process || each.process === process.id);
  const choices = {
    series: {
      label: "Series",
      options: data.series.filter(view.suits ?? Boolean).map(({ name }) => [name, name]),
      value: series.name,
      onChoose: (name) => go({ series: name, metric: "", key: "", zoom: "", from: "", to: "" }),
    },
    metric: {
      label: "Metric",
      options: selection.metrics
        .filter(view.suitsMetric ?? Boolean)
        .map(({ name, title }) => [name, title]),
      value: metric.name,
      onChoose: (name) => go({ series: series.name, metric: name }),
    },
    process: {
      label: "Process",
      options: scopes(series.processes),
      value: process?.id ?? "",
      onChoose: (id) => go({ process: id, thread: "" }),
    },
    thread: {
      label: "Thread",
      options: hasThreads ? [["", "all"], ...threads.map(({ id, name }) => [id, name])] : [],
      value: thread?.id ?? "",
      onChoose: (id) => go({ thread: id }),
    },
  };
  return Object.entries(choices)
    .filter(([id]) => view.controls.includes(id))
    .map(([id, choice]) => html`<${Choice} key=${id} id=${id} ...${choice} />`);
}

/** Typing is one step for Back, not one for each letter. */
function SearchBox() {
  const search = (event) => go({ search: event.target.value }, { replace: state.search !== "" });
  const term = state.search.trim();
  const filter = (field, help) => html`
    <button
      type="button"
      id=${`make-${field}`}
      title=${help}
      onClick=${() => go({ [field]: term, search: "", zoom: "" })}
    >
      ${field === "focus" ? "Focus" : "Ignore"}
    </button>
  `;
  return html`
    <input
      id="search"
      type="search"
      placeholder="Search functions, files, modules ( / )"
      aria-label="Search functions, files and modules by regular expression"
      autocomplete="off"
      spellcheck=${false}
      value=${state.search}
      onInput=${search}
    />
    ${term && filter("focus", "Keep only the stacks that match, as --focus does")}
    ${term && filter("ignore", "Leave out the stacks that match, as --ignore does")}
  `;
}

function SearchResult({ selection, term }) {
  const { marked, reading } = marksOf(term);
  if (!marked.includes(1)) return "No function, file or module matches.";
  const { figure, doubt } = searchTotal(selection, term);
  const most = formatValue(figure.now + doubt, selection.metric.unit);
  return html`
    ${`Stacks that match${reading && `, ${reading}`}: ${doubt > 0 ? "at least " : ""}`}
    <${AmountInWords} selection=${selection} figure=${figure} />
    ${doubt > 0 && `, and with the folded ones at most ${most}`}
  `;
}

function ActiveFilters({ selection }) {
  const { metric, filtered, thread, process } = selection;
  const chip = (field) =>
    selection[field] &&
    html`
      <button
        type="button"
        class="chip"
        id=${`drop-${field}`}
        title="Remove this filter"
        onClick=${() => go({ [field]: "" })}
      >
        ${field !== "key" && `${field}: `}<code>${shorten(selection[field], 60)}</code>
        <span aria-hidden="true">×</span>
      </button>
    `;
  if (!filtered && !thread && !process) return null;
  return html`
    ${["focus", "ignore", "key"].map(chip)}
    <span id="showing" class="muted">
      ${"Showing "}
      <${AmountInWords}
        selection=${selection}
        figure=${selection.total()}
        estimated=${isTotalEstimated(selection, metric.name)}
      />
    </span>
  `;
}

export function Toolbar({ view, selection }) {
  const term = state.search.trim();
  const searches = view.controls.includes("search");
  return html`
    <div id="toolbar" class="region" tabindex="-1">
      <${Selectors} view=${view} selection=${selection} />
      ${searches && html`<${SearchBox} />`}
      ${view.controls.includes("filters") && html`<${ActiveFilters} selection=${selection} />`}
      ${
        searches &&
        html`
        <output id="matched" class="muted" for="search">
          ${term && html`<${SearchResult} selection=${selection} term=${term} />`}
        </output>
      `
      }
    </div>
  `;
}
