// Several processes: a real pre-fork server, a build of thousands, and a snapshot of two hosts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { formatCount, formatDuration } from "../src/format";
import type { Layout } from "../src/types";
import { column, eventually, expectSoon, fragment, openPanel, record, report } from "./support";
import { box, indexed, made, Timeline, whole } from "./timeline_support";

const MS = 1e6;

const serverTrace = record("prefork", "--seconds", "0.5", "--workers", "8");
const server = await indexed(serverTrace);
const { process_list: processes } = report<{ process_list: { pid: number; parent_pid: number }[] }>(
  "info",
  serverTrace,
);
const pids = processes.map(({ pid }) => pid);
const master = processes.find(({ parent_pid }) => !pids.includes(parent_pid))?.pid;

function headerOf({ page }: Timeline, pid: number | undefined) {
  return page
    .locator(".row-names .process")
    .filter({ has: page.getByText(`pid ${pid}`, { exact: true }) });
}

async function middleOf(timeline: Timeline, pid: number): Promise<number> {
  const { y, height } = await box(headerOf(timeline, pid));
  return y + height / 2;
}

test("a server's processes are in sight together, and unfold", async (t) => {
  const timeline = await Timeline.open(t, server.url);
  const { page } = timeline;
  const shown = await page.locator(".row-names .process .detail").allTextContents();
  assert.ok(shown.length > 3, "too few to start folded");
  assert.equal(shown[0], `pid ${master}`);
  assert.deepEqual([...shown].sort(), pids.map((pid) => `pid ${pid}`).sort());
  assert.deepEqual(await timeline.names(), Array(pids.length).fill("prefork"));

  await headerOf(timeline, master).locator(".fold").click();
  await timeline.name("acceptor").waitFor();
  await eventually(async () => assert.equal((await fragment(page)).getAll("opened").length, 1));
  await page.reload();
  await timeline.name("acceptor").waitFor();
  assert.equal(await timeline.name("worker 1").count(), 0);
  await page.getByRole("button", { name: "Unfold all processes" }).click();
  await page
    .getByRole("button", { name: /^worker \d$/ })
    .first()
    .waitFor();
  await page.getByRole("button", { name: "Fold all processes" }).click();
  await expectSoon(() => timeline.names(), Array(pids.length).fill("prefork"));
});

test("a request's arrow leads to the worker and the zone that the commands name", async (t) => {
  interface Found {
    pid: number;
    thread: string;
    start_ns: number;
    duration_ns: number;
  }
  const [zone] = report<Found[]>("find", serverTrace, "--name", "handle", "--limit", "1");
  assert.ok(zone);
  const flows = report<(Found & { to_pid: number })[]>("flows", serverTrace, "--list");
  const flow = flows.find(
    ({ to_pid, start_ns, duration_ns }) =>
      to_pid === zone.pid && start_ns + duration_ns >= zone.start_ns,
  );
  assert.ok(flow);
  assert.equal(flow.pid, master);
  const view = { startNs: zone.start_ns - zone.duration_ns, widthNs: 3 * zone.duration_ns };
  const timeline = await Timeline.open(t, server.url, view);

  // The outer of a folded worker's two lanes, and the inner, where an arrow may end too.
  const y = (await middleOf(timeline, zone.pid)) - 7;
  const x = await timeline.x(view, zone.start_ns, zone.duration_ns * 0.9);
  await timeline.expectTip(
    x,
    y,
    "handle",
    formatDuration(zone.duration_ns),
    zone.thread,
    `prefork ${zone.pid}`,
  );
  await timeline.expectTip(
    await timeline.x(view, flow.start_ns, flow.duration_ns),
    y,
    "Flow request",
    `acceptor, prefork ${master}`,
    `${zone.thread}, prefork ${zone.pid}`,
  );
});

