// Message sizes, collectives and call sites.
import { report } from "./data.js";
import { card, div, nothing } from "./dom.js";
import { format } from "./format.js";
import { WHOLE_RUN_ONLY } from "./matrix-view.js";
import { barChart } from "./spread-charts.js";
import { tableCard } from "./table.js";

/** @param {number} bytes */
function powerOfTwo(bytes) {
  const step = Math.floor(Math.log2(bytes || 1) / 10);
  return `${bytes / 1024 ** step} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][step]}`;
}

/** Classes double in size. Those that no message fell in keep their place. */
function sizeClasses() {
  const { sizes } = report.ranks;
  const place = (/** @type {number} */ from) => (from === 0 ? 0 : Math.floor(Math.log2(from)) + 1);
  const first = place(sizes[0].from);
  return Array.from({ length: place(sizes[sizes.length - 1].from) - first + 1 }, (_, at) => {
    const [from, to] = [Math.floor(2 ** (first + at - 1)), 2 ** (first + at) - 1];
    const own = sizes.filter((size) => place(size.from) === first + at);
    const sum = (/** @type {"messages" | "bytes"} */ part) => own.reduce((total, size) => total + size[part], 0);
    return { from, to, messages: sum("messages"), bytes: sum("bytes") };
  });
}

/** @param {"messages" | "bytes"} part */
function sizesCard(part) {
  const classes = sizeClasses();
  const label = `${part === "bytes" ? "Bytes" : "Messages"} by size, without receives`;
  const drawn = barChart({
    label,
    title: "message size, log scale",
    values: classes.map((size) => size[part]),
    unit: part === "bytes" ? "bytes" : "count",
    role: "mpi",
    height: 200,
    ticks: () => classes.map(({ from }, at) => [at / classes.length, powerOfTwo(from)]),
    describe(at) {
      const { from, to, messages, bytes } = classes[at];
      return [
        from === to ? powerOfTwo(from) : `from ${powerOfTwo(from)} to under ${powerOfTwo(to + 1)}`,
        `messages: ${format(messages, "count")}`,
        `bytes: ${format(bytes, "bytes")}`,
      ];
    },
  });
  return card(label, drawn);
}

/** @returns {import("./dom.js").View} */
export function messagesView() {
  if (report.run.isSubtree) return { tools: [], body: nothing(WHOLE_RUN_ONLY) };
  const { messages, sizes, collectives, callSites } = report.tables;
  const charts = report.ranks.sizes.length > 0 && div("halves", sizesCard("messages"), sizesCard("bytes"));
  return {
    tools: [],
    body: div("cards", charts, ...[messages, sizes, collectives, callSites].map((table) => tableCard(table))),
  };
}
