// The page around the timeline and the panels: history, keys, themes, and what it says of trouble.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { textColorOn, zoneColor } from "../src/colors";
import { formatBytes, formatDuration, formatTime, parseDuration } from "../src/format";
import {
  built,
  column,
  expectSoon,
  fragment,
  openPage,
  openPanel,
  record,
  scratch,
  serve,
  start,
} from "./support";

const trace = record("game", "30");
const viewer = await serve(trace);

const openTab = (page: Page) => page.locator("[role=tab][aria-selected=true]").allTextContents();
const themeOf = (page: Page) => page.locator("html").getAttribute("data-theme");
const hashOf = async (page: Page) => (await fragment(page)).toString();

function contrast(one: string, other: string): number {
  const luminance = (color: string) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => {
      const value = Number.parseInt(color.slice(1 + 2 * i, 3 + 2 * i), 16) / 255;
      return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    }, 0.05);
  return Math.max(luminance(one) / luminance(other), luminance(other) / luminance(one));
}

test("values are written and read at their edges", () => {
  assert.deepEqual([999, 1000, 9995, 999_500, 4e12].map(formatDuration), [
    "999 ns",
    "1.00 µs",
    "10.0 µs",
    "1.00 ms",
    "4000 s",
  ]);
  assert.deepEqual([1023, 1024, 3 << 20].map(formatBytes), ["1023 B", "1.0 KiB", "3.0 MiB"]);
  assert.equal(formatTime(59_999_999_999), "59.999999 s");
  assert.equal(formatTime(21 * 86400e9 + 61e9 + 1, 9), "504:01:01.000000001");
  assert.deepEqual(["250us", "16.7 ms", "8", "", "1e3", "-1"].map(parseDuration), [
    250_000,
    16_700_000,
    8_000_000,
    null,
    null,
    null,
  ]);
});

test("back, forward and reload return to the same place", async (t) => {
  const page = await openPage(t, viewer.url);
  await openPanel(page, "Frames");
  await page.locator('table[aria-label="Frames"] td').first().click();
  const chip = page.getByRole("button", { name: "Clear the range" });
  await chip.waitFor();
  const atFrame = await hashOf(page);
  assert.match(atFrame, /view=.*range=.*frame=/);
  await page.getByRole("searchbox", { name: "Find a zone" }).fill("a&b=#c, d%");
  await expectSoon(() => openTab(page), ["Find"]);

  await page.reload();
  await chip.waitFor();
  assert.deepEqual(await openTab(page), ["Find"]);
  assert.equal(
    await page.getByRole("searchbox", { name: "Find a zone" }).inputValue(),
    "a&b=#c, d%",
  );
  await page.goBack();
  await expectSoon(() => openTab(page), ["Frames"]);
  assert.equal(await hashOf(page), atFrame);
  await page.goBack();
  await chip.waitFor({ state: "detached" });
  assert.equal(await hashOf(page), "panel=frames");
  await page.goForward();
  await page.getByRole("heading", { name: /^Frame \d+$/ }).waitFor();

  // Moving about rewrites the entry, so that one step back leaves all of it.
  await page.getByRole("main").hover();
  for (let turn = 0; turn < 2; turn++) {
    const before = await hashOf(page);
    await page.mouse.wheel(0, -200);
    await expectSoon(async () => (await hashOf(page)) !== before, true);
  }
  await page.goBack();
  await expectSoon(() => hashOf(page), "panel=frames");
});

test("what makes no sense in an address is ignored", async (t) => {
  const page = await openPage(
    t,
    `${viewer.url}#view=1,-5&range=9,3&zone=1,x&frame=,,,&panel=constructor&budget=0&%`,
  );
  await expectSoon(async () => (await column(page, "Statistics", "name")).includes("frame"), true);
  await openPanel(page, "Locks");
  assert.equal(await hashOf(page), "panel=locks");
});

