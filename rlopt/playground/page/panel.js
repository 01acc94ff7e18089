// This draws one panel of a figure: its heading, its axes, and what lies inside them.

import { svg, themed } from "./dom.js";
import { text, wrapped } from "./lettering.js";
import { drawLine, pointsOf } from "./lines.js";
import { drawColourKey, drawMark, drawRelief } from "./map.js";
import { Placer } from "./placing.js";
import { scale, ticks } from "./scales.js";

const MARGIN = { left: 44, right: 10, bottom: 33 };
const MARK_SIZE = 20;
const NOTE_SIZE = 12.5;
const ROOM_AROUND_AN_END = 80;
const ROOM_FOR_THE_COLOUR_KEY = 200;

/** Return an empty panel. Its method `fill` draws the lines and marks, as often as they change. */
export function drawPanel(panel, box) {
  const width = box.width - MARGIN.left - MARGIN.right;
  const notes = wrapped(
    panel.note,
    width - (panel.relief ? ROOM_FOR_THE_COLOUR_KEY : 0),
    NOTE_SIZE,
  );
  const top = 24 + 15 * notes.length;
  const height = Math.max(20, box.height - top - MARGIN.bottom);
  const [xAxis, yAxis] = panel.is_to_scale ? toScale(panel, width, height) : [panel.x, panel.y];
  const plot = { width, height, x: scale(xAxis, width), y: scale(yAxis, height, true) };

  const heading = [
    text(0, 14 - top, panel.title, { size: 14.5, colour: "ink", "font-weight": 700 }),
    ...notes.map((note, k) => text(0, 30 + 15 * k - top, note, { size: NOTE_SIZE })),
    panel.relief ? drawColourKey(panel.relief, width, 6 - top) : null,
  ];
  const contents = svg("g", { class: "contents" });
  const relief = panel.relief ? clipped(plot, 0, drawRelief(panel.relief, plot)) : null;
  const inside = svg("g", { class: panel.name }, relief, contents);
  inside.valuesAt = (x, y) => [valueAt(xAxis, x / width), valueAt(yAxis, 1 - y / height)];

  const transform = `translate(${box.x + MARGIN.left} ${box.y + top})`;
  const axes = drawAxes(xAxis, yAxis, plot, !panel.relief);
  const element = svg("g", { transform }, heading, axes, inside);
  element.fill = (newPanel) => contents.replaceChildren(...drawContents(newPanel, plot));
  return element;
}

/** Return the lines, with any optimum below them and the other marks above them. */
function drawContents({ lines, marks }, plot) {
  const placer = new Placer(plot);
  const points = lines.map((line) => pointsOf(line, plot));
  if (marks.length || lines.some((line) => line.label)) {
    for (const ofALine of points) placer.avoidLine(ofALine);
    for (const { x, y } of marks) placer.avoidBox(plot.x(x), plot.y(y), MARK_SIZE, MARK_SIZE);
  }
  const drawn = (someMarks) =>
    someMarks.map((mark) => drawMark(mark, plot, placer)).filter(Boolean);
  const optima = drawn(marks.filter((mark) => mark.kind === "optimum"));
  const otherMarks = drawn(marks.filter((mark) => mark.kind !== "optimum"));
  lines.forEach((line, k) => {
    // A name near the end of another path would seem to be that path's.
    const end = line.kind === "path" && !line.label && points[k].findLast(Boolean);
    if (end) placer.avoidBox(...end, ROOM_AROUND_AN_END, ROOM_AROUND_AN_END);
  });
  const strokes = lines.map((line, k) => drawLine(line, points[k], plot, placer));
  const names = strokes.flatMap((stroke) => [...stroke.querySelectorAll("text")]);
  return [
    ...optima,
    clipped(plot, 4, [...strokes, ...names]), // This moves the names above all the lines.
    ...otherMarks,
  ];
}

function drawAxes(xAxis, yAxis, plot, hasGrid) {
  const { width, height } = plot;
  const xTicks = ticks(xAxis, Math.max(2, width / 55));
  const yTicks = ticks(yAxis, Math.max(3, height / 30));
  const grid = [
    ...xTicks.map(({ value }) => `M${plot.x(value)} ${hasGrid ? 0 : height}V${height + 3}`),
    ...yTicks.map(({ value }) => `M-3 ${plot.y(value)}H${hasGrid ? width : 0}`),
  ];
  const sideways = { anchor: "middle", transform: `translate(-33 ${height / 2}) rotate(-90)` };
  return svg(
    "g",
    { class: "axes" },
    svg("path", { d: grid.join(""), stroke: themed("rule"), "stroke-width": 0.8 }),
    xTicks.map((tick) => text(plot.x(tick.value), height + 16, tick.text, { anchor: "middle" })),
    yTicks.map((tick) => text(-6, plot.y(tick.value) + 4, tick.text, { anchor: "end" })),
    text(width / 2, height + 30, xAxis.label, { anchor: "middle" }),
    text(0, 0, yAxis.label, sideways),
  );
}

/** Hide whatever lies more than `slack` pixels outside the plot. */
function clipped(plot, slack, children) {
  const frame = {
    x: -slack,
    y: -slack,
    width: plot.width + 2 * slack,
    height: plot.height + 2 * slack,
  };
  return svg("svg", { ...frame, viewBox: Object.values(frame).join(" ") }, children);
}

/** Widen one of two axes that are centred on 0, until a unit is as long on both. */
function toScale(panel, width, height) {
  const widened = (axis, factor) => ({ ...axis, low: axis.low * factor, high: axis.high * factor });
  const shorter = Math.min(width, height);
  return [widened(panel.x, width / shorter), widened(panel.y, height / shorter)];
}

/** Return the value at a share of a linear axis's length, or at its end for a share beyond that. */
function valueAt(axis, share) {
  return axis.low + Math.max(0, Math.min(1, share)) * (axis.high - axis.low);
}
