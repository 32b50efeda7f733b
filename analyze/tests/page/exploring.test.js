// Sorting, searching and drilling down, by mouse and by keyboard.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ROOT, profile, solver } from "./profiles.js";
import { choose, column, drawn, gridRows, open, press, readChart, show, tooltip } from "./support.js";

test("timers are sorted by a click and found by any part of their name", async () => {
  const page = await open(solver());
  await show("Timers");
  await page.getByRole("button", { name: "max", exact: true }).click();
  assert.deepEqual((await column("name")).slice(0, 2), ["solve", "MPI_Allreduce()"]);
  await page.getByRole("button", { name: "max", exact: true }).click();
  assert.equal((await column("name"))[0], "MPI_Init()");
  await page.getByRole("button", { name: "name", exact: true }).click();
  assert.deepEqual((await column("name")).slice(0, 3), [ROOT, "halo", "MPI_Allreduce()"]);
  await page.getByRole("searchbox").fill("mpi_");
  assert.deepEqual(await column("name"), ["MPI_Allreduce()", "MPI_Init()"]);
  await page.getByRole("searchbox").fill("(.*");
  assert.equal(await page.locator(".rows").textContent(), "Nothing matches.");
});

test("metadata is sorted and searched", async () => {
  const page = await open(solver());
  await show("Metadata");
  await page.getByRole("button", { name: "values", exact: true }).click();
  assert.deepEqual((await page.getByRole("cell").allTextContents()).slice(0, 3), ["Hostname", "2", "node0"]);
  await page.getByRole("searchbox").fill("CASE.IN");
  assert.deepEqual(await page.getByRole("cell").allTextContents(), ["Command Line", "1", "./solver case.in"]);
});

test("Escape in a table closes the details, and then clears the search", async () => {
  const page = await open(solver());
  await press("2");
  const all = await column("name");
  await press("/", ..."pack", "Enter", "Escape");
  assert.equal(await page.locator("aside").isVisible(), false);
  assert.deepEqual(await column("name"), ["pack"]);
  await press("Escape");
  assert.equal(await page.getByRole("searchbox").inputValue(), "");
  assert.deepEqual(await column("name"), all);
});

test("the keyboard alone searches, drills down and switches views", async () => {
  const page = await open(solver());
  await press("Tab", "ArrowRight", "ArrowRight");
  assert.equal(await page.getByRole("tab", { selected: true }).textContent(), "Call tree");
  await press("/", ..."pack", "Enter");
  assert.deepEqual(await column("name"), [ROOT, " step", "  halo", "   pack", "  solve", "   pack"]);
  assert.deepEqual(await readChart("By rank"), ["rank 0: 100 ms"]);
  await press("/", "Escape", "Enter", "Home", "ArrowDown", "ArrowLeft");
  assert.deepEqual(await column("name"), [ROOT, " step", " report", " MPI_Init()"]);
  await press("ArrowRight", "ArrowRight");
  assert.equal(await page.locator("aside h2").textContent(), "halo");
  await press("Escape");
  assert.equal(await page.locator("aside").isVisible(), false);
  await page.getByRole("radio", { name: "Top down" }).focus();
  await press("ArrowRight");
  assert.equal((await column("name"))[0], "MPI_Allreduce()");
  assert.equal(await page.evaluate(() => document.activeElement.parentElement.textContent), "Bottom up");
  await press("?");
  assert.ok(await page.getByRole("dialog").isVisible());
});

test("a selected timer is followed from view to view", async () => {
  const page = await open(solver());
  const selected = () => page.locator("#grid [aria-selected=true] .label").textContent();
  await press("3", "2");
  assert.equal(await selected(), "MPI_Allreduce()");
  await press("ArrowDown", "ArrowDown", "3");
  assert.equal(await selected(), "pack");
  assert.equal(await page.locator(".scope").textContent(), `Under ${ROOT} › step › solve`);
});

test("bottom up, a timer's exclusive time is divided among its callers", async () => {
  const page = await open(solver());
  await show("Call tree");
  await choose("Bottom up");
  await page.getByRole("gridcell", { name: "pack" }).dblclick();
  const rows = (await gridRows()).slice(2, 5).map(({ name, exclusive }) => `${name} ${exclusive}`);
  assert.deepEqual(rows, ["pack 400 ms", " solve 300 ms", " halo 100 ms"]);
});

