// The heat map of ranks and timers.
import { bottomAxis, rankTicks, rankTitle } from "./axes.js";
import { cells, chart, clipped, paint } from "./chart.js";
import { colourScale, scaleLegend, themed } from "./colours.js";
import { choice, quantityChoice, searchBox } from "./controls.js";
import { binCount, fittedName, report, withoutRanks } from "./data.js";
import { div, fill, note, nothing } from "./dom.js";
import { format } from "./format.js";
import { binLines, largestAt } from "./spread-charts.js";
import { nameTest, quantityAt, quantityName, quantityUnit, select, state } from "./state.js";
import { spreadPart } from "./timers-view.js";

const HEAT_ROWS = 60;
const HEAT_ROW_HEIGHT = 20;
/** The distance from a timer's mean at which the colour is strongest. */
const FULL_DEVIATION = 0.5;

/** @type {{colouring: "deviation" | "value"}} */
const heat = { colouring: "deviation" };

function heatRows() {
  const isNamed = nameTest();
  const entries = report.timers.entries.filter(({ kind, name }) => kind === "timer" && isNamed(name));
  // By their sums, a timer that is large on one rank of thousands would come last.
  entries.sort((a, b) => (spreadPart(b, "max") ?? 0) - (spreadPart(a, "max") ?? 0));
  return entries.flatMap((entry) => {
    const series = report.ranks.series[entry.id]?.[quantityAt()];
    return series ? [{ entry, series, mean: spreadPart(entry, "mean") ?? 0 }] : [];
  });
}

/**
 * A bin's max, unless its min stands out far more from the mean.
 * @param {number} max
 * @param {number} min
 * @param {number} mean
 */
const telling = (max, min, mean) => (heat.colouring === "deviation" && mean - min > 2 * (max - mean) ? min : max);

/**
 * @param {ReturnType<typeof heatRows>} rows
 * @param {number} highest
 */
function heatChart(rows, highest) {
  const { axis } = report.ranks;
  const colour = colourScale(heat.colouring === "value" ? "sequential" : "diverging");
  const fraction = (/** @type {number} */ value, /** @type {number} */ mean) =>
    heat.colouring === "value" ? value / highest : 0.5 + (mean ? value / mean - 1 : 0) / (2 * FULL_DEVIATION);
  return chart("Heat map", rows.length * HEAT_ROW_HEIGHT + 56, (pen, width) => {
    const left = Math.min(
      width * 0.3,
      16 + 7.3 * Math.max(...rows.map(({ entry }) => fittedName(entry.name, 48).length)),
    );
    const area = { x: left, y: 20, width: width - left - 72, height: rows.length * HEAT_ROW_HEIGHT };
    const [scene, ticks] = [cells(area, binCount(axis), rows.length), rankTicks(axis, area.width)];
    bottomAxis(pen, area, ticks, rankTitle(axis));
    // The bottom of a long map is out of sight.
    for (const [at, label] of ticks) pen.fillText(label, area.x + at * area.width, 10);
    Object.assign(pen, { textAlign: "right" }).fillText("mean", width - 4, 10);
    pen.font = `12px ${themed("mono")}`;
    const [ink, line, characters] = [themed("text"), themed("muted"), (left - 10) / pen.measureText("m").width];
    rows.forEach(({ entry, series, mean }, row) => {
      series.max.forEach((value, bin) => {
        const box = scene.box([bin, row]);
        if (!box) return;
        if (value === null) paint(pen, line, { ...box, y: box.y + box.height / 2 - 1, height: 1 });
        else
          paint(pen, colour(fraction(telling(value, series.min[bin] ?? value, mean), mean)), {
            ...box,
            width: box.width - (box.width > 12 ? 1 : 0),
            height: box.height - 1,
          });
      });
      const middle = area.y + (row + 0.5) * HEAT_ROW_HEIGHT;
      pen.fillStyle = ink;
      pen.fillText(clipped(pen, fittedName(entry.name, characters), left - 10), left - 8, middle);
      pen.fillText(format(mean, quantityUnit()), width - 4, middle);
    });
    return {
      ...scene,
      first: [largestAt(rows[0].series.max), 0],
      describe: ([bin, row]) => [
        fittedName(rows[row].entry.name, 200),
        ...binLines(rows[row].series, bin, quantityUnit()),
      ],
      activate: ([, row]) => select({ name: rows[row].entry.name, entry: rows[row].entry }),
    };
  }).frame;
}

/** @returns {import("./dom.js").View} */
export function heatView() {
  if (withoutRanks) return { tools: [], body: nothing(withoutRanks) };
  const { axis } = report.ranks;
  const [body, legend] = [div("fixed"), div("count")];

  function search() {
    const all = heatRows();
    const rows = all.slice(0, HEAT_ROWS);
    if (rows.length === 0) return void fill(body, nothing(`No timer that matches has a value of ${quantityName()}.`));
    const highest = Math.max(...rows.map(({ series }) => series.range[1]));
    const limit = `${100 * FULL_DEVIATION}%`;
    const values = [0, highest / 2, highest].map((value) => format(value, quantityUnit()));
    fill(
      legend,
      heat.colouring === "value"
        ? scaleLegend("sequential", "", values)
        : scaleLegend("diverging", "", [`−${limit}`, "mean", `+${limit}`]),
    );
    const remarks = [
      `Timers by their largest ${quantityName()}${all.length > rows.length ? `: the first ${rows.length} of ${all.length}; search for others` : ""}.`,
      axis.width > 1 &&
        `A cell has the largest value of its ${axis.width} ${axis.noun}s${heat.colouring === "value" ? "" : ", or the smallest if that stands out"}.`,
      rows.some(({ series }) => series.max.includes(null)) && "A line marks where there is no value.",
    ];
    fill(body, note(remarks.filter(Boolean).join(" ")), div("flame", heatChart(rows, highest)));
  }
  search();
  const colouring = choice("Colour", heat, "colouring", [
    ["deviation", "Against its mean"],
    ["value", "By value"],
  ]);
  const focus = () => body.querySelector("canvas")?.parentElement?.focus();
  return { tools: [searchBox(), quantityChoice(), colouring, legend], body, search, focus, details: state.quantity };
}
