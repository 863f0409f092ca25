import { execSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";

import { approve, ask, deny, FileError, GitError, HttpError, pass, UNKNOWN } from "hookwall-sdk";

const DAY_MS = 86_400_000;
const { random } = Math;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const tell = (...words) => ask(words.join(" "));

function passing(work) {
  try {
    work();
  } catch {
    // The call must fail even though the plugin catches the error.
  }
  return pass();
}

const show = (...words) => tell(...words.map((word) => word ?? "-"));
const flow = ({ shown, sent, copies }) => [shown, sent, ...copies];

function orKind(work) {
  try {
    return work();
  } catch (error) {
    if (error instanceof FileError || error instanceof GitError) return error.kind;
    throw error;
  }
}

/** The verbs of `facts.rs`. */
const facts = {
  ended: (_, { toolFailed, exitCode }) => show(toolFailed, exitCode),
  try: (_, { state }) =>
    show(
      state.trySet("tried", "é", { ttlMs: 600_000 }),
      state.tryGetText("tried"),
      state.tryGet("no"),
    ),
  modified: (path, { files }) => show(orKind(() => files.modifiedMs(path))),
  status: (paths, { git }) =>
    show(...paths.split(" ").map((path) => orKind(() => git.status(path)))),
  repository(path, { git }) {
    const { root, branch, defaultBranch } = git.repository(path);
    const changes = git.changes(path).map(({ path, status }) => `${path}:${status}`);
    const added = git.stagedDiff(path).trimEnd().split("\n").at(-1);
    return show(root, branch, defaultBranch, ...changes.sort(), ...git.staged(path), added);
  },
  commits: (branch, { git }) =>
    show(
      git.uniqueCommits(".", [branch]),
      git.uniqueCommits(".", [branch], { kept: "HEAD~" }),
      git.unpushedCommits("."),
    ),
  secrets: (text, { secrets }) =>
    show(
      ...secrets.find(text).map(({ start, end, name }) => `${name}=${text.slice(start, end)}`),
      secrets.variables().includes("DEPLOY_TOKEN"),
      ...[".env", "absent"].map((path) => orKind(() => secrets.inspect(path))),
      ...["key", "absent"].map((word) => secrets.inspectLines(".env", [word])),
    ),
  analyze(_, { shell }) {
    const { runs, files, queries, secrets, gaps, forkBomb } = shell.analyze();
    return show(
      ...runs.flatMap((run) => [run.program, ...run.args, run.cwd, run.remote, run.script]),
      ...files.flatMap((file) => [
        ...[
          file.action,
          file.path.replace(UNKNOWN, "?"),
          file.ifUnset,
          file.recursive,
          file.remote,
        ],
        ...[file.text, file.mode, file.source, ...flow(file.flow), file.afterRuns],
        ...[...file.words, file.script],
      ]),
      ...queries.flatMap((query) => [query.language, query.text, query.database]),
      ...secrets.flatMap((secret) => [secret.kind, secret.name, ...flow(secret.flow)]),
      ...gaps,
      forkBomb,
    );
  },
  matches(_, { shell, settings }) {
    const patterns = settings.word.split("\n");
    return show(
      ...shell
        .analyze()
        .runs.slice(1)
        .map((run, at) => run.matches(patterns[at])),
    );
  },
};

function edit(event, path) {
  const texts = ["textBefore", "textAfter"].map((text) => orKind(() => event.files[text](path)));
  return show(event.writeKind(path), event.oldText(path), ...texts);
}

const verbs = {
  ...facts,
  pass,
  deny,
  ask,
  approve,
  granted: (text, event) => tell(event.isGranted(text)),
  setting: (_, event) => tell(event.settings.word),
  describe: (
    _,
    { kind, sessionId, cwd, projectDir, homeDir, timeMs, toolKind, commands: [first] },
  ) =>
    tell(kind, sessionId, cwd, projectDir, homeDir, timeMs, toolKind, `${first.line}@${first.cwd}`),
  agent: (_, { agent, toolName, toolInput, raw, callId }) =>
    tell(agent, toolName, toolInput.command, raw.includes("tool_input"), callId ?? "-"),
  command: (text, event) => passing(() => event.setCommand(text)),
  input: (text, event) => passing(() => event.setInput({ command: text })),
  output: (_, event) => passing(() => event.setOutput(event.toolOutput.toUpperCase())),
  state(_, { state }) {
    state.set("kept", "new", { ttlMs: 600_000 });
    state.set("gone", new Uint8Array([1]));
    state.delete("gone");
    return tell(
      state.getText("old"),
      state.getText("kept"),
      state.get("gone") ?? "-",
      state.increment("n", 5),
    );
  },
  files(text, { files }) {
    const path = `${text}/b/../a.txt`;
    try {
      const { kind, size } = files.stat(path);
      const content = files.readText(path).slice(0, -1);
      return tell(
        files.resolve(path),
        kind,
        size,
        files.entries(text),
        content,
        files.read(path, 3, 1),
      );
    } catch (error) {
      return tell(error instanceof FileError && error.kind.replace("-", " "));
    }
  },
  send(text, event) {
    try {
      const response = event.send("PUT", text, { headers: { "x-own": "1" }, body: "bödy" });
      return tell(response.status, response.headers[0].join("="), response.json().n);
    } catch (error) {
      return tell(error instanceof HttpError && error.kind);
    }
  },
  throw() {
    throw new RangeError("it broke"); // The place of the error.
  },
  loop() {
    for (;;);
  },
  hoard() {
    const hoard = [];
    return passing(() => {
      for (;;) hoard.push(new ArrayBuffer(16 << 20));
    });
  },

  random: () =>
    tell(
      random(),
      crypto.randomUUID(),
      randomBytes(8).toString("hex"),
      crypto.getRandomValues(new Uint32Array(2)),
    ),
  nothing() {},
  truth: () => true,
  never: () => new Promise(() => {}),
  async later() {
    const [word] = await Promise.all([sleep(5).then(() => "later"), sleep(1)]);
    return ask(word);
  },
  reject() {
    Promise.reject(new Error("it broke later"));
    return pass();
  },
  exit: () => passing(() => process.exit(0)),
  recurse: () =>
    passing(function deeper() {
      deeper();
    }),
  print: (text) => passing(() => console.log(text)),
  async sleep() {
    const start = Date.now();
    await sleep(365 * DAY_MS);
    return tell((new Date() - start) / DAY_MS, "days");
  },
  open: () => passing(() => readFileSync("/etc/hostname")),
  spawn: () => passing(() => execSync("true")),
};

export default function probe(event) {
  if (event.prompt !== null) {
    event.log("logged");
    event.warn("warned");
    event.inform(event.prompt);
    return pass();
  }
  if (event.settings.word === "edit") return edit(event, event.writes[0]);
  if (event.commands.length === 0) {
    const searches = event.searches.flatMap(({ root, glob }) => [root, glob]);
    const writes = event.writes.flatMap((path) => [path, event.newText(path)]);
    return tell(event.toolKind, ...event.reads, ...searches, ...writes, ...event.urls);
  }
  const [verb, ...rest] = event.commands[0].line.split(" ");
  return verbs[verb](rest.join(" "), event);
}
