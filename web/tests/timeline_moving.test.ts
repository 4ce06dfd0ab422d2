// Moving about the timeline, and arranging its rows.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, expectSoon } from "./support";
import { assertNear, box, indexed, made, Timeline, whole } from "./timeline_support";

const MS = 1e6;
const viewer = await indexed(made("everything"));
const some = { startNs: 5 * MS, widthNs: 40 * MS };

test("the wheel, a pinch and keys zoom about the pointer, and a drag pans", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, some, { hasTouch: true });
  const { page } = timeline;
  const { x: left, width } = await box(timeline.canvas);
  const [x, y] = [left + 400, await timeline.y("main")];
  const underNs = Math.round(some.startNs + (400 / width) * some.widthNs);
  let view = await timeline.view();
  const expectZoom = async (isDone: (ratio: number) => boolean) => {
    const { widthNs } = view;
    view = await timeline.view((now) => isDone(now.widthNs / widthNs));
    assertNear(await timeline.x(view, underNs), x, 0.5);
  };
  await page.mouse.move(x, y);
  await page.mouse.wheel(0, -240);
  await expectZoom((ratio) => ratio < 0.6);

  // A trackpad's pinch.
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, 20);
  await page.keyboard.up("Control");
  await expectZoom((ratio) => ratio > 1.2);

  const session = await page.context().newCDPSession(page);
  const touch = (type: "touchStart" | "touchMove" | "touchEnd", ...places: number[]) =>
    session.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: places.map((x, id) => ({ x, y, id })),
    });
  await touch("touchStart", x - 50, x + 50);
  await touch("touchMove", x - 100, x + 100);
  await touch("touchEnd");
  await expectZoom((ratio) => Math.abs(ratio - 0.5) < 0.001);

  const before = view;
  await timeline.drag([x, y], [x - 150, y]);
  view = await timeline.view(
    ({ startNs }) => Math.abs(startNs - before.startNs - (150 / width) * before.widthNs) < 2,
  );
  assert.equal(view.widthNs, before.widthNs);

  await page.mouse.move(x - 150, y);
  await page.keyboard.down("w");
  view = await timeline.view(({ widthNs }) => widthNs < before.widthNs / 3);
  await page.keyboard.up("w");
  assertNear(await timeline.x(view, underNs), x - 150, 0.5 + width / view.widthNs);
  await page.keyboard.down("d");
  await timeline.view(({ startNs }) => startNs > underNs);
  await page.keyboard.up("d");
});

test("the view is redrawn while the server is held back, and outlasts its failures", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, some, { expectedErrors: /status of 500/ });
  const { page } = timeline;
  const y = (await timeline.y("main", 1)) + 7;
  const color = await timeline.pixel(await timeline.x(some, 17 * MS), y);
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route(/api\/(zones|items)/, (route) =>
    released.then(() => route.continue()).catch(() => {}),
  );

  // About the end of "push", which must then stay where it is.
  await page.mouse.move(Math.round(await timeline.x(some, 20 * MS)), y + 300);
  await page.mouse.wheel(0, -600);
  await page.mouse.wheel(0, -300);
  const view = await timeline.view(({ widthNs }) => widthNs < some.widthNs / 10);
  const [end, { x: left }] = [await timeline.x(view, 20 * MS), await box(timeline.canvas)];
  await expectSoon(() => timeline.pixel(left + 1, y), color);
  assert.equal(await timeline.pixel(end - 3, y), color);
  assert.notEqual(await timeline.pixel(end + 3, y), color);
  assert.equal(await page.locator(".timeline[data-settled]").count(), 0);
  release();
  await timeline.settled();

  // A tile that fails is reported, and asked for again.
  await page.route(/api\/zones/, (route) =>
    route.fulfill({ status: 500, json: { error: "out of memory" } }),
  );
  await page.mouse.move(700, 400);
  await page.mouse.wheel(0, -600);
  const alert = page.locator(".timeline").getByRole("alert");
  assert.match((await alert.textContent()) ?? "", /out of memory/);
  await page.unrouteAll();
  await timeline.settled();
  await alert.waitFor({ state: "detached" });
});

test("a range is measured on the ruler, or from edge to edge with Shift", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, some);
  const { page } = timeline;
  const x = (ms: number) => timeline.x(some, ms * MS);
  const rulerY = (await box(timeline.canvas)).y + 10;
  const expectRange = (fromMs: number, toMs: number) =>
    eventually(async () => {
      const [fromNs = 0, toNs = 0] = await timeline.numbers("range");
      assertNear(fromNs, fromMs * MS, 0.04 * MS);
      assertNear(toNs, toMs * MS, 0.04 * MS);
    });
  await timeline.drag([await x(30), rulerY], [await x(22), rulerY]);
  await expectRange(22, 30);
  await timeline.drag([await x(30), rulerY], [await x(35), rulerY]);
  await expectRange(22, 35);

  await page.keyboard.down("Shift");
  await timeline.drag(
    [(await x(10)) - 3, await timeline.y("main", 1)],
    [(await x(28)) - 3, await timeline.y("worker")],
  );
  await page.keyboard.up("Shift");
  await expectSoon(() => timeline.numbers("range"), [10 * MS, 28 * MS]);
  await page.mouse.click(await x(40), rulerY);
  await expectSoon(() => timeline.numbers("range"), []);
});

