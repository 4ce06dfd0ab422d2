// GPU tracks, their links to CPU zones, and the GPU panel, on tests/support_gpu.h's trace.
import assert from "node:assert/strict";
import { test } from "node:test";
import { column, eventually, expectSoon, openPage, openPanel, report } from "./support";
import { indexed, made, Timeline } from "./timeline_support";

const MS = 1e6;
const QUEUE = "<b>queue</b>";
const ROW = `GPU: ${QUEUE}`;
const trace = made("gpu");
const viewer = await indexed(trace);
const second = { startNs: 16 * MS, widthNs: 16 * MS };

test("a GPU zone is drawn where it ran, and says who issued it", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, second);
  const x = (ms: number) => timeline.x(second, ms * MS);
  assert.deepEqual(await timeline.names(), ["game", "Frames", ROW, "render", "collector"]);
  const [outer, inner] = [await timeline.y(ROW, 1), await timeline.y(ROW)];
  await timeline.expectTip(await x(25), inner, "shadows", "2.00 ms");
  await timeline.expectTip(await x(30), inner, "upload", "4.00 ms");
  await timeline.expectTip(await x(28), outer, "scene", "6.00 ms", "render", "record", "2.00 ms");
});

test("an arrow joins a GPU zone to its CPU zone, from either side", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, second);
  const { mouse } = timeline.page;
  const x = (ms: number) => timeline.x(second, ms * MS);
  const [gpuY, cpuY] = [await timeline.y(ROW, 1), await timeline.y("render")];
  const between = await timeline.y(ROW);
  const line = async () => (await timeline.pixels(await x(19), await x(23), between)).join(" ");
  const plain = await line();
  for (const [ms, y] of [
    [28, gpuY],
    [18.5, cpuY],
  ] as const) {
    await mouse.move(await x(ms), y);
    await eventually(async () => assert.notEqual(await line(), plain));
    await mouse.move(await x(16.5), cpuY);
    await expectSoon(line, plain);
  }
});

test("a click selects the zone that issued it, even out of sight", async (t) => {
  const view = { startNs: 24 * MS, widthNs: 4 * MS };
  const timeline = await Timeline.open(t, viewer.url, view);
  await timeline.page.mouse.click(await timeline.x(view, 25 * MS), await timeline.y(ROW, 1));
  await expectSoon(() => timeline.numbers("zone"), [1, 1, 18 * MS, 2 * MS]);
  await timeline.view(({ startNs, widthNs }) => startNs < 19 * MS && startNs + widthNs > 29 * MS);
});

test("the panel has the command's rows, and leads to each zone", async (t) => {
  const page = await openPage(t, viewer.url);
  await openPanel(page, "GPU");
  const names = report<{ name: string }[]>("gpu", trace).map(({ name }) => name);
  await expectSoon(() => column(page, "GPU", "name"), names);
  assert.deepEqual(await column(page, "GPU", "self_ns"), ["20.0 ms", "20.0 ms", "10.0 ms"]);
  await page.getByRole("cell", { name: "upload" }).click();
  await expectSoon(() => column(page, "GPU", "context"), Array(5).fill(QUEUE));
  await page.getByRole("cell", { name: "upload" }).first().click();
  await new Timeline(page).view(({ widthNs }) => widthNs > 4 * MS && widthNs < 6 * MS);
  await page.getByText("Contexts", { exact: true }).click();
  await expectSoon(() => column(page, "GPU", "api"), ["Vulkan"]);
});
