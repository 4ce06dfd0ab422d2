// What the timeline draws and says, on the demo and on traces whose every time is known.
import assert from "node:assert/strict";
import { test } from "node:test";
import { formatDuration, formatTime } from "../src/format";
import type { Layout, ServerState } from "../src/types";
import {
  built,
  eventually,
  expectSoon,
  openPage,
  report,
  scratch,
  start,
  tickline,
} from "./support";
import { assertNear, box, indexed, made, Timeline, whole } from "./timeline_support";

const MS = 1e6;
const WHITE = "255,255,255";

// Without a zone for each bird, so that its export is small.
const demoTrace = scratch("demo.tick");
tickline("run", "-o", demoTrace, "--channels", "-birds", "--", built("game"), "150");
const demo = await indexed(demoTrace);
const everything = await indexed(made("everything"));
const all = { startNs: 0, widthNs: 100 * MS };

interface Event {
  name: string;
  ph: string;
  ts: number;
  dur: number;
}

test("the demo's slowest frame, and the zone that caused it, are a click each", async (t) => {
  const sets = report<{ name: string; max_ns: number }[]>("frames", demoTrace);
  const slowestNs = sets[0]?.max_ns ?? 0;
  const { tracks, threads } = await demo.get<Layout>("/api/layout");
  const track = tracks.find(({ kind, name }) => kind === "frames" && !name)?.id ?? 0;
  const frame = await demo.get<{ start_ns: number; number: number }>("/api/item", {
    track,
    pick: "longest",
  });
  const timeline = await Timeline.open(t, demo.url);
  const { page, chart } = timeline;
  assert.equal(
    await page.evaluate(() => performance.getEntriesByName("tickline:first-picture").length),
    1,
  );

  const x = await timeline.x(whole(demo.endNs), frame.start_ns, slowestNs / 2, chart);
  const y = (await box(chart)).y + 10;
  await timeline.expectTip(x, y, `Frame ${frame.number}`, formatDuration(slowestNs));
  await page.mouse.click(x, y);
  await expectSoon(() => timeline.numbers("range"), [frame.start_ns, frame.start_ns + slowestNs]);
  const view = await timeline.view();
  await timeline.settled();

  const exported = tickline("export", demoTrace, "--format", "chrome");
  const zones = (JSON.parse(exported).traceEvents as Event[]).filter(({ ph, ts }) => {
    const offsetNs = Math.round(ts * 1000) - frame.start_ns;
    return ph === "X" && offsetNs >= 0 && offsetNs < slowestNs;
  });
  // On a loaded machine the slowest may be a frame that planned nothing, and was only kept waiting.
  const planning = zones.find(({ name }) => name === "plan routes");
  const [cause, depth] = planning ? [planning, 2] : [zones.find(({ name }) => name === "frame"), 0];
  const main = threads.find(({ name }) => name === "main");
  assert.ok(cause && main);
  const [startNs, durationNs] = [Math.round(cause.ts * 1000), Math.round(cause.dur * 1000)];
  const zoneX = await timeline.x(view, startNs, durationNs / 2);
  const zoneY = await timeline.y("main", main.depths - 1 - depth);
  await timeline.expectTip(
    zoneX,
    zoneY,
    cause.name,
    formatDuration(durationNs),
    formatTime(startNs, 9),
  );
  await page.mouse.click(zoneX, zoneY);
  await expectSoon(() => timeline.numbers("zone"), [main.id, depth, startNs, durationNs]);
  await page.getByRole("tab", { name: "Zone", selected: true }).waitFor();
});

test("frames are stepped through, show their image, and come in sets", async (t) => {
  const timeline = await Timeline.open(t, demo.url);
  const { page } = timeline;
  const frameNumber = async () => (await timeline.numbers("frame"))[1];
  await page.keyboard.press("]");
  const first = await eventually(async () => (await frameNumber()) ?? assert.fail("no frame"));
  for (const key of "]]]") await page.keyboard.press(key);
  await expectSoon(frameNumber, first + 3);
  await page.keyboard.press("[");
  await expectSoon(frameNumber, first + 2);

  await timeline.settled();
  const { x, width } = await box(timeline.canvas);
  await timeline.expectTip(x + width / 2, await timeline.y("Frames"), `Frame ${first + 2}`);
  const image = page.locator("[role=tooltip] img");
  await expectSoon(() => image.evaluate((one: HTMLImageElement) => one.naturalWidth > 0), true);

  await page.getByLabel("Frame set in the chart").selectOption({ label: "audio frames" });
  await page.locator(".chart").getByRole("button", { name: "Slowest" }).click();
  const sets = report<{ name: string; max_ns: number }[]>("frames", demoTrace);
  const audio = sets.find(({ name }) => name === "audio");
  await expectSoon(async () => (await timeline.numbers("frame"))[3], audio?.max_ns);
});

