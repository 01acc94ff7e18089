// These are the numbers under the figure.

import { html } from "./dom.js";
import { numberText } from "./scales.js";

/** Put a row for each rule into `holder`. Its rows are kept if only their numbers have changed. */
export function showRules(holder, rules) {
  const layoutOf = (rule) =>
    JSON.stringify({
      ...rule,
      columns: rule.columns.map(({ title, values }) => [title, values[0].length]),
    });
  const rows = [...holder.children];
  const isAlike =
    rows.length === rules.length &&
    rows.every((row, k) => layoutOf(row.rule) === layoutOf(rules[k]));
  if (isAlike) rows.forEach((row, k) => (row.rule = rules[k]));
  else holder.replaceChildren(...rules.map(ruleRow));
}

/** Return a rule's equations and its numbers. The method `showStep` fills the numbers in. */
function ruleRow(rule) {
  const cells = [];
  const rows = ["x", "y"].map((axis) => html("tr", {}, html("th", { scope: "row" }, axis)));
  for (const [column, { values }] of rule.columns.entries()) {
    const isForEachAxis = values[0].length === rows.length;
    for (const [k, row] of (isForEachAxis ? rows : rows.slice(0, 1)).entries()) {
      const element = row.appendChild(html("td", { rowspan: isForEachAxis ? 1 : 2 }));
      cells.push({ element, column, axis: isForEachAxis ? k : null });
    }
  }
  const titles = rule.columns.map(({ title, about }) =>
    html("th", { scope: "col", title: about }, title),
  );

  const name = html(
    "div",
    { class: "name" },
    html("b", {}, rule.label),
    rule.diverged_at
      ? html("b", { class: "diverged" }, `diverged at step ${rule.diverged_at}`)
      : null,
    rule.equations.map((equation) => html("span", { class: "equation" }, equation)),
  );
  name.style.borderColor = `var(--${rule.colour})`;
  const table = rule.summary.now
    ? summaryTable(rule.summary)
    : html("table", {}, html("tr", {}, html("td"), titles), rows);
  const element = html("section", { class: "rule", "aria-label": rule.label }, name, table);
  element.rule = rule;
  element.showStep = (step) => {
    for (const cell of cells) {
      const values = element.rule.columns[cell.column].values[step] ?? [null];
      const shown = cell.axis === null ? values : [values[cell.axis]];
      const words = shown.map((value) => numberText(value)).join(" ");
      if (cell.element.textContent !== words) cell.element.textContent = words;
    }
  };
  return element;
}

/** Return a race's summary, with a row for before the last change and a row for now. */
function summaryTable(summary) {
  const titles = Object.keys(summary.now).map((title) => html("th", { scope: "col" }, title));
  // The first row is there from the start, so that the figure keeps its size when it is filled.
  const before = summary.before ?? titles.map(() => "–");
  const rows = Object.entries({ before, now: summary.now }).map(([when, cells]) =>
    html(
      "tr",
      { class: when },
      html("th", { scope: "row" }, when),
      Object.values(cells).map((cell) => html("td", {}, cell)),
    ),
  );
  return html("table", { class: "summary" }, html("tr", {}, html("td"), titles), rows);
}

export function scoreTable(scores) {
  const titles = Object.keys(scores[0].cells).map((title) => html("th", { scope: "col" }, title));
  const rows = scores.map(({ label, colour, cells }) => {
    const name = html("th", { scope: "row" }, label);
    name.style.borderColor = `var(--${colour})`;
    return html(
      "tr",
      { "aria-label": label },
      name,
      Object.values(cells).map((cell) => html("td", {}, cell)),
    );
  });
  return html("table", { class: "scores" }, html("tr", {}, html("td"), titles), rows);
}
