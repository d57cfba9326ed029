// A model's versions side by side, newest first.

import { remove } from "../../api.js";
import { h } from "../../dom.js";
import { bytes, moment, plain, words } from "../../format.js";
import { describeMetric } from "../../metrics.js";
import { go, to } from "../../router.js";
import { action, download } from "../../ui/actions.js";
import { card } from "../../ui/content.js";
import { scrolling } from "../../ui/table.js";
import { deployButton, standingBadge } from "./deployment.js";

export function versionsTab(view) {
  const { model, versions } = view;
  const row = (title, cell) =>
    h(
      "tr",
      h("th", { scope: "row" }, title),
      versions.map((one) => h("td", cell(one))),
    );
  const heading = (one) =>
    h(
      "th",
      { scope: "col" },
      h("span.actions", `Version ${one.version}`, standingBadge(model, one)),
    );
  const comparison = h(
    "table.comparison",
    h("thead", h("tr", h("td"), versions.map(heading))),
    h(
      "tbody",
      row("Serving", (one) => servingButtons(view, one)),
      namesIn(versions, "metrics").map((name) => metricRow(row, versions, name)),
      differingOptions(versions).map((name) =>
        row(words(name), ({ options }) => plain(options[name])),
      ),
      !model.pretrained && originRows(row, view),
    ),
  );
  return [
    card({ title: "Side by side", lead: caveat(versions) }, scrolling("Versions", comparison)),
    !model.pretrained && removalCard(view),
  ];
}

function caveat(versions) {
  if (new Set(versions.map((one) => one.dataset_sha256)).size > 1) {
    return "They were measured on different data, so their figures compare only roughly.";
  }
  return versions.length > 1
    ? "Only the options that differ are listed."
    : "Train again to have another to compare.";
}

const namesIn = (versions, part) => [...new Set(versions.flatMap((one) => Object.keys(one[part])))];

const differingOptions = (versions) =>
  namesIn(versions, "options").filter(
    (name) => new Set(versions.map(({ options }) => JSON.stringify(options[name]))).size > 1,
  );

function metricRow(row, versions, name) {
  const { title, format, best } = describeMetric(name);
  const values = versions.map(({ metrics }) => metrics[name]).filter((value) => value != null);
  const winner = best && new Set(values.map(format)).size > 1 ? format(best(...values)) : null;
  return row(title, ({ metrics }) => {
    const shown = format(metrics[name]);
    return shown === winner ? [h("strong", shown), " ", h("span.best", "best")] : shown;
  });
}

const originRows = (row, view) => [
  row("Dataset", ({ dataset }) =>
    dataset ? h("a", { href: to("datasets", dataset) }, dataset) : "uploaded",
  ),
  row("Made", ({ created_at }) => moment(created_at)),
  row("Size", ({ files }) => bytes(files.reduce((sum, file) => sum + file.size, 0))),
  row("More", (one) => fileButtons(view, one)),
];

function servingButtons({ address, model }, { version, deployed, default: isDefault }) {
  const consequence = isDefault
    ? "Calls that name no version will fail."
    : "Calls that name it will fail.";
  const undeploy = action({
    label: "Undeploy",
    question: `Undeploy version ${version}? ${consequence}`,
    run: () => remove(`${address}/versions/${version}/deployment`),
    done: `Undeployed version ${version}.`,
  });
  return h(
    "div.actions",
    !isDefault && deployButton(model, version, "primary"),
    deployed && undeploy,
  );
}

function fileButtons({ address, model, versions }, { version, deployed, job_id }) {
  const erase = action({
    label: "Delete",
    look: "danger",
    question: `Delete version ${version} for good?`,
    run: () => remove(`${address}/versions/${version}`),
    done: `Deleted version ${version}.`,
    then: versions.length > 1 ? undefined : () => go("models"),
  });
  return h(
    "div.actions",
    job_id && h("a.button", { href: to("jobs", job_id) }, "Job"),
    download("Download", `${address}/versions/${version}/package`, `${model.name}-${version}.zip`),
    !deployed && erase,
  );
}

function removalCard({ address, model }) {
  const erase = action({
    label: "Delete the model",
    look: "danger",
    question: `Delete ${model.name} with all its versions, for good?`,
    run: () => remove(address),
    done: `Deleted ${model.name}.`,
    then: () => go("models"),
  });
  return card({ title: "Delete", lead: "Undeploy every version first.", actions: erase });
}
