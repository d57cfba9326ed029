// A confusion matrix as a shaded table, which a screen reader can walk like any other.

import { h } from "../dom.js";
import { count } from "../format.js";
import { scrolling } from "../ui/table.js";

const MOST_CLASSES = 12;
const SHADES = 5;

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `counts` are by [true][predicted]. Of many classes, those most mixed up are shown. */
export function confusionMatrix(labels, counts) {
  const shown = labels.length > MOST_CLASSES ? mostConfused(counts) : [...labels.keys()];
  const heading = (scope, n) => h("th", { scope, title: labels[n] }, h("span", labels[n]));

  function cell(truth, answer) {
    const value = counts[truth][answer];
    const shade = Math.ceil((SHADES * value) / (sum(counts[truth]) || 1));
    return h(`td.shade-${shade}`, { class: truth === answer ? "first" : "second" }, count(value));
  }

  const corner = h("td.corner", h("span", "Predicted →"), h("span", "Actual ↓"));
  const matrix = h(
    "table.matrix",
    { class: shown.length > 8 ? "dense large" : shown.length > 4 && "dense" },
    h(
      "thead",
      h(
        "tr",
        corner,
        shown.map((n) => heading("col", n)),
      ),
    ),
    h(
      "tbody",
      shown.map((truth) =>
        h(
          "tr",
          heading("row", truth),
          shown.map((n) => cell(truth, n)),
        ),
      ),
    ),
  );
  return [
    scrolling("Confusion matrix", matrix),
    shown.length < labels.length &&
      h("p.hint", `The ${shown.length} most mixed up of ${count(labels.length)} classes.`),
  ];
}

function mostConfused(counts) {
  const mixUps = counts
    .flatMap((row, truth) => row.map((value, answer) => ({ truth, answer, value })))
    .filter(({ truth, answer, value }) => value && truth !== answer)
    .sort((a, b) => b.value - a.value);
  const classes = new Set([
    ...mixUps.flatMap(({ truth, answer }) => [truth, answer]),
    ...counts.keys(),
  ]);
  return [...classes].slice(0, MOST_CLASSES);
}
