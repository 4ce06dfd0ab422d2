// The hot, source and sampled flame panels, on the program of tests/support_hot.h.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { openComments, tokensOf } from "../src/panels/source_syntax";
import { column, expectSoon, fragment, openPage, openPanel, serve } from "./support";
import { made } from "./timeline_support";

const HOSTILE = '<img src=x onerror=alert(1)>;"\x1b[2J';

const viewer = await serve(made("hot"));

const hot = (page: Page, name: string) => column(page, "Hot functions", name);
const list = (page: Page, name: string) => page.getByRole("listbox", { name });
/** The cells of the row that is chosen. */
const chosen = (page: Page, name: string) =>
  list(page, name).locator('[aria-selected="true"] > span').allTextContents();
const address = async (page: Page) => (await chosen(page, "Instructions"))[2];
const line = async (page: Page) => (await chosen(page, "Source"))[2];

test("hot functions follow the range and the filters, which the address keeps", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=hot`);
  await expectSoon(() => hot(page, "name"), ["update", HOSTILE, "[libbare.so]", "main"]);
  assert.deepEqual(await hot(page, "total_percent"), ["90.0%", "30.0%", "10.0%", "90.0%"]);
  await page.getByText("10% lack symbols").waitFor();

  await page.getByLabel("Inlined").check();
  await expectSoon(async () => (await hot(page, "name"))[0], "clamp (inlined)");
  await page.getByLabel("Within zone").fill("physics");
  await expectSoon(() => hot(page, "self_samples"), ["10", "10", "0"]);
  await page.getByLabel("Counter").selectOption("cache_misses");
  await expectSoon(() => hot(page, "self_percent"), ["91.0%", "9.0%", "0.0%"]);
  await expectSoon(async () => (await fragment(page)).get("counter"), "cache_misses");
  await page.reload();
  await expectSoon(() => hot(page, "self_percent"), ["91.0%", "9.0%", "0.0%"]);

  await page.getByLabel("Thread", { exact: true }).selectOption({ label: "worker" });
  await page.getByText("No samples within “physics” on this thread").waitFor();
  await page.getByRole("button", { name: "Use all samples" }).click();
  await expectSoon(async () => (await hot(page, "name")).length, 5);
  await page.evaluate(() => location.assign("#panel=hot&range=88000000,92000000"));
  await expectSoon(() => hot(page, "total_samples"), ["2", "2", "2", "2"]);
  await page.evaluate(() => location.assign("#panel=zone&zone=1,0,70000000,5000000"));
  await page.getByRole("button", { name: "in this zone" }).click();
  await expectSoon(() => hot(page, "self_samples"), ["5", "0", "0"]);
});

test("lines and instructions choose each other, and hostile source stays text", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=hot`);
  await page.getByRole("cell", { name: "update", exact: true }).click();
  await expectSoon(() => chosen(page, "Source"), ["40.0%", "40.0%", "12", "\t\tsum += clamp(x);"]);
  await expectSoon(() => address(page), "1006");
  assert.equal(await list(page, "Instructions").locator(".linked").count(), 2);

  await list(page, "Source").press("Shift+ArrowUp");
  await expectSoon(
    () => chosen(page, "Instructions"),
    ["", "30.0%", "1001", "game.c:11", `call ${HOSTILE}`],
  );
  await list(page, "Instructions").getByText("jne").click();
  await expectSoon(() => line(page), "13");
  await page.getByRole("button", { name: "AT&T" }).click();
  await list(page, "Instructions").getByText("%rbx, %rax").waitFor();
  await list(page, "Instructions").getByRole("button", { name: "0x1001" }).click();
  await expectSoon(() => line(page), "11");

  // A call leads to its function, thousands of lines on, and only what is in sight is drawn.
  await list(page, "Instructions").getByRole("button", { name: "onerror" }).click();
  await expectSoon(() => line(page), "2500");
  assert.equal(await address(page), "1100");
  assert.ok((await list(page, "Source").getByRole("option").count()) < 100);
  await page.goBack();
  await expectSoon(() => address(page), "1001");

  await list(page, "Instructions").getByRole("button", { name: "math.h:3" }).click();
  await page.getByText("does not have this file's source, so these are its sampled").waitFor();
  await expectSoon(() => chosen(page, "Source"), ["40.0%", "40.0%", "3", ""]);
  await page.goBack();
  await list(page, "Source").press("Home");
  await list(page, "Source").getByText("</script><b>").waitFor();
  assert.equal(await page.locator(".panel :is(img, script), .code-text b").count(), 0);
});

test("a site opens its source, or says that there is none", async (t) => {
  const page = await openPage(t, viewer.url);
  await page.getByRole("button", { name: "draw.c:7" }).click();
  await page.getByRole("heading", { name: "does not have this file's source" }).waitFor();
  await page.goBack();
  await page.getByRole("button", { name: "game.c:11" }).click();
  await expectSoon(() => line(page), "11");
  await page.getByRole("button", { name: "Show instructions" }).click();
  await expectSoon(() => address(page), "1001");
});

test("the flame graph shows samples from the top and from the bottom", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=hot`);
  await openPanel(page, "Flame graph");
  const figures = () => page.locator(".flame-figures > *").allTextContents();
  const descend = async (button: string, levels: number) => {
    await page.getByRole("button", { name: button, exact: true }).click();
    await page.getByRole("navigation", { name: "Focus" }).getByText("All samples").waitFor();
    await page.locator('.query[aria-busy="false"]').waitFor();
    const graph = page.getByRole("application", { name: "Flame graph" });
    for (const key of ["Home", ...Array(levels).fill("ArrowDown")]) await graph.press(key);
  };
  await descend("Samples", 3);
  await expectSoon(figures, [
    HOSTILE,
    "Total 30.0 ms (30.0%)",
    "Self 30.0 ms (30.0%)",
    "Samples 30",
  ]);
  await descend("Bottom-up", 2);
  await expectSoon(figures, ["main", "Total 60.0 ms (60.0%)", "Samples 60"]);
  assert.equal((await fragment(page)).get("flame"), "bottom-up");
  await page.getByRole("button", { name: "Show source" }).click();
  await expectSoon(() => line(page), "20");
  await page.getByText("does not have this function's machine code").waitFor();
});

test("colouring keeps every character, and follows comments over lines", () => {
  const lines = [
    'a = "/*"; // /*',
    "if /* one",
    "two",
    "*/ 1 /* three */ x /*",
    "/ */",
    "'\"' int",
  ];
  const open = openComments(lines);
  assert.deepEqual(open, [false, false, true, true, true, false]);
  const tokens = lines.map((text, i) => tokensOf(text, !!open[i]));
  assert.deepEqual(
    tokens.map((own) => own.map(({ text }) => text).join("")),
    lines,
  );
  assert.deepEqual(
    tokens.map((own) => own.flatMap(({ kind }) => kind?.[0] ?? []).join("")),
    ["lc", "kc", "c", "clcc", "c", "lk"],
  );
});
