import { bar, effectBars, scoreBars } from "../../charts/bars.js";
import { h } from "../../dom.js";
import { hundredths, number, percent, precise, signed, tenths } from "../../format.js";
import { bullets } from "../../ui/content.js";
import { group } from "../../ui/fields.js";
import { inputField } from "./inputs.js";
import { trainedModelPage, workbench } from "./workbench.js";

const MOST_CONTRIBUTIONS = 12;

export default (visit) =>
  trainedModelPage("rows", visit, "Train one on any table, by naming a column to predict.", draw);

function draw({ reference: model, task }, inputs) {
  const fields = group(inputs.map((input) => [input.name, inputField(input, { prefilled: true })]));
  const unknown = Object.fromEntries(inputs.map(({ name }) => [name, null]));
  return workbench({
    fields: [fields],
    submit: "Score the row",
    rerunOn: [fields],
    runAtOnce: inputs.some(({ example }) => example != null),
    waiting: "Fill in what you know of a row. An empty field counts as unknown.",
    request: () => ({
      path: "/v1/tables/predict",
      json: { model, rows: [{ ...unknown, ...fields.read() }], explain: true },
    }),
    show: ({ predictions: [answer] }) => ANSWERS[task](answer),
  });
}

const ANSWERS = {
  "table-classification": ({ value, results, explanation }) => [
    h("p.verdict", String(value), h("small", `With a score of ${percent(results[0].score)}`)),
    scoreBars(results),
    contributions(
      explanation,
      percent,
      (share) => `${share < 0 ? "−" : "+"}${tenths(Math.abs(100 * share))} points`,
    ),
  ],
  "table-regression": ({ value, explanation }) => [
    h("p.verdict", precise(value)),
    contributions(explanation, number, signed),
  ],
  "table-clustering": ({ value, name, traits }) => [
    h("p.verdict", h("small", `Cluster ${value}`), name),
    bullets(traits),
  ],
  "table-outliers": ({ value, score, reasons }) => [
    h(
      "p.verdict",
      value ? "An outlier" : "An ordinary row",
      h("small", "Outliers score 0.5 or more."),
    ),
    h("span.gauge", bar(score, { tone: value && "second" }), hundredths(score)),
    bullets(reasons.map((reason) => reason.text)),
  ],
};

function contributions({ base, contributions: all }, formatBase, format) {
  const rows = all
    .slice(0, MOST_CONTRIBUTIONS)
    .map(({ column, contribution }) => ({ label: column, value: contribution }));
  const rest = all.slice(MOST_CONTRIBUTIONS).reduce((sum, one) => sum + one.contribution, 0);
  if (all.length > MOST_CONTRIBUTIONS) rows.push({ label: "All other columns", value: rest });
  return h(
    "section.panel",
    h(
      "h3",
      "What led to it",
      h("small", `Each column moves the answer from ${formatBase(base)}, that of an average row.`),
    ),
    effectBars(rows, format),
  );
}
