#!/usr/bin/env node
// No pushes from main, a dry run for `npm publish`, and no prompt for `ls`.

const git = require("./lib/git.cjs");

const answer = (fields) =>
  console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } }));

function main() {
  const { command = "" } = JSON.parse(require("fs").readFileSync("/dev/stdin", "utf8")).tool_input;
  if (command.startsWith("git push") && git.branch() === "main") {
    answer({ permissionDecision: "deny" });
  } else if (command === "npm publish") {
    answer({ updatedInput: { command: "npm publish --dry-run" } });
  } else if (command.startsWith("ls")) {
    answer({ permissionDecision: "allow", permissionDecisionReason: "It only lists" });
  }
}

if (require.main === module) main();
