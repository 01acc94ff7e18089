// A place is all that the page remembers, and it lives in the address after the "#".
//
//   #lesson=momentum&guess=0&beta=0.85&was.beta=0      a step of the lesson, after a change
//   #view=race&landscape=saddle&opts=sgd+adam&at=40    a free view, paused at step 40

import offer from "./offer.js";

const EARLIER = "was.";

export class Place {
  constructor(hash) {
    const { lesson, guess, at, ...words } = Object.fromEntries(new URLSearchParams(hash.slice(1)));
    const view = words.view ?? offer.opening;
    const isFree = !lesson && Object.hasOwn(offer.views, view);
    const named = offer.lesson.find((step) => step.name === lesson);

    this.lessonStep = isFree ? null : (named ?? offer.lesson[0]);
    this.opening = asWords(isFree ? offer.views[view] : this.lessonStep.settings);
    this.guess = this.lessonStep?.answers[guess] ? Number(guess) : null;
    this.at = /^\d+$/.test(at) ? Number(at) : null; // the step of a race; null is its last

    const entries = Object.entries(words);
    const present = entries.filter(([key]) => !key.startsWith(EARLIER));
    const past = entries.filter(([key]) => key.startsWith(EARLIER));
    this.settings = { ...this.opening, ...Object.fromEntries(present), view: this.opening.view };
    this.earlier = past.length ? { ...this.settings } : null; // from before the last change
    for (const [key, value] of past) {
      if (value) this.earlier[key.slice(EARLIER.length)] = value;
      else delete this.earlier[key.slice(EARLIER.length)];
    }
  }

  /** This is the same for every state of one step, or of one free view. */
  get name() {
    return this.lessonStep ? `lesson=${this.lessonStep.name}` : `view=${this.settings.view}`;
  }

  get hash() {
    const words = new URLSearchParams(this.name);
    if (this.guess !== null) words.set("guess", this.guess);
    for (const [key, value] of Object.entries(this.settings)) {
      if (!this.lessonStep || value !== this.opening[key]) words.set(key, value);
    }
    for (const key of Object.keys(this.earlier ? { ...this.settings, ...this.earlier } : {})) {
      if (this.earlier[key] !== this.settings[key])
        words.set(EARLIER + key, this.earlier[key] ?? "");
    }
    if (this.at !== null) words.set("at", this.at);
    return `#${words}`;
  }

  /** Write this place into the address, and note it for when the reader comes back to it. */
  remember() {
    history.replaceState(null, "", this.hash);
    sessionStorage.setItem(this.name, this.hash);
    if (this.lessonStep) sessionStorage.setItem("lesson", this.hash);
  }
}

/** Return the address at which the reader left a step or a view. */
export const lastHashOf = (name) => sessionStorage.getItem(name) ?? `#${name}`;

export const lastHashOfTheLesson = () =>
  sessionStorage.getItem("lesson") ?? `#lesson=${offer.lesson[0].name}`;

export function asWords(settings) {
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, String(value)]));
}