test("the panels keep to the chosen process, as the commands do with --pid", async (t) => {
  const { page } = await Timeline.open(t, server.url);
  const [busy] = report<{ pid: number }[]>("find", serverTrace, "--name", "handle");
  const counts = (...words: string[]) =>
    report<{ count: number }[]>("stats", serverTrace, "--sort", "self", ...words).map(({ count }) =>
      formatCount(count),
    );
  const choose = (pid?: number) =>
    page.getByLabel("Process", { exact: true }).selectOption({ label: `prefork ${pid}` });
  await openPanel(page, "Statistics");
  await expectSoon(() => column(page, "Statistics", "count"), counts());
  await choose(master);
  await expectSoon(() => column(page, "Statistics", "name"), ["accept"]);
  await choose(busy?.pid);
  await expectSoon(() => column(page, "Statistics", "count"), counts("--pid", `${busy?.pid}`));

  await openPanel(page, "Find");
  await eventually(async () => {
    const threads = new Set(await column(page, "Slowest zones", "thread"));
    assert.match([...threads].join(), new RegExp(`^worker \\d \\(${busy?.pid}\\)$`));
  });
  await openPanel(page, "Locks");
  await page.getByText(`in prefork ${busy?.pid}`).waitFor();
  await openPanel(page, "Info");
  await page.reload();
  await eventually(async () =>
    assert.match(
      await page.getByLabel("Program").innerText(),
      new RegExp(`Process id\\s+${busy?.pid}\\s+Parent\\s+${master}\\b`),
    ),
  );
});

test("among 2,000 short processes, the long one is a click away", async (t) => {
  const build = await indexed(made("build"));
  const link = (await build.get<Layout>("/api/layout")).processes.find(
    ({ name }) => name === "link",
  );
  assert.ok(link?.exited_ns);
  const timeline = await Timeline.open(t, build.url);
  assert.ok((await timeline.names()).length < 50);
  const x = await timeline.x(whole(build.endNs), link.exited_ns - 450 * MS);
  const y = (await box(timeline.row("Processes"))).y + 10;
  await timeline.expectTip(x, y, "link 1100", "900 ms", "file1000.c", "game 10");
  await timeline.page.mouse.click(x, y);
  await timeline.view(({ widthNs }) => widthNs > 900 * MS && widthNs < 1500 * MS);
  await timeline.name("main").waitFor();
  assert.equal(
    await headerOf(timeline, 1100).locator(".fold").getAttribute("aria-expanded"),
    "true",
  );
});

test("a snapshot opens where all threads are, and says what began before", async (t) => {
  const fromNs = 3600e9;
  const timeline = await Timeline.open(t, (await indexed(made("snapshot"))).url);
  const { page } = timeline;
  const isCovered = (view: { startNs: number; widthNs: number }) =>
    view.startNs < fromNs && view.startNs > fromNs - 20 * MS && view.widthNs < 130 * MS;
  const view = await timeline.view(isCovered);
  assert.deepEqual(await page.locator(".row-names .process .detail").allTextContents(), [
    "alpha, pid 10",
    "beta, pid 10",
  ]);
  const at = (ms: number) => timeline.x(view, fromNs + ms * MS);
  const y = await timeline.y("busy", 1);
  await timeline.expectTip(await at(-4), y, "Not kept", "busy");
  await timeline.expectTip(
    await at(20),
    await timeline.y("far"),
    "End of an inherited zone",
    "server 10 on beta",
  );
  await timeline.expectTip(
    await at(75),
    await timeline.y("far"),
    "Flow request",
    "busy, game 10 on alpha",
  );
  await timeline.expectTip(await at(35), y, "load level", "≥ 40.0 ms", /began before the window/);
  await page.mouse.click(await at(35), y);
  await page.getByText("Began before the window.").waitFor();
  await openPanel(page, "Find");
  await page.getByText("1 zone began before the window.").waitFor();
  await openPanel(page, "Info");
  await page.getByText("Nothing was lost, and every event pairs up.").waitFor();

  await page.getByRole("button", { name: "Show the whole trace" }).click();
  await expectSoon(() => timeline.numbers("view"), []);
  await page.getByRole("button", { name: "Show that stretch" }).click();
  await timeline.view(isCovered);
});
