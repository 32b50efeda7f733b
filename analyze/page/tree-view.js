// The call tree as a table.
import { searchBox } from "./controls.js";
import { report } from "./data.js";
import { div, note, nothing, span } from "./dom.js";
import { counted, percentage } from "./format.js";
import { Grid } from "./grid.js";
import { isSearching, metric, nameTest, select, state } from "./state.js";
import { perRank, treeRemarks, treeShareOf, treeSwitches, withoutTree } from "./tree-controls.js";
import {
  ancestry,
  childrenOf,
  descendants,
  follow,
  hasChildren,
  selectionOf,
  treeColumns,
  treeTop,
  treeValues,
} from "./tree-model.js";

/** @typedef {import("./tree-model.js").TreeNode} TreeNode */

/** How many nodes one key press opens at most. */
const MOST_OPENED = 200_000;
const treeOrder = { by: "share", ascending: false };

const hasStatistics = () => state.source === "timers" && state.direction === "down";

/** @returns {import("./grid.js").Column<TreeNode>[]} */
function nodeColumns() {
  const [{ calls, ran }, values, { unit }] = [treeColumns(), treeValues(), metric()];
  const { ranks, threads, population } = report.run;
  /** @type {import("./grid.js").Column<TreeNode>} */
  const share = {
    title: "share",
    help: "Its sum over ranks, against the whole",
    unit: "percent",
    value: (node) => percentage(node.inclusive, values.whole),
  };
  const ofRanks = (/** @type {string} */ title, /** @type {"inclusive" | "exclusive"} */ part) => ({
    title,
    help: "The sum over ranks, divided by the number of all ranks",
    unit,
    value: (/** @type {TreeNode} */ node) => perRank(node[part]),
  });
  if (state.direction === "up") return [share, ofRanks("exclusive", "inclusive")];
  if (!hasStatistics()) return [share, ofRanks("inclusive", "inclusive"), ofRanks("exclusive", "exclusive")];
  /** @type {[string, string, Parameters<typeof import("./format.js").format>[1], (number | null)[], boolean][]} */
  const stored = [
    ["inclusive", `The mean over ${population}`, unit, values.mean, true],
    ["min", "The smallest inclusive value", unit, values.min, threads > 1],
    ["max", "The largest inclusive value", unit, values.max, threads > 1],
    ["worst", "The rank that has the maximum", "id", values.worst, ranks > 1],
    ["exclusive", `The mean over ${population}`, unit, values.meanExclusive, true],
    ["calls", `The mean over ${population}`, "count", calls, true],
    [population, `How many ${population} it covers`, "count", ran, threads > 1],
  ];
  const shown = stored.filter(([, , , , isShown]) => isShown);
  return [
    share,
    ...shown.map(([title, help, own, column]) => ({
      title,
      help,
      unit: own,
      value: (/** @type {TreeNode} */ node) => column[node.row],
    })),
  ];
}

/**
 * Opens the heaviest path, down to where its value is spread thin.
 * @param {TreeNode} top
 */
function openHotPath(top) {
  top.isOpen = true;
  if (state.direction === "up") return;
  const least = 0.1 * (top.children[0]?.weight ?? 0);
  for (let node = top.children[0]; node && node.weight >= least && node.depth < 12; node = node.children[0])
    node.isOpen = true;
}

/**
 * @param {TreeNode} top
 * @param {boolean} open
 */
function setOpenDeeply(top, open) {
  const nodes = [top];
  for (const node of nodes) {
    node.isOpen = open;
    if (nodes.length < MOST_OPENED) for (const child of open ? childrenOf(node) : node.children) nodes.push(child);
  }
}

/**
 * The nodes that the search finds, and their callers, which it opens. Bottom up, it looks at the roots.
 * @param {TreeNode} top
 */
function searchTree(top) {
  const isNamed = nameTest();
  const candidates = state.direction === "up" ? top.children : descendants(top).slice(1);
  const found = new Set(candidates.filter(({ name }) => isNamed(name)));
  /** @type {Set<TreeNode>} */
  const callers = new Set([top]);
  for (const match of found) {
    for (let node = match.parent; node && !callers.has(node); node = node.parent) {
      node.isOpen = true;
      callers.add(node);
    }
  }
  return { found, callers };
}

/**
 * The selected call path, or else the heaviest that ends in the selected timer.
 * @param {TreeNode} top
 */
function selectedNode(top) {
  if (state.selection?.isDefault) return top;
  const onPath = follow(top, state.selection?.path ?? []);
  if (onPath.name === state.selection?.name) return onPath;
  const named = descendants(top).filter(({ name }) => name === state.selection?.name);
  return named.reduce((heaviest, node) => (node.weight > heaviest.weight ? node : heaviest), named[0] ?? top);
}

/** @returns {import("./dom.js").View} */
export function treeView() {
  const switches = treeSwitches([
    ["down", "Top down"],
    ["joined", "Joined"],
    ["up", "Bottom up"],
  ]);
  const why = withoutTree();
  if (why) return { tools: treeColumns().up.length > 0 ? switches : [], body: nothing(why) };

  const [top, count] = [treeTop(state.direction), span("count")];
  if (!top.isOpen) openHotPath(top);
  const wanted = selectedNode(top);
  for (const caller of ancestry(wanted).slice(0, -1)) caller.isOpen = true;
  let hits = isSearching() ? searchTree(top) : null;

  /** @param {(a: TreeNode, b: TreeNode) => number} compare */
  function rows(compare) {
    const [shown, pending] = [/** @type {TreeNode[]} */ ([]), [top]];
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (node !== top) shown.push(node);
      if (!node.isOpen) continue;
      const isOnTheWay = hits?.callers.has(node) && !hits.found.has(node);
      const children = childrenOf(node).filter(
        (child) => !isOnTheWay || hits?.callers.has(child) || hits?.found.has(child),
      );
      for (const child of children.sort(compare).reverse()) pending.push(child);
    }
    count.textContent = hits
      ? `${hits.found.size.toLocaleString("en")} found`
      : counted(treeColumns().up.length, "call path");
    return shown;
  }

  const grid = new Grid({
    label: "Call tree",
    columns: nodeColumns(),
    order: treeOrder,
    rows,
    selected: (node) => select(selectionOf(node)),
    isMarked: (node) => hits?.found.has(node) ?? false,
    tree: {
      depth: (node) => node.depth,
      parent: (node) => (node.parent === top ? null : node.parent),
      isOpen: (node) => (hasChildren(node) ? node.isOpen : undefined),
      setOpen: (node, open, deeply) => (deeply ? setOpenDeeply(node, open) : void (node.isOpen = open)),
    },
  });
  grid.start((node) => node === wanted);

  const title =
    state.direction === "up"
      ? `Exclusive ${metric().name}, divided among its callers`
      : `Call tree by inclusive ${metric().name}`;
  const over = hasStatistics() ? report.run.over : ", per rank";
  return {
    tools: [searchBox(), ...switches, count],
    body: div("fixed", note(`${title}${over}${treeShareOf()}. ${treeRemarks(state.direction)}`), grid.element),
    search() {
      hits = isSearching() ? searchTree(top) : null;
      grid.refresh();
    },
    focus() {
      grid.moveTo((node) => hits?.found.has(node) ?? false);
      grid.element.focus();
    },
    details: state.direction === "up" ? "exclusive" : "inclusive",
  };
}
