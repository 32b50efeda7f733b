// The communication matrix.
import { axisText, bottomAxis, rankTicks, rankTitle } from "./axes.js";
import { cells, chart, paint } from "./chart.js";
import { colourScale, scaleLegend, themed } from "./colours.js";
import { choice } from "./controls.js";
import { binCount, binName, report, withoutRanks } from "./data.js";
import { card, div, nothing } from "./dom.js";
import { format } from "./format.js";
import { tableCard } from "./table.js";

const LISTED_PAIRS = 20;
export const WHOLE_RUN_ONLY = "Messages are recorded for the whole run. Leave out --under to see them.";

/** @type {Record<"bytes" | "messages" | "size" | "heaviest", [string, import("./data.js").Unit, (cell: number[]) => number]>} */
const MEASURES = {
  bytes: ["Bytes", "bytes", (cell) => cell[3]],
  messages: ["Messages", "count", (cell) => cell[2]],
  size: ["Mean size", "bytes", (cell) => cell[3] / cell[2]],
  heaviest: ["Heaviest pair", "bytes", (cell) => cell[6]],
};

/** @type {{measure: keyof MEASURES}} */
const matrixChoice = { measure: "bytes" };

/** The colour's fraction for a value, on a log scale where values differ widely, and the legend. */
function matrixScale() {
  const [title, unit, measure] = MEASURES[matrixChoice.measure];
  const values = report.ranks.matrix.cells.map(measure).filter((value) => value > 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const low = values.reduce((a, b) => Math.min(a, b), high);
  const isLog = high > 100 * low;
  const labels = (isLog ? [low, Math.sqrt(low * high), high] : [0, high / 2, high]).map((value) => format(value, unit));
  return {
    fraction: (/** @type {number[]} */ cell) =>
      isLog ? Math.log(measure(cell) / low) / Math.log(high / low) : measure(cell) / high,
    legend: scaleLegend("sequential", isLog ? `${title}, log scale` : title, labels),
  };
}

/**
 * @param {number} receivers
 * @param {number} senders
 * @param {number[] | undefined} cell
 */
function cellLines(receivers, senders, cell) {
  const { axis } = report.ranks.matrix;
  const heading = `${binName(axis, senders)} to ${binName(axis, receivers)}`;
  if (!cell) return [heading, "nothing"];
  const [, , messages, bytes, sender, receiver, most] = cell;
  return [
    heading,
    `${format(bytes, "bytes")} in ${format(messages, "count")} message${messages === 1 ? "" : "s"}`,
    axis.width > 1 && `most from rank ${sender} to rank ${receiver}: ${format(most, "bytes")}`,
  ];
}

/** @param {(cell: number[]) => number} fraction */
function matrixChart(fraction) {
  const { axis, cells: filled } = report.ranks.matrix;
  const [bins, colour] = [binCount(axis), colourScale("sequential")];
  const byPlace = new Map(filled.map((cell) => [cell[0] * bins + cell[1], cell]));
  const side = (/** @type {number} */ width) =>
    Math.min(width - 80, Math.max(innerHeight - 290, 300), 120 * bins + 120);
  return chart(
    "Communication matrix",
    (width) => side(width) + 42,
    (pen, width) => {
      const area = { x: Math.max((width - side(width)) / 2, 66), y: 6, width: side(width), height: side(width) };
      const [scene, ticks] = [cells(area, bins, bins), rankTicks(axis, area.width)];
      paint(pen, themed("ground"), area);
      for (const cell of filled) {
        const box = scene.box([cell[1], cell[0]]);
        const gap = area.width / bins > 12 ? 1 : 0;
        if (box) paint(pen, colour(fraction(cell)), { ...box, width: box.width - gap, height: box.height - gap });
      }
      bottomAxis(pen, area, ticks, `receiving ${rankTitle(axis)}`);
      for (const [at, label] of ticks) axisText(pen, label, area.x - 6, area.y + at * area.height, "right");
      pen.rotate(-Math.PI / 2);
      axisText(pen, "sending rank", -area.y - area.height / 2, area.x - 22 - 7 * String(axis.length).length, "center");
      const [row, column] = filled.reduce((a, b) => (fraction(b) > fraction(a) ? b : a));
      return {
        ...scene,
        first: [column, row],
        describe: ([to, from]) => cellLines(to, from, byPlace.get(from * bins + to)),
      };
    },
  ).frame;
}

function heaviestPairs() {
  const { axis, cells: filled } = report.ranks.matrix;
  const pairs = filled.map(([row, column, messages, bytes, ...heaviest]) =>
    axis.width > 1 ? heaviest : [row, column, bytes, messages],
  );
  const units = /** @type {const} */ (["id", "id", "bytes", "count"]);
  const listed = pairs.sort((a, b) => b[2] - a[2]).slice(0, LISTED_PAIRS);
  return tableCard({
    title: axis.width > 1 ? "The heaviest pairs, at most one from each cell" : "The heaviest pairs",
    columns: ["sender", "receiver", "bytes", "messages"]
      .slice(0, listed[0].length)
      .map((title) => ({ title, numeric: true })),
    rows: listed.map((pair) => pair.map((value, at) => [format(value, units[at]), value])),
    footnote: pairs.length > listed.length ? "analyze view --show matrix --all has every pair." : null,
  });
}

/** @returns {import("./dom.js").View} */
export function matrixView() {
  const { axis, cells: filled } = report.ranks.matrix;
  if (filled.length === 0) {
    const none = "The profile has no messages between pairs of ranks. TAU_COMM_MATRIX=1 records them.";
    return { tools: [], body: nothing(withoutRanks ?? (report.run.isSubtree ? WHOLE_RUN_ONLY : none)) };
  }
  const measures = /** @type {(keyof MEASURES)[]} */ (Object.keys(MEASURES)).filter(
    (key) => key !== "heaviest" || axis.width > 1,
  );
  const { fraction, legend } = matrixScale();
  return {
    tools: [
      choice(
        "Measure",
        matrixChoice,
        "measure",
        measures.map((key) => [key, MEASURES[key][0]]),
      ),
      div("count", legend),
    ],
    body: div("cards beside", card("Messages, puts and gets between ranks", matrixChart(fraction)), heaviestPairs()),
  };
}
