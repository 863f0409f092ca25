// How a call fails.

import recipe from "hookwall:recipe";

const MAX_FRAMES = 12;

/** Needs no stack. */
export class Failure extends Error {}

/** Thrown to get out of the author's code. Catching it does not make the run go on. */
const UNWIND = new Error("the process has ended");

let ending: { code: number } | Failure | undefined;

export const hasEnded = (): boolean => ending !== undefined;

/** Only the first ending counts, since `process.exit` cannot be caught. */
export function end(how: { code: number } | Failure): never {
  ending ??= how;
  throw UNWIND;
}

/** Keeps code that caught the ending from having any effect. */
export function ensureRunning(): void {
  if (ending) throw UNWIND;
}

/** The exit code, if there is one. Clears the way for another run. */
export function takeEnding(): number | undefined {
  if (ending instanceof Failure) throw ending;
  const code = ending?.code;
  ending = undefined;
  return code;
}

/** Fails the call for good. A script that caught the error would skip its check and pass. */
export function refuse(attempt: string): never {
  return end(new Failure(`it tried to ${attempt}, which a plugin cannot do${trace(new Error())}`));
}

/** Every name that is {@link unusable}, and what using it would try to do. The build reads it. */
export const lacking = new Map<string, string | undefined>();

/** Stands for something of Node's that is not here. Any use of it is refused. */
export function unusable(name: string, attempt?: string): () => never {
  lacking.set(name, attempt);
  const refusal = (): never => refuse(attempt ?? `use \`${name}\``);
  return new Proxy(function () {} as () => never, {
    apply: refusal,
    construct: refusal,
    get(target, key) {
      if (key === Symbol.toPrimitive || key === Symbol.iterator) return refusal;
      const isProbe = typeof key === "symbol" || ["then", "__esModule", "prototype"].includes(key);
      return isProbe ? (Reflect.get(target, key) as unknown) : unusable(`${name}.${key}`, attempt);
    },
  });
}

/** Adds to `standIn` all that the real thing has. Reading such a value or calling such a function is refused. */
export function complete<T extends object>(name: string, standIn: T, attempt?: string): T {
  for (const [key, kind] of Object.entries(recipe["native-names"][name] ?? {})) {
    if (key in standIn) continue;
    const value = unusable(`${name}.${key}`.replace("globalThis.", ""), attempt);
    Object.defineProperty(standIn, key, {
      configurable: true,
      get: kind === "function" ? () => value : () => value(),
      set(this: object, own: unknown) {
        Object.defineProperty(this, key, { value: own, writable: true, configurable: true });
      },
    });
  }
  return standIn;
}

export function describe(error: unknown): string {
  const cause = ending instanceof Failure ? ending : error;
  if (cause instanceof Failure) return cause.message;
  if (cause instanceof Error) return `${cause.name}: ${cause.message}${trace(cause)}`;
  return `it threw ${JSON.stringify(cause) ?? String(cause)}, which is no Error and has no place`;
}

/** The author's own frames, innermost first. */
function trace(error: Error): string {
  const frames = String(error.stack).matchAll(/at (?:(\S+) \()?<input>:(\d+)/g);
  const lines = [...frames].flatMap(([, name, line]) => {
    const place = recipe.places[Number(line) - 1];
    return place ? [`\n  at ${place}${name && /^\w+$/.test(name) ? ` in ${name}` : ""}`] : [];
  });
  return lines.slice(0, MAX_FRAMES).join("");
}
