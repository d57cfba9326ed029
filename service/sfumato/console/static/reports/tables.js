// The sections of a model that predicts a table's column.

import { bars, effectBars } from "../charts/bars.js";
import { plot } from "../charts/plot.js";
import { h } from "../dom.js";
import { count, number, percent, precise, roughPercent } from "../format.js";
import { describeMetric } from "../metrics.js";
import { card, columns, facts, prose } from "../ui/content.js";
import { select, slider } from "../ui/fields.js";
import { dependent } from "../ui/form.js";
import { table } from "../ui/table.js";

const MOST_INFLUENCERS = 12;

export function influencers(report) {
  if (!report.influencers?.length) return null;
  const ranked = report.influencers.slice(0, MOST_INFLUENCERS);
  const importance = bars(
    ranked.map(({ column, importance }) => ({ label: column, value: importance })),
  );
  const column = select(
    "Column",
    report.influencers.map((one, value) => ({ value, title: one.column })),
  );
  const effects = dependent(column, (n) => ({
    node: groupEffects(report.influencers[n].groups, report),
  }));
  const [subject, format] = targetOf(report);
  return columns(
    card({ title: "Key influencers", lead: "Each column's share in the answers." }, importance),
    card(
      {
        title: "Effect of each value",
        lead: `${subject}. Bars start at the ${format(report.target_mean)} of all rows.`,
      },
      h("div.inline", column.node),
      effects.node,
    ),
  );
}

const targetOf = ({ target, positive }) =>
  positive == null
    ? [`The mean of “${target}”`, number]
    : [`How often “${target}” is “${positive}”`, percent];

function groupEffects(groups, report) {
  const [, format] = targetOf(report);
  return effectBars(
    groups.map(({ label, effect, target_mean }) => ({
      label,
      value: effect,
      text: format(target_mean),
    })),
  );
}

export function gains(report) {
  const curve = report.gains?.filter(({ captured }) => captured != null);
  if (!curve?.length) return null;
  const whole =
    report.positive == null ? `the total of “${report.target}”` : `the “${report.positive}” rows`;
  const chart = plot({
    description: `The share of ${whole} that the top rows hold, beside chance.`,
    x: { title: "Rows taken, from the top", format: roughPercent },
    y: { title: "Share reached", format: roughPercent },
    series: [
      {
        name: "By chance",
        kind: "dashed",
        tone: "muted",
        points: [
          [0, 0],
          [1, 1],
        ],
      },
      {
        name: "This version",
        kind: "line",
        tone: "first",
        points: [[0, 0], ...curve.map((one) => [one.percent / 100, one.captured])],
      },
    ],
  });
  const top = slider("Take the top", {
    value: 20,
    min: 1,
    max: curve.length,
    format: (value) => `${value}%`,
  });
  const reading = dependent(top, (value) => {
    const { threshold, captured, lift } = curve[value - 1];
    const text = `Rows that score ${precise(threshold)} or more hold ${percent(captured)} of ${whole}`;
    return {
      node: h("p.hint", { role: "status" }, `${text}: ${number(lift)} times what chance gives.`),
    };
  });
  return card(
    { title: "Gains", lead: `How much of ${whole} you reach by taking the top rows.` },
    chart,
    top.node,
    reading.node,
  );
}

export function groupMetrics({ group_by: column, groups }) {
  if (!column) return null;
  const figures = [...new Set(groups.flatMap(({ metrics }) => Object.keys(metrics)))].map(
    (name) => {
      const { title, format } = describeMetric(name);
      return { title, cell: ({ metrics }) => format(metrics[name]), kind: "number" };
    },
  );
  const rows = { title: "Rows", cell: (group) => count(group.rows), kind: "number" };
  const title = `By ${column}`;
  return card(
    { title },
    table(title, [{ title: column, cell: (group) => group.label }, rows, ...figures], groups),
  );
}

export function leftOutColumns({ left_out: leftOut, columns: used }) {
  return (
    used &&
    leftOut.length > 0 &&
    card(
      { title: "Columns left out" },
      facts(leftOut.map(({ column, detail }) => [column, prose(detail)])),
    )
  );
}
