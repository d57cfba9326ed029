// The field for a series, typed or in a file. The API reads both, as it reads any table.

import { send } from "../../api.js";
import { fill, h } from "../../dom.js";
import { group, NO_FIELD, select, textArea } from "../../ui/fields.js";
import { picker } from "../../ui/files.js";
import { tableOptionFields } from "../../ui/options.js";

/** Reads as the answer of `/v1/series/read`. Loading a file or picking a column submits the form. */
export async function seriesField() {
  const options = await tableOptionFields();
  const choices = h("div");
  let [file, columns] = [null, NO_FIELD];

  const typed = textArea("Series", {
    rows: 6,
    value: simulatedSeries(),
    hint: "A number on each line, or a table with dates, as a spreadsheet pastes it.",
    oninput: () => use(null),
  });
  const submit = () => typed.control.form.requestSubmit();
  const load = picker("Load a CSV or Excel file", {}, ([picked]) => {
    use(picked);
    submit();
  });
  choices.addEventListener("change", submit);

  function use(source) {
    [file, columns] = [source, NO_FIELD];
    fill(choices);
    if (file) typed.control.value = "";
    typed.control.placeholder = file ? `${file.name} is loaded.` : "";
  }

  async function read() {
    const [source, text] = [file, typed.control.value];
    if (!source && !text.trim()) throw new Error("Paste a series, or load a file.");
    const sent = source ?? new File([text], "series.csv");
    const form = { file: sent, ...columns.read(), ...options.read() };
    const series = await send({ path: "/v1/series/read", form });
    const isCurrent = source === file && text === typed.control.value;
    if (isCurrent && columns === NO_FIELD) fill(choices, (columns = columnFields(series)).node);
    return series;
  }

  return { node: [typed.node, load, choices, options.node], read };
}

function columnFields({ value, date, number_columns: numbers, date_columns: dates }) {
  const among = (label, names, value) =>
    names.length > 1 ? select(label, names, { value }) : NO_FIELD;
  return group({ value: among("Values", numbers, value), date: among("Dates", dates, date) });
}

/** Six years of monthly sales, with a season and a jump. */
function simulatedSeries() {
  const month = (n) => new Date(Date.UTC(2020, n)).toISOString().slice(0, 7);
  const sales = (n) =>
    200 + n + 45 * Math.sin((n * Math.PI) / 6) + (n >= 40 ? 40 : 0) + ((n * n * 37) % 17);
  const lines = Array.from({ length: 72 }, (_, n) => `${month(n)}; ${Math.round(sales(n))}`);
  return ["Month; Simulated sales", ...lines].join("\n");
}
