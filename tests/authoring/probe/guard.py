# /// script
# dependencies = ["pyyaml==6.0.2"]
# ///
import asyncio
import contextlib
import random
import secrets
import subprocess
import sys
import time
import uuid
from pathlib import Path

import yaml
from hookwall_sdk import UNKNOWN, GitError, HttpError, Verdict, plugin

DAY = 86_400
GENERATOR = random.Random()


def tell(*words):
    return Verdict.ask(" ".join(str(w).lower() if isinstance(w, bool) else str(w) for w in words))


def passing(work):
    with contextlib.suppress(BaseException):
        work()
    return Verdict.PASS


async def later():
    word, _ = await asyncio.gather(asyncio.sleep(5, yaml.safe_load("[later]")[0]), asyncio.sleep(1))
    return Verdict.ask(word)


async def reject():
    await asyncio.sleep(1)
    raise ValueError("it broke later")


async def never():
    await asyncio.Event().wait()


def deeper():
    return list(map(lambda _: deeper(), [0]))  # noqa: C417


def show(*words):
    return tell(*("-" if word is None else word for word in words))


def or_kind(work, path):
    try:
        return work(path)
    except GitError as error:
        return error.kind
    except FileNotFoundError:
        return "not-found"


def analysis(found):
    def flow(flow):
        return flow.shown, flow.sent, *flow.copies

    for run in found.runs:
        yield from (run.program, *run.args, run.cwd, run.remote, run.script)
    for file in found.files:
        yield from (file.action, file.path.replace(UNKNOWN, "?"), file.if_unset, file.recursive)
        yield from (file.remote, file.text, file.mode, file.source, *flow(file.flow))
        yield from (file.after_runs, *file.words, file.script)
    for query in found.queries:
        yield from (query.language, query.text, query.database)
    for secret in found.secrets:
        yield from (secret.kind, secret.name, *flow(secret.flow))
    yield from (*found.gaps, found.fork_bomb)


def facts(event, verb, text):
    """The verbs of `facts.rs`."""
    state, git = event.state, event.git
    match verb:
        case "ended":
            return show(event.tool_failed, event.exit_code)
        case "try":
            is_set = state.try_set("tried", "é", ttl_ms=600_000)
            return show(is_set, state.try_get("tried").decode(), state.try_get("no"))
        case "modified":
            return show(or_kind(event.files.modified_ms, text))
        case "status":
            return show(*(or_kind(git.status, Path(path)) for path in text.split()))
        case "repository":
            found = git.repository(text)
            changes = sorted(f"{change.path}:{change.status}" for change in git.changes(text))
            staged = *git.staged(text), git.staged_diff(text).splitlines()[-1]
            return show(found.root, found.branch, found.default_branch, *changes, *staged)
        case "commits":
            unique = (git.unique_commits(".", [text], kept=kept) for kept in (None, "HEAD~"))
            return show(*unique, git.unpushed_commits("."))
        case "secrets":
            return show(
                *(f"{it.name}={text[it.start : it.end]}" for it in event.secrets.find(text)),
                "DEPLOY_TOKEN" in event.secrets.variables(),
                *(or_kind(event.secrets.inspect, path) for path in (".env", "absent")),
                *(event.secrets.inspect_lines(".env", [word]) for word in ("key", "absent")),
            )
        case "analyze":
            return show(*analysis(event.shell.analyze()))
        case "matches":
            pairs = zip(event.shell.analyze().runs[1:], event.settings["word"].split("\n"))
            return show(*(run.matches(pattern) for run, pattern in pairs))
    return Verdict.PASS


@plugin
def probe(event):
    if event.prompt is not None:
        event.log("logged")
        event.warn("warned")
        event.inform(event.prompt)
        return Verdict.PASS
    if event.settings.get("word") == "edit":
        path = event.writes[0]
        texts = (or_kind(text, path) for text in (event.files.text_before, event.files.text_after))
        return show(event.write_kind(path), event.old_text(path), *texts)
    if not event.commands:
        searches = [word for search in event.searches for word in (search.root, search.glob)]
        writes = [word for path in event.writes for word in (path, event.new_text(path))]
        return tell(event.tool_kind, *event.reads, *searches, *writes, *event.urls)

    command, state, files = event.commands[0], event.state, event.files
    verb, _, text = command.line.partition(" ")
    match verb:
        case "deny" | "ask" | "approve":
            return getattr(Verdict, verb)(text)
        case "granted":
            return tell(event.is_granted(text))
        case "setting":
            return tell(event.settings["word"])
        case "describe":
            places = (event.session_id, event.cwd, event.project_dir, event.home_dir)
            return tell(
                event.kind, *places, event.time_ms, event.tool_kind, f"{verb}@{command.cwd}"
            )
        case "agent":
            line, is_raw = event.tool_input["command"], "tool_input" in event.raw
            return tell(event.agent, event.tool_name, line, is_raw, event.call_id or "-")
        case "command":
            event.set_command(text)
        case "input":
            event.set_input({"command": text})
        case "output":
            event.set_output(event.tool_output.upper())
        case "state":
            state.set("kept", "new", ttl_ms=600_000)
            state.set("gone", b"x")
            state.delete("gone")
            values = ((state.get(key) or b"-").decode() for key in ("old", "kept", "gone"))
            return tell(*values, state.increment("n", 5))
        case "files":
            path = Path(text, "b/../a.txt")
            try:
                about = files.stat(path)
            except FileNotFoundError:
                return tell("not found")
            names, content = ",".join(files.entries(text)), files.read_text(path)[:-1]
            byte = files.read(path, 3, 1)[0]
            return tell(files.resolve(path), about.kind, about.size, names, content, byte)
        case "send":
            try:
                response = event.send("PUT", text, headers={"x-own": "1"}, body="bödy")
            except HttpError as error:
                return tell(error.kind)
            return tell(response.status, "=".join(response.headers[0]), response.json()["n"])
        case "throw":
            raise ValueError("it broke")  # The place of the error.
        case "loop":
            while True:
                pass
        case "hoard":
            return passing(lambda: [bytes(16 << 20) for _ in range(1000)])

        case "random":
            return tell(random.random(), GENERATOR.random(), uuid.uuid4(), secrets.token_hex())
        case "nothing":
            return None
        case "truth":
            return True
        case "never" | "later" | "reject":
            return globals()[verb]()
        case "exit":
            sys.exit(0)
        case "recurse":
            sys.setrecursionlimit(10**8)
            return passing(deeper)
        case "print":
            print(text)
        case "sleep":
            start = time.time()
            time.sleep(365 * DAY)
            return tell(round((time.time() - start) / DAY), "days")
        case "open":
            return passing(Path("/etc/hostname").read_text)
        case "spawn":
            return passing(lambda: subprocess.run(["true"], check=True))
        case _:
            return facts(event, verb, text)
    return Verdict.PASS
