// What grew: between two moments that were picked, or else all through the run.

import { formatValue } from "../format.js";
import { html } from "../libraries.js";
import { frameOfSite } from "../model/function_table.js";
import { growthBetween, momentsOf } from "../model/history.js";
import { amountOf } from "../model/selection.js";
import { go, state } from "../state.js";
import { Choice, Section } from "./controls.js";
import { Value, numberColumn } from "./figures.js";
import { nameColumn } from "./function_list.js";
import { isPicked } from "./links.js";
import { StackList } from "./stack_list.js";
import { Table } from "./table.js";

/** The numbers of the two moments, earlier first, or null. One alone runs to the start or end. */
export function pickedMoments(selection) {
  if (!selection.slice.history) return null;
  const last = momentsOf(selection).length - 1;
  const [from, to] = [state.from, state.to].map((text) =>
    /^\d+$/.test(text) && Number(text) <= last ? Number(text) : null,
  );
  if (from === null && to === null) return null;
  return [from ?? 0, to ?? last].sort((a, b) => a - b);
}

export function MomentChoices({ selection }) {
  const moments = momentsOf(selection);
  const name = (ns, index) =>
    ({ 0: "the start", [moments.length - 1]: "the end" })[index] ?? formatValue(ns, "nanoseconds");
  const options = [["", "-"], ...moments.map((ns, index) => [String(index), name(ns, index)])];
  const picked = pickedMoments(selection)?.map(String) ?? ["", ""];
  const clear = () => go({ from: "", to: "" });
  const choice = (field, label, value) => html`
    <${Choice}
      id=${field}
      ...${{ label, options, value }}
      onChoose=${(chosen) => go({ from: picked[0], to: picked[1], [field]: chosen })}
    />
  `;
  return html`
    ${choice("from", "Growth from", picked[0])} ${choice("to", "to", picked[1])}
    ${picked[0] && html`<button id="clear" type="button" onClick=${clear}>Clear</button>`}
  `;
}

/** In words, how the metric `growth` was found. */
export function describeRise({ slice, metric }) {
  const { judgedFrom, judgedTo, restRose } = slice.history ?? {};
  const time = (ns) => formatValue(ns, "nanoseconds");
  const period = judgedTo ? ` between ${time(judgedFrom)} and ${time(judgedTo)}` : "";
  const rest = restRose
    ? ` The stacks too small to be followed rose by ${formatValue(restRose, metric.unit)} together.`
    : "";
  if (slice.totals.growth.now === 0) return `Nothing kept rising.${rest}`;
  return `What kept rising${period}, judged by each stack's lows.${rest}`;
}

export function GrowthBetween({ selection, from, to }) {
  const { total, rest, lines, stacks } = growthBetween(selection, from, to);
  const options = { unit: selection.metric.unit, estimated: selection.slice.estimated };
  const change = (figure) => html`<${Value} value=${amountOf(figure)} signed ...${options} />`;
  const describe = (figure) => html`
    ${change(figure)}, from <${Value} value=${figure.base} ...${options} />${" to "}
    <${Value} value=${figure.now} ...${options} />
  `;
  const columns = [
    numberColumn("change", "Δ live", amountOf, { ...options, signed: true }),
    numberColumn("before", "before", (row) => row.base, { ...options, className: "optional" }),
    numberColumn("after", "after", (row) => row.now, { ...options, className: "optional" }),
    nameColumn("line", ({ key }) => frameOfSite(selection, key)),
  ];
  return html`
    <${Section} id="grown" title="Growth between the two moments">
      <p id="growth-total">Live: ${describe(total)}.</p>
      ${
        (rest.now !== 0 || rest.base !== 0) &&
        html`
        <p class="muted">
          A moment follows only its largest stacks, and sums the others: ${describe(rest)}. A stack
          that was among those counts as 0 at that moment.
        </p>
      `
      }
      <${Table}
        id="growth"
        label="Growth by line"
        columns=${columns}
        rows=${lines}
        batch=${10}
        sortable
        isCurrent=${({ key }) => isPicked(key)}
        empty="No line's live bytes changed."
      />
    <//>
    <${Section} id="grown-stacks" title="By stack">
      <${StackList}
        id="stacks"
        stacks=${stacks}
        framesOf=${({ node }) => selection.tree.path(node)}
        describe=${describe}
        empty="No stack to show."
      />
    <//>
  `;
}
