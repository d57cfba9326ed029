// Draws a report. Each section looks for its own part of it, so all tasks share one list.

import { h } from "../dom.js";
import { percent, plural } from "../format.js";
import { metricStats } from "../metrics.js";
import { bullets, columns, failure, prose, stats } from "../ui/content.js";
import { skippedList } from "../ui/items.js";
import { automation, classes, confusion } from "./classification.js";
import { clusters, outliers } from "./groups.js";
import { mistakes } from "./mistakes.js";
import { procedure, trials } from "./procedure.js";
import { supplierRatings, supplierInput, lateness, tolerances } from "./suppliers.js";
import { gains, groupMetrics, influencers, leftOutColumns } from "./tables.js";

/** The sections of a row stand side by side. */
const ROWS = [
  [clusters],
  [outliers],
  [confusion, classes],
  [supplierRatings, tolerances],
  [lateness, supplierInput],
  [influencers],
  [mistakes],
  [groupMetrics],
  [automation, gains, trials, procedure, leftOutColumns],
  [skippedList],
];

/** `version` is `{ address, options, metrics }`. */
export function drawReport(report, version) {
  // An uploaded version can bring a report of any shape.
  function draw(section) {
    try {
      return section(report, version) || null;
    } catch {
      return failure(new Error("A part of this report has a form that the console cannot draw."));
    }
  }
  return [draw(summary), ROWS.map((row) => columns(row.map(draw)))];
}

function summary(
  { fit, verdict = fit?.advice, notes = [], accuracy_interval: interval, items },
  { metrics },
) {
  const figures = metricStats(metrics).map((figure) =>
    figure.title === "Accuracy" && interval
      ? { ...figure, hint: `${interval.map(percent).join(" to ")}, on ${plural(items, "item")}` }
      : figure,
  );
  const tone = fit && (fit.verdict === "good" ? "good" : "warning");
  const remarks = [verdict && h("p", verdict), notes.length > 0 && bullets(notes.map(prose))];
  return [stats(figures), remarks.some(Boolean) && h("div.notice", { class: tone }, remarks)];
}
