"""A plugin's function and its answer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar

from ._event import Event


@dataclass(frozen=True)
class Verdict:
    """A plugin's answer. A reason should say what to do instead: the model reads it."""

    kind: Literal["pass", "ask", "deny", "approve"]
    reason: str = ""

    PASS: ClassVar[Verdict]
    """No objection: the agent's own permission flow goes on."""

    @classmethod
    def ask(cls, reason: str) -> Verdict:
        """Have a person decide."""
        return cls("ask", reason)

    @classmethod
    def deny(cls, reason: str) -> Verdict:
        """Stop the action."""
        return cls("deny", reason)

    @classmethod
    def approve(cls, reason: str) -> Verdict:
        """Skip the agent's permission prompt. Needs the `approve` grant."""
        return cls("approve", reason)


Verdict.PASS = Verdict("pass")

Handler = Callable[[Event], "Verdict | Awaitable[Verdict]"]
AnyHandler = TypeVar("AnyHandler", bound=Handler)

handlers: list[Handler] = []


def plugin(handler: AnyHandler) -> AnyHandler:
    """Makes a function the one that judges events. It may be `async`."""
    handlers.append(handler)
    return handler
