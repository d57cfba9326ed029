// Draws a report. Each section looks for its own part of it, so all tasks share one list.

import { count, percent } from "../format.js";
import { metricStats } from "../metrics.js";
import { columns, failure, notice, notices, stats } from "../ui/content.js";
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
  [automation, gains, trials],
  [groupMetrics],
  [mistakes],
  [procedure, leftOutColumns],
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

function summary({ fit, verdict, notes, accuracy_interval: interval, items }, { metrics }) {
  const figures = metricStats(metrics).map((figure) =>
    figure.title === "Accuracy" && interval
      ? { ...figure, hint: `${interval.map(percent).join(" to ")}, on ${count(items)}` }
      : figure,
  );
  return [
    stats(figures),
    fit && notice(fit.advice, fit.verdict === "good" ? "good" : "warning"),
    verdict && notice(verdict),
    notices(notes),
  ];
}
