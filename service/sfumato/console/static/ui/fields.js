// Form fields. Each is `{ node, read }`, and reads as `undefined` while it is left empty.

import { h, newId } from "../dom.js";

export const NO_FIELD = { node: null, read: () => undefined };

export function text(label, { hint, suggestions, ...attributes } = {}) {
  const list = suggestions?.length ? datalist(suggestions) : null;
  const control = h("input", { type: "text", autocomplete: "off", list: list?.id, ...attributes });
  return labelled(label, hint, control, () => control.value.trim() || undefined, list);
}

export function numeric(label, { hint, ...attributes } = {}) {
  const control = h("input", { type: "number", step: "any", ...attributes });
  return labelled(label, hint, control, () => (control.value ? control.valueAsNumber : undefined));
}

export function textArea(label, { hint, value, ...attributes } = {}) {
  const control = h("textarea", { rows: 4, ...attributes }, value);
  return labelled(label, hint, control, () => control.value.trim() || undefined);
}

/** A choice is a value, or `{ value, title }`. `none` is the title of an empty first choice. */
export function select(label, choices, { hint, value, none, ...attributes } = {}) {
  const all = [...(none ? [{ title: none }] : []), ...choices.map(asChoice)];
  const option = (one) =>
    h(
      "option",
      { value: one.value ?? "", selected: String(one.value) === String(value) },
      one.title,
    );
  const control = h("select", attributes, all.map(option));
  return labelled(label, hint, control, () => all[control.selectedIndex]?.value);
}

export function checkbox(label, { hint, checked } = {}) {
  const control = h("input", { type: "checkbox", checked });
  return { node: choice(control, label, hint), read: () => control.checked };
}

/** Any number of choices. */
export function checkboxes(legend, choices, { hint, value = [] } = {}) {
  const { node, chosen } = choiceGroup("checkbox", legend, choices, hint, value);
  return { node, read: () => (chosen().length ? chosen() : undefined) };
}

/** Exactly one choice. */
export function radios(legend, choices, { value } = {}) {
  const values = choices.map((one) => asChoice(one).value);
  const first = values.includes(value) ? value : values[0];
  const { node, chosen } = choiceGroup("radio", legend, choices, null, [first]);
  return { node, read: () => chosen()[0] };
}

export function slider(label, { value, format, ...attributes }) {
  const shown = h("span.reading", { "aria-hidden": "true" }, format(value));
  const oninput = () => (shown.textContent = format(control.valueAsNumber));
  const control = h("input", { type: "range", ...attributes, value, oninput });
  const field = labelled(label, null, control, () => control.valueAsNumber, shown);
  field.node.classList.add("slider");
  return field;
}

/** Fields by name as one field, which reads as an object of those that have a value. */
export function group(fields, { legend, hint } = {}) {
  const entries = Array.isArray(fields) ? fields : Object.entries(fields);
  const grid = h(
    "div.field-grid",
    entries.map(([, field]) => field.node),
  );
  const read = () =>
    Object.fromEntries(
      entries.map(([name, field]) => [name, field.read()]).filter(([, value]) => value != null),
    );
  return { node: legend ? fieldset(legend, hint, grid) : grid, read };
}

const asChoice = (one) => (typeof one === "object" ? one : { value: one, title: String(one) });

const datalist = (values) =>
  h(
    "datalist",
    { id: newId() },
    values.map((value) => h("option", { value })),
  );

const fieldset = (legend, hint, content) =>
  h("fieldset", h("legend", legend), hint && h("p.hint", hint), content);

const choice = (control, title, hint) =>
  h("label.choice", control, h("span", title, hint && h("small", hint)));

function labelled(label, hint, control, read, extra) {
  const help = hint && h("p.hint", { id: newId() }, hint);
  control.id = newId();
  if (help) control.setAttribute("aria-describedby", help.id);
  const node = h("div.field", h("label", { for: control.id }, label), extra, control, help);
  return { node, control, read };
}

function choiceGroup(type, legend, choices, hint, checked) {
  const [name, all] = [newId(), choices.map(asChoice)];
  const controls = all.map(({ value }) =>
    h("input", { type, name, checked: checked.includes(value) }),
  );
  const list = all.map((one, n) => choice(controls[n], one.title, one.hint));
  return {
    node: fieldset(legend, hint, h(`div.choices.${type}`, list)),
    chosen: () => all.filter((_, n) => controls[n].checked).map(({ value }) => value),
  };
}
