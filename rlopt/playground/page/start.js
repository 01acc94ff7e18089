// This lets the reader move a race's start, with the pointer or with the arrow keys.

import { byId } from "./dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const PRESSES_ACROSS = 40;

/** `current()` returns the map's panel and the start, and `change` is as for a control. */
export function makeTheStartMovable(current, change) {
  const figure = byId("figure");
  const moveTo = (point, isFinal) => {
    change({ start: point.map((value) => Number(value.toFixed(3))).join(" ") }, isFinal);
  };

  function follow(event, isFinal) {
    const map = figure.querySelector(".map");
    if (!map || !figure.hasPointerCapture(event.pointerId)) return;
    const pointer = new DOMPoint(event.clientX, event.clientY);
    const { x, y } = pointer.matrixTransform(map.getScreenCTM().inverse());
    moveTo(map.valuesAt(x, y), isFinal);
  }

  figure.onpointerdown = (event) => {
    if (event.button !== 0 || !event.target.closest(".map")) return;
    figure.setPointerCapture(event.pointerId); // The map itself is replaced as it is redrawn.
    follow(event, false);
  };
  figure.onpointermove = (event) => follow(event, false);
  figure.onpointerup = (event) => follow(event, true);
  figure.onpointercancel = () => change({}, true);

  figure.onkeydown = (event) => {
    const direction = ARROWS[event.key];
    if (!direction || !figure.querySelector(".map")) return;
    event.preventDefault();
    const { map, start } = current();
    const moved = [map.x, map.y].map(({ low, high }, k) => {
      const value = start[k] + (direction[k] * (high - low)) / PRESSES_ACROSS;
      return Math.max(low, Math.min(high, value));
    });
    moveTo(moved, true);
  };
}
