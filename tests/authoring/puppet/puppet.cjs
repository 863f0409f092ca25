// Does what the command or the prompt says. It is only ever run wrapped.

const { execSync, spawnSync } = require("child_process");
const fs = require("fs");
const net = require("node:net");
const os = require("os");
const path = require("path");
const readline = require("readline");
const { Worker } = require("worker_threads");

const block = (...words) =>
  console.log(JSON.stringify({ decision: "block", reason: words.filter(Boolean).join(" ") }));

function append(file) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.appendFileSync(file, "a line\n");
}

const payload = JSON.parse(fs.readFileSync(0, "utf8"));
const input = payload.tool_input ?? {};
const [verb, ...rest] = (input.command ?? payload.prompt ?? "payload").split(" ");
const text = rest.join(" ");
const { env } = process;
const attempts = {
  "caught-exit": () => process.exit(Number(text)),
  say: () => console.log(text),
  specific: () => console.log(JSON.stringify({ hookSpecificOutput: JSON.parse(text) })),
  payload: () =>
    block(
      payload.hook_event_name,
      payload.tool_name,
      input.command,
      input.file_path,
      input.path,
      input.content,
      payload.tool_response?.stdout,
    ),
  surroundings: () =>
    block(
      os.homedir(),
      env.CLAUDE_PROJECT_DIR,
      process.cwd(),
      __dirname,
      process.argv[2],
      env.LEVEL,
      env["OT" + "HER"],
      env.PATH ?? "unset",
    ),
  read: async () => block("read", await fs.promises.readFile(text, "utf8")),
  exists: () => block(fs.existsSync(text) ? "yes" : "no"),
  list: () => block("list", ...fs.readdirSync(text)),
  append: () => append(text),
  write: () => fs.writeFileSync(text, ""),
  remove: () => fs.unlinkSync(text),
  count: () => [fs.readFileSync(text), append(text)],
  age: () => fs.statSync(text).mtimeMs,
  mode: () => fs.statSync(text).mode & 0o100,
  machine: () => process.arch === "x64",
  discover: () => require("./" + verb),
  tail() {
    const [lines, input] = [[], fs.createReadStream(text, { start: 2 })];
    readline.createInterface({ input }).on("line", (line) => lines.push(line));
    input.on("end", () => block("tail", ...lines));
  },
  spawn: () => execSync("scanner"),
  git: () => block("on", execSync(`git ${text} 2>/dev/null`).toString()),
  gap: () => [].lacking(),
  system: () => spawnSync("true"),
  fetch: () => fetch("https://example.com/"),
  socket: () => net.connect(80, "example.com"),
  thread: () => new Worker(__filename),
  user: () => process.getuid(),
  load: () => require(text),
  never: () => new Promise(() => {}),
  forget: () => void attempts.never().then(block),
  reject: () => void Promise.reject(new Error("it broke")),
  zone: () => new Date().toLocaleString(undefined, { timeZone: "Asia/Tokyo" }),
  sleep: () => setTimeout(block, 86_400_000, "woke"),
};

async function main() {
  if (verb === "exit") {
    console.error("complaint é");
    process.exitCode = Number(text);
    return;
  }
  if (verb === "throw") throw new Error("it broke");
  while (verb === "loop");
  try {
    await attempts[verb]();
  } catch (error) {
    console.error("caught", error);
    process.exit(0);
  }
}

if (require.main === module) main();
