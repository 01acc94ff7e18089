// This joins the parts: a control changes the place, the place is sent to the worker, and the
// worker's answer goes to the stage.

import { Connection } from "./connection.js";
import { byId, prefersStillness } from "./dom.js";
import { raceSide, trainSide } from "./free_views.js";
import { lessonControls, lessonText, showLinks } from "./lesson.js";
import { asWords, Place } from "./place.js";
import { Stage } from "./stage.js";
import { makeTheStartMovable } from "./start.js";

const FILM_KEYS = ["film", "percent"]; // These change no curve.
const NEW_SUBJECT = ["landscape", "env", "episodes", "seeds"]; // The old curves are no guide then.
const WORKING = "Out of date. Working…";
const SAVED = "Out of date. Running the file that was saved…";
const STOPPED = "The playground has stopped. Start it again, and reload this page.";

let place;
let controls = [];
let chosenValues = {}; // what the worker chose for the settings that the place leaves open
let shownSettings = null; // those of the figure on the screen, unless an error covers it
let reliefs = {}; // each landscape's, as it is sent only once
let isDragging = false;
let isComparing = false;
let playsOnArrival = false;

const stage = new Stage((step) => {
  place.at = step;
  remember();
});
const connection = new Connection(hear, stop);

/** Go to the place in the address. */
function arrive() {
  place = new Place(location.hash);
  chosenValues = {};
  shownSettings = null;
  playsOnArrival = false;
  connection.forget();
  stage.clear();
  if (place.lessonStep) {
    controls = lessonControls(place.lessonStep, change);
    byId("side").replaceChildren(...lessonText(place, predict));
    byId("knobs").replaceChildren(...controls);
  } else {
    const side = place.settings.view === "race" ? raceSide(change) : trainSide(change, compare);
    controls = side.controls;
    byId("side").replaceChildren(...side.elements);
    byId("knobs").replaceChildren();
  }
  setComparing(false);
  remember();
  ask("Working…");
}

/** Make the change that a step of the lesson asks about, from where that step began. */
function predict(guess) {
  place.guess = guess;
  place.earlier = place.opening;
  place.settings = { ...place.opening, ...asWords(place.lessonStep.change) };
  place.at = null;
  playsOnArrival = !prefersStillness();
  byId("side").replaceChildren(...lessonText(place, predict));
  byId("side").querySelector(".explanation").focus({ focusVisible: false });
  remember();
  ask(WORKING);
}

function change(changes, isFinal) {
  const words = asWords(changes);
  const keys = Object.keys(words).filter((key) => words[key] !== place.settings[key]);
  if (keys.length) {
    const changesCurves = !keys.every((key) => FILM_KEYS.includes(key));
    if (changesCurves && !isDragging) place.earlier = isComparable(keys) ? shownSettings : null;
    if (changesCurves || isComparing) stage.showVerdict(null);
    // Rates and starts that suit one landscape do not suit another.
    const kept = keys.includes("landscape")
      ? { view: "race", opts: place.settings.opts }
      : place.settings;
    place.settings = { ...kept, ...words };
    isDragging = true;
    setComparing(false);
    ask(WORKING);
  }
  if (isFinal) {
    isDragging = false;
    remember();
  }
}

/** Say whether the curves on the screen should stay, faintly, after a change to these settings. */
function isComparable(keys) {
  const ticksABox = keys.includes("opts") && !place.lessonStep;
  const isOfThisSubject = NEW_SUBJECT.every((key) => shownSettings?.[key] === place.settings[key]);
  return isOfThisSubject && !ticksABox && !keys.some((key) => NEW_SUBJECT.includes(key));
}

function compare() {
  setComparing(!isComparing);
  stage.showVerdict(isComparing ? ["Tuning and comparing…"] : null);
  ask(WORKING);
}

function setComparing(value) {
  isComparing = value;
  byId("compare")?.replaceChildren(value ? "Stop the comparison" : "Run the fair comparison");
}

function remember() {
  place.remember();
  showLinks(place);
}

function ask(status) {
  showControls();
  if (connection.hasClosed) return stop();
  stage.showStatus(status);
  const { settings, earlier } = place;
  connection.ask({ settings, earlier, compare: isComparing, reliefs: Object.keys(reliefs) });
}

function showControls() {
  for (const control of controls) control.show({ ...chosenValues, ...place.settings });
}

function hear(answer, request) {
  const isLatest = request === connection.latest;
  if (answer.figure) showFigure(answer, request, isLatest);
  if (!isLatest) return;

  if (answer.saved) {
    reliefs = {};
    stage.drawing = null; // The file may have changed the relief, which a drawing keeps.
    if (!isComparing) stage.showVerdict(null);
    ask(SAVED);
  }
  if ("error" in answer) fail(answer.error);
  if (answer.comparing) stage.showVerdict([answer.comparing]);
  if (answer.verdict) {
    setComparing(false);
    stage.showVerdict(answer.verdict, answer.command);
  }
  if (answer.film) stage.film.begin(answer.film);
  if (answer.frame) stage.film.add(answer.frame);
  if (answer.film_ended) stage.film.end(answer.film_ended.return);
}

/** While a slider is dragged, a figure may be a little behind. It is shown all the same. */
function showFigure(answer, request, isLatest) {
  const map = mapOf(answer);
  if (map) {
    map.relief ??= reliefs[answer.landscape];
    reliefs[answer.landscape] = map.relief;
  }
  shownSettings = request.settings;
  chosenValues = answer.values;
  showControls();
  stage.show(answer, place.at);
  if (!answer.progress) stage.showStatus(null);
  if (answer.progress || !isLatest) stage.showStatus(answer.progress ?? WORKING);
  if (!isLatest) return;
  if (playsOnArrival && answer.rules) stage.transport.play();
  playsOnArrival = false;
}

function fail(message) {
  shownSettings = null;
  if (isComparing) stage.showVerdict(null);
  setComparing(false);
  stage.showError(message);
}

function stop() {
  fail(STOPPED);
}

const mapOf = (answer) => answer.figure.panels.find((panel) => panel.name === "map");

function mapAndStart() {
  const start = place.settings.start ?? chosenValues.start ?? "0 0";
  return { map: mapOf(stage.answer), start: start.split(" ").map(Number) };
}

makeTheStartMovable(mapAndStart, change);
addEventListener("hashchange", arrive);
arrive();
