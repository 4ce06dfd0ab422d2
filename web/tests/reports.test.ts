// The report panels, against what the command line says of the same recording.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { formatBytes, formatCount, formatDuration, formatTime } from "../src/format";
import {
  column,
  eventually,
  expectSoon,
  fragment,
  openPage,
  openPanel,
  record,
  report,
  serve,
  tickline,
} from "./support";

type Row = Record<string, string | number | null>;

const trace = record("game", "120");
const viewer = await serve(trace);
const rowsOf = (command: string, ...words: string[]) => report<Row[]>(command, trace, ...words);
const first = (rows: Row[]) => rows[0] ?? assert.fail("the command gave no rows");

// From the start of one frame to that of a later one.
const [fromNs = 0, toNs = 0] = rowsOf("frames", "--list", "--set", "main")
  .filter((row) => row.frame === 20 || row.frame === 90)
  .map((row) => Number(row.start_ns));
const RANGE = ["--from", `${fromNs}ns`, "--to", `${toNs}ns`];
const inRange = (panel: string) => `${viewer.url}#range=${fromNs},${toNs}&panel=${panel}`;

function shown(name: string, value: Row[string] | undefined): string {
  if (typeof value !== "number") return value ?? "–";
  if (/^(time|start|alloc|free|\w+_time)_ns$/.test(name)) return formatTime(value);
  if (name.endsWith("_ns")) return formatDuration(value);
  return name.endsWith("_bytes") ? formatBytes(value) : formatCount(value);
}

async function expectRows(page: Page, table: string, rows: Row[], names: string): Promise<void> {
  assert.ok(rows.length > 0);
  for (const name of names.split(" ")) {
    await expectSoon(
      () => column(page, table, name),
      rows.map((row) => shown(name, row[name])),
    );
  }
}

const press = (page: Page, name: string) =>
  page.getByRole("tabpanel").getByRole("button", { name, exact: true }).click();
const pickFirst = (page: Page, table: string) =>
  page.locator(`table[aria-label="${table}"] td`).first().click();

/** Waits until the timeline shows this stretch, and little else. */
function expectView(page: Page, startNs: unknown, durationNs: unknown): Promise<void> {
  return eventually(async () => {
    const [left = 0, width = 0] = ((await fragment(page)).get("view") ?? "").split(",").map(Number);
    assert.ok(left <= Number(startNs) && Number(startNs) + Number(durationNs) <= left + width);
    assert.ok(width <= (durationNs ? 2 * Number(durationNs) : 20e6));
  });
}

test("statistics can be sorted, filtered and narrowed to a range", async (t) => {
  const page = await openPage(t, inRange("statistics"));
  const names = "name count self_ns total_ns min_ns mean_ns p50_ns p99_ns max_ns";
  await expectRows(page, "Statistics", rowsOf("stats", "--sort", "self", ...RANGE), names);

  await page.getByRole("button", { name: "Clear the range" }).click();
  await expectRows(page, "Statistics", rowsOf("stats", "--sort", "self"), "name count");
  // The page rounds as the command's text does.
  const [total] = (await column(page, "Statistics", "total_ns")).map((text) =>
    text.replace("µ", "u"),
  );
  assert.ok(tickline("stats", trace, "--sort", "self", "--limit", "1").includes(` ${total} `));
  const shares = (await column(page, "Statistics", "share")).map(
    (text) => Number.parseFloat(text) || 0,
  );
  assert.ok(Math.abs(shares.reduce((sum, share) => sum + share) - 100) < 1.5);

  await press(page, "Max");
  await expectRows(page, "Statistics", rowsOf("stats", "--sort", "max"), "name");
  await press(page, "Max");
  await expectRows(page, "Statistics", rowsOf("stats", "--sort", "max", "--reverse"), "name");
  assert.equal(await page.locator("th[aria-sort=ascending]").textContent(), "Max");

  await page.getByLabel("Filter by name").fill("no such thing");
  await page.getByText("No zones match “no such thing”").waitFor();
  await page.getByLabel("Filter by name").fill("ROUTES");
  await expectRows(page, "Statistics", rowsOf("stats", "--name", "*routes*"), "name count");
  await pickFirst(page, "Statistics");
  await expectSoon(async () => (await fragment(page)).toString(), "panel=find&find=plan+routes");
});

