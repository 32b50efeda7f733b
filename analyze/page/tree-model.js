// The call tree from the top down, from the bottom up, and joined from cut paths.
import { entryById, flatEntryByName, report } from "./data.js";
import { state } from "./state.js";

/**
 * @typedef {object} TreeNode
 * @property {number} name
 * @property {TreeNode | null} parent Null only for the unseen node above the roots.
 * @property {number} depth
 * @property {number} row Its place in the tree's columns, or -1 if it has no statistics of its own.
 * @property {number | null} inclusive The sum over ranks.
 * @property {number | null} exclusive
 * @property {number} weight Its width: at least that of its children.
 * @property {TreeNode[]} children Use `childrenOf`.
 * @property {[TreeNode, number][]} [pending] Bottom up: the nodes whose callers are its children, with their values.
 * @property {boolean} isOpen
 */

/** Joined paths multiply, so only those above this part of the whole are made. */
const LEAST_JOINED = 1e-4;

export const treeColumns = () => report.trees[state.source];
export const treeValues = () => treeColumns().metrics[state.metric];

/**
 * @param {TreeNode | null} parent
 * @param {number} name
 * @param {number | null} inclusive
 * @param {number | null} exclusive
 */
function addNode(parent, name, inclusive, exclusive, row = -1) {
  /** @type {TreeNode} */
  const node = {
    name,
    parent,
    depth: parent ? parent.depth + 1 : -1,
    row,
    inclusive,
    exclusive,
    weight: 0,
    children: [],
    isOpen: false,
  };
  parent?.children.push(node);
  return node;
}

/**
 * A node and all that are already made under it, parents first.
 * @param {TreeNode} top
 */
export function descendants(top) {
  const nodes = [top];
  for (const node of nodes) for (const child of node.children) nodes.push(child);
  return nodes;
}

/** @param {TreeNode} top */
function weighed(top) {
  for (const node of descendants(top).reverse()) {
    node.children.sort((a, b) => b.weight - a.weight);
    node.weight = Math.max(
      node.inclusive ?? 0,
      node.children.reduce((sum, child) => sum + child.weight, 0),
    );
  }
  return top;
}

function topDown() {
  const [{ up, name }, { inclusive, exclusive }] = [treeColumns(), treeValues()];
  const top = addNode(null, -1, null, null);
  /** @type {TreeNode[]} */
  const nodes = [];
  up.forEach((back, row) =>
    nodes.push(addNode(back ? nodes[row - back] : top, name[row], inclusive[row], exclusive[row], row)),
  );
  return weighed(top);
}

/** @param {TreeNode} node */
const isFrame = (node) => node.parent !== null && report.names.roles[node.name] !== "label";

/** @param {TreeNode} node */
const isCalled = (node) => node.parent !== null && isFrame(node.parent);

/**
 * Where paths are cut, every caller is a root too, with values that its paths have already.
 * @param {TreeNode} base The top, or the label of the workers.
 */
function realRoots(base) {
  const roots = base.children.filter(isFrame);
  if (!treeColumns().isCut) return roots;
  const called = roots.flatMap(descendants).filter((node) => isCalled(node) && node.name !== node.parent?.name);
  const callees = new Set(called.map((node) => node.name));
  return roots.filter((root) => !callees.has(root.name));
}

/** @param {TreeNode} top */
const bases = (top) => [top, ...top.children.filter((child) => !isFrame(child))];

/** @param {TreeNode} node */
export function ancestry(node) {
  const nodes = [];
  for (let at = node; at.parent; at = at.parent) nodes.push(at);
  return nodes.reverse();
}

/**
 * Continues each cut path with the paths that start with its end, in proportion to its share of that end.
 * @param {TreeNode} base
 * @param {TreeNode} joinedBase
 * @param {number} least
 */
