// Builds elements. Strings only ever become text.

/**
 * @typedef {Node | string | null | false | undefined} Child
 *
 * @typedef {object} View
 * @property {Child[]} tools What the bar above it holds.
 * @property {HTMLElement} body
 * @property {() => void} [search] Applies the search again.
 * @property {() => void} [focus] Takes the keyboard from the search box.
 * @property {import("./state.js").Quantity} [details] What the panel below shows of the selected timer.
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) made.setAttribute(name, String(value));
  }
  return fill(made, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return parent;
}

/**
 * @param {string} classes
 * @param {Child[]} children
 */
export const div = (classes, ...children) => element("div", { class: classes }, ...children);

/**
 * @param {string} classes
 * @param {Child[]} children
 */
export const span = (classes, ...children) => element("span", { class: classes }, ...children);

/** @param {Child[]} children */
export const note = (...children) => element("p", { class: "note" }, ...children);

/**
 * Text in which `commands` are set as code.
 * @param {string} text
 */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));

/**
 * Stands in for a view that has no data.
 * @param {string} why
 */
export const nothing = (why) => element("p", { class: "nothing" }, ...withCode(why));

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) =>
  element("section", { class: "card" }, element("h2", {}, title), ...children);

/** @param {string} colour */
export function swatch(colour) {
  const made = span("swatch");
  made.style.background = colour;
  return made;
}

/**
 * Labels and values. Those without a value are left out.
 * @param {[string, string | null][]} pairs
 */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null && value !== "-");
  const items = known.map(([label, value]) => div("", element("dt", {}, label), element("dd", {}, value)));
  return element("dl", { class: "facts" }, ...items);
}

/**
 * Calls back when an element has a new size, and stops once it has left the page.
 * @param {HTMLElement} watched
 * @param {() => void} resized
 */
export function onResize(watched, resized) {
  const observer = new ResizeObserver(() =>
    watched.isConnected ? requestAnimationFrame(resized) : observer.disconnect(),
  );
  observer.observe(watched);
}
