// The flame graph. A click, a tap or Enter zooms to a frame and picks its function.

import { describeChange, formatShare, formatValue, shorten } from "../format.js";
import { html, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../libraries.js";
import { compared } from "../model/data.js";
import { flameRoot, zoomOf, zoomedBox } from "../model/flame_boxes.js";
import { ROOT_FRAME, allFrames, shortPlace } from "../model/frames.js";
import { marksOf } from "../model/selection.js";
import { go, state } from "../state.js";
import { AmountInWords, Value } from "./figures.js";
import { cellAfterKey, layOut } from "./flame_layout.js";
import { isPicked } from "./links.js";
import { useWidth } from "./use_width.js";

const LEVEL_PIXELS = 20;
const LABEL_PIXELS = 28;
const LISTED_SITES = 3;

/** A box's name; by line, with its place. */
function boxLabel(selection, box) {
  const frame = allFrames[box.key];
  const place = selection.byLine ? shortPlace(frame) : "";
  return shorten(frame.name, 200) + (place && ` ${place}`);
}

/** @returns {[string, number]} The class and the --tone from which page.css makes its colour. */
function boxColour(box, marked) {
  const { name, isMark } = allFrames[box.key];
  if (marked && box.hasMarked(marked)) return ["found", 0];
  if (compared) {
    const strength = Math.abs(box.now - box.base) / Math.max(box.now, box.base, 1);
    return [box.now > box.base ? "grown" : "shrunk", Math.sqrt(strength)];
  }
  if (marked || isMark) return ["plain", 0];
  let hash = 0;
  for (const letter of name.slice(0, 100)) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return ["warm", (hash % 36) / 35];
}

function drawCells(selection, cells, top, pixels) {
  const term = state.search.trim();
  const marked = term ? marksOf(term).marked : null;
  const topLevel = cells.findIndex(({ box }) => box === top);
  const { unit } = selection.metric;
  return cells.map(({ box, level, left, width }, index) => {
    const [colour, tone] = boxColour(box, marked);
    const label = boxLabel(selection, box);
    const figure = compared ? describeChange(box, unit) : formatValue(box.now, unit);
    return html`
      <div
        id=${`cell-${index}`}
        role="treeitem"
        aria-level=${level + 1}
        aria-selected=${String(box.key !== ROOT_FRAME && isPicked(box.key))}
        aria-label=${`${label}, ${figure}`}
        class=${`cell ${level < topLevel && colour !== "found" ? "plain" : colour}`}
        style=${
          `top:${level * LEVEL_PIXELS}px;left:${100 * left}%;width:${100 * width}%;` +
          `--tone:${tone.toFixed(2)};--matching:${marked ? 100 * box.markedShare(marked) || 0 : 0}%`
        }
      >
        ${width * pixels >= LABEL_PIXELS && label}
      </div>
    `;
  });
}

/** A call series' box holds the calls to it and those beneath it, which the table keeps apart. */
function CallsOfBox({ selection, box }) {
  const { tree, slice } = selection;
  const own = selection.remember("own calls", () =>
    tree.ownSums(selection.values("now", "called"), "leaf"),
  );
  const called = box.nodes.reduce((sum, node) => sum + own[node], 0);
  const count = (value) => html`<${Value} value=${value} estimated=${slice.estimated} />`;
  return html`
    On this path: called ${count(called)}; calls made, with callees ${count(box.now - called)}
    ${
      compared
        ? `; together ${describeChange(box, "count")}`
        : `; together ${formatShare(box.now, selection.whole)} of all calls`
    }
  `;
}

function BoxDetails({ selection, box }) {
  const { series, metric } = selection;
  const isRoot = box.key === ROOT_FRAME;
  const splitsCalls =
    series.kind === "calls" && metric.name === "count" && state.direction !== "up" && !isRoot;
  const distinct = (textOf) => [...new Set(box.frames.map(textOf))].filter(Boolean);
  const places = distinct(shortPlace);
  const rest = places.length > LISTED_SITES ? ` and ${places.length - LISTED_SITES} more` : "";
  const modules = distinct(({ module }) => module).join(", ");
  const where = [places.slice(0, LISTED_SITES).join(", ") + rest, modules].filter(Boolean);
  return html`
    <div>
      <code>${shorten(allFrames[box.key].name, 400)}</code>
      <span class="place">${where.join(" in ")}</span>
    </div>
    <div>
      ${
        splitsCalls
          ? html`<${CallsOfBox} selection=${selection} box=${box} />`
          : html`
            ${`${metric.title}${isRoot ? "" : " on this path"}: `}
            <${AmountInWords} selection=${selection} figure=${box} />
          `
      }
    </div>
  `;
}

/** For the mouse alone: a finger or the keyboard has the line under the graph. */
function FlameTip({ selection, hover: { box, x, y } }) {
  const place = {
    [x < innerWidth / 2 ? "left" : "right"]: `${x < innerWidth / 2 ? x : innerWidth - x}px`,
    [y < innerHeight - 160 ? "top" : "bottom"]:
      `${(y < innerHeight - 160 ? y : innerHeight - y) + 18}px`,
  };
  return html`
    <div id="tip" role="tooltip" style=${place}>
      <${BoxDetails} selection=${selection} box=${box} />
    </div>
  `;
}

function zoomTo(box) {
  const picked = box.key === ROOT_FRAME ? {} : { function: allFrames[box.key].name };
  go({ zoom: zoomOf(box), ...picked });
}

/** Scrolls the graph, and not the page, until a level is in sight with a few beneath it. */
function revealLevel(holder, level) {
  const top = level * LEVEL_PIXELS;
  const lowest = top + 4 * LEVEL_PIXELS - holder.clientHeight;
  if (holder.scrollTop > top || holder.scrollTop < lowest)
    holder.scrollTop = top - holder.clientHeight / 3;
}

export function FlameGraph({ selection }) {
  const holder = useRef(null);
  const pixels = useWidth(holder);
  const [hover, setHover] = useState(null);
  const [pointed, setPointed] = useState(null);
  const top = zoomedBox(flameRoot(selection, state.direction === "up"), state.zoom);
  const { cells, isCut } = useMemo(() => layOut(top, pixels), [top, pixels]);
  const drawn = useMemo(
    () => drawCells(selection, cells, top, pixels),
    [cells, state.search, state.function],
  );
  const cursor = cells.find(({ box }) => box === pointed) ?? cells.find(({ box }) => box === top);
  const cellAt = ({ target }) => cells[target.id.slice("cell-".length)];

  useLayoutEffect(() => {
    setHover(null);
    setPointed(null);
    const picked = isPicked(top.key) ? null : cells.find(({ box }) => isPicked(box.key));
    revealLevel(holder.current, (picked ?? cells.find(({ box }) => box === top)).level);
  }, [cells, state.function]);
  useEffect(() => {
    const hide = () => setHover(null);
    addEventListener("scroll", hide, true);
    return () => removeEventListener("scroll", hide, true);
  }, []);

  const onKeyDown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const next = cellAfterKey(cells, cursor, event.key);
    if (next) {
      setPointed(next.box);
      revealLevel(holder.current, next.level);
    } else if (event.key === "Enter" || event.key === " ") {
      zoomTo(cursor.box);
    } else {
      return;
    }
    setHover(null);
    event.preventDefault();
  };
  const onPointerMove = (event) => {
    const box = event.pointerType === "mouse" && cellAt(event)?.box;
    setHover(box ? { box, x: event.clientX, y: event.clientY } : null);
  };
  const height = (cells.at(-1).level + 1) * LEVEL_PIXELS;
  const hint = "Click a frame, or use the arrows and Enter, to zoom in";
  const cursorStyle =
    `top:${cursor.level * LEVEL_PIXELS}px;` +
    `left:${100 * cursor.left}%;width:${100 * cursor.width}%`;
  return html`
    <div
      id="flame"
      ref=${holder}
      role="tree"
      tabindex="0"
      aria-label="Flame graph: arrows move, Enter zooms in, Escape zooms out"
      aria-activedescendant=${`cell-${cells.indexOf(cursor)}`}
      onKeyDown=${onKeyDown}
      onClick=${(event) => cellAt(event) && zoomTo(cellAt(event).box)}
      onPointerMove=${onPointerMove}
      onPointerLeave=${() => setHover(null)}
    >
      <div class=${state.search.trim() && "searched"} style=${`height:${height}px`}>
        ${drawn}
        <div class="cursor" style=${cursorStyle} />
      </div>
    </div>
    <div id="frame-details"><${BoxDetails} selection=${selection} box=${cursor.box} /></div>
    <p id="flame-note" class="muted">
      ${
        top.width === 0
          ? "Nothing was recorded for this selection."
          : `${hint}${isCut ? " on the narrow ones" : ""}.`
      }
      ${compared && " A stack is as wide as it was in either profile."}
    </p>
    ${hover && html`<${FlameTip} selection=${selection} hover=${hover} />`}
  `;
}
