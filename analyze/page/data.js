// What `analyze` put into the file. analyze/src/view/page writes it.

/**
 * @typedef {"time" | "count" | "bytes"} Unit
 * @typedef {"code" | "mpi" | "sample" | "label"} Role
 * @typedef {number | null} Maybe
 *
 * @typedef {object} Run
 * @property {string} input
 * @property {string} version
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {{name: string, unit: Unit, whole: Maybe}[]} metrics
 * @property {number} metric
 * @property {boolean} inclusive
 * @property {number} ranks
 * @property {number} threads
 * @property {boolean} summaryOnly
 * @property {boolean} isSubtree
 * @property {string} population
 * @property {string} over
 * @property {string} shareOf
 *
 * @typedef {[text: string, number: Maybe]} Cell
 * @typedef {{title: string, columns: {title: string, numeric: boolean}[], rows: Cell[][], footnote: string | null}} Table
 *
 * @typedef {object} Entry A timer, a sampled line or a call path.
 * @property {number} id
 * @property {number} name
 * @property {"timer" | "sample" | "callpath"} kind
 * @property {string} groups
 * @property {Maybe} ran
 * @property {(Maybe[] | null)[]} spreads For each quantity, the parts that SPREAD names.
 * @property {SingleCalls | null} calls
 * @typedef {{count: number, figures: Maybe[], from: number, to: number, bars: number[]}} SingleCalls
 *
 * @typedef {{noun: string, length: number, width: number, threads: number[]}} Axis
 * @typedef {{max: Maybe[], min: Maybe[], mean: Maybe[], worst: Maybe[], range: number[], bars: number[]}} Series
 * @typedef {{layers: {name: number, mpi: boolean}[], columns: ({busiest: number, values: number[]} | null)[]}} Stack
 * @typedef {{from: number, to: number, messages: number, bytes: number}} SizeClass
 *
 * @typedef {object} ByRank
 * @property {Axis} axis
 * @property {Record<number, (Series | null)[] | undefined>} series
 * @property {(Stack | null)[]} stacks
 * @property {{axis: Axis, cells: number[][]}} matrix
 * @property {SizeClass[]} sizes
 *
 * @typedef {Record<"inclusive" | "exclusive" | "mean" | "min" | "max" | "worst" | "meanExclusive", Maybe[]> & {whole: Maybe}} TreeValues
 * @typedef {{up: number[], name: number[], id: Maybe[], calls: Maybe[], ran: Maybe[], metrics: TreeValues[], isCut: boolean, leftOut: number}} TreeColumns
 *
 * @typedef {object} Report
 * @property {Run} run
 * @property {import("./verdict.js").Verdict} verdict
 * @property {Record<"phases" | "hotspots" | "messages" | "sizes" | "collectives" | "callSites" | "events" | "metadata", Table>} tables
 * @property {{entries: Entry[], leftOut: number}} timers
 * @property {ByRank} ranks
 * @property {{timers: TreeColumns, samples: TreeColumns}} trees
 * @property {{forms: string[][], roles: Role[]}} names
 */

/** @returns {Promise<Report>} */
function unpack() {
  const text = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export const report = await unpack();

export const SPREAD = { total: 0, min: 1, max: 2, mean: 3, median: 4, stddev: 5, worst: 6, fastestThread: 7 };

export const entryById = new Map(report.timers.entries.map((entry) => [entry.id, entry]));

export const flatEntryByName = new Map(
  report.timers.entries.filter((entry) => entry.kind !== "callpath").map((entry) => [entry.name, entry]),
);

/** @param {number} name */
export const wholeName = (name) => report.names.forms[name][0];

/**
 * The longest form of a name that fits, or else the shortest. All have a short source location.
 * @param {number} name
 * @param {number} characters
 */
export function fittedName(name, characters) {
  const forms = report.names.forms[name];
  return forms.slice(1).find((form) => form.length <= characters) ?? forms[forms.length - 1];
}

/** @param {Axis} axis */
export const binCount = (axis) => Math.ceil(axis.length / axis.width);

/**
 * The number of the rank or thread at a place of an axis.
 * @param {Axis} axis
 * @param {number} place
 */
export const numberAt = (axis, place) => axis.threads[place] ?? place;

/**
 * Such as `rank 3` or `ranks 256–511`.
 * @param {Axis} axis
 * @param {number} bin
 */
export function binName(axis, bin) {
  const first = numberAt(axis, bin * axis.width);
  const last = numberAt(axis, Math.min((bin + 1) * axis.width, axis.length) - 1);
  return first === last ? `${axis.noun} ${first}` : `${axis.noun}s ${first}–${last}`;
}

/** Why nothing can be drawn by rank, if so. */
export const withoutRanks = report.run.summaryOnly
  ? "A TAU summary has no rank's values. Run without TAU_SUMMARY=1 to record them."
  : null;
