"""Runs the program named in BELLMAN, or build/bellman."""

import collections
import functools
import os
import shutil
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
        return self.result_of("solve", model, *options, expect=expect, output="solved.h5")

    def path_of(self, model, *options):
        return self.result_of("path", model, *options)

    def jacobian_of(self, model, inputs, *options):
        return self.result_of("jacobian", model, "--inputs", inputs, *options)

    def result_of(self, command, model, *options, expect=0, output="result.h5"):
        source = write(self.folder / "model.json", model) if isinstance(model, dict) else model
        self(command, source, "-o", output, *options, expect=expect)
        return read(self.folder / output)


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


@pytest.fixture
def on_each_backend(bellman, backend):
    """Has every bellman.solve of a test run on each back end."""
    solve = bellman.solve
    bellman.solve = lambda model, *options, **keywords: solve(model, *backend, *options, **keywords)


@pytest.fixture
def mpirun(bellman):
    """Runs bellman-mpi on three ranks of this machine, talking through shared memory."""
    program = bellman.path.with_name("bellman-mpi")
    if not program.exists() or not shutil.which("mpirun"):
        pytest.skip("bellman-mpi was not built, or there is no mpirun")
    environment = {
        **os.environ,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_plm": "isolated",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",  # Open MPI leaks
    }

    def launch(*arguments, expect=0, env=None, threads=1, verb="sweep"):
        command = ["mpirun", "--host", "localhost:3", "--oversubscribe", "--bind-to", "none", "-n", "3", program]
        command += [verb, *map(str, arguments), *(("--threads", str(threads)) if threads else ())]
        options = {"cwd": bellman.folder, "env": {**environment, **(env or {})}, "timeout": 120}
        run = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert run.returncode == expect, run.stderr
        return run

    return launch


def pytest_collection_modifyitems(items):
    """Sanitizers look for faults of memory, which a few cases of a long test show as well as all."""
    seen = collections.Counter()
    for item in items if "BELLMAN_SANITIZED" in os.environ else ():
        if (mark := item.get_closest_marker("sanitized_cases")) and "gpu" not in item.name:
            seen[item.function] += 1
            if seen[item.function] > mark.args[0]:
                item.add_marker(pytest.mark.skip(reason="enough cases of this test have run under the sanitizers"))
