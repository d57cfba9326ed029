// The module under pages/ that draws each address. A `*` stands for a name.

export const ROUTES = {
  "": { module: "home", forAnyKey: true },
  "try/photos": { module: "try/photos", forAnyKey: true },
  "try/texts": { module: "try/texts", forAnyKey: true },
  "try/similarity": { module: "try/similarity", forAnyKey: true },
  "try/topics": { module: "try/topics", forAnyKey: true },
  "try/tickets": { module: "try/tickets", forAnyKey: true },
  "try/suppliers": { module: "try/suppliers", forAnyKey: true },
  "try/rows": { module: "try/rows", forAnyKey: true },
  "try/forecast": { module: "try/forecast", forAnyKey: true },
  datasets: { module: "datasets" },
  "datasets/*": { module: "dataset" },
  upload: { module: "upload" },
  train: { module: "train" },
  score: { module: "score" },
  jobs: { module: "jobs" },
  "jobs/*": { module: "job" },
  models: { module: "models" },
  "models/*": { module: "model" },
  "models/*/*": { module: "model" },
  keys: { module: "keys" },
};
