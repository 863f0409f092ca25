// Makes one function of the author's files, with no `async` left in it.

import { readFileSync } from "node:fs";
import { isBuiltin, SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import { basename, dirname, relative, resolve } from "node:path";

import { build, type BuildFailure, type Plugin, transform } from "esbuild";

import * as sdk from "../sdk/index.js";
import { NO_ASYNC } from "./runtime.ts";

export interface Request {
  entry: string;
  /** `{project}` and `~`, each with its folder. */
  anchors: [string, string][];
}

export interface Finding {
  kind: "read" | "stat" | "log" | "variable" | "missing" | "cannot";
  subject: string;
  place: string;
}

export interface Bundled {
  code: string;
  places: string[];
  files: string[];
  usesSdk: boolean;
  missing: Finding[];
}

const SDK = "hookwall-sdk";
/** How esbuild gives up on a name such as `"./rules/" + name`, which a script could catch. */
const NOT_BUNDLED = 'throw new Error("Module not found in bundle: " + path);';
const BY_NODES_RULES =
  'return (map[path + ".js"] ?? map[path + ".json"] ?? (() => require(path)))();';
/** The bundler's namespace for the modules that the runtime has. */
export const GIVEN = "given";

export async function bundle(request: Request): Promise<Bundled> {
  const folder = dirname(request.entry);
  const found: Bundled = {
    code: "",
    places: [],
    files: [place(request.entry, request)],
    usesSdk: false,
    missing: [],
  };
  const linked = await build({
    stdin: {
      contents: `import * as all from ${JSON.stringify(request.entry)}; __hookwall.exports = all;`,
      resolveDir: folder,
    },
    absWorkingDir: folder,
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: "(async function (require, __hookwall) {" },
    footer: { js: "})" },
    // A package's `sideEffects: false` would drop the script, and nothing would be checked.
    ignoreAnnotations: true,
    supported: { "dynamic-import": false, hashbang: false },
    sourcemap: "inline",
    write: false,
    logLevel: "silent",
    plugins: [imports(found, folder), whereabouts(found, request)],
  }).catch(explain);

  const { code, map } = await transform(
    linked.outputFiles.map((file) => file.text.replace(NOT_BUNDLED, BY_NODES_RULES)).join(""),
    {
      supported: NO_ASYNC,
      treeShaking: false,
      sourcemap: "external",
    },
  );
  const origins = new SourceMap(JSON.parse(map) as SourceMapPayload);
  const places = code.split("\n").map((text, line) => {
    const entries = [text.search(/\S|$/), text.length].map((column) =>
      origins.findEntry(line, column),
    );
    const origin = entries.find(
      (entry): entry is SourceMapping => "generatedLine" in entry && entry.generatedLine === line,
    );
    const file = origin && relative(folder, resolve(folder, decodeURI(origin.originalSource)));
    return file && !file.startsWith("<") && !file.startsWith(`${GIVEN}:`)
      ? `${file}:${origin.originalLine + 1}`
      : "";
  });
  return { ...found, code, places };
}

function explain({ errors, message }: BuildFailure): never {
  const lines = errors?.map(({ location, text }) =>
    location ? `${location.file}:${location.line}: ${text}` : text,
  );
  throw new Error(lines?.join("\n") ?? message);
}

/** Leaves Node's modules and the SDK to the runtime. A missing module fails where it does in Node. */
function imports(found: Bundled, folder: string): Plugin {
  const miss = (specifier: string, file: string): void => {
    const lines = readFileSync(file, "utf8").split("\n");
    const line = lines.findIndex((text) => text.split(/["'`]/).includes(specifier)) + 1;
    found.missing.push({
      kind: "missing",
      subject: specifier,
      place: `${relative(folder, file)}:${line}`,
    });
  };
  return {
    name: "imports",
    setup(builder) {
      builder.onResolve(
        { filter: /./ },
        async ({ path, importer, kind, resolveDir, namespace, pluginData }) => {
          if (namespace === GIVEN) return { path, external: true };
          if (pluginData || importer === "<stdin>") return undefined;
          found.usesSdk ||= path === SDK;
          if (path === SDK) {
            // By name, so that a misspelt import fails the build.
            const pluginData = `export const { ${Object.keys(sdk).join()} } = require("${SDK}");`;
            return { path, namespace: GIVEN, pluginData };
          }
          if (isBuiltin(path)) {
            return {
              path,
              namespace: GIVEN,
              pluginData: `module.exports = require(${JSON.stringify(path)});`,
            };
          }
          const { errors } = await builder.resolve(path, {
            importer,
            kind,
            resolveDir,
            pluginData: true,
          });
          if (errors.length === 0) return undefined;
          miss(path, importer);
          const error = `new Error(${JSON.stringify(`Cannot find module '${path}'`)})`;
          const code = kind === "require-call" ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
          return {
            path,
            namespace: GIVEN,
            pluginData: `module.exports = {}; throw Object.assign(${error}, { code: "${code}" });`,
          };
        },
      );
      builder.onLoad({ filter: /./, namespace: GIVEN }, ({ pluginData }) => ({
        contents: pluginData as string,
      }));
    },
  };
}

/** Tells each file where it is, and whether it is the one that was started. */
function whereabouts(found: Bundled, request: Request): Plugin {
  return {
    name: "whereabouts",
    setup(builder) {
      builder.onLoad({ filter: /./, namespace: "file" }, async ({ path }) => {
        const isEntry = path === request.entry;
        // This drops a byte-order mark, which would hide a `#!` line.
        const source = new TextDecoder().decode(readFileSync(path));
        const asks =
          /__dirname|__filename|import\.meta|require\.main|module\.(parent|filename)/.test(source);
        // A plugin may import only types. Wrapped as a script, it would pass every call.
        found.usesSdk ||= isEntry && /["']hookwall-sdk["']|^export default /m.test(source);
        // A computed name takes in a whole folder, whatever is in it.
        if (!isEntry && !/\.([cm]?[jt]sx?|json|txt)$/.test(path))
          return {
            contents: `module.exports = require(String(${JSON.stringify(basename(path))}));`,
          };
        if (!isEntry && !(asks && /\.[cm]?[jt]s$/.test(path))) return undefined;
        const file = `__hookwall.files.f${isEntry ? 0 : found.files.push(place(path, request)) - 1}`;
        const { code } = await transform(source, {
          loader: /\.[cm]?ts$/.test(path) ? "ts" : "js",
          sourcefile: path,
          sourcemap: "inline",
          define: {
            __dirname: `${file}.dirname`,
            __filename: `${file}.filename`,
            "import.meta": file,
            "module.filename": `${file}.filename`,
            "require.main.filename": "__hookwall.files.f0.filename",
            "require.main": isEntry ? "module" : "__hookwall.files.f0",
            "module.parent": isEntry ? "null" : "__hookwall.files.f0",
          },
        });
        return { contents: code, loader: "js" };
      });
    },
  };
}

function place(file: string, { anchors }: Request): string {
  const [anchor, folder] = anchors.find(([, folder]) => file.startsWith(`${folder}/`)) ?? ["", ""];
  return anchor + file.slice(folder.length);
}
