// What the Node that runs the build has, so that the runtime can refuse what it lacks.

import { Hash } from "node:crypto";
import { Stats } from "node:fs";
import { builtinModules } from "node:module";
import { Interface } from "node:readline";
import { Readable, Writable } from "node:stream";

/** Loading these prints a warning, or changes other modules. */
const NOISY = /^_|^(domain|punycode|repl|sys|trace_events|wasi|inspector.*|node:.*)$/;

export async function nativeNames(): Promise<Record<string, string[]>> {
  const names: Record<string, string[]> = {
    globalThis: Object.getOwnPropertyNames(globalThis),
    "buffer.Buffer": members(Buffer.prototype as object),
    "globalThis.performance": members(Object.getPrototypeOf(performance) as object),
    "crypto.Hash": members(Hash.prototype),
    "fs.Stats": members(Stats.prototype),
    "readline.Interface": members(Interface.prototype),
    "stream.Readable": members(Readable.prototype),
    "stream.Writable": members(Writable.prototype),
  };
  for (const name of builtinModules.filter((name) => !NOISY.test(name))) {
    const module = (await import(name)) as { default: object };
    names[name] = Object.keys(module.default).filter((key) => !key.startsWith("_"));
  }
  return names;
}

/** Only methods: a missing property is `undefined`, which is what most of them are for a pipe. */
function members(prototype: object): string[] {
  if (prototype === Object.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  const methods = own.filter(
    ([key, { value }]) => typeof value === "function" && !key.startsWith("_"),
  );
  return [...methods.map(([key]) => key), ...members(Object.getPrototypeOf(prototype) as object)];
}
