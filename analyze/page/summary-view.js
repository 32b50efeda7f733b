// The first view: the verdict, then where the time went.
import { button } from "./controls.js";
import { fittedName, report, wholeName } from "./data.js";
import { card, div, element, note, nothing, span } from "./dom.js";
import { format, percentage, withMicro } from "./format.js";
import { stackCard } from "./stack-chart.js";
import { metric, select, state } from "./state.js";
import { tableCard } from "./table.js";
import { spreadPart } from "./timers-view.js";
import { verdictCard } from "./verdict.js";

const TOP_TIMERS = 8;

/** @param {import("./data.js").Entry} entry */
function openTimer(entry) {
  state.search = "";
  select({ name: entry.name, entry });
  location.hash = "timers";
}

function topTimersCard() {
  const part = (/** @type {import("./data.js").Entry} */ entry, /** @type {"total" | "min" | "mean" | "max"} */ name) =>
    spreadPart(entry, name, "exclusive") ?? 0;
  const { name: metricName, unit, whole } = metric();
  const timers = report.timers.entries.filter((entry) => entry.kind === "timer" && part(entry, "total") > 0);
  const top = timers.sort((a, b) => part(b, "total") - part(a, "total")).slice(0, TOP_TIMERS);
  const title = `Top timers by exclusive ${metricName}`;
  if (top.length === 0) return card(title, nothing(`No timer has a value of ${metricName}.`));
  const highest = Math.max(...top.map((entry) => part(entry, "max")));
  const lines = top.flatMap((entry) => {
    const range = div(`range ${report.names.roles[entry.name]}`);
    for (const name of /** @type {const} */ (["min", "mean", "max"]))
      range.style.setProperty(`--${name}`, `${(100 * part(entry, name)) / highest}%`);
    range.title = `${format(part(entry, "min"), unit)} to ${format(part(entry, "max"), unit)}`;
    const link = button(fittedName(entry.name, 48), () => openTimer(entry), {
      class: "link",
      title: wholeName(entry.name),
    });
    return [
      link,
      range,
      span("number", format(part(entry, "mean"), unit)),
      span("number", format(percentage(part(entry, "total"), whole), "percent")),
    ];
  });
  return card(
    title,
    div("top-timers", ...lines),
    report.run.threads > 1 && note(`The bar is the mean, and the line goes from min to max${report.run.over}.`),
  );
}

/** @returns {import("./dom.js").View} */
export function summaryView() {
  const { phases, hotspots } = report.tables;
  const warnings = report.run.warnings.map((text) => element("li", {}, withMicro(text)));
  const body = div(
    "cards",
    verdictCard(openTimer),
    warnings.length > 0 && element("ul", { class: "warnings", "aria-label": "Warnings" }, ...warnings),
    stackCard(),
    div("halves", topTimersCard(), tableCard(phases)),
    hotspots.rows.length > 0 && tableCard(hotspots),
  );
  return { tools: [], body };
}
