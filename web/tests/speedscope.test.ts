// Exports, opened in speedscope's own page. What it then saves is what its importer made of them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";
import { openPage, record, report, scratch, tickline } from "./support";
import { made } from "./timeline_support";

const speedscope = pathToFileURL(resolve("node_modules/speedscope/dist/release/index.html")).href;

interface Saved {
  shared: { frames: { name: string }[] };
  profiles: { name: string; events: { type: "O" | "C"; frame: number; at: number }[] }[];
}

/** The weight of each path by itself, with names joined by semicolons. */
type Weights = Record<string, number>;

function weightsOf(saved: Saved): Weights {
  const weights: Weights = {};
  for (const profile of saved.profiles) {
    const stack: string[] = [];
    let now = 0;
    for (const { type, frame, at } of profile.events) {
      const path = stack.join(";");
      if (stack.length && at > now) weights[path] = (weights[path] ?? 0) + at - now;
      now = at;
      if (type === "O") stack.push(saved.shared.frames[frame]?.name ?? "");
      else stack.pop();
    }
  }
  return weights;
}

/** Returns a function that exports the trace with some options, and has speedscope read that. */
async function importer(t: TestContext, trace: string) {
  const page = await openPage(t, speedscope, { viewport: { width: 800, height: 200 } });
  let count = 0;
  return async (format: string, ...options: string[]): Promise<Saved> => {
    const path = scratch(`${basename(trace)}-${++count}`); // only its contents tell its format
    tickline("export", trace, "--format", format, "-o", path, ...options);
    if (count > 1) await page.reload();
    await page.locator("input[type=file]").setInputFiles(path);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText(/Export$/).click(), // it appears once there is a profile
    ]);
    return JSON.parse(readFileSync(await download.path(), "utf8")) as Saved;
  };
}

test("a program's zones have their self times in each format", async (t) => {
  const trace = record("game", "3");
  const expected: Weights = {};
  for (const row of report<{ path: string; self_ns: number }[]>("flame", trace))
    if (row.self_ns) expected[row.path] = (expected[row.path] ?? 0) + row.self_ns;
  assert.ok("frame;update" in expected);
  const read = await importer(t, trace);
  const evented = await read("speedscope");
  assert.ok(evented.profiles.some((profile) => profile.name === "main"));
  assert.deepEqual(weightsOf(evented), expected);
  assert.deepEqual(weightsOf(await read("pprof")), expected);
  assert.deepEqual(weightsOf(await read("folded")), expected);
});

test("samples have their weights in each format", async (t) => {
  const read = await importer(t, made("hot"));
  const sampled = await read("speedscope", "--samples");
  assert.deepEqual(
    sampled.profiles.map((profile) => profile.name),
    ["main", "worker"],
  );
  const expected = {
    "main;update": 60e6,
    'main;update;<img src=x onerror=alert(1)>;"\x1b[2J': 30e6,
    "[libbare.so];[libbare.so]": 10e6,
  };
  assert.deepEqual(weightsOf(sampled), expected);
  assert.deepEqual(weightsOf(await read("pprof", "--samples")), expected);
  assert.deepEqual(weightsOf(await read("folded", "--inlined", "--to", "60ms")), {
    "main;update;clamp": 40,
    "main;update": 20,
  });
});
