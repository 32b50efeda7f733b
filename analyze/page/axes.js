// Ticks, labels and grid lines.
import { paint } from "./chart.js";
import { themed } from "./colours.js";
import { binCount, numberAt } from "./data.js";
import { formatTick } from "./format.js";

/**
 * What is left of a canvas for the marks.
 * @param {number} width
 * @param {number} height
 */
export const plotArea = (width, height) => ({ x: 54, y: 8, width: width - 54 - 14, height: height - 8 - 34 });

/**
 * 1, 2 or 5 times a power of ten, and at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {import("./chart.js").Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {CanvasTextAlign} align
 */
export function axisText(pen, text, x, y, align) {
  Object.assign(pen, { fillStyle: themed("muted"), textAlign: align });
  pen.fillText(text, x, y);
}

/**
 * Draws a vertical axis that includes 0, and gives the function from a value to its height.
 * @param {import("./chart.js").Pen} pen
 * @param {import("./chart.js").Box} area
 * @param {(number | null)[]} values
 * @param {import("./data.js").Unit} unit
 */
export function valueAxis(pen, area, values, unit) {
  const known = values.filter((value) => value !== null);
  const low = Math.min(0, ...known);
  const high = Math.max(0, ...known) * 1.04 || (low < 0 ? 0 : 1);
  const least = (high - low) / Math.max(area.height / 30, 2);
  const step = roundStep(unit === "count" && known.every(Number.isInteger) ? Math.max(least, 1) : least);
  const y = (/** @type {number} */ value) => area.y + (area.height * (high - value)) / (high - low);
  for (let tick = Math.ceil(low / step); tick * step <= high; tick++) {
    paint(pen, themed(tick === 0 ? "muted" : "line"), { ...area, y: y(tick * step), height: 1 });
    axisText(pen, formatTick(tick * step, unit), area.x - 6, y(tick * step), "right");
  }
  return y;
}

/**
 * @param {import("./chart.js").Pen} pen
 * @param {import("./chart.js").Box} area
 * @param {[fraction: number, label: string][]} ticks Those that would touch the one before are left out.
 * @param {string} title
 */
export function bottomAxis(pen, area, ticks, title) {
  const bottom = area.y + area.height;
  let free = -Infinity;
  for (const [fraction, label] of ticks) {
    const [x, half] = [area.x + fraction * area.width, pen.measureText(label).width / 2];
    const centre = Math.min(x, pen.canvas.width / devicePixelRatio - half);
    if (centre - half < free) continue;
    free = centre + half + 8;
    paint(pen, themed("muted"), { x, y: bottom, width: 1, height: 4 });
    axisText(pen, label, centre, bottom + 12, "center");
  }
  axisText(pen, title, area.x + area.width / 2, bottom + 27, "center");
}

/**
 * Ticks at powers of two, as the bins are.
 * @param {import("./data.js").Axis} axis
 * @param {number} pixels
 * @returns {[number, string][]}
 */
export function rankTicks(axis, pixels) {
  const spacing = 16 + 8 * String(axis.length).length;
  const step = 2 ** Math.max(Math.ceil(Math.log2((axis.length * spacing) / Math.max(pixels, spacing))), 0);
  const places = Array.from({ length: Math.ceil(axis.length / step) }, (_, at) => at * step);
  return places.map((place) => [(place + 0.5) / (binCount(axis) * axis.width), String(numberAt(axis, place))]);
}

/** @param {import("./data.js").Axis} axis */
export const rankTitle = (axis) => (axis.width > 1 ? `${axis.noun}, in bins of ${axis.width}` : axis.noun);

/**
 * The part of a column that its bar fills.
 * @param {import("./chart.js").Box} area
 * @param {number} column
 * @param {number} columns
 */
export function barSpan(area, column, columns) {
  const slot = area.width / columns;
  const width = slot < 5 ? slot : Math.min(slot - Math.max(slot * 0.14, 1), 110);
  return { x: area.x + column * slot + (slot - width) / 2, width };
}