test("every kind of event is where it happened, explained, and can be picked out", async (t) => {
  const timeline = await Timeline.open(t, everything.url, all);
  const expect = async (ms: number, y: Promise<number>, ...lines: (string | RegExp)[]) => {
    const at = [await timeline.x(all, ms * MS), await y] as const;
    assert.notEqual(await timeline.pixel(...at), WHITE, `nothing is drawn for ${lines[0]}`);
    await timeline.expectTip(...at, ...lines);
  };
  await expect(17, timeline.y("main", 1), "push", "10.0 ms", "0.010000000 s", "game.c:3, run");
  await expect(93, timeline.y("main", 1), "endless", /never ended/);
  await expect(50, timeline.notesY("main"), "Error message", "<b>disk</b> full");
  await expect(53, timeline.notesY("main"), "saved");
  await expect(64.5, timeline.y("main"), /^Stall/, "8.00 ms");
  await expect(72, timeline.notesY("main"), "Mistake: mismatched end", /^game.c:53/);
  await expect(85.5, timeline.y("worker"), "Gap: pool full", "10.0 ms", /42/);
  const waitY = timeline.notesY("worker").then((y) => y + 3);
  await expect(14, waitY, "Wait for queue", "6.00 ms", "main");
  await expect(43, timeline.y("worker", 1), "Fiber script", "13.0 ms");
  await expect(24, timeline.y("worker"), "Flow job", "main", "worker", "12.0 ms");
  await expect(18, timeline.y("disk"), "seek", "15.0 ms");
  await expect(68, timeline.y("download"), "download", "15.0 ms", "main", "worker");
  await expect(18, timeline.y("queue", 1), "queue held", "main", "push", "8.00 ms");
  await expect(18, timeline.y("queue"), "Wait for queue", "worker", "main");
  await expect(37.2, timeline.y("depth"), "depth", "49", "0.037000000 s");
  await expect(47, timeline.y("Default pool"), "3.0 KiB", "0.044000000 s");
  await expect(42, timeline.y("script"), "think", "10.0 ms");

  // A search dims all but its matches.
  const [x, pushY, popY] = [
    await timeline.x(all, 16.5 * MS),
    await timeline.y("main", 1),
    await timeline.y("worker"),
  ];
  const read = async () => [await timeline.pixel(x, pushY + 5), await timeline.pixel(x, popY + 5)];
  const [push, pop] = await read();
  await timeline.page.evaluate(() => location.assign(`${location.hash}&find=PUS`));
  await eventually(async () => assert.notEqual((await read())[1], pop));
  assert.equal((await read())[0], push);
});

test("a lone long zone shows in a crowd, whose strength is how busy it is", async (t) => {
  const trace = made("needle");
  const viewer = await indexed(trace);
  const stats = report<{ name: string; max_ns: number }[]>("stats", trace);
  const timeline = await Timeline.open(t, viewer.url);
  const y = await timeline.y("main");
  const x = (timeNs: number) => timeline.x(whole(viewer.endNs), timeNs);
  const lightness = (color: string) =>
    color.split(",").reduce((sum, part) => sum + Number(part), 0);
  const darkest = async (x: number) =>
    Math.min(...(await timeline.pixels(x - 3, x + 3, y)).map(lightness));
  const needleX = await x(1653 * MS);
  const [idle, busy, needle] = [
    await darkest(await x(700 * MS)),
    await darkest(await x(1750 * MS)),
    await darkest(needleX),
  ];
  assert.ok(needle + 80 < busy && busy + 80 < idle && idle + 80 < 765, `${needle} ${busy} ${idle}`);
  const needleNs = stats.find(({ name }) => name === "needle")?.max_ns ?? 0;
  await timeline.expectTip(needleX + 2, y, "needle", formatDuration(needleNs), /more/);

  // The keys find the very next zone, though thousands share its pixel.
  await timeline.page.mouse.click(needleX + 2, y);
  await expectSoon(() => timeline.numbers("zone"), [1, 0, 1653 * MS, needleNs]);
  await timeline.page.keyboard.press("ArrowRight");
  await expectSoon(() => timeline.numbers("zone"), [1, 0, 1653 * MS + needleNs + 10, 500]);
  await timeline.page.keyboard.press("ArrowLeft");
  await timeline.page.keyboard.press("ArrowLeft");
  await expectSoon(() => timeline.numbers("zone"), [1, 0, 1653 * MS - 510, 500]);
});

