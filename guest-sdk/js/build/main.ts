// The two steps of `hookwall build` that need Node. Each takes a request as JSON on stdin.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { componentize } from "componentize-qjs";
import { build } from "esbuild";

import type { Recipe } from "../runtime/recipe.ts";
import { bundle, type Request } from "./bundle.ts";
import { nativeNames } from "./native.ts";
import { scan } from "./needs.ts";

/** Prints what the source needs. It runs none of it. */
async function report(request: Request): Promise<void> {
  const bundled = await bundle(request);
  const { findings, words } = scan(bundled);
  const { code, places, files } = bundled;
  const found = {
    "uses-sdk": bundled.usesSdk,
    findings: [...bundled.findings, ...findings],
    words,
    recipe: { code, places, files, "native-names": await nativeNames() },
  };
  process.stdout.write(JSON.stringify(found));
}

async function component({ recipe, tools, wit, output }: Record<"tools" | "wit" | "output", string> & { recipe: Recipe }): Promise<void> {
  const { outputFiles } = await build({
    entryPoints: [join(tools, "runtime/main.ts")],
    absWorkingDir: tools,
    alias: { "hookwall-sdk": "./sdk/index.js" },
    define: { global: "globalThis" },
    external: ["hookwall:plugin/*"],
    bundle: true,
    format: "esm",
    supported: { "async-await": false, "async-generator": false, "for-await": false },
    write: false,
    logLevel: "silent",
    plugins: [
      {
        name: "recipe",
        setup(builder) {
          builder.onResolve({ filter: /^hookwall:recipe$/ }, ({ path }) => ({ path, namespace: "recipe" }));
          builder.onLoad({ filter: /./, namespace: "recipe" }, () => ({ contents: JSON.stringify(recipe), loader: "json" }));
        },
      },
    ],
  });
  const jsSource = outputFiles.map((file) => file.text).join("");
  const made = await componentize({ witPath: wit, jsSource, sync: true });
  writeFileSync(output, made.component);
}

const request = JSON.parse(readFileSync(0, "utf8")) as never;
try {
  await (process.argv[2] === "scan" ? report(request) : component(request));
} catch (error) {
  process.stderr.write(`${error instanceof Error ? error.message : String(error)}\n`);
  process.exitCode = 1;
}
