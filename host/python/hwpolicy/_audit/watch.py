"""Stops a test where its work begins: a tensor, a device, a process, the network or a deadline."""

from __future__ import annotations

import contextlib
import inspect
import multiprocessing.process
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from _pytest.outcomes import OutcomeException

from .. import _client

#: The programs by which a gate may ask about devices. To start one is no test's work.
TOOLS = ("nvidia-smi", "nvcc", "rocm-smi", "amd-smi", "rocminfo", "xpu-smi", "npu-smi", "sycl-ls")
ANY_TOOL = re.compile(rf"\b({'|'.join(TOOLS)})\b")
DRIVER_LIBRARY = re.compile(r"\blib(cuda|nvidia-ml|amdhip64|amd_smi|ze_loader)\.so")
#: Python's audit events for a new process, and for the network.
PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"}
OTHER_WORK_EVENTS = {"os.fork", "os.forkpty", "socket.bind", "socket.connect", "socket.getaddrinfo"}
WATCHED_EVENTS = PROCESS_EVENTS | OTHER_WORK_EVENTS | {"ctypes.dlopen"}

#: Where code was: each frame with its line, innermost first.
Stack = list[tuple[FrameType, int]]


class Work(OutcomeException):
    """Ends a test or a fixture. `except Exception` does not catch it."""


def current_stack() -> Stack:
    return list(traceback.walk_stack(inspect.currentframe()))


def is_importing(stack: Stack) -> bool:
    """pytest may import a file by its path, so a module's own code counts too."""
    names = [frame.f_code.co_name for frame, _ in stack]
    return "_find_and_load" in names or ("<module>" in names and "exec_module" in names)


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


class Watch:
    def __init__(self, seconds: float, on_probe: Callable[[str], None]) -> None:
        self.seconds = seconds
        #: Is told the name of a vendor's tool or library that code is about to ask.
        self.on_probe = on_probe
        #: Each is called before a test, to undo what the last one changed.
        self.before_test: list[Callable[[], object]] = []
        #: Where the running code was first stopped. It stays, even if that code catches `Work`.
        self.stopped_at: Stack | None = None
        self._tensor_context: Callable[[], Any] = contextlib.nullcontext
        #: The contexts to leave when the code that is being watched ends. None between tests.
        self._contexts: contextlib.ExitStack | None = None

    def install(self) -> None:
        sys.addaudithook(self._on_event)
        # Only the start method `fork` gives an event.
        start = multiprocessing.process.BaseProcess.start

        def stop_or_start(process: Any) -> None:
            self.stop()
            start(process)

        multiprocessing.process.BaseProcess.start = stop_or_start  # type: ignore[method-assign,assignment]

    def watch_tensors(self, context: Callable[[], Any]) -> None:
        """Call it when torch has been imported, which may be within a test."""
        self._tensor_context = context
        if self._contexts:
            self._contexts.enter_context(context())

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.ExitStack() as contexts:
            contexts.enter_context(self._tensor_context())
            # It goes off again and again, for code that catches `Work` and for each fixture.
            signal.signal(signal.SIGALRM, self._on_alarm)
            signal.setitimer(signal.ITIMER_REAL, self.seconds, self.seconds)
            self._contexts = contexts
            try:
                yield
            finally:
                self._contexts = None
                signal.setitimer(signal.ITIMER_REAL, 0)

    def stop(self) -> None:
        """Raises `Work` in a test or a fixture, but not in an import, which later tests need."""
        if self._contexts is None:
            return
        stack = current_stack()
        if is_importing(stack):
            return
        self.stopped_at = self.stopped_at or stack
        raise Work("its work begins here")

    def _on_alarm(self, _: int, frame: FrameType | None) -> None:
        # These keep records that an exception from nowhere would spoil.
        if frame and package_of(frame) not in ("_pytest", "pluggy", "hwpolicy", "contextlib"):
            self.stop()

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in WATCHED_EVENTS:
            return
        if event == "ctypes.dlopen":
            if library := DRIVER_LIBRARY.search(str(arguments[0])):
                self.on_probe(library[0])
            return
        if event in PROCESS_EVENTS:
            if arguments[0] == os.environ.get(_client.BINARY_VARIABLE):
                return
            if tool := ANY_TOOL.search(str(arguments[:2])):
                self.on_probe(tool[0])
                return
        self.stop()
