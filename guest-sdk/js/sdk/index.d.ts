/**
 * Write a hookwall plugin in JavaScript or TypeScript. This is a whole one:
 *
 * ```js
 * import { deny, pass } from "hookwall-sdk";
 *
 * export default function guard(event) {
 *   if (event.commands.some((command) => command.line.includes("--no-verify"))) {
 *     return deny("Fix what the git hooks report; do not skip them.");
 *   }
 *   return pass();
 * }
 * ```
 *
 * `hookwall build` makes a component of it. An exception is a failure, which before a tool
 * runs is a deny. So are returning no verdict and a promise that never settles.
 *
 * @module
 */

/** A plugin's answer. A reason should say what to do instead: the model reads it. */
export type Verdict =
  | { readonly kind: "pass" }
  | { readonly kind: "ask" | "deny" | "approve"; readonly reason: string };

/** A plugin's default export. */
export type Handler<Settings = Record<string, unknown>> = (
  event: Event<Settings>,
) => Verdict | Promise<Verdict>;

/** No objection: the agent's own permission flow goes on. */
export function pass(): Verdict;
/** Have a person decide. */
export function ask(reason: string): Verdict;
/** Stop the action. */
export function deny(reason: string): Verdict;
/** Skip the agent's permission prompt. Needs the `approve` grant. */
export function approve(reason: string): Verdict;

/** The kinds of hook event. More may be added. */
export type EventKind =
  | "pre-tool-use"
  | "permission-request"
  | "post-tool-use"
  | "prompt-submit"
  | "session-start"
  | "session-end"
  | "pre-compact"
  | "stop";

/** What a tool is for. More may come. */
export type ToolKind = "shell" | "read" | "search" | "write" | "fetch" | "mcp" | "other";

/** What a call would do to a file: replace all of it, edit a part, or delete it. More may come. */
export type WriteKind = "replace" | "edit" | "delete";

/** A key of `grants`. */
export type Grant =
  "inform" | "rewrite" | "approve" | "state" | "stat" | "read" | "git" | "secrets" | "http";

/** A shell command line, and the folder in which it would start. */
export interface Command {
  readonly line: string;
  readonly cwd: string;
}

/** A search through the content of the files under `root` that match `glob`. */
export interface Search {
  readonly root: string;
  readonly glob: string | null;
}

/**
 * The one event that this instance was created to judge.
 *
 * A plugin pays only for the fields that it reads. Its own rewrites do not show here.
 */
export interface Event<Settings = Record<string, unknown>> {
  /** Which hook event this is. */
  readonly kind: EventKind;
  /** The agent's name, such as `claude-code` or `codex`, or an embedding host's own. */
  readonly agent: string;
  /** An id that is the same for all events of one conversation. */
  readonly sessionId: string;
  /** The agent's working folder. */
  readonly cwd: string;
  /** The folder of the project. */
  readonly projectDir: string;
  /** The user's home folder. */
  readonly homeDir: string;
  /** Milliseconds since 1970 when the event arrived. It does not advance. */
  readonly timeMs: number;
  /** What the user wrote, at `prompt-submit`. */
  readonly prompt: string | null;
  /** The agent's whole payload, as JSON. */
  readonly raw: string;

  /** An id that is the same before and after one tool call, if the agent supplies one. */
  readonly callId: string | null;
  /** The agent's own name for the tool. */
  readonly toolName: string | null;
  /** What the tool is for. */
  readonly toolKind: ToolKind | null;
  /** The tool's arguments, in the agent's own shape. */
  readonly toolInput: Readonly<Record<string, unknown>> | null;
  /** What the tool returned, as the text that the model would read. */
  readonly toolOutput: string | null;
  /** After a tool: whether it failed, if the agent says. */
  readonly toolFailed: boolean | null;
  /** After a command: its exit code, if the agent gives one. */
  readonly exitCode: number | null;

  /** What the call would run. A command's files are not listed as reads or writes. */
  readonly commands: readonly Command[];
  /** Absolute paths that the call would read, and the targets of links among them. */
  readonly reads: readonly string[];
  /** The searches that the call would make. Links are treated as for `reads`. */
  readonly searches: readonly Search[];
  /** Absolute paths that the call would create, change or delete, and the targets of links. */
  readonly writes: readonly string[];
  /** The addresses that the call would fetch. */
  readonly urls: readonly string[];
  /** The text that the call would put into one of its `writes`. */
  newText(path: string): string | null;
  /**
   * The text that an edit or a patch would take out of one of its `writes`.
   * {@link Files.textBefore} and {@link Files.textAfter} give the whole file.
   */
  oldText(path: string): string | null;
  /** What the call would do to one of its `writes`, if it shows that. */
  writeKind(path: string): WriteKind | null;
  /** What the call's commands would do. */
  readonly shell: Shell;

