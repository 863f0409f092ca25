/**
 * `work`, unless `signal` aborts first. Then `abandon` is called.
 *
 * Many calls may share one signal, and Node warns of a leak from the eleventh listener on. So each
 * signal has one listener for all of them.
 */
export function abortable<T>(
  work: Promise<T>,
  signal: AbortSignal | undefined,
  abandon?: () => void,
): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => {
      reject(signal.reason);
      abandon?.();
    };
    const waiting = waitingFor(signal).add(abort);
    work.then(resolve, reject).finally(() => waiting.delete(abort));
    if (signal.aborted) abort();
  });
}

const waiters = new WeakMap<AbortSignal, Set<() => void>>();

function waitingFor(signal: AbortSignal): Set<() => void> {
  const known = waiters.get(signal);
  if (known) return known;
  const waiting = new Set<() => void>();
  signal.addEventListener("abort", () => waiting.forEach((abort) => abort()), { once: true });
  waiters.set(signal, waiting);
  return waiting;
}
