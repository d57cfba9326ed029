import { plot } from "../../charts/plot.js";
import { spreadTicks } from "../../charts/scales.js";
import { h } from "../../dom.js";
import { count, number, percent, plural, precise, roughPercent, words } from "../../format.js";
import { SERVICES } from "../../services.js";
import { empty, facts, notices, page } from "../../ui/content.js";
import { group, numeric, radios, select, textArea } from "../../ui/fields.js";
import { picker } from "../../ui/files.js";
import { dependent } from "../../ui/form.js";
import { table } from "../../ui/table.js";
import { readSeries, simulatedSeries } from "./series.js";
import { workbench } from "./workbench.js";

const CALLS = [
  { value: "forecast", title: "A forecast" },
  { value: "change-points", title: "The points where it changed" },
];
const PAST_STEPS_PER_FUTURE_ONE = 8;
const FEWEST_PAST_STEPS = 60;

export default function () {
  const series = textArea("Series", {
    rows: 6,
    required: true,
    value: simulatedSeries(),
    hint: "A number on each line, or a date and a number. You can paste two columns of a spreadsheet.",
  });
  const load = picker("Load a CSV file", { accept: ".csv,.tsv,.txt" }, async ([file]) => {
    series.control.value = await file.text();
    series.control.form.requestSubmit();
  });
  const call = radios("Show", CALLS);
  const options = dependent(call, optionsOf);
  return page(
    SERVICES.forecast,
    workbench({
      fields: [series, load, call, options],
      submit: "Plot",
      rerunOn: [call],
      runAtOnce: true,
      waiting: "Give a series and press Plot.",
      request: () => ({
        path: `/v1/series/${call.read()}`,
        json: { ...readSeries(series.control.value), ...options.read(), history: true },
      }),
      show: (answer, { json }) => [
        notices(answer.notes),
        (json.horizon ? forecast : changes)(answer),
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
    aggregate: select("Values that share a date", ["sum", "mean"], { none: "Are an error" }),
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

function forecast({ history, predictions, level, backtest, period, method, frequency }) {
  const first = Math.max(
    0,
    history.length - Math.max(FEWEST_PAST_STEPS, PAST_STEPS_PER_FUTURE_ONE * predictions.length),
  );
  const past = history.map(({ value }, n) => [n, value]).slice(first);
  const ahead = (...names) =>
    predictions.map((step, n) => [history.length + n, ...names.map((name) => step[name])]);
  const x = timeAxis([...history, ...predictions], first, frequency);
  const interval = `${roughPercent(level)} interval`;
  const chart = plot({
    description: `The series, and a forecast that ends at ${number(predictions.at(-1).value)}.`,
    x,
    y: { title: "Value" },
    series: [
      { name: "So far", kind: "line", tone: "first", points: past },
      { name: "Forecast", kind: "line", tone: "second", points: ahead("value") },
      { name: interval, kind: "band", tone: "second", points: ahead("lower", "upper") },
    ],
    alternative: () =>
      table(
        "Forecast",
        [
          { title: x.title, cell: ([step]) => x.format(step) },
          { title: "Forecast", cell: ([, value]) => precise(value), kind: "number" },
          {
            title: interval,
            cell: ([, , ...ends]) => ends.map(precise).join(" to "),
            kind: "number",
          },
        ],
        ahead("value", "lower", "upper"),
      ),
  });
  return [
    chart,
    h(
      "div.panel",
      facts([
        first > 0 && [
          "Drawn",
          `The last ${count(past.length)} of ${plural(history.length, "value")}`,
        ],
        ["Season", period ? plural(period, "step") : "None found"],
        ["Method", words(method)],
        backtest && [
          "Back-test",
          `Off by ${number(backtest.mae)} on average; repeating the past is off by ${number(backtest.seasonal_naive_mae)}`,
        ],
        backtest && ["Intervals held", `${percent(backtest.coverage)} of the back-test's values`],
      ]),
    ),
  ];
}

function changes({ history, predictions, frequency }) {
  const stepOf = ({ date, index }) =>
    date ? history.findIndex((step) => step.date === date) : index;
  const x = timeAxis(history, 0, frequency);
  const chart = plot({
    description: `The series, with ${plural(predictions.length, "change")} marked.`,
    x,
    y: { title: "Value" },
    series: [
      {
        name: "Series",
        kind: "line",
        tone: "first",
        points: history.map(({ value }, n) => [n, value]),
      },
    ],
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
