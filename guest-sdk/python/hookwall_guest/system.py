"""Processes, the network, threads and signals.

WASI answers these with an ordinary error, which a script could catch and then pass.
"""

import errno
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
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
    call.replace(sys, "unraisablehook", _unraisable)
    for name, adapt in _ADAPTERS.items():
        if module := sys.modules.get(name):
            adapt(module)
    for name, members in native_names.items():
        if module := sys.modules.get(name):
            _refuse_absent(module, set(members) - set(dir(module)))


def _refuse_absent(module: ModuleType, absent: set[str]) -> None:
    own: Callable[[str], object] | None = vars(module).get("__getattr__")

    def look_up(name: str) -> object:
        # While the component is built, the standard library still probes for what it can use.
        if call.event is not None and name in absent:
            # A constant would be compared, and nothing could refuse that.
            if name.isupper():
                call.refuse(f"use `{module.__name__}.{name}`")
            return modules.unusable(f"{module.__name__}.{name}")
        if own is None:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return own(name)

    if absent:
        vars(module)["__getattr__"] = look_up


def _audit(name: str, arguments: tuple[Any, ...]) -> None:
    if call.event is None:
        return
    if name in AUDITED and arguments[:1] != (":memory:",):
        call.refuse(AUDITED[name])
    # With no flags, it is the compiler, which looks for a line to quote in a `SyntaxError`.
    if name == "open" and arguments[2]:
        call.refuse("open a file by other means than `open`")


def _unraisable(report: Any) -> None:
    """An error in a finaliser or an exit handler, which natively is only printed."""
    with suppress(call.Failure):
        call.refuse(f"go on after an uncaught `{report.exc_type.__name__}`")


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
    # Natively this only prints, and the script exits with 0.
    members["call_exception_handler"] = call.refusal("leave a task's error unhandled")
    loop = type("Loop", (asyncio.BaseEventLoop,), members)
    asyncio.events._get_event_loop_policy()._loop_factory = loop
    # Before 3.14, `get_event_loop` made one.
    asyncio.set_event_loop(loop())


def _signal(signal: ModuleType) -> None:
    """Scripts set an alarm against hanging, which the deadline covers."""
    vars(signal).update(SIGALRM=14, SIGPIPE=13, ITIMER_REAL=0)
    vars(signal).update(alarm=_nothing, setitimer=_nothing, signal=_nothing)


def _fcntl(fcntl: ModuleType) -> None:
    """Scripts lock the logs that they append to."""
    vars(fcntl).update(LOCK_SH=1, LOCK_EX=2, LOCK_NB=4, LOCK_UN=8, flock=_nothing, lockf=_nothing)


def _linecache(linecache: ModuleType) -> None:
    """A printed traceback quotes no lines, since it would look for the files."""
    call.replace(linecache, "checkcache", _nothing)
    call.replace(linecache, "updatecache", lambda *_, **__: [])


def _os(os: ModuleType) -> None:
    vars(os).update(get_terminal_size=_no_terminal, set_blocking=_nothing)
    vars(os).update(system=call.refusal(PROCESS))
    _refusing("dup", "uname")(os)


def _select(select: ModuleType) -> None:
    """Stdin is there in full from the start."""
    vars(select).update(select=lambda reads, writes, *_: (list(reads), list(writes), []))
    _refusing("poll")(select)


def _warnings(warnings: ModuleType) -> None:
    """The interpreter calls this when it drops a coroutine, whose check then never ran."""
    vars(warnings)["_warn_unawaited_coroutine"] = call.refusal("leave a coroutine never awaited")


def _yaml(yaml: ModuleType) -> None:
    """What hooks use most. Its native half cannot be here, and gives the same results."""
    for name in ("Loader", "SafeLoader", "FullLoader", "Dumper", "SafeDumper"):
        vars(yaml).setdefault(f"C{name}", vars(yaml).get(name))


def _refusing(*names: str) -> Callable[[ModuleType], None]:
    def adapt(module: ModuleType) -> None:
        for name in names:
            call.replace(module, name, call.refusal(f"use `{module.__name__}.{name}`"))

    return adapt


_ADAPTERS: dict[str, Callable[[ModuleType], None]] = {
    "asyncio": _asyncio,
    "fcntl": _fcntl,
    "linecache": _linecache,
    "os": _os,
    "pkgutil": _refusing("get_data", "iter_modules", "walk_packages"),
    "platform": lambda platform: vars(platform).update(system=sys.platform.capitalize),
    "select": _select,
    "signal": _signal,
    "socket": lambda socket: setattr(socket.socket, "__init__", call.refusal(NETWORK)),
    "stat": _refusing("S_IMODE", "filemode"),
    "subprocess": lambda subprocess: setattr(subprocess.Popen, "__init__", call.refusal(PROCESS)),
    "tempfile": lambda tempfile: vars(tempfile).update(tempdir="/tmp"),
    "threading": lambda threading: setattr(threading.Thread, "start", call.refusal(THREAD)),
    "warnings": _warnings,
    "yaml": _yaml,
}
