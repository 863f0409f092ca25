"""A read-only view of files."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from . import _wit

_KINDS: tuple[Literal["file", "folder", "other"], ...] = ("file", "folder", "other")


@dataclass(frozen=True)
class Metadata:
    """What a path leads to, after links are followed. `size` is in bytes."""

    kind: Literal["file", "folder", "other"]
    size: int


class Files:
    """The files that this plugin was granted. Relative paths start from `Event.cwd`.

    A path outside the grant fails the call, so that a guard cannot mistake "may not look"
    for "nothing there". Within it, errors are `FileNotFoundError`, `IsADirectoryError` for
    all but a regular file, `NotADirectoryError` and `PermissionError`.
    """

    def resolve(self, path: str | os.PathLike[str]) -> str:
        """The path with its symbolic links followed as far as it exists. Needs `stat`."""
        return _wit.files.resolve(os.fspath(path))

    def stat(self, path: str | os.PathLike[str]) -> Metadata:
        """What is at `path`. Needs `stat`."""
        with _errors(path, errno.EINVAL):
            metadata = _wit.files.stat(os.fspath(path))
        return Metadata(_KINDS[metadata.kind.value], metadata.size)

    def entries(self, path: str | os.PathLike[str]) -> list[str]:
        """The names in a folder, sorted. Needs `stat`."""
        with _errors(path, errno.ENOTDIR):
            return _wit.files.entries(os.fspath(path))

    def read(self, path: str | os.PathLike[str], offset: int = 0, limit: int = 2**32 - 1) -> bytes:
        """Up to `limit` bytes of a regular file, from `offset`. Needs `read`."""
        with _errors(path, errno.EISDIR):
            return _wit.files.read(os.fspath(path), offset, limit)

    def read_text(self, path: str | os.PathLike[str]) -> str:
        """A whole file, without its byte-order mark. What is not UTF-8 becomes U+FFFD."""
        return self.read(path).decode("utf-8-sig", "replace")


@contextmanager
def _errors(path: str | os.PathLike[str], wrong_kind: int) -> Iterator[None]:
    try:
        yield
    except _wit.Err as error:
        code = (errno.ENOENT, wrong_kind, errno.EACCES)[error.value.value]
        raise OSError(code, os.strerror(code), os.fspath(path)) from None
