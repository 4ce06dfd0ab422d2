// A real crash, and a real program's allocations, in the page.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import {
  built,
  column,
  eventually,
  expectSoon,
  fragment,
  openPage,
  openPanel,
  scratch,
  serve,
  tickline,
} from "./support";

test("a crash has a banner that leads to its stack and zones", async (t) => {
  const path = scratch("crash.tick");
  const words = ["run", "-o", path, built("tests/subject"), "crashes", "write", "thread"];
  assert.equal(spawnSync(built("tickline"), words).signal, "SIGSEGV");
  const page = await openPage(t, (await serve(path)).url);
  const banner = page.getByRole("alert").filter({ hasText: "Crash: SIGSEGV at address 0x1234" });
  assert.match((await banner.textContent()) ?? "", /in write_wildly/);
  await banner.getByRole("button", { name: "Show the crash" }).click();

  const crash = page.getByRole("region", { name: "Crash", exact: true });
  assert.match((await crash.textContent()) ?? "", /on thread \d+ \(victim <b>\), in process \d+/);
  const calls = await crash.locator(".stack-function").allTextContents();
  assert.deepEqual(calls.slice(0, 3), ["write_wildly", "culprit", "victim"]);
  await eventually(async () => assert.ok((await fragment(page)).has("view")));
  await crash.getByRole("button", { name: "outer" }).click();
  await page.getByRole("tabpanel").getByRole("heading", { name: "outer" }).waitFor();
});

test("the memory panel goes by call stack when there are some", async (t) => {
  const path = scratch("memory.tick");
  tickline("run", "-o", path, "--memory", built("tests/allocating"), "threads");
  const page = await openPage(t, (await serve(path)).url);
  await openPanel(page, "Memory");
  await page.getByText("Leaks", { exact: true }).click();
  await page.getByLabel("Filter by caller").fill("drop");
  await expectSoon(() => column(page, "Memory", "live_blocks"), ["4"]);
  const innermost = () => page.locator(".memory-stack .stack-function").first().textContent();
  await expectSoon(innermost, "drop(void*)");

  await page.getByLabel("Filter by caller").fill("");
  await page.getByRole("cell", { name: /^after_main/ }).click();
  await expectSoon(innermost, "after_main");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a wrong free has its stack", async (t) => {
  const path = scratch("twice.tick");
  spawnSync(built("tickline"), ["run", "-o", path, "--memory", built("tests/allocating"), "twice"]);
  const page = await openPage(t, (await serve(path)).url);
  await openPanel(page, "Memory");
  await page.getByText("Mistakes", { exact: true }).click();
  await expectSoon(() => column(page, "Memory", "kind"), ["unknown_free"]);
  assert.equal(await page.locator(".memory-stack .stack-function").first().textContent(), "main");
});