  /** This plugin's `settings` table from the operator's configuration. Nothing checks its type. */
  readonly settings: Settings;
  /** Whether the plugin has anything under this key of `grants`. */
  isGranted(grant: Grant): boolean;
  /** Adds a line to the audit record, as `console.log` does. It never reaches the agent. */
  log(message: string): void;
  /** Shows the user a line without stopping anything. */
  warn(message: string): void;

  /** Adds text to the model's context. Needs the `inform` grant. */
  inform(text: string): void;
  /** Replaces the line of a call that runs exactly one command. Needs `rewrite`. */
  setCommand(line: string): void;
  /** Replaces the tool's arguments, in the agent's own shape. Needs `rewrite`. */
  setInput(input: Readonly<Record<string, unknown>>): void;
  /** Replaces the text that the model reads after the tool ran. Needs `rewrite`. */
  setOutput(text: string): void;

  /** Needs the `state` grant. */
  readonly state: State;
  /** Needs the `stat` or the `read` grant. */
  readonly files: Files;
  /** Needs the `git` grant. */
  readonly git: Git;
  /** Needs the `secrets` grant. */
  readonly secrets: Secrets;
  /**
   * Sends a request, and waits for the response until the plugin's deadline.
   *
   * An origin outside the `http` grant fails the call. No response is an {@link HttpError}.
   */
  send(method: string, url: string, options?: RequestOptions): Response;
}

/**
 * This plugin's own values, which outlive the call and which no other plugin sees.
 *
 * Each operation is atomic, also between processes, and stays even if the call then fails.
 * A key has up to 1 KiB.
 */
export interface State {
  /** The value, unless there is none or it has expired. */
  get(key: string): Uint8Array | null;
  /** Like `get`, but decoded as UTF-8. A counter reads as its decimal digits. */
  getText(key: string): string | null;
  /** Stores `value`. It expires after `ttlMs`, or never if that is left out. */
  set(key: string, value: Uint8Array | string, options?: { ttlMs?: number }): void;
  /**
   * Like `get`, for a value that the plugin can do without. A store that is damaged or cannot be
   * reached gives `null`, and does not fail the call.
   */
  tryGet(key: string): Uint8Array | null;
  /** Like `tryGet`, but decoded as UTF-8. */
  tryGetText(key: string): string | null;
  /** Like `set`. A store that is damaged, full or cannot be reached gives `false`. */
  trySet(key: string, value: Uint8Array | string, options?: { ttlMs?: number }): boolean;
  /** Deletes the value. */
  delete(key: string): void;
  /** Adds 1, or `by`, to a counter and returns the sum. `ttlMs` counts from its creation. */
  increment(key: string, by?: number, options?: { ttlMs?: number }): number;
}

/**
 * A read-only view of files. Relative paths start from {@link Event.cwd}.
 *
 * A path outside the grant fails the call, so that a guard cannot mistake "may not look" for
 * "nothing there". Within it, an error is a {@link FileError}.
 */
export interface Files {
  /** The path with its symbolic links followed as far as it exists. Needs `stat`. */
  resolve(path: string): string;
  /** What is at `path`, after links are followed. Needs `stat`. */
  stat(path: string): Metadata;
  /** The names in a folder, sorted. Needs `stat`. */
  entries(path: string): string[];
  /** Up to `limit` bytes of a regular file, from `offset`. Needs `read`. */
  read(path: string, offset?: number, limit?: number): Uint8Array;
  /** A whole file, without its byte-order mark. What is not UTF-8 becomes U+FFFD. */
  readText(path: string): string;
  /** When it was last changed, in milliseconds since 1970. Needs `stat`. */
  modifiedMs(path: string): number;
  /**
   * The whole text of a file before the call. Needs `read`.
   *
   * It is `not-found` if the call creates the file, and `unreadable` once the call has changed it.
   */
  textBefore(path: string): string;
  /**
   * The whole text of a file as the call leaves it. Needs `read`.
   *
   * It is `not-found` if the call deletes the file, and `unreadable` if the call does not show the
   * change or does not fit the file.
   */
  textAfter(path: string): string;
}

/** What a path leads to. */
export interface Metadata {
  readonly kind: "file" | "folder" | "other";
  /** In bytes. */
  readonly size: number;
}

/** Why an operation on a granted path failed. */
export class FileError extends Error {
  constructor(kind: FileError["kind"], path: string);
  readonly kind: "not-found" | "wrong-kind" | "unreadable";
  readonly path: string;
}

/**
 * Questions about the innermost repository that holds a path. An error is a {@link GitError}.
 *
 * Relative paths start from {@link Event.cwd}. A path outside the project and that folder also
 * needs the `stat` grant, or `read` for a diff.
 */
