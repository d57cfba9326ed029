// The worst mistakes, each with its photo, text or row for as long as the dataset is kept.

import { get } from "../api.js";
import { h } from "../dom.js";
import { percent, precise } from "../format.js";
import { card, empty, fold, later, notice } from "../ui/content.js";
import { gallery, itemPhoto, itemText, tile } from "../ui/items.js";

const TELLING_COLUMNS = 4;

export function mistakes({ mistakes: listed, influencers }, { address, options }) {
  if (!listed) return null;
  const title = "Worst mistakes";
  if (!listed.length) return card({ title }, empty("It made none on the held-out items."));
  const lead = "Look at them: often it is the data that is wrong, and not the model.";
  const telling = influencers?.slice(0, TELLING_COLUMNS).map(({ column }) => column);
  return card(
    { title, lead },
    later(() => withContent(listed, address, options.inputs ?? telling)),
  );
}

async function withContent(listed, address, columns) {
  const { items = [], message } = await get(`${address}/mistakes`).catch((error) => error);
  const byName = new Map(items.map((item) => [item.name, item]));
  const hasPhotos = items.some((item) => item.thumbnail);

  function draw(mistake) {
    const item = byName.get(mistake.name);
    const source = item?.cells
      ? fold(mistake.name, () => itemText(item))
      : h("small", mistake.name);
    return tile(itemPhoto(item), h("div", verdict(mistake)), itemText(item, columns), source);
  }

  const layout = hasPhotos ? { look: "photos" } : { look: "texts", batch: 6 };
  return [
    message && notice(`${message} Only their names are known.`),
    gallery(listed, draw, layout),
  ];
}

function verdict({ label, value, predicted, score }) {
  const [truth, answer] = label == null ? [precise(value), precise(predicted)] : [label, predicted];
  return [
    h("p", h("span.hint", "Actual "), h("strong", truth)),
    h(
      "p",
      h("span.hint", "Said "),
      h("strong.wrong", answer),
      score != null && h("span.hint", ` ${percent(score)}`),
    ),
  ];
}
