// Numbers, times and names as people read them. A missing value is a dash.

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const numbers = (options) => orDash(new Intl.NumberFormat("en", options).format);
const times = (options) => {
  const { format } = new Intl.DateTimeFormat("en-GB", options);
  return orDash((value) => format(new Date(value)));
};

export const count = numbers({ maximumFractionDigits: 0 });

export const tenths = numbers({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const hundredths = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const roughPercent = numbers({ style: "percent", maximumFractionDigits: 1 });
export const percent = numbers({
  style: "percent",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});

// So many significant digits, but always all those before the point.
const significant = (maximumSignificantDigits) =>
  numbers({
    maximumSignificantDigits,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
  });
export const number = significant(3);
export const precise = significant(5);

export const signed = (value) => (value < 0 ? "−" : "+") + number(Math.abs(value));
export const plural = (n, noun, many = `${noun}s`) => `${count(n)} ${n === 1 ? noun : many}`;

export const moment = times({ dateStyle: "medium", timeStyle: "short" });
export const clock = times({ timeStyle: "medium" });
export const minute = times({ timeStyle: "short" });
export const day = times({ day: "numeric", month: "short" });

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${number(size / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 100) return `${count(seconds)} s`;
  return seconds < 6000 ? `${count(seconds / 60)} min` : `${tenths(seconds / 3600)} h`;
}

/** `min_class_size` becomes "Min class size". */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** Any JSON value, on one line. */
export function plain(value) {
  if (value == null) return "–";
  if (typeof value === "number") return precise(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  const parts = Array.isArray(value)
    ? value.map(plain)
    : Object.entries(value).map(([name, part]) => `${name}: ${plain(part)}`);
  return parts.join(", ") || "–";
}