function join(base, joinedBase, least) {
  const nodes = base.children.filter(isFrame).flatMap(descendants);
  const overlap = nodes.reduce((most, node) => Math.max(most, node.depth - base.depth - 1), 1);
  const endOf = (/** @type {TreeNode} */ node) =>
    ancestry(node)
      .slice(-overlap)
      .map(({ name }) => name)
      .join();
  /** @type {Map<string, {start?: TreeNode, total: number}>} */
  const ends = new Map();
  for (const node of nodes) {
    const end = ends.get(endOf(node)) ?? { total: 0 };
    if (node.depth - base.depth === overlap) end.start = node;
    if (isCalled(node) && (overlap > 1 || node.name !== node.parent?.name)) end.total += node.inclusive ?? 0;
    ends.set(endOf(node), end);
  }
  /** @type {[TreeNode, TreeNode, number, string[]][]} */
  const pending = realRoots(base).map((root) => [root, joinedBase, 1, []]);
  for (const [node, parent, scale, seen] of pending) {
    const [inclusive, key] = [(node.inclusive ?? 0) * scale, endOf(node)];
    // A recursive call's time is in that of its first call.
    if (inclusive <= least || seen.includes(key)) continue;
    const made = addNode(parent, node.name, inclusive, (node.exclusive ?? 0) * scale);
    const end = node.depth - base.depth >= overlap && isCalled(node) ? ends.get(key) : undefined;
    const [next, share] = end?.start ? [end.start, inclusive / end.total] : [node, scale];
    // Callees that the proportion overrates must still fit under their caller.
    const callees = next.children
      .filter((child) => child.name !== node.name)
      .reduce((sum, child) => sum + (child.inclusive ?? 0), 0);
    const fitting = Math.min(share, inclusive / callees);
    for (const child of next.children) pending.push([child, made, fitting, [...seen, key]]);
  }
}

/** @param {TreeNode} top */
function joined(top) {
  const joinedTop = addNode(null, -1, null, null);
  for (const base of bases(top)) {
    const joinedBase = base === top ? joinedTop : addNode(joinedTop, base.name, null, null);
    join(base, joinedBase, (treeValues().whole ?? top.weight) * LEAST_JOINED);
  }
  return weighed(joinedTop);
}

/**
 * @param {TreeNode} parent
 * @param {[TreeNode, number][]} members
 */
function groupByName(parent, members) {
  /** @type {Map<number, TreeNode>} */
  const groups = new Map();
  for (const member of members) {
    const [{ name }, value] = member;
    const group = groups.get(name) ?? addNode(parent, name, 0, null);
    groups.set(name, group);
    group.inclusive = group.weight += value;
    const caller = member[0].parent;
    if (caller?.parent) (group.pending ??= []).push([caller, value]);
  }
  parent.children.sort((a, b) => b.weight - a.weight);
}

/** @param {TreeNode} top */
function bottomUp(top) {
  const roots = new Set(bases(top).flatMap(realRoots));
  const owners = descendants(top).filter((node) => (node.exclusive ?? 0) > 0 && (isCalled(node) || roots.has(node)));
  const inverted = addNode(null, -1, null, null);
  groupByName(
    inverted,
    owners.map((node) => [node, node.exclusive ?? 0]),
  );
  inverted.weight = inverted.children.reduce((sum, child) => sum + child.weight, 0);
  return inverted;
}

/**
 * The heaviest first. Bottom up they are made on demand, since all together can be many.
 * @param {TreeNode} node
 */
export function childrenOf(node) {
  if (node.pending) groupByName(node, node.pending);
  node.pending = undefined;
  return node.children;
}

/** @param {TreeNode} node */
export const hasChildren = (node) => node.children.length > 0 || node.pending !== undefined;

/** @type {Map<string, TreeNode>} */
const madeTrees = new Map();

/**
 * The node above the roots, for the chosen source and metric.
 * @param {typeof state.direction} direction
 * @returns {TreeNode}
 */
export function treeTop(direction) {
  const key = [state.source, state.metric, direction].join();
  const top =
    madeTrees.get(key) ?? (direction === "down" ? topDown() : { up: bottomUp, joined }[direction](treeTop("down")));
  madeTrees.set(key, top);
  return top;
}

/**
 * The node that a path of names leads to, or as far as it goes.
 * @param {TreeNode} top
 * @param {number[]} path
 */
export function follow(top, path) {
  let node = top;
  for (const name of path) {
    const child = childrenOf(node).find((candidate) => candidate.name === name);
    if (!child) break;
    node = child;
  }
  return node;
}

/**
 * @param {TreeNode} node
 * @returns {import("./state.js").Selection}
 */
export function selectionOf(node) {
  const own = entryById.get(treeColumns().id[node.row] ?? -1);
  const flat = report.names.roles[node.name] === "sample" ? undefined : flatEntryByName.get(node.name);
  return { name: node.name, entry: own ?? flat, path: ancestry(node).map(({ name }) => name) };
}
