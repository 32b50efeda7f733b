// What the run recorded about itself, and its user events.
import { searchBox } from "./controls.js";
import { report } from "./data.js";
import { div, fill, span } from "./dom.js";
import { searchTest } from "./state.js";
import { tableCard } from "./table.js";

/** @returns {import("./dom.js").View} */
export function metadataView() {
  const { metadata, events } = report.tables;
  const body = div("cards long");
  const search = () => void fill(body, ...[metadata, events].map((table) => tableCard(table, searchTest())));
  search();
  return {
    tools: [searchBox(), span("count", `From ${report.run.input}, by rankprof ${report.run.version}`)],
    body,
    search,
  };
}
