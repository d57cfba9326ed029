// The corrected examples that clients have posted for a model.

import { remove } from "../../api.js";
import { moment } from "../../format.js";
import { action } from "../../ui/actions.js";
import { card, empty, facts, linkButton, prose } from "../../ui/content.js";
import { pagedTable } from "../../ui/table.js";
import { trainAgain } from "../train.js";

export async function feedbackTab({ address, version }) {
  const path = `${address}/feedback`;
  const discard = ({ id }) =>
    action({
      label: "Discard",
      question: "Discard this example for good?",
      run: () => remove(`${path}/${id}`),
      done: "Discarded.",
    });
  const list = await pagedTable({
    label: "Feedback",
    path,
    columns: [
      { title: "Example", cell: ({ file, inputs }) => file?.name ?? facts(Object.entries(inputs)) },
      { title: "Right answer", cell: ({ answers }) => facts(Object.entries(answers)) },
      { title: "From", cell: ({ key }) => key, kind: "minor" },
      { title: "Posted", cell: ({ created_at }) => moment(created_at), kind: "number minor" },
      { title: "Action", cell: discard, kind: "number" },
    ],
    whenEmpty: empty(
      prose(
        `There is none yet. When the model is wrong, a client can post the right answer to \`${path}\`.`,
      ),
    ),
  });
  const actions =
    version.source === "trained" &&
    linkButton("Train with the feedback", trainAgain(version, { feedback: "yes" }));
  return card(
    { title: "Corrected examples", lead: "The next job can learn from them.", actions },
    list.node,
  );
}
