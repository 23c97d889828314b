// The figures of each key, as --keys lists them. A key leads to its stacks.

import { plural, shorten } from "../format.js";
import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { amountOf, keyLabel } from "../model/selection.js";
import { Section } from "../parts/controls.js";
import { Amount, numberColumn, shareColumn } from "../parts/figures.js";
import { Finding, TOP_LINES, UNFILTERED } from "../parts/finding.js";
import { Link } from "../parts/links.js";
import { Table, textColumn } from "../parts/table.js";

const KEY_METRICS = ["count", "bytes", "live", "peak", "time"];
const byKeyName = new Intl.Collator("en", { numeric: true }).compare;

const listedMetrics = ({ metrics, metric }) =>
  metrics.filter((each) => each === metric || KEY_METRICS.includes(each.name));

/** Each row has its `key`, and `figures` by metric. Most of the selection's metric comes first. */
function keyRows(selection) {
  return selection.remember("keys", () => {
    const rows = new Map();
    for (const { name } of listedMetrics(selection)) {
      const [now, base] = [selection.values("now", name), selection.values("base", name)];
      selection.tree.key.forEach((key, stack) => {
        if (!rows.has(key)) rows.set(key, { key, figures: {} });
        const figure = (rows.get(key).figures[name] ??= { now: 0, base: 0 });
        figure.now += now[stack];
        figure.base += base[stack];
      });
    }
    const rank = (row) => Math.abs(amountOf(row.figures[selection.metric.name]));
    return [...rows.values()]
      .filter(({ figures }) => Object.values(figures).some(({ now, base }) => now || base))
      .sort((a, b) => rank(b) - rank(a) || byKeyName(a.key, b.key));
  });
}

function KeyLink({ selection, name, to = {}, tabIndex = undefined }) {
  const { series, metric } = selection;
  const stacks = { view: "stacks", series: series.name, metric: metric.name, sort: "" };
  return html`
    <${Link}
      to=${{ ...to, ...stacks, key: keyLabel(name) }}
      class="function"
      title=${name}
      tabindex=${tabIndex}
    >
      ${shorten(name, 200) || '""'}
    <//>
  `;
}

function Keys({ selection }) {
  const amount = (name) => (row) => amountOf(row.figures[name]);
  const figure = ({ name, title, unit }) =>
    numberColumn(name, `${compared ? "Δ " : ""}${title.toLowerCase()}`, amount(name), {
      unit,
      estimated: selection.slice.estimated,
      signed: compared,
      className: name === selection.metric.name ? "" : "optional",
    });
  const share = shareColumn("share", "%", amount(selection.metric.name), selection.whole);
  const link = (row, tabIndex) => html`
    <div class="named">
      <${KeyLink} selection=${selection} name=${row.key} tabIndex=${tabIndex} />
    </div>
  `;
  const columns = [
    ...listedMetrics(selection).flatMap((metric) =>
      metric === selection.metric && !compared ? [figure(metric), share] : [figure(metric)],
    ),
    { ...textColumn("name", "key", (row) => row.key, "name"), cell: link },
  ];
  return html`
    <${Section} id="by-key" title="Keys">
      <${Table}
        id="keys"
        label="Keys"
        columns=${columns}
        rows=${keyRows(selection)}
        sortable
        empty="No key to show."
      />
    <//>
  `;
}

export function KeysFinding({ selection }) {
  const { series, metric } = selection;
  const rows = keyRows(selection);
  const lines = rows.slice(0, TOP_LINES).map(({ key, figures }) => ({
    figure: html`<${Amount} selection=${selection} figure=${figures[metric.name]} />`,
    label: html`<${KeyLink} selection=${selection} name=${key} to=${UNFILTERED} />`,
  }));
  return html`
    <${Finding}
      name="keys"
      title=${`${metric.title}, by key`}
      to=${{ view: "keys", series: series.name, metric: metric.name }}
      figure=${plural(rows.length, "key")}
      lines=${lines}
    />
  `;
}

export const keysView = {
  name: "keys",
  title: "Keys",
  suits: (series) => series.hasKeys,
  suitsMetric: ({ name }) => name !== "retained",
  controls: ["series", "metric", "process", "thread", "filters"],
  choose: () => ({ key: "" }),
  Body: Keys,
};
