"""One solver of the C library, whose statuses become exceptions."""

import json
import math
import os
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray

from ._errors import BellmanWarning, InputError, MachineError, NotConverged
from ._frame import Frame
from ._library import BAD_INPUT, NOT_CONVERGED, OK, Callback, library

QUIET_SECONDS, REDRAW_SECONDS = 0.4, 0.1


def encoded(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        return value
    if b"\0" in (text := os.fsencode(value)):
        raise InputError(f"{value!r} holds a NUL character")
    return text


def warn(text: str) -> None:
    """At the line that called the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for line in text.splitlines():
        warnings.warn(line, BellmanWarning, stacklevel=level)


class Watch:
    """What the library's threads tell the one that waits, and hear from it."""

    def __init__(self) -> None:
        self.cancelled = False
        self.latest: tuple[bytes, int, int, float, float] | None = None

    def hear(self, pointer: Any, _: object) -> bool:
        progress = pointer[0]
        self.latest = progress.task, progress.step, progress.steps, progress.error, progress.left
        return self.cancelled

    def line(self) -> str:
        if not self.latest:
            return ""
        task, step, steps, error, left = self.latest
        line = f"{task.decode()} {step}" + (f" of {steps}" if steps else "")
        return (
            line
            + (f", at {error:.1e}" if math.isfinite(error) else "")
            + (f", about {left:.0f} s left" if left < 1e9 else "")
        )


class Handle:
    def __init__(self, quiet: bool) -> None:
        self.pointer = library.bellman_create()
        if not self.pointer:
            raise MemoryError
        weakref.finalize(self, library.bellman_destroy, self.pointer).atexit = False  # a thread may still be solving
        self.quiet, self.watch, self.frame = quiet, Watch(), Frame()
        self.callback = Callback(self.watch.hear)
        library.bellman_on_progress(self.pointer, self.callback, None)

    def text(self, kind: str = "text") -> str:
        return str(getattr(library, f"bellman_{kind}")(self.pointer).decode(errors="replace").rstrip("\n"))

    def bound(self, name: str, *arguments: Any, on: int | None = None) -> Callable[[], int]:
        function, own = getattr(library, f"bellman_{name}"), [encoded(argument) for argument in arguments]
        return lambda: int(function(on or self.pointer, *own))

    def check(self, status: int) -> None:
        warn(self.text("warnings"))
        if status != OK:
            kind = {BAD_INPUT: InputError, NOT_CONVERGED: NotConverged}.get(status, MachineError)
            raise kind(self.text("message"))

    def call(self, name: str, *arguments: Any, on: int | None = None) -> None:
        self.check(self.bound(name, *arguments, on=on)())

    def work(self, name: str, *arguments: Any, on: int | None = None) -> None:
        """A long call. It gets a thread, since only the main one hears Ctrl-C, and only while it runs Python."""
        function, status, done = self.bound(name, *arguments, on=on), [], threading.Event()

        def run() -> None:
            try:
                status.append(function())
            finally:
                done.set()

        self.watch.cancelled, self.watch.latest = False, None
        thread = threading.Thread(target=run, daemon=True)
        try:
            thread.start()
            self.wait(done)
        finally:
            self.watch.cancelled = True
            while not done.is_set() and thread in threading.enumerate():
                try:
                    done.wait(REDRAW_SECONDS)
                except KeyboardInterrupt:  # nothing may touch the solver until it has stopped
                    continue
            self.watch.cancelled = False
        self.check(status[0])

    def wait(self, done: threading.Event) -> None:
        start, width = time.monotonic(), 0
        try:
            while not done.wait(REDRAW_SECONDS):
                seen = sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules)
                if seen and not self.quiet and time.monotonic() > start + QUIET_SECONDS:
                    line = self.watch.line()
                    width = max(width, len(line))
                    print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
        finally:
            if width:
                print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)

    def array(self, entry: dict[str, Any]) -> Any:
        if "texts" in entry:
            return np.array(entry.pop("texts"), dtype=str).reshape(entry["shape"])
        data = np.empty(entry["shape"])
        if status := library.bellman_read(self.pointer, entry["name"].encode(), 0, data.size, data.ctypes.data):
            self.check(status)
        return data.astype(entry["type"], copy=False)

    def dataset(self) -> xarray.Dataset:
        self.call("contents")
        contents = json.loads(self.text())
        return self.frame.fill(contents, {entry["name"]: self.array(entry) for entry in contents["datasets"]})
