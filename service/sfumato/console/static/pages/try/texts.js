import { scoreBars } from "../../charts/bars.js";
import { h } from "../../dom.js";
import { percent } from "../../format.js";
import { SERVICES } from "../../services.js";
import { page } from "../../ui/content.js";
import { radios, textArea } from "../../ui/fields.js";
import { dependent } from "../../ui/form.js";
import { linesOf, modelField, modelsFor, workbench } from "./workbench.js";

const CLASSIFY = "/v1/texts/classify";
const WAYS = [
  { value: "labels", title: "By labels that I name", hint: "Needs no training." },
  { value: "model", title: "With a model", hint: "Sentiment, or one that you trained." },
  { value: "language", title: "By language" },
];

export default async function ({ query }) {
  const models = await modelsFor("texts");
  const text = textArea("Text", {
    required: true,
    value: "My parcel was due on Monday and has still not arrived.",
  });
  const way = radios("Classify it", WAYS, { value: query.model && "model" });
  const call = dependent(way, (chosen) => callFields(chosen, models, query.model));

  function request() {
    const { path, ...more } = call.read();
    return { path, json: { texts: [text.read()], ...more } };
  }

  return page(
    SERVICES.texts,
    workbench({
      fields: [text, way, call],
      submit: "Classify",
      waiting: "Type a text and press Classify.",
      request,
      show,
    }),
  );
}

function callFields(way, models, wanted) {
  if (way === "language") return { read: () => ({ path: "/v1/texts/language" }) };
  if (way === "model") {
    const model = modelField(models, wanted);
    return { node: model.node, read: () => ({ path: CLASSIFY, model: model.read()?.reference }) };
  }
  const labels = textArea("Labels", {
    rows: 3,
    value: "delivery\nbilling\nlogin",
    hint: "One a line.",
  });
  return { node: labels.node, read: () => ({ path: CLASSIFY, labels: linesOf(labels.read()) }) };
}

function show({ predictions: [{ results, name, score }] }) {
  const [best] = results ?? [{ label: name, score }];
  return [
    h("p.verdict", best.label, h("small", `With a score of ${percent(best.score)}`)),
    results && scoreBars(results),
  ];
}
