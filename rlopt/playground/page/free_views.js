// This is the side of the page in the free views, Race and Train.

import { evenly, geometrically, menu, slider } from "./controls.js";
import { html } from "./dom.js";
import offer from "./offer.js";

const RATES = geometrically(-5, 2);
const FACTORS = geometrically(-3, 3);
const BETAS = [...evenly(0, 0.99, 0.01), 0.995, 0.999];

const tickedIn = (settings) => settings.opts.split(" ").filter(Boolean);

const startAgain = (view) =>
  html("div", { class: "turning" }, html("a", { href: `#view=${view}` }, "Start again"));

export function raceSide(change) {
  const sliders = (label) => [
    slider(
      { key: `lr.${label}`, title: "step size", name: `${label} step size`, values: RATES },
      change,
    ),
    slider({ key: `beta.${label}`, title: "β", name: `${label} β`, values: BETAS }, change),
  ];
  const landscape = menu(
    { key: "landscape", title: "landscape", options: offer.landscapes },
    change,
  );
  const batch = slider({ key: "batch", title: "batch", values: offer.batches }, change);
  const optimizers = optimizerList("optimizers", sliders, change);
  return {
    elements: [
      html("h3", {}, "The ground"),
      landscape,
      batch,
      html("p", { class: "hint" }, "A smaller batch gives a noisier gradient."),
      html("h3", {}, "Optimizers"),
      optimizers,
      startAgain("race"),
    ],
    controls: [landscape, batch, optimizers],
  };
}

export function trainSide(change, compare) {
  const sliders = (label) => [
    slider(
      { key: `factor.${label}`, title: "", name: `${label} factor`, values: FACTORS, unit: "×" },
      change,
    ),
  ];
  const menus = offer.menus.map((about) => menu(about, change));
  const optimizers = optimizerList("optimizers compact", sliders, change);
  const film = filmMenu(change);
  const percent = slider(
    {
      key: "percent",
      title: "trained",
      name: "percent of training",
      values: evenly(0, 100, 5),
      unit: "%",
    },
    change,
  );
  return {
    elements: [
      html("div", { class: "menus" }, menus),
      html("h3", {}, "Step size, times the default"),
      optimizers,
      film,
      percent,
      html(
        "button",
        { id: "compare", class: "primary", onclick: compare },
        "Run the fair comparison",
      ),
      startAgain("train"),
    ],
    controls: [...menus, optimizers, film, percent],
  };
}

/** This has a box to tick for each optimizer, and the sliders of those that are ticked. */
function optimizerList(className, slidersFor, change) {
  const rows = offer.optimizers.map((label) => {
    const box = html("input", { type: "checkbox", onchange: report });
    const sliders = slidersFor(label);
    const element = html("div", { class: "optimizer" }, html("label", {}, box, label), sliders);
    return { label, box, sliders, element };
  });

  function report() {
    const ticked = rows.filter((row) => row.box.checked);
    change({ opts: ticked.map((row) => row.label).join(" ") }, true);
  }

  const list = html(
    "div",
    { class: className },
    rows.map((row) => row.element),
  );
  list.show = (settings) => {
    for (const { label, box, sliders, element } of rows) {
      box.checked = tickedIn(settings).includes(label);
      element.style.setProperty("--tint", `var(--${settings[`colour.${label}`] ?? "accent"})`);
      for (const control of sliders) control.show(settings);
    }
  };
  return list;
}

function filmMenu(change) {
  const element = menu({ key: "film", title: "film", options: [] }, change);
  let offeredFor = null;
  const showChoice = element.show;
  element.show = (settings) => {
    const options = [...tickedIn(settings), "off"];
    if (settings.opts !== offeredFor) element.offer(options);
    offeredFor = settings.opts;
    showChoice({ film: options.includes(settings.film) ? settings.film : options.at(-2) });
  };
  return element;
}
