// Promises that run on our event loop, and a count of the callbacks that are still waiting.

import "./loop.ts";
import "core-js/es/promise";
import "core-js/es/array/from-async";

import { caught } from "./failure.ts";

let waiting = 0;
let isRacing = false;

/** Whether a `then` or an `await` still waits. */
export const isUnfinished = (): boolean => waiting > 0;

export function reset(): void {
  waiting = 0;
}

const { then } = Promise.prototype;

Promise.prototype.then = function <A, B>(
  this: Promise<unknown>,
  onValue?: ((value: unknown) => A | PromiseLike<A>) | null,
  onError?: ((error: unknown) => B | PromiseLike<B>) | null,
): Promise<A | B> {
  if (!isRacing) {
    waiting += 1;
    const settled = (): void => void (waiting -= 1);
    void then.call(this, settled, settled);
  }
  if (onError) void then.call(this, null, caught);
  return then.call(this, onValue, onError) as Promise<A | B>;
};

// Do not count the promises of a `race` or `any`. A loser, such as a cleared timeout, may never
// settle, and that is not an error.
for (const name of ["race", "any"] as const) {
  const original = Promise[name] as (values: Iterable<unknown>) => Promise<never>;
  Promise[name] = function (this: PromiseConstructor, values: Iterable<unknown>): Promise<never> {
    const all = [...values];
    isRacing = true;
    const result = original.call(this, all);
    isRacing = false;
    return result;
  };
}
