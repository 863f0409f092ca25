import { homedir } from "node:os";
import { resolve } from "node:path";

/** A path as a shell would read it now, since the working folder may change before it is used. */
export function absolute(path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, homedir));
}
