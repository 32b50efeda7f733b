// A list or tree of any length. Only the rows in sight are elements.
import { button } from "./controls.js";
import { fittedName, report, wholeName } from "./data.js";
import { element, fill, nothing, onResize, span } from "./dom.js";
import { format } from "./format.js";
import { state } from "./state.js";
import { compareKeys } from "./table.js";

const ROW_HEIGHT = 26;
const INDENT = 14;
const COLUMN_WIDTH = 82;
const CHARACTER_WIDTH = 7.3;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} help
 * @property {Parameters<typeof format>[1]} unit A percentage also gets a bar.
 * @property {(row: Row) => number | null | undefined} value
 * @property {(row: Row) => number | null | undefined} [key] Sorts more finely than `value`.
 */

/**
 * @template Row
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {{by: string, ascending: boolean}} order It changes when the reader sorts.
 * @property {(compare: (a: Row, b: Row) => number) => Row[]} rows
 * @property {(row: Row) => void} selected
 * @property {(row: Row) => boolean} [isMarked]
 * @property {Branches<Row>} [tree]
 */

/**
 * @template Row
 * @typedef {object} Branches
 * @property {(row: Row) => number} depth
 * @property {(row: Row) => Row | null} parent
 * @property {(row: Row) => boolean | undefined} isOpen Undefined for a leaf.
 * @property {(row: Row, open: boolean, deeply: boolean) => void} setOpen
 */

