// The verdict. Its sentences come from analyze/src/verdict, as the terminal's do.
import { themed } from "./colours.js";
import { button } from "./controls.js";
import { report, wholeName } from "./data.js";
import { div, element, note, span, swatch, withCode } from "./dom.js";
import { format, withMicro } from "./format.js";

/**
 * @typedef {{name: string, time: number | null, percent: number}} Share
 * @typedef {{title: string, parts: Share[], outside_text: string | null}} TimeSplit
 * @typedef {{parallel: number, load_balance: number | null, communication: number | null, text: string}} Efficiency
 * @typedef {{title: string, estimate: string, evidence: string, next_step: string, timer: string | null}} Finding
 *
 * @typedef {object} Verdict
 * @property {string} summary
 * @property {TimeSplit | null} time
 * @property {Efficiency | null} efficiency
 * @property {Finding[]} findings
 * @property {{text: string | null}} hot
 * @property {string} trust
 */

/** These parts each keep one of the colours in `--parts`. */
const WARM_PARTS = ["point-to-point", "collectives", "one-sided", "I/O", "other MPI"];

/** @param {string} text */
const sentences = (text) => withCode(withMicro(text));

/** @param {TimeSplit} split */
function timeSplit({ title, parts, outside_text }) {
  const warm = themed("parts").split(/,\s*/);
  const colourOf = (/** @type {Share} */ { name }) =>
    warm[WARM_PARTS.indexOf(name)] ?? themed(name === "compute" ? "code" : "label");
  const pieces = parts.map((part) => {
    const piece = element("span", { title: part.name });
    Object.assign(piece.style, { background: colourOf(part), flexGrow: part.percent });
    return piece;
  });
  const items = parts.map((part) =>
    element(
      "li",
      {},
      swatch(colourOf(part)),
      part.name,
      element("b", {}, format(part.percent, "percent")),
      span("note", format(part.time, "time")),
    ),
  );
  const remark = outside_text && note(...sentences(outside_text));
  return div("split", element("h3", {}, title), div("split-bar", ...pieces), element("ul", {}, ...items), remark);
}

/** @param {Efficiency} efficiency */
function efficiencies({ parallel, load_balance, communication, text }) {
  const figures = Object.entries({ "parallel efficiency": parallel, "load balance": load_balance, communication }).map(
    ([name, percent]) => {
      if (percent === null) return null;
      const gauge = div("gauge", element("b", {}, format(percent, "percent")), name);
      gauge.style.setProperty("--bar", `${Math.min(percent, 100)}%`);
      return gauge;
    },
  );
  return element("div", { class: "gauges", title: text }, ...figures);
}

/** @param {[string, string | null][]} pairs */
function labelled(pairs) {
  const items = pairs.flatMap(([label, text]) =>
    text ? [element("dt", {}, label), element("dd", {}, ...sentences(text))] : [],
  );
  return element("dl", { class: "labelled" }, ...items);
}

/**
 * @param {Finding} finding
 * @param {(entry: import("./data.js").Entry) => void} open
 */
function findingItem({ title, estimate, evidence, next_step, timer }, open) {
  const entry = report.timers.entries.find(({ kind, name }) => kind === "timer" && wholeName(name) === timer);
  const heading = div(
    "finding-heading",
    element("h3", {}, ...sentences(title)),
    span("", withMicro(estimate)),
    entry && button("Show timer", () => open(entry)),
  );
  return element(
    "li",
    {},
    heading,
    labelled([
      ["Evidence", evidence],
      ["Next step", next_step],
    ]),
  );
}

/** @param {(entry: import("./data.js").Entry) => void} open Shows a timer that a finding is about. */
export function verdictCard(open) {
  const { summary, time, efficiency, findings, hot, trust } = report.verdict;
  return element(
    "section",
    { class: "card verdict" },
    element("h2", {}, ...sentences(time ? summary : `Verdict: ${summary.replace(/^None/, "none")}`)),
    time && div("overview", timeSplit(time), efficiency && efficiencies(efficiency)),
    findings.length > 0 &&
      element("ol", { class: "findings" }, ...findings.map((finding) => findingItem(finding, open))),
    labelled([
      ["Hot code", hot.text],
      ["Trust", trust],
    ]),
  );
}
