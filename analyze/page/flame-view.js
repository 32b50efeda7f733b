// The flame graph, with its roots at the top.
import { chart, clipped, paint } from "./chart.js";
import { themed } from "./colours.js";
import { button, searchBox } from "./controls.js";
import { fittedName, report, wholeName } from "./data.js";
import { div, note, nothing, span } from "./dom.js";
import { format, percentage } from "./format.js";
import { isSearching, metric, nameTest, select, state } from "./state.js";
import { perRank, treeRemarks, treeShareOf, treeSwitches, withoutTree } from "./tree-controls.js";
import { ancestry, childrenOf, follow, selectionOf, treeColumns, treeTop, treeValues } from "./tree-model.js";

/**
 * @typedef {import("./tree-model.js").TreeNode} FlameNode
 * @typedef {Map<FlameNode, import("./chart.js").Box>} Frames
 */

const FRAME_HEIGHT = 22;
/** A taller canvas is more than some browsers draw. Zooming in goes on from there. */
const MOST_LEVELS = 150;
const LEAST_WIDTH = 0.7;
const ROLE_LABELS = { code: "program", mpi: "MPI", sample: "sampled", sliver: "too thin to show" };

/** The names down to the node that fills the width. @type {number[]} */
let zoomPath = [];

/**
 * @param {FlameNode} zoomed
 * @param {number} width
 */
function layOut(zoomed, width) {
  /** @type {Frames} */
  const frames = new Map();
  /** Frames too thin to draw, together. A gap would pass for their caller's own time. @type {import("./chart.js").Box[]} */
  const slivers = [];
  const callers = ancestry(zoomed).slice(-MOST_LEVELS / 2);
  callers.forEach((node, level) => frames.set(node, { x: 0, y: level * FRAME_HEIGHT, width, height: FRAME_HEIGHT }));
  /** @type {[FlameNode, number, number][]} */
  const pending = [[zoomed, 0, callers.length]];
  for (const [node, left, level] of pending) {
    let x = left;
    for (const child of level < MOST_LEVELS ? childrenOf(node) : []) {
      const box = { x, y: level * FRAME_HEIGHT, width: (width * child.weight) / zoomed.weight, height: FRAME_HEIGHT };
      if (!(box.width >= LEAST_WIDTH)) {
        const all = (width * node.children.reduce((sum, { weight }) => sum + weight, 0)) / zoomed.weight;
        if (left + all - x >= LEAST_WIDTH) slivers.push({ ...box, width: left + all - x, height: FRAME_HEIGHT - 1 });
        break;
      }
      frames.set(child, box);
      pending.push([child, x, level + 1]);
      x += box.width;
    }
  }
  return { frames, slivers };
}

/**
 * In a narrow frame a name loses all its scopes, or neighbours would look the same.
 * @param {number} name
 * @param {number} characters
 */
function frameLabel(name, characters) {
  const fitted = fittedName(name, characters);
  if (fitted.length <= characters && !/\w…\w/.test(fitted)) return fitted;
  let bare = fittedName(name, Infinity).replace(/ \[[^\]]*\]/g, "");
  for (let before = ""; before !== bare;) [before, bare] = [bare, bare.replace(/<[^<>]*>|\([^()]*\)/g, "")];
  return bare.length > characters ? bare.replace(/^.*::/, "") : bare || fitted;
}

/**
 * @param {import("./chart.js").Pen} pen
 * @param {Frames} frames
 * @param {FlameNode} zoomed
 */
function drawFrames(pen, frames, zoomed) {
  const isNamed = isSearching() ? nameTest() : null;
  const fills = Object.fromEntries(["code", "mpi", "sample", "label"].map((role) => [role, themed(`${role}-soft`)]));
  const [ink, found, foundInk] = ["text", "found", "found-text"].map(themed);
  pen.font = `12px ${themed("mono")}`;
  const characterWidth = pen.measureText("m").width;
  for (const [node, box] of frames) {
    const isFound = isNamed?.(node.name);
    pen.globalAlpha = node.depth < zoomed.depth || isFound === false ? 0.55 : 1;
    const inner = { ...box, width: box.width > 3 ? box.width - 1 : box.width, height: box.height - 1 };
    paint(pen, isFound ? found : fills[report.names.roles[node.name]], inner);
    if (box.width < 4 * characterWidth) continue;
    pen.globalAlpha = 1;
    pen.fillStyle = isFound ? foundInk : ink;
    const room = box.width - 9;
    pen.fillText(clipped(pen, frameLabel(node.name, room / characterWidth), room), box.x + 4, box.y + FRAME_HEIGHT / 2);
  }
}

