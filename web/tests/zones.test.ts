// The zone, find and flame panels, against the command line's figures for the demo.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { formatCount, formatDuration, formatTime } from "../src/format";
import { ROW_HEIGHT } from "../src/panels/flame_graph";
import type { Instance } from "../src/panels/zone_shared";
import {
  built,
  column,
  eventually,
  expectSoon,
  fragment,
  openPage,
  openPanel,
  record,
  report,
  scratch,
  serve,
} from "./support";

type Stats = Record<
  "count" | `${"total" | "self" | "mean" | "min" | "p50" | "p99" | "max"}_ns`,
  number
> & { name: string };

interface Found {
  name: string;
  start_ns: number;
  duration_ns: number;
  self_ns: number;
  thread: string;
  line: number;
}

interface Path {
  path: string;
  count: number;
  total_ns: number;
  self_ns: number;
  max_ns: number;
}

function first<T>(rows: T[]): T {
  assert.ok(rows[0]);
  return rows[0];
}

const trace = record("game", "40");
const viewer = await serve(trace);
const stats = (...words: string[]) => report<Stats[]>("stats", trace, ...words);
const find = (...words: string[]) => report<Found[]>("find", trace, ...words);
const flame = (...words: string[]) => report<Path[]>("flame", trace, ...words);
const starts = (zones: Found[]) => zones.map((zone) => formatTime(zone.start_ns));
const between = (fromNs: number, toNs: number) => ["--from", `${fromNs}ns`, "--to", `${toNs}ns`];

async function addressOfSlowest(name: string): Promise<string> {
  const { rows } = await viewer.get<{ rows: Instance[] }>("/api/find/zones", { name, limit: 1 });
  const { thread, depth, start_ns, duration_ns } = first(rows);
  return `${viewer.url}#panel=zone&zone=${thread},${depth},${start_ns},${duration_ns}`;
}

/** A <dl>, by its terms. */
async function terms(list: Locator): Promise<Record<string, string>> {
  const texts = await list.locator("dt, dd").allTextContents();
  return Object.fromEntries(texts.flatMap((text, i) => (i % 2 ? [[texts[i - 1], text]] : [])));
}

const rowOf = (page: Page, table: string, text: string) =>
  page.getByRole("table", { name: table }).locator("tbody tr", { hasText: text }).first();
const selectedStart = async (page: Page) =>
  Number((await fragment(page)).get("zone")?.split(",")[2]);
const slowestStarts = (page: Page) => column(page, "Slowest zones", "start_ns");

test("a zone's details, and the ways to its relatives", async (t) => {
  const page = await openPage(t, await addressOfSlowest("update"));
  const zone = first(find("--name", "update"));
  const facts = await eventually(async () => {
    const facts = await terms(page.locator('[data-facts="zone"]'));
    assert.equal(
      facts.Duration,
      `${formatDuration(zone.duration_ns)} ${formatCount(zone.duration_ns)} ns`,
    );
    return facts;
  });
  assert.ok(facts["Self time"]?.startsWith(formatDuration(zone.self_ns)));
  assert.equal(facts.Start, formatTime(zone.start_ns, 9));
  assert.equal(facts.Thread, "main depth 1");
  assert.equal(facts.Source, `game.c:${zone.line} in update`);
  await page.getByText(/× the median of 40 in the trace/).waitFor();

  const range = between(zone.start_ns, zone.start_ns + zone.duration_ns);
  const inside = flame("--thread", "main", ...range).filter(({ path }) =>
    /^frame;update;[^;]*$/.test(path),
  );
  const names = inside.map(({ path }) => path.slice("frame;update;".length));
  await expectSoon(() => column(page, "Children by site", "name"), names);
  assert.deepEqual(
    await column(page, "Children by site", "total_ns"),
    inside.map((row) => formatDuration(row.total_ns)),
  );

  const title = () => page.locator('[data-figure="name"]').textContent();
  await page.getByRole("button", { name: "Longest" }).click();
  await rowOf(page, "Longest children", "wait for workers").click();
  await expectSoon(title, "wait for workers");
  await expectSoon(() => column(page, "Parents", "name"), ["update", "frame"]);
  await rowOf(page, "Parents", "update").press("Enter");
  await expectSoon(() => selectedStart(page), zone.start_ns);
  const [left = 0, width = 0] = ((await fragment(page)).get("view") ?? "").split(",").map(Number);
  assert.ok(left < zone.start_ns && width > zone.duration_ns && width < 2 * zone.duration_ns);
});

test("a zone is compared within the range, if that has others", async (t) => {
  const address = await addressOfSlowest("update");
  const times = find("--name", "update", "--limit", "40", "--sort", "start").map(
    (zone) => zone.start_ns,
  );
  const page = await openPage(t, `${address}&range=${times[2]},${times[9]}`);
  await page.getByText(/× the median of 7 in the range/).waitFor();
  const own = await selectedStart(page);
  await page.goto(`${address}&range=${own},${own + 1}`);
  await page.getByText(/× the median of 40 in the trace/).waitFor();
});