/** @template {{name: number}} Row */
export class Grid {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Row | undefined} */
  #current;
  #options;
  #head = element("div", { class: "row head", role: "row", "aria-rowindex": 1 });
  #body = element("div", { class: "rows", role: "rowgroup" });

  /** @param {GridOptions<Row>} options */
  constructor(options) {
    this.#options = options;
    const attributes = { class: "grid", id: "grid", tabindex: 0, "aria-label": options.label };
    this.element = element("div", { ...attributes, role: options.tree ? "treegrid" : "grid" }, this.#head, this.#body);
    this.element.style.setProperty("--columns", String(options.columns.length));
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.#body.addEventListener("mousedown", (event) => this.#click(event));
    const columns = [{ title: "name", help: "Sort by name", unit: "id" }, ...options.columns];
    fill(this.#head, ...columns.map((column) => this.#heading(column)));
    onResize(this.element, () => this.#reveal());
    this.refresh();
  }

  /** @param {{title: string, help: string, unit: string}} column */
  #heading({ title, help, unit }) {
    const { order } = this.#options;
    const sort = () => {
      Object.assign(order, { by: title, ascending: order.by === title ? !order.ascending : unit === "id" });
      this.element.scrollTop = 0;
      this.refresh();
    };
    const attributes = { role: "columnheader", class: title === "name" ? "name" : "number" };
    return element("div", attributes, button(title, sort, { title: help }));
  }

  /** Asks for the rows again. */
  refresh() {
    const { columns, order, rows } = this.#options;
    const named = columns.find(({ title }) => title === order.by);
    if (!named && order.by !== "name") Object.assign(order, { by: columns[0].title, ascending: false });
    const column = named ?? columns[0];
    const byName = (/** @type {Row} */ row) => wholeName(row.name).toLowerCase();
    const key = order.by === "name" ? byName : (column.key ?? column.value);
    const usual = columns[0].value;
    this.#rows = rows(
      (a, b) =>
        compareKeys(key(a), key(b), order.ascending) ||
        compareKeys(usual(a), usual(b), false) ||
        compareKeys(wholeName(a.name), wholeName(b.name), true),
    );
    for (const heading of this.#head.children) {
      heading.ariaSort = heading.textContent !== order.by ? null : order.ascending ? "ascending" : "descending";
    }
    this.element.ariaRowCount = String(this.#rows.length + 1);
    this.#body.style.height = `${Math.max(this.#rows.length, 1) * ROW_HEIGHT}px`;
    this.#draw();
  }

  /**
   * Moves the cursor to the first row that passes, if any.
   * @param {(row: Row) => boolean} test
   */
  moveTo(test) {
    const row = this.#rows.find(test);
    if (row) this.#choose(row);
  }

  /**
   * Starts at what the reader selected in another view, or else at the top.
   * @param {(row: Row) => boolean} isSelected
   */
  start(isSelected) {
    const row = state.selection?.isDefault ? undefined : this.#rows.find(isSelected);
    this.moveTo((candidate) => !row || candidate === row);
    if (!row && state.selection) state.selection.isDefault = true;
  }

  /** @param {Row} row */
  #choose(row) {
    this.#current = row;
    this.#options.selected(row);
    this.#reveal();
  }

  #reveal() {
    const top = this.#rows.indexOf(/** @type {Row} */ (this.#current)) * ROW_HEIGHT;
    const room = this.element.clientHeight - this.#head.offsetHeight - ROW_HEIGHT;
    if (top >= 0 && room > 0) this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top - room));
    this.#draw();
  }

  #draw() {
    const first = Math.max(Math.floor(this.element.scrollTop / ROW_HEIGHT) - 10, 0);
    const shown = this.#rows.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 20);
    const nameWidth = this.element.clientWidth - this.#options.columns.length * COLUMN_WIDTH - 50;
    this.element.removeAttribute("aria-activedescendant");
    fill(this.#body, ...shown.map((row, at) => this.#line(row, first + at, nameWidth)));
    if (this.#rows.length === 0) fill(this.#body, nothing("Nothing matches."));
  }

  /**
   * @param {Row} row
   * @param {number} at
   * @param {number} nameWidth
   */
  #line(row, at, nameWidth) {
    const { columns, tree, isMarked } = this.#options;
    const [depth, isOpen] = [tree?.depth(row) ?? 0, tree?.isOpen(row)];
    // Past half the column, deeper rows state their depth in place of a further indent.
    const indent = Math.min(depth * INDENT, Math.max(nameWidth / 2, 0));
    const name = element(
      "div",
      { class: "name", role: "gridcell", title: wholeName(row.name) },
      indent < depth * INDENT && span("depth", String(depth)),
      tree && span(isOpen === undefined ? "twisty" : `twisty ${isOpen ? "open" : "closed"}`),
      span(`swatch ${report.names.roles[row.name]}`),
      span(isMarked?.(row) ? "label marked" : "label", fittedName(row.name, (nameWidth - indent) / CHARACTER_WIDTH)),
    );
    name.style.paddingLeft = `${10 + indent}px`;
    const cells = columns.map(({ unit, value }) => {
      const cell = element("div", { class: "number", role: "gridcell" }, format(value(row), unit));
      if (unit === "percent") cell.style.setProperty("--bar", `${Math.min(value(row) ?? 0, 100)}%`);
      return cell;
    });
    const attributes = { class: "row", role: "row", id: `row-${at}`, "aria-rowindex": at + 2 };
    const states = { "aria-selected": row === this.#current, "aria-expanded": isOpen, "aria-level": tree && depth + 1 };
    const line = element("div", { ...attributes, ...states }, name, ...cells);
    line.style.top = `${at * ROW_HEIGHT}px`;
    if (row === this.#current) this.element.setAttribute("aria-activedescendant", line.id);
    return line;
  }

  /**
   * @param {Row} row
   * @param {boolean} open
   */
  #setOpen(row, open, deeply = false) {
    this.#options.tree?.setOpen(row, open, deeply);
    this.refresh();
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const row = this.#rows[Math.floor((event.clientY - this.#body.getBoundingClientRect().top) / ROW_HEIGHT)];
    if (!row) return;
    const isToggle = event.detail === 2 || (event.target instanceof Element && event.target.matches(".twisty"));
    // The row is about to be replaced, which would lose the focus that the browser gives it.
    event.preventDefault();
    this.element.focus();
    this.#choose(row);
    if (isToggle) this.#setOpen(row, !this.#options.tree?.isOpen(row), event.altKey);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.target !== this.element || event.altKey || event.ctrlKey || event.metaKey) return;
    const { tree } = this.#options;
    const at = this.#rows.indexOf(/** @type {Row} */ (this.#current));
    const [row, page] = [this.#rows[at], Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2];
    const isOpen = row && tree?.isOpen(row);
    const go = (/** @type {number} */ to) => {
      const target = this.#rows[Math.min(Math.max(to, 0), this.#rows.length - 1)];
      if (target) this.#choose(target);
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      PageDown: () => go(at + page),
      PageUp: () => go(at - page),
      Home: () => go(0),
      End: () => go(Infinity),
      Enter: () => (isOpen === undefined ? go(at) : this.#setOpen(row, !isOpen)),
      ArrowRight: tree && row && (() => (isOpen === false ? this.#setOpen(row, true) : go(isOpen ? at + 1 : at))),
      ArrowLeft: tree && row && (() => (isOpen ? this.#setOpen(row, false) : this.#choose(tree.parent(row) ?? row))),
      "*": tree && row && (() => this.#setOpen(row, true, true)),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
