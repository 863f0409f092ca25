import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** What a program that has `Hookwall` prints. It fails unless it ends by itself, and in silence. */
export async function run(source, env) {
  const args = ["--input-type=module", "-e", `import { Hookwall } from "hookwall"; ${source}`];
  const options = { cwd: new URL(".", import.meta.url), env, timeout: 20_000 };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, options);
  if (stderr) throw new Error(stderr);
  return stdout.trim();
}
