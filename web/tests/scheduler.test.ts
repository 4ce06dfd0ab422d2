// Samples, thread states, cores, the crash and call stacks, on tests/support_schedule.h's trace.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { aligned, type Cell } from "../src/timeline/cells";
import { column, expectSoon, fragment, openPanel } from "./support";
import { box, indexed, made, Timeline } from "./timeline_support";

const MS = 1e6;
const [GREEN, AMBER, RED] = ["108,191,139", "238,176,65", "194,43,43"];
const viewer = await indexed(made("scheduled"));
const all = { startNs: 0, widthNs: 100 * MS };

function functions(page: Page, within: string): Promise<string[]> {
  return page.locator(`${within} .stack-function`).allTextContents();
}

/** The lowest pixels of a row's states, which have its samples below them if it has any. */
async function statesFoot(timeline: Timeline, name: string): Promise<number> {
  const { y, height } = await box(timeline.row(name));
  return y + height - 4.5 - (name === "worker" ? 16 : 0);
}

test("states, cores and the crash are drawn where they were", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, all);
  const x = (ms: number) => timeline.x(all, ms * MS);
  const cores = ["CPU 1", "CPU 3", "CPU 0", "CPU 2"];
  assert.deepEqual(await timeline.names(), ["game", "main", "worker", "Cores", ...cores]);

  const y = await statesFoot(timeline, "main");
  assert.equal(await timeline.pixel(await x(12), y), GREEN);
  assert.equal(await timeline.pixel(await x(52), y), AMBER);
  assert.equal(await timeline.pixel(await x(98), y), RED);
  await timeline.expectTip(await x(25), y, "Blocked", "10.0 ms");
  await timeline.expectTip(await x(65), y, "Unknown");
  await timeline.expectTip(await x(57), await timeline.y("CPU 2"), "main", "5.00 ms");
  await timeline.expectTip(await x(96), await timeline.notesY("main"), "Crash: SIGSEGV", /0x10/);
  await expectSoon(() => functions(timeline.page, "[role=tooltip]"), ["poke", "main"]);

  // Thousands of spells: a quarter of the strip's height is running, all along.
  const foot = await statesFoot(timeline, "worker");
  const line = async (y: number) => new Set(await timeline.pixels(await x(51), await x(89), y));
  assert.deepEqual([...(await line(foot))], [GREEN]);
  assert.ok(!(await line(foot - 5)).has(GREEN));
  await timeline.expectTip(await x(71), foot, /^2\d\.\d% running, 7\d\.\d% blocked$/);
});

test("a sample shows its stack, whose calls lead to their source", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, all);
  const { page } = timeline;
  const [x, y] = [await timeline.x(all, 12 * MS), await timeline.y("worker")];
  // In place of zones, it has three rows of calls above its strips.
  await timeline.expectTip(x, (await box(timeline.row("worker"))).y + 24, "pack");
  await timeline.expectTip(x, y, "hash", "1.00 ms on a CPU");
  await expectSoon(() => functions(page, "[role=tooltip]"), ["hash", "mix", "pack", "work"]);
  await page.mouse.click(x, y);
  const dialog = page.getByRole("dialog", { name: "hash" });
  await dialog.getByRole("button", { name: "mix inlined game.c:1" }).waitFor();
  await dialog.getByRole("button", { name: "pack game.c:8" }).click();
  await expectSoon(async () => (await fragment(page)).get("panel"), "source");
  await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "detached" });
});

test("a cut stack is put under the callers of the one before, where it fits", () => {
  const stacks = ["main run step", "run step add", "step", "other", "run"];
  const cells = stacks.map((calls) => ({ label: { calls: calls.split(" ") } }) as Cell);
  assert.deepEqual(
    aligned(cells).map(({ label }) => label.calls?.join(" ")),
    ["main run step", "main run step add", "main run step", "other", "run"],
  );
});

test("the panels have time on a CPU, and stacks", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, all);
  const { page } = timeline;
  const [x, y] = [await timeline.x(all, 15 * MS), (await timeline.y("main")) - 11];
  await timeline.expectTip(x, y, "half", "10.0 ms, 50.0%");
  await page.mouse.click(x, y);
  const spent = () => page.locator("dd[data-state]").allTextContents();
  await expectSoon(spent, ["10.0 ms 50.0%", "10.0 ms 50.0%"]);
  assert.deepEqual(await functions(page, ".zone-stack"), [
    "nap",
    "step",
    "update",
    "game+0x10",
    "main",
  ]);

  await openPanel(page, "Find");
  await expectSoon(() => column(page, "Slowest zones", "on_cpu_ns"), ["15.0 ms", "10.0 ms"]);
  await openPanel(page, "Statistics");
  await page.getByRole("button", { name: "CPU time" }).click();
  await expectSoon(() => column(page, "Statistics", "unknown_ns"), ["10.0 ms", "0 ns"]);
  await openPanel(page, "Messages");
  await page.getByRole("cell", { name: "disk full" }).click();
  await expectSoon(() => functions(page, ".stack-column"), ["<b>warn</b>", "main"]);
});
