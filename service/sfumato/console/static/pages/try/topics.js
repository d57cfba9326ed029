import { h } from "../../dom.js";
import { count, hundredths } from "../../format.js";
import { groupTiles } from "../../reports/groups.js";
import { SERVICES } from "../../services.js";
import { page } from "../../ui/content.js";
import { numeric } from "../../ui/fields.js";
import { dropZone } from "../../ui/files.js";
import { table } from "../../ui/table.js";
import { workbench } from "./workbench.js";

const MOST_LISTED = 500;

export default function () {
  const files = dropZone("Drop documents here", {
    hint: "Two or more text files, or a zip of them.",
  });
  const number = numeric("Number of topics", {
    min: 1,
    step: 1,
    hint: "Leave it empty to have it found.",
  });
  return page(
    SERVICES.topics,
    workbench({
      fields: [files, number],
      submit: "Find topics",
      rerunOn: [files],
      waiting: "Drop a collection of documents, and its topics appear here.",
      request: () => ({
        path: "/v1/topics/detect",
        form: { files: files.read(), num_topics: number.read() },
      }),
      show,
    }),
  );
}

function show({ topics, predictions }) {
  const keywords = new Map(topics.map(({ id, keywords }) => [id, keywords.slice(0, 3).join(", ")]));
  const topicOf = ({ error, topics: [best] = [] }) =>
    error ?? (best ? `${best.id}: ${keywords.get(best.id)}` : "No word to go by");
  const columns = [
    { title: "Document", cell: ({ name }) => name },
    { title: "Topic", cell: topicOf },
    { title: "Score", cell: ({ topics }) => hundredths(topics?.[0]?.score), kind: "number" },
  ];
  return [
    groupTiles(topics, "Topic"),
    h("div.tall", table("Documents", columns, predictions.slice(0, MOST_LISTED))),
    predictions.length > MOST_LISTED &&
      h("p.hint", `The first ${MOST_LISTED} of ${count(predictions.length)} documents.`),
  ];
}
