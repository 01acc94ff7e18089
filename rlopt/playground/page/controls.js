// A control is an element with a method `show(settings)`. It reports to `change(changes, isFinal)`,
// where a change is not final while a slider is still held.

import { html } from "./dom.js";

/** Return the numbers from low to high, evenly spaced. */
export function evenly(low, high, step) {
  const length = Math.round((high - low) / step) + 1;
  return Array.from({ length }, (_, k) => Number((low + k * step).toPrecision(6)));
}

/** Return round numbers between two powers of ten, each about 6% above the last. */
export function geometrically(lowPower, highPower) {
  const powers = evenly(lowPower, highPower, 1 / 40);
  return [...new Set(powers.map((power) => Number((10 ** power).toPrecision(2))))];
}

export function slider({ key, title, values, name = title, unit = "" }, change) {
  const input = html("input", { type: "range", max: values.length - 1, "aria-label": name });
  const output = html("output");
  input.oninput = () => change({ [key]: values[input.value] }, false);
  input.onchange = () => change({}, true);
  input.onpointerup = input.onchange; // There is no "change" if it is dragged back to where it was.

  const element = html("label", { class: "control" }, html("span", {}, title), input, output);
  element.show = (settings) => {
    const value = settings[key];
    element.hidden = value === undefined;
    if (element.hidden) return;
    input.value = nearest(values, value);
    input.setAttribute("aria-valuetext", value);
    output.textContent = value + unit;
    paintTrack(input);
  };
  return element;
}

export function paintTrack(input) {
  input.style.setProperty("--share", `${(100 * input.value) / input.max}%`);
}

export function menu({ key, title, options }, change) {
  const select = html("select", { "aria-label": title });
  select.onchange = () => change({ [key]: select.value }, true);
  const element = html("label", { class: "control" }, html("span", {}, title), select);
  element.offer = (labels) => select.replaceChildren(...labels.map((label) => new Option(label)));
  element.show = (settings) => (select.value = settings[key]);
  element.offer(options);
  return element;
}

/** This is a row of buttons, of which one is pressed. `options` has each value's label. */
export function toggle({ key, title, options }, change) {
  const buttons = Object.entries(options).map(([value, label]) =>
    html("button", { value, onclick: () => change({ [key]: value }, true) }, label),
  );
  const row = html("div", { class: "switch", role: "group", "aria-label": title }, buttons);
  const element = html("div", { class: "control" }, html("span", {}, title), row);
  element.show = (settings) => {
    for (const button of buttons)
      button.setAttribute("aria-pressed", button.value === settings[key]);
  };
  return element;
}

function nearest(values, value) {
  const exact = values.map(String).indexOf(String(value));
  if (exact >= 0) return exact;
  const distances = values.map((other) => Math.abs(other - value) || Infinity);
  return distances.indexOf(Math.min(...distances));
}
