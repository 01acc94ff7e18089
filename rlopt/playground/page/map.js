// These draw what only a map has: its relief, the key to its colours, and its marks.

import { svg, themed } from "./dom.js";
import { label, text } from "./lettering.js";
import { through } from "./lines.js";
import { numberText } from "./scales.js";

const SWATCH = 12; // the width of one colour in the key

export function drawRelief(relief, plot) {
  const colours = shades(relief);
  const ground = svg("rect", { width: plot.width, height: plot.height, fill: colours[0] });
  const regions = relief.regions.map((rings, k) => {
    const outlines = rings.map((ring) => through(ring.map(([x, y]) => [plot.x(x), plot.y(y)])));
    return svg("path", { d: outlines.join("Z"), fill: colours[k + 1] });
  });
  const look = { stroke: themed("contour"), "stroke-opacity": 0.6, "stroke-width": 0.8 };
  return svg("g", { "fill-rule": "evenodd" }, ground, svg("g", look, regions));
}

/** Return the key to the relief's colours. Its right end is at (right, y). */
export function drawColourKey(relief, right, y) {
  const colours = shades(relief);
  const left = right - SWATCH * colours.length;
  const swatches = colours.map((fill, k) =>
    svg("rect", { x: left + SWATCH * k, y, width: SWATCH + 0.5, height: 9, fill }),
  );
  const last = relief.levels.length - 1;
  const numbers = [0, Math.round(last / 2), last].map((k) =>
    text(left + SWATCH * (k + 1), y + 21, numberText(relief.levels[k], 2), {
      size: 11,
      anchor: "middle",
    }),
  );
  const frame = {
    x: left,
    y,
    width: right - left,
    height: 9,
    fill: "none",
    stroke: themed("rule"),
  };
  const name = text(left - 6, y + 9, relief.height, { anchor: "end" });
  return svg("g", { class: "colour-key" }, swatches, svg("rect", frame), numbers, name);
}

export function drawMark(mark, plot, placer) {
  const x = plot.x(mark.x);
  const y = plot.y(mark.y);
  if (x < -1 || x > plot.width + 1 || y < -1 || y > plot.height + 1) return null;
  const ink = themed(mark.colour);
  const shapes = {
    start: () =>
      svg("circle", {
        r: 9,
        fill: themed("paper"),
        "fill-opacity": 0.6,
        stroke: ink,
        "stroke-width": 2.5,
      }),
    optimum: () =>
      svg("path", { d: star(14), fill: themed("star"), stroke: "#5c4400", "stroke-width": 0.9 }),
    exit: () => svg("path", { d: "M-6-6L6 6M-6 6L6-6", stroke: ink, "stroke-width": 3 }),
  };
  const name = label(...placer.place(mark.label, x, y), mark.label, {
    colour: mark.colour,
    anchor: "middle",
  });
  return svg(
    "g",
    { class: mark.kind, transform: `translate(${x} ${y})` },
    shapes[mark.kind](),
    name,
  );
}

function star(radius) {
  const corners = Array.from({ length: 10 }, (_, k) => {
    const distance = k % 2 ? 0.45 * radius : radius;
    return [distance * Math.sin((k * Math.PI) / 5), -distance * Math.cos((k * Math.PI) / 5)];
  });
  return `${through(corners)}Z`;
}

/** Return a colour for the ground, and then one for each level from the worst to the best. */
function shades(relief) {
  const channels = (name) =>
    themed(name)
      .match(/\w\w/g)
      .map((hex) => parseInt(hex, 16));
  const worst = channels("worst");
  const best = channels("best");
  return Array.from({ length: relief.levels.length + 1 }, (_, k) => {
    const share = k / relief.levels.length;
    return `rgb(${worst.map((value, c) => Math.round(value + share * (best[c] - value)))})`;
  });
}
