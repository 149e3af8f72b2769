// What only a browser can tell about reports. Run it with .ci/browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const SYNTHETIC = fileURLToPath(new URL("../data/results/synthetic.json", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "cardmark-"));
let browser;

before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
});

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** Writes a report and opens it. `events` collects requests, dialogs and errors. */
async function open(input, name, flags = []) {
  const out = join(folder, name);
  execFileSync(process.env.CARDMARK, ["report", input, "--out", out, ...flags], { stdio: "pipe" });
  const url = pathToFileURL(out).href;
  const page = await browser.newPage({ offline: true });
  const events = [];
  page.on("request", (request) => request.url() === url || events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  page.on("dialog", (dialog) => events.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  return { page, events };
}

/** The labels that leave their chart or overlap another. */
function misplacedLabels(page) {
  return page.evaluate(() => {
    const SLACK = 2;
    const overlap = (a, b) =>
      Math.min(a.right, b.right) - Math.max(a.left, b.left) > SLACK &&
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SLACK;
    const inside = (a, b) =>
      a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    const charts = [...document.querySelectorAll("svg[role=img]")];
    return charts.filter((chart) => chart.checkVisibility()).flatMap((chart) => {
      const labels = [...chart.querySelectorAll("text")];
      const boxes = labels.map((label) => label.getBoundingClientRect());
      // A slanted label's box is far larger than its ink.
      const isSlanted = (index) => Math.min(boxes[index].width, boxes[index].height) > 20;
      const collides = (index) =>
        !isSlanted(index) &&
        boxes.some((box, other) => other !== index && !isSlanted(other) && overlap(box, boxes[index]));
      return labels
        .filter((_, index) => !inside(boxes[index], chart.getBoundingClientRect()) || collides(index))
        .map((label) => label.textContent);
    });
  });
}

test("the page has every chart, fetches nothing and keeps names as text", async () => {
  const { page, events } = await open(SYNTHETIC, "page.html");
  assert.deepEqual(await page.locator("section:has(svg) > h2").allTextContents(), [
    "Each load",
    "Time per store",
    "Scaling with threads",
    "Latency",
    "Throughput against pause",
    "Time against memory",
    "Time to build against time to use",
    "Where stores leave the barrier",
    "Other sweeps",
  ]);
  assert.equal(await page.locator("script, img").count(), 0);
  assert.ok(await page.locator("td", { hasText: "<script>alert(1)</script>" }).isVisible());
  assert.ok(await page.locator(".alarm", { hasText: "LOST 7 entries" }).isVisible());
  assert.deepEqual(await misplacedLabels(page), []);
  assert.deepEqual(events, []);
});

test("the answer and its chart are on a laptop's first screen", async () => {
  const { page } = await open(SYNTHETIC, "first.html");
  await page.setViewportSize({ width: 1280, height: 720 });
  for (const part of ["#summary .headline", "#summary svg"]) {
    const { y, height } = await page.locator(part).boundingBox();
    assert.ok(y + height < 720, `${part} ends at ${y + height}`);
  }
});

test("the page fits a phone", async () => {
  const { page } = await open(SYNTHETIC, "phone.html");
  await page.setViewportSize({ width: 375, height: 700 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
});

test("a program's lines stay legible on a phone", async () => {
  const file = JSON.parse(readFileSync(SYNTHETIC, "utf8"));
  const site = { site: "java.util.HashMap.putVal:663", cards: 9, stores: 9, sole_roots: 9, root_scan_share: 1 };
  file.programs = [{ workload: file.results[0].workload, intervals: [{ cards: 9 }], sites: [site] }];
  writeFileSync(join(folder, "lines.json"), JSON.stringify(file));

  const { page } = await open(join(folder, "lines.json"), "lines.html");
  await page.setViewportSize({ width: 375, height: 700 });
  const { x, width, height } = await page.locator("td", { hasText: site.site }).boundingBox();
  assert.ok(x + width <= 375 && height < 60, `${width} by ${height} at ${x}`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
});

test("the label check sees a label that is out of place", async () => {
  const { page } = await open(SYNTHETIC, "planted.html");
  const label = page.locator("svg text").first();
  await label.evaluate((label) => label.setAttribute("x", 500));
  assert.deepEqual(await misplacedLabels(page), [await label.textContent()]);
});

test("labels keep their places in a much wider font", async () => {
  const { page } = await open(SYNTHETIC, "wide.html");
  await page.addStyleTag({ content: "svg text { font-family: monospace }" });
  assert.deepEqual(await misplacedLabels(page), []);
  await page.locator("svg text").evaluateAll((all) => all.forEach((it) => it.removeAttribute("textLength")));
  assert.notDeepEqual(await misplacedLabels(page), []);
});

for (const [x, y] of [
  ["shards", "stores_per_sec"],
  ["workload", "wall_ns_per_store"],
  ["backlog", "root_scan_ms"],
  ["remset_bytes", "wall_ns_per_store"],
]) {
  test(`the figure of ${y} against ${x} is well-formed and legible`, async () => {
    const { page, events } = await open(SYNTHETIC, `${x}.svg`, ["--x", x, "--y", y]);
    assert.equal(await page.evaluate(() => document.documentElement.tagName), "svg");
    assert.equal(await page.locator("parsererror, script").count(), 0);
    assert.deepEqual(await misplacedLabels(page), []);
    assert.deepEqual(events, []);
  });
}

test("a report of 20,000 results stays short, and unfolds on request", async () => {
  const file = JSON.parse(readFileSync(SYNTHETIC, "utf8"));
  const copies = Array.from({ length: Math.ceil(20_000 / file.results.length) }, (_, work) => work);
  file.results = copies.flatMap((work) => file.results.map((row) => ({ ...row, work })));
  writeFileSync(join(folder, "large.json"), JSON.stringify(file));

  const { page } = await open(join(folder, "large.json"), "large.html");
  const height = () => page.evaluate(() => document.documentElement.scrollHeight);
  const folded = await height();
  assert.ok(folded < 10_000, `${folded} pixels`);
  assert.deepEqual(await misplacedLabels(page), []);
  await page.locator("#section-0 summary").first().click();
  assert.ok((await height()) > folded);
});
