// `child_process`. The host answers read-only `git` questions, and any other process fails the call.

import { Buffer } from "buffer";
import git from "hookwall:plugin/git@1.2.0";
import path from "path-browserify";

import { ensureRunning, refuse } from "../failure.ts";
import { plainWords } from "../plain_words.ts";
import { current } from "./process.ts";

interface Options {
  cwd?: string;
  encoding?: string;
  env?: unknown;
  shell?: unknown;
  stdio?: string | unknown[];
}

interface Finished {
  status: number;
  signal: null;
  stdout: string | Buffer | null;
  stderr: string | Buffer | null;
}

function run(words: string[], { cwd = ".", encoding, env, stdio }: Options = {}): Finished {
  ensureRunning();
  // Variables such as `GIT_DIR` would change the answer.
  if (words[0] !== "git" || (env && env !== current().env)) refuse("start a process");
  const answer = git.command(path.resolve(cwd), words.slice(1).map(String));
  if (!answer) return refuse(`run \`${words.join(" ")}\``);
  const stream = (number: number, text: string): Finished["stdout"] => {
    const target = Array.isArray(stdio) ? stdio[number] : stdio;
    if (target === "inherit" && number === 1) current().stdout.write(text);
    if ((target ?? "pipe") !== "pipe") return null;
    return encoding && encoding !== "buffer" ? text : Buffer.from(text);
  };
  const [stdout, stderr] = [stream(1, answer.stdout), stream(2, "")];
  return { status: answer.status, signal: null, stdout, stderr };
}

function spawnSync(file: string, second?: string[] | Options, third?: Options): Finished {
  const [values, options] = Array.isArray(second) ? [second, third] : [[], second ?? third];
  const words = [file, ...values];
  return run(options?.shell ? plainWords(words.join(" ")) : words, options);
}

function output(finished: Finished): Finished["stdout"] {
  if (finished.status !== 0) throw Object.assign(new Error("Command failed: git"), finished);
  return finished.stdout;
}

export const childProcess = {
  spawnSync,
  execFileSync: (...values: Parameters<typeof spawnSync>) => output(spawnSync(...values)),
  execSync: (line: string, options?: Options) => output(run(plainWords(line), options)),
};
