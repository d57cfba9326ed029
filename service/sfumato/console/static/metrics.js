// What the figures of a version are called, how they are written, and which way is better.

import { number, percent, words } from "./format.js";

const [HIGHER, LOWER] = [Math.max, Math.min];

const METRICS = new Map(
  [
    ["accuracy", "Accuracy", percent, HIGHER, "Answers that were right"],
    ["macro_f1", "Macro F1", percent, HIGHER, "Counts every class alike"],
    ["automated", "Automated", percent, HIGHER, "Need no review"],
    ["auc", "AUC", number, HIGHER, "0.5 is guessing, 1 is perfect"],
    ["log_loss", "Log loss", number, LOWER, "Lower is better"],
    ["calibration_error", "Calibration error", percent, LOWER, "How far scores are off"],
    ["r2", "R²", number, HIGHER, "0 is the mean, 1 is perfect"],
    ["mae", "Mean error", number, LOWER, "In the target's unit"],
    ["rmse", "RMSE", number, LOWER, "Weighs large errors more"],
    ["silhouette", "Silhouette", number, null, "0 is overlapping, 1 is far apart"],
    ["cohesion", "Cohesion", number, null, "How alike the tickets of a cluster are"],
    ["outlier_share", "Of all rows", percent],
    ["recall_at_1", "Solution first", percent, HIGHER, "The best match had it"],
    ["recall_at_3", "Solution in the top 3", percent, HIGHER],
    ["recall_at_10", "Solution in the top 10", percent, HIGHER],
    ["late_auc", "Delay AUC", number, HIGHER, "0.5 is guessing, 1 is perfect"],
    ["late_brier", "Delay Brier score", number, LOWER, "Lower is better"],
    ["plain_mean_auc", "Baseline AUC", number, null, "From each supplier's mean"],
    ["plain_mean_brier", "Baseline Brier score", number, null, "From each supplier's mean"],
  ].map(([name, title, format, best, hint]) => [name, { title, format, best, hint }]),
);

export const describeMetric = (name) => METRICS.get(name) ?? { title: words(name), format: number };

/** Figures by name, as `stats` takes them. */
export const metricStats = (metrics) =>
  Object.entries(metrics).map(([name, value]) => {
    const { title, format, hint } = describeMetric(name);
    return { title, value: format(value), hint };
  });

/** The first figure of a version, such as "Accuracy 93.1%". */
export function headline(metrics) {
  const [first] = metricStats(metrics ?? {});
  return first ? `${first.title} ${first.value}` : "–";
}
