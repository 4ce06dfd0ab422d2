// What the browser tests share: real recordings, a real server, and the system's Chromium.
//
//   const viewer = await serve(record("game"));
//   test("...", async (t) => {
//     const page = await openPage(t, viewer.url);
//     await eventually(async () => assert.deepEqual(await column(page, "Zones", "name"), names));
//   });
//
// Processes, the browser and the scratch folder all go when the file's tests are over.
import assert from "node:assert/strict";
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, type TestContext } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { launchChromium } from "./chromium";

/** Only a broken test waits this long. */
export const PATIENCE_MS = 60_000;

const build = resolve(process.env.TICKLINE_BUILD ?? "../build/test");
const folder = mkdtempSync(join(tmpdir(), "tickline-web-"));
const children = new Set<ChildProcess>();
let browser: Promise<Browser> | undefined;
let recordings = 0;

/** A program in the build folder. */
export const built = (name: string): string => join(build, name);
export const scratch = (name: string): string => join(folder, name);

function cleanUp(): void {
  for (const child of children) child.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true });
}

process.on("exit", cleanUp);
after(async () => {
  await (await browser)?.close();
  await Promise.all([...children].map((child) => stop(child)));
});

/** Runs `tickline` to its end, which must be a success, and returns its output. */
export function tickline(...words: string[]): string {
  const result = spawnSync(built("tickline"), words, { encoding: "utf8", maxBuffer: 1 << 28 });
  assert.equal(result.status, 0, `tickline ${words.join(" ")}: ${result.error ?? result.stderr}`);
  return result.stdout;
}

/** What a command prints with --json. */
export function report<T>(...words: string[]): T {
  return JSON.parse(tickline(...words, "--json")) as T;
}

/** Records a program of the build folder, and returns the trace's path. */
export function record(program: string, ...words: string[]): string {
  const path = scratch(`${program.replaceAll("/", "-")}-${++recordings}.tick`);
  tickline("run", "-o", path, "--", built(program), ...words);
  return path;
}

async function stop(child: ChildProcess, signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
  if (!children.has(child)) return;
  const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS / 6);
  child.kill(signal);
  await once(child, "exit");
  clearTimeout(timer);
}

export interface Viewer {
  /** As printed, with the token. */
  url: string;
  /** Its standard input is a pipe, which a recorded program inherits. */
  child: ChildProcess;
  /** All lines so far, of both outputs. */
  lines: string[];
  stop(signal?: NodeJS.Signals): Promise<void>;
  /** A route's answer, which must be a success. */
  get<T>(path: string, parameters?: Record<string, string | number>): Promise<T>;
}

/** Starts `tickline` with these words, and waits until it prints a URL. */
export async function start(...words: string[]): Promise<Viewer> {
  const child = spawn(built("tickline"), words);
  const lines: string[] = [];
  children.add(child);
  child.on("exit", () => children.delete(child));
  const url = await new Promise<string>((found, fail) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        lines.push(line);
        const match = /http:\/\/\S+token=\S+/.exec(line);
        if (match) found(match[0]);
      });
    }
    child.on("error", fail);
    child.on("close", () => fail(new Error(`tickline printed no URL:\n${lines.join("\n")}`)));
  });
  return {
    url,
    child,
    lines,
    stop: (signal) => stop(child, signal),
    async get<T>(path: string, parameters: Record<string, string | number> = {}) {
      const pairs = Object.entries(parameters).map(([k, v]) => `&${k}=${encodeURIComponent(v)}`);
      const { origin, search } = new URL(url);
      const response = await fetch(origin + path + search + pairs.join(""));
      const text = await response.text();
      assert.equal(response.status, 200, `${path}: ${text}`);
      return JSON.parse(text) as T;
    },
  };
}

export function serve(trace: string): Promise<Viewer> {
  return start("view", trace, "--no-open");
}

export interface PageOptions extends BrowserContextOptions {
  /** Console errors that the test means to cause, such as /Failed to load resource/. */
  expectedErrors?: RegExp;
}

/**
 * A page of its own, closed when the test ends. The test then fails if the page threw or logged an
 * error, which is also how Chromium tells of anything that the content security policy refused.
 */
export async function openPage(
  t: TestContext,
  url: string,
  options: PageOptions = {},
): Promise<Page> {
  const { expectedErrors, ...rest } = options;
  browser ??= launchChromium();
  const viewport = { width: 1400, height: 900 };
  const context = await (await browser).newContext({ viewport, reducedMotion: "reduce", ...rest });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
  page.on("console", (message) => {
    const text = message.text();
    if (message.type() === "error" && !expectedErrors?.test(text)) errors.push(text);
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  return page;
}

/** Tries until `check` no longer throws, and returns what it did. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await pause(25);
    }
  }
}

/** Waits until `read` gives `expected`. */
export function expectSoon<T>(read: () => T | Promise<T>, expected: T): Promise<void> {
  return eventually(async () => assert.deepEqual(await read(), expected));
}

export async function openPanel(page: Page, name: string): Promise<void> {
  await page.getByRole("tab", { name, exact: true }).click();
}

/** The text of one column's cells, in the table that has this label. */
export function column(page: Page, table: string, name: string): Promise<string[]> {
  return page.locator(`table[aria-label="${table}"] td[data-column="${name}"]`).allTextContents();
}

/** The page's state, as its address has it (src/url.ts). */
export async function fragment(page: Page): Promise<URLSearchParams> {
  return new URLSearchParams((await page.evaluate(() => location.hash)).slice(1));
}
