// Lost memory against reachable memory, with the stacks that allocated it: as --leaks shows it.

import { plural } from "../format.js";
import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { Section } from "../parts/controls.js";
import { barColumn, numberColumn } from "../parts/figures.js";
import { MetricFinding } from "../parts/finding.js";
import { BesidePanel } from "../parts/function_panel.js";
import { Link } from "../parts/links.js";
import { Table, textColumn } from "../parts/table.js";
import { HeaviestStacks } from "./stacks_view.js";

/** In the order of the slice's `leaks`. */
const LEAK_CLASSES = [
  { title: "definitely lost", metric: "lost", meaning: "No pointer leads there." },
  { title: "indirectly lost", metric: "lost", meaning: "Only lost blocks point there." },
  { title: "possibly lost", metric: "possibly_lost", meaning: "No pointer leads to its start." },
  { title: "reachable", metric: "reachable", meaning: "Holders shows from where." },
];

function LeakClasses({ selection }) {
  const { slice, metric } = selection;
  const rows = LEAK_CLASSES.map((kind, index) => ({ ...kind, ...slice.leaks[index] }));
  const options = { signed: compared, estimated: slice.estimated };
  const link = ({ title, metric }, tabIndex) =>
    html`<${Link} to=${{ metric }} class="function" tabindex=${tabIndex}>${title}<//>`;
  const columns = [
    { id: "name", title: "class", cell: link },
    numberColumn("bytes", compared ? "Δ bytes" : "bytes", (row) => row.bytes, {
      ...options,
      unit: "bytes",
    }),
    numberColumn("blocks", compared ? "Δ blocks" : "blocks", (row) => row.blocks, options),
    textColumn("meaning", "meaning", (row) => row.meaning, "muted optional spare"),
    barColumn(rows, (row) => row.bytes, compared),
  ];
  return html`
    <${Section} id="scan" title="Lost or reachable">
      <${Table}
        id="classes"
        label="Lost or reachable"
        columns=${columns}
        rows=${rows}
        isCurrent=${(row) => row.metric === metric.name}
      />
    <//>
  `;
}

export function LostFinding({ selection }) {
  const [definite, indirect] = selection.slice.leaks;
  const blocks = definite.blocks + indirect.blocks;
  const isLost = selection.total().now > 0;
  const where = compared ? "" : ` to ${plural(blocks, "block")}`;
  return html`
    <${MetricFinding}
      selection=${selection}
      view="leaks"
      urgent=${isLost}
      remark=${isLost ? `Leaked: no pointer leads${where} any more.` : "The scan found no leak."}
    />
  `;
}

export const leaksView = {
  name: "leaks",
  title: "Leaks",
  suits: (series) => "leaks" in series.slices[0],
  suitsMetric: ({ name }) => LEAK_CLASSES.some(({ metric }) => metric === name),
  controls: ["series", "metric", "process", "thread"],
  Body: ({ selection }) => html`
    <${BesidePanel} selection=${selection} canFilter=${false}>
      <${LeakClasses} selection=${selection} />
      <${HeaviestStacks} selection=${selection} />
    <//>
  `,
};
