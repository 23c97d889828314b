// Each patched function with its engine and hits, or why it was refused: as --probes lists them.

import { formatValue, plural, shorten } from "../format.js";
import { html } from "../libraries.js";
import { compared, data } from "../model/data.js";
import { Section } from "../parts/controls.js";
import { numberColumn } from "../parts/figures.js";
import { Table, textColumn } from "../parts/table.js";

const notesOf = ({ clauses, passedOver, note }) =>
  [clauses, passedOver !== 0 && `passed over ${formatValue(passedOver)}`, note].filter(Boolean);

function Probes() {
  const time = (id) =>
    numberColumn(id, id, (probe) => probe[id], { unit: "nanoseconds", className: "optional" });
  const name = (probe) => html`
    <div class="named">
      <code title=${probe.name}>${shorten(probe.name, 200)}</code>${" "}
      <span class="place">${probe.module}</span>
    </div>
    ${notesOf(probe).map((note) => html`<div class="note">${note}</div>`)}
  `;
  const columns = [
    numberColumn("hits", compared ? "Δ hits" : "hits", (probe) => probe.hits, { signed: compared }),
    ...(data.probes.some((probe) => "total" in probe) ? ["total", "mean", "max"].map(time) : []),
    textColumn("role", "role", (probe) => probe.role, "optional"),
    textColumn("engine", "engine", (probe) => probe.engine),
    { ...textColumn("name", "function", (probe) => probe.name, "name"), cell: name },
  ];
  const unlisted = data.probeCount - data.probes.length;
  return html`
    <${Section} id="patched" title="Probes">
      ${compared && html`<p class="muted">Hits are this run's, less the base's.</p>`}
      <${Table}
        id="probes"
        label="Probes"
        columns=${columns}
        rows=${data.probes}
        sortable
        empty="No function was patched."
      />
      ${
        unlisted > 0 &&
        html`<p class="muted">--probes lists these and ${plural(unlisted, "quieter probe")}.</p>`
      }
    <//>
  `;
}

export const probesView = {
  name: "probes",
  title: "Probes",
  suits: () => !data.since, // hits are of the whole run
  controls: [],
  Body: Probes,
};
