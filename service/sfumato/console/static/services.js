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

/** Each task's title, the service that tries it, the call that answers, and what it is for. */
const TASKS = new Map(
  [
    ["image-backbone", "Photo labels and vectors", "photos", "images/classify"],
    ["text-encoder", "Text vectors", "similarity", "texts/features"],
    ["text-sentiment", "Sentiment", "texts", "texts/classify"],
    ["custom", "Your own ONNX model", "photos", "images/classify"],
    ["batch-scoring", "Batch scoring"],
    [
      "image-classification",
      "Photo classes",
      "photos",
      "images/classify",
      "Learn to tell your label folders apart.",
    ],
    [
      "text-classification",
      "Text classes",
      "texts",
      "texts/classify",
      "Learn to tell your label folders apart.",
    ],
    [
      "ticket-classification",
      "Ticket classes",
      "tickets",
      "tickets/classify",
      "Predict the team, urgency or the like from a ticket's text.",
    ],
    [
      "ticket-recommendation",
      "Ticket solutions",
      "tickets",
      "tickets/recommend",
      "Find solved tickets that are like a new one.",
    ],
    [
      "ticket-clustering",
      "Ticket clusters",
      "tickets",
      "tickets/cluster",
      "Group tickets by what they are about.",
    ],
    [
      "supplier-ranking",
      "Supplier ranking",
      "suppliers",
      "suppliers/rank",
      "Rank suppliers by their past order lines.",
    ],
    [
      "table-classification",
      "Table classes",
      "rows",
      "tables/predict",
      "Predict a column of categories, such as yes or no.",
    ],
    [
      "table-regression",
      "Table numbers",
      "rows",
      "tables/predict",
      "Predict a column of numbers, such as a price.",
    ],
    [
      "table-clustering",
      "Table clusters",
      "rows",
      "tables/predict",
      "Group rows that are alike, and describe each group.",
    ],
    [
      "table-outliers",
      "Table outliers",
      "rows",
      "tables/predict",
      "Find unusual rows, with the reasons.",
    ],
  ].map(([name, title, service, call, lead]) => [name, { title, service, call, lead }]),
);

/** A task that the console has no words for goes by its name. */
export const describeTask = (name) => TASKS.get(name) ?? { title: name };

export const callOf = (task) => `/v1/${describeTask(task).call}`;
