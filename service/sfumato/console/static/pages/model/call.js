// A curl line that calls the model.

import { get } from "../../api.js";
import { curl } from "../../curl.js";
import { h } from "../../dom.js";
import { to } from "../../router.js";
import { describeTask } from "../../services.js";
import { copyable } from "../../ui/actions.js";
import { card, empty, linkButton, prose } from "../../ui/content.js";

export async function callTab({ address, model }) {
  const { name, default_version: version } = model;
  if (!version) {
    return empty(
      "No version answers by default. Deploy one first.",
      linkButton("Versions", to("models", name, "versions")),
    );
  }
  const { items: inputs } = await get(`${address}/inputs`);
  const lead = prose(
    `Set \`KEY\` to a key's secret. The model \`${name}\` is whichever version is the default, and \`${name}:${version}\` always this one.`,
  );
  return [
    card({ title: "With curl", lead }, copyable("curl line", curl(exampleRequest(model, inputs)))),
    card({
      title: "From an application",
      lead: "Give it an infer key that reaches this model, and keep your admin key to yourself.",
      actions: linkButton("Create a key", to("keys")),
    }),
    model.task === "custom" &&
      h(
        "p.hint",
        prose(`A model without labels takes tensors instead, at \`/v2/models/${name}/infer\`.`),
      ),
  ];
}

function exampleRequest({ name: model, task }, inputs) {
  const { service, call: path } = describeTask(task);
  const row = Object.fromEntries(
    inputs.map(({ name, type, example }) => [
      name,
      example ?? (type === "text" ? "Your text" : null),
    ]),
  );
  switch (service) {
    case "photos":
      return { path, form: { model, files: new File([], "photo.jpg") } };
    case "tickets":
      return { path, json: { model, tickets: [row] } };
    case "rows":
      return { path, json: { model, rows: [row] } };
    case "suppliers":
      return { path, json: { model, material_group: row.material_group ?? undefined } };
    default:
      return { path, json: { model, texts: ["Your text"] } };
  }
}
