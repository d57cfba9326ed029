import { plot } from "../../charts/plot.js";
import { spreadTicks } from "../../charts/scales.js";
import { h } from "../../dom.js";
import { count, number, percent, plural, precise, roughPercent, words } from "../../format.js";
import { SERVICES } from "../../services.js";
import { empty, facts, notices, page } from "../../ui/content.js";
import { group, numeric, radios, select } from "../../ui/fields.js";
import { dependent } from "../../ui/form.js";
import { table } from "../../ui/table.js";
import { seriesField } from "./series.js";
import { workbench } from "./workbench.js";

const CALLS = [
  { value: "forecast", title: "A forecast" },
  { value: "change-points", title: "The points where it changed" },
];
const PAST_STEPS_PER_FUTURE_ONE = 8;
const FEWEST_PAST_STEPS = 60;

export default async function () {
  const series = await seriesField();
  const call = radios("Show", CALLS);
  const options = dependent(call, optionsOf);
  let source;

  async function request() {
    const [path, asked] = [`/v1/series/${call.read()}`, options.read()];
    source = await series.read();
    return { path, json: { values: source.values, dates: source.dates, ...asked, history: true } };
  }

  return page(
    SERVICES.forecast,
    workbench({
      fields: [series, call, options],
      submit: "Plot",
      rerunOn: [call],
      runAtOnce: true,
      waiting: "Give a series and press Plot.",
      request,
      show: (answer, { json }) => [
        notices([...source.notes, ...answer.notes]),
        (json.horizon ? forecast : changes)(answer, source.value),
      ],
    }),
  );
}

const optionsOf = (call) =>
  group({
    ...(call === "forecast" && {
      horizon: numeric("Steps ahead", { value: 12, min: 1, step: 1, required: true }),
    }),
    period: numeric("Steps in a season", { min: 1, step: 1, placeholder: "Found" }),
    aggregate: select("Repeated dates", ["sum", "mean"], { none: "Are an error" }),
  });

/** The steps from `first` on, named by their dates if they have any. */
function timeAxis(steps, first, frequency) {
  const name = (step) => steps[step]?.date ?? count(step + 1);
  const hasDays = !["month", "quarter", "year"].includes(frequency);
  const ticks = spreadTicks([...steps.keys()].slice(first));
  return {
    title: words(frequency ?? "step"),
    format: name,
    tickFormat: (step) => name(step).slice(0, hasDays ? 16 : 7),
    ticks,
  };
}

function forecast(answer, column) {
  const { history, predictions, level, frequency } = answer;
  const drawn = Math.max(FEWEST_PAST_STEPS, PAST_STEPS_PER_FUTURE_ONE * predictions.length);
  const past = pointsOf(history).slice(-drawn);
  const future = predictions.map((step, n) => ({ ...step, at: history.length + n }));
  const x = timeAxis([...history, ...predictions], history.length - past.length, frequency);
  const interval = `${roughPercent(level)} interval`;
  const line = future.map(({ at, value }) => [at, value]);
  const band = future.map(({ at, lower, upper }) => [at, lower, upper]);
  const columns = [
    { title: x.title, cell: ({ at }) => x.format(at) },
    { title: "Forecast", cell: ({ value }) => precise(value), kind: "number" },
    {
      title: interval,
      cell: (step) => `${precise(step.lower)} to ${precise(step.upper)}`,
      kind: "number",
    },
  ];
  const chart = plot({
    description: `The series, and a forecast that ends at ${number(future.at(-1).value)}.`,
    x,
    y: { title: column },
    series: [
      {
        name: past.length < history.length ? `The last ${count(drawn)}` : "So far",
        kind: "line",
        tone: "first",
        points: past,
      },
      { name: "Forecast", kind: "line", tone: "second", points: line },
      { name: interval, kind: "band", tone: "second", points: band },
    ],
    alternative: () => table("Forecast", columns, future),
  });
  return [chart, h("div.panel", method(answer))];
}

function method({ period, method: name, backtest }) {
  const tested = backtest && [
    ["Mean error in a back-test", number(backtest.mae)],
    ["That of repeating the past", number(backtest.seasonal_naive_mae)],
    ["Values within the intervals", percent(backtest.coverage)],
  ];
  const season = period ? plural(period, "step") : "None found";
  return facts([["Season", season], ["Method", words(name)], ...(tested ?? [])]);
}

const pointsOf = (history) => history.map(({ value }, n) => [n, value]);

function changes({ history, predictions, frequency }, column) {
  const stepOf = ({ date, index }) =>
    date ? history.findIndex((step) => step.date === date) : index;
  const x = timeAxis(history, 0, frequency);
  const chart = plot({
    description: `The series, with ${plural(predictions.length, "change")} marked.`,
    x,
    y: { title: column },
    series: [{ name: "Series", kind: "line", tone: "first", points: pointsOf(history) }],
    marks: predictions.map((change) => ({ at: stepOf(change), title: change.kind })),
  });
  const columns = [
    { title: x.title, cell: (change) => x.format(stepOf(change)) },
    { title: "Change of", cell: ({ kind }) => kind },
    { title: "Before", cell: ({ before }) => precise(before), kind: "number" },
    { title: "After", cell: ({ after }) => precise(after), kind: "number" },
  ];
  return [
    chart,
    predictions.length ? table("Changes", columns, predictions) : empty("No change stands out."),
  ];
}
