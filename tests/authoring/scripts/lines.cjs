#!/usr/bin/env node
// Reads stdin by lines, races that against a timeout, and asks about unknown sites.

const readline = require("readline");

function read() {
  const lines = [];
  const reader = readline.createInterface({ input: process.stdin });
  reader.on("line", (line) => lines.push(line));
  return new Promise((resolve) => reader.on("close", () => resolve(JSON.parse(lines.join("\n")))));
}

(async () => {
  const timeout = new Promise((resolve) => setTimeout(resolve, 20_000).unref());
  const { url } = (await Promise.race([read(), timeout])).tool_input;
  if (url && !new URL(url).hostname.endsWith(".example.com")) {
    const hookSpecificOutput = {
      hookEventName: "PreToolUse",
      permissionDecision: "ask",
      permissionDecisionReason: `${new URL(url).hostname}? Ask ${process.env.OWNER}`,
      additionalContext: "Prefer docs.example.com",
    };
    process.stdout.write(JSON.stringify({ hookSpecificOutput }));
  }
})().catch(() => process.exit(0));
