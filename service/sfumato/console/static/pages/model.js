// One model. Each of its tabs has a module under model/.

import { get, getAll, path } from "../api.js";
import { to } from "../router.js";
import { describeTask, learnsFromFeedback } from "../services.js";
import { linkButton, page, tabs } from "../ui/content.js";
import { callTab } from "./model/call.js";
import { feedbackTab } from "./model/feedback.js";
import { monitoringTab } from "./model/monitoring.js";
import { reportTab } from "./model/report.js";
import { versionsTab } from "./model/versions.js";
import { servingBadges } from "./models.js";
import { trainAgain } from "./train.js";

const hasFigures = ({ versions }) => versions.some(({ metrics }) => Object.keys(metrics).length);
const takesFeedback = ({ model }) => learnsFromFeedback(model.task);

const TABS = [
  { name: "report", title: "Report", draw: reportTab, applies: hasFigures },
  { name: "versions", title: "Versions", draw: versionsTab },
  { name: "monitoring", title: "Monitoring", draw: monitoringTab },
  { name: "feedback", title: "Feedback", draw: feedbackTab, applies: takesFeedback },
  { name: "call", title: "Call", draw: callTab },
];

export default async function ({ names: [name, tabName], query }) {
  const address = path`/v1/models/${name}`;
  const [model, versions] = await Promise.all([get(address), getAll(`${address}/versions`)]);
  versions.sort((a, b) => b.version - a.version);
  const numbered = (number) => versions.find((one) => one.version === Number(number));
  const version = numbered(query.version) ?? numbered(model.default_version) ?? versions[0];
  const view = { address, model, versions, version, query };

  const shown = TABS.filter(({ applies }) => applies?.(view) ?? true);
  const current = shown.find((tab) => tab.name === tabName) ?? shown[0];
  const link = (tab) => ({
    title: tab.title,
    href: to("models", name, tab.name),
    current: tab === current,
  });
  return page(
    {
      title: model.name,
      lead: [model.description ?? describeTask(model.task).title, " ", servingBadges(model)],
      back: { title: "Models", href: to("models") },
      actions: actions(view),
    },
    tabs("Model", shown.map(link)),
    await current.draw(view),
  );
}

function actions({ model, version }) {
  const { service } = describeTask(model.task);
  return [
    service &&
      model.default_version &&
      linkButton("Try it", to("try", service, { model: model.name }), "primary"),
    version?.source === "trained" && linkButton("Train again", trainAgain(version)),
  ];
}
