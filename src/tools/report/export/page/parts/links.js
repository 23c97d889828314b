// Links within the page. Each is a real address, so it can be copied or opened in a new tab.

import { shorten } from "../format.js";
import { html } from "../libraries.js";
import { allFrames, fullPlace, shortPlace } from "../model/frames.js";
import { addressOf, go, state } from "../state.js";

/** `to` has the fields of the state that change. */
export function Link({ to, after = () => {}, children, ...attributes }) {
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
    after();
  };
  return html`
    <a href=${addressOf(to)} draggable=${false} onClick=${follow} ...${attributes}>${children}</a>
  `;
}

/** In a narrow window the panel lies below what was clicked. */
function revealPanel() {
  const panel = document.getElementById("function");
  if (panel && panel.getBoundingClientRect().top > innerHeight - 120) panel.scrollIntoView();
}

export const isPicked = (frame) => allFrames[frame].name === state.function;

/**
 * A link that picks a frame's function; `to` may change more of the state. Beside it stand the file
 * and line of `place`, or without them its module.
 */
export function NamedFrame({ frame, place = allFrames[frame], to = {}, tabIndex = undefined }) {
  const { name } = allFrames[frame];
  const where = place && (shortPlace(place) || place.module);
  return html`
    <div class="named">
      <${Link}
        to=${{ ...to, function: name }}
        after=${revealPanel}
        class="function"
        title=${shorten(name, 2000)}
        tabindex=${tabIndex}
      >
        ${shorten(name, 200)}
      <//>
      ${where && html`<span class="place" title=${fullPlace(place) || null}>${where}</span>`}
    </div>
  `;
}
