"""Decides which modules the fork server may keep loaded, and loads them under watch."""

from __future__ import annotations

import atexit
import contextlib
import gc
import glob
import io
import os
import re
import select
import signal
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

# OWN_OUTPUT is the other end of the server's standard output and error.
OWN_OUTPUT = 4
STDLIB = os.path.dirname(os.__file__) + "/"
SITES = [folder + "/" for folder in sys.path if folder.endswith(("/site-packages", "/dist-packages"))]
# Besides its own files, a library may read these as it is imported. No check changes them.
SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
# The audit events by which an import would leave a trace outside its process.
OUTSIDE_EFFECTS = {
    "os.exec", "os.fork", "os.kill", "os.link", "os.mkdir", "os.remove", "os.rename", "os.symlink", "os.system",
    "socket.connect", "socket.sendto", "sqlite3.connect",
}  # fmt: skip
# A fork has its server's hash seed, and not its caller's place in the process tree.
SEES_THE_FORK = re.compile(rb"(?<![\w.])hash\(|\b(getppid|getpgid|getpgrp|getsid|setsid|setpgid|setpgrp|killpg|prctl|psutil)\b|/proc/")


class Unsafe(BaseException):
    """Ends an import after which no call may be forked."""


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def files_of(modules: dict[str, Any]) -> dict[str, str]:
    """Maps each module to its file, or to "" if it is built in. Aliases and made-up modules are left out."""
    files = {}
    for name, module in modules.items():
        # Asking a lazy module for an attribute would load it.
        spec = object.__getattribute__(module, "__dict__").get("__spec__") if issubclass(type(module), types.ModuleType) else None
        if spec and spec.name == name and (spec.has_location or spec.origin in ("built-in", "frozen")):
            files[name] = spec.origin if spec.has_location else ""
    return files


def installed_own_packages(module: str | None, script: str) -> set[str]:
    """Names the target's own packages that may be installed among its libraries."""
    names = {"tht", (module or "").partition(".")[0]}
    for site in SITES:
        for record in glob.glob(glob.escape(site) + "*.dist-info/RECORD"):
            listing = os.fsdecode(read(record))
            if "/direct_url.json," in listing or "/bin/tht," in listing:
                names.update(re.findall(r"^\w+", listing, re.MULTILINE))
    launcher = "" if module else os.fsdecode(read(script))
    if len(launcher) < 1000:
        names.update(re.findall(r"^\s*from (\w+)", launcher, re.MULTILINE))
    return names


