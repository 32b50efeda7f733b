// Where each rank's time went.
import { barSpan, bottomAxis, plotArea, rankTicks, rankTitle, valueAxis } from "./axes.js";
import { cells, chart, paint } from "./chart.js";
import { themed } from "./colours.js";
import { binName, fittedName, report, wholeName, withoutRanks } from "./data.js";
import { card, div, element, note, nothing, span, swatch } from "./dom.js";
import { format } from "./format.js";
import { largestAt } from "./spread-charts.js";
import { metric, state } from "./state.js";

/**
 * Cool colours outside MPI, and warm ones in it.
 * @param {import("./data.js").Stack["layers"]} layers
 */
function layerColours(layers) {
  const [cool, warm] = ["cool", "warm"].map((name) => themed(name).split(/,\s*/));
  return layers.map(({ name, mpi }) => {
    const palette = mpi ? warm : cool;
    return (report.names.roles[name] === "label" ? palette.pop() : palette.shift()) ?? themed("label");
  });
}

/** @param {number[]} values */
const sumOf = (values) => values.reduce((sum, value) => sum + Math.max(value, 0), 0);

export function stackCard() {
  const [{ axis, stacks }, { name: metricName, unit }] = [report.ranks, metric()];
  const [title, stack] = [`Exclusive ${metricName} by ${axis.noun}`, stacks[state.metric]];
  if (!stack?.layers.length) return card(title, nothing(withoutRanks ?? `No thread has a value of ${metricName}.`));
  const { layers, columns } = stack;
  const colours = layerColours(layers);

  /** @param {number} bin */
  function describe(bin) {
    const column = columns[bin];
    if (!column) return [`${binName(axis, bin)}: not in the profile`];
    const among = axis.width > 1 ? `, the busiest of ${binName(axis, bin)}` : "";
    const line = (/** @type {number} */ value, /** @type {number} */ at) =>
      div("pair", swatch(colours[at]), span("", fittedName(layers[at].name, 40)), span("", format(value, unit)));
    return [`${axis.noun} ${column.busiest}${among}`, ...column.values.map(line).reverse()];
  }

  const { frame } = chart(title, 250, (pen, width, height) => {
    const area = plotArea(width, height);
    const totals = columns.map((column) => column && sumOf(column.values));
    const y = valueAxis(pen, area, totals, unit);
    columns.forEach((column, bin) => {
      let below = 0;
      column?.values.forEach((value, at) => {
        const box = { ...barSpan(area, bin, columns.length), y: y(below + value), height: y(below) - y(below + value) };
        if (box.height > 0.25) paint(pen, colours[at], box);
        below += Math.max(value, 0);
      });
    });
    bottomAxis(pen, area, rankTicks(axis, area.width), rankTitle(axis));
    const outsideMpi = columns.map((column) => column && sumOf(column.values.filter((_, at) => !layers[at].mpi)));
    return { ...cells(area, columns.length), first: [largestAt(outsideMpi), 0], describe: ([bin]) => describe(bin) };
  });
  const items = layers.map(({ name }, at) =>
    element("li", { title: wholeName(name) }, swatch(colours[at]), span("", fittedName(name, 38))),
  );
  const remarks = [
    axis.width > 1 && `Each column is the ${axis.noun} of its bin that has most outside MPI.`,
    axis.noun === "rank" && report.run.threads > report.run.ranks && "A rank is shown by its slowest thread.",
  ].filter(Boolean);
  const legend = element("ul", { class: "legend" }, ...items.reverse());
  return card(title, div("with-legend", frame, legend), remarks.length > 0 && note(remarks.join(" ")));
}
