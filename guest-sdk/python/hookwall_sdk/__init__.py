"""Write a hookwall plugin in Python. This is a whole one:

    from hookwall_sdk import Event, Verdict, plugin

    @plugin
    def guard(event: Event) -> Verdict:
        if any("--no-verify" in command.line for command in event.commands):
            return Verdict.deny("Fix what the git hooks report; do not skip them.")
        return Verdict.PASS

`hookwall build` makes a component of it. An exception is a failure, which before a
tool runs is a deny, and so is returning anything but a `Verdict`.
"""

from ._event import Command, Event, Search
from ._files import Files, Metadata
from ._http import HttpError, Response
from ._plugin import Verdict, plugin
from ._state import State

__all__ = [
    "Command",
    "Event",
    "Files",
    "HttpError",
    "Metadata",
    "Response",
    "Search",
    "State",
    "Verdict",
    "plugin",
]
