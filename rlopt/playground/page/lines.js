// These draw a panel's lines. `plot` has the panel's size, and its scales `x` and `y`.

import { svg, themed } from "./dom.js";
import { label, widthOf } from "./lettering.js";
import { inside } from "./placing.js";

const FAINT = 0.4; // the opacity of a line from before the last change
const LOOKS = {
  curve: { width: 2.6, opacity: 1, head: 3.5 },
  path: { width: 1.8, opacity: 1, head: 5.5, dots: 5 },
  seed: { width: 0.9, opacity: 0.33 },
  trail: { width: 1.4, opacity: 0.8, head: 4 },
  ring: { width: 1.6, opacity: 1 },
  guide: { width: 1.5, opacity: 0.35 },
};

/** Return where a line's points lie in the panel, with null for a value that is missing. */
export function pointsOf(line, plot) {
  return line.x.map((x, k) =>
    x === null || line.y[k] === null ? null : [plot.x(x), plot.y(line.y[k])],
  );
}

/** Return a line's element. In a race, its method `showStep` draws it only up to that step. */
export function drawLine(line, points, plot, placer) {
  const colour = themed(line.colour);
  const group = svg("g", {
    class: `${line.kind}${line.is_earlier ? " earlier" : ""}`,
    fill: "none",
    stroke: colour,
    "stroke-linejoin": "round",
    "stroke-linecap": "round",
  });
  const ink = group.appendChild(svg("g", { opacity: line.is_earlier ? FAINT : 1 }));
  if (line.kind === "band") {
    ink.append(svg("path", { d: through(points), fill: colour, opacity: 0.16, stroke: "none" }));
  } else if (line.kind === "rays") {
    ink.append(...rays(points, plot));
  } else if (line.kind === "arrow") {
    ink.append(...arrow(...points));
  } else {
    const showFirst = stroke(ink, line, points, plot, placer);
    showFirst(points.length);
    if (line.first_step !== null && !line.is_earlier) {
      group.showStep = (step) => showFirst(step + 1 - line.first_step);
    }
  }
  return group;
}

/** Fill `ink` with a line's parts. Return a function that shows only its first points. */
function stroke(ink, line, points, plot, placer) {
  const look = LOOKS[line.kind];
  const track = svg("path", {
    "stroke-width": look.width,
    opacity: look.opacity,
    "stroke-dasharray": line.is_dashed && "5 5",
  });
  const dots = svg("path", { "stroke-width": look.dots ?? 0 });
  const head = svg("circle", {
    fill: themed(line.colour),
    stroke: themed("paper"),
    "stroke-width": 1.5,
  });
  const name = label(0, 0, line.label, {
    colour: line.is_earlier ? "muted" : line.colour,
    anchor: "middle",
  });
  const end = points.findLast(Boolean);
  const isTied = line.kind === "path"; // A map is crowded, so a leader ties a name to its path.
  const [shiftX, shiftY] = line.label && end ? placer.place(line.label, ...end, isTied) : [0, 0];
  const leader = svg("path", { stroke: themed("muted"), "stroke-width": 1.2 });
  const nameWidth = line.label ? widthOf(line.label, 14) + 4 : 0;
  const hasHead = look.head && line.first_step !== null;
  ink.append(track);
  if (look.dots) ink.append(dots);
  if (hasHead) ink.append(head);
  if (line.label) ink.after(leader, name);

  return (count) => {
    const shown = points.slice(0, count);
    const last = shown.findLast(Boolean);
    track.setAttribute("d", through(shown));
    if (look.dots) dots.setAttribute("d", dotsAt(shown));
    head.setAttribute("r", last && hasHead ? look.head + (line.is_earlier ? 2 : 0) : 0);
    name.setAttribute("visibility", last ? "visible" : "hidden");
    if (!last) return;
    head.setAttribute("cx", last[0]);
    head.setAttribute("cy", last[1]);
    const x = inside(last[0] + shiftX, nameWidth, plot.width);
    const y = last[1] + shiftY;
    name.setAttribute("x", x);
    name.setAttribute("y", y);
    if (isTied) leader.setAttribute("d", through([last, nearestEdge(last, x, y, nameWidth)]));
  };
}

/** Return the point of a name's box that is nearest to `point`. Its baseline's middle is (x, y). */
function nearestEdge(point, x, y, width) {
  const between = (value, low, high) => Math.max(low, Math.min(high, value));
  return [between(point[0], x - width / 2 + 6, x + width / 2 - 6), between(point[1], y - 12, y + 4)];
}

function rays(ends, plot) {
  const origin = [plot.x(0), plot.y(0)];
  const spokes = ends.map((end) => through([origin, end])).join("");
  return [
    svg("path", { d: spokes, "stroke-width": 1, opacity: 0.4 }),
    svg("path", { d: dotsAt(ends), "stroke-width": 5 }),
  ];
}

function arrow(tail, tip) {
  const angle = Math.atan2(tip[1] - tail[1], tip[0] - tail[0]);
  const barb = (turn) => [
    tip[0] - 10 * Math.cos(angle + turn),
    tip[1] - 10 * Math.sin(angle + turn),
  ];
  const d = through([tail, tip]) + through([barb(0.5), tip, barb(-0.5)]);
  return [
    svg("path", { d, stroke: themed("paper"), "stroke-width": 5.5 }),
    svg("path", { d, "stroke-width": 2.6 }),
  ];
}

/** Return SVG's commands for a line through these points. It has a gap where one is null. */
export function through(points) {
  return points
    .map((point, k) => (point ? (points[k - 1] ? "L" : "M") + pair(point) : ""))
    .join("");
}

const dotsAt = (points) => points.map((point) => (point ? `M${pair(point)}h0` : "")).join("");

const pair = ([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`;
