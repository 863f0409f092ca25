// The real `hookwall serve`, over both transports.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Denied, Hookwall } from "hookwall";

import { outcome } from "./support/fakes.js";
import { HOSTS, NO_GUARDS, caughtUp, probe, realChild, realServer } from "./support/kit.js";
import { folder } from "./support/scratch.js";

const after = { events: ["post-tool-use"] };
const CONFIG = [
  NO_GUARDS,
  ...["pass", "approve", "ask", "deny", "panic", "spin"].map((a) => probe(a, a, { text: "why" })),
  probe("rewrite", "set-input", { text: '{"text":"rewritten"}' }),
  probe("mask", "set-output", { text: "masked", ...after }),
  probe("withhold", "panic", { ...after }).replace("limits", 'on-failure = "deny"\nlimits'),
  probe("inform", "inform", { text: "a fact", events: ["prompt-submit", "session-start"] }),
  probe("hold", "deny", { text: "go on", events: ["stop"] }),
].join("");

/** Runs a tool that writes a file. Gives what it wrote, and its output or the `Denied`. */
async function attempt(wall, name, { output = "output", ...options } = {}) {
  const marker = join(folder(), "marker");
  const write = ({ text }) => (writeFileSync(marker, text), output);
  const tool = wall.guard(write, { name, ...options });
  const result = await tool({ text: "original" }).catch((error) => {
    assert.ok(error instanceof Denied, error);
    return error;
  });
  return [existsSync(marker) ? readFileSync(marker, "utf8") : null, result];
}

for (const [transport, start] of Object.entries(HOSTS)) {
  test(transport, async (t) => {
    const { wall, kill } = await start(t, CONFIG);

    await t.test("a pass, an approve and an agreed ask run the tool", async () => {
      for (const name of ["pass", "approve", "ask"]) {
        assert.deepEqual(await attempt(wall, name, { onAsk: () => true }), ["original", "output"]);
      }
    });

    await t.test("a deny, an ask and a trap do not", async () => {
      for (const name of ["deny", "ask"]) {
        const [written, { message, decision }] = await attempt(wall, name);
        assert.deepEqual([written, decision.decision], [null, name]);
        assert.match(message, /why/);
      }
      const [written, { decision }] = await attempt(wall, "panic");
      assert.deepEqual([written, decision.plugins[0].failure], [null, "trap"]);
    });

    await t.test("input is rewritten, and output is rewritten or withheld", async () => {
      assert.deepEqual(await attempt(wall, "rewrite"), ["rewritten", "output"]);
      assert.deepEqual(await attempt(wall, "mask"), ["original", "masked"]);
      const structured = { output: { masked: false } };
      assert.equal((await attempt(wall, "mask", structured))[1], "masked");
      assert.equal((await attempt(wall, "withhold"))[1].event, "post-tool-use");
      assert.deepEqual(await attempt(wall, "pass", { output: null }), ["original", null]);
    });

    await t.test("events without a tool are judged", async () => {
      for (const event of [{ event: "prompt-submit", prompt: "hi" }, { event: "session-start" }]) {
        assert.deepEqual((await wall.decide(event)).context, ["a fact"]);
      }
      assert.equal((await wall.decide({ event: "stop" })).decision, "deny");
      assert.equal((await wall.decide({ event: "stop", continued: true })).decision, "pass");
    });

    await t.test("calls in flight get their own answers, odd ones among them", async () => {
      const deep = JSON.parse("[".repeat(97) + "]".repeat(97));
      const cases = [
        [{ name: "pass", input: { text: "half \uD83D", deep } }, ["pass", null]],
        [{ name: "deny", input: {} }, ["deny", null]],
        [{ name: "pass", input: {}, typo: 1 }, ["deny", "input"]],
        [{ name: "pass", input: "text" }, ["deny", "input"]],
        [{ name: "pass" }, ["deny", "input"]],
        [{ name: "bash", input: {} }, ["deny", "input"]],
      ];
      const many = Array(10).fill(cases).flat();
      const calls = many.map(([tool]) => wall.decide({ event: "pre-tool-use", tool }));
      const expected = many.map(([, result]) => result);
      assert.deepEqual((await Promise.all(calls)).map(outcome), expected);
    });

    await t.test("the tool does not run if the host is killed in mid-call", async () => {
      const spinning = attempt(wall, "spin");
      await caughtUp(wall);
      kill();
      const [written, { decision }] = await spinning;
      assert.deepEqual([written, ...outcome(decision)], [null, "deny", "unreachable"]);
      // Only a child can be started again.
      assert.equal((await attempt(wall, "pass"))[0], transport === "child" ? "original" : null);
    });
  });
}

test("a default guard knows a tool by its name", async (t) => {
  const { wall } = realChild(t, NO_GUARDS.replace("[plugins.shell]\nenabled = false\n", ""));
  const ran = [];
  const bash = wall.guard(({ command }) => ran.push(command), { name: "bash" });
  await assert.rejects(bash({ command: "git reset --hard" }), { message: /hookwall \(shell\)/ });
  await bash({ command: "git status" });
  assert.deepEqual(ran, ["git status"]);
});

test("a broken configuration stops the tool", async (t) => {
  const [written, { decision }] = await attempt(realChild(t, "[plugins").wall, "pass");
  assert.deepEqual([written, ...outcome(decision)], [null, "deny", "config"]);
});

test("a wrong token stops the tool", async (t) => {
  const { wall, url } = await realServer(t, NO_GUARDS);
  const stranger = Hookwall.connect(url, { token: "not-the-right-token" });
  const [written, { message }] = await attempt(stranger, "pass");
  assert.equal(written, null);
  assert.match(message, /401.*--token-file/);
  assert.equal((await attempt(wall, "pass"))[0], "original");
});
