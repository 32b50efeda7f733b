// Writes reports with the real `analyze`, and opens them in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

function onPath(program) {
  const found = process.env.PATH.split(path.delimiter)
    .map((directory) => path.resolve(directory, program))
    .find(fs.existsSync);
  assert.ok(found, `${program} is not on PATH; scripts/test provides it`);
  return found;
}

export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "rankprof-page-"));
const browser = await chromium.launch({ executablePath: onPath("chromium"), args: ["--disable-gpu"] });
const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true });
const mishaps = [];
let reports = 0;

page.on("console", (message) => mishaps.push(`console: ${message.text()}`));
page.on("pageerror", (error) => mishaps.push(`error: ${error.stack}`));
page.on("request", (request) => request.isNavigationRequest() || mishaps.push(`request: ${request.url()}`));

/** What the page has logged, thrown or asked for since the last call. Every test must leave none. */
export const takeMishaps = () => mishaps.splice(0);

afterEach(() => assert.deepEqual(takeMishaps(), []));
after(async () => {
  await browser.close();
  fs.rmSync(scratch, { recursive: true });
});

export const analyze = (...words) =>
  execFileSync(onPath("analyze"), words, { cwd: scratch, encoding: "utf8", stdio: "pipe" });

/** Saves a profile as `run.xml`, and opens its report. */
export async function open(xml, ...options) {
  const file = path.join(scratch, `${++reports}.html`);
  fs.writeFileSync(path.join(scratch, "run.xml"), xml);
  analyze("view", "run.xml", "--html", file, ...options);
  await page.goto(pathToFileURL(file).href);
  await page.waitForSelector("main > *");
  return page;
}

export const drawn = () =>
  page.evaluate(async () => {
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
  });

export async function show(view) {
  await page.getByRole("tab", { name: view }).click();
  await drawn();
}

export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await drawn();
}

export async function choose(label) {
  await page.getByRole("radio", { name: label, exact: true }).click();
  await drawn();
}

/** The rows in sight, each by its columns' titles. A name is indented by its depth. */
export const gridRows = () =>
  page.evaluate(() => {
    const [head, ...rows] = document.querySelectorAll("#grid [role=row]");
    const cells = (row) =>
      [...row.children].map((cell, at) => [
        head.children[at].textContent,
        " ".repeat(at ? 0 : (row.ariaLevel ?? 1) - 1) + cell.textContent,
      ]);
    return rows.map((row) => Object.fromEntries(cells(row)));
  });

export const column = async (title) => (await gridRows()).map((row) => row[title]);

export const tooltip = () => page.locator("#tooltip > *").allTextContents();

/** The tooltip of the mark at which the keyboard enters a chart. */
export async function readChart(label) {
  await press("Shift");
  await page.getByRole("application", { name: label }).focus();
  return tooltip();
}

/** A table of the terminal, in the form of `gridRows`. */
export function terminalRows(...options) {
  const lines = analyze("view", "run.xml", "--format", "markdown", "--all", ...options)
    .split("\n")
    .filter((line) => line.startsWith("|"));
  const plain = (cell) => cell.replaceAll("&emsp;", " ").replaceAll("\\", "").replace(/ us$/, " µs");
  const [titles, , ...rows] = lines.map((line) => line.slice(2, -2).split(" | ").map(plain));
  return rows.map((row) =>
    Object.fromEntries(row.map((cell, at) => [titles[at] === "timer" ? "name" : titles[at], cell])),
  );
}
