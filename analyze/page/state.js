// What the reader has chosen. It lasts from one view to the next.
import { report } from "./data.js";

/**
 * @typedef {object} Selection
 * @property {number} name
 * @property {import("./data.js").Entry} [entry]
 * @property {boolean} [isDefault] A view chose it, so the next view need not show it.
 * @property {number[]} [path] The names from the root on, if it was chosen in a tree.
 *
 * @typedef {"exclusive" | "inclusive" | "calls"} Quantity
 */

export const state = {
  metric: report.run.metric,
  /** @type {Quantity} */
  quantity: report.run.inclusive ? "inclusive" : "exclusive",
  search: "",
  /** @type {Selection | null} */
  selection: null,
  /** @type {"timers" | "samples"} */
  source: "timers",
  /** @type {"down" | "up" | "joined"} */
  direction: "down",
};

const changes = new EventTarget();

/**
 * `view` redraws everything below the tabs, `search` the rows, and `selection` the details.
 * @param {"view" | "search" | "selection"} what
 */
export const announce = (what) => void changes.dispatchEvent(new Event(what));

/**
 * @param {Parameters<typeof announce>[0]} what
 * @param {() => void} listener
 */
export const listen = (what, listener) => changes.addEventListener(what, listener);

/** @param {Selection | null} selection */
export function select(selection) {
  state.selection = selection;
  announce("selection");
}

export const metric = () => report.run.metrics[state.metric];

/** The position of a quantity among a timer's spreads. */
export function quantityAt(quantity = state.quantity) {
  return quantity === "calls" ? 0 : 2 * state.metric + (quantity === "exclusive" ? 1 : 2);
}

export const quantityUnit = (quantity = state.quantity) => (quantity === "calls" ? "count" : metric().unit);

export const quantityName = (quantity = state.quantity) =>
  quantity === "calls" ? "calls" : `${quantity} ${metric().name}`;

/** Whether a text has the search in it, in any case. */
export function searchTest() {
  const wanted = state.search.trim().toLowerCase();
  return (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
}

/** The same for names, each tested once. */
export function nameTest() {
  const test = searchTest();
  const found = report.names.forms.map((forms) => forms.some(test));
  return (/** @type {number} */ name) => found[name];
}

export const isSearching = () => state.search.trim() !== "";
