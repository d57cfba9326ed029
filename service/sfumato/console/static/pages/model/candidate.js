// Sends a share of the calls to another version, and shows it beside the default.

import { get, put, remove } from "../../api.js";
import { h } from "../../dom.js";
import { count, moment, number, percent, roughPercent, words } from "../../format.js";
import { describeMetric } from "../../metrics.js";
import { refresh, stay } from "../../router.js";
import { action, toast } from "../../ui/actions.js";
import { card } from "../../ui/content.js";
import { group, select, slider } from "../../ui/fields.js";
import { form } from "../../ui/form.js";
import { table } from "../../ui/table.js";
import { deployButton } from "./deployment.js";

export async function candidateCard({ address, model, versions }) {
  const trial = `${address}/candidate`;
  if (model.candidate_version) return runningTrial(model, trial, await get(trial));
  const others = versions.filter((one) => !one.default).map((one) => one.version);
  if (!model.default_version || !others.length) return null;
  const lead =
    "Send a share of the calls that name no version to another one, and compare the two.";
  return card({ title: "Try a candidate", lead }, trialForm(trial, others));
}

function trialForm(address, versions) {
  const fields = group({
    version: select("Candidate version", versions),
    share: slider("Share of the calls", {
      value: 0.1,
      min: 0.01,
      max: 1,
      step: 0.01,
      format: roughPercent,
    }),
  });

  async function run() {
    const hasStayed = stay();
    await put(address, fields.read());
    toast("The trial has begun.");
    if (hasStayed()) refresh();
  }

  return h("div.narrow", form({ submit: "Start the trial", run }, fields));
}

function runningTrial(model, address, trial) {
  const side = (role, one) => ({
    title: `${role}: version ${one.version}`,
    cell: ([, read]) => read(one),
    kind: "right",
  });
  const columns = [
    { title: "Figure", cell: ([title]) => title },
    side("Default", trial.default),
    side("Candidate", trial.candidate),
  ];
  const stop = action({
    label: "End the trial",
    run: () => remove(address),
    done: "The default gets all calls again.",
  });
  return card(
    {
      title: "Candidate",
      lead: `Version ${trial.version} gets ${roughPercent(trial.share)} of the calls, since ${moment(trial.since)}.`,
      actions: [deployButton(model, trial.version, "primary"), stop],
    },
    table("The default beside the candidate", columns, figures(trial)),
  );
}

/** Pairs of a title and how to read it off one side. */
function figures(trial) {
  const sides = [trial.default, trial.candidate];
  const outputs = new Set(sides.flatMap((side) => side.outputs.map(({ name }) => name)));
  return [
    ["Calls", (side) => count(side.calls)],
    ["Failed", (side) => count(side.errors)],
    ["Median time, ms", (side) => number(side.latency_ms?.p50)],
    ["Drift", (side) => words(side.drift)],
    ...[...outputs].flatMap(outputFigures),
    ...Object.keys(trial.candidate.metrics).map((name) => {
      const { title, format } = describeMetric(name);
      return [`${title}, in training`, (side) => format(side.metrics[name])];
    }),
  ];
}

function outputFigures(name) {
  const of = (side) => side.outputs.find((output) => output.name === name);
  const commonest = (side) =>
    of(side)
      ?.predictions.toSorted((a, b) => b.share - a.share)
      .slice(0, 3)
      .map(({ label, share }) => h("div", `${label} ${percent(share)}`));
  return [
    [`Answers for “${name}”`, commonest],
    [`Mean score for “${name}”`, (side) => percent(of(side)?.mean_confidence)],
  ];
}
