// The panel below a view: the selected timer over ranks, and call by call.
import { button } from "./controls.js";
import { SPREAD, fittedName, report, wholeName, withoutRanks } from "./data.js";
import { div, element, facts, nothing, span } from "./dom.js";
import { counted, format } from "./format.js";
import { byRankChart, callsChart, histogramChart } from "./spread-charts.js";
import { quantityAt, quantityName, quantityUnit, select } from "./state.js";

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
const figure = (title, ...children) => element("figure", {}, element("figcaption", {}, title), ...children);

/**
 * @param {import("./data.js").Entry} entry
 * @param {string} role
 * @param {import("./state.js").Quantity} quantity
 */
function overRanks(entry, role, quantity) {
  const { axis, series: allSeries } = report.ranks;
  const [spread, series, unit] = [
    entry.spreads[quantityAt(quantity)],
    allSeries[entry.id]?.[quantityAt(quantity)],
    quantityUnit(quantity),
  ];
  const title = `By ${axis.noun}: ${quantityName(quantity)}`;
  if (!spread) return [figure(title, nothing("It has no value of this metric."))];
  const part = (/** @type {keyof SPREAD} */ name) => format(spread[SPREAD[name]], unit);
  if (report.run.threads === 1)
    return [figure(`${part("mean")} ${quantityName(quantity)}`, nothing("With one thread there is no spread."))];
  const extremes = facts([
    ["min", part("min")],
    ["max", part("max")],
    ["worst rank", report.run.ranks > 1 ? format(spread[SPREAD.worst], "id") : null],
    ["its fastest thread", part("fastestThread")],
  ]);
  const middle = facts([
    ["mean", part("mean")],
    ["median", part("median")],
    ["stddev", part("stddev")],
  ]);
  if (!series) {
    const why =
      withoutRanks ?? "Only the largest timers have charts, to keep this file small. --under TIMER makes room.";
    return [figure(title, extremes, middle, nothing(why))];
  }
  return [
    figure(axis.width > 1 ? `${title}; min to max, and mean` : title, extremes, byRankChart(series, unit, role)),
    figure(
      `Number of ${axis.noun}s with each value`,
      middle,
      histogramChart(series, unit, role, quantityName(quantity)),
    ),
  ];
}

/**
 * @param {import("./data.js").Entry} entry
 * @param {string} role
 */
function callByCall({ calls, kind }, role) {
  if (kind === "sample") return null;
  if (!calls || calls.bars.length === 0) {
    return figure(
      "Single calls",
      nothing("Only rankprof's merged profiles hold the times of single calls: TAU_PROFILE_FORMAT=merged."),
    );
  }
  const [min, max, , median, p99, bytes] = calls.figures;
  const times = facts(Object.entries({ min, median, p99, max }).map(([name, time]) => [name, format(time, "time")]));
  const sent = bytes === null ? "" : `, ${format(bytes, "bytes")}`;
  return figure(`Single calls: ${counted(calls.count, "call")} in all${sent}`, times, callsChart(calls, role));
}

/**
 * The rows about a timer say whether they cover one call path or all.
 * @param {import("./state.js").Selection} selection
 */
function scope({ entry, path }) {
  if (entry?.kind !== "callpath") return path && entry ? "All call paths together" : (entry?.groups ?? "");
  const callers = (path ?? []).slice(0, -1).map((name) => fittedName(name, 36));
  return `Under ${[...(callers.length > 4 ? ["…"] : []), ...callers.slice(-4)].join(" › ")}`;
}

/**
 * @param {import("./state.js").Selection} selection
 * @param {import("./state.js").Quantity} quantity
 */
export function details(selection, quantity) {
  const { name, entry } = selection;
  const role = report.names.roles[name];
  const close = button("Close", () => {
    /** @type {HTMLElement | null} */ (document.querySelector("main [tabindex]"))?.focus();
    select(null);
  });
  const heading = div(
    "details-heading",
    span(`swatch ${role}`),
    element("h2", {}, wholeName(name)),
    span("scope", scope(selection)),
    close,
  );
  const why =
    role === "sample"
      ? "Timers › Sampled lines has the spread of each of its lines."
      : "This has no values of its own.";
  return [heading, entry ? div("figures", ...overRanks(entry, role, quantity), callByCall(entry, role)) : nothing(why)];
}
