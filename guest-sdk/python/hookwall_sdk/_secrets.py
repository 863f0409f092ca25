"""Where the user's secrets are."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from . import _wit
from ._files import file_errors

# The cases are in the WIT's order.
FileContent = Literal["secret", "harmless", "unknown"]
"""A file is `secret` if it holds a known value or a private key, or assigns a secret as an
environment file does. It is `harmless` if it holds only certificates, or only variables that are
plainly not secret."""

_CONTENTS: tuple[FileContent, ...] = get_args(FileContent)


@dataclass(frozen=True)
class Occurrence:
    """A secret in a text: `text[start:end]`."""

    start: int
    end: int
    name: str
    """The variable whose value it is."""


class Secrets:
    """Finds the values of the project's environment files and of secret variables.

    It never gives them out.
    """

    def find(self, text: str) -> list[Occurrence]:
        """Each secret in `text`, in order and without overlap."""
        # A lone surrogate becomes one `?`, so the indices stay the same.
        data = text.encode(errors="replace")
        occurrences = []
        offset = end = 0
        # The host counts bytes.
        for found in _wit.secrets.find(data.decode()):
            start = end + len(data[offset : found.start].decode())
            end = start + len(data[found.start : found.end].decode())
            offset = found.end
            occurrences.append(Occurrence(start, end, found.name))
        return occurrences

    def variables(self) -> list[str]:
        """The names of the secret variables that the agent's commands inherit."""
        return _wit.secrets.variables()

    def inspect(self, path: str | os.PathLike[str]) -> FileContent:
        """Whether a file holds a secret. Also needs `stat`. The errors are those of `Files`."""
        with file_errors(path, errno.EISDIR):
            return _CONTENTS[_wit.secrets.inspect(os.fspath(path)).value]

    def inspect_lines(self, path: str | os.PathLike[str], words: Iterable[str]) -> FileContent:
        """The same for only those lines of an environment file that have one of `words`.

        They may be in any case. Also needs `read`.
        """
        with file_errors(path, errno.EISDIR):
            return _CONTENTS[_wit.secrets.inspect_lines(os.fspath(path), list(words)).value]
