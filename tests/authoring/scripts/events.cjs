#!/usr/bin/env node
// Reads stdin by events, gives up after a while, and exits from inside a `try`.

const timer = setTimeout(() => process.exit(0), 20_000);
let input = "";
process.stdin.on("data", (chunk) => (input += chunk));
process.stdin.on("end", () => {
  clearTimeout(timer);
  try {
    const command = JSON.parse(input).tool_input.command ?? "";
    if (/\brm\s+-\w*[rf]/.test(command)) {
      process.stderr.write(`BLOCKED: ${command}\n`);
      process.exit(2);
    }
    if (command.includes("sudo")) console.error("Careful with %s", "sudo");
    console.log(input);
  } catch {
    process.exit(0);
  }
});
