// Profiles with known answers, as merged XML.

export const ROOT = ".TAU application";

const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * A thread's rows, from each call path's exclusive time. A second metric is 7 times the time, but 1000 times for `solve`.
 * `depth` cuts the paths as TAU does.
 */
function rowsOf(paths, depth) {
  const rows = new Map();
  const add = (name, calls, exclusive, inclusive) => {
    const row = rows.get(name) ?? [0, 0, 0, 0, 0, 0];
    const added = [calls, 0, exclusive[0], inclusive[0], exclusive[1], inclusive[1]];
    rows.set(
      name,
      row.map((value, at) => value + added[at]),
    );
  };
  for (const [path, time] of Object.entries(paths)) {
    const frames = [ROOT, ...path.split(" => ").filter(Boolean)];
    const own = [time, time * (frames.at(-1) === "solve" ? 1000 : 7)];
    const isSample = frames.at(-1).startsWith("[SAMPLE]");
    frames.forEach((frame, at) => {
      const isLast = at === frames.length - 1;
      if (isSample && !isLast) return;
      const [calls, exclusive] = isLast ? [1, own] : [0, [0, 0]];
      add(frame, calls, exclusive, frames.indexOf(frame) === at ? own : [0, 0]);
      if (at > 0 && depth > 1)
        add(
          frames
            .slice(0, at + 1)
            .slice(-depth)
            .join(" => "),
          calls,
          exclusive,
          own,
        );
    });
  }
  return rows;
}

/** Each thread has `rank`, `paths`, and may have `thread`, `metadata` and `events`, which are counts and sizes. */
export function profile(threads, { depth = Infinity, metrics = ["TIME", "PAPI_FP_OPS"] } = {}) {
  const [timers, events] = [new Map(), new Map()];
  const id = (known, name) => known.get(name) ?? known.set(name, known.size).get(name);
  const bodies = threads.map(({ rank, thread = 0, paths, metadata = {}, events: own = {} }) => {
    const attributes = Object.entries(metadata).map(
      ([name, value]) => `<attribute><name>${escaped(name)}</name><value>${escaped(value)}</value></attribute>`,
    );
    const rows = [...rowsOf(paths, depth)].map(
      ([name, row]) => `${id(timers, name)} ${row.slice(0, 2 + 2 * metrics.length).join(" ")}\n`,
    );
    const sizes = Object.entries(own).map(
      ([name, [count, size]]) => `${id(events, name)} ${count} ${size} ${size} ${size} ${count * size * size}\n`,
    );
    return `<thread id="${rank}.0.${thread}" node="${rank}" context="0" thread="${thread}"><metadata>${attributes.join("")}</metadata></thread>
<profile thread="${rank}.0.${thread}"><name>final</name><interval_data metrics="${[...metrics.keys()].join(" ")}">\n${rows.join("")}</interval_data>
<atomic_data>\n${sizes.join("")}</atomic_data></profile>\n`;
  });
  const group = (name) => (/(^| => )MPI_\w+\(\)$/.test(name) ? "MPI" : "TAU_USER");
  const definitions = [
    ...metrics.map((name, at) => `<metric id="${at}"><name>${escaped(name)}</name></metric>`),
    ...[...timers].map(
      ([name, at]) => `<event id="${at}"><name>${escaped(name)}</name><group>${group(name)}</group></event>`,
    ),
    ...[...events].map(([name, at]) => `<userevent id="${at}"><name>${escaped(name)}</name></userevent>`),
  ];
  return `<profile_xml>\n<definitions thread="*">\n${definitions.join("\n")}\n</definitions>\n${bodies.join("")}</profile_xml>\n`;
}

/** Rank 3 solves for longest, while the others wait. Only rank 0 reports. Some times end in an exact half. */
export const solver = (options) =>
  profile(
    [1_125_000, 1_135_000, 1_234_567, 8_000_000].map((solve, rank) => ({
      rank,
      metadata: { "Command Line": "./solver case.in", Hostname: `node${rank >> 1}`, "MPI World Size": "4" },
      paths: {
        "": 999.7,
        "MPI_Init()": 0.0421,
        step: 20_000,
        "step => solve": solve,
        "step => solve => pack": 300_000,
        "step => halo": 1_000 + rank,
        "step => halo => pack": 100_000,
        "step => halo => MPI_Allreduce()": 8_050_000 - solve,
        ...(rank === 0 && { report: 40_000 }),
      },
      events: {
        "Message size sent to all nodes": [10, 512 * (rank + 1)],
        [`Message size sent to node ${(rank + 1) % 4}`]: [10, 512 * (rank + 1)],
        "MPI size class [function=MPI_Send bytes=512-1023]": [10, 512],
        "MPI size class [function=MPI_Recv bytes=512-1023 received=yes]": [10, 512],
      },
    })),
    options,
  );
