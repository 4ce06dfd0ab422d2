// The viewer's part of `./dev bench`. It prints one figure a line, as "name value", for
// bench/bench.c to hold against the targets. docs/performance.md has the method.
//
// usage: viewer.js TICKLINE TRACE TICKER
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { Agent, get } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import type { Browser, Page } from "playwright-core";
import { launchChromium } from "../tests/chromium";

const WIDTH = 1920;
const BUCKETS = 256;
const VIEWS_A_ZOOM = 20;
const [tickline = "", trace = "", ticker = ""] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true, maxSockets: 4 });

interface Server {
  child: ChildProcess;
  url: URL;
}

interface State {
  end_ns: number;
  indexing: boolean;
}

const say = (name: string, value: number): void => console.log(`${name} ${value}`);

function percentile(values: number[], share: number): number {
  return [...values].sort((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

/** Seeded, so that every run looks at the same places. */
let seed = 1;
function random(): number {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

async function start(...words: string[]): Promise<Server> {
  const child = spawn(tickline, words);
  const input = words[0] === "run" ? child.stderr : child.stdout;
  for await (const line of createInterface({ input })) {
    const found = /http:\S+/.exec(line);
    if (found) return { child, url: new URL(found[0]) };
  }
  throw new Error("tickline printed no URL");
}

async function stop({ child }: Server): Promise<void> {
  child.kill("SIGTERM");
  await once(child, "exit");
}

function ask({ url }: Server, route: string): Promise<string> {
  const address = `${url.origin}${route}${route.includes("?") ? "&" : "?"}${url.searchParams}`;
  return new Promise((done, fail) => {
    get(address, { agent }, (answer) => {
      const parts: Buffer[] = [];
      answer.on("data", (part) => parts.push(part));
      answer.on("end", () => {
        const text = Buffer.concat(parts).toString();
        if (answer.statusCode === 200) done(text);
        else fail(new Error(`${route}: ${text}`));
      });
    }).on("error", fail);
  });
}

const stateOf = async (server: Server): Promise<State> =>
  JSON.parse(await ask(server, "/api/state"));

async function timed(work: () => Promise<unknown>): Promise<number> {
  const before = performance.now();
  await work();
  return performance.now() - before;
}

/** The browser is running already, with a tab that has loaded nothing. */
async function firstPictureMs(browser: Browser): Promise<number> {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 1080 } });
  await pause(1000); // the browser is still busy making the tab, and closing the last
  const before = Date.now();
  const server = await start("view", trace, "--no-open");
  await page.goto(server.url.href, { waitUntil: "commit" });
  const drawn = await page.waitForFunction(() => {
    const [mark] = performance.getEntriesByName("tickline:first-picture");
    return mark && performance.timeOrigin + mark.startTime;
  });
  const at = await drawn.jsonValue();
  await page.close();
  await stop(server);
  return (at ?? Number.NaN) - before;
}

/** All that a page with nothing held needs for one view: every tile, of all threads and tracks. */
function viewMs(server: Server, tracks: string, fromNs: number, widthNs: number): Promise<number> {
  const shift = Math.max(0, Math.ceil(Math.log2((2 * widthNs) / WIDTH)));
  const tileNs = BUCKETS * 2 ** shift;
  const routes: string[] = [];
  for (let index = Math.floor(fromNs / tileNs); index * tileNs < fromNs + widthNs; index++) {
    routes.push(`/api/zones?shift=${shift}&index=${index}`);
    routes.push(`/api/items?shift=${shift}&index=${index}&tracks=${tracks}`);
  }
  return timed(() => Promise.all(routes.map((route) => ask(server, route))));
}

async function views(server: Server): Promise<void> {
  const { end_ns: endNs } = await stateOf(server);
  const layout: { tracks: { id: number }[] } = JSON.parse(await ask(server, "/api/layout"));
  const tracks = layout.tracks.map((track) => track.id).join(",");
  const zooms: number[][] = [];
  for (let most = endNs; most > 100; most /= 2) {
    const times: number[] = [];
    while (times.length < VIEWS_A_ZOOM) {
      const widthNs = most / 2 ** random();
      times.push(await viewMs(server, tracks, random() * (endNs - widthNs), widthNs));
    }
    zooms.push(times);
    if (process.env.TICKLINE_BENCH_ZOOMS)
      console.error(most.toFixed(0), percentile(times, 0.5), percentile(times, 0.95));
  }
  say("view_median_ms", percentile(zooms.flat(), 0.5));
  say("view_p95_ms", percentile(zooms.flat(), 0.95));
  say("slowest_zoom_p95_ms", Math.max(...zooms.map((times) => percentile(times, 0.95))));
}

function peakMib({ child }: Server): number {
  const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"));
  return Number(peak?.[1]) / 1024;
}

async function serve(): Promise<void> {
  const server = await start("view", trace, "--no-open");
  const indexing = async (): Promise<void> => {
    while ((await stateOf(server)).indexing) await pause(10);
  };
  say("tracks_s", (await timed(indexing)) / 1000);
  await views(server);
  for (const [name, route] of [
    ["statistics_s", "/api/stats"],
    ["find_s", "/api/find/zones?name=contact"],
    ["flame_s", "/api/flame"],
  ] as const)
    say(name, (await timed(() => ask(server, route))) / 1000);
  say("server_mib", peakMib(server));
  await stop(server);
}

/** Until the page is given a tile that has this text. */
async function seen(page: Page, text: string): Promise<void> {
  await page.waitForResponse(
    async (answer) =>
      /\/api\/(zones|items)/.test(answer.url()) && (await answer.text()).includes(text),
  );
}

/** The ticker makes a zone and a message out of each line that it reads. */
async function live(browser: Browser): Promise<void> {
  const server = await start("run", "--view", "--no-open", "-o", `${trace}.live`, "--", ticker);
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 1080 } });
  await page.goto(server.url.href);
  const times: number[] = [];
  for (let line = 0; line <= 40; line++) {
    await pause(300 + 400 * random());
    const both = Promise.all([seen(page, `"zone ${line}"`), seen(page, `"message ${line}"`)]);
    const ms = await timed(() => {
      server.child.stdin?.write(`${line}\n`);
      return both;
    });
    if (line) times.push(ms); // the first also makes the rows
  }
  say("live_median_ms", percentile(times, 0.5));
  say("live_most_ms", Math.max(...times));
  await page.close();
  server.child.stdin?.end();
  await stop(server);
  rmSync(`${trace}.live`);
}

const browser = await launchChromium();
const pictures: number[] = [];
while (pictures.length < 5) pictures.push(await firstPictureMs(browser));
say("first_picture_s", percentile(pictures, 0.5) / 1000);
await live(browser);
await browser.close();
await serve();
agent.destroy();
