// Two calls in a row: a model turns the items into vectors, and the vectors are compared.

import { send } from "../../api.js";
import { bars } from "../../charts/bars.js";
import { h } from "../../dom.js";
import { hundredths } from "../../format.js";
import { SERVICES } from "../../services.js";
import { whoami } from "../../session.js";
import { notice, page } from "../../ui/content.js";
import { textArea } from "../../ui/fields.js";
import { dropZone } from "../../ui/files.js";
import { dependent } from "../../ui/form.js";
import { gallery, localPhoto, tile } from "../../ui/items.js";
import { linesOf, modelField, workbench } from "./workbench.js";

const EXAMPLES = [
  "I cannot sign in to my account.",
  "The invoice shows the wrong amount.",
  "My password no longer works.",
  "You charged me twice this month.",
];

export default async function ({ query }) {
  const encoders = (await whoami()).models.filter(({ task }) =>
    ["text-encoder", "image-backbone"].includes(task),
  );
  const model = modelField(encoders, query.model ?? "minilm-en");
  const source = dependent(model, ({ task, reference }) =>
    (task === "text-encoder" ? texts : photos)(reference),
  );
  let items;

  async function request() {
    items = await source.read();
    const queries = items.flatMap(({ vector }, id) => (vector ? [{ id, vector }] : []));
    if (queries.length < 2) throw new Error("Give at least two items to compare.");
    return { path: "/v1/similarity", json: { queries, top_k: 3 } };
  }

  const waiting = "Press Compare to see each item's nearest neighbours.";
  return page(
    SERVICES.similarity,
    workbench({
      fields: [model, source],
      submit: "Compare",
      waiting,
      request,
      show: (answer) => show(answer, items),
    }),
  );
}

function texts(model) {
  const field = textArea("Texts", {
    rows: 7,
    required: true,
    value: EXAMPLES.join("\n"),
    hint: "One a line.",
  });
  async function read() {
    const texts = linesOf(field.read());
    const { predictions } = await send({ path: "/v1/texts/features", json: { model, texts } });
    return predictions.map(({ vector }, n) => ({ name: texts[n], vector }));
  }
  return { node: field.node, read };
}

function photos(model) {
  const field = dropZone("Drop two or more photos");
  async function read() {
    const files = field.read();
    const { predictions } = await send({ path: "/v1/images/features", form: { model, files } });
    return predictions.map((one, n) => ({ ...one, file: files[n]?.name === one.name && files[n] }));
  }
  return { node: field.node, read };
}

function show({ predictions }, items) {
  function draw({ id, matches }) {
    const { name, file } = items[id];
    const rows = matches.map((match, n) => ({
      label: items[match.id].name,
      value: match.score,
      tone: n > 0 && "muted",
    }));
    return tile(
      file && localPhoto(file),
      h("h3", name),
      bars(rows, { format: hundredths, max: 1 }),
    );
  }
  return [
    items.map(({ error }) => error && notice(error, "bad")),
    gallery(predictions, draw, { look: "answers", batch: 12 }),
  ];
}
