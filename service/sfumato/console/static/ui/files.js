// A field for files and folders, dropped or picked. A file's name keeps its folders, which are labels.

import { fill, h } from "../dom.js";
import { bytes, plural } from "../format.js";
import { reporting } from "./actions.js";
import { button } from "./content.js";
import { icon } from "./icons.js";

/** Its node fires `change` for each new selection. Reading it while empty is an error. */
export function dropZone(label, { hint, single = false } = {}) {
  let files = [];
  const chosen = h("p.chosen", { role: "status" });

  function take(found) {
    if (!found.length) return;
    files = single ? found.slice(0, 1) : found;
    fill(chosen, describe(files));
    node.dispatchEvent(new Event("change", { bubbles: true }));
  }

  const node = h(
    "div.drop-zone",
    {
      role: "group",
      "aria-label": label,
      ondragover: () => node.classList.add("over"),
      ondragleave: () => node.classList.remove("over"),
      ondrop: reporting(async (event) => {
        node.classList.remove("over");
        take(await dropped(event.dataTransfer));
      }),
    },
    icon("upload"),
    h("p", h("strong", label)),
    hint && h("p.hint", hint),
    h(
      "div.actions",
      picker(single ? "Choose a file" : "Choose files", { multiple: !single }, take),
      !single && picker("Choose a folder", { webkitdirectory: true }, take),
    ),
    chosen,
  );

  function read() {
    if (!files.length) throw new Error(`Choose or drop ${single ? "a file" : "some files"} first.`);
    return files;
  }
  return { node, read };
}

export function picker(label, attributes, take) {
  function onchange(event) {
    event.stopPropagation();
    take([...input.files].map((file) => renamed(file, file.webkitRelativePath || file.name)));
    input.value = ""; // so that the same file can be picked again once it is mended
  }
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return [input, button(label, () => input.click())];
}

function describe(files) {
  const size = bytes(files.reduce((sum, file) => sum + file.size, 0));
  return `${files.length === 1 ? files[0].name : plural(files.length, "file")}, ${size}`;
}

const renamed = (file, name) => new File([file], name, { type: file.type });

async function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry());
  const hasFolder = entries.some((entry) => entry?.isDirectory);
  return hasFolder ? (await Promise.all(entries.filter(Boolean).map(filesIn))).flat() : [...files];
}

async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [renamed(file, entry.fullPath.slice(1))];
  }
  const [reader, children] = [entry.createReader(), []];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return (await Promise.all(children.map(filesIn))).flat();
    children.push(...batch);
  }
}
