// Turns a script's exit code and output into a verdict, as Claude Code would. `answer.py` does the
// same for Python.

import { approve, ask, deny, pass, type Verdict } from "hookwall-sdk";

import { event } from "./event.ts";
import { Failure } from "./failure.ts";
import type { Payload } from "./payload.ts";

const NO_REASON = "The hook script gave no reason.";
// eslint-disable-next-line no-control-regex
const COLOUR = /\x1b\[[\d;]*m/g;

export interface ScriptResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Returns the verdict, and also applies the answer's warnings, context and rewrites. */
export function verdict(payload: Payload, result: ScriptResult): Verdict {
  const [stdout, stderr] = [result.stdout.trim(), result.stderr.trim()];
  if (result.code === 2) return deny(text(stderr || stdout || NO_REASON));
  if (stderr) event.log(stderr);
  if (result.code !== 0) throw new Failure(`the script exited with ${result.code}`);
  if (stdout.startsWith("{")) return structured(payload, parse(stdout));
  if (stdout) {
    const informs = event.kind === "prompt-submit" || event.kind === "session-start";
    event[informs ? "inform" : "log"](stdout);
  }
  return pass();
}

/** The strictest verdict. `approve` ranks last, so it wins only if every run approved. */
export function strictest(verdicts: Verdict[]): Verdict {
  const order = ["deny", "ask", "pass", "approve"];
  return verdicts.toSorted((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind))[0] ?? pass();
}

function parse(stdout: string): Payload {
  try {
    return JSON.parse(stdout) as Payload;
  } catch (error) {
    throw new Failure(`the script's answer is not valid JSON: ${String(error)}`);
  }
}

function fields(value: unknown): Payload {
  if (value && (typeof value !== "object" || Array.isArray(value))) {
    throw new Failure(`the script's answer has ${JSON.stringify(value)} in place of an object`);
  }
  return (value || {}) as Payload;
}

function structured(payload: Payload, answer: Payload): Verdict {
  const specific = fields(answer.hookSpecificOutput);
  const request = fields(specific.decision);
  if (answer.systemMessage) event.warn(text(answer.systemMessage));
  if (answer.continue === false) {
    // `continue: false` asks the agent to stop. At `stop` it is stopping anyway, and a deny would
    // make it go on.
    return event.kind === "stop" ? pass() : deny(text(answer.stopReason || NO_REASON));
  }

  const decisions = [
    [specific.permissionDecision, specific.permissionDecisionReason],
    [request.behavior, request.message],
    // Scripts often write `decision: "allow"` by mistake. Claude Code does not take that for an
    // approval, so ignore it.
    [answer.decision !== "allow" && answer.decision, answer.reason],
  ];
  const decided = strictest(
    decisions.filter(([word]) => word).map(([word, reason]) => decision(word, reason)),
  );
  if (specific.additionalContext) event.inform(text(specific.additionalContext));
  if (decided.kind !== "deny") {
    const input = specific.updatedInput ?? request.updatedInput;
    if (input != null) setInput(payload, fields(input));
    const output = specific.updatedToolOutput ?? specific.updatedMCPToolOutput;
    if (output != null) event.setOutput(outputText(output));
  }
  return decided;
}

function decision(word: unknown, reason: unknown): Verdict {
  const why = text(reason || NO_REASON);
  if (word === "deny" || word === "block") return deny(why);
  if (word === "ask") return ask(why);
  if (word === "allow" || word === "approve")
    return event.isGranted("approve") ? approve(why) : pass();
  throw new Failure(`the script's decision ${JSON.stringify(word)} is unknown`);
}

function setInput(payload: Payload, input: Payload): void {
  const before = text(payload.tool_input);
  if (
    payload.tool_name === event.toolName &&
    (event.agent === "claude-code" || before === text(event.toolInput))
  ) {
    event.setInput(input);
  } else if (payload.tool_name === "Bash") {
    event.setCommand(input.command as string);
  } else if (text(input) !== before) {
    throw new Failure(`the script's \`updatedInput\` does not fit this tool of ${event.agent}`);
  }
}

function outputText(output: unknown): string {
  if (Array.isArray(output)) return output.map(outputText).join("\n");
  const { stdout, stderr, file, content, result, text: block } = Object(output) as Payload;
  if (typeof stdout === "string") return text([stdout, stderr].filter(Boolean).join("\n"));
  const inner = (Object(file) as Payload).content ?? content ?? result ?? block;
  return inner === undefined ? text(output) : outputText(inner);
}

const text = (value: unknown): string =>
  typeof value === "string" ? value.replace(COLOUR, "") : JSON.stringify(value);
