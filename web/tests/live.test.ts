// The page beside a running program: tests/programs/scenes/live.c, which obeys letters.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import type { ServerState } from "../src/types";
import {
  built,
  column,
  eventually,
  expectSoon,
  fragment,
  openPage,
  openPanel,
  report,
  scratch,
  serve,
  start,
  type Viewer,
} from "./support";

/** A poll can be on its way when the program or the server ends. */
const expectedErrors = /Failed to load resource: (net::ERR_(CONNECTION|EMPTY|SOCKET)|.* 409 )/;

const runView = (trace: string, ...command: string[]) =>
  start("run", "--view", "--no-open", "-o", trace, "--", ...command);
const type = (viewer: Viewer, letters: string) => viewer.child.stdin?.write(letters);
const says = (viewer: Viewer, line: string) =>
  eventually(() => assert.ok(viewer.lines.includes(line), `no "${line}" in ${viewer.lines}`));
const showsStatus = (page: Page, text: string) =>
  expectSoon(() => page.getByRole("status", { name: "Recording status" }).textContent(), text);
const endNs = async (viewer: Viewer) => (await viewer.get<ServerState>("/api/state")).end_ns;

async function watch(t: TestContext, trace: string, place = "") {
  const viewer = await runView(trace, built("tests/subject"), "live");
  t.after(() => viewer.stop());
  const page = await openPage(t, viewer.url + place, { expectedErrors });
  await showsStatus(page, "Recording");
  return { viewer, page };
}

test("waits for the program, shows events as they come, and says how it ended", async (t) => {
  const trace = scratch("ends.tick");
  const viewer = await runView(
    trace,
    "sh",
    "-c",
    "read line; exec $0 live",
    built("tests/subject"),
  );
  const page = await openPage(t, viewer.url, { expectedErrors });
  await showsStatus(page, "Waiting for the program");
  type(viewer, "\n");
  await showsStatus(page, "Recording");
  const names = async () => (await column(page, "Statistics", "name")).sort();
  await expectSoon(names, ["chat", "tick"]);
  type(viewer, "l");
  await expectSoon(names, ["chat", "long", "tick"]);

  type(viewer, "3");
  await showsStatus(page, "Ended with status 3");
  assert.equal(await page.getByRole("button", { name: "Pause" }).count(), 0);
  const counts = report<{ count: number }[]>("stats", trace).map(({ count }) => count);
  const shown = async () =>
    (await column(page, "Statistics", "count")).map((text) => Number(text.replace(/\D/g, "")));
  await expectSoon(async () => (await shown()).sort(), counts.sort());

  await viewer.stop("SIGINT");
  assert.equal(viewer.child.exitCode, 3);
  await showsStatus(page, "Connection lost");
});

test("follows the newest events, and holds still when paused", async (t) => {
  const widthNs = 50_000_000;
  const { viewer, page } = await watch(t, scratch("follow.tick"), `#view=0,${widthNs}&panel=none`);
  const pausedEdgeNs = () =>
    eventually(async () => {
      const [startNs, width] = ((await fragment(page)).get("view") ?? "").split(",").map(Number);
      assert.equal(width, widthNs);
      return (startNs ?? 0) + widthNs;
    });
  const length = () => page.getByTitle("The trace's length").textContent();
  /** Until the page has heard of events well past `timeNs`. */
  const growPast = async (timeNs: number) => {
    await eventually(async () => assert.ok((await endNs(viewer)) > timeNs + 2 * widthNs));
    for (let changes = 0; changes < 2; changes++) {
      const before = await length();
      await eventually(async () => assert.notEqual(await length(), before));
    }
  };
  // While it follows, the address has no view.
  const isFollowing = () => expectSoon(async () => (await fragment(page)).has("view"), false);

  await page.getByRole("button", { name: "Follow" }).click();
  await isFollowing();
  const laterNs = (await endNs(viewer)) + 2 * widthNs;
  await growPast(laterNs);
  await page.getByRole("button", { name: "Pause" }).click();
  const edgeNs = await pausedEdgeNs();
  assert.ok(edgeNs > laterNs, `${edgeNs} is not past ${laterNs}`);

  await growPast(edgeNs);
  await openPanel(page, "Statistics"); // which writes the address at once
  await expectSoon(async () => (await fragment(page)).has("panel"), false);
  assert.equal(await pausedEdgeNs(), edgeNs);

  await page.keyboard.press("f");
  await isFollowing();
  await page.keyboard.press("f");
  assert.ok((await pausedEdgeNs()) > edgeNs);
});

test("switches channels and sets parameters in the program, until it crashes", async (t) => {
  const trace = scratch("controls.tick");
  const { viewer, page } = await watch(t, trace);
  await openPanel(page, "Controls");
  const toggle = (name: string) => page.getByRole("switch", { name, exact: true });
  const shows = (name: string, on: boolean) => expectSoon(() => toggle(name).isChecked(), on);
  await shows("quiet", false);
  await page.getByText("kept off by the capture mask").waitFor();
  await toggle("chatter").click();
  await says(viewer, "chatter is off");
  await shows("chatter", false);
  await page.getByRole("button", { name: "All on" }).click();
  await shows("quiet", true);

  await toggle("shadows").press("Space");
  await says(viewer, "shadows is 0");
  const speed = page.getByRole("textbox", { name: "speed" });
  const set = page.getByRole("button", { name: "Set", exact: true });
  assert.equal(await speed.inputValue(), "5");
  await speed.fill("9223372036854775808");
  await expectSoon(() => speed.getAttribute("aria-invalid"), "true");
  assert.ok(await set.isDisabled());
  await speed.fill("+9223372036854775807");
  await expectSoon(() => set.isEnabled(), true);
  await speed.press("Enter");
  await says(viewer, "speed is 9223372036854775807");
  await expectSoon(() => speed.inputValue(), "9223372036854775807");

  type(viewer, "lc");
  await showsStatus(page, "Crashed with SIGSEGV");
  await page.getByText("No program to control").waitFor();
  assert.ok(report<{ name: string }[]>("stats", trace).some(({ name }) => name === "whisper"));
});

test("tells a file that another process finishes from one that is cut short", async (t) => {
  const trace = scratch("other.tick");
  const recorder = await runView(trace, built("tests/subject"), "live");
  await eventually(async () => assert.ok((await endNs(recorder)) > 0));
  const page = await openPage(t, (await serve(trace)).url);
  await showsStatus(page, "Recording");
  assert.equal(await page.getByRole("tab", { name: "Controls" }).count(), 0);
  await recorder.stop();
  await showsStatus(page, "Recording has ended");

  const cut = scratch("cut.tick");
  writeFileSync(cut, readFileSync(trace).subarray(0, -1));
  await page.goto((await serve(cut)).url);
  await showsStatus(page, "File cut short");
});

test("says whether an attached recording or its program ended first", async (t) => {
  const program = spawn(built("tests/subject"), ["servant"]);
  await once(program.stdout, "data");
  t.after(() => program.kill());
  const attach = async () => {
    const trace = scratch("attached.tick");
    const viewer = await start("attach", "--view", "--no-open", "-o", trace, `${program.pid}`);
    t.after(() => viewer.stop());
    const page = await openPage(t, viewer.url, { expectedErrors });
    await showsStatus(page, "Recording");
    return { viewer, page };
  };
  const first = await attach();
  first.viewer.child.kill("SIGINT");
  await showsStatus(first.page, "Detached");
  await first.viewer.stop();

  const second = await attach();
  program.stdin.end();
  await showsStatus(second.page, "The program has ended");
});
