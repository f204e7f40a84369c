"""The fork server: it keeps a program's libraries loaded, and runs each call of that program in a fork of itself.

fork.go starts it with `python -c`, and describes the protocol. It learns the libraries from the calls: the first fork has
none loaded, and each tells what else it imported. When a fork might not behave as a new process would, the answer is "cold".
"""

from __future__ import annotations

import sys

STARTUP_MODULES = dict(sys.modules)
# The program's folder is on the path only once the server has its own modules.
HAS_PROGRAM_PATH = sys.path[:1] == [""]
del sys.path[: int(HAS_PROGRAM_PATH)]

import array
import fcntl
import importlib.machinery
import marshal
import mmap
import os
import select
import signal
import socket
import struct
import types
from typing import Any

# The server has no files, so its other module comes as its first argument.
sys.modules["libraries"] = types.ModuleType("libraries")
exec(compile(sys.argv.pop(1), "libraries.py", "exec"), vars(sys.modules["libraries"]))
from libraries import OWN_OUTPUT, Libraries, files_of, read

LISTENER = 3
SERVER_NAME, CALL_PREFIX, PASSED_VARIABLE, *PROGRAM = sys.argv[1:]
MODULE = PROGRAM[1] if PROGRAM[0] == "-m" else None
INTERPRETER = getattr(sys, "orig_argv", [])[: -len(sys.argv) - 2]
REPORT_SIZE = 4 << 20
# Linux passes no more in one message.
MOST_DESCRIPTORS = 253


def name_process(name: str) -> None:
    with open("/proc/self/comm", "w") as comm:
        comm.write(name)


class Call:
    """One call, from its request until its fork has been reaped."""

    def __init__(self, shim: socket.socket) -> None:
        self.shim = shim
        self.pid, user, _ = struct.unpack("iII", shim.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user != os.geteuid():
            raise PermissionError
        shim.sendall(b"ready\n")
        size, rights, _, _ = shim.recvmsg(4, socket.CMSG_SPACE(4 * MOST_DESCRIPTORS))
        if not rights:
            raise ConnectionAbortedError
        self.descriptors = array.array("i", rights[0][2])
        length = int.from_bytes(size, "big")
        request = shim.recv(length, socket.MSG_WAITALL)
        if len(request) < length:
            self.close_descriptors()
            raise ConnectionAbortedError
        numbers, count, *fields = request.split(b"\0")
        self.numbers = [int(number) for number in numbers.split()]
        self.args = [os.fsdecode(field) for field in fields[: int(count)]]
        self.env = dict(field.partition(b"=")[::2] for field in reversed(fields[int(count) :]))
        self.report = mmap.mmap(-1, REPORT_SIZE)

    def close_descriptors(self) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)

    def answer(self, text: str) -> None:
        try:
            self.shim.sendall(text.encode() + b"\n")
        except OSError:
            pass  # The shim has been killed.

    def become(self, libraries: Libraries) -> None:
        """Makes this fork the process that the caller asked for."""
        name_process(CALL_PREFIX + str(self.pid))
        os.setsid()
        os.chdir(FOLDER)
        # The kernel kills this process as the shim's end of the socket closes, before the caller can see the shim gone.
        fcntl.fcntl(self.shim, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self.shim, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(self.shim, fcntl.F_SETFL, os.O_ASYNC)
        try:
            self.shim.sendall(b"%d\n" % os.getpid())
        except OSError:
            os._exit(1)
        self.shim.close()
        # They move out of the way first, since one may have the number that another is to get.
        moved = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, max(self.numbers) + 1) for descriptor in self.descriptors]
        self.close_descriptors()
        for index, number in enumerate(self.numbers):
            os.dup2(moved[index], number)
            os.close(moved[index])
        self.env[os.fsencode(PASSED_VARIABLE)] = b"%d" % os.getpid()
        if b"LC_CTYPE" in os.environb:
            self.env[b"LC_CTYPE"] = os.environb[b"LC_CTYPE"]  # Python may have set it as it started.
        os.environb.clear()
        os.environb.update((name, value) for name, value in reversed(self.env.items()) if name)
        sys.argv[:] = [PROGRAM[0], *self.args]
        sys.orig_argv = [*INTERPRETER, *PROGRAM, *self.args]
        loader: Any = importlib.machinery.SourceFileLoader
        compile_source = loader.source_to_code
        loader.source_to_code = lambda self, source, file, *more, **options: (
            libraries.compiled.get((file, source)) or compile_source(self, source, file, *more, **options)
        )

    def tell(self, libraries: Libraries) -> None:
        """Leaves for the server what this fork imported, and the variables that it set."""
        files = files_of({name: module for name, module in sys.modules.copy().items() if name not in libraries.seen})
        if "__main__" not in libraries.seen:
            files["__main__"] = vars(main).get("__file__", "")
        assigned = {name for name, _ in self.env.items() ^ os.environb.items()} - libraries.assigned
        if files or assigned:
            self.report.write(marshal.dumps((files, list(assigned), list(map(str, sys.path)))))


def serve(libraries: Libraries) -> Call:
    """Answers shims for ever. It returns only in a fork, with that fork's call."""
    listener = socket.socket(fileno=LISTENER)
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    running: dict[int, Call] = {}
    reports = []
    while True:
        ready = select.select([LISTENER, woken], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
        for pid in list(running):
            reaped, status = os.waitpid(pid, os.WNOHANG)
            if reaped:
                ended = running.pop(pid)
                ended.answer(str(status))
                ended.shim.close()
                reports += [ended.report] if ended.report[0] else []
        # An import would keep a running call from its end, so it waits for a moment with none.
        while reports and not running:
            try:
                report = reports.pop()
                if libraries.safe:
                    libraries.learn(*marshal.loads(report))
            except Exception:
                libraries.safe = False
        if LISTENER not in ready:
            continue
        shim = listener.accept()[0]
        try:
            call = Call(shim)
        except OSError:
            shim.close()
            continue
        if not libraries.suit(call.env):
            call.answer("cold")
            shim.close()
        elif pid := os.fork():
            running[pid] = call
        else:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for other in (listener, *(other.shim for other in running.values())):
                other.close()
            for descriptor in (woken, waker, OWN_OUTPUT):
                os.close(descriptor)
            return call
        call.close_descriptors()


name_process(SERVER_NAME)
FOLDER = os.getcwd()
# The program starts with no module that it has not imported, and with a __main__ of its own.
SERVER_MODULES, main = dict(sys.modules), types.ModuleType("__main__")
for loaded_name in SERVER_MODULES.keys() - STARTUP_MODULES.keys():
    if "." not in loaded_name or loaded_name.partition(".")[0] not in STARTUP_MODULES:
        del sys.modules[loaded_name]
vars(main).update(__builtins__=sys.modules["builtins"], __annotations__={})
sys.modules["__main__"] = main
if HAS_PROGRAM_PATH:
    sys.path.insert(0, FOLDER if MODULE else os.path.dirname(os.path.realpath(PROGRAM[0])))

learnt = Libraries(STARTUP_MODULES, MODULE, PROGRAM[0])
this_call = serve(learnt)
this_call.become(learnt)
try:
    if MODULE:
        __import__("runpy")._run_module_as_main(MODULE)
    else:
        script = os.path.join(FOLDER, PROGRAM[0])
        vars(main).update(__file__=script, __cached__=None, __loader__=importlib.machinery.SourceFileLoader("__main__", script))
        exec(main.__loader__.source_to_code(read(script), script), vars(main))  # type: ignore[union-attr]
except BaseException as error:
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # The traceback starts in the program.
    raise
finally:
    this_call.tell(learnt)
