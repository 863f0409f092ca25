"""Processes, the network, threads and signals.

WASI answers these with an ordinary error, which a script could catch and then pass.
"""

import errno
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from . import call, modules

PROCESS = "start a process"
NETWORK = "use the network"
THREAD = "start a thread"
# By the names under which the interpreter announces them.
AUDITED = {
    "sqlite3.connect": "open a database",
    "urllib.Request": NETWORK,
    "http.client.connect": NETWORK,
    "socket.__new__": NETWORK,
    "socket.getaddrinfo": NETWORK,
    "socket.gethostbyname": NETWORK,
    "socket.gethostbyaddr": NETWORK,
    "_thread.start_new_thread": THREAD,
    "_thread.start_joinable_thread": THREAD,
}


def install(platform: str, native_names: Mapping[str, Sequence[str]]) -> None:
    """Both tell of the interpreter that runs the build: its system, and some modules' members."""
    # A script may have rules for one system only.
    vars(sys)["platform"] = platform
    sys.addaudithook(_audit)
    for name, adapt in _ADAPTERS.items():
        if module := sys.modules.get(name):
            adapt(module)
    for name, members in native_names.items():
        if module := sys.modules.get(name):
            vars(module)["__getattr__"] = partial(_absent, name, frozenset(members))


def _absent(module: str, native: frozenset[str], name: str) -> type:
    # While the component is built, the standard library still probes for what it can use.
    if call.event is None or name not in native:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return modules.unusable(f"{module}.{name}")


def _audit(name: str, arguments: tuple[Any, ...]) -> None:
    if call.event is None:
        return
    if name in AUDITED and arguments[:1] != (":memory:",):
        call.refuse(AUDITED[name])
    # With no flags, it is the compiler, which looks for a line to quote in a `SyntaxError`.
    if name == "open" and arguments[2]:
        call.refuse("open a file by other means than `open`")


def _nothing(*_: object, **__: object) -> int:
    return 0


def _no_terminal(*_: object) -> NoReturn:
    raise OSError(errno.ENOTTY, "Inappropriate ioctl for device")


def _asyncio(asyncio: ModuleType) -> None:
    """The stock loop needs a pair of sockets. This one has only timers, and no threads."""

    class Timers:
        def select(self, timeout: float | None) -> list[object]:
            if timeout is None:
                call.refuse("wait for something that never comes")
            time.sleep(timeout)
            return []

    async def run(work: Callable[..., object], values: Sequence[object]) -> object:
        return work(*values)

    members: dict[str, object] = {
        "_selector": Timers(),
        "_process_events": _nothing,
        "_write_to_self": _nothing,
    }
    members["run_in_executor"] = lambda loop, _, work, *values: loop.create_task(run(work, values))
    members["_make_subprocess_transport"] = call.refusal(PROCESS)
    members["_make_read_pipe_transport"] = call.refusal("read a pipe through asyncio")
    loop = type("Loop", (asyncio.BaseEventLoop,), members)
    asyncio.events._get_event_loop_policy()._loop_factory = loop


def _signal(signal: ModuleType) -> None:
    """Scripts set an alarm against hanging, which the deadline covers."""
    vars(signal).update(SIGALRM=14, SIGPIPE=13, ITIMER_REAL=0)
    vars(signal).update(alarm=_nothing, setitimer=_nothing, signal=_nothing)


def _fcntl(fcntl: ModuleType) -> None:
    """Scripts lock the logs that they append to."""
    vars(fcntl).update(LOCK_SH=1, LOCK_EX=2, LOCK_NB=4, LOCK_UN=8, flock=_nothing, lockf=_nothing)


_ADAPTERS: dict[str, Callable[[ModuleType], None]] = {
    "asyncio": _asyncio,
    "fcntl": _fcntl,
    "os": lambda os: vars(os).update(get_terminal_size=_no_terminal, system=call.refusal(PROCESS)),
    "platform": lambda platform: vars(platform).update(system=sys.platform.capitalize),
    # Stdin is there in full from the start.
    "select": lambda select: vars(select).update(select=lambda r, w, *_: (list(r), list(w), [])),
    "signal": _signal,
    "socket": lambda socket: setattr(socket.socket, "__init__", call.refusal(NETWORK)),
    "subprocess": lambda subprocess: setattr(subprocess.Popen, "__init__", call.refusal(PROCESS)),
    "tempfile": lambda tempfile: vars(tempfile).update(tempdir="/tmp"),
    "threading": lambda threading: setattr(threading.Thread, "start", call.refusal(THREAD)),
}
