// Splits typed lines into values and dates. Reading the dates is left to the API.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// A comma parts two cells only after what is surely a date, since `2024,5` may be one number.
const SEPARATOR = /\s*[\t;]\s*|(?<=\d[-/]\d+(?:[ T][\d:.]+Z?)?|\d\.\d+\.\d+|[a-z] ?\d+)\s*,\s*/i;
const DATE_WITHOUT_VALUE = /^[\s"]*\d[^,;\t]*[,;\t][\s",;]*$/;

export function readSeries(text) {
  const rows = text
    .split(/\r\n?|\n/)
    .map((line, n) => ({ number: n + 1, line, cells: cellsOf(line) }))
    .filter(({ cells }) => cells.some(Boolean));
  const data = rows.slice(
    Math.max(
      0,
      rows.findIndex((row) => !isHeading(row)),
    ),
  );
  const hasDates = data.some(({ cells }) => cells.length > 1);
  return {
    values: data.map((row) => valueIn(row, hasDates)),
    dates: hasDates ? data.map(({ cells }) => cells[0]) : undefined,
  };
}

const cellsOf = (line) =>
  line
    .replaceAll('"', "")
    .replace(/^ +|[\s,;]+$/g, "")
    .split(SEPARATOR);

const isHeading = ({ line, cells }) =>
  /\p{L}/u.test(line) && !/^[-\d]/.test(cells[0]) && !NUMBER.test(cells.at(-1));

function valueIn({ number, line, cells }, hasDates) {
  const [value, ...more] = cells.slice(hasDates ? 1 : 0);
  if (value === undefined && DATE_WITHOUT_VALUE.test(line)) return null;
  if (NUMBER.test(value) && !more.length) return Number(value);
  throw new Error(
    `Line ${number} cannot be read: “${line.slice(0, 60)}”. Give each line only a number, or a ` +
      "date, a semicolon and a number. Write numbers like -1234.5, with a point.",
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
