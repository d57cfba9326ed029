// The pieces that pages are made of.

import { fill, h } from "../dom.js";

export function page({ title, lead, back, actions }, ...content) {
  const heading = h(
    "div",
    back && h("a.back", { href: back.href }, back.title),
    h("h1", { tabindex: -1 }, title),
    lead && h("p.lead", lead),
  );
  return [h("div.page-head", heading, actions && h("div.actions", actions)), content];
}

export function card({ title, lead, actions }, ...content) {
  const heading = h("div", h("h2", title), lead && h("p.hint", lead));
  return h(
    "section.card",
    title != null && h("div.card-head", heading, actions && h("div.actions", actions)),
    content,
  );
}

/** Side by side, where there is room. */
export const columns = (...cards) => h("div.columns", cards);

/** `look` is "primary", "quiet" or "danger". */
export const button = (label, onclick, look) =>
  h("button.button", { type: "button", class: look, onclick }, label);

export const linkButton = (label, href, look) => h("a.button", { href, class: look }, label);

/** `tone` is "good", "warning", "bad" or "accent". */
export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export const notice = (text, tone) => h("p.notice", { class: tone }, prose(text));

export const notices = (texts = []) => texts.map((text) => notice(text));

export const failure = (error) => h("p.notice.bad", { role: "alert" }, prose(error.message));

/** Stands where there is nothing to show, and says what to do next. */
export const empty = (advice, ...actions) =>
  h("div.empty", h("p", advice), actions.some(Boolean) && h("div.actions", actions));

export const chips = (texts) =>
  h(
    "ul.chips",
    texts.map((text) => h("li", text)),
  );

export const bullets = (texts) =>
  h(
    "ul.bullets",
    texts.map((text) => h("li", text)),
  );

/** Takes `[name, value]` pairs. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export function stats(figures) {
  const stat = ({ title, value, hint }) =>
    h("div", h("dt", title), h("dd", value), hint && h("dd.hint", hint));
  return h("dl.stats", figures.filter(Boolean).map(stat));
}

export function tabs(label, links) {
  const tab = ({ title, href, current }) =>
    h("a", { href, "aria-current": current && "page", "data-keep-focus": title }, title);
  return h("nav.tabs", { "aria-label": label }, links.map(tab));
}

/** A fold whose content is drawn when it is first opened. */
export function fold(summary, draw) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(fill(h("div.stack"), draw())), {
    once: true,
  });
  return details;
}

export const loading = () => h("p.loading", "Loading…");

/** Holds the place of content that is still being fetched, and shows the error if that fails. */
export function later(draw) {
  const place = h("div.stack", { "aria-busy": "true" }, loading());
  Promise.resolve()
    .then(draw)
    .catch(failure)
    .then((content) => (fill(place, content).ariaBusy = "false"));
  return place;
}

/** The API's sentences put the names of options and the like in backticks. */
export const prose = (text) =>
  text?.split(/`([\w ./:-]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));
