// Starts a training job. The tasks and their options come from the API.

import { getAll, post } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { go, to } from "../router.js";
import { describeTask, learnsFromFeedback } from "../services.js";
import { card, page } from "../ui/content.js";
import { checkbox, NO_FIELD, radios, select, text } from "../ui/fields.js";
import { dependent, form } from "../ui/form.js";
import { optionFields } from "../ui/options.js";
import { describeContent, noDatasets } from "./datasets.js";

export default async function ({ query, signal }) {
  const [datasets, tasks, models] = await Promise.all(
    ["/v1/datasets", "/v1/tasks", "/v1/models"].map((path) => getAll(path)),
  );
  const head = { title: "Train a model", back: { title: "Jobs", href: to("jobs") } };
  if (!datasets.length) return page(head, noDatasets());

  const dataset = datasetField(datasets, query.dataset);
  const earlier = query.options ? JSON.parse(query.options) : {};
  const learning = dependent(dataset, (chosen) =>
    chosen ? learningFields(chosen, tasks, query.task, earlier) : NO_FIELD,
  );
  const model = text("Model name", {
    required: true,
    value: query.model,
    suggestions: models.filter((one) => !one.pretrained).map((one) => one.name),
    hint: "A new name makes a model. A name in use adds a version to it.",
  });
  const deploy = checkbox("Deploy it when done", {
    checked: true,
    hint: "It becomes the default, unless the present default is clearly better.",
  });
  const feedback = checkbox("Also learn from the model's feedback", {
    checked: "feedback" in query,
  });

  const offerFeedback = () => {
    feedback.node.hidden = !models.some(
      (one) => one.name === model.read() && learnsFromFeedback(one.task),
    );
  };
  model.node.addEventListener("input", offerFeedback);
  offerFeedback();

  async function run() {
    const job = await post("/v1/jobs", {
      dataset: dataset.read().name,
      model: model.read(),
      deploy: deploy.read(),
      feedback: feedback.read() && !feedback.node.hidden,
      ...learning.read(),
    });
    if (!signal.aborted) go("jobs", job.id);
  }

  const fields = [dataset, learning, model, deploy, feedback];
  return page(head, h("div.narrow", card({}, form({ submit: "Start training", run }, fields))));
}

/** Reads as the whole dataset. If the wanted one is gone, no other takes its place unasked. */
export function datasetField(datasets, value) {
  const choices = datasets.map((one) => ({
    value: one.name,
    title: `${one.name} (${describeContent(one)})`,
  }));
  const isGone = value != null && !datasets.some((one) => one.name === value);
  const none = isGone && `${value} no longer exists. Choose another…`;
  const { node, read } = select("Dataset", choices, { value, none, required: true });
  return { node, read: () => datasets.find((one) => one.name === read()) };
}

export function columnChoices({ tables }) {
  const byName = new Map(tables.flatMap((table) => table.columns).map((one) => [one.name, one]));
  return [...byName.values()].map(({ name, type, distinct }) => ({
    value: name,
    title: name,
    hint: `${type}, ${count(distinct)} distinct`,
  }));
}

/** `earlier` are the options of a job of `earlierTask` that is to be run again. */
function learningFields(dataset, tasks, earlierTask, earlier) {
  const suited = tasks.filter((task) => task.dataset_kind === dataset.kind);
  const choices = suited.map(({ name }) => {
    const { title, lead } = describeTask(name);
    return { value: name, title, hint: lead };
  });
  const task = radios("What should it learn?", choices, { value: earlierTask });
  const options = dependent(task, (name) =>
    optionFields(suited.find((one) => one.name === name).options, {
      columns: columnChoices(dataset),
      values: name === earlierTask ? earlier : {},
    }),
  );
  return {
    node: [task.node, options.node],
    read: () => ({ task: task.read(), options: options.read() }),
  };
}

/** The address of this page, filled in as for an earlier job or version. */
export const trainAgain = ({ dataset, task, model, options }, more) =>
  to("train", { dataset, task, model, options: JSON.stringify(options), ...more });