class Watch:
    """Sees what libraries depend on, and what they do, while they are imported."""

    def __init__(self) -> None:
        self.on = False
        self.unsafe = False
        self.variables: dict[bytes, bytes | None] = {}
        sys.addaudithook(self.audit)
        for name in ("getpid", "getppid", "urandom"):
            setattr(os, name, self.per_process(getattr(os, name)))
        readers = ("__getitem__", "__iter__", "__len__", "__contains__")
        sys.argv = type("list", (list,), {name: self.per_process(getattr(list, name)) for name in readers})()

    def refuse(self) -> None:
        self.unsafe = True  # The library may catch the exception.
        raise Unsafe

    def per_process(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps a function whose answer no library may keep. The standard library renews its own after a fork."""

        def watched(*args: Any) -> Any:
            frame: Any = self.on and sys._getframe()
            while frame and frame.f_code.co_name != "<module>":
                frame = frame.f_back
            if frame and frame.f_code.co_filename.startswith(tuple(SITES)):
                self.refuse()
            return function(*args)

        return watched

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self.on or args and "__pycache__" in str(args[0] if event.startswith(("os.", "open")) else ""):
            return
        if event == "open" and not isinstance(args[0], int):
            path, writes = os.fsdecode(args[0]), args[2] & (os.O_WRONLY | os.O_RDWR)
            is_fixed = path.startswith((STDLIB, *SITES, *SYSTEM_FOLDERS)) or path in sys.path or "-info/" in path
            if path != os.devnull and (writes or not is_fixed):
                self.refuse()
        # ctypes asks ldconfig where a shared library is.
        elif event in OUTSIDE_EFFECTS or event == "subprocess.Popen" and not str(args[0]).endswith("/ldconfig"):
            self.refuse()

    def state(self) -> object:
        """What an import must leave as it is: a fork would lose the change, or pass it to calls that never import that library."""
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        descriptors = sorted(os.listdir("/proc/self/fd"))
        masks = re.findall(rb"^(?:Threads|Umask|SigCgt|SigIgn|SigBlk):.*", read("/proc/self/status"), re.MULTILINE)
        unread = select.select([0, OWN_OUTPUT], [], [], 0)[0]
        streams = (sys.stdin, sys.stdout, sys.stderr, getattr(sys.stdout, "encoding", None))
        return descriptors, masks, unread, streams, dict(os.environ), os.getcwd(), list(sys.path), signal.getsignal(signal.SIGINT)

    def load(self, names: list[str]) -> None:
        watch, plain = self, type(os.environ)

        class Environment(plain):  # type: ignore[valid-type,misc]
            def __getitem__(self, key: Any) -> Any:
                watch.variables[os.fsencode(key)] = self._data.get(os.fsencode(key))
                return super().__getitem__(key)

            def __iter__(self) -> Iterator[Any]:
                watch.unsafe = True
                return iter(super().__iter__())

        before = self.state()
        os.environ.__class__ = os.environb.__class__ = Environment
        self.on = True
        try:
            for name in names:
                __import__(name)
        except BaseException:
            self.unsafe = True
        self.on = False
        os.environ.__class__ = os.environb.__class__ = plain  # type: ignore[assignment]
        self.unsafe |= self.state() != before


class Libraries:
    """What the server has learnt from the calls so far."""

    def __init__(self, startup: dict[str, Any], module: str | None, script: str) -> None:
        self.watch = Watch()
        self.own_packages = installed_own_packages(module, script)
        self.startup = set(startup)
        self.seen = self.startup - {"__main__"}
        self.assigned: set[bytes] = set()
        self.compiled: dict[tuple[str, bytes], types.CodeType] = {}
        self.loaded: set[str] = set()
        self.has_destructor = False
        # A frozen cycle is never freed, and nor is what it holds.
        self.kept: list[object] = [self, globals()]
        atexit.register(self.skip_teardown)
        started = files_of(startup)
        printed = select.select([OWN_OUTPUT], [], [], 0)[0]
        self.safe = not printed and all(self.is_library(*named) for named in started.items())

    def is_library(self, name: str, file: str) -> bool:
        if name == "__main__":
            return False
        if file.startswith(tuple(SITES)):
            is_link = not os.path.realpath(file).startswith(tuple(os.path.realpath(site) + "/" for site in SITES))
            return name.partition(".")[0] not in self.own_packages and not is_link
        return not file or file.startswith(STDLIB)

    def examine(self, file: str) -> None:
        """Reads one of the target's own files. Its bytecode is kept, as in __pycache__, for as long as the text is the same."""
        if file.endswith((".pyc", ".so")):
            return
        # A shim may have put an entry file in the place of the real one.
        folder, name = os.path.split(file)
        source = read([*glob.glob(os.path.join(glob.escape(folder), "real-??????-" + glob.escape(name))), file][0])
        self.safe &= not SEES_THE_FORK.search(source)
        self.has_destructor |= b"__del__" in source
        if sys.dont_write_bytecode or not file.endswith(".py"):
            self.compiled[file, source] = compile(source, file, "exec", dont_inherit=True)

    def learn(self, files: dict[str, str], assigned: list[bytes], path: list[str]) -> None:
        files = {name: file for name, file in files.items() if name not in self.seen}
        self.seen.update(files)
        self.assigned.update(assigned)
        wanted = {name: file for name, file in files.items() if self.is_library(name, file)}
        for name in files.keys() - wanted.keys():
            self.examine(files[name])
        self.watch.load(list(wanted))
        loaded = files_of(sys.modules)
        self.seen.update(loaded)
        self.loaded = loaded.keys() - self.startup
        self.safe &= (
            not self.watch.unsafe
            and not self.assigned & self.watch.variables.keys()
            and wanted.items() <= loaded.items()
            and all(self.is_library(*named) for named in loaded.items())
            and not self.shadowed_by(path)
        )
        gc.freeze()  # The collector would otherwise copy every page into each fork.

    def shadowed_by(self, path: list[str]) -> bool:
        """Tells whether a folder that comes before the libraries has a module of the same name as a loaded one."""
        loaded = sys.modules.keys() - self.startup
        for folder in path:
            if folder + "/" == STDLIB:
                break
            if folder + "/" in SITES or not os.path.isdir(folder or "."):
                continue
            for entry in os.listdir(folder or "."):
                name, extension = os.path.splitext(entry)
                if name in loaded and (extension == ".py" or os.path.exists(os.path.join(folder, entry, "__init__.py"))):
                    return True
        return False

    def skip_teardown(self) -> None:
        """Runs last as a fork exits. Taking the libraries apart would copy all their pages, and cost more than most calls."""
        if self.has_destructor or not self.loaded:
            return
        # A library's cache may now keep one of the target's files from being closed.
        for file in gc.get_objects():
            if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with contextlib.suppress(OSError, ValueError):
                    file.flush()
        self.kept.extend(sys.modules.pop(name, None) for name in self.loaded)

    def suit(self, env: dict[bytes, bytes]) -> bool:
        return self.safe and all(env.get(name) == value for name, value in self.watch.variables.items())
