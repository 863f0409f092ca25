import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { Hookwall } from "hookwall";

import { TOKEN } from "./fakes.js";
import { file, folder, recorded } from "./scratch.js";

export const KIT = process.env.HOOKWALL_E2E_KIT;
assert.ok(KIT, "HOOKWALL_E2E_KIT must name a folder with bin/hookwall, probe.wasm and claude-code");

const HOOKWALL = join(KIT, "bin/hookwall");
/** Shared, so that each plugin is compiled once. */
const home = folder();

export const NO_GUARDS = ["shell", "paths", "secrets"]
  .map((name) => `[plugins.${name}]\nenabled = false\n`)
  .join("");

/** The table of a probe plugin that does `action`, and has the time to spin until it is killed. */
export const probe = (
  name,
  action,
  { text = "", tools = [name], events = ["pre-tool-use"] } = {},
) => `
[plugins.${name}]
source = ${JSON.stringify(join(KIT, "probe.wasm"))}
events = ${JSON.stringify(events)}
tools = ${JSON.stringify(tools)}
limits = { fuel = 1_000_000_000_000, deadline-ms = 20_000 }
grants = { inform = true, rewrite = true, approve = true }
settings = { action = "${action}", text = ${JSON.stringify(text)} }
`;

export function realChild(t, config) {
  const { program, pids } = recorded(HOOKWALL);
  const options = { program, home, config: file("config.toml", config), timeoutMs: 120_000 };
  const wall = Hookwall.spawn(options);
  t.after(() => wall.close());
  return { wall, kill: () => process.kill(pids().at(-1), "SIGKILL") };
}

export async function realServer(t, config) {
  const tokenFile = file("tokens", `${TOKEN}\n`, 0o600);
  const flags = ["--token-file", tokenFile, "--config", file("config.toml", config)];
  const args = ["--home", home, "serve", "--listen", "127.0.0.1:0", ...flags];
  const server = spawn(HOOKWALL, args, { stdio: ["ignore", "pipe", "ignore"] });
  const kill = () => server.kill("SIGKILL");
  t.after(kill);
  const output = createInterface({ input: server.stdout });
  const [line] = await Promise.race([once(output, "line"), once(output, "close")]);
  assert.match(line ?? "no line", /^listening on /);
  const url = line.replace("listening on ", "");
  const wall = Hookwall.connect(url, { tokenFile, timeoutMs: 120_000 });
  t.after(() => wall.close());
  return { wall, url, kill };
}

export const HOSTS = { child: realChild, http: realServer };

/** Resolves once the host has answered a call that was made after those in flight. */
export async function caughtUp(wall) {
  const later = await wall.decide({ event: "pre-tool-use", tool: { name: "later", input: {} } });
  assert.equal(later.decision, "pass");
}
