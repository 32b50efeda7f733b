// What the call tree and the flame graph share: their switches and their remarks.
import { choice } from "./controls.js";
import { report } from "./data.js";
import { counted } from "./format.js";
import { metric, state } from "./state.js";
import { treeColumns, treeValues } from "./tree-model.js";

/**
 * Puts the choices right for the data, and gives their switches.
 * @param {[typeof state.direction, string][]} directions
 */
export function treeSwitches(directions) {
  const [hasTimers, hasSamples] = [report.trees.timers, report.trees.samples].map(({ up }) => up.length > 0);
  if (!hasSamples || !hasTimers) state.source = hasSamples ? "samples" : "timers";
  if (state.direction === "joined" && !treeColumns().isCut) state.direction = "down";
  /** @type {[typeof state.source, string][]} */
  const sources = [
    ["timers", "Timers"],
    ["samples", "Samples"],
  ];
  const offered = directions.filter(([direction]) => direction !== "joined" || treeColumns().isCut);
  return [
    hasTimers && hasSamples && choice("Source", state, "source", sources),
    choice("Direction", state, "direction", offered),
  ];
}

/** Why there is no tree to show, if so. */
export function withoutTree() {
  if (treeColumns().up.length === 0) {
    return "The profile has no call paths. TAU_CALLPATH=1 records them, and TAU_CALLPATH_DEPTH sets their length.";
  }
  return treeValues().inclusive.some(Boolean)
    ? null
    : `Nothing here has a value of ${metric().name}. Choose another metric.`;
}

/** @param {typeof state.direction} direction */
export function treeRemarks(direction) {
  const { isCut, leftOut } = treeColumns();
  const cut = {
    down: "The call paths hold only their last frames, so every caller is a root.",
    up: "The call paths hold only their last frames, so the callers stop there.",
    joined:
      "Estimate: the call paths hold only their last frames, and are joined as if a timer's callees did not depend on its caller. Parts under 0.01% are left out.",
  };
  const remarks = [
    isCut && `${cut[direction]} A larger TAU_CALLPATH_DEPTH keeps them whole.`,
    leftOut > 0 && `The smallest ${counted(leftOut, "call path")} are left out; --under TIMER makes room.`,
  ];
  return remarks.filter(Boolean).join(" ");
}

/** What a share is of. */
export const treeShareOf = () => (state.source === "samples" ? "; share of all samples" : report.run.shareOf);

/** @param {number | null} total */
export const perRank = (total) => (total === null ? null : total / (report.run.ranks || report.run.threads));
