// Makes a dataset, or with `?to=name` adds files to one.

import { get, nullIfMissing, path, send } from "../api.js";
import { fill, h } from "../dom.js";
import { roughPercent } from "../format.js";
import { go, to } from "../router.js";
import { confirmed, toast } from "../ui/actions.js";
import { card, page } from "../ui/content.js";
import { text } from "../ui/fields.js";
import { dropZone } from "../ui/files.js";
import { form } from "../ui/form.js";
import { tableOptionFields } from "../ui/options.js";

const FORMATS =
  "Photos or .txt documents in a folder for each label, loose or as a zip or tar. " +
  "Or tables: CSV, TSV, XLSX, JSON Lines, Parquet.";

export default async function ({ query, signal }) {
  const files = dropZone("Drop a folder, an archive or tables", { hint: FORMATS });
  const name = text("Name", { required: true, value: query.to, readonly: Boolean(query.to) });
  const options = await tableOptionFields();
  const progress = uploadProgress();
  files.node.addEventListener("change", () => (name.control.value ||= nameFor(files.read())));

  async function run() {
    const [dataset, form] = [name.read() ?? "", { files: files.read(), ...options.read() }];
    if (!query.to && !(await mayTake(dataset))) return;
    const request = {
      method: query.to ? "POST" : "PUT",
      path: path`/v1/datasets/${dataset}`,
      form,
    };
    await send(request, { onProgress: progress.show }).finally(progress.hide);
    if (signal.aborted) toast(`Uploaded to ${dataset}.`);
    else go("datasets", dataset);
  }

  return page(
    {
      title: query.to ? "Add files" : "Upload a dataset",
      back: { title: "Datasets", href: to("datasets") },
    },
    h("div.narrow", card({}, form({ submit: "Upload", run }, files, name, options, progress))),
  );
}

const nameFor = ([first]) => first.name.split("/")[0].replace(/(\.tar)?\.\w+$/, "");

async function mayTake(name) {
  const isTaken = await get(path`/v1/datasets/${name}`).catch(nullIfMissing);
  return (
    !isTaken ||
    confirmed(`There is already a dataset ${name}. Replace its files?`, "Replace", "danger")
  );
}

function uploadProgress() {
  const [bar, label] = [h("progress", { "aria-label": "Upload" }), h("p.hint")];
  const node = h("div", { hidden: true }, bar, label);
  const askBeforeLeaving = (event) => event.preventDefault();

  function show(share) {
    addEventListener("beforeunload", askBeforeLeaving);
    node.hidden = false;
    bar.value = share || 0;
    fill(label, share < 1 ? `Sent ${roughPercent(share)}` : "Sent. The server is reading it…");
  }

  function hide() {
    removeEventListener("beforeunload", askBeforeLeaving);
    node.hidden = true;
  }

  return { node, show, hide };
}
