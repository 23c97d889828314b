// Panels of figures over one axis of time. The pointer or the arrow keys read them off.

import { formatRound } from "../format.js";
import { html, useRef, useState } from "../libraries.js";
import { useWidth } from "./use_width.js";

const MARGINS = { left: 60, right: 12, above: 26, below: 24 };
const TIME_LABEL_PIXELS = 80;

/** Round figures from 0 to past `highest`, at most `most` steps apart: for bytes, powers of 2. */
function roundTicks(highest, unit, most) {
  const least = Math.max(highest / most, 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step =
    unit === "bytes"
      ? 2 ** Math.ceil(Math.log2(least))
      : [1, 2, 5, 10].map((factor) => factor * decade).find((each) => each >= least);
  return Array.from({ length: Math.max(Math.ceil(highest / step), 1) + 1 }, (_, i) => i * step);
}

/**
 * @typedef {{from: number, to: number, value: number}} Step
 * @typedef {object} Panel
 * @property {string} title
 * @property {import("../format.js").Unit} unit
 * @property {number} height
 * @property {string} className
 * @property {Step[]} steps
 * @property {Step[]} [baseSteps]
 * @property {number} [end] A figure to mark at the end of the last step.
 */

/** @param {{panel: Panel, top: number, x: (ns: number) => number, right: number}} props */
function ChartPanel({ panel, top, x, right }) {
  const { title, unit, height, className, steps, baseSteps = [], end } = panel;
  const highest = Math.max(...[...steps, ...baseSteps].map(({ value }) => value), end ?? 0);
  const ticks = roundTicks(highest, unit, height > 100 ? 5 : 2);
  const y = (value) => top + height - (height * value) / ticks.at(-1);
  const outline = (shown) =>
    shown
      .map((step, i) => `${i ? "V" : `M${x(step.from)},`}${y(step.value)}H${x(step.to)}`)
      .join("");
  const tick = (value) => html`
    <line class="grid" x1=${MARGINS.left} x2=${right} y1=${y(value)} y2=${y(value)} />
    <text class="tick" x=${MARGINS.left - 6} y=${y(value) + 4} text-anchor="end">
      ${formatRound(value, unit)}
    </text>
  `;
  return html`
    <g class=${className}>
      <text class="panel-title" x=${MARGINS.left} y=${top - 8}>${title}</text>
      ${ticks.map(tick)}
      <path class="area" d=${`${outline(steps)}V${y(0)}H${x(0)}Z`} />
      <path class="edge" d=${outline(steps)} />
      ${baseSteps.length > 0 && html`<path class="base" d=${outline(baseSteps)} />`}
      ${
        end !== undefined &&
        html`<circle class="end" cx=${x(steps.at(-1).to)} cy=${y(end)} r="4" />`
      }
    </g>
  `;
}

/**
 * `describe` gives the words for a step, by its index. `range` is two times to shade. A drag calls
 * `onRange` with two times, and Enter or a click calls `onMoment` with one.
 */
export function TimeChart({ panels, describe, range = null, onRange = null, onMoment = null }) {
  const holder = useRef(null);
  const width = useWidth(holder);
  const { steps } = panels[0];
  const [cursor, setCursor] = useState(steps.length - 1);
  const [dragStart, setDragStart] = useState(null);
  const right = Math.max(width - MARGINS.right, MARGINS.left + 1);
  const span = Math.max(steps.at(-1).to, panels[0].baseSteps?.at(-1)?.to ?? 0, 1);
  const x = (ns) => MARGINS.left + ((right - MARGINS.left) * Math.min(ns, span)) / span;
  const tops = [MARGINS.above];
  for (const panel of panels) tops.push(tops.at(-1) + panel.height + MARGINS.above + 6);
  const floor = tops.at(-1) - MARGINS.above - 6;

  const stepAt = (event) => {
    const at = event.clientX - holder.current.getBoundingClientRect().left;
    const index = steps.findIndex((step) => x(step.to) > at);
    return index < 0 ? steps.length - 1 : index;
  };
  const between = (a, b) => [steps[Math.min(a, b)].from, steps[Math.max(a, b)].to];
  const onKeyDown = (event) => {
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10 };
    const move = { ...moves, Home: -steps.length, End: steps.length }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (move) setCursor(Math.min(Math.max(cursor + move, 0), steps.length - 1));
    else if (event.key === "Enter") onMoment?.(steps[cursor].to);
    else return;
    event.preventDefault();
  };
  const onPointerDown = (event) => {
    setCursor(stepAt(event));
    if (!onRange || event.button !== 0) return;
    holder.current.setPointerCapture(event.pointerId);
    setDragStart(stepAt(event));
  };
  const onPointerUp = (event) => {
    if (dragStart === stepAt(event)) onMoment(steps[dragStart].to);
    else if (dragStart !== null) onRange(...between(dragStart, stepAt(event)));
    setDragStart(null);
  };
  const band = (className, from, to) => html`
    <rect
      class=${className}
      x=${x(from)}
      width=${Math.max(x(to) - x(from), 1)}
      y=${MARGINS.above}
      height=${floor - MARGINS.above}
    />
  `;
  const anchor = (ns) => (ns === 0 ? "start" : x(ns) > right - 20 ? "end" : "middle");
  const timeLabel = (ns) => html`
    <text class="time" x=${x(ns)} y=${floor + 16} text-anchor=${anchor(ns)}>
      ${ns === 0 ? "0" : formatRound(ns, "nanoseconds")}
    </text>
  `;
  const times = roundTicks(
    span,
    "nanoseconds",
    Math.max((right - MARGINS.left) / TIME_LABEL_PIXELS, 1),
  );
  const shaded = dragStart === null ? range : between(dragStart, cursor);
  return html`
    <div
      id="timeline"
      ref=${holder}
      class="chart"
      role="slider"
      tabindex="0"
      aria-label="Timeline: the arrows move through time"
      aria-valuemin="0"
      aria-valuemax=${steps.length - 1}
      aria-valuenow=${cursor}
      aria-valuetext=${describe(cursor)}
      onKeyDown=${onKeyDown}
      onPointerDown=${onPointerDown}
      onPointerMove=${(event) => setCursor(stepAt(event))}
      onPointerUp=${onPointerUp}
      onPointerCancel=${() => setDragStart(null)}
    >
      <svg width=${width} height=${floor + MARGINS.below} aria-hidden="true">
        ${shaded && band("range", shaded[0], shaded[1])}
        ${panels.map(
          (panel, i) => html`<${ChartPanel} panel=${panel} top=${tops[i]} x=${x} right=${right} />`,
        )}
        ${band("step", steps[cursor].from, steps[cursor].to)}
        ${times.filter((ns) => ns <= span).map(timeLabel)}
      </svg>
    </div>
    <p id="timeline-reading">${describe(cursor)}</p>
  `;
}
