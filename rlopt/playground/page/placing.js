// This finds each label in a panel a place where it covers no line and no other label.

import { widthOf } from "./lettering.js";

const CELL = 4; // The panel is divided into squares of this size, each either free or inked.
const HEIGHT = 14; // of a label
const GAPS = [11, 17, 26, 38]; // between a point and its label, from the best to the worst
const GAPS_WITH_A_LEADER = [17, 26, 38, 56, 80, 110];
const DIRECTIONS = [
  [0, -1],
  [0, 1],
  [-1, 0],
  [1, 0],
  [-0.7, -0.7],
  [0.7, -0.7],
  [-0.7, 0.7],
  [0.7, 0.7],
];
const COST_OF_A_LABEL = 20; // Covering another label or a mark is so much worse than a line.
const COST_OF_DISTANCE = 0.15; // for each unit of the gap

export class Placer {
  constructor(plot) {
    this.plot = plot;
    this.columns = Math.ceil(plot.width / CELL) + 1;
    this.ink = new Uint8Array(this.columns * (Math.ceil(plot.height / CELL) + 1));
  }

  /** Keep labels off the line through these points. A null is a gap in it. */
  avoidLine(points) {
    const { width, height } = this.plot;
    points.forEach((to, k) => {
      if (!to) return;
      const from = points[k - 1] ?? to;
      const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
      if (length > 4 * (width + height)) return; // A diverging path is far outside the panel.
      const pieces = Math.ceil(length / CELL) || 1;
      for (let piece = 0; piece <= pieces; piece++) {
        const x = from[0] + ((to[0] - from[0]) * piece) / pieces;
        const y = from[1] + ((to[1] - from[1]) * piece) / pieces;
        for (const cell of this.cellsOf(x, y, 0, 0)) this.ink[cell] ||= 1;
      }
    });
  }

  /** Keep labels out of the box with this centre and size. */
  avoidBox(x, y, width, height) {
    for (const cell of this.cellsOf(x, y, width, height)) this.ink[cell] = COST_OF_A_LABEL;
  }

  /** Return how far from (x, y) the middle of a label's baseline goes, and reserve that place. */
  place(words, x, y, hasLeader = false) {
    const width = widthOf(words, 14) + 4;
    let best = null;
    for (const gap of hasLeader ? GAPS_WITH_A_LEADER : GAPS) {
      for (const [right, down] of DIRECTIONS) {
        const shiftX = right * gap + (Math.sign(right) * width) / 2;
        const shiftY = down * gap + (Math.sign(down) * HEIGHT) / 2;
        const middleX = inside(x + shiftX, width, this.plot.width);
        const middleY = inside(y + shiftY, HEIGHT, this.plot.height);
        const cells = this.cellsOf(middleX, middleY, width, HEIGHT);
        const cost = cells.reduce((sum, cell) => sum + this.ink[cell], COST_OF_DISTANCE * gap);
        if (!best || cost < best.cost) best = { cost, middleX, middleY };
      }
    }
    this.avoidBox(best.middleX, best.middleY, width, HEIGHT);
    return [best.middleX - x, best.middleY - y + 0.3 * HEIGHT];
  }

  /** Return the squares that a box with this centre and size touches. */
  cellsOf(x, y, width, height) {
    const index = (position) => Math.floor(position / CELL);
    const left = index(Math.max(0, x - width / 2));
    const right = index(Math.min(this.plot.width, x + width / 2));
    const top = index(Math.max(0, y - height / 2));
    const bottom = index(Math.min(this.plot.height, y + height / 2));
    const cells = [];
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) cells.push(row * this.columns + column);
    }
    return cells;
  }
}

/** Return the nearest centre at which something of this size lies between 0 and `limit`. */
export function inside(centre, size, limit) {
  return Math.max(size / 2, Math.min(limit - size / 2, centre));
}
