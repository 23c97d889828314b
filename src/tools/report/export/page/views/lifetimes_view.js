// How long blocks lived, as a histogram and by function: the figures of --lifetimes.

import { formatValue, plural } from "../format.js";
import { html } from "../libraries.js";
import { FUNCTION_KEYS } from "../model/frames.js";
import { frameOfFunction } from "../model/function_table.js";
import { Section } from "../parts/controls.js";
import { barColumn, numberColumn, shareColumn } from "../parts/figures.js";
import { nameColumn } from "../parts/function_list.js";
import { BesidePanel } from "../parts/function_panel.js";
import { isPicked } from "../parts/links.js";
import { Table, textColumn } from "../parts/table.js";

/** Bucket n has the lifetimes below 2^n ns that no lower one has. */
function lifetimeRows({ buckets, live }) {
  const time = (ns) => formatValue(Math.floor(ns), "nanoseconds");
  const first = buckets.findIndex((blocks) => blocks !== 0);
  const last = buckets.findLastIndex((blocks) => blocks !== 0);
  const rows = buckets.map((blocks, n) => ({
    range: `${time(2 ** n / 2)} to ${time(2 ** n)}`,
    blocks,
  }));
  return [...rows.slice(first, last + 1), { range: "still live", blocks: live }];
}

function Lifetimes({ selection }) {
  const { lifetimes, estimated } = selection.slice;
  const rows = lifetimeRows(lifetimes);
  const blocks = (row) => row.blocks;
  const histogram = [
    textColumn("range", "lifetime", (row) => row.range, "number"),
    numberColumn("blocks", "blocks", blocks, { estimated }),
    shareColumn("share", "%", blocks, lifetimes.freed + lifetimes.live),
    barColumn(rows, blocks),
  ];
  const functions = lifetimes.functions.map((row) => ({ ...row, key: FUNCTION_KEYS[row.frame] }));
  const columns = [
    numberColumn("median", "median", (row) => row.median, { unit: "nanoseconds" }),
    numberColumn("freed", "freed", (row) => row.freed, { estimated }),
    numberColumn("live", "still live", (row) => row.live, { estimated }),
    nameColumn("function", ({ key }) => frameOfFunction(selection, key)),
  ];
  const unlisted = lifetimes.functionCount - functions.length;
  return html`
    <${BesidePanel} selection=${selection} canFilter=${false}>
      <${Section} id="by-lifetime" title="Blocks, by how long they lived">
        <${Table} id="lifetimes" label="Lifetimes" columns=${histogram} rows=${rows} />
      <//>
      <${Section} id="medians-section" title="By function">
        <${Table}
          id="medians"
          label="Lifetimes by function"
          columns=${columns}
          rows=${functions}
          sortable
          isCurrent=${({ key }) => isPicked(key)}
          empty="No function to show."
        />
        ${
          unlisted > 0 &&
          html`<p class="muted">Not listed: ${plural(unlisted, "function")} with fewer blocks.</p>`
        }
      <//>
    <//>
  `;
}

export const lifetimesView = {
  name: "lifetimes",
  title: "Lifetimes",
  suits: (series) => "lifetimes" in series.slices[0],
  suitsMetric: ({ name }) => name === "count",
  controls: ["series", "process", "thread"],
  Body: Lifetimes,
};