test("a zone's argument leads to the others with that value", async (t) => {
  const page = await openPage(t, await addressOfSlowest("batch"));
  const value = await eventually(async () => {
    const given = await terms(page.locator('[data-facts="arguments"]'));
    assert.ok(given.first);
    return given.first;
  });
  const alike = find("--name", "batch", "--with", `first=${value}`, "--limit", "25");
  assert.equal(first(alike).start_ns, await selectedStart(page));

  await page.getByRole("button", { name: "Find all" }).click();
  await page.getByLabel("Group by").selectOption("argument");
  await expectSoon(() => column(page, "Matches by value", "count"), Array(30).fill("40"));
  await page
    .getByRole("table", { name: "Matches by value" })
    .getByRole("cell", { name: value, exact: true })
    .click();
  await expectSoon(() => slowestStarts(page), starts(alike));
  await page.getByLabel("Group by").selectOption("text");
  await page.getByText("No match has text").waitFor();
});

test("a zone that never ended says so, and one that is not there is an error", async (t) => {
  execFileSync(built("tests/made_trace"), ["everything", scratch("")]);
  const made = await serve(scratch("t.tick"));
  const page = await openPage(t, `${made.url}#panel=zone&zone=1,0,80000000,20000000`, {
    expectedErrors: /404/,
  });
  await page.getByText("Never ended.").waitFor();
  await expectSoon(() => column(page, "Children by site", "name"), ["last"]);
  await page.goto(`${made.url}#panel=zone&zone=1,0,5,5`);
  await page.getByRole("alert").getByText("no zone starts then").waitFor();
});

function figuresOf(row: Stats): Record<string, string> {
  return {
    Count: formatCount(row.count),
    Total: formatDuration(row.total_ns),
    Self: formatDuration(row.self_ns),
    Mean: formatDuration(row.mean_ns),
    Min: formatDuration(row.min_ns),
    Median: formatDuration(row.p50_ns),
    p99: formatDuration(row.p99_ns),
    Max: formatDuration(row.max_ns),
  };
}

test("find has the figures of stats, by thread, by page and in a range", async (t) => {
  const page = await openPage(t, viewer.url);
  const figures = () => terms(page.locator(".find-figures"));
  await page.locator(".top-bar").getByRole("searchbox").fill("BATC");
  await expectSoon(figures, figuresOf(first(stats("--name", "batch"))));
  const slowest = find("--name", "batch", "--limit", "50");
  await expectSoon(() => slowestStarts(page), starts(slowest.slice(0, 25)));
  await page.getByRole("button", { name: "Next page" }).click();
  await expectSoon(() => slowestStarts(page), starts(slowest.slice(25)));
  await rowOf(page, "Slowest zones", "batch").click();
  await expectSoon(() => selectedStart(page), first(slowest.slice(25)).start_ns);

  const { thread } = first(slowest);
  await page.getByLabel("Group by").selectOption("thread");
  await rowOf(page, "Matches by thread", thread).click();
  await expectSoon(figures, figuresOf(first(stats("--name", "batch", "--thread", thread))));
  await expectSoon(
    async () => [...new Set(await column(page, "Slowest zones", "thread"))],
    [thread],
  );

  const [fromNs = 0, toNs = 0] = find("--name", "frame", "--sort", "start")
    .slice(3)
    .map((zone) => zone.start_ns);
  await page.goto(`${viewer.url}#panel=find&find=steer&range=${fromNs},${toNs}`);
  await expectSoon(figures, figuresOf(first(stats("--name", "steer", ...between(fromNs, toNs)))));
  await page.goto(`${viewer.url}#panel=find&find=nowhere`);
  await page.getByText("No finished zones match “nowhere”").waitFor();
});

test("a band of the histogram limits the list, by drag and by keys", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=find&find=batch`);
  type Bin = { min_ns: number; max_ns: number; count: number };
  const { histogram } = await viewer.get<{ histogram: Bin[] }>("/api/find", { search: "batch" });
  const within = (low: number, high: number) => {
    const band = ["--min", `${histogram[low]?.min_ns}ns`, "--max", `${histogram[high]?.max_ns}ns`];
    return starts(find("--name", "batch", "--limit", "25", ...band));
  };
  const bars = page.getByRole("listbox", { name: "Durations" });
  await bars.getByRole("option").nth(0).hover();
  await page
    .locator(".histogram output")
    .getByText(`: ${first(histogram).count} zone`)
    .waitFor();
  await page.mouse.down();
  await bars.getByRole("option").nth(9).hover();
  await page.mouse.up();
  await expectSoon(() => slowestStarts(page), within(0, 9));

  for (const key of ["End", "Shift+ArrowLeft", "Enter"]) await bars.press(key);
  await expectSoon(() => slowestStarts(page), within(histogram.length - 2, histogram.length - 1));
  await page.locator(".find-chip").getByRole("button").click();
  await expectSoon(() => slowestStarts(page), within(0, histogram.length - 1));
});

test("N and Shift+N go from match to match, from the view's centre, and round", async (t) => {
  const times = find("--name", "render", "--limit", "40", "--sort", "start").map(
    (zone) => zone.start_ns,
  );
  const page = await openPage(t, `${viewer.url}#find=render&view=${(times[38] ?? 0) - 60},100`);
  await page.getByRole("tab", { name: "Find" }).waitFor();
  for (const [key, place] of [
    ["n", 38],
    ["n", 39],
    ["n", 0],
    ["Shift+N", 39],
    ["Shift+N", 38],
  ] as const) {
    await page.keyboard.press(key);
    await expectSoon(() => selectedStart(page), times[place]);
  }
});

