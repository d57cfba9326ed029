// A request as a line for a POSIX shell. Users' text is quoted, so it stays text there too.

import { BASE, pairs } from "./api.js";

export function curl({ path, json, form }) {
  const parts = [`curl ${quoted(BASE + path)} -H "APIKey: $KEY"`, ...pairs(form).map(formField)];
  if (json) parts.push(`-d ${quoted(spaced(json))}`);
  return parts.join(" \\\n  ");
}

// `-F` would read a text that begins with @ from a file, and split a file's name at ; and ,
function formField([name, value]) {
  if (!(value instanceof File)) return `--form-string ${quoted(`${name}=${value}`)}`;
  const file = /[;,"\\\s]/.test(value.name)
    ? `"${value.name.replace(/["\\]/g, "\\$&")}"`
    : value.name;
  return `-F ${quoted(`${name}=@${file}`)}`;
}

// With spaces, at which a long line can wrap.
const spaced = (json) => JSON.stringify(json, null, 1).replace(/\n */g, " ");

const quoted = (text) => (/^[\w@=:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
