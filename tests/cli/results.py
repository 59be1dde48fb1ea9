"""Small models, and ways to make the result files that a solver would not: huge, odd or damaged."""

import json
import os
import subprocess
import sys

import h5py
import numpy as np

SAVINGS = {
    "parameters": {"beta": 0.94, "r": 0.03},
    "shocks": {
        "z": {"values": [0.4, 1.0, 1.7], "transition": [[0.7, 0.3, 0], [0.1, 0.7, 0.2], [0.05, 0.25, 0.7]]},
        "e": {"values": [0, 0.2], "weights": [0.75, 0.25]},
    },
    "states": {"a": {"min": 0, "max": 15, "n": 61, "curvature": 1.5}},
    "choices": {"h": {"values": [0.5, 1]}},
    "define": {"c": "(1 + r) * a + z * h + e - a'"},
    "feasible": "c > 0",
    "reward": "log(c) - 0.6 * h^2",
    "discount": "beta",
}
AGGREGATES = {"aggregates": {"A": "a", "C": "c", "H": "h"}}
HORIZON = {"horizon": 12, "initial": {"a": 2.1}}


def solve(bellman, folder, model, name="result", command=("solve",), expect=0):
    (folder / f"{name}.json").write_text(json.dumps(model))
    bellman(command[0], f"{name}.json", *command[1:], "-o", f"{name}.h5", "--backend", "cpu", expect=expect)
    return folder / f"{name}.h5"


def put(file, name, role, axes=(), **contents):
    """Adds a dataset to an open result, in place of any of that name."""
    file.pop(name, None)
    dataset = file.create_dataset(name, **contents)
    dataset.attrs["role"] = role
    if axes:
        dataset.attrs["axis_names"] = " ".join(axes)


def blank_result(path, kind):
    file = h5py.File(path, "w", track_order=True)
    file.attrs.update(format_version=np.int32(1), bellman_version="0", kind=kind, backend="cpu", device="none")
    return file


def peak_megabytes(bellman, *arguments):
    """The launcher is a small process, as a child's peak starts at its parent's size."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    environment = {**os.environ, "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}
    command = [sys.executable, "-c", launcher, bellman.path, *map(str, arguments)]
    return int(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout) / 1024


def _edit(change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return damage


# Each spoils a result of SAVINGS for every command that reads it.
DAMAGES = {
    "empty": lambda path: path.write_bytes(b""),
    "text": lambda path: path.write_text("{}"),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "foreign": lambda path: h5py.File(path, "w").close(),
    "newer": _edit(lambda file: file.attrs.modify("format_version", 2)),
    "no value": _edit(lambda file: file.pop("value")),
    "no policy": _edit(lambda file: file.pop("a_next")),
    "scalar value": _edit(lambda file: put(file, "value", "value", data=1.0)),
    "short grid": _edit(lambda file: put(file, "a", "state", ["a"], data=[0.0, 1.0])),
    "grid of text": _edit(lambda file: put(file, "a", "state", ["a"], shape=61, dtype=h5py.string_dtype())),
    "state first": _edit(lambda file: put(file, "value", "value", ["a", "z", "e"], data=np.zeros((61, 3, 2)))),
    "axis missing": _edit(lambda file: put(file, "value", "value", ["z", "a"], data=np.zeros((3, 61)))),
}
