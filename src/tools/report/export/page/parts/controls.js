// Controls that show a field of the state, and change it.

import { changeClass, shorten } from "../format.js";
import { html } from "../libraries.js";
import { compared } from "../model/data.js";
import { amountOf } from "../model/selection.js";
import { go, state } from "../state.js";

/** `options` are pairs of value and label. With only one there is nothing to choose. */
export function Choice({ id, label, options, value, onChoose }) {
  if (options.length < 2) return null;
  return html`
    <label>
      ${label}
      <select
        id=${id}
        autocomplete="off"
        value=${value}
        onChange=${(event) => onChoose(event.target.value)}
      >
        ${options.map(([key, text]) => html`<option value=${key}>${shorten(text, 60)}</option>`)}
      </select>
    </label>
  `;
}

/** Buttons of which one is pressed. `options` are pairs of value and label. */
export function Switch({ field, label, options, value = state[field], also = {} }) {
  const button = ([key, text]) => html`
    <button
      type="button"
      value=${key}
      aria-pressed=${String(key === value)}
      onClick=${() => go({ ...also, [field]: key })}
    >
      ${text}
    </button>
  `;
  return html`
    <span id=${field} class="switch" role="group" aria-label=${label}>${options.map(button)}</span>
  `;
}

const CHANGES = [
  ["", "All"],
  ["more", "Growth"],
  ["less", "Decline"],
];

export const ChangeSwitch = () =>
  compared && html`<${Switch} field="only" label="Changes to list" options=${CHANGES} />`;

/** Whether that switch lets a figure through. */
export function isWantedChange(figure) {
  const isNarrowed = compared && ["more", "less"].includes(state.only);
  return !isNarrowed || changeClass(amountOf(figure)) === state.only;
}

/** A card with a title, and controls beside the title. */
export function Section({ id, title, tools = null, className = "", children }) {
  return html`
    <section id=${id} class=${`region ${className}`} tabindex="-1" aria-labelledby=${`${id}-title`}>
      <div class="section-head">
        <h2 id=${`${id}-title`}>${title}</h2>
        ${tools}
      </div>
      ${children}
    </section>
  `;
}
