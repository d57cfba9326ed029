// One job: its progress and log while it runs, and then what came of it.

import { get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, clock, duration, moment } from "../format.js";
import { metricStats } from "../metrics.js";
import { go, refresh, to } from "../router.js";
import { describeTask } from "../services.js";
import { action, download, poll, toast } from "../ui/actions.js";
import { card, facts, fold, linkButton, notice, page, stats } from "../ui/content.js";
import { optionFacts } from "../ui/options.js";
import { jobName, statusBadge } from "./jobs.js";
import { trainAgain } from "./train.js";

export default async function ({ names: [id], signal }) {
  const address = path`/v1/jobs/${id}`;
  const job = await get(address);
  const [progress, log] = [progressCard(job), logCard(address)];
  await log.update();
  if (!job.finished_at) poll(signal, 700, follow);

  async function follow() {
    const [latest] = await Promise.all([get(address), log.update()]);
    progress.update(latest);
    if (!latest.finished_at || signal.aborted) return false;
    toast(`Job ${latest.status}.`);
    refresh();
    return true;
  }

  return page(
    {
      title: [jobName(job), " ", job.finished_at && statusBadge(job)],
      lead: [
        `${describeTask(job.task).title}, on `,
        h("a", { href: to("datasets", job.dataset) }, job.dataset),
      ],
      back: { title: "Jobs", href: to("jobs") },
      actions: job.finished_at ? nextSteps(job, address) : cancelButton(address),
    },
    job.finished_at ? outcome(job) : progress.node,
    log.node,
    detailsCard(job),
  );
}

function progressCard(first) {
  const [bar, stage, left] = [
    h("progress", { "aria-label": "Progress" }),
    h("strong", { role: "status" }),
    h("span.hint"),
  ];
  const badge = h("span");
  function update(job) {
    const doing = job.status === "queued" ? "Waiting for a free worker" : (job.stage ?? "Starting");
    if (stage.textContent !== doing) fill(stage, doing);
    bar.value = job.progress;
    fill(badge, statusBadge(job));
    fill(
      left,
      job.estimated_seconds_left != null && `About ${duration(job.estimated_seconds_left)} left`,
    );
  }
  update(first);
  return { node: card({}, h("div.actions", badge, stage, left), bar), update };
}

function logCard(address) {
  const lines = h("pre.log", { tabindex: 0, role: "group", "aria-label": "Log" });
  async function update() {
    const { items, total } = await get(`${address}/log`, {
      offset: lines.children.length,
      limit: 1000,
    });
    const isAtEnd = lines.scrollTop + lines.clientHeight >= lines.scrollHeight - 1;
    lines.append(
      ...items.map(({ time, text }) => h("span", h("time", clock(time)), " ", text, "\n")),
    );
    if (isAtEnd) lines.scrollTop = lines.scrollHeight;
    if (lines.children.length < total) await update();
  }
  return { node: card({ title: "Log" }, lines), update };
}

const outcome = ({ error, note, metrics }) => [
  error && notice(error, "bad"),
  note && notice(note, "warning"),
  stats(metricStats(metrics ?? {})),
];

const cancelButton = (address) =>
  action({
    label: "Cancel the job",
    question: "Stop this job? It cannot be taken up again.",
    run: () => post(`${address}/cancel`),
    done: "Cancelled.",
  });

function nextSteps(job, address) {
  const { model, version, result, status } = job;
  const { service } = describeTask(job.task);
  const canBeTried = version && job.deploy && service;
  const retry = trainAgain(job, job.feedback_examples ? { feedback: "yes" } : {});
  return [
    version && linkButton("Read the report", to("models", model, "report", { version }), "primary"),
    canBeTried && linkButton("Try it", to("try", service, { model: `${model}:${version}` })),
    result &&
      download(`Download (${bytes(result.size)})`, `${address}/result`, result.name, "primary"),
    status !== "succeeded" && service && linkButton("Change and retry", retry, "primary"),
    action({
      label: "Delete",
      look: "danger",
      question: result
        ? "Delete this job and its file?"
        : "Delete this job and its log? A version that it made stays.",
      run: () => remove(address),
      done: "Deleted the job.",
      then: () => go("jobs"),
    }),
  ];
}

function detailsCard({ id, created_at, started_at, finished_at, options }) {
  const seconds =
    started_at && finished_at && (new Date(finished_at) - new Date(started_at)) / 1000;
  return card(
    { title: "Details" },
    facts([
      ["Id", h("code", id)],
      ["Submitted", moment(created_at)],
      seconds && ["Ran for", duration(seconds)],
    ]),
    fold("Options", () => optionFacts(options)),
  );
}
