"""Runs the program named in BELLMAN, or build/bellman."""

import functools
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import ROOT, read, write

PROGRAM = Path(os.environ.get("BELLMAN", ROOT / "build" / "bellman")).resolve()

# A background job or nohup ignores these, and the program would inherit that.
for inherited in (signal.SIGHUP, signal.SIGQUIT):
    signal.signal(inherited, signal.SIG_DFL)


class Bellman:
    path = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, expect=0, env=None, **options):
        run = subprocess.run(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
            **options,
        )
        assert expect is None or run.returncode == expect, f"exit {run.returncode}\n{run.stderr}"
        return run

    def solve(self, model, *options, expect=0):
        """The datasets of a model given as a path or a dict. Its warnings and errors are in info_warnings."""
        source = write(self.folder / "model.json", model) if isinstance(model, dict) else model
        self("solve", source, "-o", "solved.h5", *options, expect=expect)
        return read(self.folder / "solved.h5")


@pytest.fixture
def bellman(tmp_path):
    return Bellman(tmp_path)


@functools.cache
def gpu_obstacle():
    devices = subprocess.run([PROGRAM, "devices"], capture_output=True, text=True, check=True).stdout
    return None if "gpu 0" in devices else devices.splitlines()[-1]


@pytest.fixture
def gpu():
    """The options that ask for the GPU. Skips the test where there is none."""
    if gpu_obstacle():
        pytest.skip(gpu_obstacle())
    return ("--backend", "gpu")


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else ("--backend", "cpu")
