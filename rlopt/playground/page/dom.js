// These make elements. A child that is a string always becomes text, and never markup.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

const theme = new Map();

/** Call `redraw` when the system turns from light to dark, or back. */
export function onThemeChange(redraw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    theme.clear();
    redraw();
  });
}

/** Return a value from theme.css. A figure holds such values, so that it can be saved by itself. */
export function themed(name) {
  if (!theme.has(name)) {
    const style = getComputedStyle(document.documentElement);
    theme.set(name, style.getPropertyValue(`--${name}`).trim());
  }
  return theme.get(name);
}

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