test("single nanoseconds are exact weeks into a trace, to the device pixel", async (t) => {
  const viewer = await indexed(made("weeks"));
  const lateNs = 21 * 86_400e9 + 123_456_789;
  const view = { startNs: lateNs - 4, widthNs: 20, fraction: 0.3 };
  const timeline = await Timeline.open(t, viewer.url, view, { deviceScaleFactor: 2 });
  const { page } = timeline;
  await expectSoon(() => page.locator(".ruler-corner .base").textContent(), "21 d 123 ms 456 µs");
  const y = await timeline.y("main");
  const [left, right] = [await timeline.x(view, lateNs + 6), await timeline.x(view, lateNs + 8)];
  const fromX = Math.floor(left) - 20;
  const line = await timeline.pixels(fromX, right + 20, y + 7);
  const color = line[line.length >> 1] ?? "";
  assertNear(fromX + line.indexOf(color) / 2, left, 0.25);
  assertNear(fromX + line.lastIndexOf(color) / 2 + 1, right, 0.25);
  await timeline.expectTip(left + 5, y, "two", "2 ns", "504:00:00.123456795");

  // Thousands of times further out and in again, about the pointer.
  const x = Math.round(await timeline.x(view, lateNs + 3, 0.5));
  await page.mouse.move(x, y);
  for (const step of [600, -600]) for (let i = 0; i < 9; i++) await page.mouse.wheel(0, step);
  for (const step of [-600, -600]) await page.mouse.wheel(0, step);
  const closest = await timeline.view(({ widthNs }) => widthNs === 8);
  assertNear(await timeline.x(closest, lateNs + 3, 0.5), x, 2);
  await timeline.expectTip(x, y, "one", "1 ns", "504:00:00.123456792");
});

test("100,000 threads and zones 10,000 deep cost only what is in sight", async (t) => {
  const viewer = await indexed(made("crowd"));
  const timeline = await Timeline.open(t, viewer.url);
  const { page } = timeline;
  const asked: URL[] = [];
  page.on(
    "request",
    (request) => request.url().includes("/api/zones") && asked.push(new URL(request.url())),
  );
  const { x, y, width, height } = await box(timeline.canvas);
  await page.evaluate(() => location.assign("#panel=none&zone=1,9999,99990,800010"));
  await timeline.expectTip(x + width / 2, y + height - 12, "level 9999");

  const bar = await box(page.locator(".row-scrollbar"));
  await page.mouse.click(bar.x + 5, bar.y + bar.height - 2);
  await timeline.expectTip(
    x + width / 2,
    await timeline.y("helper 100000"),
    "help",
    "helper 100000",
    "0.000200000 s",
  );
  assert.ok((await timeline.names()).length < 50);
  const bands = new Set(
    asked.map(({ searchParams }) => `${searchParams.get("thread")} ${searchParams.get("depth")}`),
  );
  assert.ok(bands.size < 10, [...bands].join());
});

test("a growing trace is followed until the view is moved", async (t) => {
  const viewer = await start(
    "run",
    "--view",
    "--no-open",
    "-o",
    scratch("live.tick"),
    "--",
    built("tests/subject"),
    "live",
  );
  const page = await openPage(t, `${viewer.url}#panel=none`);
  // Hooks run in order, and a page that outlived its server would log errors.
  t.after(() => viewer.stop());
  const timeline = new Timeline(page);
  const endNs = async () => (await viewer.get<ServerState>("/api/state")).end_ns;
  await page.locator(".ruler-corner", { hasText: /\d s in view/ }).waitFor();
  await timeline.name("Frames").waitFor();
  const { x, width } = await box(timeline.canvas);
  const [edge, y] = [x + width * 0.85, await timeline.y("Frames")];
  await page.mouse.move(edge, y);
  await page.mouse.wheel(0, -100);
  await page.mouse.move(x + 50, y);
  const frameShown = async () => {
    const title = await page.locator("[role=tooltip] h3").textContent({ timeout: 200 });
    return Number(title?.replace(/\D/g, ""));
  };
  await page.getByRole("button", { name: "Show the whole trace", disabled: false }).waitFor();
  const early = await eventually(frameShown);
  await eventually(async () => assert.ok((await frameShown()) > early + 30));

  // In one step, since the address may be written between any two.
  await page.mouse.wheel(-100, 0);
  const paused = await timeline.view();
  await eventually(async () =>
    assert.ok((await endNs()) > paused.startNs + paused.widthNs + 700 * MS),
  );
  assert.deepEqual(await timeline.view(), paused);
});
