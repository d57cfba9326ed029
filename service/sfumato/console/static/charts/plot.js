// Charts with two axes. All places are percentages, so a chart fits any width and keeps its type size.

import { h, svg } from "../dom.js";
import { precise } from "../format.js";
import { fold } from "../ui/content.js";
import { table } from "../ui/table.js";
import { legend } from "./bars.js";
import { extent, linearScale, roundTicks, tickLabels } from "./scales.js";

const MOST_TABLE_ROWS = 500;

/**
 * An axis is `{ title, format?, tickFormat?, ticks?, include?, whole? }`.
 * A series is `{ name, kind, tone, points }`. A point is `[x, y]`, or for a band `[x, low, high]`.
 * `kind` is "line", "dashed", "dots", "upright" or "band". `marks` are `{ at, title }` on the x axis.
 * `alternative` draws a table in place of the plain one of the points.
 */
export function plot({ description, x, y, series, marks = [], alternative }) {
  const points = series.flatMap((one) => one.points);
  const xs = axis(
    x,
    points.map(([at]) => at),
  );
  const ys = axis(
    y,
    points.flatMap(([, ...values]) => values),
  );
  const place = { x: xs.scale, y: (value) => 100 - ys.scale(value) };
  const shapes = series.map((one) =>
    svg(`g.${one.tone}.${one.kind}`, SHAPES[one.kind](one.points, place, { x: xs, y: ys })),
  );
  const picture = svg(
    "svg.plot",
    { role: "img", "aria-label": description },
    ys.ticks.map((tick) => yTick(place.y(tick), ys.tickFormat(tick))),
    svg(
      "g.ticks",
      xs.ticks.map((tick) => xTick(place.x(tick), xs.tickFormat(tick))),
    ),
    marks.map(({ at, title }) => mark(place.x(at), title)),
    shapes,
  );
  const named = series.filter((one) => one.name);
  return h(
    "figure.chart",
    h("div.chart-head", h("span.axis-title", y.title), named.length > 1 && legend(named)),
    h("div.plot-area", picture),
    h("p.axis-title.x", x.title),
    fold("Show as a table", alternative ?? (() => asTable(description, xs, ys, named))),
  );
}

function axis({ title, format, tickFormat = format, ticks, include = [], whole }, values) {
  const range = extent([...include, ...values.filter((value) => value != null)]);
  const shown = ticks ?? roundTicks(range, whole ? 1 : 0);
  const scale = linearScale(extent([...range, ...shown]));
  return {
    title,
    format: format ?? precise,
    tickFormat: tickFormat ?? tickLabels(shown),
    ticks: shown,
    scale,
  };
}

const yTick = (at, label) => [
  svg("line.grid", { x2: "100%", y1: `${at}%`, y2: `${at}%` }),
  svg("text.y", { dx: -8, y: `${at}%` }, label),
];

const xTick = (at, label) => svg("text.x", { x: `${at}%`, y: "100%", dy: 20 }, label);

const mark = (at, title) => [
  svg("line.mark", { x1: `${at}%`, x2: `${at}%`, y2: "100%" }),
  svg("text.x", { x: `${at}%`, dy: -5 }, title),
];

const stretched = (d) =>
  svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { d }),
  );

/** A missing value breaks the line. The step of no length draws a lone value as a dot. */
function line(points, place) {
  const step = ([x, y], n) =>
    y == null ? "" : `${points[n - 1]?.[1] == null ? "M" : "L"}${place.x(x)} ${place.y(y)}h0`;
  return stretched(points.map(step).join(""));
}

function band(points, place) {
  const edge = (side) => points.map((point) => `${place.x(point[0])} ${place.y(point[side])}`);
  return stretched(`M${[...edge(1), ...edge(2).reverse()].join("L")}z`);
}

const tooltip = ([x, y], axes) => svg("title", `${axes.x.format(x)}: ${axes.y.format(y)}`);

const dots = (points, place, axes) =>
  points.map((point) =>
    svg(
      "circle",
      { cx: `${place.x(point[0])}%`, cy: `${place.y(point[1])}%`, r: 4.5 },
      tooltip(point, axes),
    ),
  );

function upright(points, place, axes) {
  const width = 75 / points.length;
  const box = ([x, y]) => ({
    x: `${place.x(x) - width / 2}%`,
    y: `${place.y(y)}%`,
    width: `${width}%`,
    height: `${place.y(0) - place.y(y)}%`,
  });
  return points.filter(([, y]) => y).map((point) => svg("rect", box(point), tooltip(point, axes)));
}

const SHAPES = { line, dashed: line, band, dots, upright };

function asTable(description, x, y, series) {
  const rows = series.flatMap(({ name, points }) =>
    points.slice(-MOST_TABLE_ROWS).map(([at, ...values]) => ({ name, at, values })),
  );
  const columns = [
    series.length > 1 && { title: "Series", cell: (row) => row.name },
    { title: x.title, cell: (row) => x.format(row.at) },
    { title: y.title, cell: (row) => row.values.map(y.format).join(" to "), kind: "number" },
  ];
  const isCut = series.some(({ points }) => points.length > MOST_TABLE_ROWS);
  return [
    isCut && h("p.hint", `The last ${MOST_TABLE_ROWS} points.`),
    table(description, columns, rows),
  ];
}
