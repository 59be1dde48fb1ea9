"""Runs bellman and its peers, and times them."""

import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Timing:
    solve: float  # solve_seconds
    process: float  # from starting the program to its exit
    summary: dict[str, Any]
    relative: tuple[float, float] | None = None  # both times over those of another build, run by turns
    unit: float | None = None  # the seconds of another program, likewise


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


@dataclass(frozen=True)
class Bellman:
    program: Path
    folder: Path
    repeats: int
    other: Path | None = None  # a build to compare with
    peer: bool = True
    unit: list[str] | None = None  # a command, in whose time each process is also given
    cold: bool = False  # neither bellman nor the driver has a cache

    @property
    def result(self) -> Path:
        return self.folder / "result.h5"

    def once(self, command: str, write: bool = True, expect: int = 0) -> Timing:
        self.result.unlink(missing_ok=True)
        output = ["-o", str(self.result)] if write else ["--no-write"]
        start = time.perf_counter()
        run = subprocess.run(
            [self.program, *command.split(), *output, "--json", "--quiet"],
            cwd=ROOT,
            env={**os.environ, **({"XDG_CACHE_HOME": os.devnull, "CUDA_CACHE_DISABLE": "1"} if self.cold else {})},
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if run.returncode != expect:
            raise RuntimeError(f"bellman {command}: exit {run.returncode}\n{run.stderr}")
        summary = json.loads(run.stdout)
        return Timing(summary["solve_seconds"], seconds, summary)

    def median(self, command: str, write: bool = True, expect: int = 0) -> Timing:
        """An extra first run fills the kernel cache."""
        builds = [replace(self, program=self.other), self] if self.other else [self]
        rounds, units = [], []
        for _ in range(self.repeats + (not self.cold)):
            rounds.append([build.once(command, write, expect) for build in builds])
            units += [seconds_of(self.unit)] if self.unit else []
        rounds = rounds[-self.repeats :]
        medians = [
            (statistics.median(r.solve for r in runs), statistics.median(r.process for r in runs))
            for runs in zip(*rounds, strict=True)
        ]
        solve, process = medians[-1]
        relative = (solve / medians[0][0], process / medians[0][1]) if self.other else None
        return Timing(solve, process, rounds[-1][-1].summary, relative, statistics.median(units) if units else None)

    def first(self, dataset: str) -> float:
        with h5py.File(self.result) as file:
            return float(file[dataset][(0,) * file[dataset].ndim])

    def read(self, dataset: str) -> Any:
        with h5py.File(self.result) as file:
            return file[dataset][()]


def jax_peer(arguments: str) -> tuple[float, float] | None:
    """Seconds after compilation, and the first value; None without JAX."""
    if importlib.util.find_spec("jax") is None:
        return None
    command = [sys.executable, str(ROOT / "bench" / "jax_peer.py"), *arguments.split()]
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    line = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    found = re.search(r"([\d.]+) s \(.*first value (\S+)", line)
    if not found:
        raise RuntimeError(f"the JAX peer printed {line!r}")
    return float(found[1]), float(found[2])


def python_peer(name: str) -> float | None:
    """Seconds once it is warm; None without sequence-jacobian and HARK."""
    if not all(map(importlib.util.find_spec, ("sequence_jacobian", "HARK"))):
        return None
    command = [sys.executable, str(ROOT / "bench" / "python_peers.py"), name]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])
