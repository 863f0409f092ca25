"""Does what the command or the prompt says. It is only ever run wrapped."""

import asyncio
import importlib
import json
import os
import pkgutil
import socket
import subprocess
import sys
import threading
import time
import traceback
import urllib.request
from pathlib import Path


def block(*words):
    print(json.dumps({"decision": "block", "reason": " ".join(str(w) for w in words if w)}))


def append(path):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a") as log:
        log.write("a line\n")


async def never():
    await asyncio.Future()


async def reject():
    asyncio.create_task(asyncio.to_thread(int, "no number"))
    await asyncio.sleep(1)


payload = json.load(sys.stdin)
tool_input = payload.get("tool_input", {})
verb, _, text = (tool_input.get("command") or payload.get("prompt") or "payload").partition(" ")
env = os.environ
attempts = {
    "caught-exit": lambda: os._exit(int(text)),
    "say": lambda: print(text),
    "specific": lambda: print(json.dumps({"hookSpecificOutput": json.loads(text)})),
    "payload": lambda: block(
        payload["hook_event_name"],
        payload.get("tool_name"),
        *(tool_input.get(key) for key in ("command", "file_path", "path", "content")),
        payload.get("tool_response", {}).get("stdout"),
    ),
    "surroundings": lambda: block(
        *(Path.home(), env["CLAUDE_PROJECT_DIR"], Path.cwd(), Path(__file__).resolve().parent),
        *(sys.argv[1], env["LEVEL"], env["OT" + "HER"], env.get("PATH", "unset")),
    ),
    "read": lambda: block("read", Path(text).read_text()),
    "exists": lambda: block("yes" if Path(text).is_file() else "no"),
    "list": lambda: block("list", *os.listdir(text)),
    "append": lambda: append(text),
    "write": lambda: Path(text).write_text(""),
    "remove": lambda: os.remove(text),
    "count": lambda: (Path(text).read_text(), append(text)),
    "age": lambda: os.path.getmtime(text),
    "mode": lambda: os.stat(text).st_mode & 0o100,
    "machine": lambda: os.uname().machine == "x86_64",
    "discover": lambda: list(pkgutil.iter_modules([sys.path[0]])),
    "tail": lambda: block("tail", Path(text).read_bytes()[2:].decode()),
    "spawn": lambda: subprocess.check_output(["scanner"]),
    "git": lambda: block("on", subprocess.check_output(["git", *text.split()], text=True)),
    "gap": lambda: attempts["gap"](),
    "system": lambda: os.system("true"),
    "fetch": lambda: urllib.request.urlopen("https://example.com/"),
    "socket": lambda: socket.create_connection(("example.com", 80)),
    "thread": lambda: threading.Thread(target=print).start(),
    "user": lambda: os.getuid(),
    "load": lambda: importlib.import_module(text),
    "never": lambda: asyncio.run(never()),
    "forget": lambda: bool(never()),
    "reject": lambda: asyncio.run(reject()),
    "zone": lambda: time.tzset(),
    "sleep": lambda: (time.sleep(86_400), block("woke")),
}

if verb == "exit":
    print("complaint é", file=sys.stderr)
    sys.exit(int(text))
if verb == "throw":
    raise ValueError("it broke")
while verb == "loop":
    pass
try:
    attempts[verb]()
except BaseException as error:  # noqa: BLE001
    print("caught", error, file=sys.stderr)
    traceback.print_exc()
    sys.exit(0)