test("the keyboard reaches the panels, their rows and the list of keys", async (t) => {
  const page = await openPage(t, viewer.url);
  const keys = async (...names: string[]) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await page.locator("td").first().waitFor();
  await keys("?");
  await page.getByRole("dialog").getByText("Hide or show the panels").waitFor();
  await keys("b", "Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.deepEqual(await openTab(page), ["Statistics"]);

  await keys("2");
  await expectSoon(() => openTab(page), ["Frames"]);
  await keys("b");
  await expectSoon(() => openTab(page), []);
  await keys("b");
  await page.getByRole("tab", { selected: true }).press("ArrowLeft");
  await expectSoon(() => openTab(page), ["Statistics"]);

  const panel = page.getByRole("tabpanel");
  const height = (await panel.boundingBox())?.height ?? 0;
  await page.getByRole("separator", { name: "Height of the panels" }).press("ArrowUp");
  await expectSoon(async () => ((await panel.boundingBox())?.height ?? 0) > height, true);

  await panel.getByRole("button", { name: "Source" }).focus();
  const names = await column(page, "Statistics", "name");
  await keys("Tab", "ArrowDown", "ArrowDown", "Enter");
  await expectSoon(async () => (await fragment(page)).get("find"), names[2]);
  await keys("/", "t", "1", "Enter");
  await expectSoon(async () => (await fragment(page)).get("find"), "t1");
  assert.equal(await themeOf(page), "light");
});

test("the theme follows the system until it is switched, and both can be read", async (t) => {
  const page = await openPage(t, viewer.url, { colorScheme: "dark" });
  const checkContrast = async (theme: "light" | "dark") => {
    await expectSoon(() => themeOf(page), theme);
    const read = (names: string) =>
      page.evaluate(
        (names) =>
          names.map((name) =>
            getComputedStyle(document.body)
              .getPropertyValue(`--${name}`)
              .replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3"),
          ),
        names.split(" "),
      );
    for (const ground of await read(
      "surface surface-bar surface-raised warning-soft danger-soft",
    )) {
      for (const text of await read("text text-muted accent good warning danger")) {
        assert.ok(contrast(text, ground) >= 4.5, `${text} on ${ground}`);
      }
    }
    for (let i = 0; i < 500; i++) {
      const fill = zoneColor(`zone ${i}`, theme);
      assert.ok(contrast(fill, textColorOn(fill)) >= 4.5, fill);
    }
  };
  await checkContrast("dark");
  await page.emulateMedia({ colorScheme: "light" });
  await checkContrast("light");

  await page.getByRole("button", { name: "Use the dark theme" }).click();
  await page.reload();
  await page.getByRole("button", { name: "Use the light theme" }).click();
  await expectSoon(() => themeOf(page), "light");
  await page.emulateMedia({ colorScheme: "dark" });
  await expectSoon(() => themeOf(page), "dark");
});

test("a missing token, a wrong one and a lost server are explained", async (t) => {
  const { origin } = new URL(viewer.url);
  const page = await openPage(t, origin, { expectedErrors: /Failed to load resource/ });
  await page.getByText("This address has no token").waitFor();
  await page.goto(`${origin}/?token=0123`);
  await page.getByText("This address has the wrong token").waitFor();

  await page.goto(viewer.url);
  await page.locator("td").first().waitFor();
  const banner = page.locator(".banner", { hasText: "The server does not answer." });
  await page.route("**/api/**", (route) => route.abort());
  await banner.waitFor();
  assert.ok((await column(page, "Statistics", "name")).length > 0);
  await openPanel(page, "Frames");
  await page.getByText("The query failed").waitFor();
  await page.unrouteAll();
  await banner.waitFor({ state: "detached" });
  await page.getByRole("table", { name: "Frames" }).waitFor();
});

test("a cut trace, a damaged one and an empty one say so", async (t) => {
  const bytes = readFileSync(trace);
  const show = async (name: string, content: Uint8Array) => {
    writeFileSync(scratch(name), content);
    return (await serve(scratch(name))).url;
  };
  const page = await openPage(t, await show("cut.tick", bytes.subarray(0, -10)));
  await page.getByText("This trace is cut short.").waitFor();
  await page.locator("td").first().waitFor();
  await page.getByRole("button", { name: "Dismiss" }).click();
  assert.equal(await page.getByRole("alert").count(), 0);

  const middle = bytes.length >> 1;
  await page.goto(
    `${await show("damaged.tick", Buffer.from(bytes).fill(0, middle, middle + 64))}#panel=info`,
  );
  await page.getByText("This trace is damaged.").waitFor();

  const headerSize = bytes.readUInt32LE(12);
  await page.goto(await show("empty.tick", bytes.subarray(0, headerSize)));
  await page.getByText("This trace has no events").waitFor();
});

test("a panel keeps up with the program", async (t) => {
  const options = ["--view", "--no-open", "-o", scratch("live.tick")];
  const live = await start("run", ...options, "--", built("tests/subject"), "then-wait", "3", "5");
  const page = await openPage(t, live.url);
  await page.getByText("3 zones from 1 site").waitFor();
  live.child.stdin?.write("\n");
  await page.getByText("14 zones from 3 sites").waitFor();
});

test("indexing shows how far it has come", async (t) => {
  const page = await openPage(t, viewer.url);
  const state = await viewer.get<{ end_ns: number }>("/api/state");
  const json = { ...state, indexing: true, indexed_ns: state.end_ns / 4 };
  await page.route("**/api/state?*", (route) => route.fulfill({ json }));
  const progress = page.getByRole("progressbar", { name: "Indexing" });
  await expectSoon(() => progress.getAttribute("value"), "0.25");
  await page.unrouteAll();
  await progress.waitFor({ state: "detached" });
});
