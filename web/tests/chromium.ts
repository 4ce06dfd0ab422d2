// The system's Chromium, for the tests and the benchmark.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

export function launchChromium(): Promise<Browser> {
  const found = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((place) => ["chromium", "chromium-browser"].map((name) => join(place, name)))
    .find((path) => existsSync(path));
  const executablePath = process.env.TICKLINE_CHROMIUM ?? found;
  assert.ok(executablePath, "Chromium is not on PATH; TICKLINE_CHROMIUM can say where it is");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
