// The heaviest stacks, with their lines.

import { html } from "../libraries.js";
import { heaviestStacks } from "../model/heaviest_stacks.js";
import { ChangeSwitch, Section, isWantedChange } from "../parts/controls.js";
import { AmountInWords } from "../parts/figures.js";
import { BesidePanel } from "../parts/function_panel.js";
import { StackList } from "../parts/stack_list.js";
import { state } from "../state.js";

export function HeaviestStacks({ selection, term = "", title = "", remark = "" }) {
  const stacks = heaviestStacks(selection, term).filter(isWantedChange);
  return html`
    <${Section}
      id="heaviest"
      title=${title || `${selection.metric.title}, by stack`}
      tools=${html`<${ChangeSwitch} />`}
    >
      ${remark && html`<p class="muted">${remark}</p>`}
      <${StackList}
        id="stacks"
        framesOf=${({ node }) => selection.tree.path(node)}
        stacks=${stacks}
        describe=${(stack) => html`<${AmountInWords} selection=${selection} figure=${stack} />`}
        empty="No stack to show."
      />
    <//>
  `;
}

export const stacksView = {
  name: "stacks",
  title: "Stacks",
  controls: ["series", "metric", "process", "thread", "search", "filters"],
  Body: ({ selection }) => html`
    <${BesidePanel} selection=${selection}>
      <${HeaviestStacks} selection=${selection} term=${state.search.trim()} />
    <//>
  `,
};
