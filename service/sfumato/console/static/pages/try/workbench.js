// What the pages that try a service share: a form beside its answer, and the same call as curl.

import { get, path, send } from "../../api.js";
import { curl } from "../../curl.js";
import { fill, h } from "../../dom.js";
import { count } from "../../format.js";
import { to } from "../../router.js";
import { describeTask, SERVICES } from "../../services.js";
import { whoami } from "../../session.js";
import { copyable } from "../../ui/actions.js";
import { card, empty, fold, later, linkButton, loading, page } from "../../ui/content.js";
import { select } from "../../ui/fields.js";
import { dependent, form } from "../../ui/form.js";

/**
 * `request()` builds the call, or throws what is wrong with the fields. `show(answer, request)`
 * draws the answer. `rerunOn` are the fields whose change submits the form by itself.
 */
export function workbench({ fields, submit, request, show, waiting, rerunOn = [], runAtOnce }) {
  const result = h("div.stack", empty(waiting));
  const status = h("span.answered", { role: "status" });

  async function run({ byPress }) {
    if (!status.textContent) fill(result, loading());
    try {
      const [started, sent] = [performance.now(), await request()];
      const answer = await send(sent);
      fill(
        status,
        `From ${answer.model}:${answer.version} in ${count(performance.now() - started)} ms`,
      );
      fill(result, show(answer, sent), asCode(sent, answer));
      if (byPress) status.scrollIntoView({ block: "nearest" }); // on a phone it lies below the form
    } catch (error) {
      fill(status);
      fill(result, empty(waiting)); // an old answer would pass for one to the new input
      throw error;
    }
  }

  const asking = form({ submit, run }, fields);
  const rerun = () => asking.requestSubmit();
  for (const field of rerunOn) field.node.addEventListener("change", rerun);
  if (runAtOnce) asking.dispatchEvent(new SubmitEvent("submit", { cancelable: true }));
  return h("div.workbench", card({}, asking), card({ title: "Answer", lead: status }, result));
}

const asCode = (request, answer) =>
  fold("The same call with curl, and its JSON", () => [
    copyable("curl line", curl(request)),
    copyable("JSON answer", JSON.stringify(answer, null, 2)),
  ]);

export async function modelsFor(service) {
  const { models } = await whoami();
  return models.filter(({ task }) => describeTask(task).service === service);
}

/** Offers each deployed version. Reads as `{ reference, name, task }`. */
export function modelField(models, wanted) {
  const choices = models.flatMap(({ name, task, default_version, deployed_versions }) =>
    deployed_versions.toReversed().map((version) => {
      const reference = `${name}:${version}`;
      const isDefault = version === default_version;
      const isWanted = wanted === reference || (wanted === name && isDefault);
      return {
        name,
        task,
        isDefault,
        isWanted,
        reference: isDefault && wanted !== reference ? name : reference,
      };
    }),
  );
  const first = choices.find((one) => one.isWanted) ?? choices.find((one) => one.isDefault);
  const { node, read } = select(
    "Model",
    choices.map((one) => one.reference),
    { value: first?.reference },
  );
  return { node, read: () => choices.find((one) => one.reference === read()) };
}

/** The page of a service that needs a trained model. `draw(model, inputs)` makes its workbench. */
export async function trainedModelPage(service, { query, caller }, advice, draw) {
  const models = await modelsFor(service);
  if (!models.length) return page(SERVICES[service], noModel(caller, advice));
  const model = modelField(models, query.model);
  const withInputs = async (chosen) =>
    draw(chosen, (await get(path`/v1/models/${chosen.reference}/inputs`)).items);
  const bench = dependent(model, (chosen) => ({ node: later(() => withInputs(chosen)) }));
  return page({ ...SERVICES[service], actions: model.node }, bench.node);
}

function noModel({ role }, advice) {
  if (role !== "admin")
    return empty("Your key reaches no such model. Ask an admin for one that does.");
  return empty(
    [
      "This needs a deployed model of your own. ",
      advice,
      " Or run ",
      h("code", "sfumato demo"),
      " for simulated examples.",
    ],
    linkButton("Upload a dataset", to("upload"), "primary"),
    linkButton("Train a model", to("train")),
  );
}

export const linesOf = (text = "") =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
