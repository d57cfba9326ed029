// The sections of a supplier model's report.

import { bars } from "../charts/bars.js";
import { plot } from "../charts/plot.js";
import { h } from "../dom.js";
import { count, percent, plural, roughPercent, words } from "../format.js";
import { card, facts, fold, notice } from "../ui/content.js";

export const RATING_TONES = { Excellent: "good", Good: "accent", "Non-Performing": "warning" };

export function supplierRatings({ ratings }) {
  if (!ratings) return null;
  const rows = (counts) =>
    Object.entries(RATING_TONES).map(([label, tone]) => ({ label, tone, value: counts[label] }));
  const part = (title, counts) => [h("h3", title), bars(rows(counts), { format: count })];
  return card(
    { title: "Ratings" },
    part("Suppliers", ratings.suppliers),
    part("Order lines", ratings.lines),
  );
}

export function tolerances({ measures }) {
  if (!measures) return null;
  const rows = Object.entries(measures).map(([name, { lines, out_of_tolerance: missed }]) => ({
    label: words(name),
    value: lines && missed / lines,
    text: lines ? `${percent(missed / lines)} of ${count(lines)}` : "no data",
    tone: "second",
  }));
  return card(
    { title: "Out of tolerance", lead: "The share of the order lines that missed each mark." },
    bars(rows),
  );
}

export function lateness({ late_probability: late }) {
  if (!late) return null;
  const title = "Risk of delay";
  const note = late.note && notice(late.note);
  if (!late.validation) return card({ title }, note);
  const points = late.validation.calibration.map(({ predicted, observed }) => [
    predicted,
    observed,
  ]);
  const highest = Math.max(...points.flat());
  const chart = plot({
    description: "The share of lines that were late, by their predicted risk.",
    x: { title: "Predicted risk", format: roughPercent },
    y: { title: "Were late", format: roughPercent },
    series: [
      {
        name: "Ideal",
        kind: "dashed",
        tone: "muted",
        points: [
          [0, 0],
          [highest, highest],
        ],
      },
      { kind: "line", tone: "first", points },
      { name: "This version", kind: "dots", tone: "first", points },
    ],
  });
  const lead = `On ${plural(late.validation.lines, "line")} that came after those it learned from.`;
  return card({ title, lead }, note, chart);
}

export function supplierInput({ input, lines, today, material_groups: groups, left_out: leftOut }) {
  if (!input) return null;
  const problems = input.tables.flatMap((table) => [
    ...table.set_aside.map(({ rows, reason }) => `${plural(rows, "row")} set aside: ${reason}`),
    ...table.unreadable_cells.map(
      ({ field, cells, first }) =>
        `${field} cannot be read in ${plural(cells, "row")}, first in ${first[0]}.`,
    ),
  ]);
  return card(
    { title: "What was read" },
    facts([
      ["Rows used", `${count(input.used)} of ${count(input.rows)}`],
      ["Lines judged", count(lines.judged)],
      ["Not yet due", count(lines.not_yet_due)],
      ["Overdue", count(lines.overdue)],
      ["Material groups", count(groups)],
      today && ["Judged as of", today],
      leftOut.length > 0 && ["No data for", leftOut.join(", ")],
    ]),
    problems.map((text) => notice(text, "warning")),
    fold("Which column played which role", () =>
      input.tables.map((table) => facts(Object.entries(table.columns))),
    ),
  );
}
