// Line icons on a grid of 20 by 20. Each stands beside words, so screen readers pass over it.

import { h, svg } from "../dom.js";

const PATHS = {
  overview: "M3 3h6v6H3zM11 3h6v6h-6zM3 11h6v6H3zM11 11h6v6h-6z",
  datasets: "M4 5c0-3 12-3 12 0s-12 3-12 0v10c0 3 12 3 12 0V5M4 10c0 3 12 3 12 0",
  jobs: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M8.5 7l4.5 3-4.5 3z",
  models: "M10 2.5l7 3.5v8l-7 3.5L3 14V6zM3 6l7 3.5L17 6M10 9.5v8",
  keys: "M7 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M9.5 10.5L16 4M14 6l2.5 2.5",
  photos: "M3 4h14v12H3zM3 14l4-4 4 4 2-2 4 4M13 7.5v.1",
  texts: "M4 6V4h12v2M10 4v12M7.5 16h5",
  similarity: "M7.5 5a5 5 0 1 0 0 10 5 5 0 0 0 0-10M12.5 5a5 5 0 1 0 0 10 5 5 0 0 0 0-10",
  topics: "M3 3h7l7 7-7 7-7-7zM6.5 6.5v.1",
  tickets: "M3 4h14v10H9l-4 3v-3H3zM6.5 7.5h7M6.5 10.5h4",
  suppliers: "M4 14H2V5h10v9H8M12 8h3.5l2.5 3v3h-2M6 12.5a2 2 0 1 0 .01 0M14 12.5a2 2 0 1 0 .01 0",
  rows: "M3 4h14v12H3zM3 8h14M3 12h14M8 4v12",
  forecast: "M3 3v14h14M6 13l3-4 3 2 4.5-5.5",
  reference: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  upload: "M10 13V3.5M6.5 7L10 3.5 13.5 7M3.5 13v3.5h13V13",
  menu: "M3 5h14M3 10h14M3 15h14",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));

export const logo = () => h("img.logo", { src: new URL("../logo.svg", import.meta.url), alt: "" });
