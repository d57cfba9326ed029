// One dataset: what it holds, and a look at its first items.

import { get, path, remove } from "../api.js";
import { bars } from "../charts/bars.js";
import { h } from "../dom.js";
import { bytes, count, moment } from "../format.js";
import { go, to } from "../router.js";
import { action } from "../ui/actions.js";
import { card, later, linkButton, notice, page } from "../ui/content.js";
import { gallery, itemPhoto, itemText, skippedList, tile } from "../ui/items.js";
import { scrolling, table } from "../ui/table.js";
import { describeContent } from "./datasets.js";

const LONG_CELL = 40;

export default async function ({ names: [name] }) {
  const dataset = await get(path`/v1/datasets/${name}`);
  const isTables = dataset.kind === "tables";
  const limit = { tables: 10, texts: 9, images: 18 }[dataset.kind];
  const preview = get(path`/v1/previews/${name}`, { limit }).then(({ items }) => items);
  return page(
    {
      title: dataset.name,
      lead: `${describeContent(dataset)}, ${bytes(dataset.size)}. Updated ${moment(dataset.updated_at)}.`,
      back: { title: "Datasets", href: to("datasets") },
      actions: actions(dataset.name),
    },
    isTables
      ? dataset.tables.map((one, place) => tableCards(one, place, preview))
      : fileCards(dataset, preview),
    skippedList(dataset),
  );
}

const actions = (name) => [
  linkButton("Train a model", to("train", { dataset: name }), "primary"),
  linkButton("Score", to("score", { dataset: name })),
  linkButton("Add files", to("upload", { to: name })),
  action({
    label: "Delete",
    look: "danger",
    question: `Delete the dataset ${name} for good? Models that were trained on it stay.`,
    run: () => remove(path`/v1/datasets/${name}`),
    done: `Deleted ${name}.`,
    then: () => go("datasets"),
  }),
];

function fileCards({ kind, classes, splits }, preview) {
  const draw = (item) =>
    tile(
      itemPhoto(item),
      h("strong", item.label),
      itemText(item),
      h("small", { title: item.name }, item.name.split("/").at(-1)),
    );
  const look = kind === "images" ? "photos" : "texts";
  return [
    card(
      { title: "Preview" },
      later(async () => gallery(await preview, draw, { look })),
    ),
    countsCard("Labels", classes) ??
      notice(
        "No file is in a label folder, so this dataset can be scored but not trained on.",
        "warning",
      ),
    countsCard("Its own split", splits),
  ];
}

function countsCard(title, counts) {
  const rows = Object.entries(counts).map(([label, value]) => ({ label, value }));
  return rows.length
    ? card({ title }, h("div.tall", scrolling(title, bars(rows, { format: count }))))
    : null;
}

function tableCards({ files, rows, columns }, place, preview) {
  const lead = `Of ${count(rows)} in ${files.slice(0, 3).join(", ")}${files.length > 3 ? " and more" : ""}.`;
  const ownRows = async () => (await preview).filter((item) => item.table === place);
  const summary = [
    { title: "Column", cell: ({ name }) => h("strong", name) },
    { title: "Type", cell: ({ type }) => type },
    { title: "Distinct", cell: ({ distinct }) => count(distinct), kind: "number" },
    { title: "Empty", cell: ({ empty }) => count(empty), kind: "number" },
  ];
  return [
    columns.map(({ ambiguity }) => ambiguity && notice(ambiguity, "warning")),
    card(
      { title: "First rows", lead },
      later(async () => firstRows(columns, await ownRows())),
    ),
    card({ title: "Columns" }, table("Columns", summary, columns)),
  ];
}

function firstRows(columns, items) {
  function column({ name, type }) {
    const cell = ({ cells }) => cells[name];
    const isLong = items.some((item) => cell(item).length > LONG_CELL);
    return { title: name, cell, kind: isLong ? "long" : type === "number" ? "number" : "short" };
  }
  return table("First rows", columns.map(column), items);
}
