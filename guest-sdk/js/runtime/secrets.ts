// The SDK's `Secrets`.

import wit from "hookwall:plugin/secrets@1.2.0";
import type { Secrets } from "hookwall-sdk";

import { decode, encode } from "./text.ts";
import { onFile, string } from "./values.ts";

export const secrets: Secrets = {
  find(text) {
    const found = wit.find(string(text));
    if (found.length === 0) return [];
    const indexAt = indices(text);
    return found.map(({ start, end, name }) => ({
      start: indexAt(start),
      end: indexAt(end),
      name,
    }));
  },
  variables: () => wit.variables(),
  inspect: (path) => onFile(path, wit.inspect),
  inspectLines: (path, words) => onFile(path, (it) => wit.inspectLines(it, words.map(string))),
};

/** Turns UTF-8 offsets into indices of `text`. They must come in order, so it is read only once. */
function indices(text: string): (offset: number) => number {
  const bytes = encode(text);
  let [previous, index] = [0, 0];
  return (offset) => {
    index += decode(bytes.subarray(previous, offset)).length;
    previous = offset;
    return index;
  };
}
