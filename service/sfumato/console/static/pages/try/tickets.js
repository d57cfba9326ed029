import { bar, scoreBars } from "../../charts/bars.js";
import { h } from "../../dom.js";
import { hundredths } from "../../format.js";
import { describeTask } from "../../services.js";
import { badge, chips, empty, facts, notice } from "../../ui/content.js";
import { group } from "../../ui/fields.js";
import { gallery, tile } from "../../ui/items.js";
import { inputField } from "./inputs.js";
import { trainedModelPage, workbench } from "./workbench.js";

export default (visit) =>
  trainedModelPage("tickets", visit, "Train one on a table of past tickets.", draw);

function draw({ reference: model, task }, inputs) {
  const ticket = group(inputs.map((input) => [input.name, inputField(input)]));
  const explain = task === "ticket-classification" || undefined;
  return workbench({
    fields: [ticket],
    submit: "Send the ticket",
    waiting: "Type a ticket as a customer would, and send it.",
    request() {
      const typed = ticket.read();
      if (!Object.keys(typed).length) throw new Error("Type the ticket's text first.");
      return { path: describeTask(task).call, json: { model, tickets: [typed], explain } };
    },
    show({ predictions: [answer] }) {
      if (answer.clusters) return answer.clusters.map(cluster);
      return answer.matches ? pastTickets(answer.matches) : classes(answer);
    },
  });
}

function classes({ fields, needs_review: doubtful, out_of_scope: isStray, explanation }) {
  function output([name, results]) {
    const words = explanation.words[name].map(({ word }) => word);
    const trust = doubtful.includes(name)
      ? badge("Needs review", "warning")
      : badge("Needs no review", "good");
    return h(
      "section.panel",
      h("p.verdict", h("small", name), results[0].label, " ", trust),
      scoreBars(results),
      words.length > 0 && h("div.actions", h("span.hint", "Because of"), chips(words)),
    );
  }
  return [
    isStray && notice("This ticket is unlike those that the model learned from.", "warning"),
    Object.entries(fields).map(output),
    explanation.similar?.length > 0 && [
      h("h3", "Past tickets like it"),
      pastTickets(explanation.similar),
    ],
  ];
}

function pastTickets(matches) {
  if (!matches.length) return empty("No past ticket is like this one.");
  const draw = ({ score, fields }) =>
    tile(
      null,
      h("span.gauge", bar(score), h("span.hint", `Likeness ${hundredths(score)}`)),
      facts(Object.entries(fields)),
    );
  return gallery(matches, draw, { look: "answers" });
}

const cluster = ({ id, score, keywords }) => [
  h("p.verdict", `Cluster ${id}`, h("small", `With a score of ${hundredths(score)}`)),
  chips(keywords),
];
