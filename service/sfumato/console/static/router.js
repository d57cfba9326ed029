// Shows the page that the address names. The address lies after the `#`, so any prefix works.

import { withQuery } from "./api.js";
import { fill, h, isRecord } from "./dom.js";
import { button, empty, failure, page } from "./ui/content.js";

/** `to("models", name, { version })` is `#/models/<name>?version=<version>`. */
export function to(...parts) {
  const query = isRecord(parts.at(-1)) ? parts.pop() : {};
  return withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);
}

export function go(...parts) {
  location.hash = to(...parts);
}

/** Gives a test of whether the user is still on the present page, for work that ends late. */
export function stay() {
  const { hash } = location;
  return () => location.hash === hash;
}

/** Draws the present page again, after a change on the server. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** A page is a function of `{ names, query, caller, signal }`; `signal` fires once it is left. */
export function startRouter({ routes, main, caller, onShown, signal }) {
  let visit = new AbortController();

  async function show({ type }) {
    visit.abort();
    const { signal } = (visit = new AbortController());
    main.ariaBusy = "true";
    const content = await draw(routes, caller, signal).catch(failurePage);
    if (signal.aborted) return;
    const { keepFocus } = document.activeElement.dataset;
    fill(main, content).ariaBusy = "false";
    const heading = main.querySelector("h1");
    document.title = `${heading.textContent} · Sfumato`;
    onShown();
    if (type === "hashchange") scrollTo(0, 0);
    // A tab or list that led here keeps the focus. Otherwise a screen reader hears the new heading.
    const successor = keepFocus && main.querySelector(`[data-keep-focus="${keepFocus}"]`);
    if (type) (successor || heading).focus({ preventScroll: true });
  }

  addEventListener("hashchange", show, { signal });
  addEventListener("refresh", show, { signal });
  signal.addEventListener("abort", () => visit.abort());
  show({});
}

async function draw(routes, caller, signal) {
  const [address, search] = location.hash.slice(1).split("?");
  const parts = address.split("/").filter(Boolean).map(decodeURIComponent);
  const route = Object.entries(routes).find(([pattern]) => matches(pattern, parts))?.[1];
  if (!route) return deadEnd("No such page", "Check the address, or choose a page from the menu.");
  if (!route.forAnyKey && caller.role !== "admin") {
    return deadEnd(
      "Admin keys only",
      "Your key can try models. Sign in with an admin key for this.",
    );
  }
  const { default: drawPage } = await import(`./pages/${route.module}.js`);
  const query = Object.fromEntries(new URLSearchParams(search));
  return drawPage({ names: parts.slice(1), query, caller, signal });
}

function matches(pattern, parts) {
  const wanted = pattern.split("/").filter(Boolean);
  return wanted.length === parts.length && wanted.every((one, n) => [parts[n], "*"].includes(one));
}

function deadEnd(title, advice) {
  return page({ title }, empty(advice, h("a.button", { href: to() }, "Go to the overview")));
}

function failurePage(error) {
  if (error.status === 404) return deadEnd("Not found", error.message);
  return page(
    { title: "This page cannot be shown" },
    failure(error),
    h("p", button("Try again", refresh)),
  );
}
