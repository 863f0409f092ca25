"""The shell analysis. Its JSON is that of the crate `hookwall-shell`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Literal, get_args

from . import _pattern, _wit

UNKNOWN = "\ufffd"
"""Stands for text that only running the line would show, such as most programs' output."""

# The last case of each also stands for any that is newer than this SDK.
Action = Literal["read", "load", "write", "delete", "move", "chmod", "mention"]
"""What can be done to a path. A `load` uses the content without showing it, as `ssh -i` does.
A `mention` is an argument of a program that the analysis does not know."""

WriteMode = Literal["replace", "keep", "edit"]
"""What a write does to a file that exists, as with `>`, `>>` and `sed -i`."""

SecretKind = Literal["variable", "environment", "command"]
"""An inherited variable that is named like a secret, a list of all variables, or a command whose
job is to print a credential."""

QueryLanguage = Literal["redis", "mongo", "sql"]
"""The language of a query."""

Gap = Literal["limit", "length", "generated", "downloaded", "syntax"]
"""Why code that would run could not be followed. It nests or expands beyond a `limit`, is over a
`length`, is `generated` or `downloaded`, or has a `syntax` that cannot be read."""


@dataclass(frozen=True)
class Run:
    """One program and its arguments, with quotes, variables and braces resolved."""

    program: str
    """Its name, without its folder."""
    args: list[str]
    """What follows the name. Globs are left as they are."""
    cwd: str
    """The folder in which it starts. It may hold `UNKNOWN`."""
    remote: bool
    """Whether it runs on another machine or in a container."""
    chained: bool
    """Whether it runs only if what comes before it has succeeded, as after `&&`."""
    fallback: bool
    """Whether it runs only if what comes before it has failed, as after `||`."""
    variables: list[str]
    """The names of the first 16 variables that are set just for it, as in `NAME=VALUE PROGRAM`."""
    script: str | None
    """The script, makefile or package that it comes from, if the line itself does not have it."""

    def matches(self, pattern: str) -> bool:
        """Whether this is a command that `pattern` describes, such as `git push -f|--force !-n`.

        | Word | Matches |
        | --- | --- |
        | the first | the program |
        | `push` | the next operand. Options, and what may be their values, can come between |
        | `**` | any number of operands |
        | `-f`, `--force` | that option anywhere, also in `-fd` or `--force=yes` |
        | `!word` | the lack of that option or operand |

        Each word can list choices with `|`, and hold `*`, `?` and `[…]`. Arguments beyond those
        that the pattern names are allowed.
        """
        return _pattern.matches(pattern, self.program, self.args)


@dataclass(frozen=True)
class Flow:
    """Where some text goes. If it goes nowhere, it is only counted, tested or used."""

    shown: bool
    """Whether it may be in the command's output."""
    sent: bool
    """Whether it is sent to another machine."""
    copies: list[str]
    """The files on this machine into which it is copied."""


@dataclass(frozen=True)
class FileUse:
    """Something done to a path."""

    action: Action
    path: str
    """It starts with `/` or `UNKNOWN`, and has no `.` or `..`. Links are not followed. It may be a
    glob."""
    if_unset: str | None
    """What `path` becomes if the variables that the line never sets are empty."""
    recursive: bool
    """Whether all that lies under `path` is included. For a write, whether a whole folder may
    arrive there, as a copy, a link, a clone or an unpacked archive."""
    remote: bool
    """Whether it is on another machine or in a container, whose home goes by this one's name."""
    text: str | None
    """What a redirection, `tee`, a copy or a download writes there. It may hold `UNKNOWN`."""
    mode: WriteMode
    """For a write, what becomes of the file's present content."""
    source: str | None
    """For a copy, a move or an archive, the path that the content comes from. A mirror such as
    `rsync --delete` deletes only what is missing there."""
    flow: Flow
    """For a read or a move, where the content goes."""
    after_runs: int
    """How many of the `runs` have started by then. A redirection comes before its command, and an
    operand after it."""
    words: list[str]
    """For a search, each line that it can print has one of these. Empty if it can print any."""
    script: str | None
    """The script, makefile or package that it comes from, if the line itself does not have it."""


@dataclass(frozen=True)
class Query:
    """Text for a database, from a client's arguments or its input."""

    language: QueryLanguage
    text: str
    """One statement or several."""
    database: str | None
    """The file of an embedded database, such as SQLite's, or the name of one that `psql` opens on
    its own machine."""


@dataclass(frozen=True)
class SecretUse:
    """Something that yields a secret."""

    kind: SecretKind
    name: str
    """The variable or the program. For the environment, the pattern by which `grep` narrows it."""
    flow: Flow


@dataclass(frozen=True)
class Analysis:
    """What a call's command lines would do, in order."""

    runs: list[Run]
    """Each program. A wrapper such as `sudo` is followed by what it wraps."""
    files: list[FileUse]
    """Each use of a path."""
    queries: list[Query]
    """Each text that a database would execute."""
    secrets: list[SecretUse]
    """Each source of secrets other than a file, and where its text goes."""
    gaps: list[Gap]
    """Why these lists may lack something. A guard should not pass a line that has a gap."""
    fork_bomb: bool
    """Whether processes would multiply without end."""


class Shell:
    """The shell analysis. It executes nothing, and needs no grant."""

    _analysis: Analysis | None = None

    def analyze(self) -> Analysis:
        """Follows every command line of the call, and the scripts that the plugin may `read`."""
        if self._analysis is None:
            self._analysis = _read(json.loads(_wit.shell.analyze()))
        return self._analysis


def _read(found: dict[str, Any]) -> Analysis:
    return Analysis(
        runs=[_record(Run, run) for run in found["runs"]],
        files=[
            _record(
                FileUse,
                file,
                action=_case(Action, file["action"]),
                mode=_case(WriteMode, file["mode"]),
                flow=_record(Flow, file["flow"]),
            )
            for file in found["files"]
        ],
        queries=[
            _record(Query, query, language=_case(QueryLanguage, query["language"]))
            for query in found["queries"]
        ],
        secrets=[
            SecretUse(_case(SecretKind, use["kind"]), use["name"], _record(Flow, use["flow"]))
            for use in found["secrets"]
        ],
        gaps=[_case(Gap, gap) for gap in found["gaps"]],
        fork_bomb=found["fork_bomb"],
    )


def _record(record: Any, found: dict[str, Any], **converted: object) -> Any:
    """Leaves out the fields that are newer than this SDK."""
    return record(*map((found | converted).get, record.__match_args__))


def _case(literal: object, name: object) -> Any:
    cases = get_args(literal)
    return name if name in cases else cases[-1]
