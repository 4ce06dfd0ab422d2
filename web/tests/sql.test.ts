// The SQL panel, on tests/support_schedule.h's trace.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { column, expectSoon, fragment, openPage, openPanel } from "./support";
import { indexed, made, Timeline } from "./timeline_support";

const MS = 1e6;
const RESULT = "Query result";
const COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
const viewer = await indexed(made("scheduled"));

const editor = (page: Page) => page.getByRole("textbox", { name: "Query" });

async function ask(page: Page, query: string): Promise<void> {
  await editor(page).fill(query);
  await editor(page).press("Control+Enter");
}

test("rows lead to the timeline, and the address keeps the query", async (t) => {
  const page = await openPage(t, viewer.url);
  const timeline = new Timeline(page);
  await openPanel(page, "SQL");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await expectSoon(() => column(page, RESULT, "name"), ["mixed", "half"]);
  assert.deepEqual(await column(page, RESULT, "duration_ns"), ["30.0 ms", "20.0 ms"]);
  await page.getByRole("cell", { name: "half" }).click();
  await expectSoon(() => timeline.numbers("zone"), [1, 0, 10 * MS, 20 * MS]);
  await timeline.view(({ startNs, widthNs }) => startNs === 7 * MS && widthNs === 26 * MS);

  const first = await editor(page).inputValue();
  const second = "SELECT time_ns, '<img src=x>' AS \"<b>\" FROM crashes";
  await ask(page, second);
  await expectSoon(() => column(page, RESULT, "<b>"), ["<img src=x>"]);
  assert.equal((await fragment(page)).get("sql"), second);
  await page.getByRole("cell", { name: "<img src=x>" }).click();
  await timeline.view(({ startNs, widthNs }) => startNs + widthNs / 2 === 98 * MS);

  await page.goBack();
  await page.goBack();
  await expectSoon(() => editor(page).inputValue(), first);
  await expectSoon(() => column(page, RESULT, "name"), ["mixed", "half"]);
});

test("a bad query gets its message, and an endless one is cut or cancelled", async (t) => {
  const page = await openPage(t, `${viewer.url}#panel=sql&range=5,9`, {
    expectedErrors: /Failed to load resource/,
  });
  await ask(page, "SELECT nothing_like_it FROM zones");
  await page.getByRole("alert").getByText("no such column: nothing_like_it").waitFor();
  await ask(page, `${COUNTING} SELECT count(*) FROM n`);
  await page.getByRole("button", { name: "Cancel" }).click();
  await ask(page, `${COUNTING} SELECT i FROM n`);
  await page.getByText("The first 1,000 rows").waitFor();
  await page.getByRole("button", { name: "Last page" }).click();
  await expectSoon(async () => (await column(page, RESULT, "i")).at(-1), "1000");

  await editor(page).fill("");
  const tables = page.getByRole("navigation", { name: "Tables" });
  await tables.getByText("lock_waits", { exact: true }).click();
  await tables.getByRole("button", { name: "holder_id" }).click();
  await editor(page).pressSequentially(" 1 ");
  await page.getByRole("button", { name: "Insert the range" }).click();
  assert.equal(await editor(page).inputValue(), "holder_id 1 start_ns >= 5 AND start_ns < 9");
});
