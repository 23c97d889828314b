// What keeps memory alive, from globals and stacks down: the tree of --holders --lines.

import { html, useState } from "../libraries.js";
import { compared } from "../model/data.js";
import { flameRoot } from "../model/flame_boxes.js";
import { allFrames } from "../model/frames.js";
import { amountOf } from "../model/selection.js";
import { Section } from "../parts/controls.js";
import { Amount, Value, figureColumns, numberColumn } from "../parts/figures.js";
import { Finding, TOP_LINES } from "../parts/finding.js";
import { BesidePanel } from "../parts/function_panel.js";
import { NamedFrame, isPicked } from "../parts/links.js";
import { ShowMore, Table } from "../parts/table.js";

const FIRST_LEAST_SHARE = 0.005;
const DEEPEST_INDENT = 12;

/** The boxes beneath the root that are at least that wide, in preorder; and how many are not. */
function holderRows(root, least) {
  const rows = [];
  let left = 0;
  for (const waiting = [{ box: root, depth: -1 }]; waiting.length > 0;) {
    const { box, depth } = waiting.pop();
    const wide = box.children.filter((child) => child.width >= least);
    if (box !== root) rows.push({ box, depth });
    left += box.children.length - wide.length;
    for (const child of wide.reverse()) waiting.push({ box: child, depth: depth + 1 });
  }
  return { rows, left };
}

function Holders({ selection }) {
  const [leastShare, setLeastShare] = useState(FIRST_LEAST_SHARE);
  const root = flameRoot(selection, false);
  const { rows, left } = holderRows(root, root.width * leastShare);
  const own = (name) => {
    const sums = (side) => selection.tree.ownSums(selection.values(side, name), "leaf");
    const [now, base] = selection.remember(`own ${name}`, () => [sums("now"), sums("base")]);
    return ({ box }) => box.nodes.reduce((sum, node) => sum + now[node] - base[node], 0);
  };
  const options = { signed: compared, estimated: selection.slice.estimated, className: "optional" };
  const name = ({ box, depth }, tabIndex) => html`
    <div style=${`padding-left:${Math.min(depth, DEEPEST_INDENT)}em`}>
      <${NamedFrame} frame=${box.key} place=${box.frames[0]} tabIndex=${tabIndex} />
    </div>
  `;
  const columns = [
    ...figureColumns(selection, "retained", "retained", ({ box }) => box),
    numberColumn("self", "self", own("retained"), { ...options, unit: "bytes" }),
    numberColumn("blocks", "blocks", own("live_count"), options),
    { id: "name", title: "holder", className: "name", cell: name },
  ];
  return html`
    <${BesidePanel} selection=${selection} canFilter=${false}>
      <${Section} id="held" title="Holders">
        <p class="muted">
          A row retains what would be lost without it. Beneath a root stand the lines that allocated
          the blocks that it leads to.
        </p>
        <${Table}
          id="holders"
          label="Holders"
          columns=${columns}
          rows=${rows}
          isCurrent=${({ box }) => isPicked(box.key)}
          empty="Nothing is held."
        />
        <${ShowMore} left=${left} onClick=${() => setLeastShare(leastShare / 100)} />
      <//>
    <//>
  `;
}

export function HoldersFinding({ selection }) {
  const root = flameRoot(selection, false);
  if (root.children.length === 0) return null;
  const lines = root.children.slice(0, TOP_LINES).map((box) => ({
    figure: html`<${Amount} selection=${selection} figure=${box} />`,
    label: html`<code>${allFrames[box.key].name}</code>`,
  }));
  return html`
    <${Finding}
      name="retained"
      title="Holders"
      to=${{ view: "holders", series: selection.series.name }}
      figure=${html`<${Value} value=${amountOf(root)} unit="bytes" signed=${compared} />`}
      remark="What keeps the reachable memory alive."
      lines=${lines}
    />
  `;
}

export const holdersView = {
  name: "holders",
  title: "Holders",
  suits: (series) => "holders" in series.slices[0],
  suitsMetric: ({ name }) => name === "retained",
  controls: ["series", "process", "thread"],
  choose: () => ({ lines: "1" }),
  Body: Holders,
};
