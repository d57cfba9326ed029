// A version's report. A ticket model has one for each output.

import { get } from "../../api.js";
import { h } from "../../dom.js";
import { moment } from "../../format.js";
import { drawReport } from "../../reports/report.js";
import { go } from "../../router.js";
import { deployButton, picker, standingBadge, versionPicker } from "./deployment.js";

export async function reportTab(view) {
  const { model, version, query } = view;
  const address = `${view.address}/versions/${version.version}`;
  const { report, metrics, options } = await get(address);
  const outputs = Object.keys(report.outputs ?? {});
  const output = outputs.includes(query.output) ? query.output : outputs[0];
  const own = report.outputs?.[output];
  const pickOutput = (value) => go("models", model.name, "report", { ...query, output: value });
  return [
    h(
      "div.actions.toolbar",
      versionPicker(view, "report"),
      own && picker("Output", outputs, output, pickOutput),
      standingBadge(model, version),
      h("span.hint", `Made ${moment(version.created_at)}`),
      !version.default && deployButton(model, version.version),
    ),
    drawReport(
      { ...report, ...own },
      { address, options, metrics: own ? outputMetrics(metrics, own) : metrics },
    ),
  ];
}

/** A version's figures are means over its outputs. These are those of one. */
function outputMetrics(metrics, report) {
  const automated = report.automation?.find(
    (point) => point.target_accuracy === report.target_accuracy,
  );
  const own = { ...report, automated: automated?.share };
  return Object.fromEntries(Object.keys(metrics).map((name) => [name, own[name]]));
}