export interface Git {
  /** The working tree and its branches. */
  repository(path: string): Repository;
  /**
   * A staged change counts as modified. A folder is modified if a tracked file in it is, and
   * otherwise untracked if it holds such a file.
   */
  status(path: string): FileStatus;
  /** All at or under `path` that differs from the index, or is not in it. */
  changes(path: string): Change[];
  /** The files at or under `path` that differ between HEAD and the index. */
  staged(path: string): string[];
  /** The same as a unified diff. */
  stagedDiff(path: string): string;
  /**
   * How many commits, up to 1,000, only these `branches` have: no other branch, tag or remote
   * branch, and not the revision `kept`. `HEAD` stands for the present branch.
   */
  uniqueCommits(
    path: string,
    branches: readonly string[],
    options?: { kept?: string | null },
  ): number;
  /** How many commits, up to 1,000, are on a branch or in the stash and on no remote branch. */
  unpushedCommits(path: string): number;
}

/** A working tree and its branches. */
export interface Repository {
  /** The top folder of the working tree. */
  readonly root: string;
  /** `null` if HEAD is detached. */
  readonly branch: string | null;
  /** The branch that `origin/HEAD` names, or else `main`, `master` or `trunk` if there is one. */
  readonly defaultBranch: string | null;
}

/** What git knows of a file. */
export type FileStatus = "committed" | "modified" | "deleted" | "untracked" | "ignored";

/** A file or folder that differs from the index. */
export interface Change {
  /** An absolute path. An untracked or ignored folder stands for all that is in it. */
  readonly path: string;
  readonly status: FileStatus;
}

/** Why git has no answer. No kind means that nothing would be lost. */
export class GitError extends Error {
  constructor(kind: GitError["kind"], path: string);
  readonly kind: "no-repository" | "not-found" | "unreadable" | "too-large";
  readonly path: string;
}

/**
 * Finds the values of the project's environment files and of secret variables. It never gives them
 * out.
 */
export interface Secrets {
  /** Each secret in `text`, in order and without overlap. */
  find(text: string): Occurrence[];
  /** The names of the secret variables that the agent's commands inherit. */
  variables(): string[];
  /** Whether a file holds a secret. Also needs `stat`. An error is a {@link FileError}. */
  inspect(path: string): FileContent;
  /**
   * The same for only those lines of an environment file that have one of `words`, in any case.
   * Also needs `read`.
   */
  inspectLines(path: string, words: readonly string[]): FileContent;
}

/** A secret in a text: `text.slice(start, end)`. */
export interface Occurrence {
  readonly start: number;
  readonly end: number;
  /** The variable whose value it is. */
  readonly name: string;
}

/**
 * A file is `secret` if it holds a known value or a private key, or assigns a secret as an
 * environment file does. It is `harmless` if it holds only certificates, or only variables that are
 * plainly not secret.
 */
export type FileContent = "secret" | "harmless" | "unknown";

/** The shell analysis. It executes nothing, and needs no grant. */
export interface Shell {
  /** Follows every command line of the call, and the scripts that the plugin may `read`. */
  analyze(): Analysis;
}

/** Stands for text that only running the line would show, such as most programs' output. */
export const UNKNOWN: string;

/** What a call's command lines would do, in order. */
export interface Analysis {
  /** Each program. A wrapper such as `sudo` is followed by what it wraps. */
  readonly runs: readonly Run[];
  /** Each use of a path. */
  readonly files: readonly FileUse[];
  /** Each text that a database would execute. */
  readonly queries: readonly Query[];
  /** Each source of secrets other than a file, and where its text goes. */
  readonly secrets: readonly SecretUse[];
  /** Why these lists may lack something. A guard should not pass a line that has a gap. */
  readonly gaps: readonly Gap[];
  /** Whether processes would multiply without end. */
  readonly forkBomb: boolean;
}

/** One program and its arguments, with quotes, variables and braces resolved. */
export interface Run {
  /** Its name, without its folder. */
  readonly program: string;
  /** What follows the name. Globs are left as they are. */
  readonly args: readonly string[];
  /** The folder in which it starts. It may hold {@link UNKNOWN}. */
  readonly cwd: string;
  /** Whether it runs on another machine or in a container. */
  readonly remote: boolean;
  /** Whether it runs only if what comes before it has succeeded, as after `&&`. */
  readonly chained: boolean;
  /** Whether it runs only if what comes before it has failed, as after `||`. */
  readonly fallback: boolean;
  /** The names of the first 16 variables that are set just for it, as in `NAME=VALUE PROGRAM`. */
  readonly variables: readonly string[];
  /** The script, makefile or package that it comes from, if the line itself does not have it. */
  readonly script: string | null;
  /**
   * Whether this is a command that `pattern` describes, such as `git push -f|--force !-n`.
   *
   * | Word | Matches |
   * | --- | --- |
   * | the first | the program |
   * | `push` | the next operand. Options, and what may be their values, can come between |
   * | `**` | any number of operands |
   * | `-f`, `--force` | that option anywhere, also in `-fd` or `--force=yes` |
   * | `!word` | the lack of that option or operand |
   *
   * Each word can list choices with `|`, and hold `*`, `?` and `[…]`. Arguments beyond those that
   * the pattern names are allowed.
   */
  matches(pattern: string): boolean;
}

