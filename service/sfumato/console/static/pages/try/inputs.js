// The field for one of a model's inputs, as `GET /v1/models/{name}/inputs` describes it.

import { numeric, select, text, textArea } from "../../ui/fields.js";

const MOST_IN_A_LIST = 50;

/** With `prefilled` it starts with the API's example. */
export function inputField({ name, type, choices, example }, { prefilled = false } = {}) {
  const value = prefilled ? example : null;
  switch (type) {
    case "number":
      return numeric(name, { value: value == null ? null : Number(value.toPrecision(7)) });
    case "date":
      return text(name, { type: "date", value: value?.slice(0, 10) });
    case "category":
      return choices.length && choices.length <= MOST_IN_A_LIST
        ? select(name, choices, { value, none: "Unknown" })
        : text(name, { value, suggestions: choices });
    default:
      return textArea(name, { rows: 3 });
  }
}
