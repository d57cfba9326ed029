// Builds fields from a JSON Schema of the API's, so that a new task or option needs no new page.

import { get } from "../api.js";
import { h, isRecord } from "../dom.js";
import { plain, words } from "../format.js";
import { facts, prose } from "./content.js";
import { checkbox, checkboxes, group, numeric, select, text, textArea } from "./fields.js";

/**
 * Reads as the options that differ from their defaults. Required ones are shown, and the rest
 * folded away. `columns` are the choices for an option that names columns, and `values` what
 * the fields start with.
 */
export function optionFields(schema, { columns = [], values = {}, foldTitle = "More options" }) {
  const required = schema.required ?? [];
  const context = { columns, definitions: schema.$defs };
  const fields = Object.entries(schema.properties).map(([name, property]) => [
    name,
    fieldFor(name, property, {
      ...context,
      required: required.includes(name),
      value: values[name],
    }),
  ]);
  const main = group(fields.filter(([name]) => required.includes(name)));
  const more = group(fields.filter(([name]) => !required.includes(name)).sort(smallFirst));
  const open = Object.keys(more.read()).length > 0;
  const rest = h("details", { open }, h("summary", foldTitle), more.node);
  return {
    node: [required.length > 0 && main.node, rest],
    read: () => ({ ...main.read(), ...more.read() }),
  };
}

export async function tableOptionFields() {
  const { components } = await get("/openapi.json");
  const { files, ...properties } = components.schemas.DatasetForm.properties;
  return optionFields({ properties }, { foldTitle: "How to read a table" });
}

export const optionFacts = (options) =>
  facts(Object.entries(options).map(([name, value]) => [words(name), plain(value)]));

const isLarge = ([, { node }]) => node.matches("fieldset, :has(textarea)");
const smallFirst = (a, b) => isLarge(a) - isLarge(b);

function fieldFor(name, property, context) {
  const schema = resolved(property, context.definitions);
  const { node, read } = control(words(name), schema, context);
  const isDefault = (value) => comparable(value) === comparable(schema.default);
  return { node, read: () => (isDefault(read()) ? undefined : read()) };
}

const comparable = (value) => JSON.stringify(value, (_, part) => part ?? undefined);

/** Follows a reference, and of several forms takes the first, which is the simplest. */
function resolved({ $ref, anyOf, oneOf, ...own }, definitions) {
  const inner = $ref ? definitions[$ref.split("/").at(-1)] : (anyOf ?? oneOf)?.[0];
  return inner ? { ...resolved(inner, definitions), ...own } : own;
}

function control(label, schema, context) {
  const { columns, required } = context;
  const [hint, value] = [prose(schema.description), context.value ?? schema.default ?? undefined];
  const none = required ? "Choose…" : schema.default == null && "Default";
  if (schema.format === "column")
    return select(label, columns, { hint, value: spelt(value, columns), none, required });
  if (schema.items?.format === "column")
    return checkboxes(label, columns, { hint, value: value?.map((name) => spelt(name, columns)) });
  if (schema.enum) return select(label, schema.enum, { hint, value, none, required });
  if (schema.properties) return nested(label, schema, { ...context, value });
  if (schema.propertyNames?.enum) return byKnownName(label, schema, { ...context, value });
  switch (isRecord(value) ? "object" : schema.type) {
    case "boolean":
      return checkbox(label, { hint, checked: value });
    case "integer":
    case "number": {
      const [min, max, step] = [
        schema.minimum,
        schema.maximum,
        schema.type === "integer" ? 1 : "any",
      ];
      return numeric(label, { hint, value, min, max, step, required });
    }
    case "string":
      return text(label, {
        hint,
        value,
        required,
        type: schema.format === "date" ? "date" : "text",
      });
    default:
      return asJson(label, schema, hint, value);
  }
}

/** An earlier job may have named a column in another case or spacing, as the API allows. */
function spelt(name, columns) {
  const key = (text) => text?.toLowerCase().replace(/[\s_.-]/g, "");
  const alike = columns.map(({ value }) => value).filter((column) => key(column) === key(name));
  return alike.length === 1 ? alike[0] : name;
}

/** All parts are sent together, since one that is left out would not keep the whole's default. */
function nested(legend, schema, context) {
  const part = ([name, property]) => [
    name,
    control(words(name), resolved(property, context.definitions), within(context, name)),
  ];
  return group(Object.entries(schema.properties).map(part), {
    legend,
    hint: prose(schema.description),
  });
}

function byKnownName(legend, schema, context) {
  const part = (name) => [name, fieldFor(name, schema.additionalProperties, within(context, name))];
  return group(schema.propertyNames.enum.map(part), { legend, hint: prose(schema.description) });
}

const within = (context, name) => ({ ...context, required: false, value: context.value?.[name] });

function asJson(label, schema, hint, start) {
  const values = schema.additionalProperties;
  const example = isRecord(values) ? { name: values.enum?.[0] ?? 1 } : [];
  const value = Object.keys(start ?? {}).length ? JSON.stringify(start) : null;
  const field = textArea(label, {
    hint,
    value,
    rows: 1,
    placeholder: `JSON, such as ${JSON.stringify(example)}`,
  });
  function read() {
    try {
      return field.read() && JSON.parse(field.read());
    } catch {
      throw new Error(`${label} must be ${field.control.placeholder}, or empty.`);
    }
  }
  return { node: field.node, read };
}
