// Tables. A column is `{ title, cell, kind? }`, where `kind` holds the classes of its cells:
// "number" aligns them right, and "minor" hides them on a phone.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { button } from "./content.js";
import { reporting } from "./actions.js";

const PAGE_SIZE = 25;

export function table(label, columns, rows) {
  const shown = columns.filter(Boolean);
  const head = shown.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const line = (row) =>
    h(
      "tr",
      shown.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    );
  return scrolling(label, h("table", h("thead", h("tr", head)), h("tbody", rows.map(line))));
}

/** Lets a wide thing scroll by itself, by keyboard too. */
export const scrolling = (label, content) =>
  h("div.scrolling", { role: "group", "aria-label": label, tabindex: 0 }, content);

/** One of the API's lists, a page at a time. `reload` fetches the present page again. */
export async function pagedTable({ label, path, query, columns, whenEmpty }) {
  const [node, body, position] = [h("div.stack"), h("div"), h("span.hint", { role: "status" })];
  let [offset, drawn, latest] = [0, null, null];
  const turn = (pages) => reporting(() => load(offset + pages * PAGE_SIZE));
  const [back, forth] = [button("Previous", turn(-1)), button("Next", turn(1))];
  const pager = h("div.actions.pager", position, back, forth);

  async function load(from) {
    const call = (latest = get(path, { ...query, offset: from, limit: PAGE_SIZE }));
    const listing = await call;
    const { items, total } = listing;
    if (call !== latest) return total; // a late reload must not turn the page back
    if (drawn === JSON.stringify(listing)) return total; // drawing again would lose the focus
    [offset, drawn] = [from, JSON.stringify(listing)];
    fill(body, total ? table(label, columns, items) : whenEmpty);
    fill(position, `${count(from + 1)} to ${count(from + items.length)} of ${count(total)}`);
    back.disabled = from === 0;
    forth.disabled = from + PAGE_SIZE >= total;
    pager.hidden = back.disabled && forth.disabled;
    return total;
  }

  const total = await load(0);
  return {
    node: fill(node, body, pager),
    total,
    reload: async () => {
      await load(offset);
    },
  };
}
