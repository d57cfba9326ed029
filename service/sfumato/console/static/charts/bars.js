// Horizontal bars. Each has its label and value in plain text, which is its own alternative.

import { h, svg } from "../dom.js";
import { percent, signed } from "../format.js";
import { linearScale } from "./scales.js";

/** A row is `{ label, value, tone? }`. By default the largest value fills the width. */
export function bars(rows, { format = percent, max } = {}) {
  const values = rows.map((row) => row.value);
  const domain = [Math.min(0, ...values), max ?? Math.max(0, ...values)];
  const line = ({ label, value, tone, text = format(value) }) =>
    h("li", h("span.bar-label", label), bar(value, { domain, tone }), h("span.bar-value", text));
  return h("ul.bars", { class: max == null && "relative" }, rows.map(line));
}

/** The API's `[{ label, score }]`, best first. */
export function scoreBars(results) {
  const rows = results.map(({ label, score }, n) => ({
    label,
    value: score,
    tone: n > 0 && "muted",
  }));
  return bars(rows, { max: 1 });
}

/** Effects to both sides of zero. */
export function effectBars(rows, format = signed) {
  return bars(
    rows.map((row) => ({ ...row, tone: row.value < 0 && "second" })),
    { format },
  );
}

/** Two shares for each label: rows are `{ label, values: [first, second] }`. */
export function pairedBars(rows, names) {
  const domain = [0, Math.max(...rows.flatMap((row) => row.values))];
  const tones = ["muted", "first"];
  const line = ({ label, values }) =>
    h(
      "li",
      h("span.bar-label", label),
      h(
        "span.pair",
        values.map((value, n) => bar(value, { domain, tone: tones[n] })),
      ),
      h("span.bar-value", values.map(percent).join(" → ")),
    );
  return [
    legend(names.map((name, n) => ({ name, tone: tones[n] }))),
    h("ul.bars.relative", rows.map(line)),
  ];
}

/** An estimate as a dot, on a band from the low to the high end of its interval. */
export function intervalBar(estimate, interval, domain) {
  const [value, low, high] = [estimate, ...interval].map(linearScale(domain));
  return svg(
    "svg.interval.first",
    { "aria-hidden": "true" },
    svg("line.track", { x2: "100%", y1: "50%", y2: "50%" }),
    svg("line.range", { x1: `${low}%`, x2: `${high}%`, y1: "50%", y2: "50%" }),
    svg("circle", { cx: `${value}%`, cy: "50%", r: 5 }),
  );
}

export const legend = (series) =>
  h(
    "ul.legend",
    series.map(({ name, tone, kind }) => h(`li.${tone}`, { class: kind }, name)),
  );

export function bar(value, { domain = [0, 1], tone } = {}) {
  const scale = linearScale(domain);
  const [zero, end] = [scale(0), scale(value)];
  return svg(
    "svg.bar",
    { class: tone || "first", "aria-hidden": "true" },
    svg("rect.track", { width: "100%", height: "100%", rx: 3 }),
    svg("rect", {
      x: `${Math.min(zero, end)}%`,
      width: `${Math.abs(end - zero)}%`,
      height: "100%",
      rx: 3,
    }),
  );
}