/** Something done to a path. */
export interface FileUse {
  readonly action: Action;
  /**
   * It starts with `/` or {@link UNKNOWN}, and has no `.` or `..`. Links are not followed. It may
   * be a glob.
   */
  readonly path: string;
  /** What `path` becomes if the variables that the line never sets are empty. */
  readonly ifUnset: string | null;
  /**
   * Whether all that lies under `path` is included. For a write, whether a whole folder may arrive
   * there, as a copy, a link, a clone or an unpacked archive.
   */
  readonly recursive: boolean;
  /** Whether it is on another machine or in a container, whose home goes by this one's name. */
  readonly remote: boolean;
  /** What a redirection, `tee`, a copy or a download writes there. It may hold {@link UNKNOWN}. */
  readonly text: string | null;
  /** For a write, what becomes of the file's present content. */
  readonly mode: WriteMode;
  /**
   * For a copy, a move or an archive, the path that the content comes from. A mirror such as
   * `rsync --delete` deletes only what is missing there.
   */
  readonly source: string | null;
  /** For a read or a move, where the content goes. */
  readonly flow: Flow;
  /**
   * How many of the `runs` have started by then. A redirection comes before its command, and an
   * operand after it.
   */
  readonly afterRuns: number;
  /** For a search, each line that it can print has one of these. Empty if it can print any. */
  readonly words: readonly string[];
  /** The script, makefile or package that it comes from, if the line itself does not have it. */
  readonly script: string | null;
}

/**
 * What can be done to a path. A `load` uses the content without showing it, as `ssh -i` does. A
 * `mention` is an argument of a program that the analysis does not know, or an action that is newer
 * than this SDK.
 */
export type Action = "read" | "load" | "write" | "delete" | "move" | "chmod" | "mention";

/**
 * What a write does to a file that exists: `replace` as with `>`, `keep` as with `>>`, or else
 * `edit`, as with `sed -i`.
 */
export type WriteMode = "replace" | "keep" | "edit";

/** Where some text goes. If it goes nowhere, it is only counted, tested or used. */
export interface Flow {
  /** Whether it may be in the command's output. */
  readonly shown: boolean;
  /** Whether it is sent to another machine. */
  readonly sent: boolean;
  /** The files on this machine into which it is copied. */
  readonly copies: readonly string[];
}

/** Something that yields a secret. */
export interface SecretUse {
  /**
   * An inherited `variable` that is named like a secret, the whole `environment`, or else a
   * `command` whose job is to print a credential.
   */
  readonly kind: "variable" | "environment" | "command";
  /** The variable or the program. For the environment, the pattern by which `grep` narrows it. */
  readonly name: string;
  readonly flow: Flow;
}

/** Text for a database, from a client's arguments or its input. */
export interface Query {
  /** A language that is newer than this SDK counts as `sql`. */
  readonly language: "redis" | "mongo" | "sql";
  /** One statement or several. */
  readonly text: string;
  /**
   * The file of an embedded database, such as SQLite's, or the name of one that `psql` opens on its
   * own machine.
   */
  readonly database: string | null;
}

/**
 * Why code that would run could not be followed. It nests or expands beyond a `limit`, is over a
 * `length`, is `generated` or `downloaded`, or else has a `syntax` that cannot be read.
 */
export type Gap = "limit" | "length" | "generated" | "downloaded" | "syntax";

/** What goes with a request. */
export interface RequestOptions {
  /** The host adds those of the operator's configuration. */
  headers?: Readonly<Record<string, string>>;
  body?: Uint8Array | string;
}

/** A server's answer, whatever its status. A redirect is not followed. */
export interface Response {
  readonly status: number;
  /** Names, in lower case, and values. */
  readonly headers: readonly (readonly [string, string])[];
  readonly body: Uint8Array;
  /** The body, read as UTF-8. */
  text(): string;
  /** The body, read as JSON. */
  json(): unknown;
}

/** Why a request to a granted origin got no response. */
export class HttpError extends Error {
  constructor(kind: HttpError["kind"], message: string);
  readonly kind: "invalid-request" | "connection" | "too-large" | "other";
}
