// The overview: what to do next, what has happened lately, and what can be tried.

import { get } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { to } from "../router.js";
import { SERVICES } from "../services.js";
import { card, linkButton, notice, page } from "../ui/content.js";
import { icon } from "../ui/icons.js";
import { table } from "../ui/table.js";
import { JOB_COLUMNS } from "./jobs.js";

const DEMO =
  "Nothing of your own yet? `sfumato demo` loads simulated examples to look around with.";

export default async function ({ caller }) {
  const services = Object.entries(SERVICES).map(([name, { title, lead }]) =>
    shortcut(to("try", name), name, title, lead),
  );
  return page(
    { title: "Overview", lead: "Pretrained models answer at once. Your own take three steps." },
    caller.role === "admin"
      ? await lifecycle()
      : notice("Training and deploying need an admin key."),
    h("section.stack", h("h2", "Try a service"), h("ul.shortcuts", services)),
  );
}

async function lifecycle() {
  const [datasets, jobs] = await Promise.all([
    get("/v1/datasets", { limit: 1 }),
    get("/v1/jobs", { limit: 5 }),
  ]);
  const soFar = (total, noun) => (total ? ` ${plural(total, noun)} so far.` : "");
  const steps = [
    shortcut(
      to("upload"),
      "datasets",
      "1. Upload a dataset",
      `Label folders, or a table.${soFar(datasets.total, "dataset")}`,
    ),
    shortcut(
      to("train"),
      "jobs",
      "2. Train a model",
      `Pick what it should learn.${soFar(jobs.total, "job")}`,
    ),
    shortcut(
      to("models"),
      "models",
      "3. Deploy and call it",
      "Read its report, and copy a curl line.",
    ),
  ];
  const latest = { title: "Latest jobs", actions: linkButton("All jobs", to("jobs")) };
  return [
    h("ol.shortcuts.steps", steps),
    jobs.total ? card(latest, table("Latest jobs", JOB_COLUMNS, jobs.items)) : notice(DEMO),
  ];
}

const shortcut = (href, symbol, title, lead) =>
  h("li", h("a", { href }, icon(symbol), h("span", h("strong", title), h("small", lead))));
