// Photos, documents and rows, as they are shown in previews and answers.

import { h } from "../dom.js";
import { count } from "../format.js";
import { button, facts, fold } from "./content.js";
import { table } from "./table.js";

const THUMBNAIL_PX = 448;

/** `photo` is a picture's node, or null. */
export const tile = (photo, ...content) => h("li.tile", photo, h("div.tile-text", content));

/** Draws many tiles or lines a batch at a time, so that a long answer cannot freeze the page. */
export function gallery(items, draw, { look = "photos", batch = 24 } = {}) {
  const list = h("ul.gallery", { class: look });
  const more = button("Show more", addBatch);
  function addBatch() {
    list.append(...items.slice(list.children.length).slice(0, batch).map(draw));
    more.hidden = list.children.length >= items.length;
  }
  addBatch();
  return [list, more];
}

/** The photo of one of the API's preview items. */
export const itemPhoto = (item) =>
  item?.thumbnail?.startsWith("data:image/jpeg;") &&
  h("img", { src: item.thumbnail, alt: item.name });

/** The text or the cells of one, or only the cells of `columns`. */
export function itemText(item, columns) {
  if (!item?.cells) return item?.thumbnail ? null : item && h("p.excerpt", item.text ?? item.error);
  const cells = Object.entries(item.cells);
  const wanted = cells.filter(([name]) => columns?.includes(name));
  return facts(wanted.length ? wanted : cells);
}

/** A user's own file. Only its pixels are drawn, so it never gets an address to run at. */
export function localPhoto(file) {
  const canvas = h("canvas", { role: "img", "aria-label": file.name });
  createImageBitmap(file, { resizeWidth: THUMBNAIL_PX, resizeQuality: "medium" }).then(
    (bitmap) => {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
    },
    () => canvas.remove(), // the server reads formats that a browser does not
  );
  return canvas;
}

/** What an upload or a job left out, and why. */
export function skippedList({ skipped, skipped_count: total }) {
  if (!total) return null;
  const columns = [
    { title: "Item", cell: (skip) => skip.name },
    { title: "Why", cell: (skip) => skip.reason },
  ];
  const summary = `${count(total)} left out${total > skipped.length ? `; the first ${skipped.length}` : ""}`;
  return h(
    "section.card",
    fold(summary, () => table("Left out", columns, skipped)),
  );
}
