// The stage shows the worker's answers. It works out no result of its own.

import { byId, html, onThemeChange } from "./dom.js";
import { drawFigure } from "./figure.js";
import { Film } from "./film.js";
import { scoreTable, showRules } from "./readout.js";
import { Transport } from "./transport.js";

const UNITS_IN_A_REM = 15; // A figure is drawn in these units, so that it grows with the text.
const PATIENCE = 500; // A picture fades once it has been out of date for so many milliseconds.
const SAVED_SIZE = [1000, 520];

export class Stage {
  /** `settle(step)` hears at which step of a race the reader has stopped. */
  constructor(settle) {
    this.element = byId("stage");
    this.answer = null;
    this.drawing = null;
    this.fading = null;
    this.stepped = []; // the elements that follow the race's step
    this.film = new Film();
    this.transport = new Transport((step) => this.showStep(step), settle);
    new ResizeObserver(() => this.drawFigure()).observe(byId("figure"));
    onThemeChange(() => {
      this.drawing = null;
      this.drawFigure();
    });
    byId("save").onclick = () => this.save();
    byId("open-repeat").onclick = () => byId("repeat").showModal();
    byId("copy").onclick = () => navigator.clipboard.writeText(byId("script").textContent);
  }

  clear() {
    this.answer = null;
    this.drawing = null;
    this.transport.pause();
    this.film.clear();
    this.showVerdict(null);
    for (const id of ["figure", "readout"]) byId(id).replaceChildren();
    for (const id of ["film", "transport"]) byId(id).hidden = true;
    for (const id of ["save", "open-repeat"]) byId(id).disabled = true;
  }

  /** Show an answer that has a figure. A race is shown at `step`, or at its end for null. */
  show(answer, step) {
    this.answer = answer;
    const isRace = Boolean(answer.rules);
    if (isRace) showRules(byId("readout"), answer.rules);
    else byId("readout").replaceChildren(scoreTable(answer.scores));
    byId("transport").hidden = !isRace;
    byId("figure").tabIndex = isRace ? 0 : -1;
    byId("script").textContent = answer.script;
    byId("commands").hidden = isRace;
    byId("commands").lastElementChild.textContent = answer.commands?.join("\n");
    for (const id of ["save", "open-repeat"]) byId(id).disabled = false;
    this.film.clear(); // A new one follows the curves.
    this.stepped = []; // The old lines need not follow the transport any more.
    if (isRace) this.transport.resume(answer.steps, step);
    this.drawFigure();
  }

  /** Mark the picture as out of date, with these words. Null means that it is up to date. */
  showStatus(words) {
    this.element.setAttribute("aria-busy", words !== null);
    this.element.classList.remove("failed");
    this.film.isOutOfDate = words !== null;
    if (words === null) {
      clearTimeout(this.fading);
      this.fading = null;
      this.element.classList.remove("outdated");
    } else {
      this.fading ??= setTimeout(() => this.element.classList.add("outdated"), PATIENCE);
    }
    byId("status").textContent = words;
    byId("error").hidden = true;
  }

  showError(message) {
    this.showStatus(null);
    this.element.classList.add("failed");
    byId("error").textContent = message;
    byId("error").hidden = false;
  }

  showVerdict(sentences, command) {
    const verdict = byId("verdict");
    verdict.hidden = sentences === null;
    verdict.replaceChildren(...(sentences ?? []).map(paragraph));
    if (command)
      verdict.append(html("small", {}, "This comparison is ", html("code", {}, command)));
  }

  drawFigure() {
    if (!this.answer) return;
    const holder = byId("figure");
    const unit = parseFloat(getComputedStyle(document.documentElement).fontSize) / UNITS_IN_A_REM;
    const size = [holder.clientWidth / unit, holder.clientHeight / unit];
    this.drawing = drawFigure(
      this.answer.figure,
      ...size,
      Boolean(this.answer.filmed),
      this.drawing,
    );
    const { element, filmBox } = this.drawing;
    if (!element.isConnected) holder.replaceChildren(element);

    this.film.element.hidden = !filmBox;
    if (filmBox) {
      const { x, y, width, height } = filmBox;
      const sides = { left: x + 10, top: y, width: width - 20, height: height - 8 };
      for (const side in sides) this.film.element.style[side] = `${sides[side] * unit}px`;
    }
    this.stepped = [...this.element.querySelectorAll("g, .rule")].filter((part) => part.showStep);
    this.showStep(this.transport.step);
  }

  showStep(step) {
    for (const part of this.stepped) part.showStep(step);
  }

  save() {
    const { element } = drawFigure(this.answer.figure, ...SAVED_SIZE, false);
    for (const part of element.querySelectorAll("g")) part.showStep?.(this.transport.step);
    const file = new Blob([new XMLSerializer().serializeToString(element)], {
      type: "image/svg+xml",
    });
    const href = URL.createObjectURL(file);
    html("a", { href, download: this.answer.rules ? "race.svg" : "train.svg" }).click();
    URL.revokeObjectURL(href);
  }
}

/** A sentence of a verdict may go on with a command, on a line of its own. */
function paragraph(sentence) {
  const [words, ...commands] = sentence.split("\n");
  return html(
    "p",
    {},
    words,
    commands.map((command) => html("code", {}, `\n${command}`)),
  );
}