test("frames are paged, and lead to the zone that made one slow", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=frames`);
  const slowest = rowsOf("frames", "--list", "--set", "main", "--sort", "duration");
  await expectRows(page, "Frames", slowest.slice(0, 100), "frame start_ns duration_ns");
  await press(page, "Next page");
  await expectRows(page, "Frames", slowest.slice(100), "frame");
  await page.getByText(`101–${slowest.length} of ${slowest.length}`).waitFor();
  await press(page, "Frame");
  await expectRows(
    page,
    "Frames",
    rowsOf("frames", "--list", "--set", "main", "--limit", "100"),
    "frame",
  );
  await press(page, "Duration");

  const budget = page.getByRole("tabpanel").getByLabel("Budget");
  await budget.fill("soon");
  assert.equal(await budget.getAttribute("aria-invalid"), "true");
  await budget.fill("120 fps");
  await budget.press("Enter");
  const set = first(rowsOf("frames", "--set", "main", "--budget", "120fps"));
  const figures = "count min_ns mean_ns p50_ns p90_ns p99_ns max_ns over_budget".split(" ");
  await expectSoon(
    () => page.locator(".figures dd").allTextContents(),
    figures.map((name) => shown(name, set[name])),
  );

  const frame = first(slowest);
  await expectRows(page, "Frames", slowest.slice(0, 100), "frame");
  await pickFirst(page, "Frames");
  await expectView(page, frame.start_ns, frame.duration_ns);
  await page.getByRole("heading", { name: `Frame ${frame.frame}` }).waitFor();
  const zones = rowsOf(
    "stats",
    "--sort",
    "self",
    "--from",
    `${frame.start_ns}ns`,
    "--to",
    `${frame.end_ns}ns`,
  );
  await expectRows(page, "Zones of the frame", zones, "name self_ns count");
  await expectRows(page, "Frames", slowest.slice(0, 100), "frame");

  await pickFirst(page, "Zones of the frame");
  await eventually(async () => {
    const [, , startNs, durationNs] = ((await fragment(page)).get("zone") ?? "").split(",");
    assert.equal(Number(durationNs), first(zones).max_ns);
    await expectView(page, startNs, durationNs);
  });
});

test("a frame has its image, and a range limits the list", async (t) => {
  const page = await openPage(t, inRange("frames"));
  const frames = rowsOf("frames", "--list", "--set", "main", "--sort", "duration", ...RANGE);
  await expectRows(page, "Frames", frames, "frame");
  await pickFirst(page, "Frames");
  const image = page.getByAltText(`The screen at frame ${first(frames).frame}`);
  await expectSoon(() => image.evaluate((image: HTMLImageElement) => image.naturalWidth > 0), true);
  await page
    .getByRole("tabpanel")
    .getByLabel("Set", { exact: true })
    .selectOption({ label: "audio" });
  await press(page, "Frame");
  await expectRows(
    page,
    "Frames",
    rowsOf("frames", "--list", "--set", "audio", "--limit", "100", ...RANGE),
    "frame",
  );
});

test("messages are searched, and lead to their moment", async (t) => {
  const page = await openPage(t, inRange("messages"));
  await expectRows(page, "Messages", rowsOf("messages", ...RANGE), "time_ns text");
  await page.keyboard.press("Escape");
  await expectRows(page, "Messages", rowsOf("messages"), "time_ns text thread zone");
  await page.getByLabel("Search messages").fill("Level");
  await expectRows(page, "Messages", rowsOf("messages", "--text", "level"), "text");
  await page.getByLabel("Severity", { exact: true }).selectOption("info");
  const left = rowsOf("messages", "--text", "level", "--severity", "info");
  await expectRows(page, "Messages", left, "text");
  await pickFirst(page, "Messages");
  await expectView(page, first(left).time_ns, 0);
});

test("memory has usage, what is live, and leaks", async (t) => {
  const page = await openPage(t, inRange("memory"));
  const by = page.getByLabel("By", { exact: true });
  await expectRows(
    page,
    "Memory",
    rowsOf("memory", ...RANGE),
    "peak_bytes live_bytes allocations frees peak_time_ns",
  );
  await by.selectOption("zone");
  await press(page, "Live");
  await expectRows(
    page,
    "Memory",
    rowsOf("memory", "--by", "zone", "--at", `${toNs - 1}ns`),
    "zone live_bytes live_blocks",
  );
  await by.selectOption("site");
  await press(page, "Leaks");
  await expectRows(
    page,
    "Memory",
    rowsOf("memory", "--leaks", ...RANGE),
    "zone live_bytes oldest_time_ns",
  );
  await by.selectOption("block");
  await press(page, "Usage");
  const blocks = rowsOf("memory", "--by", "block", "--sort", "size", ...RANGE);
  await expectRows(page, "Memory", blocks, "address size_bytes alloc_ns free_ns thread");
  await pickFirst(page, "Memory");
  const { alloc_ns, free_ns } = first(blocks);
  await expectView(page, alloc_ns, Number(free_ns) - Number(alloc_ns));
});

test("a lock leads to its waits, and a wait to the timeline", async (t) => {
  const trace = record("server");
  const locks = (...words: string[]) => report<Row[]>("locks", trace, ...words);
  const page = await openPage(t, `${(await serve(trace)).url}#panel=locks`);
  await expectRows(
    page,
    "Locks",
    locks(),
    "name wait_ns max_wait_ns acquisitions contended hold_ns",
  );
  await press(page, "Holders");
  await expectRows(
    page,
    "Locks",
    locks("--holders", "--limit", "100"),
    "lock zone holds blocked_ns",
  );
  await pickFirst(page, "Locks");
  const waits = locks("--waits", "--limit", "100", "--name", `*${first(locks("--holders")).lock}*`);
  await expectRows(page, "Locks", waits, "lock start_ns duration_ns zone holder_zone");
  await pickFirst(page, "Locks");
  await expectView(page, first(waits).start_ns, first(waits).duration_ns);

  await openPanel(page, "Frames");
  await page.getByText("No whole frames").waitFor();
});

