import { h } from "../dom.js";
import { bytes, moment, plural } from "../format.js";
import { to } from "../router.js";
import { card, empty, linkButton, page } from "../ui/content.js";
import { pagedTable } from "../ui/table.js";

const ITEMS = { images: "photo", texts: "document", tables: "row" };

const COLUMNS = [
  { title: "Name", cell: ({ name }) => h("a", { href: to("datasets", name) }, name) },
  { title: "Holds", cell: describeContent },
  { title: "Size", cell: ({ size }) => bytes(size), kind: "number minor" },
  { title: "Updated", cell: ({ updated_at }) => moment(updated_at), kind: "number minor" },
];

export default async function () {
  const list = await pagedTable({
    label: "Datasets",
    path: "/v1/datasets",
    columns: COLUMNS,
    whenEmpty: noDatasets(),
  });
  const actions = linkButton("Upload", to("upload"), "primary");
  return page({ title: "Datasets", lead: "What models learn from.", actions }, card({}, list.node));
}

export const noDatasets = () =>
  empty(
    "There are no datasets yet. Upload photos or documents in a folder for each label, or a table.",
    linkButton("Upload a dataset", to("upload")),
  );

/** Such as "120 photos, 3 labels". */
export function describeContent({ kind, rows, columns, classes }) {
  const parts =
    kind === "tables"
      ? plural(columns.length, "column")
      : plural(Object.keys(classes).length, "label");
  return `${plural(rows, ITEMS[kind])}, ${parts}`;
}
