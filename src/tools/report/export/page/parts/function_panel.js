// The function that was picked: its figures, its source, its callers and its callees.

import { shorten } from "../format.js";
import { html } from "../libraries.js";
import { FUNCTION_KEYS, allFrames, functionNamed } from "../model/frames.js";
import { emptyRow, isUntimed, neighboursOf, rowsOf, timesCalled } from "../model/function_table.js";
import { exactly } from "../model/matcher.js";
import { go, state } from "../state.js";
import { AmountInWords, Value, figureColumns, figureTitles } from "./figures.js";
import { calledColumn, nameColumn } from "./function_list.js";
import { SourceListing } from "./source_listing.js";
import { Table } from "./table.js";

/** Few, so that the callees are in sight beneath the callers. */
const FIRST_NEIGHBOURS = 5;

function PickedFigures({ selection, picked }) {
  const row = rowsOf(selection, FUNCTION_KEYS).get(picked);
  const called = timesCalled(selection, picked, FUNCTION_KEYS).now;
  const untimed = isUntimed(selection, picked, FUNCTION_KEYS);
  const titles = figureTitles(selection);
  const item = (id, title, content) => html`
    <div id=${`picked-${id}`}>
      <dt>${title}</dt>
      <dd>${content}</dd>
    </div>
  `;
  const figure = (id) =>
    untimed && !row?.[id].now
      ? "untimed"
      : html`<${AmountInWords} selection=${selection} figure=${(row ?? emptyRow(picked))[id]} />`;
  if (!row && called === 0)
    return html`<p class="muted">It has no part in this selection's figures.</p>`;
  return html`
    <dl>
      ${item("metric", "metric", selection.metric.title)}
      ${
        called > 0 &&
        item(
          "called",
          "called",
          html`<${Value} value=${called} estimated=${selection.slice.estimated} />`,
        )
      }
      ${item("flat", titles.flat[0], figure("flat"))} ${item("cum", titles.cum[0], figure("cum"))}
    </dl>
  `;
}

function Neighbours({ selection, picked, id, title, rows }) {
  const countsCalls = selection.hasColumn("called") && !selection.slice.folded;
  const [cumTitle] = figureTitles(selection).cum;
  // As in --peek, a share is of the function's own cum.
  const whole = rowsOf(selection, FUNCTION_KEYS).get(picked)?.cum.now ?? 0;
  const columns = [
    ...(countsCalls ? [calledColumn(selection, (row) => row.called)] : []),
    ...figureColumns(selection, "cum", cumTitle, (row) => row.cum, { whole }),
    nameColumn(title, (row) => allFrames[row.site] ?? null),
  ];
  return html`
    <${Table}
      id=${id}
      label=${id}
      columns=${columns}
      rows=${rows}
      batch=${FIRST_NEIGHBOURS}
      empty=${`${title[0].toUpperCase()}${title.slice(1)} nothing.`}
    />
  `;
}

function PickedFunction({ selection, picked, canFilter }) {
  const { name } = allFrames[picked];
  const own = [...selection.frames].map((frame) => allFrames[frame]);
  const frames = own.filter((frame) => frame.function === picked);
  const modules = [...new Set(frames.map(({ module }) => module))].filter(Boolean);
  const isWrapper = frames.some((frame) => frame.isWrapper);
  const { callers, callees } = neighboursOf(selection, picked);
  const [above, below] =
    selection.metric.name === "retained" ? ["held by", "holds"] : ["called by", "calls"];
  const filter = (field, text) => html`
    <button type="button" onClick=${() => go({ [field]: exactly(name), zoom: "" })}>${text}</button>
  `;
  return html`
    <div class="section-head">
      <h2 id="function-title"><code>${shorten(name, 600)}</code></h2>
      ${canFilter && [filter("focus", "Focus"), filter("ignore", "Ignore")]}
      <button type="button" id="close-function" onClick=${() => go({ function: "" })}>Close</button>
    </div>
    <p id="function-place" class="muted">
      ${modules.length > 0 && `In ${modules.join(", ")}.`}
      ${isWrapper && " A wrapper: what it allocates is charged to its caller."}
    </p>
    <${PickedFigures} selection=${selection} picked=${picked} />
    <${SourceListing} selection=${selection} picked=${picked} />
    <${Neighbours} ...${{ selection, picked }} id="callers" title=${above} rows=${callers} />
    <${Neighbours} ...${{ selection, picked }} id="callees" title=${below} rows=${callees} />
  `;
}

/** Lays the panel beside a view's sections, once a function is picked. */
export function BesidePanel({ selection, canFilter = true, children }) {
  const picked = functionNamed(state.function);
  // A new key makes a new element, which starts at its top.
  const key = `${picked} ${selection.series.name} ${selection.metric.name}`;
  return html`
    <div class=${picked < 0 ? "sections" : "sections with-panel"}>
      <div class="sections">${children}</div>
      ${
        picked >= 0 &&
        html`
        <section
          id="function"
          key=${key}
          class="region"
          tabindex="-1"
          aria-labelledby="function-title"
        >
          <${PickedFunction} selection=${selection} picked=${picked} canFilter=${canFilter} />
        </section>
      `
      }
    </div>
  `;
}
