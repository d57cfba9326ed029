import { getAll, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { moment } from "../format.js";
import { action, copyable } from "../ui/actions.js";
import { badge, card, notice, page } from "../ui/content.js";
import { checkboxes, NO_FIELD, radios, text } from "../ui/fields.js";
import { dependent, form } from "../ui/form.js";
import { pagedTable } from "../ui/table.js";

const ROLES = [
  { value: "infer", title: "Infer", hint: "Calls models, and nothing else. Fit for browser code." },
  { value: "admin", title: "Admin", hint: "Reaches everything, keys and datasets too." },
];

const COLUMNS = [
  {
    title: "Name",
    cell: ({ name, role }) => [h("strong", name), " ", badge(role, role === "admin" && "accent")],
  },
  {
    title: "Reaches",
    cell: ({ role, models }) =>
      role === "admin" ? "everything" : ["pretrained models", ...models].join(", "),
  },
  { title: "Created", cell: ({ created_at }) => moment(created_at), kind: "number minor" },
  { title: "Action", cell: ({ name }) => name !== "admin" && revokeButton(name), kind: "number" },
];

export default async function () {
  const [list, models] = await Promise.all([
    pagedTable({ label: "Keys", path: "/v1/keys", columns: COLUMNS }),
    getAll("/v1/models"),
  ]);
  const trained = models.filter((model) => !model.pretrained).map((model) => model.name);
  return page(
    { title: "Keys", lead: "Give each application its own, so that you can revoke it alone." },
    card({}, list.node),
    card({ title: "Create a key" }, newKeyForm(trained, list.reload)),
  );
}

const revokeButton = (name) =>
  action({
    label: "Revoke",
    look: "danger",
    question: `Revoke the key ${name}? Whatever uses it stops working at once.`,
    run: () => remove(path`/v1/keys/${name}`),
    done: `Revoked ${name}.`,
  });

function newKeyForm(trained, onCreated) {
  const [name, role] = [text("Name", { required: true }), radios("Role", ROLES)];
  const models = dependent(role, (chosen) =>
    chosen === "infer" && trained.length
      ? checkboxes("Your models that it may call", trained)
      : NO_FIELD,
  );
  const shown = h("div.stack", { tabindex: -1 });

  async function run() {
    const key = await post("/v1/keys", {
      name: name.read(),
      role: role.read(),
      models: models.read(),
    });
    const advice = notice(
      `Copy the secret of ${key.name} now. It is shown only this once.`,
      "good",
    );
    fill(shown, advice, copyable("Secret", key.secret)).focus();
    await onCreated();
  }

  return h("div.stack.narrow", form({ submit: "Create", run }, name, role, models), shown);
}
