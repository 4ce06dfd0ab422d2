// Bundles bench/viewer.ts and runs it, with this script's arguments.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const bundle = new URL("../.tests/bench.js", import.meta.url);
await build({
  entryPoints: [fileURLToPath(new URL("../bench/viewer.ts", import.meta.url))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  platform: "node",
  format: "esm",
  packages: "external",
  logLevel: "warning",
});
await import(bundle.href);
