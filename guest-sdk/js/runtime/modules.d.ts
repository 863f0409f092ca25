// The WIT as componentize-qjs maps it. A function throws the error of its result as `payload`.

declare module "hookwall:plugin/event@1.2.0" {
  import type { Command, EventKind, Search, ToolKind, WriteKind } from "hookwall-sdk";

  const event: Record<
    "agent" | "sessionId" | "cwd" | "projectDir" | "homeDir" | "raw",
    () => string
  > &
    Record<"prompt" | "callId" | "toolName" | "toolInput" | "toolOutput", () => string | null> &
    Record<"reads" | "writes" | "urls", () => string[]> & {
      kind(): EventKind;
      timeMs(): bigint;
      toolKind(): ToolKind | null;
      toolFailed(): boolean | null;
      exitCode(): number | null;
      commands(): Command[];
      searches(): Search[];
      newText(path: string): string | null;
      oldText(path: string): string | null;
      writeKind(path: string): WriteKind | null;
    };
  export default event;
}

declare module "hookwall:plugin/host@1.2.0" {
  const host: Record<"log" | "warn", (message: string) => void> & {
    settings(): string;
    isGranted(grant: string): boolean;
  };
  export default host;
}

declare module "hookwall:plugin/context@1.2.0" {
  const context: { inform(text: string): void };
  export default context;
}

declare module "hookwall:plugin/rewrite@1.2.0" {
  const rewrite: Record<"setCommand" | "setInput" | "setOutput", (text: string) => void>;
  export default rewrite;
}

declare module "hookwall:plugin/state@1.2.0" {
  const state: {
    get(key: string): Uint8Array | null;
    set(key: string, value: Uint8Array, ttlMs: bigint | null): void;
    tryGet(key: string): Uint8Array | null;
    trySet(key: string, value: Uint8Array, ttlMs: bigint | null): boolean;
    delete(key: string): void;
    increment(key: string, by: bigint, ttlMs: bigint | null): bigint;
  };
  export default state;
}

declare module "hookwall:plugin/files@1.2.0" {
  const files: {
    resolve(path: string): string;
    stat(path: string): { kind: "file" | "folder" | "other"; size: bigint };
    entries(path: string): string[];
    read(path: string, offset: bigint, limit: number): Uint8Array;
    modifiedMs(path: string): bigint;
    textBefore(path: string): string;
    textAfter(path: string): string;
  };
  export default files;
}

declare module "hookwall:plugin/git@1.2.0" {
  const git: Omit<import("hookwall-sdk").Git, "uniqueCommits"> & {
    uniqueCommits(path: string, branches: string[], kept: string | null): number;
    command(folder: string, values: string[]): { status: number; stdout: string } | null;
  };
  export default git;
}

declare module "hookwall:plugin/secrets@1.2.0" {
  /** Here, the offsets of an occurrence are in bytes of UTF-8. */
  const secrets: import("hookwall-sdk").Secrets;
  export default secrets;
}

declare module "hookwall:plugin/shell@1.2.0" {
  const shell: { analyze(): string };
  export default shell;
}

declare module "hookwall:plugin/http@1.2.0" {
  interface Message {
    headers: [string, string][];
    body: Uint8Array;
  }
  const http: {
    send(request: Message & { method: string; url: string }): Message & { status: number };
  };
  export default http;
}

declare module "wasi:random/random@0.2.0" {
  const random: { getRandomBytes(length: bigint): Uint8Array };
  export default random;
}

declare module "hookwall:recipe" {
  const recipe: import("./recipe.ts").Recipe;
  export default recipe;
}

// The build maps these to packages that stand in for Node's modules.
declare module "path-browserify" {
  export { default } from "node:path";
}

declare module "@pkgjs/parseargs" {
  export { parseArgs } from "node:util";
}

declare module "core-js/*";
