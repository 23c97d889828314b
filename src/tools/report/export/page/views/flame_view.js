// The flame graph, above the table of functions and the one that was picked.

import { html, useEffect } from "../libraries.js";
import { compared } from "../model/data.js";
import { ChangeSwitch, Section, Switch } from "../parts/controls.js";
import { FlameGraph } from "../parts/flame_graph.js";
import { FunctionList } from "../parts/function_list.js";
import { BesidePanel } from "../parts/function_panel.js";
import { go, state } from "../state.js";

const DIRECTIONS = [
  ["", "Top down"],
  ["up", "Bottom up"],
];
const GROUPINGS = [
  ["0", "Functions"],
  ["1", "Lines"],
];

function resetZoomOnEscape(event) {
  if (event.key === "Escape" && event.target.id !== "search") go({ zoom: "" });
}

function FlameTools({ selection }) {
  const unzoom = { zoom: "" };
  return html`
    ${
      compared &&
      html`<span class="legend"><i class="less" />less than the base <i class="more" />more</span>`
    }
    ${
      state.zoom &&
      html`<button id="reset" type="button" onClick=${() => go(unzoom)}>Reset zoom</button>`
    }
    <${Switch}
      field="lines"
      label="Frames"
      options=${GROUPINGS}
      value=${selection.byLine ? "1" : "0"}
      also=${unzoom}
    />
    <${Switch} field="direction" label="Direction" options=${DIRECTIONS} also=${unzoom} />
  `;
}

export function FlameAndFunctions({ selection, title = "Flame graph" }) {
  useEffect(() => {
    addEventListener("keydown", resetZoomOnEscape);
    return () => removeEventListener("keydown", resetZoomOnEscape);
  }, []);
  return html`
    <${Section} id="graph" title=${title} tools=${html`<${FlameTools} selection=${selection} />`}>
      <${FlameGraph} selection=${selection} />
    <//>
    <${BesidePanel} selection=${selection}>
      <${Section} id="top" title="Functions" tools=${html`<${ChangeSwitch} />`}>
        <${FunctionList} selection=${selection} />
      <//>
    <//>
  `;
}

export const flameView = {
  name: "flame",
  title: "Flame graph",
  controls: ["series", "metric", "process", "thread", "search", "filters"],
  Body: FlameAndFunctions,
};
