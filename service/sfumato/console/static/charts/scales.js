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
