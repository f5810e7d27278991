// Builds the page into build/site, and serves that to this computer alone: npm start [-- PORT]

import { cp, rm } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import esbuild from "esbuild";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const site = "build/site";

await rm(site, { recursive: true, force: true });
await cp("page", site, { recursive: true, filter: (path) => !path.endsWith(".ts") });
await cp("node_modules/@litertjs/core/wasm", `${site}/wasm`, {
  recursive: true,
  filter: (path) => !/_(jspi|threaded)_internal/.test(path),
});
await cp("../android_demo/app/src/main/assets", `${site}/models`, {
  recursive: true,
  filter: (path) => /(assets|\.tflite)$/.test(path),
});

const entryPoints = { main: "page/main.ts", mel: "mel/index.ts" };
const bundles = { entryPoints, outdir: site, bundle: true, splitting: true, format: "esm" };
const context = await esbuild.context({ ...bundles, absWorkingDir: process.cwd() });
await context.rebuild();
const asked = process.argv[2];
try {
  const { port } = await context.serve({ host: "127.0.0.1", servedir: site, ...(asked && { port: Number(asked) }) });
  console.log(`Open http://127.0.0.1:${port}/ in a browser. Ctrl-C stops the server.`);
} catch (error) {
  console.error(`error: Cannot serve on port ${asked}: ${error.message}. Choose another, or leave it out.`);
  process.exit(2);
}
