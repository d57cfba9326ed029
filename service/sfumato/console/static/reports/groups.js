// The sections of models that learn without labels: clusters and outliers.

import { bar } from "../charts/bars.js";
import { h } from "../dom.js";
import { count, hundredths, percent } from "../format.js";
import { bullets, card, chips, empty, fold } from "../ui/content.js";
import { gallery, itemText, tile } from "../ui/items.js";

export function clusters(report) {
  return (
    report.clusters &&
    card(
      { title: "Clusters", lead: "What sets each apart." },
      groupTiles(report.clusters, "Cluster"),
    )
  );
}

/** Clusters and topics. Those of texts have keywords, and those of tables have traits. */
export function groupTiles(groups, noun) {
  const draw = ({ id, name, share, rows, size, keywords, traits }) =>
    tile(
      null,
      h("h3", `${noun} ${id}`, name && `: ${name}`),
      h("span.gauge", bar(share), h("span.hint", `${count(rows ?? size)} (${percent(share)})`)),
      keywords ? chips(keywords) : bullets(traits.map((trait) => trait.text)),
    );
  return gallery(groups, draw, { look: "texts" });
}

export function outliers({ outliers: listed }) {
  if (!listed) return null;
  const draw = (row) =>
    tile(
      null,
      h("h3", row.where, h("small", `Score ${hundredths(row.score)}`)),
      bullets(row.reasons.map((reason) => reason.text)),
      fold("Its cells", () => itemText(row)),
    );
  return card(
    { title: "Outliers", lead: "The oddest rows of the training data first." },
    listed.length
      ? gallery(listed, draw, { look: "texts", batch: 9 })
      : empty("No row stands out."),
  );
}