/** What the flame graph's footer says of the box under the cursor. */
async function expectBox(page: Page, row: Path | undefined): Promise<void> {
  assert.ok(row);
  const read = async () => [
    await page.locator(".flame-figures b").textContent(),
    ...(await page.locator(".flame-figures [data-figure]").allTextContents()).map((text) =>
      text.replace(/ \(.*/, ""),
    ),
  ];
  await expectSoon(read, [
    row.path.split(";").at(-1) ?? "",
    `Total ${formatDuration(row.total_ns)}`,
    `Self ${formatDuration(row.self_ns)}`,
    `Count ${formatCount(row.count)}`,
    `Longest ${formatDuration(row.max_ns)}`,
  ]);
}

test("the flame graph has the command's paths, by pointer and by keys", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=flame`, { deviceScaleFactor: 2 });
  const paths = flame();
  const roots = paths.filter(({ path }) => !path.includes(";"));
  const sum = (rows: Path[]) => rows.reduce((ns, row) => ns + row.total_ns, 0);
  const place = roots.findIndex(({ path }) => path === "frame");
  const across = (sum(roots.slice(0, place)) + sum(roots.slice(0, place + 1))) / 2 / sum(roots);
  const canvas = page.locator(".flame-scroll canvas");
  const width = await eventually(async () => {
    const [css, pixels] = await canvas.evaluate((it: HTMLCanvasElement) => [
      it.clientWidth,
      it.width,
    ]);
    assert.ok(css && pixels === 2 * css);
    return css;
  });
  const position = { x: across * width, y: 1.5 * ROW_HEIGHT };
  await canvas.hover({ position });
  await expectSoon(() => page.getByRole("tooltip").getByRole("heading").textContent(), "frame");
  await canvas.click({ position });
  await expectBox(page, roots[place]);

  const under = paths.filter(({ path }) => /^frame;[^;]*$/.test(path));
  await page.keyboard.press("ArrowDown");
  await expectBox(page, under[0]);
  await page.keyboard.press("ArrowRight");
  await expectBox(page, under[1]);
  await page.keyboard.press("Enter");
  const name = under[1]?.path.slice("frame;".length) ?? "";
  const crumbs = page.getByRole("navigation", { name: "Focus" }).getByRole("button");
  await expectSoon(() => crumbs.allTextContents(), ["All zones", "frame", name]);

  // The focus is coloured across the whole width, until a search for something else greys it.
  const isGrey = () =>
    canvas.evaluate((it: HTMLCanvasElement, rowHeight) => {
      const at = (level: number) =>
        String(
          it.getContext("2d")?.getImageData(it.width / 2, 2 * (level + 0.5) * rowHeight, 1, 1).data,
        );
      return at(2) === at(0);
    }, ROW_HEIGHT);
  await expectSoon(isGrey, false);
  await page.getByLabel("Highlight").fill("steer");
  await expectSoon(isGrey, true);

  await page.getByRole("button", { name: "Go to the longest" }).click();
  await expectSoon(() => selectedStart(page), first(find("--name", name)).start_ns);
  await page.getByRole("button", { name: "Find all" }).click();
  await expectSoon(() => slowestStarts(page), starts(find("--name", name, "--limit", "25")));
  await openPanel(page, "Flame graph");
  await crumbs.getByText("frame", { exact: true }).click();
  await expectBox(page, roots[place]);
});

test("the flame graph obeys the range, and parts the threads", async (t) => {
  const { start_ns: fromNs, duration_ns } = first(find("--name", "frame"));
  const toNs = fromNs + duration_ns;
  const page = await openPage(t, `${viewer.url}#panel=flame&range=${fromNs},${toNs}`);
  const paths = flame("--by-thread", ...between(fromNs, toNs));
  const main = paths
    .filter(({ path }) => !path.includes(";"))
    .findIndex(({ path }) => path === "main");
  const answered = page.waitForResponse(/by_thread=1/);
  await page.getByLabel("By thread").check();
  await answered;
  await page.locator('.query[aria-busy="false"]').waitFor();
  for (const key of ["ArrowDown", ...Array(main).fill("ArrowRight"), "ArrowDown"]) {
    await page.getByRole("application", { name: "Flame graph" }).press(key);
  }
  await expectBox(
    page,
    paths.find(({ path }) => path === "main;frame"),
  );
});
