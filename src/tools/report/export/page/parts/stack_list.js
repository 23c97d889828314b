// Stacks in full, innermost frame first, each frame with its file and line.

import { plural } from "../format.js";
import { html, useState } from "../libraries.js";
import { allFrames, sourceLine } from "../model/frames.js";
import { NamedFrame, isPicked } from "./links.js";
import { ShowMore, moveAmongLinks } from "./table.js";

const FIRST_STACKS = 10;
const FIRST_FRAMES = 8;

/** At first it stops at main, or after a few frames. */
function StackFrames({ frames }) {
  const main = frames.findIndex((frame) => allFrames[frame].name === "main") + 1;
  const [more, setMore] = useState(0);
  const shown = Math.min(main || FIRST_FRAMES, FIRST_FRAMES) + more;
  const item = (frame, index) => html`
    <li class=${isPicked(frame) ? "picked" : null}>
      <${NamedFrame} frame=${frame} tabIndex=${index === 0 ? 0 : -1} />
      <code class="line-text">${sourceLine(allFrames[frame])}</code>
    </li>
  `;
  return html`
    <ol class="frames" onKeyDown=${moveAmongLinks}>
      ${frames.slice(0, shown).map(item)}
    </ol>
    ${
      frames.length > shown &&
      html`
      <button type="button" class="quiet" onClick=${() => setMore(4 * more + 200)}>
        ${plural(frames.length - shown, "more frame")}
      </button>
    `
    }
  `;
}

/** `framesOf` gives a stack's frames, innermost first, and `describe` its heading. */
export function StackList({ id, stacks, framesOf, describe, empty }) {
  const [shown, setShown] = useState(FIRST_STACKS);
  if (stacks.length === 0) return html`<p id=${id} class="muted">${empty}</p>`;
  const item = (stack, index) => html`
    <li key=${`${index} ${stack.node}`}>
      <p class="stack-figure">${describe(stack)}</p>
      <${StackFrames} frames=${framesOf(stack)} />
    </li>
  `;
  return html`
    <ol id=${id} class="stacks">
      ${stacks.slice(0, shown).map(item)}
    </ol>
    <${ShowMore} left=${stacks.length - shown} onClick=${() => setShown(shown * 4)} />
  `;
}
