// This is the slider that steps through a race, and its Play button.

import { paintTrack } from "./controls.js";
import { byId } from "./dom.js";

const DURATION = 3500; // milliseconds for a whole race

export class Transport {
  /** `show(step)` draws a step, and `settle(step)` hears where the reader has stopped. */
  constructor(show, settle) {
    this.show = show;
    this.settle = settle;
    this.slider = byId("step");
    this.timer = null;
    this.slider.oninput = () => {
      this.pause();
      this.goTo(this.step);
    };
    this.slider.onchange = () => this.stop();
    byId("play").onclick = () => (this.timer ? this.stop() : this.play());
  }

  get step() {
    return Number(this.slider.value);
  }

  get last() {
    return Number(this.slider.max);
  }

  /** Take up a newly drawn race, at the step that is playing or else at the given one. */
  resume(steps, step) {
    this.slider.max = steps;
    this.goTo(this.timer ? this.step : (step ?? steps));
  }

  goTo(step) {
    this.slider.value = step;
    paintTrack(this.slider);
    byId("step-number").textContent = `step ${this.step} of ${this.last}`;
    this.show(this.step);
  }

  play() {
    this.pause();
    if (this.step === this.last) this.goTo(0);
    byId("play").textContent = "Pause";
    this.timer = setInterval(() => {
      this.goTo(this.step + 1);
      if (this.step === this.last) this.stop();
    }, DURATION / this.last);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    byId("play").textContent = "Play";
  }

  stop() {
    this.pause();
    this.settle(this.step === this.last ? null : this.step);
  }
}
