// The corrected examples that clients have posted for a model.

import { remove, sendForBlob } from "../../api.js";
import { h } from "../../dom.js";
import { moment } from "../../format.js";
import { action } from "../../ui/actions.js";
import { card, empty, facts, later, linkButton, prose } from "../../ui/content.js";
import { localPhoto } from "../../ui/items.js";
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
      {
        title: "Example",
        cell: ({ id, file, inputs }) =>
          file ? photo(`${path}/${id}/file`, file.name) : facts(Object.entries(inputs)),
      },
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
    list.total > 0 &&
    version.source === "trained" &&
    linkButton("Train with the feedback", trainAgain(version, { feedback: "yes" }));
  return card(
    { title: "Corrected examples", lead: "The next job can learn from them.", actions },
    list.node,
  );
}

const photo = (path, name) =>
  h(
    "div.feedback",
    later(async () => localPhoto(new File([await sendForBlob({ path })], name))),
    h("small", name),
  );
