// A small table that the terminal has too, sortable by any column.
import { button } from "./controls.js";
import { card, div, element, fill, note, nothing } from "./dom.js";
import { withMicro } from "./format.js";

/**
 * Amounts go down and names go up. What is unavailable comes last, in either direction.
 * @param {number | string | null | undefined} a
 * @param {number | string | null | undefined} b
 * @param {boolean} ascending
 */
export function compareKeys(a, b, ascending) {
  if (a === null || a === undefined) return b === null || b === undefined ? 0 : 1;
  if (b === null || b === undefined) return -1;
  return (a < b ? -1 : a > b ? 1 : 0) * (ascending ? 1 : -1);
}

/**
 * @param {import("./data.js").Table} table
 * @param {(text: string) => boolean} [admits] Keeps the rows that have such a cell.
 */
export function tableCard(table, admits = () => true) {
  if (table.rows.length === 0) return card(table.title, nothing(table.footnote ?? "There is nothing."));
  const rows = table.rows.filter((row) => row.some(([text]) => admits(text)));
  if (rows.length === 0) return card(table.title, nothing("Nothing matches."));

  const classOf = (/** @type {number} */ at) => (table.columns[at].numeric ? "number" : "text");
  const body = element("tbody");
  const show = () => {
    const cell = (/** @type {import("./data.js").Cell} */ [text, number], /** @type {number} */ at) =>
      element("td", { class: classOf(at) }, number === null ? text : withMicro(text));
    fill(body, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
  };
  const headings = table.columns.map(({ title, numeric }, at) => {
    const sort = () => {
      const before = headings[at].ariaSort;
      const ascending = before ? before === "descending" : !numeric;
      const key = (/** @type {import("./data.js").Cell[]} */ row) => (numeric ? row[at][1] : row[at][0].toLowerCase());
      rows.sort((a, b) => compareKeys(key(a), key(b), ascending));
      headings.forEach((heading) => heading.removeAttribute("aria-sort"));
      headings[at].ariaSort = ascending ? "ascending" : "descending";
      show();
    };
    return element("th", { class: classOf(at), scope: "col" }, button(title, sort));
  });
  show();
  const whole = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  return card(table.title, div("table", whole), table.footnote && note(table.footnote));
}
