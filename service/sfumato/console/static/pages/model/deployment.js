// What the tabs of a model share: where a version stands, and the controls that change or pick one.

import { path, put } from "../../api.js";
import { go } from "../../router.js";
import { action } from "../../ui/actions.js";
import { badge } from "../../ui/content.js";
import { select } from "../../ui/fields.js";

export function standingBadge(model, version) {
  if (version.default) return badge("Default", "good");
  if (version.version === model.candidate_version) return badge("Candidate", "accent");
  return version.deployed ? badge("Deployed", "accent") : badge("Not deployed");
}

/** Makes a version the default. For an older one that is rolling back. */
export function deployButton({ name, default_version: present }, version, look) {
  return action({
    label: version < present ? "Roll back" : present ? "Make default" : "Deploy",
    look,
    question:
      present && `Send the calls of ${name} to version ${version} instead of version ${present}?`,
    run: () => put(path`/v1/models/${name}/deployment`, { version }),
    done: `Version ${version} now answers by default.`,
  });
}

export const versionPicker = ({ model, versions, version, query }, tab) =>
  picker(
    "Version",
    versions.map((one) => one.version),
    version.version,
    (value) => go("models", model.name, tab, { ...query, version: value }),
  );

/** A list that acts as soon as it is changed. */
export function picker(label, choices, value, onPick) {
  const field = select(label, choices, {
    value,
    "data-keep-focus": label,
    onchange: () => onPick(field.read()),
  });
  return field.node;
}
