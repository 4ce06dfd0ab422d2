// Builds the page into the folder that is named: index.html, app.js, app.css and icon.svg.
import { copyFile, mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

if (process.argv.length !== 3) {
  console.error("usage: npm run build -- FOLDER");
  process.exit(2);
}
const source = fileURLToPath(new URL("../src", import.meta.url));
const folder = resolve(process.argv[2]);

await mkdir(folder, { recursive: true });
await build({
  entryPoints: { app: join(source, "main.tsx") },
  outdir: folder,
  bundle: true,
  minify: true,
  target: ["chrome111", "firefox115", "safari16.4"],
  logLevel: "warning",
}).catch(() => process.exit(1)); // esbuild has said why
for (const name of ["index.html", "icon.svg"]) {
  await copyFile(join(source, name), join(folder, name));
}
