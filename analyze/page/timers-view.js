// The table of timers.
import { choice, quantityChoice, searchBox } from "./controls.js";
import { SPREAD, report } from "./data.js";
import { div, note, span } from "./dom.js";
import { capitalised, counted, percentage } from "./format.js";
import { Grid } from "./grid.js";
import {
  isSearching,
  metric,
  nameTest,
  quantityAt,
  quantityName,
  quantityUnit,
  searchTest,
  select,
  state,
} from "./state.js";

/** @typedef {import("./data.js").Entry} Entry */

const timerOrder = { by: "share", ascending: false };
/** @type {{kind: Entry["kind"]}} */
const listing = { kind: "timer" };

/**
 * @param {Entry} entry
 * @param {keyof SPREAD} part
 */
export const spreadPart = (entry, part, quantity = state.quantity) =>
  entry.spreads[quantityAt(quantity)]?.[SPREAD[part]];

/** @param {Entry[]} entries */
function timerColumns(entries) {
  const { ranks, threads, population } = report.run;
  const unit = quantityUnit();
  const whole =
    state.quantity === "calls"
      ? entries.reduce((sum, entry) => sum + (spreadPart(entry, "total") ?? 0), 0)
      : metric().whole;
  /** @type {import("./grid.js").Column<Entry>[]} */
  const columns = [
    {
      title: "share",
      help: "Its sum over ranks, against the whole",
      unit: "percent",
      value: (entry) => percentage(spreadPart(entry, "total"), whole),
    },
  ];
  if (threads > 1) {
    for (const part of /** @type {const} */ (["min", "max", "mean", "median", "stddev"])) {
      columns.push({
        title: part,
        help: `The ${part} of ${quantityName()} over ${population}`,
        unit,
        value: (entry) => spreadPart(entry, part),
      });
    }
  }
  if (ranks > 1)
    columns.push({
      title: "worst",
      help: "The rank that has the maximum",
      unit: "id",
      value: (entry) => spreadPart(entry, "worst"),
    });
  for (const quantity of /** @type {const} */ (["exclusive", "inclusive", "calls"])) {
    if (quantity === state.quantity && threads > 1) continue;
    const value = (/** @type {Entry} */ entry) => spreadPart(entry, "mean", quantity);
    columns.push({
      title: quantity,
      help: `The mean over ${population}`,
      unit: quantity === "calls" ? "count" : metric().unit,
      value,
    });
  }
  if (entries.some(({ ran }) => ran !== (population === "ranks" ? ranks : threads))) {
    columns.push({ title: population, help: `How many ${population} ran it`, unit: "count", value: ({ ran }) => ran });
  }
  return columns;
}

/** @returns {import("./dom.js").View} */
export function timersView() {
  const { entries: all, leftOut } = report.timers;
  const entries = all.filter(({ kind }) => kind === listing.kind);
  const [noun, count] = [listing.kind === "timer" ? "timer" : "sampled line", span("count")];
  const grid = new Grid({
    label: "Timers",
    columns: timerColumns(entries),
    order: timerOrder,
    rows(compare) {
      const [isNamed, isInGroup] = [nameTest(), searchTest()];
      const found = entries.filter(({ name, groups }) => isNamed(name) || isInGroup(groups));
      count.textContent = (found.length < entries.length ? `${found.length} of ` : "") + counted(entries.length, noun);
      return found.sort(compare);
    },
    selected: (entry) => select({ name: entry.name, entry }),
  });
  grid.start(({ name }) => name === state.selection?.name);

  /** @type {[Entry["kind"], string][]} */
  const kinds = [
    ["timer", "Timers"],
    ["sample", "Sampled lines"],
  ];
  const shareOf = state.quantity === "calls" ? "; share of all calls" : report.run.shareOf;
  const omitted = leftOut > 0 ? ` The smallest ${leftOut} are left out; --format csv has all.` : "";
  return {
    tools: [
      searchBox(),
      all.some(({ kind }) => kind === "sample") && choice("Kind", listing, "kind", kinds),
      quantityChoice(),
      count,
    ],
    body: div(
      "fixed",
      note(`${capitalised(noun)}s by ${quantityName()}${report.run.over}${shareOf}.${omitted}`),
      grid.element,
    ),
    search: () => grid.refresh(),
    focus() {
      if (isSearching()) grid.moveTo(() => true);
      grid.element.focus();
    },
    details: state.quantity,
  };
}
