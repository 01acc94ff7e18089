// This lays a figure out to fill a given size, with its keys on top.

import { svg, themed } from "./dom.js";
import { text, widthOf } from "./lettering.js";
import { drawPanel } from "./panel.js";

const GAP = 12;
const KEY_SIZE = 14;
const KEY_HEIGHT = 21;
const DASHED = { "stroke-dasharray": "6 4", "stroke-linecap": "butt" };
const NARROW = 620; // Below this width, the panels go one under another.

/**
 * Return a drawing: the figure's SVG `element`, and the `filmBox` that it leaves free if asked to.
 * The `previous` drawing is used again if only lines and keys differ, which keeps a slider quick.
 */
export function drawFigure(figure, width, height, hasFilm, previous = null) {
  const keys = drawKeys(figure.keys, width);
  const frames = figure.panels.map(({ title, note, x, y }) => [title, note, x, y]);
  const layout = JSON.stringify([frames, width, height, hasFilm, keys.height]);
  const area = { x: 0, y: keys.height, width, height: height - keys.height };
  const drawing = previous?.layout === layout ? previous : drawFrames(figure, area, hasFilm);

  drawing.layout = layout;
  drawing.keys.replaceChildren(...keys.elements);
  drawing.panels.forEach((panel, k) => panel.fill(figure.panels[k]));
  return drawing;
}

function drawFrames(figure, area, hasFilm) {
  const boxes = layOut(area, figure.panels.length, hasFilm, figure.panels[0].name !== "returns");
  const filmBox = hasFilm ? boxes.splice(1, 1)[0] : null;
  const panels = figure.panels.map((panel, k) => drawPanel(panel, boxes[k]));
  const keys = svg("g", { class: "keys" });
  const size = { width: area.width, height: area.y + area.height };
  const element = svg(
    "svg",
    {
      viewBox: `0 0 ${size.width} ${size.height}`,
      role: "img",
      "aria-label": figure.title,
      "font-family": themed("sans"),
    },
    svg("rect", { ...size, fill: themed("paper") }),
    keys,
    panels,
  );
  return { element, filmBox, keys, panels };
}

/** Return a box for the large panel, then one for any film, and then one for each small panel. */
function layOut(area, nPanels, hasFilm, isRace) {
  const nOthers = nPanels - 1 + hasFilm;
  if (area.width < NARROW || nOthers === 0) return rows(area, [1.5, ...ones(nOthers)]);
  if (isRace || nOthers <= 2) {
    const [left, right] = columns(area, [nOthers === 1 ? 1.35 : 1.6, 1]);
    return [left, ...rows(right, hasFilm ? [1.2, ...ones(nOthers - 1)] : ones(nOthers))];
  }
  const [top, bottom] = rows(area, [1.85, 1]);
  return [...columns(top, hasFilm ? [1.4, 1] : [1]), ...columns(bottom, ones(nPanels - 1))];
}

const ones = (length) => Array(length).fill(1);
const rows = (area, weights) => split(area, weights, "y", "height");
const columns = (area, weights) => split(area, weights, "x", "width");

function split(area, weights, start, length) {
  const total = weights.reduce((sum, weight) => sum + weight);
  const unit = (area[length] - GAP * (weights.length - 1)) / total;
  let position = area[start];
  return weights.map((weight) => {
    const box = { ...area, [start]: position, [length]: weight * unit };
    position += weight * unit + GAP;
    return box;
  });
}

function drawKeys(keys, width) {
  const elements = [];
  let x = 0;
  let y = 14;
  const presentFirst = keys.toSorted((a, b) => a.is_earlier - b.is_earlier);
  for (const key of presentFirst) {
    const room = 26 + widthOf(key.text, KEY_SIZE);
    if (x > 0 && x + room > width) {
      x = 0;
      y += KEY_HEIGHT;
    }
    const look = { stroke: themed(key.colour), "stroke-width": 4, "stroke-linecap": "round" };
    if (key.is_dashed) Object.assign(look, DASHED);
    elements.push(
      svg("path", { d: `M${x + 2} ${y - 5}h16`, opacity: key.is_earlier ? 0.36 : 1, ...look }),
      text(x + 26, y, key.text, { size: KEY_SIZE, colour: key.is_earlier ? "muted" : "ink" }),
    );
    x += room + 22;
  }
  return { elements, height: y + 13 };
}
