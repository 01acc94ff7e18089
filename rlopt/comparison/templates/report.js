"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];

// Picking out contenders: a click keeps one, and pointing at its button shows it for a moment.
const picked = new Set();

function highlight(also) {
  const shown = new Set(also ? [...picked, also] : picked);
  for (const mark of all("[data-series]")) {
    mark.classList.toggle("faded", shown.size > 0 && !shown.has(mark.dataset.series));
  }
  for (const button of all("[data-pick]")) {
    button.setAttribute("aria-pressed", picked.has(button.dataset.pick));
  }
}

document.addEventListener("click", ({ target }) => {
  const data = target.closest("[data-pick], figure [data-series]")?.dataset;
  if (!data) return;
  const series = data.pick ?? data.series;
  if (!picked.delete(series)) picked.add(series);
  highlight();
});
for (const button of all("[data-pick]")) {
  button.addEventListener("pointerenter", () => highlight(button.dataset.pick));
  button.addEventListener("pointerleave", () => highlight());
}
for (const grid of all(".ties")) {
  grid.addEventListener("pointerover", ({ target }) => {
    if (target.title) grid.nextElementSibling.textContent = target.title;
  });
}

// Finding runs.
const SHOWN = 8;
const { entries, names, flags, rows } = JSON.parse(document.getElementById("runs").textContent);
const runs = rows.map(([entry, phase, seed, score, flag, diverged]) => {
  const [label, task, start] = entries[entry];
  const value = Number(score);
  return { label, task, phase, seed, score, value, diverged, start, flags: flags[flag] };
});
const finder = document.getElementById("finder");

function describe(run) {
  const item = document.createElement("li");
  const command = document.createElement("pre");
  const score = run.diverged ? `diverged, and counted as ${run.score}` : `${names[run.task]} ${run.score}`;
  command.textContent = run.start
    ? `${run.start} ${run.flags} --seed ${run.seed}`
    : `No command can name its code. It ran with ${run.flags}`;
  item.append(`${run.label} on ${run.task}, ${run.phase}, seed ${run.seed}: ${score}`, command);
  return item;
}

function find() {
  const { order, ...wanted } = Object.fromEntries(new FormData(finder));
  wanted.seed = wanted.seed.replace(/[\s,]/g, "");
  const tests = Object.entries(wanted).filter(([, value]) => value);
  const found = runs.filter((run) => tests.every(([name, value]) => run[name] === value));
  found.sort((a, b) => order * (a.value - b.value));
  const count = `${found.length.toLocaleString("en")} ${found.length === 1 ? "run" : "runs"}`;
  const more = found.length > SHOWN ? `, of which these are the first ${SHOWN}` : "";
  document.getElementById("count").textContent = `${count}${more}. runs.csv lists them all.`;
  document.getElementById("found").replaceChildren(...found.slice(0, SHOWN).map(describe));
}

finder.addEventListener("input", find);
finder.addEventListener("submit", (event) => event.preventDefault());
find();
