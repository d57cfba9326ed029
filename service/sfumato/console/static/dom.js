// Builds elements. A string always becomes text, so users' data can never become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", { href }, "Open")`. Children may be nested arrays; empty ones are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, content);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

let lastId = 0;

export const newId = () => `id-${++lastId}`;

export const isRecord = (value) =>
  value != null && Object.getPrototypeOf(value) === Object.prototype;

const isPresent = (value) => value != null && value !== false;

function build(element, classes, content) {
  const attributes = isRecord(content[0]) ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  return fill(element, content);
}
