// The flame graph. d3-flame-graph draws it, and is handed only the frames wide enough to see.

const FRAME_HEIGHT = 19;
const NARROWEST_PIXELS = 2;
const MOST_FRAMES = 3000;
const MOST_LEVELS = 1000;

/** Returns the root of a tree of {name, now, base, width, children}, widest child first. */
function readTree({ boxes }, compared) {
  const frames = rowsOf(boxes, compared ? 5 : 3, (parent, name, now, base = 0, width = now) => ({
    parent,
    name,
    now,
    base,
    width,
    children: [],
  }));
  for (const frame of frames.slice(1)) frames[frame.parent].children.push(frame);
  return frames[0];
}

/** The sum of the stacks that have a frame whose name is marked. */
function sumMarked(root, marked) {
  const waiting = [root];
  let sum = 0;
  while (waiting.length > 0) {
    const frame = waiting.pop();
    if (marked[frame.name]) sum += frame.now;
    else waiting.push(...frame.children);
  }
  return sum;
}

class Flame {
  /** `onPick` gets the name of a frame that was clicked. */
  constructor(data, onPick) {
    this.data = data;
    this.onPick = onPick;
    this.marked = null;
    this.zoom = [];
  }

  /** Keeps as much of the zoom as the new tree has. */
  show(tree, unit) {
    const names = this.zoom.slice(1).map((frame) => frame.name);
    this.unit = unit;
    this.tree = tree;
    this.zoom = [readTree(tree, this.data.compared)];
    for (const name of names) {
      const next = this.zoom.at(-1).children.find((frame) => frame.name === name);
      if (!next) break;
      this.zoom.push(next);
    }
    this.draw();
  }

  resetZoom() {
    this.zoom.length = Math.min(this.zoom.length, 1);
    this.draw();
  }

  /** `marked` is true for each name to highlight, or null. */
  highlight(marked) {
    this.marked = marked;
    d3.selectAll("#flame g.frame rect").attr("fill", (node) => this.colour(node.data.frame));
  }

  box(frame) {
    const name = shorten(this.data.names[frame.name], 200) || " ";
    return { name, value: frame.width, frame, children: [] };
  }

  /** Level by level, so that a graph with too many frames loses its deepest ones. */
  visibleTree(pixels) {
    const top = this.box(this.zoom.at(-1));
    const narrowest = (top.value * NARROWEST_PIXELS) / pixels;
    let drawn = 0;
    let folded = 0;
    for (let level = [top], depth = 0; level.length > 0; depth++) {
      const full = drawn > MOST_FRAMES || depth > MOST_LEVELS;
      for (const box of level) {
        const children = box.frame.children;
        const wide = full ? [] : children.filter((frame) => frame.width >= narrowest);
        box.children = wide.map((frame) => this.box(frame));
        drawn += wide.length;
        folded += children.length - wide.length;
      }
      level = level.flatMap((box) => box.children);
    }
    const underCaller = (box, frame) => ({ ...this.box(frame), fade: true, children: [box] });
    return { tree: this.zoom.slice(0, -1).reduceRight(underCaller, top), folded };
  }

  draw() {
    const holder = byId("flame");
    const { scrollTop } = holder;
    holder.replaceChildren();
    hideTip();
    byId("reset").hidden = this.zoom.length < 2;
    if (!this.zoom[0]?.width) {
      byId("flame-note").textContent = "Nothing was recorded for this selection.";
      return;
    }
    const pixels = holder.clientWidth;
    const { tree, folded } = this.visibleTree(pixels);
    const chart = flamegraph
      .default()
      .width(pixels)
      .cellHeight(FRAME_HEIGHT)
      .height((d3.hierarchy(tree).height + 1) * FRAME_HEIGHT)
      .inverted(true)
      .transitionDuration(0)
      .tooltip(this.tooltip())
      .setColorMapper((node) => this.colour(node.data.frame));
    d3.select(holder).datum(tree).call(chart);
    // The library adds widths and labels a moment later, which flickers, and prints as a blank.
    d3.selectAll("#flame rect")
      .interrupt()
      .attr("width", (node) => (node.x1 - node.x0) * pixels);
    d3.selectAll("#flame .d3-flame-graph-label")
      .interrupt()
      .text((node) => node.data.name);
    holder.scrollTop = scrollTop;
    // The library's own zoom could not bring back the frames that it was never given.
    d3.selectAll("#flame g.frame").on("click", (_, node) => this.zoomTo(node));
    byId("flame-note").textContent = this.note(folded);
  }

  note(tooNarrow) {
    const { folded, widestFolded } = this.tree;
    const note = [
      tooNarrow ? "Click a frame to zoom in on the narrow ones." : "Click a frame to zoom.",
    ];
    if (folded) {
      note.push(
        `Tiny frames are folded: ${plural(folded, "branch", "branches")} of at most`,
        `${formatValue(widestFolded, this.unit)} each. Parents and tables still count them.`,
      );
    }
    if (this.data.compared) note.push("A stack is as wide as it was in either profile.");
    return note.join(" ");
  }

  zoomTo(node) {
    this.zoom = node
      .ancestors()
      .reverse()
      .map((above) => above.data.frame);
    this.draw();
    if (node.parent) this.onPick(node.data.frame.name);
  }

  tooltip() {
    const show = (event, node) => {
      const { name, now, base } = node.data.frame;
      const share = formatShare(now, this.zoom[0].now);
      const change = describeChange(now, base, this.unit);
      showTip(event, this.data.names[name], [
        this.data.places[name],
        `${formatValue(now, this.unit)}, ${share} of all`,
        this.data.compared && `Base: ${formatValue(base, this.unit)}; ${change}`,
      ]);
    };
    return Object.assign(() => {}, { show, hide: hideTip });
  }

  colour({ name, now, base }) {
    const dark = document.documentElement.dataset.theme === "dark";
    const neutral = dark ? "#39414d" : "#e4e7eb";
    if (this.marked?.[name]) return dark ? "#a23bb8" : "#e79cf5";
    if (this.data.compared) {
      const [more, less] = dark ? ["#c62f2f", "#2166ac"] : ["#f4776c", "#6aaaf0"];
      const strength = Math.abs(now - base) / Math.max(now, base, 1);
      return d3.interpolateRgb(neutral, now > base ? more : less)(Math.sqrt(strength));
    }
    const text = this.data.names[name];
    if (this.marked || name === 0 || text.startsWith("[")) return neutral;
    let hash = 0;
    for (const letter of text.slice(0, 100)) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
    const warmth = (hash % 36) / 35;
    const lightness = ((hash >> 5) % 9) / 100;
    // Dark yellow is mud, so the dark colours stay nearer to red.
    if (dark) return d3.hsl(4 + 26 * warmth, 0.62, 0.33 + lightness);
    return d3.hsl(10 + 35 * warmth, 0.92, 0.7 + lightness);
  }
}
