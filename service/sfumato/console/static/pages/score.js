// Starts a job that answers for every item of a dataset, and leaves a file.

import { getAll, post } from "../api.js";
import { h } from "../dom.js";
import { go, to } from "../router.js";
import { describeTask } from "../services.js";
import { whoami } from "../session.js";
import { card, empty, linkButton, page } from "../ui/content.js";
import { checkboxes, NO_FIELD, select } from "../ui/fields.js";
import { dependent, form } from "../ui/form.js";
import { noDatasets } from "./datasets.js";
import { columnChoices, datasetField } from "./train.js";
import { modelField } from "./try/workbench.js";

const SERVICES_FOR = { images: ["photos"], texts: ["texts"], tables: ["rows", "tickets", "texts"] };
const FORMATS = [
  { value: "csv", title: "CSV" },
  { value: "parquet", title: "Parquet" },
];

export default async function ({ query, signal }) {
  const [datasets, { models }] = await Promise.all([getAll("/v1/datasets"), whoami()]);
  const head = {
    title: "Score a dataset",
    lead: "A deployed model answers for every row or photo, and you download the answers.",
    back: { title: "Jobs", href: to("jobs") },
  };
  if (!datasets.length) return page(head, noDatasets());

  const dataset = datasetField(datasets, query.dataset);
  const scoring = dependent(dataset, (chosen) =>
    chosen ? scoringFields(chosen, models, query.model) : NO_FIELD,
  );
  const format = select("File format", FORMATS);

  async function run() {
    const { model, ...chosen } = scoring.read();
    const options = { format: format.read(), ...chosen };
    const job = await post("/v1/jobs", {
      task: "batch-scoring",
      dataset: dataset.read().name,
      model,
      options,
    });
    if (!signal.aborted) go("jobs", job.id);
  }

  return page(
    head,
    h("div.narrow", card({}, form({ submit: "Start scoring", run }, dataset, scoring, format))),
  );
}

function scoringFields(dataset, models, wanted) {
  const suited = models.filter(({ task }) =>
    SERVICES_FOR[dataset.kind].includes(describeTask(task).service),
  );
  if (!suited.length) return noModel(dataset);
  const model = modelField(
    suited.toSorted((a, b) => a.pretrained - b.pretrained),
    wanted,
  );
  const keep = checkboxes("Columns to keep", columnChoices(dataset), {
    hint: "They stand beside the answers. With none ticked, all are kept.",
  });
  const isTable = dataset.kind === "tables";
  const text = dependent(model, ({ task }) =>
    isTable && describeTask(task).service === "texts"
      ? select("Column with the text", columnChoices(dataset), { value: "text" })
      : NO_FIELD,
  );
  return {
    node: [model.node, text.node, isTable && keep.node],
    read: () => ({ model: model.read().reference, text: text.read(), keep: keep.read() }),
  };
}

function noModel({ name }) {
  const advice = "No deployed model reads this kind of data. Train and deploy one first.";
  return {
    node: empty(advice, linkButton("Train a model", to("train", { dataset: name }))),
    read() {
      throw new Error(advice);
    },
  };
}
