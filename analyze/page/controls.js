// The buttons and the search box of the toolbar.
import { element } from "./dom.js";
import { announce, state } from "./state.js";

/**
 * @param {string} label
 * @param {() => void} pressed
 * @param {Record<string, string>} attributes
 */
export function button(label, pressed, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", pressed);
  return made;
}

/**
 * Radio buttons that set one property of an object and redraw the view.
 * @template {object} Owner
 * @template {keyof Owner & string} Key
 * @param {string} label
 * @param {Owner} owner
 * @param {Key} key
 * @param {[Owner[Key], string][]} options
 */
export function choice(label, owner, key, options) {
  const items = options.map(([value, title]) => {
    const input = element("input", { type: "radio", name: key, id: `${key}-${value}` });
    input.checked = owner[key] === value;
    input.addEventListener("change", () => {
      owner[key] = value;
      announce("view");
    });
    return element("label", {}, input, title);
  });
  return element("div", { class: "choice", role: "radiogroup", "aria-label": label }, ...items);
}

export function quantityChoice() {
  return choice("Quantity", state, "quantity", [
    ["exclusive", "Exclusive"],
    ["inclusive", "Inclusive"],
    ["calls", "Calls"],
  ]);
}

export function searchBox() {
  const attributes = { type: "search", id: "search", placeholder: "Search  /", "aria-label": "Search" };
  const input = element("input", { ...attributes, autocomplete: "off", spellcheck: false });
  input.value = state.search;
  input.addEventListener("input", () => {
    state.search = input.value;
    announce("search");
  });
  return input;
}

export function clearSearch() {
  const input = document.getElementById("search");
  if (!(input instanceof HTMLInputElement) || input.value === "") return;
  input.value = "";
  input.dispatchEvent(new Event("input"));
}
