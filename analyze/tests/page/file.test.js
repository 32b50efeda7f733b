// The file: what it may replace, what names can do in it, and how it copes with size.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { profile, solver } from "./profiles.js";
import { analyze, choose, column, open, press, readChart, scratch, show, takeMishaps } from "./support.js";

test("a report replaces an earlier one, and no other file", async () => {
  await open(solver());
  analyze("view", "run.xml", "--html", "report.html");
  analyze("view", "run.xml", "--html", "report.html");
  fs.writeFileSync(path.join(scratch, "index.html"), "<!doctype html>mine");
  assert.throws(() => analyze("view", "run.xml", "--html", "index.html"), /no earlier report/);
  assert.throws(() => analyze("view", "run.xml", "--html", "run.xml"), /run.xml/);
  assert.equal(fs.readFileSync(path.join(scratch, "run.xml"), "utf8"), solver());
  assert.throws(() => analyze("view", "run.xml", "--html", "new.html", "--metric", "NONE"), /NONE/);
  assert.throws(() => analyze("view", "run.xml", "--html", "new.html", "--filter", "solve"), /cannot be used with/);
  assert.ok(!fs.existsSync(path.join(scratch, "new.html")));
});

test("names stay text in every view", async () => {
  const names = [
    "</script><script>console.log(1)</script>",
    '<img src=x onerror="console.log(2)">',
    "<!-- '\"`${a}&amp;",
    "__proto__",
    "a\u202eb",
  ];
  const paths = Object.fromEntries(names.map((name, at) => [name, 1e6 * (9 - at)]));
  const threads = [1, 3].map((factor, rank) => ({
    rank,
    paths: { "": 1, ...paths, [names[0]]: 9e6 * factor, "MPI_Barrier()": 9e6 * (3 - factor) + 1 },
    metadata: { "Command Line": names.join(), [names[1]]: names[4], Hostname: names[rank] },
    events: { [`Message size for ${names[1]}`]: [1, 8] },
  }));
  const page = await open(profile(threads, { metrics: ["TIME", names[1]] }));
  for (const view of await page.getByRole("tab").allTextContents()) {
    await show(view);
    assert.equal(await page.locator("body img, body script").count(), 0);
    assert.ok(!(await page.locator("html").textContent()).includes("\u202e"), view);
  }
  await show("Timers");
  assert.deepEqual(
    (await column("name")).filter((name) => !/^(MPI_|\.TAU)/.test(name)),
    [...names.slice(0, 4), "a\\u{202e}b"],
  );
  await show("Heat map");
  assert.equal((await readChart("Heat map"))[0], names[0]);
  assert.ok((await page.title()).startsWith(names[0]));
});

test("the policy lets the page load nothing, not even a file beside it", async () => {
  const page = await open(solver());
  const violated = await page.evaluate(() => {
    new Image().src = "picture.png";
    return new Promise((resolve) =>
      addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective)),
    );
  });
  assert.equal(violated, "img-src");
  await press("Shift");
  assert.match(takeMishaps().join(), /Content Security Policy/);
});

test("one slow rank among thousands shows in every chart, and missing ranks leave a gap", async () => {
  const ranks = Array.from({ length: 4096 }, (_, rank) => rank).filter((rank) => rank < 4080);
  const threads = ranks.map((rank) => {
    const solve = rank === 2731 ? 3000 : 1000 + (rank % 7);
    const events = { [`Message size sent to node ${(rank + 1) % 4096}`]: [1, rank === 2731 ? 900 : 8] };
    return {
      rank,
      paths: { "": 1, solve, "MPI_Barrier()": 3001 - solve },
      events,
      metadata: { "MPI World Size": "4096" },
    };
  });
  const page = await open(profile(threads));
  await press("Shift");
  assert.equal((await readChart("Exclusive TIME by rank"))[0], "rank 2731, the busiest of ranks 2720–2735");
  await press("End");
  assert.equal(await page.locator("#tooltip").textContent(), "ranks 4080–4095: not in the profile");
  await show("Matrix");
  assert.equal((await readChart("Communication matrix"))[2], "most from rank 2731 to rank 2732: 900 B");
  await press("2", "/", ..."solve", "Enter");
  assert.deepEqual(await readChart("By rank"), [
    "ranks 2720–2735",
    "max 3.00 ms on rank 2731",
    "mean 1.13 ms, min 1.00 ms",
  ]);

  /** Where, from 0 to 1, a line across a chart has coloured pixels. */
  const coloured = (label, y) =>
    page
      .getByRole("application", { name: label })
      .locator("canvas")
      .evaluate((canvas, line) => {
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(0, line, canvas.width, 1);
        const columns = Array.from({ length: canvas.width }, (_, x) => x);
        return columns
          .filter((x) => data[4 * x + 3] > 250 && Math.abs(data[4 * x] - data[4 * x + 2]) > 100)
          .map((x) => x / canvas.width);
      }, y);
  const isOnlyTheOutlier = (places) => places.length >= 2 && places.every((place) => place > 0.62 && place < 0.72);
  assert.ok(isOnlyTheOutlier(await coloured("By rank", 30)));
  await show("Heat map");
  await page.getByRole("searchbox").fill("");
  await press("Shift");
  // The slow rank solves for longer, and waits for less.
  for (const y of [22, 42]) assert.ok(isOnlyTheOutlier(await coloured("Heat map", y)));
});

test("of very many call paths the smallest are left out, and that is said", async () => {
  const paths = { "": 1 };
  for (let caller = 0; caller < 300; caller++) {
    paths[`f${caller}`] = 1;
    for (let callee = 0; callee < 299; callee++) paths[`f${caller} => g${callee}`] = 1 + caller * callee;
  }
  const page = await open(profile([{ rank: 0, paths }]));
  await press("3", "Home", "*", "End");
  assert.match(await page.locator("main .note").textContent(), /smallest 10,001 call paths are left out/);
  assert.equal(await page.locator("#grid").getAttribute("aria-rowcount"), "80001");
  assert.ok((await column("name")).length < 100);
  await press("/", ..."g298", "Enter");
  assert.equal(await page.locator("aside h2").textContent(), "g298");
  await choose("Bottom up");
  assert.deepEqual(await column("name"), ["g298"]);
});
