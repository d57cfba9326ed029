// The sections of a classifier's report.

import { bar } from "../charts/bars.js";
import { confusionMatrix } from "../charts/matrix.js";
import { plot } from "../charts/plot.js";
import { h } from "../dom.js";
import { count, percent, roughPercent } from "../format.js";
import { card } from "../ui/content.js";
import { table } from "../ui/table.js";

export function confusion({ labels, confusion_matrix: counts, confusions }) {
  if (counts) {
    const lead = "Right answers lie on the diagonal. The rest are mix-ups.";
    return card({ title: "Confusion matrix", lead }, confusionMatrix(labels, counts));
  }
  const columns = [
    { title: "Actual", cell: (one) => one.label },
    { title: "Predicted", cell: (one) => one.predicted },
    { title: "Times", cell: (one) => count(one.count), kind: "number" },
  ];
  return (
    confusions &&
    card({ title: "Commonest mix-ups" }, table("Commonest mix-ups", columns, confusions))
  );
}

export function classes(report) {
  if (!report.classes) return null;
  const ifTested = (one, value) => (one.support ? percent(value) : "–");
  const columns = [
    { title: "Class", cell: (one) => one.label },
    {
      title: "F1",
      cell: (one) => h("span.gauge", bar(one.f1), ifTested(one, one.f1)),
      kind: "wide minor",
    },
    { title: "Found", cell: (one) => ifTested(one, one.recall), kind: "number" },
    { title: "Right", cell: (one) => ifTested(one, one.precision), kind: "number" },
    { title: "Items", cell: (one) => count(one.support), kind: "number" },
  ];
  const weakestFirst = report.classes.toSorted((a, b) => !a.support - !b.support || a.f1 - b.f1);
  const lead = "Weakest first. Found is recall, and Right is precision.";
  return card({ title: "Classes", lead }, h("div.tall", table("Classes", columns, weakestFirst)));
}

export function automation({ automation: curve, target_accuracy: target }) {
  if (!curve) return null;
  const point = (one) => [one.target_accuracy, one.share];
  const chosen = curve.find((one) => one.target_accuracy === target);
  const lead = `At ${roughPercent(target)} accuracy, ${percent(chosen.share)} need no review.`;
  const chart = plot({
    description: `The share that needs no review, by the accuracy asked for. ${lead}`,
    x: { title: "Accuracy asked for", format: roughPercent },
    y: { title: "Need no review", format: roughPercent, include: [0, 1] },
    series: [
      { name: "This version", kind: "line", tone: "first", points: curve.map(point) },
      { name: "Its target", kind: "dots", tone: "second", points: [point(chosen)] },
    ],
  });
  return card({ title: "Automation", lead }, chart);
}
