// The explanation of a slow frame or zone, on tests/programs/scenes/why.c's planted causes.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import {
  eventually,
  expectSoon,
  fragment,
  openPage,
  openPanel,
  record,
  report,
  serve,
} from "./support";

interface Row {
  frame: number;
  name: string;
  sentence: string;
  longest_start_ns: number;
  longest_ns: number;
}

const trace = record("tests/subject", "planted");
const viewer = await serve(trace);
const why = (page: Page) => page.getByRole("region", { name: "Why it was slow" });
const sentences = (page: Page) => why(page).locator("li span").allTextContents();

function said(frame: number, ...words: string[]): string[] {
  const rows = report<Row[]>("why", trace, ...words).filter((row) => row.frame === frame);
  assert.ok(rows.length > 0);
  return rows.map((row) => row.sentence);
}

async function pickFrame(page: Page, frame: number): Promise<void> {
  const cells = page.locator('table[aria-label="Frames"] td[data-column="frame"]');
  await cells.filter({ hasText: new RegExp(`^${frame}$`) }).click();
}

test("a slow frame has the command's sentences, which lead to the timeline", async (t) => {
  const page = await openPage(t, viewer.url);
  await openPanel(page, "Frames");
  await pickFrame(page, 15);
  await expectSoon(() => sentences(page), said(15));
  const wait = why(page).locator('li[data-kind="lock_wait"]');
  assert.match(await wait.innerText(), /"<b>draw<\/b>" .* "assets" .* "helper", in "unpack"/);
  await wait.getByRole("button").click();
  const lock = report<Row[]>("why", trace).find((row) => row.frame === 15 && row.name === "assets");
  assert.ok(lock);
  await eventually(async () => {
    const [startNs = 0, widthNs = 0] = ((await fragment(page)).get("view") ?? "")
      .split(",")
      .map(Number);
    assert.ok(Math.abs(startNs + widthNs / 2 - lock.longest_start_ns - lock.longest_ns / 2) < 10);
  });

  // Its zone is slow among its own kind too, and the zone panel says why.
  await pickFrame(page, 5);
  await expectSoon(() => sentences(page), said(5));
  await why(page)
    .getByRole("button", { name: /"physics" .* self time/ })
    .click();
  await expectSoon(() => page.locator('[data-figure="name"]').allTextContents(), ["physics"]);
  await expectSoon(() => sentences(page), said(4, "--zone", "physics"));
  await page.getByRole("cell", { name: "update", exact: true }).click();
  await expectSoon(() => page.locator('[data-figure="name"]').allTextContents(), ["update"]);
  await expectSoon(() => sentences(page), said(4, "--zone", "update"));
});
