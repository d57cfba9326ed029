// From values to places on an axis, which runs from 0 to 100.

const TICKS = 5;

export const linearScale =
  ([low, high]) =>
  (value) =>
    (100 * (value - low)) / (high - low || 1);

export const extent = (values) =>
  values.reduce(
    ([low, high], one) => [Math.min(low, one), Math.max(high, one)],
    [Infinity, -Infinity],
  );

/** Round values, evenly spaced, from at most `low` to at least `high`. */
export function roundTicks([low, high], smallestStep = 0) {
  const rough = Math.max((high - low || Math.abs(high) || 1) / TICKS, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  return Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
}

/** Some of the values themselves, evenly spaced, for an axis of times. */
export function spreadTicks(values) {
  const step = Math.ceil(values.length / TICKS);
  return values.filter((_, n) => n % step === Math.floor(step / 2));
}

/** A format that is as short as it can be while it tells round ticks apart. */
export function tickLabels(ticks) {
  const largest = Math.max(...ticks.map(Math.abs));
  const digits = Math.ceil(Math.log10(largest / (ticks[1] - ticks[0]))) + 1;
  const notation = largest >= 10_000 ? "compact" : "standard";
  return new Intl.NumberFormat("en", { notation, maximumSignificantDigits: Math.min(digits, 15) })
    .format;
}
