import { getAll, path, send } from "../api.js";
import { h } from "../dom.js";
import { roughPercent } from "../format.js";
import { go, to } from "../router.js";
import { describeTask } from "../services.js";
import { toast } from "../ui/actions.js";
import { badge, card, empty, fold, linkButton, page } from "../ui/content.js";
import { text } from "../ui/fields.js";
import { dropZone } from "../ui/files.js";
import { form } from "../ui/form.js";
import { table } from "../ui/table.js";

const NAME = { title: "Name", cell: ({ name }) => h("a", { href: to("models", name) }, name) };
const TASK = { title: "Task", cell: ({ task }) => describeTask(task).title, kind: "minor" };
const ABOUT = { title: "About", cell: ({ description }) => description, kind: "minor" };
const SERVING = { title: "Serving", cell: servingBadges, kind: "number" };

export default async function ({ signal }) {
  const models = await getAll("/v1/models");
  const [own, pretrained] = [false, true].map((is) =>
    models.filter((one) => one.pretrained === is),
  );
  return page(
    {
      title: "Models",
      lead: "Each has versions, and one of them answers by default.",
      actions: linkButton("Train a model", to("train"), "primary"),
    },
    card(
      { title: "Your models" },
      own.length
        ? table("Your models", [NAME, TASK, SERVING], own)
        : empty(
            "You have none yet. Train one on a dataset, or upload one that you made elsewhere.",
          ),
      fold("Upload an ONNX model or a package", () => uploadForm(signal)),
    ),
    card({ title: "Pretrained" }, table("Pretrained models", [NAME, ABOUT, SERVING], pretrained)),
  );
}

export function servingBadges({
  default_version,
  deployed_versions,
  candidate_version,
  candidate_share,
}) {
  const none = deployed_versions.length ? "No default version" : "Not deployed";
  return h(
    "span.actions",
    default_version ? badge(`Version ${default_version}`, "good") : badge(none),
    candidate_version &&
      badge(`${roughPercent(candidate_share)} to version ${candidate_version}`, "accent"),
  );
}

function uploadForm(signal) {
  const file = dropZone("Drop an .onnx file or a package", { single: true });
  const name = text("Model name", { required: true, hint: "A name in use gets another version." });

  async function run() {
    const request = { path: path`/v1/models/${name.read()}/versions`, form: { file: file.read() } };
    const { model, version } = await send(request);
    toast(`Uploaded as ${model}:${version}. Deploy it to have it answer calls.`);
    if (!signal.aborted) go("models", model, "versions");
  }

  return h("div.narrow", form({ submit: "Upload", run }, file, name));
}
