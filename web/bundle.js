// Usage: node bundle.js SETTINGS_JSON. Bundles the package and the static page, for build.py.

import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv } from "node:process";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

const { corePath, distDirectory, siteDirectory, labels, colours } = JSON.parse(argv[2]);
const sourceDirectory = import.meta.dirname;
const options = { absWorkingDir: sourceDirectory, bundle: true, minify: true, format: "esm", target: "es2022" };

function createResolver(filter, result) {
  return { name: filter.source, setup: (plugin) => plugin.onResolve({ filter }, () => result) };
}

// LiteRT's loader is a classic script, which declares a global.
const exportLoader = {
  name: "export-loader",
  setup: (plugin) => plugin.onLoad({ filter: /litert_wasm/ }, ({ path }) => ({
    contents: `${readFileSync(path, "utf8")}\nexport default ModuleFactory;`,
  })),
};

await build({
  ...options,
  entryPoints: ["src/index.ts"],
  outfile: join(distDirectory, "tcmh.js"),
  plugins: [createResolver(/^\.\/core\.js$/, { path: corePath }), exportLoader],
  // Removes the Node.js branches of LiteRT's loader, whose imports users' bundlers would try to resolve.
  define: { "globalThis.process": "undefined", require: "undefined", exports: "undefined", define: "undefined" },
});
const wasm = readFileSync(join(sourceDirectory, "node_modules/@litertjs/core/wasm/litert_wasm_compat_internal.wasm"));
writeFileSync(join(distDirectory, "litert.bin"), gzipSync(wasm, { level: 9 }));

cpSync(distDirectory, siteDirectory, { recursive: true });
cpSync(join(sourceDirectory, "page/index.html"), join(siteDirectory, "index.html"));
await build({
  ...options,
  entryPoints: ["page/page.ts", "page/page.css"],
  outdir: siteDirectory,
  plugins: [createResolver(/^\.\.\/src\/index\.js$/, { path: "./tcmh.js", external: true })],
  define: { BUILD: JSON.stringify({ labels, colours }) },
});

const fileNames = readdirSync(siteDirectory).filter((name) => !name.endsWith(".txt")).sort();
const hash = createHash("sha256");
for (const name of fileNames) hash.update(readFileSync(join(siteDirectory, name)));
await build({
  ...options,
  entryPoints: ["page/service-worker.js"],
  outdir: siteDirectory,
  format: "iife",
  define: { BUILD: JSON.stringify({ hash: hash.digest("hex"), fileNames }) },
});
