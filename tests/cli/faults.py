"""Ways to make the machine fail, and small models to fail on."""

import functools
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import PARAMS, ROOT

CPU = ("--backend", "cpu")
GROWTH = (PARAMS, "--set", "nk=48", "--set", "nz=3")
SWEEP = ("sweep", *GROWTH, "--vary", "eta=2.1,2.2,2.3", *CPU)
ECONOMY = {
    "parameters": {"beta": 0.92, "r": 0.03, "gamma": 2.5, "na": 40},
    "shocks": {"y": {"values": [0.2, 1], "transition": [[0.6, 0.4], [0.1, 0.9]]}},
    "states": {"a": {"min": 0, "max": 12, "n": "na", "curvature": 2}},
    "define": {"c": "(1 + r) * a + y - a'"},
    "feasible": "c > 0",
    "reward": "crra(c, gamma)",
    "discount": "beta",
    "aggregates": {"A": "a", "C": "c"},
}
MARKET = {**ECONOMY, "equilibrium": {"r": {"min": -0.05, "max": 0.06, "zero": "A - 1.7"}}}
LIFE = {**ECONOMY, "parameters": {**ECONOMY["parameters"], "T": 5}, "horizon": "T", "initial": {"a": 1}}
# The shock never changes, so the textbook iteration's bound falls only by the discount factor a step: it takes hours.
ENDLESS = {
    "parameters": {"beta": 1 - 1e-9},
    "shocks": {"y": {"values": [1, 2], "transition": [[1, 0], [0, 1]]}},
    "states": {"a": {"min": 0, "max": 1, "n": 50}},
    "reward": "y - a'",
    "discount": "beta",
}

unsanitized = pytest.mark.skipif(
    "BELLMAN_SANITIZED" in os.environ, reason="a sanitizer has its own allocator and needs vast address space"
)


@functools.cache
def _workshop():
    return tempfile.TemporaryDirectory()


@functools.cache
def library(name, *more_options):
    """Builds tests/shims/NAME.c."""
    built = Path(tempfile.mkdtemp(dir=_workshop().name)) / f"{name}.so"
    source = ROOT / "tests" / "shims" / f"{name}.c"
    options = ["-D_GNU_SOURCE", f"-I{ROOT}", "-O1", "-shared", "-fPIC", *more_options]
    subprocess.run([shutil.which("cc") or "gcc", *options, source, "-o", built, "-ldl"], check=True)
    return built


def shim(name, **settings):
    """The environment that preloads a shim."""
    return {"LD_PRELOAD": str(library(name)), **{f"SHIM_{key.upper()}": str(value) for key, value in settings.items()}}


def limited(kind, amount):
    """The option of subprocess.run that does what ulimit does."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_ours(run):
    """Every line is a message of ours, and none is from HDF5."""
    assert run.stderr
    assert all(line.startswith(("bellman: ", "see `bellman", " ")) for line in run.stderr.splitlines()), run.stderr
    assert "HDF5-DIAG" not in run.stderr
