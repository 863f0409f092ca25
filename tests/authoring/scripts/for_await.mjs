#!/usr/bin/env node
// A module that awaits at its top level, reads its rules beside itself, and logs every call.

import { appendFile, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";

const chunks = [];
for await (const chunk of process.stdin) chunks.push(chunk);
const { tool_name, tool_input } = JSON.parse(Buffer.concat(chunks).toString());
await appendFile(join(homedir(), "calls.log"), `${tool_name} at ${new Date().toISOString()}\n`);

const rules = JSON.parse(await readFile(new URL("../rules.json", import.meta.url), "utf8"));
const rule = rules.find(({ glob }) => tool_input.file_path?.endsWith(glob.slice(1)));
if (rule)
  console.log(JSON.stringify({ decision: "block", reason: rule.why, systemMessage: "Stopped" }));