test("info does not wait for the mistakes, whose search can be cancelled", async (t) => {
  const trace = record("tests/subject", "memory-mistakes");
  const info = report<{ file_bytes: number; thread_list: Row[]; problem_list: Row[] }>(
    "info",
    trace,
  );
  const page = await openPage(t, (await serve(trace)).url);
  const isSlow = (url: URL) => url.pathname === "/api/problems" && !url.searchParams.has("quick");
  await page.route(isSlow, () => {});
  await openPanel(page, "Info");
  await page.getByText("No problems so far").waitFor();
  await page.getByText(formatBytes(info.file_bytes), { exact: true }).waitFor();
  await press(page, "Cancel");
  await page.unroute(isSlow);
  await press(page, "Check them");
  const sources = info.problem_list.map(({ line }) => `memory.c:${line}`);
  assert.equal(sources.length, 2);
  await expectSoon(async () => (await column(page, "Problems", "file")).sort(), sources.sort());
  await press(page, "Threads");
  await expectRows(page, "Threads", info.thread_list, "zones");
});

test("a long query shows its progress, and can be cancelled and run again", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=zone`, { expectedErrors: /status of 500/ });
  await page.route("**/api/stats?*", () => {});
  await page.route("**/api/progress?*", (route) => route.fulfill({ json: { progress: 0.42 } }));
  await openPanel(page, "Statistics");
  await page.getByText("42%").waitFor();
  const closed = page.waitForEvent("requestfailed", (request) =>
    request.url().includes("/api/stats"),
  );
  await press(page, "Cancel");
  await closed;

  await page.route("**/api/stats?*", (route) =>
    route.fulfill({ status: 500, json: { error: "out of memory" } }),
  );
  await press(page, "Run again");
  await page.getByRole("alert").getByText("out of memory").waitFor();
  await page.unrouteAll();
  await press(page, "Try again");
  await expectRows(page, "Statistics", rowsOf("stats", "--sort", "self"), "name");
});
