// Node's modules and globals. Using one that is not implemented fails the call. If it were simply
// missing, a script could catch the resulting error and pass.

import "core-js/stable/structured-clone";
import "core-js/stable/url";
import "core-js/stable/url-search-params";

import { Buffer } from "buffer";
import { EventEmitter } from "events";
import * as sdk from "hookwall-sdk";
import recipe from "hookwall:recipe";
import path from "path-browserify";
import { StringDecoder } from "string_decoder";

import { event } from "../event.ts";
import { refuse, stubMissing, unsupportedStub } from "../failure.ts";
import { elapsed, scheduling } from "../loop.ts";
import { childProcess } from "./child_process.ts";
import { crypto } from "./crypto.ts";
import { fileURLToPath, fs, fsPromises, readJson } from "./fs.ts";
import { console, current } from "./process.ts";
import { consumers, readline } from "./streams.ts";
import { TextDecoder, TextEncoder, util } from "./util.ts";

const PROCESS = "start a process";
const NETWORK = "use the network";
const ATTEMPTS: Record<string, string> = {
  ...Object.fromEntries(
    ["dgram", "dns", "http", "http2", "https", "net", "tls"].map((name) => [name, NETWORK]),
  ),
  child_process: PROCESS,
  cluster: PROCESS,
  worker_threads: "start a thread",
};

export const pathToFileURL = (file: string): URL =>
  new URL(`file://${path.resolve(file).replace(/[%?#\\]/g, encodeURIComponent)}`);

// `path-browserify` sets `win32` to `null`. Delete it, so that it gets a stub.
Reflect.deleteProperty(path, "win32");
// The engine's own `performance.now` would count from the time of the build.
Object.assign(globalThis, { performance: { now: elapsed } });

const shims: Record<string, object> = {
  buffer: { Buffer },
  child_process: childProcess,
  console,
  crypto,
  events: EventEmitter,
  fs,
  "fs/promises": fsPromises,
  module: { createRequire: () => require },
  os: {
    EOL: "\n",
    homedir: () => current().env.HOME ?? event.homeDir,
    platform: () => recipe.platform,
    tmpdir: () => "/tmp",
  },
  path,
  "path/posix": path,
  perf_hooks: { performance },
  readline,
  "readline/promises": readline,
  "stream/consumers": consumers,
  string_decoder: { StringDecoder },
  timers: scheduling,
  "timers/promises": {
    setTimeout: (delayMs: number, value: unknown) =>
      new Promise((resolve) => scheduling.setTimeout(resolve, delayMs, value)),
  },
  tty: { isatty: () => false },
  url: { URL, URLSearchParams, fileURLToPath, pathToFileURL },
  util,
};

const modules = new Map<string, object>([["hookwall-sdk", sdk]]);
for (const name of Object.keys(recipe["native-names"]).filter(
  (name) => !/\.|globalThis|^process$/.test(name),
)) {
  const absent = (): never => refuse(ATTEMPTS[name] ?? `use \`${name}\``);
  modules.set(name, stubMissing(name, shims[name] ?? absent, ATTEMPTS[name]));
}

/** Loads Node's modules and JSON files. The build has bundled every other file it could find. */
export function require(specifier: string): unknown {
  const name = specifier.replace(/^node:/, "");
  if (name === "process") return current();
  if (name.startsWith("/") && name.endsWith(".json")) return readJson(name);
  return modules.get(name) ?? refuse(`load \`${specifier}\` by a computed name`);
}

Object.assign(require, { resolve: unsupportedStub("require.resolve"), cache: {} });
Object.assign(globalThis, { Buffer, TextDecoder, TextEncoder, console, global: globalThis });
Object.assign(globalThis, {
  crypto: modules.get("crypto"),
  fetch: unsupportedStub("fetch", NETWORK),
});
stubMissing("globalThis", globalThis);
stubMissing("globalThis.RegExp", RegExp);
stubMissing("globalThis.performance", performance);
stubMissing("buffer.Buffer", Buffer.prototype as object);

// QuickJS silently ignores a locale or a time zone, which could change a verdict. Refuse them.
for (const [owner, method, position] of [
  [Date.prototype as object, "toLocaleString", 0],
  [Date.prototype, "toLocaleDateString", 0],
  [Date.prototype, "toLocaleTimeString", 0],
  [String.prototype, "localeCompare", 2],
] as [Record<string, (...values: unknown[]) => unknown>, string, number][]) {
  const original = owner[method];
  owner[method] = function (this: unknown, ...values): unknown {
    return values.slice(position).some(Boolean)
      ? refuse(`give a locale or options to \`${method}\``)
      : original?.apply(this, values);
  };
}
