import { scoreBars } from "../../charts/bars.js";
import { h } from "../../dom.js";
import { SERVICES } from "../../services.js";
import { notice, page } from "../../ui/content.js";
import { dropZone } from "../../ui/files.js";
import { gallery, localPhoto, tile } from "../../ui/items.js";
import { modelField, modelsFor, workbench } from "./workbench.js";

export default async function ({ query }) {
  const model = modelField(await modelsFor("photos"), query.model ?? "resnet-50");
  const files = dropZone("Drop photos here", {
    hint: "JPEG, PNG, HEIC, WebP and more, or a zip of them.",
  });
  return page(
    SERVICES.photos,
    workbench({
      fields: [model, files],
      submit: "Classify",
      rerunOn: [files],
      waiting: "Drop a photo, and its likeliest labels appear here.",
      request: () => ({
        path: "/v1/images/classify",
        form: { model: model.read().reference, files: files.read() },
      }),
      show,
    }),
  );
}

function show({ predictions }, { form: { files } }) {
  // An archive stands for many photos, and then the answers do not line up with the files.
  const fileAt = (n) => (files[n]?.name === predictions[n].name ? files[n] : null);
  const draw = ([n, { name, results, error }]) =>
    tile(
      fileAt(n) && localPhoto(fileAt(n)),
      h("h3", name),
      error ? notice(error, "bad") : scoreBars(results),
    );
  return gallery([...predictions.entries()], draw, { look: "answers", batch: 12 });
}
