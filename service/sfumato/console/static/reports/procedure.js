// How a version was chosen and tested.

import { plot } from "../charts/plot.js";
import { spreadTicks } from "../charts/scales.js";
import { count, plain, plural, precise } from "../format.js";
import { card, facts, fold } from "../ui/content.js";
import { optionFacts } from "../ui/options.js";
import { table } from "../ui/table.js";

export function trials(report) {
  if (!report.trials?.length) return null;
  const numbered = report.trials.map((trial, n) => ({ ...trial, place: n + 1 }));
  const places = numbered.map(({ place }) => place);
  const best = numbered.reduce((a, b) => (b.loss < a.loss ? b : a));
  const point = ({ place, loss }) => [place, loss];
  const lead = `${plural(numbered.length, "setting")} tried. Trial ${best.place} had the lowest loss.`;
  const chart = plot({
    description: `The loss of each trial. ${lead}`,
    x: {
      title: "Trial",
      include: [0.5, places.length + 0.5],
      ticks: spreadTicks(places),
      format: count,
    },
    y: { title: "Loss on validation data" },
    series: [
      { name: "Trials", kind: "dots", tone: "first", points: numbered.map(point) },
      { name: "Best", kind: "dots", tone: "second", points: [point(best)] },
    ],
    alternative: () => table("Trials", TRIAL_COLUMNS, numbered),
  });
  return card({ title: "Trials", lead }, chart);
}

const TRIAL_COLUMNS = [
  { title: "Trial", cell: ({ place }) => place },
  { title: "Settings", cell: ({ settings }) => plain(settings) },
  { title: "Loss", cell: ({ loss }) => precise(loss), kind: "number" },
];

export function procedure(report, { options }) {
  const known = [
    ["Learned from", report.trained_on ?? report.rows, (items) => plural(items, "item")],
    ["Measured on", report.measured_on, (part) => plural(report.items, `${part} item`)],
    ["Settings chosen by", report.validation, plain],
    ["Built on", report.backbone ?? report.encoder ?? report.model, plain],
    ["Classes set aside", Object.keys(report.set_aside ?? {}).length || null, count],
  ].filter(([, value]) => value != null);

  return card(
    { title: "How it was made" },
    known.length > 0 && facts(known.map(([title, value, format]) => [title, format(value)])),
    fold("Options of the job", () => optionFacts(options)),
  );
}
