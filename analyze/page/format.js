// Numbers as the terminal writes them: `Unit::format` in analyze/src/output/cell.rs.

const TIMES = [" ns", " µs", " ms", " s"];
const SIZES = [" B", " kB", " MB", " GB", " TB", " PB"];
const COUNTS = ["", " k", " M", " G", " T", " P"];

/**
 * `toFixed` rounds an exact half up, where Rust rounds it to the even digit.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const half = /^(.*[02468])\.?50{24}$/.exec(value.toFixed(decimals + 25));
  return half ? half[1] : value.toFixed(decimals);
}

/**
 * @param {number} value
 * @param {string[]} suffixes They go up by factors of 1000.
 */
function scaled(value, suffixes) {
  let [rest, step] = [value, 0];
  while (Math.abs(rest) >= 999.5 && step + 1 < suffixes.length) [rest, step] = [rest / 1e3, step + 1];
  const size = Math.abs(rest);
  if (size < 0.0001 || size >= 1e7) return value.toExponential(2).replace("+", "") + suffixes[0];
  const decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 2 - Math.floor(Math.log10(size));
  return fixed(rest, decimals) + suffixes[step];
}

/**
 * Three significant digits, in the multiple of the unit that suits the value. Times are microseconds.
 * @param {number | null | undefined} value
 * @param {import("./data.js").Unit | "percent" | "id"} unit
 */
export function format(value, unit) {
  if (value === null || value === undefined || !Number.isFinite(value)) return "-";
  const [size, isWhole] = [Math.abs(value), Number.isInteger(value)];
  if (unit === "percent") return `${fixed(value, 1)}%`;
  if (unit === "id" || size === 0) return String(value);
  if (unit === "time") return scaled(value * 1e3, TIMES);
  if (unit === "bytes") return size < 1e3 && isWhole ? `${value} B` : scaled(value, SIZES);
  if (size >= 1e6) return scaled(value, COUNTS);
  return isWhole ? String(value) : scaled(value, [""]);
}

/**
 * A round number on an axis, without idle zeros.
 * @param {number} value
 * @param {import("./data.js").Unit} unit
 */
export function formatTick(value, unit) {
  const text = unit === "count" && Math.abs(value) >= 1e4 ? scaled(value, COUNTS) : format(value, unit);
  return text.replace(/(\.\d*?)0+\b/, "$1").replace(/\.(?!\d)/, "");
}

/**
 * @param {number | null | undefined} part
 * @param {number | null} whole
 */
export const percentage = (part, whole) =>
  part === null || part === undefined || !whole ? null : (100 * part) / whole;

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * The terminal keeps to ASCII.
 * @param {string} text
 */
export const withMicro = (text) => text.replace(/(\d) us\b/g, "$1 µs");

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
