// A canvas whose marks can be pointed at, or reached with the arrow keys, to read their values.
import { themed } from "./colours.js";
import { div, element, fill, onResize } from "./dom.js";

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {CanvasRenderingContext2D} Pen
 */

/**
 * @template Mark
 * @typedef {object} Scene
 * @property {Mark | undefined} first Where the keyboard starts.
 * @property {(x: number, y: number) => Mark | undefined} at
 * @property {(from: Mark, key: string) => Mark | undefined} step
 * @property {(mark: Mark) => Box | undefined} box
 * @property {(mark: Mark) => import("./dom.js").Child[]} describe A heading, then further lines.
 * @property {(mark: Mark) => void} [activate]
 */

const CHART_KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];

export const tooltip = element("div", { id: "tooltip", role: "status", "aria-live": "polite" });

/**
 * @param {import("./dom.js").Child[]} lines
 * @param {number} x
 * @param {number} y
 */
function showTooltip(lines, x, y) {
  fill(tooltip, ...lines.map((line) => line && div("", line)));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${Math.max(x + width + 24 > innerWidth ? x - width - 14 : x + 14, 4)}px`;
  tooltip.style.top = `${Math.max(y + height + 24 > innerHeight ? y - height - 14 : y + 14, 4)}px`;
}

/**
 * @template Mark
 * @param {string} label
 * @param {number | ((width: number) => number)} height
 * @param {(pen: Pen, width: number, height: number) => Scene<Mark>} draw
 */
export function chart(label, height, draw) {
  const [canvas, cursor] = [element("canvas"), div("cursor")];
  const attributes = { class: "chart", tabindex: 0, role: "application", "aria-roledescription": "chart" };
  const frame = element(
    "div",
    { ...attributes, "aria-label": `${label}. The arrow keys read its values.` },
    canvas,
    cursor,
  );
  /** @type {Scene<Mark> | undefined} */
  let scene;
  /** @type {Mark | undefined} */
  let current;
  let drawnWidth = 0;
  if (typeof height === "number") frame.style.height = `${height}px`;

  function redraw() {
    const pen = canvas.getContext("2d");
    drawnWidth = frame.clientWidth;
    if (!pen || drawnWidth === 0) return;
    const tall = typeof height === "number" ? height : height(drawnWidth);
    [canvas.width, canvas.height] = [drawnWidth, tall].map((size) => Math.round(size * devicePixelRatio));
    frame.style.height = `${tall}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `11px ${themed("sans")}`, textBaseline: "middle" });
    scene = draw(pen, drawnWidth, tall);
  }

  /**
   * @param {Mark | undefined} mark
   * @param {MouseEvent} [pointer]
   */
  function point(mark, pointer) {
    const box = mark === undefined ? undefined : scene?.box(mark);
    cursor.style.display = box ? "block" : "none";
    frame.classList.toggle("active", Boolean(box && scene?.activate));
    if (mark === undefined || !box || !scene) return void fill(tooltip);
    current = mark;
    Object.assign(cursor.style, {
      left: `${box.x}px`,
      top: `${box.y}px`,
      width: `${box.width}px`,
      height: `${box.height}px`,
    });
    if (!pointer) cursor.scrollIntoView({ block: "nearest" });
    const { left, bottom } = cursor.getBoundingClientRect();
    showTooltip(
      scene.describe(mark),
      pointer?.clientX ?? left + Math.min(box.width, 200),
      pointer?.clientY ?? bottom - 10,
    );
  }

  const under = (/** @type {MouseEvent} */ event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return scene?.at(event.clientX - left, event.clientY - top);
  };
  const start = () => {
    // The keyboard may get here before the first frame is drawn.
    if (!scene) redraw();
    return current !== undefined && scene?.box(current) ? current : scene?.first;
  };
  frame.addEventListener("mousemove", (event) => point(under(event), event));
  frame.addEventListener("mouseleave", () => point(undefined));
  frame.addEventListener("blur", () => point(undefined));
  frame.addEventListener("focus", () => frame.matches(":focus-visible") && point(start()));
  frame.addEventListener("click", (event) => {
    const mark = under(event);
    if (mark !== undefined) scene?.activate?.(mark);
    point(under(event), event);
  });
  frame.addEventListener("keydown", (event) => {
    const from = start();
    if (from === undefined || event.altKey || !(event.key === "Enter" || CHART_KEYS.includes(event.key))) return;
    event.preventDefault();
    if (event.key === "Enter") scene?.activate?.(from);
    point(event.key === "Enter" ? from : (scene?.step(from, event.key) ?? from));
  });
  onResize(frame, () => frame.clientWidth !== drawnWidth && redraw());
  return { frame, redraw };
}

/**
 * Finds the cells of an evenly divided area. A mark is its column and row.
 * @param {Box} area
 * @param {number} columns
 * @param {number} rows
 * @returns {Omit<Scene<number[]>, "describe">}
 */
export function cells(area, columns, rows = 1) {
  const [width, height] = [area.width / columns, area.height / rows];
  const inside = (/** @type {number} */ column, /** @type {number} */ row) =>
    column >= 0 && column < columns && row >= 0 && row < rows ? [column, row] : undefined;
  return {
    first: inside(0, 0),
    at: (x, y) => inside(Math.floor((x - area.x) / width), Math.floor((y - area.y) / height)),
    box: ([column, row]) =>
      inside(column, row) && { x: area.x + column * width, y: area.y + row * height, width, height },
    step: ([column, row], key) => {
      const across = { ArrowLeft: column - 1, ArrowRight: column + 1, Home: 0, End: columns - 1 }[key];
      return inside(across ?? column, { ArrowUp: row - 1, ArrowDown: row + 1 }[key] ?? row);
    },
  };
}

/**
 * Fills whole device pixels, so that neighbours have no seam and nothing is too thin to see.
 * @param {Pen} pen
 * @param {string} colour
 * @param {Box} box
 */
export function paint(pen, colour, { x, y, width, height }) {
  const snap = (/** @type {number} */ place) => Math.round(place * devicePixelRatio) / devicePixelRatio;
  const least = 1 / devicePixelRatio;
  pen.fillStyle = colour;
  pen.fillRect(
    snap(x),
    snap(y),
    Math.max(snap(x + width) - snap(x), least),
    Math.max(snap(y + height) - snap(y), least),
  );
}

/**
 * Text cut to a width, with an ellipsis.
 * @param {Pen} pen
 * @param {string} text
 * @param {number} width
 */
export function clipped(pen, text, width) {
  const needed = pen.measureText(text).width;
  if (needed <= width) return text;
  const characters = [...text];
  return `${characters.slice(0, Math.max(Math.floor((characters.length * width) / needed) - 1, 0)).join("")}…`;
}
