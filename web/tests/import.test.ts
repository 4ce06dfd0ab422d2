// Chrome's JSON, opened directly in the viewer.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { built, column, eventually, openPanel, scratch } from "./support";
import { box, indexed, Timeline, whole } from "./timeline_support";

interface ChromeEvent {
  name: string;
  ph: string;
  tid: number;
  ts: number;
  dur: number;
  args?: { detail?: string };
}

/** The tests run in a copy of web/, so only the build knows where the sources are. */
function sources(): string {
  const cache = readFileSync(built("CMakeCache.txt"), "utf8");
  return join(/^CMAKE_HOME_DIRECTORY:\w+=(.*)$/m.exec(cache)?.[1] ?? "", "src");
}

test("clang's trace of one of our sources opens", async (t) => {
  const source = join(sources(), "format/writer.c");
  const flags = ["-ftime-trace", "-ftime-trace-granularity=50", "-O1", `-I${sources()}`];
  const clang = spawnSync("clang", [...flags, "-c", source, "-o", scratch("writer.o")]);
  if (clang.error) return t.skip("clang is not installed");
  assert.equal(clang.status, 0, `${clang.stderr}`);
  const path = scratch("writer.json");
  const events = JSON.parse(readFileSync(path, "utf8")).traceEvents as ChromeEvent[];
  const zones = events.filter((event) => event.ph === "X");
  const firstUs = Math.min(...zones.map((zone) => zone.ts));
  const sought = zones.find((zone) => zone.name === "OptModule");
  assert.equal(sought?.args?.detail, source);
  // Clang writes a zone when it ends, so those around it come later.
  const depth = zones
    .slice(zones.indexOf(sought) + 1)
    .filter((zone) => zone.tid === sought.tid && zone.ts <= sought.ts).length;

  const viewer = await indexed(path);
  const view = { startNs: (sought.ts - firstUs) * 1000, widthNs: sought.dur * 1000 };
  const timeline = await Timeline.open(t, viewer.url, view);
  const { page } = timeline;
  assert.match(await page.title(), /writer\.json/);
  const top = (await box(page.locator(".row-names .track").first())).y + 12;
  const x = await timeline.x(view, view.startNs + view.widthNs / 2);
  await timeline.expectTip(x, top, "ExecuteCompiler");
  await timeline.expectTip(x, top + 18 * depth, "OptModule");
  await page.mouse.click(x, top + 18 * depth);
  await openPanel(page, "Zone");
  await page.getByRole("tabpanel").getByText(source).first().waitFor();
  await openPanel(page, "Statistics");
  await eventually(async () => {
    assert.ok((await column(page, "Statistics", "name")).includes("Total ExecuteCompiler"));
  });
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("zones that overlap are beside their thread, and an instant has its arguments", async (t) => {
  const path = scratch("overlap.json");
  const on = { pid: 1, tid: 1 };
  const events = [
    { ph: "M", name: "thread_name", args: { name: "main" }, ...on },
    { ph: "X", name: "alpha", ts: 0, dur: 10, ...on },
    { ph: "X", name: "beta", ts: 5, dur: 15, ...on },
    { ph: "i", name: "mark", ts: 15, args: { file: "<b>a</b>" }, ...on },
  ];
  writeFileSync(path, JSON.stringify(events));
  const viewer = await indexed(path);
  const view = whole(viewer.endNs);
  const timeline = await Timeline.open(t, viewer.url, view);
  const x = await timeline.x(view, 7000);
  await timeline.expectTip(x, await timeline.y("main"), "alpha", /^10\.0 /);
  await timeline.expectTip(x, await timeline.y("main (overlapping)"), "beta", /^15\.0 /);
  const mark = await timeline.x(view, 15_000);
  await timeline.expectTip(mark, await timeline.notesY("main"), "mark", '{"file":"<b>a</b>"}');
});
