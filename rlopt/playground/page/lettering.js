// These write text into a figure.

import { svg, themed } from "./dom.js";

const ruler = document.createElement("canvas").getContext("2d");

export function widthOf(words, size) {
  ruler.font = `${size}px ${themed("sans")}`;
  return ruler.measureText(words).width;
}

export function text(x, y, words, { size = 12, colour = "muted", anchor = "start", ...more } = {}) {
  const look = { "font-size": size, fill: themed(colour), "text-anchor": anchor };
  return svg("text", { x, y, ...look, ...more }, words);
}

/** Return bold text with a rim of the paper's colour, so that it can be read over lines. */
export function label(x, y, words, look) {
  const rim = { stroke: themed("paper"), "stroke-width": 3, "stroke-linejoin": "round" };
  return text(x, y, words, {
    size: 13,
    "font-weight": 600,
    "paint-order": "stroke",
    ...rim,
    ...look,
  });
}

/** Break a sentence into lines that fit a width. */
export function wrapped(sentence, width, size) {
  const lines = [];
  for (const word of sentence.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && widthOf(longer, size) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
