// This plays a film while its frames are still arriving, and then over and over.

import { byId, prefersStillness } from "./dom.js";

const REST = 1500; // milliseconds on the last frame

export class Film {
  constructor() {
    this.element = byId("film");
    [this.title, this.count] = this.element.querySelector("figcaption").children;
    this.image = this.element.querySelector("img");
    this.isPaused = prefersStillness(); // Such a reader is shown how the episode ended.
    this.isOutOfDate = false; // It then stands still, and leaves the processor to the training.
    this.element.querySelector("button").onclick = () => {
      this.isPaused = !this.isPaused;
      this.playOn();
    };
    this.clear();
  }

  clear() {
    this.begin({ title: "" });
  }

  begin({ title, fps = 30, excuse = "" }) {
    clearTimeout(this.timer);
    this.frames = [];
    this.position = 0;
    this.total = null; // the episode's return, once it has ended
    this.period = 1000 / fps;
    this.title.textContent = title ? `Seed 0 of ${title}` : "Filming…";
    this.count.textContent = excuse || "\u00a0"; // The line keeps its height.
    this.image.alt = title;
    this.image.hidden = true;
  }

  add(frame) {
    this.frames.push(frame);
    if (this.frames.length > 1) return;
    this.show(0);
    this.playOn();
  }

  end(total) {
    this.total = total;
    this.show(this.isPaused ? this.frames.length - 1 : this.position);
  }

  playOn() {
    clearTimeout(this.timer);
    if (this.isPaused || !this.frames.length) return;
    const isAtTheEnd = this.total !== null && this.position === this.frames.length - 1;
    const advance = () => {
      const next = isAtTheEnd ? 0 : this.position + 1;
      if (next < this.frames.length && !this.isOutOfDate) this.show(next);
      this.playOn();
    };
    this.timer = setTimeout(advance, isAtTheEnd ? REST : this.period);
  }

  show(position) {
    const frame = this.frames[position];
    const outcome = this.total === null ? "" : `Return ${this.total}. `;
    const length = this.total === null ? "" : ` of ${this.frames.length - 1}`;
    this.position = position;
    this.image.src = `data:image/jpeg;base64,${frame.image}`;
    this.image.hidden = false;
    this.count.textContent = `${outcome}Move ${position}${length}, earned ${frame.return} so far.`;
  }
}
