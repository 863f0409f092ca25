"""`subprocess.Popen`. The host answers read-only `git` questions, and any other fails the call."""

import io
import os
import re
import shlex
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from hookwall_sdk import _wit

from . import call, files

ATTEMPT = "start a process"
# A line of shell is served only if it is one command of plain words.
PLAIN_LINE = re.compile(r"([\w\s./=:@,+'\"-]+?)(\s+2>\s*/dev/null)?\s*")
PIPE = -1


def adapt(subprocess: ModuleType) -> None:
    subprocess.Popen.__init__ = _start
    subprocess.Popen.communicate = _communicate


def _words(command: str | Sequence[str | os.PathLike[str]], shell: bool) -> list[str]:
    if not isinstance(command, str):
        return [] if shell else [os.fspath(word) for word in command]
    line = PLAIN_LINE.fullmatch(command) if shell and "\n" not in command else None
    return shlex.split(line[1]) if line else []


def _start(self: Any, args: Any, *positional: object, **options: Any) -> None:
    words = _words(args, options.get("shell", False))
    # Variables such as `GIT_DIR` would change the answer.
    is_plain = not positional and options.get("env") is None and not options.get("executable")
    if words[:1] != ["git"] or not is_plain:
        call.refuse(ATTEMPT)
    answer = _wit.git.command(os.path.abspath(options.get("cwd") or "."), words[1:])
    if answer is None:
        call.refuse(f"run `{shlex.join(words)}`")

    is_text = any(options.get(key) for key in ("text", "universal_newlines", "encoding", "errors"))

    def pipe(name: str, text: str) -> io.StringIO | io.BytesIO | None:
        if options.get(name) != PIPE:
            return None
        return io.StringIO(text, None) if is_text else io.BytesIO(text.encode())

    if options.get("stdout") is None:
        files.descriptors[1].write(answer.stdout.encode())
    self.args, self.returncode, self.pid = args, answer.status, 2
    self.stdin, self.stderr = pipe("stdin", ""), pipe("stderr", "")
    self.stdout = pipe("stdout", answer.stdout)


def _communicate(self: Any, *_: object, **__: object) -> tuple[object, object]:
    return self.stdout and self.stdout.read(), self.stderr and self.stderr.read()
