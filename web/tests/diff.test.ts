// tickline view --baseline, on the two builds of tests/programs/scenes/diff.c.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import {
  column,
  eventually,
  expectSoon,
  openPage,
  openPanel,
  record,
  report,
  start,
} from "./support";

const WORK = "<b>work</b>";
const [before, after] = [
  record("tests/subject", "old_build"),
  record("tests/subject", "new_build"),
];
const viewer = await start("view", after, "--baseline", before, "--no-open");

async function leftOf(page: Page, selector: string): Promise<number> {
  return (await page.locator(selector).first().boundingBox())?.x ?? Number.NaN;
}

test("the statistics panel compares, and overlays a zone's or the frames' durations", async (t) => {
  const page = await openPage(t, viewer.url);
  await openPanel(page, "Statistics");
  const rows = report<{ kind: string; name: string; verdict: string }[]>("diff", before, after);
  const names = rows.map(({ kind, name }) => (kind === "zone" ? name : "Frames"));
  await expectSoon(() => column(page, "Comparison", "name"), names);
  const verdicts = await column(page, "Comparison", "verdict");
  assert.deepEqual(
    [WORK, "added", "removed"].map((name) => verdicts[names.indexOf(name)]),
    ["slower", "new", "vanished"],
  );
  const figures = page.locator(".baseline-figures");
  const pick = (name: string) => page.getByRole("cell", { name, exact: true }).click();
  await pick("Frames");
  await eventually(async () => assert.match(await figures.innerText(), /^Baseline: 40 frames, /));
  await pick("added");
  await expectSoon(() => figures.innerText(), "Baseline: 0 zones");

  await page.getByLabel("Judge by").selectOption("count");
  await eventually(async () => {
    const changes = await column(page, "Comparison", "change_percent");
    assert.deepEqual(changes, ["–", "–", "+0.0%", "+0.0%", "+0.0%"]);
  });
  await page.getByRole("button", { name: "Durations" }).click();
  await expectSoon(async () => (await column(page, "Statistics", "name")).length, 3);
});

test("the find panel draws the baseline's durations where they were", async (t) => {
  const page = await openPage(t, viewer.url);
  await openPanel(page, "Statistics");
  await page.getByRole("cell", { name: WORK, exact: true }).click();
  await page.getByRole("button", { name: "Find", exact: true }).click();
  const figures = page.locator(".find-overview .baseline-figures");
  await eventually(async () => assert.match(await figures.innerText(), /^Baseline: 40 zones, /));
  const bins = page.getByRole("listbox", { name: "Durations" }).getByRole("option");
  assert.match(
    (await bins.first().getAttribute("aria-label")) ?? "",
    /: 0 zones, 0(\.0)?%; baseline [1-9]/,
  );
  const outline = await page.locator(".histogram-baseline path").boundingBox();
  assert.ok(outline && outline.height > 20);
  assert.ok(
    (await leftOf(page, ".histogram-mark.baseline")) < (await leftOf(page, ".histogram-bars span")),
  );
  // The shared bins still choose the trace's own zones.
  await bins.first().click();
  await page.getByText("No such zones").waitFor();
});
