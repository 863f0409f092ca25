import { Child, type Command } from "./child.js";
import { absolute } from "./paths.js";
import type { Exchange, Transport } from "./protocol.js";
import type { Origin, SpawnOptions } from "./types.js";

/** Keeps a usable child, from the first call on. */
export class Stdio implements Transport {
  readonly #command: Command;
  readonly #timeoutMs: number;
  /** The current one, and any that still finish their calls. */
  readonly #children = new Set<Child>();
  #current: Child | undefined;

  constructor({ program = "hookwall", home, config, cwd }: SpawnOptions, timeoutMs: number) {
    const flag = (name: string, path?: string) =>
      path === undefined ? [] : [name, absolute(path)];
    this.#command = {
      program: program.includes("/") ? absolute(program) : program,
      args: [...flag("--home", home), "serve", "--stdio", ...flag("--config", config)],
      cwd: cwd === undefined ? undefined : absolute(cwd),
    };
    this.#timeoutMs = timeoutMs;
  }

  folders(): Origin {
    // The child does not follow a `process.chdir`, and the tools do.
    return { cwd: this.#command.cwd ?? process.cwd() };
  }

  send(request: string): Exchange {
    if (!this.#current?.usable) {
      const child = new Child(this.#command);
      this.#children.add(child);
      void child.gone.then(() => this.#children.delete(child));
      this.#current = child;
    }
    return this.#current.send(request, this.#timeoutMs);
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#children, (child) => child.close()));
  }
}
