// A trace whose every text is markup (tests/programs/scenes/live.c), seen through a port forward.
import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import type { Layout } from "../src/types";
import { built, eventually, openPage, openPanel, scratch, start } from "./support";

const marked = (what: string) =>
  `<img src=/planted onerror=planted=1>"'</script><script>planted=1</script> ${what}`;

const viewer = await start(
  ...["run", "--view", "--no-open", "-o", scratch("<b>t.tick")],
  ...["--", built("tests/subject"), "markup"],
);

/** As `ssh -L` does. Returns the page's address at the near end. */
async function forward(t: TestContext): Promise<URL> {
  const url = new URL(viewer.url);
  const farPort = Number(url.port);
  const server = createServer((near) => {
    const far = connect(farPort, "127.0.0.1");
    near.pipe(far).pipe(near);
    near.on("error", () => far.destroy());
    far.on("error", () => near.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => void server.close());
  url.host = `localhost:${(server.address() as AddressInfo).port}`;
  return url;
}

async function shows(page: Page, where: string, ...whats: string[]): Promise<void> {
  for (const what of whats) {
    await eventually(async () => {
      const text = (await page.locator(where).allTextContents()).join();
      assert.ok(text.includes(marked(what)), `${what} is not in ${where}: ${text}`);
    });
  }
  assert.equal(await page.locator("body script, img[src$=planted]").count(), 0);
}

test("text stays text, and every request goes through the forward", async (t) => {
  const url = await forward(t);
  const page = await openPage(t, "about:blank", { expectedErrors: / 409 / });
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url.href);
  await shows(page, ".top-bar");
  await page.getByText("<b>t.tick").waitFor();

  await openPanel(page, "Controls");
  await shows(page, ".panel", "channel", "parameter");
  const field = page.getByRole("textbox", { name: marked("parameter") });
  await field.fill("2");
  await page.getByRole("button", { name: "Set", exact: true }).click();
  await eventually(() => assert.ok(viewer.lines.includes(`${marked("parameter")} is 2`)));
  viewer.child.stdin?.end();
  await page.getByText("Ended with status 0").waitFor();

  await shows(page, ".timeline", "thread", "group", "frames", "async", "lock", "pool", "plot");
  const panels = {
    Statistics: ["zone"],
    Frames: ["frames"],
    Messages: ["message", "thread"],
    Memory: ["pool"],
    Locks: ["lock"],
    Info: ["app"],
  };
  for (const [panel, whats] of Object.entries(panels)) {
    await openPanel(page, panel);
    await shows(page, ".panel", ...whats);
  }

  await page.getByRole("searchbox", { name: "Find a zone" }).fill(marked("zone"));
  await shows(page, ".panel", "zone", "thread");
  await page.getByRole("searchbox", { name: "Find a zone" }).press("Enter");
  await page.keyboard.press("n");
  await eventually(async () => assert.match(await page.evaluate(() => location.hash), /zone=/));
  await openPanel(page, "Zone");
  await shows(page, ".panel", "zone", "text", "argument");

  // The zone now fills the middle of the timeline, somewhere down which it has a tooltip.
  const box = await page.locator(".rows > .canvas-box").boundingBox();
  assert.ok(box);
  let y = 0;
  await eventually(async () => {
    y = (y + 9) % box.height;
    await page.mouse.move(box.x + box.width / 2, box.y + y);
    const text = (await page.locator(".tooltip").allTextContents()).join();
    assert.ok(text.includes(marked("zone")), text);
  });
  await shows(page, ".tooltip");

  assert.equal(await page.evaluate(() => "planted" in window), false);
  const ours = (address: string) => new URL(address).origin === url.origin;
  assert.deepEqual(
    requests.filter((one) => !ours(one) || one.endsWith("/planted")),
    [],
  );
  assert.ok(requests.some((one) => one.includes("/api/zones?")));
});

test("the policy would stop markup that got through", async (t) => {
  const page = await openPage(t, viewer.url, { expectedErrors: /Trusted|Content Security Policy/ });
  const outcome = await page.evaluate(async () => {
    const refusals: string[] = [];
    try {
      document.body.insertAdjacentHTML("beforeend", "<i></i>");
    } catch {
      refusals.push("markup");
    }
    // The same server under its other name, which is another origin.
    const violation = new Promise<string>((heard) =>
      addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
        if (effectiveDirective === "img-src") heard("image");
      }),
    );
    const image = new Image();
    const loaded = new Promise<string>((done) =>
      image.addEventListener("load", () => done("none")),
    );
    image.src = `http://localhost:${location.port}/icon.svg`;
    return [...refusals, await Promise.race([violation, loaded])];
  });
  assert.deepEqual(outcome, ["markup", "image"]);
});

test("without the token the page shows nothing of the trace", async (t) => {
  const { threads } = await viewer.get<Layout>("/api/layout");
  assert.ok(threads.some(({ name }) => name === marked("thread")));
  const url = viewer.url.replace(/.$/, "x");
  const page = await openPage(t, url, { expectedErrors: / 401 / });
  await page.getByText("This address has the wrong token").waitFor();
  assert.doesNotMatch(await page.content(), /planted|t\.tick/);
});
