import assert from "node:assert/strict";
import { test } from "node:test";

import fc from "fast-check";

import { fakeChild, ordering, outcome, sent } from "./support/fakes.js";
import { PASS } from "./support/script.js";

const RUNS = { seed: 1, numRuns: 400 };
const json = fc.jsonValue({ stringUnit: "binary" }).map((v) => JSON.parse(JSON.stringify(v)));

test("any JSON reaches the host and the tool unchanged", async (t) => {
  const { wall } = fakeChild(t);
  const echo = wall.guard((input) => input, { name: "echo" });
  const key = fc.oneof(fc.constantFrom("__proto__", "toJSON", "id", "\n"), fc.string());
  const property = fc.asyncProperty(key, json, async (key, value) => {
    const input = { [key]: value };
    assert.deepEqual(sent(await wall.decide(ordering({}, input))).tool.input, input);
    assert.deepEqual(await echo(input), input);
  });
  await fc.assert(property, RUNS);
});

test("a pass with a field that is missing or mistyped never runs the tool", async (t) => {
  const { wall } = fakeChild(t);
  const others = [true, 7, "", "PASS", [7], [{}], [[]], {}, { decision: "pass" }, ["pass"], null];
  const isText = (value) => typeof value === "string";
  const isValid = {
    reason: (value) => value === null || isText(value),
    failure: (value) => value === null || isText(value),
    input: (value) => value === null || value.constructor === Object,
    output: () => true,
    context: (value) => Array.isArray(value) && value.every(isText),
    warnings: (value) => Array.isArray(value) && value.every(isText),
  };
  const [keys, values] = [fc.constantFrom(...Object.keys(PASS)), fc.constantFrom(...others)];
  const property = fc.asyncProperty(
    keys,
    fc.option(values, { nil: undefined }),
    async (key, value) => {
      const orders = value === undefined ? { omit: key } : { say: { [key]: value } };
      let ran = false;
      const tool = wall.guard(() => (ran = true), { name: "t", session: JSON.stringify(orders) });
      const refusal = await tool({}).then(
        () => null,
        (error) => outcome(error.decision),
      );
      const valid = value !== undefined && isValid[key]?.(value);
      assert.deepEqual([ran, refusal], valid ? [true, null] : [false, ["deny", "protocol"]]);
    },
  );
  await fc.assert(property, RUNS);
});
