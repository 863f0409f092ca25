// Makes one function of the author's files, with no `async` left in it.

import { readFileSync } from "node:fs";
import { isBuiltin, SourceMap, type SourceMapPayload } from "node:module";
import { dirname, extname, relative, resolve } from "node:path";

import { build, type BuildFailure, type Loader, type Plugin, transform } from "esbuild";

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
  findings: Finding[];
}

const SDK = "hookwall-sdk";
const NETWORK = "uses the network";
const CANNOT_WORK: Record<string, string> = {
  ...Object.fromEntries(["dgram", "dns", "http", "http2", "https", "net", "tls"].map((name) => [name, NETWORK])),
  child_process: "starts a process",
  cluster: "starts a process",
  worker_threads: "starts a thread",
  ...Object.fromEntries(["assert", "stream", "vm", "zlib"].map((name) => [name, "is not in the sandbox"])),
};

export async function bundle(request: Request): Promise<Bundled> {
  const folder = dirname(request.entry);
  const found: Bundled = { code: "", places: [], files: [place(request.entry, request)], usesSdk: false, findings: [] };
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

  // QuickJS runs no promise jobs within a call, so these become generators on our own promises.
  const { code, map } = await transform(linked.outputFiles.map((file) => file.text).join(""), {
    supported: { "async-await": false, "async-generator": false, "for-await": false },
    treeShaking: false,
    sourcemap: "external",
  });
  const origins = new SourceMap(JSON.parse(map) as SourceMapPayload);
  const places = code.split("\n").map((text, line) => {
    const origin = origins.findEntry(line, text.search(/\S|$/));
    const isAuthors = "originalLine" in origin && origin.generatedLine === line && !/^(<|given:)/.test(origin.originalSource);
    return isAuthors ? `${relative(folder, resolve(folder, decodeURI(origin.originalSource)))}:${origin.originalLine + 1}` : "";
  });
  return { ...found, code, places };
}

function explain({ errors, message }: BuildFailure): never {
  const lines = errors?.map(({ location, text }) => (location ? `${location.file}:${location.line}: ${text}` : text));
  throw new Error(lines?.join("\n") ?? message);
}

/** Leaves Node's modules and the SDK to the runtime. A missing module fails where it does in Node. */
function imports(found: Bundled, folder: string): Plugin {
  const note = (kind: Finding["kind"], subject: string, file: string, specifier: string): void => {
    const lines = readFileSync(file, "utf8").split("\n");
    const line = lines.findIndex((text) => text.split(/["'`]/).includes(specifier)) + 1;
    found.findings.push({ kind, subject, place: `${relative(folder, file)}:${line}` });
  };
  return {
    name: "imports",
    setup(builder) {
      builder.onResolve({ filter: /./ }, async ({ path, importer, kind, resolveDir, namespace, pluginData }) => {
        if (namespace === "given") return { path, external: true };
        if (pluginData || importer === "<stdin>") return undefined;
        found.usesSdk ||= path === SDK;
        if (path === SDK || isBuiltin(path)) {
          const why = CANNOT_WORK[path.replace(/^node:/, "")];
          if (why) note("cannot", `\`${path}\` ${why}`, importer, path);
          return { path, namespace: "given", pluginData: `module.exports = require(${JSON.stringify(path)});` };
        }
        const { errors } = await builder.resolve(path, { importer, kind, resolveDir, pluginData: true });
        if (errors.length === 0) return undefined;
        note("missing", path, importer, path);
        const error = `new Error(${JSON.stringify(`Cannot find module '${path}'`)})`;
        const code = kind === "require-call" ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
        return { path, namespace: "given", pluginData: `module.exports = {}; throw Object.assign(${error}, { code: "${code}" });` };
      });
      builder.onLoad({ filter: /./, namespace: "given" }, ({ pluginData }) => ({ contents: pluginData as string }));
    },
  };
}

/** Tells each file where it is, and whether it is the one that was started. */
function whereabouts(found: Bundled, request: Request): Plugin {
  return {
    name: "whereabouts",
    setup(builder) {
      builder.onLoad({ filter: /\.[cm]?[jt]s$/, namespace: "file" }, async ({ path }) => {
        const source = readFileSync(path, "utf8");
        if (!/__dirname|__filename|import\.meta|require\.main|module\.parent/.test(source)) return undefined;
        const isEntry = path === request.entry;
        const file = `__hookwall.files.f${isEntry ? 0 : found.files.push(place(path, request)) - 1}`;
        const { code } = await transform(source, {
          loader: extname(path).slice(-2) as Loader,
          sourcefile: path,
          sourcemap: "inline",
          define: {
            __dirname: `${file}.dirname`,
            __filename: `${file}.filename`,
            "import.meta": file,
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
