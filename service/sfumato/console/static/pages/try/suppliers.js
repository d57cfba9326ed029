import { post } from "../../api.js";
import { bar, intervalBar } from "../../charts/bars.js";
import { fill, h } from "../../dom.js";
import { count, plural, roughPercent, tenths, words } from "../../format.js";
import { RATING_TONES } from "../../reports/suppliers.js";
import { badge, bullets, card, fold, later, notice, notices } from "../../ui/content.js";
import { group, numeric, select, slider, text } from "../../ui/fields.js";
import { table } from "../../ui/table.js";
import { inputField } from "./inputs.js";
import { trainedModelPage, workbench } from "./workbench.js";

export default (visit) =>
  trainedModelPage("suppliers", visit, "Train one on a table of past order lines.", draw);

function draw({ reference: model }, [materialGroup, material, ...contextInputs]) {
  const order = group({
    material_group: materialGroup.choices.length
      ? select("Material group", materialGroup.choices, { none: "Any" })
      : text("Material group"),
    material: text("Material", { suggestions: material.choices }),
    quantity: numeric("Quantity", { min: 0 }),
    due_date: text("Due date", { type: "date" }),
  });
  const context = group(contextInputs.map((input) => [input.name, inputField(input)]));
  const weights = weightSliders();
  const bench = workbench({
    fields: [order, contextInputs.length > 0 && context, weights],
    submit: "Rank",
    rerunOn: [order, context, weights],
    runAtOnce: true,
    waiting: "Describe the order to see who should get it.",
    request() {
      const known = Object.keys(context.read()).length ? context.read() : undefined;
      return {
        path: "/v1/suppliers/rank",
        json: { model, ...order.read(), context: known, weights: weights.read() },
      };
    },
    show(answer) {
      weights.startFrom(answer.predictions[0]?.criteria);
      return ranking(answer);
    },
  });
  return [
    bench,
    card(
      {},
      fold("The health of your business with each supplier", () => later(() => health(model))),
    ),
  ];
}

/** The model's own weights are known only from its first answer, so the sliders come with that. */
function weightSliders() {
  const node = h("div.stack");
  let sliders;
  let isMoved = false;
  node.addEventListener("input", () => (isMoved = true));

  function startFrom(criteria) {
    if (sliders || !criteria) return;
    const one = ([name, { weight }]) => [
      name,
      slider(words(name), { value: Math.round(100 * weight), max: 100, format: count }),
    ];
    sliders = group(Object.entries(criteria).map(one), {
      legend: "What matters to you",
      hint: "Only the ratios count.",
    });
    fill(node, sliders.node);
  }
  return { node, startFrom, read: () => (isMoved ? sliders.read() : undefined) };
}

function ranking({ predictions, notes, left_out: leftOut, candidate_count: candidates }) {
  const lowest = Math.min(90, ...predictions.map(({ interval }) => interval[0]));
  const scale = [10 * Math.floor(lowest / 10), 100];
  const ends = h(
    "li.scale",
    { "aria-hidden": "true" },
    h(
      "p.hint",
      scale.map((end) => h("span", end)),
    ),
  );
  return [
    notices(notes),
    leftOut.length > 0 && notice(`There is no data on ${leftOut.join(", ")}.`),
    h(
      "p.hint",
      `The best ${count(predictions.length)} of ${count(candidates)}. The dot is the score out of 100, and the band its interval.`,
    ),
    h(
      "ol.ranking",
      ends,
      predictions.map((one) => rankedSupplier(one, scale)),
    ),
  ];
}

function rankedSupplier(one, scale) {
  const risk =
    one.late_probability != null && ` · ${roughPercent(one.late_probability)} risk of delay`;
  const criteria = Object.entries(one.criteria).map(([name, { score, interval }]) =>
    h(
      "li",
      h("span.bar-label", words(name)),
      intervalBar(score, interval, [0, 100]),
      h("span.bar-value", tenths(score), " (", range(interval), ")"),
    ),
  );
  return h(
    "li",
    h(
      "p",
      h("strong", `${one.rank}. ${one.supplier_name ?? one.supplier}`),
      " ",
      badge(one.rating, RATING_TONES[one.rating]),
      h("small", plural(one.line_count, "line"), risk),
    ),
    intervalBar(one.score, one.interval, scale),
    h("p.score", h("strong", tenths(one.score)), h("small", range(one.interval))),
    fold("Why", () => [h("ul.bars", criteria), bullets(one.reasons)]),
  );
}

const range = (interval) => interval.map(count).join(" to ");

async function health(model) {
  const { predictions } = await post("/v1/suppliers/health", { model });
  const columns = [
    { title: "Supplier", cell: (one) => h("strong", one.supplier_name ?? one.supplier) },
    {
      title: "Health",
      cell: ({ score }) => h("span.gauge", bar(score / 100), count(score)),
      kind: "wide",
    },
    { title: "Trend", cell: ({ trend }) => trend },
    { title: "Why", cell: ({ reasons }) => reasons.join(" "), kind: "long" },
  ];
  return [
    h("p.hint", "From your own orders alone. It is not a credit rating."),
    table("Health", columns, predictions),
  ];
}
