// A form that keeps what was typed when the server refuses it, and says why.

import { fill, h } from "../dom.js";
import { toast } from "./actions.js";
import { failure } from "./content.js";

/** `content` holds fields and plain nodes. */
export function form({ submit, run }, ...content) {
  const problem = h("div.problem");
  const button = h("button.button.primary", { type: "submit" }, submit);
  let isOutdated = false;

  function report(error) {
    if (node.isConnected) fill(problem, failure(error));
    else toast(error.message, "bad"); // such as an upload whose page has been left
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaBusy === "true") {
      isOutdated ||= !event.submitter; // a second press is ignored, but a changed input is not
      return;
    }
    button.ariaBusy = "true";
    do {
      isOutdated = false;
      fill(problem);
      await run({ byPress: Boolean(event.submitter) }).catch(report);
    } while (isOutdated);
    button.ariaBusy = "false";
  }

  const nodes = content.flat().map((part) => part?.node ?? part);
  const node = h("form.stack", { onsubmit }, nodes, problem, h("div.actions", button));
  node.addEventListener("invalid", reveal, { capture: true });
  return node;
}

/** The field that `make` builds from another's value, built anew whenever that changes. */
export function dependent(source, make) {
  let field = make(source.read());
  const node = h("div.stack", field.node);
  source.node.addEventListener("change", () => fill(node, (field = make(source.read())).node));
  return { node, read: () => field.read() };
}

// The browser cannot point at a wrong field inside a closed fold.
function reveal({ target }) {
  const fold = target.closest("details");
  if (fold) fold.open = true;
}