test("the flame graph zooms in and out", async () => {
  const page = await open(solver());
  await press("4", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.deepEqual(await tooltip(), [
    "solve",
    "37.4%; 3.17 s a rank, of which 2.87 s exclusive",
    "max 8.30 s on rank 3",
  ]);
  const flame = page.getByRole("application", { name: "Flame graph" });
  const part = async () => (await flame.locator(".cursor").boundingBox()).width / (await flame.boundingBox()).width;
  assert.equal((await part()).toFixed(2), "0.37");
  await press("Enter");
  assert.equal(await part(), 1);
  await press("Backspace");
  await flame.click({ position: { x: 10, y: 55 } });
  assert.equal(await page.locator("aside h2").textContent(), "halo");
  assert.equal(await part(), 1);
});

test("cut paths are joined as an estimate, and counted once bottom up", async () => {
  const page = await open(solver({ depth: 2 }));
  await press("4", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown");
  assert.deepEqual(await tooltip(), ["pack", "about 3.5%; 300 ms a rank, of which 300 ms exclusive"]);
  assert.match(await page.locator("main .note").textContent(), /Estimate.*TAU_CALLPATH_DEPTH/);
  await show("Call tree");
  await choose("Bottom up");
  assert.deepEqual((await column("exclusive")).slice(0, 3), ["5.18 s", "2.87 s", "400 ms"]);
});

test("recursion is counted once, with whole paths and with cut ones", async () => {
  for (const depth of [Infinity, 2, 3]) {
    await open(
      profile([{ rank: 0, paths: { "": 0, f: 100, "f => f": 200, "f => f => f": 300, "f => f => f => g": 400 } }], {
        depth,
      }),
    );
    await press("4", "ArrowDown");
    assert.match((await tooltip())[1], /^(about )?100.0%; 1.00 ms/);
    await show("Call tree");
    await choose("Bottom up");
    assert.deepEqual(await column("share"), ["60.0%", "40.0%"]);
  }
});

test("samples have a tree of their own, by function", async () => {
  const sample = (place) => `solve => [CONTEXT] solve => [SAMPLE] ${place}`;
  const paths = {
    "": 10,
    solve: 990,
    [sample("dot [{a.c} {3}]")]: 500,
    [sample("dot [{a.c} {4}]")]: 100,
    [sample("axpy [{a.c} {9}]")]: 200,
  };
  await open(profile([{ rank: 0, paths }]));
  await show("Call tree");
  assert.deepEqual(await column("name"), [ROOT, " solve"]);
  await choose("Samples");
  assert.deepEqual(
    (await gridRows()).slice(2).map(({ name, share }) => `${name} ${share}`),
    ["  dot 75.0%", "  axpy 25.0%"],
  );
  await show("Timers");
  await choose("Sampled lines");
  assert.deepEqual(await column("name"), ["dot [a.c:3]", "axpy [a.c:9]", "dot [a.c:4]"]);
});

test("the theme follows the system's and the reader's choice, on canvases too", async () => {
  const page = await open(solver());
  const look = () =>
    page.evaluate(() => [
      getComputedStyle(document.body).backgroundColor,
      document.querySelector("canvas").toDataURL(),
    ]);
  await drawn();
  const light = await look();
  await page.emulateMedia({ colorScheme: "dark" });
  await drawn();
  (await look()).forEach((dark, at) => assert.notEqual(dark, light[at]));
  await press("t");
  assert.deepEqual(await look(), light);
  await page.emulateMedia({ colorScheme: "light" });
});

test("a view with no data names the setting that records it", async () => {
  const page = await open(
    profile(
      [0, 1].map((rank) => ({ rank, paths: { "": 1, solve: 5 } })),
      { depth: 1 },
    ),
  );
  for (const [view, setting] of [
    ["Call tree", "TAU_CALLPATH=1"],
    ["Flame graph", "TAU_CALLPATH=1"],
    ["Matrix", "TAU_COMM_MATRIX=1"],
    ["Messages", "TAU_TRACK_MESSAGE=1"],
    ["Messages", "--mpi-detail"],
    ["Timers", "TAU_PROFILE_FORMAT=merged"],
  ]) {
    await show(view);
    assert.ok((await page.locator(".nothing").allTextContents()).join().includes(setting), `${view} lacks ${setting}`);
  }
});
