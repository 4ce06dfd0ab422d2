// Runs tests/*.test.ts, or those that are named (`npm test -- shell timeline`), one at a time.
import { spawnSync } from "node:child_process";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const web = fileURLToPath(new URL("..", import.meta.url));
const suffix = ".test.ts";
const all = (await readdir(join(web, "tests"))).filter((file) => file.endsWith(suffix));
const asked = process.argv.slice(2);
const names = asked.length ? asked : all.map((file) => file.slice(0, -suffix.length));

await build({
  entryPoints: names.map((name) => join(web, "tests", name + suffix)),
  outdir: join(web, ".tests"),
  bundle: true,
  platform: "node",
  format: "esm",
  packages: "external",
  sourcemap: "inline",
  logLevel: "warning",
}).catch(() => process.exit(1)); // esbuild has said why

const failed = names.filter((name) => {
  const bundle = join(web, ".tests", `${name}.test.js`);
  const options = ["--enable-source-maps", "--test-reporter=spec", bundle];
  return spawnSync(process.execPath, options, { stdio: "inherit", cwd: web }).status !== 0;
});
if (failed.length) {
  console.error(`failed: ${failed.join(", ")}`);
  process.exit(1);
}
