// Runs a Claude Code hook script as its own process would.

import recipe from "hookwall:recipe";
import type { Verdict } from "hookwall-sdk";

import { type ScriptResult, strictest, verdict } from "./answer.ts";
import { event } from "./event.ts";
import { caught, end, Failure, takeExitCode } from "./failure.ts";
import * as loop from "./loop.ts";
import { resolved } from "./node/fs.ts";
import { pathToFileURL, require } from "./node/index.ts";
import { Process } from "./node/process.ts";
import { matches, type Payload, payloads } from "./payload.ts";
import * as promises from "./promises.ts";
import type { Bridge, Hook, Start } from "./recipe.ts";

export function wrap(start: Start, hooks: Hook[]): () => Verdict {
  return () => {
    const verdicts: Verdict[] = [];
    for (const [payload, text] of payloads(hooks.map((hook) => hook.matcher))) {
      for (const values of runs(hooks, payload)) {
        const next = verdict(payload, run(start, text, values));
        if (next.kind === "deny") return next;
        verdicts.push(next);
      }
    }
    return strictest(verdicts);
  };
}

/** The arguments of each run that Claude Code would start. */
function runs(all: Hook[], payload: Payload): string[][] {
  const name = payload.hook_event_name;
  const hooks = all.filter((hook) => hook.event === name);
  // An event that the script has no hook for was added by the operator, so run it without
  // arguments. The exception is `PostToolUseFailure`, which a script gets only if it has a hook for
  // it.
  if (hooks.length === 0 && name !== "PostToolUseFailure") return [[]];
  const matching = hooks.filter((hook) => matches(hook.matcher, payload));
  return [
    ...new Map(matching.map((hook) => [JSON.stringify(hook.arguments), hook.arguments])).values(),
  ];
}

function run(start: Start, input: string, values: string[]): ScriptResult {
  let [stdout, stderr] = ["", ""];
  const process = new Process({
    input,
    output: (text) => void (stdout += text),
    errors: (text) => void (stderr += text),
  });
  process.env = environment();
  const files = fileLocations(process.env.CLAUDE_PROJECT_DIR ?? event.projectDir);
  process.argv.push(files.f0?.filename ?? "", ...values);
  process.install();

  loop.reset();
  promises.reset();
  const uncaught = process.uncaught.bind(process);
  const onunhandledrejection = ({ reason }: { reason: unknown }): void => {
    if (process.listenerCount("unhandledRejection") > 0) caught(reason);
    if (!process.emit("unhandledRejection", reason)) uncaught(reason);
  };
  Object.assign(globalThis, { onunhandledrejection });
  const steps = [
    () => void start(require, { files, caught }).catch(uncaught),
    () => void process.emit("beforeExit", process.exitCode ?? 0),
    () => {
      // Node would exit with 0 here, and the call would run unchecked.
      if (promises.isUnfinished())
        end(new Failure("the script waits for a promise that never settles"));
      process.exit();
    },
  ];
  for (const step of steps) {
    loop.nextTick(step);
    loop.run(uncaught);
  }
  return { code: takeExitCode() ?? 1, stdout, stderr };
}

function fileLocations(project: string): Bridge["files"] {
  const files: Bridge["files"] = {};
  for (const [position, place] of recipe.files.entries()) {
    const filename = place.replace(/^(\{project\}|~)/, (start) =>
      start === "~" ? event.homeDir : project,
    );
    const dirname = filename.slice(0, filename.lastIndexOf("/"));
    resolved.add(filename).add(dirname);
    files[`f${position}`] = {
      filename,
      dirname,
      main: position === 0,
      get url(): string {
        return pathToFileURL(filename).href;
      },
    };
  }
  return files;
}

function environment(): Record<string, string> {
  const { env, ...named } = event.settings;
  const given = Object.entries({ ...(env as object), ...named }).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  const always = { HOME: event.homeDir, PWD: event.cwd, CLAUDE_PROJECT_DIR: event.projectDir };
  return { ...always, ...(Object.fromEntries(given) as Record<string, string>) };
}
