// Splits typed lines into values and dates. Reading the dates is left to the API.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// A comma parts two cells only after what is surely a date, since `2024,5` may be one number.
const SEPARATOR = /\s*[\t;]\s*|(?<=\d[-/]\d+(?:[ T][\d:.]+Z?)?|\d\.\d+\.\d+|[a-z] ?\d+)\s*,\s*/i;

export function readSeries(text) {
  const rows = text
    .split(/\r\n?|\n/)
    .map((line, n) => ({
      line: n + 1,
      cells: line
        .replaceAll('"', "")
        .replace(/^ +| +$/g, "")
        .split(SEPARATOR),
    }))
    .filter(({ cells }) => cells.some(Boolean));
  const first = rows.findIndex(({ cells }) => NUMBER.test(cells.at(-1)));
  const isHeading = ({ cells }, n) => n < first && /\p{L}/u.test(cells.at(-1));
  const data = rows.filter((row, n) => !isHeading(row, n));
  const width = Math.min(data[0]?.cells.length, 2);
  const values = data.map((row) => valueIn(row, width));
  return { values, dates: width === 2 ? data.map(({ cells }) => cells[0]) : undefined };
}

function valueIn({ line, cells }, width) {
  const value = cells.at(-1);
  if (cells.length === width && (!value || NUMBER.test(value))) return value ? Number(value) : null;
  throw new Error(
    `Line ${line} cannot be read. Give every line a number, or every line a date, a semicolon ` +
      "and a number. Write numbers like 1234.5, with a point and nothing between the thousands.",
  );
}

/** Six years of monthly sales, with a season and a jump. */
export function simulatedSeries() {
  const month = (n) => new Date(Date.UTC(2020, n)).toISOString().slice(0, 7);
  const sales = (n) =>
    200 + n + 45 * Math.sin((n * Math.PI) / 6) + (n >= 40 ? 40 : 0) + ((n * n * 37) % 17);
  const lines = Array.from({ length: 72 }, (_, n) => `${month(n)}; ${Math.round(sales(n))}`);
  return ["Month; Simulated sales", ...lines].join("\n");
}
