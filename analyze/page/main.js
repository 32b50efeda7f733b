// The frame around the views: heading, tabs, metric, theme and keys.
import { tooltip } from "./chart.js";
import { button, clearSearch } from "./controls.js";
import { report } from "./data.js";
import { details } from "./details.js";
import { div, element, facts, fill, span } from "./dom.js";
import { flameView } from "./flame-view.js";
import { withMicro } from "./format.js";
import { heatView } from "./heat-view.js";
import { matrixView } from "./matrix-view.js";
import { messagesView } from "./messages-view.js";
import { metadataView } from "./metadata-view.js";
import { listen, select, state } from "./state.js";
import { summaryView } from "./summary-view.js";
import { timersView } from "./timers-view.js";
import { treeView } from "./tree-view.js";

/** @type {[id: string, title: string, make: () => import("./dom.js").View][]} */
const VIEWS = [
  ["summary", "Summary", summaryView],
  ["timers", "Timers", timersView],
  ["tree", "Call tree", treeView],
  ["flame", "Flame graph", flameView],
  ["heat", "Heat map", heatView],
  ["matrix", "Matrix", matrixView],
  ["messages", "Messages", messagesView],
  ["metadata", "Metadata", metadataView],
];

/** @type {[string, string][]} */
const KEYS = [
  ["1 to 8", "Go to a view"],
  ["/", "Search; Enter goes on to what it found"],
  ["m", "Next metric"],
  ["t", "Light or dark"],
  ["Tab", "Next control, table or chart"],
  ["Arrows", "Move in a table or chart; open and close in the tree"],
  ["*", "Open all below a row of the tree"],
  ["Enter", "Zoom in on a frame, or show a timer's details"],
  ["Backspace", "Zoom out of the flame graph"],
  ["Escape", "Close the details, then clear the search"],
];

const toolbar = div("toolbar");
const main = element("main", { role: "tabpanel" });
const panel = element("aside", { "aria-label": "Details" });
const tabs = VIEWS.map(([id, title]) => button(title, () => goTo(id), { role: "tab", id: `tab-${id}` }));
const metricSwitch = element(
  "select",
  { id: "metric" },
  ...report.run.metrics.map(({ name }) => element("option", {}, name)),
);
const help = element(
  "dialog",
  { "aria-label": "Keys" },
  element("h2", {}, "Keys"),
  facts(KEYS),
  button("Close", () => help.close()),
);
/** @type {import("./dom.js").View | undefined} */
let view;
let shownView = -1;

const chosenView = () =>
  Math.max(
    VIEWS.findIndex(([id]) => `#${id}` === location.hash),
    0,
  );

function showDetails() {
  fill(panel, ...(view?.details && state.selection ? details(state.selection, view.details) : []));
}

function showView() {
  const [focused, before] = [document.activeElement, shownView];
  shownView = chosenView();
  tabs.forEach((tab, at) =>
    Object.assign(tab, { ariaSelected: String(at === shownView), tabIndex: at === shownView ? 0 : -1 }),
  );
  main.setAttribute("aria-labelledby", tabs[shownView].id);
  view = undefined;
  view = VIEWS[shownView][2]();
  fill(toolbar, ...view.tools);
  fill(main, view.body);
  if (before !== shownView) main.scrollTop = 0;
  fill(tooltip);
  showDetails();
  // The keyboard stays on the control that caused this, or on what took its place.
  if (focused && !focused.isConnected) (document.getElementById(focused.id) ?? tabs[shownView]).focus();
}

/** @param {string} id */
function goTo(id) {
  location.hash = id;
  showView();
}

/** @param {number} at */
function setMetric(at) {
  metricSwitch.selectedIndex = state.metric = at % report.run.metrics.length;
  showView();
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  showView();
}

const switchTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");

/** @param {KeyboardEvent} event */
function pressTab(event) {
  const to = { ArrowLeft: shownView - 1, ArrowRight: shownView + 1, Home: 0, End: -1 }[event.key];
  if (to === undefined || event.altKey) return;
  const at = (to + VIEWS.length) % VIEWS.length;
  goTo(VIEWS[at][0]);
  tabs[at].focus();
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || help.open) return;
  const { key } = event;
  const search = document.getElementById("search");
  const numbered = /^[1-9]$/.test(key) && VIEWS[Number(key) - 1];
  /** @type {Record<string, (() => void) | undefined>} */
  const actions =
    event.target === search
      ? { Enter: view?.focus, ArrowDown: view?.focus }
      : {
          "/": () => search?.focus(),
          "?": () => help.showModal(),
          m: () => setMetric(state.metric + 1),
          t: switchTheme,
          Escape: () => (panel.hasChildNodes() ? select(null) : clearSearch()),
          ...(numbered && { [key]: () => (goTo(numbered[0]), tabs[shownView].focus(), view?.focus?.()) }),
        };
  const action = actions[key];
  if (!action) return;
  event.preventDefault();
  action();
}

function header() {
  const command = report.run.facts.find(([label]) => label === "Command")?.[1] ?? report.run.input;
  const others = report.run.facts.filter(([label]) => !["Command", "Metrics"].includes(label));
  document.title = `${command} – rankprof`;
  const list = element("div", { role: "tablist", "aria-label": "Views" }, ...tabs);
  list.addEventListener("keydown", pressTab);
  metricSwitch.selectedIndex = state.metric;
  metricSwitch.addEventListener("change", () => setMetric(metricSwitch.selectedIndex));
  const switches = div(
    "switches",
    element("label", {}, "Metric", metricSwitch),
    button("Theme", switchTheme),
    button("Keys", () => help.showModal()),
  );
  const title = div("title", span("brand", "rankprof"), element("h1", { title: command }, command));
  return element(
    "header",
    {},
    title,
    facts(others.map(([label, value]) => [label, withMicro(value)])),
    element("nav", {}, list, switches),
  );
}

fill(document.body, header(), toolbar, main, panel, tooltip, help);
listen("view", showView);
listen("search", () => view?.search?.());
listen("selection", showDetails);
addEventListener("hashchange", () => chosenView() !== shownView && showView());
addEventListener("keydown", pressAnywhere);
const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.addEventListener("change", () => setTheme(darkness.matches));
setTheme(darkness.matches);