/**
 * @param {Frames} frames
 * @param {FlameNode} from
 * @param {string} key
 */
function neighbour(frames, from, key) {
  if (key === "ArrowUp") return from.parent && frames.has(from.parent) ? from.parent : undefined;
  if (key === "ArrowDown") return from.children.find((child) => frames.has(child));
  const level = [...frames.keys()].filter((node) => node.depth === from.depth);
  const at = level.indexOf(from);
  return level[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0 }[key] ?? level.length - 1];
}

/**
 * @param {FlameNode} node
 * @param {typeof state.direction} direction
 */
function frameLines(node, direction) {
  const [{ unit }, values] = [metric(), treeValues()];
  if (node.inclusive === null) return [wholeName(node.name)];
  const share = `${direction === "joined" ? "about " : ""}${format(percentage(node.inclusive, values.whole), "percent")}`;
  const [inclusive, exclusive] = [node.inclusive, node.exclusive].map((total) => format(perRank(total), unit));
  const max = values.max[node.row];
  return [
    fittedName(node.name, 200),
    direction === "up"
      ? `${share}; ${inclusive} a rank`
      : `${share}; ${inclusive} a rank, of which ${exclusive} exclusive`,
    report.run.ranks > 1 && typeof max === "number" && `max ${format(max, unit)} on rank ${values.worst[node.row]}`,
  ];
}

/** @returns {import("./dom.js").View} */
export function flameView() {
  // Cut paths make no flame until they are joined.
  if (state.direction === "joined") state.direction = "down";
  const switches = treeSwitches([
    ["down", "Top down"],
    ["up", "Bottom up"],
  ]);
  const why = withoutTree();
  if (why) return { tools: treeColumns().up.length > 0 ? switches : [], body: nothing(why) };

  const direction = state.direction === "down" && treeColumns().isCut ? "joined" : state.direction;
  const top = treeTop(direction);
  let zoomed = follow(top, zoomPath);
  if (!(zoomed.weight > 0)) zoomed = top;
  let { frames, slivers } = layOut(zoomed, 0);

  /** @param {FlameNode} node */
  function zoom(node) {
    [zoomed, zoomPath] = [node, ancestry(node).map(({ name }) => name)];
    redraw();
  }
  const height = (/** @type {number} */ width) => {
    ({ frames, slivers } = layOut(zoomed, width));
    return [...frames.values(), ...slivers].reduce((most, box) => Math.max(most, box.y), 0) + FRAME_HEIGHT;
  };
  const { frame, redraw } = chart("Flame graph", height, (pen) => {
    const grey = themed("label-soft");
    for (const box of slivers) paint(pen, grey, box);
    drawFrames(pen, frames, zoomed);
    return {
      first: zoomed === top ? top.children[0] : zoomed,
      at: (x, y) =>
        [...frames].find(([, box]) => x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height)?.[0],
      box: (node) => frames.get(node),
      step: (from, key) => neighbour(frames, from, key),
      describe: (node) => frameLines(node, direction),
      activate(node) {
        zoom(node);
        select(selectionOf(node));
      },
    };
  });
  frame.addEventListener("keydown", ({ key }) => key === "Backspace" && zoom(top));

  const roles = new Set(treeColumns().name.map((name) => report.names.roles[name]));
  const shown = Object.entries(ROLE_LABELS).filter(
    ([role]) => role === "sliver" || roles.has(/** @type {import("./data.js").Role} */ (role)),
  );
  const legend = span("count", ...shown.flatMap(([role, label]) => [span(`swatch soft ${role}`), label]));
  const what =
    direction === "up"
      ? `exclusive ${metric().name}, with callers below`
      : `inclusive ${metric().name}, with callees below`;
  const remark = note(`Width is ${what}${treeShareOf()}. Click a frame to zoom in. ${treeRemarks(direction)}`);
  return {
    tools: [searchBox(), ...switches, button("Zoom out", () => zoom(top)), legend],
    body: div("fixed", remark, div("flame", frame)),
    search: redraw,
    focus: () => frame.focus(),
    details: state.direction === "up" ? "exclusive" : "inclusive",
  };
}
