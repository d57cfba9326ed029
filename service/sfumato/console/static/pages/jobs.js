import { h } from "../dom.js";
import { moment, roughPercent, words } from "../format.js";
import { headline } from "../metrics.js";
import { to } from "../router.js";
import { describeTask } from "../services.js";
import { poll } from "../ui/actions.js";
import { badge, card, empty, linkButton, page } from "../ui/content.js";
import { pagedTable } from "../ui/table.js";

const TONES = { running: "accent", succeeded: "good", failed: "bad" };

export const JOB_COLUMNS = [
  {
    title: "Job",
    cell: (job) => [
      h("a", { href: to("jobs", job.id) }, jobName(job)),
      h("small", describeTask(job.task).title),
    ],
  },
  { title: "Status", cell: statusBadge, kind: "short" },
  { title: "Dataset", cell: ({ dataset }) => dataset, kind: "minor" },
  { title: "Result", cell: ({ metrics }) => headline(metrics), kind: "minor" },
  { title: "Submitted", cell: ({ created_at }) => moment(created_at), kind: "number minor" },
];

export default async function ({ signal }) {
  const list = await pagedTable({
    label: "Jobs",
    path: "/v1/jobs",
    columns: JOB_COLUMNS,
    whenEmpty: empty("No job has run yet. Train a model on one of your datasets."),
  });
  poll(signal, 2000, list.reload);
  const actions = [
    linkButton("Train a model", to("train"), "primary"),
    linkButton("Score a dataset", to("score")),
  ];
  return page(
    { title: "Jobs", lead: "Training and scoring, newest first.", actions },
    card({}, list.node),
  );
}

export const jobName = ({ model, version, dataset }) =>
  version ? `${model}:${version}` : model || dataset;

export function statusBadge({ status, progress }) {
  const done = status === "running" ? ` ${roughPercent(Math.floor(100 * progress) / 100)}` : "";
  return badge(words(status) + done, TONES[status]);
}
