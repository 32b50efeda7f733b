// The page says what the terminal says.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { profile, solver } from "./profiles.js";
import { analyze, choose, column, gridRows, open, press, readChart, show, terminalRows, tooltip } from "./support.js";

/** Rank 0's two workers ran one after the other, and rank 1's side by side. */
const threaded = profile(
  [
    [0, 0, 100],
    [0, 1, 300, 0, 500],
    [0, 2, 400, 500, 1000],
    [1, 0, 200],
    [1, 1, 600, 0, 900],
    [1, 2, 500, 100, 800],
  ].map(([rank, thread, time, start, end]) => ({
    rank,
    thread,
    paths: { "": 5, solve: time },
    metadata: thread ? { "rankprof Thread Start": `${start}`, "rankprof Thread End": `${end}` } : {},
  })),
);

/** The columns that both have must agree, in every row. */
async function assertAsInTerminal(...options) {
  const [shown, expected] = [await gridRows(), terminalRows(...options)];
  const common = Object.keys(expected[0]).filter((title) => title in shown[0]);
  assert.ok(common.length >= 5, `only ${common} in common`);
  const cut = (rows) => rows.map((row) => common.map((title) => row[title]));
  assert.deepEqual(cut(shown), cut(expected), `with ${options}`);
}

for (const [xml, options] of [
  [solver(), []],
  [solver(), ["--absent", "zero"]],
  [solver(), ["--metric", "PAPI_FP_OPS", "--inclusive"]],
  [solver(), ["--rank", "3"]],
  [solver(), ["--under", "halo"]],
  [threaded, []],
  [threaded, ["--thread", "1"]],
  [threaded, ["--rank", "1"]],
]) {
  test(`timers and tree equal the terminal's: ${xml === threaded ? "threads " : ""}${options.join(" ")}`, async () => {
    await open(xml, ...options);
    await press("2");
    await assertAsInTerminal("--show", "timers", ...options);
    await press("3", "Home", "*");
    if ((await column("name")).includes("[worker threads]")) await press("End", "*");
    await assertAsInTerminal("--show", "tree", ...options);
  });
}

test("the verdict is on top, in the terminal's words, and leads to its timer", async () => {
  const page = await open(solver());
  const rows = JSON.parse(analyze("view", "run.xml", "--show", "verdict", "--format", "json"));
  const finding = rows.find(({ section }) => section === "finding");
  const top = await page.locator("main section").first().textContent();
  for (const text of [rows[0].text, finding.text, finding.evidence, rows.at(-1).text]) {
    assert.ok(top.includes(text.replaceAll("`", "")), `${top} lacks ${text}`);
  }
  await page.getByRole("button", { name: "Show timer" }).first().click();
  assert.equal(await page.locator("aside h2").textContent(), "solve");
});

test("the metric switch changes the table, the details and the stack", async () => {
  const page = await open(solver());
  await show("Timers");
  assert.equal((await column("name"))[0], "MPI_Allreduce()");
  await page.getByLabel("Metric").selectOption("PAPI_FP_OPS");
  await assertAsInTerminal("--show", "timers", "--metric", "PAPI_FP_OPS");
  await press("2");
  assert.deepEqual(await readChart("By rank"), ["rank 3: 8.00 G"]);
  await press("m", "1");
  assert.ok((await readChart("Exclusive TIME by rank")).includes("solve8.00 s"));
});

test("a rank is its slowest thread, and threads in turn add up", async () => {
  await open(threaded);
  await press("2");
  assert.deepEqual(await readChart("By rank"), ["rank 0: 700 µs"]);
  await press("ArrowRight");
  assert.deepEqual(await tooltip(), ["rank 1: 600 µs"]);
  await open(threaded, "--rank", "1");
  await press("2");
  assert.deepEqual(await readChart("By thread"), ["thread 1: 600 µs"]);
});

test("a rank that never ran a timer has no value, or 0 on request", async () => {
  for (const [absent, value] of [
    ["skip", "no value"],
    ["zero", "0"],
  ]) {
    const page = await open(solver(), "--absent", absent);
    await show("Timers");
    await page.getByRole("gridcell", { name: "report" }).click();
    await readChart("By rank");
    await press("End");
    assert.deepEqual(await tooltip(), [`rank 3: ${value}`]);
  }
});

test("single calls have their distribution", async () => {
  const page = await open(fs.readFileSync(new URL("../fixtures/format-1.xml", import.meta.url)));
  await show("Timers");
  await page.getByRole("gridcell", { name: "MPI_Send()" }).click();
  await press("Shift");
  const [{ min, median, p99, max }] = terminalRows("--show", "calls");
  assert.deepEqual(await page.locator("figure").last().locator("dd").allTextContents(), [min, median, p99, max]);
  assert.deepEqual(await readChart("wall time of one call"), ["9.69 µs to 11.5 µs", "4 calls, 50.0%"]);
});

test("the matrix and the sizes count each message once", async () => {
  const page = await open(solver());
  await show("Matrix");
  assert.deepEqual(await readChart("Communication matrix"), ["rank 3 to rank 0", "20.5 kB in 10 messages"]);
  await choose("Messages");
  await readChart("Communication matrix");
  await press("Home");
  assert.deepEqual(await tooltip(), ["rank 0 to rank 0", "nothing"]);
  await show("Messages");
  assert.deepEqual(await readChart("Messages by size"), [
    "from 512 B to under 1 KiB",
    "messages: 40",
    "bytes: 20.5 kB",
  ]);
  const cells = await page.getByRole("row", { name: "sent to all nodes" }).getByRole("cell").allTextContents();
  assert.deepEqual(cells, Object.values(terminalRows("--show", "messages")[0]));
});
