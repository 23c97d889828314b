// Where the boxes of a flame graph go, and which one an arrow key leads to.

/** @typedef {import("../model/flame_boxes.js").Box} Box */
/** @typedef {{box: Box, level: number, left: number, width: number}} Cell Sizes are shares. */

const NARROWEST_PIXELS = 2;
const MOST_CELLS = 3000;
const MOST_LEVELS = 500;

/**
 * The zoomed box fills the width, under its callers. Cells come level by level, so that a graph
 * with too many loses its deepest.
 * @param {Box} top
 * @returns {{cells: Cell[], isCut: boolean}}
 */
export function layOut(top, pixels) {
  const path = top.path.slice(-MOST_LEVELS);
  const cells = path.map((box, level) => ({ box, level, left: 0, width: 1 }));
  let isCut = false;
  for (let at = path.length - 1; at < cells.length; at++) {
    let { left } = cells[at];
    const level = cells[at].level + 1;
    for (const box of cells[at].box.children) {
      const width = box.width / top.width;
      const isFull = cells.length >= MOST_CELLS || level > path.length + MOST_LEVELS;
      if (isFull || !(width * pixels >= NARROWEST_PIXELS)) {
        isCut = true;
        break;
      }
      cells.push({ box, level, left, width });
      left += width;
    }
  }
  return { cells, isCut };
}

/** @param {Cell[]} cells @param {Cell} from @returns {Cell | undefined} */
export function cellAfterKey(cells, from, key) {
  const beside = (step) => {
    const cell = cells[cells.indexOf(from) + step];
    return cell?.level === from.level ? cell : from;
  };
  const moves = {
    ArrowDown: () => cells.find(({ box }) => box.parent === from.box) ?? from,
    ArrowUp: () => cells.find(({ box }) => box === from.box.parent) ?? from,
    ArrowLeft: () => beside(-1),
    ArrowRight: () => beside(1),
    Home: () => cells[0],
  };
  return moves[key]?.();
}