test("jumps are animated to their end, and back, forward and reload retrace them", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, some, { reducedMotion: "no-preference" });
  const { page } = timeline;
  const y = await timeline.y("worker");
  await page.mouse.dblclick(await timeline.x(some, 27 * MS), y);
  const zoomed = await timeline.view(({ widthNs }) => widthNs < 25 * MS);
  assertNear(zoomed.startNs + zoomed.widthNs / 2, 20 * MS, 1);
  assert.deepEqual(await timeline.numbers("zone"), [2, 0, 12 * MS, 16 * MS]);
  await page.keyboard.press("0");
  await expectSoon(() => timeline.numbers("view"), []);

  const expectZoomed = async () => {
    assert.deepEqual(await timeline.view(), zoomed);
    await timeline.expectTip((await timeline.x(zoomed, 28 * MS)) - 3, y, "pop", "16.0 ms");
  };
  await page.goBack();
  await expectZoomed();
  await page.goBack();
  await timeline.view(({ widthNs }) => widthNs === some.widthNs);
  await page.goForward();
  await page.reload();
  await expectZoomed();
});

test("the chart's window is drawn, dragged, and zoomed to", async (t) => {
  const timeline = await Timeline.open(t, viewer.url);
  const { page, chart } = timeline;
  const y = (await box(chart)).y + 30;
  const x = (ms: number) => timeline.x(whole(100 * MS), ms * MS, 0, chart);
  const expectView = (fromMs: number, widthMs: number) =>
    timeline.view(
      ({ startNs, widthNs }) => Math.hypot(startNs / MS - fromMs, widthNs / MS - widthMs) < 0.2,
    );
  await timeline.drag([await x(20), y], [await x(30), y]);
  await expectView(20, 10);
  await timeline.drag([await x(25), y], [await x(65), y]);
  await expectView(60, 10);

  // At half the chart's width, the same drag goes half as far.
  await page.mouse.wheel(0, Math.log(0.5) / 0.003);
  await page.getByRole("button", { name: "Chart the whole trace" }).waitFor();
  await timeline.drag([await x(65), y], [await x(45), y]);
  await expectView(50, 10);
});

test("arrows move the selection, and bring it into sight", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, some);
  const press = async (key: string, ...zone: [number, number, number]) => {
    await timeline.page.keyboard.press(key);
    await expectSoon(() => timeline.numbers("zone"), [1, zone[0], zone[1] * MS, zone[2] * MS]);
  };
  await press("ArrowRight", 0, 10, 10);
  await press("ArrowRight", 0, 80, 20);
  await timeline.view(({ startNs, widthNs }) => startNs < 80 * MS && startNs + widthNs > 80 * MS);
  await press("ArrowDown", 1, 95, 5);
  await timeline.page.keyboard.press("m");
  await expectSoon(() => timeline.numbers("range"), [95 * MS, 100 * MS]);
  await press("ArrowUp", 0, 80, 20);
  await timeline.page.keyboard.press("z");
  await timeline.view(
    ({ startNs, widthNs }) => startNs + widthNs / 2 === 90 * MS && widthNs < 30 * MS,
  );
});

test("rows fold, pin and move, by pointer and by keyboard, and stay so", async (t) => {
  const timeline = await Timeline.open(t, viewer.url, some, {
    viewport: { width: 1200, height: 520 },
  });
  const { page } = timeline;
  const first = async (count: number) => (await timeline.names()).slice(0, count);
  assert.deepEqual(await first(5), ["game", "main", "pool", "worker", "Custom tracks"]);
  await timeline.name("pool").click();
  await expectSoon(() => first(4), ["game", "main", "pool", "Custom tracks"]);
  assert.equal(await timeline.name("pool").getAttribute("aria-expanded"), "false");

  const [from, to] = [await box(timeline.name("Async")), await box(timeline.name("main"))];
  await timeline.drag([from.x + 60, from.y + 10], [to.x + 60, to.y + 10]);
  await expectSoon(() => first(4), ["game", "Async", "download", "main"]);
  await timeline.name("main").focus();
  await page.keyboard.press("Alt+ArrowDown");
  await page.keyboard.press("Alt+ArrowDown");
  const order = ["game", "Async", "download", "pool", "Custom tracks", "disk", "main"];
  await expectSoon(() => first(7), order);
  await page.keyboard.press("Enter");
  await expectSoon(async () => (await box(timeline.row("main"))).height, 24);

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expectSoon(() => timeline.names("Pinned rows"), ["main"]);
  await expectSoon(() => page.locator(":focus").getAttribute("aria-label"), "Pin main");
  await page.mouse.move(60, 400);
  await page.mouse.wheel(0, 2000);
  await eventually(async () => assert.ok(!(await timeline.names()).includes("game")));
  await timeline.expectTip(await timeline.x(some, 17 * MS), await timeline.y("main"), "push");

  await page.waitForURL(/pinned=/);
  await page.reload();
  await expectSoon(() => first(6), order.slice(0, 6));
  assert.deepEqual(await timeline.names("Pinned rows"), ["main"]);

  // Going to a zone unfolds what hides it.
  await page.evaluate(() => location.assign(`${location.hash}&zone=2,0,12000000,16000000`));
  await timeline.name("worker").waitFor();
});
