// The frame around every page: the menu, and who is signed in.

import { BASE } from "./api.js";
import { h } from "./dom.js";
import { to } from "./router.js";
import { SERVICES } from "./services.js";
import { button } from "./ui/content.js";
import { icon, logo } from "./ui/icons.js";

const MANAGE = { datasets: "Datasets", jobs: "Jobs", models: "Models", keys: "Keys" };
const SECTION_OF = { upload: "datasets", train: "jobs", score: "jobs" };

export function shell(caller, signOut) {
  const main = h("main", { tabindex: -1 });
  const nav = menu(caller, signOut);
  const toggle = h(
    "button.button.quiet.menu-toggle",
    { onclick: flip, "aria-expanded": "false" },
    icon("menu"),
    "Menu",
  );

  function flip() {
    toggle.ariaExpanded = String(toggle.ariaExpanded !== "true");
  }

  nav.addEventListener("click", () => (toggle.ariaExpanded = "false"));

  function markCurrent() {
    const [, first = "", second] = location.hash.split(/[/?]/);
    const current = first === "try" ? to(first, second) : to(SECTION_OF[first] ?? first);
    for (const link of nav.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === current ? "page" : null;
    }
  }

  const frame = h(
    "div.frame",
    h("button.button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    h("header.sidebar", h("a.brand", { href: to() }, logo(), "Sfumato"), toggle, nav),
    main,
    h("div.toasts", { role: "status" }),
  );
  return { frame, main, markCurrent };
}

function menu(caller, signOut) {
  const manage = Object.entries(MANAGE).map(([name, title]) => entry(to(name), name, title));
  const services = Object.entries(SERVICES).map(([name, { title }]) =>
    entry(to("try", name), name, title),
  );
  return h(
    "nav",
    { "aria-label": "Main" },
    h("ul", entry(to(), "overview", "Overview"), caller.role === "admin" && manage),
    h("p.menu-heading", { "aria-hidden": "true" }, "Try"),
    h("ul", { "aria-label": "Try" }, services),
    h("ul.menu-end", entry(`${BASE}/docs`, "reference", "API reference")),
    h(
      "div.account",
      h("p", h("strong", caller.name), h("small", `${caller.role} key`)),
      button("Sign out", () => signOut(), "quiet"),
    ),
  );
}

const entry = (href, symbol, title) => h("li", h("a", { href }, icon(symbol), title));
