// How a deployed version fares: its traffic, the drift of its inputs, and a candidate beside it.

import { get } from "../../api.js";
import { bars, pairedBars } from "../../charts/bars.js";
import { plot } from "../../charts/plot.js";
import { spreadTicks } from "../../charts/scales.js";
import { h } from "../../dom.js";
import { count, day, minute, moment, number, percent, words } from "../../format.js";
import { go, refresh, to } from "../../router.js";
import {
  badge,
  button,
  card,
  columns,
  empty,
  fold,
  later,
  linkButton,
  notice,
  stats,
} from "../../ui/content.js";
import { candidateCard } from "./candidate.js";
import { picker, versionPicker } from "./deployment.js";

const PERIODS = [
  { value: 1, title: "Last hour" },
  { value: 24, title: "Last 24 hours" },
  { value: 168, title: "Last 7 days" },
  { value: 720, title: "Last 30 days" },
];
const OPEN_SIGNALS = 4;

export async function monitoringTab(view) {
  const { address, model, query } = view;
  const asked = { hours: Number(query.hours ?? 24), version: view.version.version };
  const traffic = await get(`${address}/traffic`, asked);
  const own = traffic.versions.find((one) => one.version === asked.version);
  const pickPeriod = (hours) => go("models", model.name, "monitoring", { ...query, hours });
  return [
    h(
      "div.actions.toolbar",
      versionPicker(view, "monitoring"),
      picker("Period", PERIODS, asked.hours, pickPeriod),
      button("Refresh", refresh),
    ),
    own?.calls ? trafficCards(own, asked.hours) : noTraffic(model),
    own?.calls > 0 && later(async () => driftCards(await get(`${address}/drift`, asked))),
    later(() => candidateCard(view)),
    columns(own?.outputs.map(answersCard)),
  ];
}

const noTraffic = ({ name }) =>
  empty(
    "This version had no calls in this period. Traffic and drift show here once it has.",
    linkButton("How to call it", to("models", name, "call")),
  );

const milliseconds = (value) => (value == null ? "–" : `${number(value)} ms`);

function trafficCards({ calls, errors, refused, latency_ms: latency, series }, hours) {
  const points = (name) => series.map((step) => [Date.parse(step.time), step[name]]);
  const measured = (name) => points(name).filter(([, value]) => value != null);
  const times = series.map((step) => Date.parse(step.time));
  const tickFormat = hours > 24 ? day : minute;
  const x = {
    title: "Time",
    format: moment,
    tickFormat,
    ticks: spreadTicks(times),
    include: times,
  };
  const volume = plot({
    description: `Calls over time: ${count(calls)} in all, of which ${count(errors)} failed.`,
    x,
    y: { title: `Calls ${hours > 3 ? "an hour" : "a minute"}`, include: [0], whole: true },
    series: [
      { name: "Calls", kind: "upright", tone: "first", points: points("calls") },
      { name: "Failed", kind: "upright", tone: "bad", points: points("errors") },
    ],
  });
  const speed = plot({
    description: `Time to answer: half of the calls within ${milliseconds(latency?.p50)}.`,
    x,
    y: { title: "Milliseconds", include: [0] },
    series: [
      { name: "Median", kind: "dots", tone: "first", points: measured("p50_ms") },
      { name: "95th percentile", kind: "dots", tone: "second", points: measured("p95_ms") },
    ],
  });
  return [
    stats([
      { title: "Calls", value: count(calls) },
      { title: "Failed", value: count(errors), hint: "The server's fault" },
      { title: "Refused", value: count(refused), hint: "The request's fault" },
      {
        title: "Median time",
        value: milliseconds(latency?.p50),
        hint: `95% within ${milliseconds(latency?.p95)}`,
      },
    ]),
    columns(card({ title: "Traffic" }, volume), card({ title: "Time to answer" }, speed)),
  ];
}

function answersCard({ name, predictions, mean_confidence: confidence }) {
  if (!predictions.length) return null;
  const rows = predictions.map(({ label, share }) => ({ label, value: share }));
  const lead = confidence != null && `With a mean score of ${percent(confidence)}.`;
  return card({ title: `Answers for “${name}”`, lead }, bars(rows, { max: 1 }));
}

function driftCards({ status, summary, signals }) {
  const tone = { drifted: "warning", steady: "good" }[status];
  const rest = signals.slice(OPEN_SIGNALS);
  return card(
    {
      title: ["Drift ", badge(words(status), tone)],
      lead: "Recent calls beside the training data.",
    },
    notice(summary, tone),
    columns(signals.slice(0, OPEN_SIGNALS).map(signalChart)),
    rest.length > 0 && fold(`${count(rest.length)} more`, () => columns(rest.map(signalChart))),
  );
}

function signalChart({ name, kind, drifted, message, bins }) {
  const rows = bins.map(({ label, training, recent }) => ({ label, values: [training, recent] }));
  return h(
    "section.panel",
    h("h3", name, " ", badge(kind), " ", drifted && badge("Drifted", "warning")),
    message && h("p.hint", message),
    pairedBars(rows, ["Training", "Recent"]),
  );
}
