// A heap's metric by the size of its blocks: the figures of --sizes.

import { formatRound } from "../format.js";
import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { Section } from "../parts/controls.js";
import { barColumn, numberColumn, shareColumn } from "../parts/figures.js";
import { Table, textColumn } from "../parts/table.js";

/** Class 0 holds the empty blocks, and class N those up to 2^(N-1) bytes, above half of that. */
const sizeLimit = (sizeClass) => formatRound(sizeClass ? 2 ** (sizeClass - 1) : 0, "bytes");

function Sizes({ selection }) {
  const { metric, slice, whole } = selection;
  const sizes = slice.sizes[metric.name];
  const first = sizes.findIndex((value) => value !== 0);
  const rows = sizes.map((value, sizeClass) => ({ value, sizeClass })).slice(first);
  const value = (row) => row.value;
  const columns = [
    textColumn("limit", "up to", (row) => sizeLimit(row.sizeClass), "number"),
    numberColumn("value", compared ? "Δ" : metric.title.toLowerCase(), value, {
      unit: metric.unit,
      estimated: slice.estimated,
      signed: compared,
    }),
    ...(compared ? [] : [shareColumn("share", "%", value, whole)]),
    barColumn(rows, value, compared),
  ];
  return html`
    <${Section} id="by-size" title=${`${metric.title}, by the size requested`}>
      <${Table}
        id="sizes"
        label="Sizes"
        columns=${columns}
        rows=${rows}
        empty=${compared ? "No change." : "No blocks."}
      />
    <//>
  `;
}

export const sizesView = {
  name: "sizes",
  title: "Sizes",
  suits: (series) => "sizes" in series.slices[0] && !series.holdsDescriptors,
  suitsMetric: ({ name }) => name !== "retained" && name !== "growth",
  controls: ["series", "metric", "process", "thread"],
  Body: Sizes,
};
