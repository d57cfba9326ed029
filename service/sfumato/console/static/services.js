// The console's words for the services and the tasks behind them.

/** What can be tried, by the last part of its address. */
export const SERVICES = {
  photos: { title: "Photos", lead: "Drop photos and see their labels." },
  texts: { title: "Texts", lead: "Sort a text into classes, with or without training." },
  similarity: { title: "Similarity", lead: "Find the texts or photos most like another." },
  topics: { title: "Topics", lead: "Drop documents and see what they are about." },
  tickets: { title: "Tickets", lead: "Route a service ticket, or find solved ones like it." },
  suppliers: { title: "Suppliers", lead: "Rank suppliers for an order by what matters to you." },
  rows: { title: "Table rows", lead: "Score a row, and see what led to the answer." },
  forecast: { title: "Forecast", lead: "Continue a series, and find where it changed." },
};

/** `service` is the page that tries a task's models, and `call` the path at which they answer. */
const TASKS = {
  "image-backbone": {
    title: "Photo labels and vectors",
    service: "photos",
    call: "/v1/images/classify",
  },
  "text-encoder": {
    title: "Text vectors",
    service: "similarity",
    call: "/v1/texts/features",
  },
  "text-sentiment": {
    title: "Sentiment",
    service: "texts",
    call: "/v1/texts/classify",
  },
  custom: {
    title: "Your own ONNX model",
    service: "photos",
    call: "/v1/images/classify",
  },
  "batch-scoring": {
    title: "Batch scoring",
  },
  "image-classification": {
    title: "Photo classes",
    lead: "Learn to tell your label folders apart.",
    service: "photos",
    call: "/v1/images/classify",
  },
  "text-classification": {
    title: "Text classes",
    lead: "Learn to tell your label folders apart.",
    service: "texts",
    call: "/v1/texts/classify",
  },
  "ticket-classification": {
    title: "Ticket classes",
    lead: "Predict the team, urgency or the like from a ticket's text.",
    service: "tickets",
    call: "/v1/tickets/classify",
  },
  "ticket-recommendation": {
    title: "Ticket solutions",
    lead: "Find solved tickets that are like a new one.",
    service: "tickets",
    call: "/v1/tickets/recommend",
  },
  "ticket-clustering": {
    title: "Ticket clusters",
    lead: "Group tickets by what they are about.",
    service: "tickets",
    call: "/v1/tickets/cluster",
  },
  "supplier-ranking": {
    title: "Supplier ranking",
    lead: "Rank suppliers by their past order lines.",
    service: "suppliers",
    call: "/v1/suppliers/rank",
  },
  "table-classification": {
    title: "Table classes",
    lead: "Predict a column of categories, such as yes or no.",
    service: "rows",
    call: "/v1/tables/predict",
  },
  "table-regression": {
    title: "Table numbers",
    lead: "Predict a column of numbers, such as a price.",
    service: "rows",
    call: "/v1/tables/predict",
  },
  "table-clustering": {
    title: "Table clusters",
    lead: "Group rows that are alike, and describe each group.",
    service: "rows",
    call: "/v1/tables/predict",
  },
  "table-outliers": {
    title: "Table outliers",
    lead: "Find unusual rows, with the reasons.",
    service: "rows",
    call: "/v1/tables/predict",
  },
};

/** A task that the console has no words for goes by its name. */
export const describeTask = (name) => TASKS[name] ?? { title: name };

export const learnsFromFeedback = (task) => /-(classification|regression)$/.test(task);
