// This is the side of the page during the lesson, and the links in the header.

import { evenly, slider, toggle } from "./controls.js";
import { byId, html } from "./dom.js";
import offer from "./offer.js";
import { lastHashOf, lastHashOfTheLesson } from "./place.js";

const hashOf = (step) => lastHashOf(`lesson=${step.name}`);

export function showLinks(place) {
  const link = (text, href, isCurrent, more = {}) =>
    html("a", { href, "aria-current": isCurrent && "page", ...more }, text);
  byId("views").replaceChildren(
    link("Lesson", lastHashOfTheLesson(), Boolean(place.lessonStep)),
    link("Race", lastHashOf("view=race"), place.name === "view=race"),
    link("Train", lastHashOf("view=train"), place.name === "view=train"),
  );
  const steps = offer.lesson.map((step, k) =>
    link(String(k + 1), hashOf(step), step === place.lessonStep, {
      title: step.title,
      class: hashOf(step).includes("guess=") && "answered",
    }),
  );
  byId("steps").replaceChildren(...(place.lessonStep ? steps : []));
}

export function lessonControls(step, change) {
  return step.controls.map((control) => {
    if (control.options) return toggle(control, change);
    const values = control.values ?? evenly(control.low, control.high, control.step);
    return slider({ ...control, values }, change);
  });
}

/** Return a step's text. Its explanation appears once the reader has made a prediction. */
export function lessonText(place, predict) {
  const step = place.lessonStep;
  const number = offer.lesson.indexOf(step);
  const hasGuessed = place.guess !== null;
  const outcome = [
    html("p", { class: "prose explanation", tabindex: -1 }, step.explanation),
    html("p", { class: "hint" }, html("b", {}, "Try it. "), step.next),
  ];
  const invitation = html("p", { class: "hint" }, "Choose a prediction, and the page will try it.");
  return [
    html("p", { class: "eyebrow" }, `Step ${number + 1} of ${offer.lesson.length}`),
    html("h2", {}, step.title),
    html("p", { class: "prose" }, step.introduction),
    html("p", { class: "question" }, step.question),
    html("div", { class: "answers" }, answers(step, place.guess, predict)),
    ...(hasGuessed ? outcome : [invitation]),
    turning(number, hasGuessed),
  ];
}

function answers(step, guess, predict) {
  return step.answers.map((text, k) => {
    if (guess === null) return html("button", { onclick: () => predict(k) }, text);
    if (k !== guess && k !== step.right) return null;
    return html("button", { disabled: "", class: k === step.right ? "right" : "wrong" }, text);
  });
}

function turning(number, hasGuessed) {
  const previous = offer.lesson[number - 1];
  const next = offer.lesson[number + 1];
  const onward = {
    href: next ? hashOf(next) : lastHashOf("view=race"),
    class: hasGuessed ? "onward ready" : "onward",
  };
  return html(
    "div",
    { class: "turning" },
    previous ? html("a", { href: hashOf(previous) }, "← Back") : null,
    html("a", { href: `#lesson=${offer.lesson[number].name}` }, "Start again"),
    html("a", onward, next ? "Next →" : "Race →"),
  );
}
