// A timer's charts: by rank, as a histogram over ranks, and its single calls.
import { barSpan, bottomAxis, plotArea, rankTicks, rankTitle, roundStep, valueAxis } from "./axes.js";
import { cells, chart, paint } from "./chart.js";
import { themed } from "./colours.js";
import { binName, numberAt, report } from "./data.js";
import { counted, format, formatTick } from "./format.js";

const SPREAD_HEIGHT = 150;

/**
 * The lines that describe one bin.
 * @param {import("./data.js").Series} series
 * @param {number} bin
 * @param {import("./data.js").Unit} unit
 */
export function binLines(series, bin, unit) {
  const { axis } = report.ranks;
  const max = format(series.max[bin], unit);
  if (series.max[bin] === null) return [`${binName(axis, bin)}: no value`];
  if (axis.width === 1) return [`${binName(axis, bin)}: ${max}`];
  const worst = numberAt(axis, bin * axis.width) + (series.worst[bin] ?? 0);
  const [mean, min] = [series.mean, series.min].map((values) => format(values[bin], unit));
  return [binName(axis, bin), `max ${max} on ${axis.noun} ${worst}`, `mean ${mean}, min ${min}`];
}

/** @param {(number | null)[]} values */
export const largestAt = (values) => Math.max(values.indexOf(Math.max(...values.filter((value) => value !== null))), 0);

/**
 * @param {import("./data.js").Series} series
 * @param {import("./data.js").Unit} unit
 * @param {string} role
 */
export function byRankChart(series, unit, role) {
  const { axis } = report.ranks;
  return chart(`By ${axis.noun}`, SPREAD_HEIGHT, (pen, width, height) => {
    const area = plotArea(width, height);
    const y = valueAxis(pen, area, [...series.max, ...series.min], unit);
    const [strong, soft, ink] = [role, `${role}-soft`, "text"].map(themed);
    series.max.forEach((max, bin) => {
      if (max === null) return;
      const place = barSpan(area, bin, series.max.length);
      const between = (/** @type {number} */ a, /** @type {number} */ b) => ({
        ...place,
        y: Math.min(y(a), y(b)),
        height: Math.abs(y(a) - y(b)),
      });
      if (axis.width === 1) return paint(pen, strong, between(0, max));
      const [min, mean] = [series.min[bin] ?? max, series.mean[bin] ?? max];
      paint(pen, `${soft}70`, between(0, min));
      paint(pen, strong, { ...between(min, max), width: Math.max(place.width, 2) });
      paint(pen, ink, between(mean, mean));
    });
    bottomAxis(pen, area, rankTicks(axis, area.width), rankTitle(axis));
    const first = [largestAt(series.max), 0];
    return { ...cells(area, series.max.length), first, describe: ([bin]) => binLines(series, bin, unit) };
  }).frame;
}

/**
 * Bars of which even the smallest can be seen.
 * @param {object} options
 * @param {string} options.title Of the axis.
 * @param {string} [options.label] Of the chart.
 * @param {number[]} options.values
 * @param {import("./data.js").Unit} [options.unit]
 * @param {string} options.role
 * @param {number} [options.height]
 * @param {(pixels: number) => [number, string][]} options.ticks
 * @param {(bar: number) => string[]} options.describe
 */
export function barChart({
  title,
  label = title,
  values,
  unit = "count",
  role,
  height = SPREAD_HEIGHT,
  ticks,
  describe,
}) {
  return chart(label, height, (pen, width) => {
    const area = plotArea(width, height);
    const y = valueAxis(pen, area, values, unit);
    values.forEach((value, bar) => {
      const tall = Math.max(y(0) - y(value), 2);
      if (value > 0) paint(pen, themed(role), { ...barSpan(area, bar, values.length), y: y(0) - tall, height: tall });
    });
    bottomAxis(pen, area, ticks(area.width), title);
    return { ...cells(area, values.length), first: [largestAt(values), 0], describe: ([bar]) => describe(bar) };
  }).frame;
}

/**
 * @param {number} low
 * @param {number} high
 * @param {import("./data.js").Unit} unit
 * @param {number} pixels
 * @returns {[number, string][]}
 */
function linearTicks(low, high, unit, pixels) {
  if (high === low) return [[0.5, format(low, unit)]];
  // Three digits cannot tell closer ticks apart.
  const least = Math.max(((high - low) * 70) / Math.max(pixels, 140), Math.abs(high) / 500, unit === "count" ? 1 : 0);
  const step = roundStep(least);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
  return (values.length > 1 ? values : [low, high]).map((value) => [
    (value - low) / (high - low),
    formatTick(value, unit),
  ]);
}

/**
 * @param {import("./data.js").Series} series
 * @param {import("./data.js").Unit} unit
 * @param {string} role
 * @param {string} title
 */
export function histogramChart({ range: [low, high], bars }, unit, role, title) {
  const edge = (/** @type {number} */ bar) => format(low + ((high - low) * bar) / bars.length, unit);
  return barChart({
    title,
    values: bars,
    role,
    ticks: (pixels) => linearTicks(low, high, unit, pixels),
    describe: (bar) => [
      high === low ? edge(0) : `${edge(bar)} to ${edge(bar + 1)}`,
      counted(bars[bar], report.ranks.axis.noun),
    ],
  });
}

/**
 * @param {import("./data.js").SingleCalls} calls
 * @param {string} role
 */
export function callsChart({ from, to, bars, count }, role) {
  const decades = Math.log10(to / from);
  const edge = (/** @type {number} */ bar) => format(from * 10 ** ((decades * bar) / bars.length), "time");
  const powers = Array.from({ length: Math.ceil(decades) + 1 }, (_, at) => 10 ** (Math.floor(Math.log10(from)) + at));
  const round = powers.flatMap((power) => (decades > 2.5 ? [power] : [power, 2 * power, 5 * power]));
  const inside = round.filter((time) => time >= from && time <= to);
  return barChart({
    title: "wall time of one call, log scale",
    values: bars,
    role,
    ticks: () =>
      (inside.length > 1 ? inside : [from, to]).map((time) => [
        Math.log10(time / from) / decades,
        formatTick(time, "time"),
      ]),
    describe: (bar) => [
      `${edge(bar)} to ${edge(bar + 1)}`,
      `${counted(bars[bar], "call")}, ${format((100 * bars[bar]) / count, "percent")}`,
    ],
  });
}
