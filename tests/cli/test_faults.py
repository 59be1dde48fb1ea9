"""No fault of the machine, the files or the user loses a result or goes unexplained."""

import contextlib
import ctypes
import errno
import json
import os
import pty
import re
import resource
import select
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from faults import CPU, ECONOMY, ENDLESS, GROWTH, LIFE, MARKET, contents, library, limited, shim, unsanitized
from results import DAMAGES
from support import DATA, PARAMS, assert_identical, read, write

OLD_SOLVE, OLD_SWEEP = DATA / "format-1" / "solve.h5", DATA / "format-1" / "sweep.h5"
SWEEP = ("sweep", *GROWTH, "--vary", "eta=2.1,2.2,2.3", *CPU)
PANEL = ("simulate", OLD_SOLVE, "--agents", 100, "--periods", 10)

# Each writes the file `out`.
WRITERS = {
    "solve": ("solve", *GROWTH, *CPU, "-o", "out"),
    "sweep": (*SWEEP, "-o", "out"),
    "table": ("merge", OLD_SWEEP, "-o", "../merged.h5", "--csv", "out"),
    "merge": ("merge", OLD_SWEEP, "-o", "out"),
    "panel": (*PANEL, "-o", "out"),
    "panel table": (*PANEL, "--csv", "out"),
    "report": ("report", OLD_SOLVE, "-o", "out"),
}
PREVIOUS = {"out": b"the previous result"}


def assert_ours(run):
    """Every line is a message of ours, and none is from HDF5."""
    assert run.stderr
    assert all(line.startswith(("bellman: ", "see `bellman", " ")) for line in run.stderr.splitlines()), run.stderr
    assert "HDF5-DIAG" not in run.stderr


# Where the result goes


def obey_permissions():
    """Root then heeds them too: this is prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)."""
    ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


@pytest.mark.parametrize(
    "arguments",
    [
        ("solve", "slow.json", "--method", "vfi", "-o"),
        ("sweep", "slow.json", "--method", "vfi", "--vary", "tol=1e-8,1e-9", "-o"),
        ("sweep", "slow.json", "--method", "vfi", "--vary", "tol=1e-8,1e-9", "--csv"),
    ],
    ids=["solve", "sweep", "table"],
)
def test_an_unwritable_output_is_found_before_solving(bellman, tmp_path, arguments):
    write(tmp_path / "slow.json", ENDLESS)
    (tmp_path / "closed").mkdir(0o555)
    assert "folder does not exist" in bellman(*arguments, "absent/out", expect=2).stderr
    assert "is a folder" in bellman(*arguments, "closed", expect=2).stderr
    assert "too long" in bellman(*arguments, "x" * 300, expect=2).stderr
    if subprocess.run(["test", "-w", tmp_path / "closed"], preexec_fn=obey_permissions, check=False).returncode:
        assert "Permission denied" in bellman(*arguments, "closed/out", expect=4, preexec_fn=obey_permissions).stderr
    assert list(contents(tmp_path)) == ["slow.json"]


def test_an_output_may_not_be_an_input_or_the_other_output(bellman, tmp_path):
    shutil.copy(PARAMS, tmp_path)
    shutil.copy(OLD_SOLVE, tmp_path)
    (tmp_path / "link.h5").symlink_to("params.json")
    (tmp_path / "points.csv").write_text("eta\n2\n")
    before = contents(tmp_path)
    for arguments in [
        ("solve", "-o", "params.json"),
        ("solve", "params.json", "-o", tmp_path / "params.json"),
        ("solve", "params.json", "-o", "link.h5"),
        ("solve", "solve.h5"),
        ("sweep", "params.json", "--points", "points.csv", "--csv", "./points.csv"),
        (*SWEEP, "-o", "new", "--csv", "new"),
        (*SWEEP, "-o", "new", "--csv", "./new"),
        ("report", "solve.h5", "-o", "solve.h5"),
    ]:
        assert "same file" in bellman(*arguments, expect=2).stderr
    assert contents(tmp_path) == before


def test_a_result_held_open_is_replaced_safely(bellman, tmp_path):
    old = bellman.solve(*GROWTH, *CPU)
    (tmp_path / "solved.h5").chmod(0o640)
    with h5py.File(tmp_path / "solved.h5") as viewer:
        new = bellman.solve(*GROWTH, "--set", "nk=20", *CPU)
        np.testing.assert_array_equal(viewer["value"], old["value"])
    assert new["value"].shape == (3, 20)
    assert (tmp_path / "solved.h5").stat().st_mode & 0o777 == 0o640


@unsanitized
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def test_a_file_system_without_locks_works(bellman, tmp_path, number):
    environment = shim("refused_locks", errno=number)
    bellman("solve", *GROWTH, *CPU, "-o", "first.h5", env=environment)
    bellman("solve", "first.h5", "--init", "first.h5", *CPU, "-o", "second.h5", env=environment)
    bellman(*SWEEP, "-o", "sweep.h5", env=environment)
    bellman("merge", "sweep.h5", "-o", "merged.h5", env=environment)
    assert set(contents(tmp_path)) == {"first.h5", "second.h5", "sweep.h5", "merged.h5"}


# Faults while writing


@pytest.fixture(params=WRITERS)
def writing(request, bellman, tmp_path):
    """A command and the size of its output, whose place an older file holds."""
    bellman.folder = tmp_path / "work"
    bellman.folder.mkdir()
    assert bellman(*WRITERS[request.param], expect=None).returncode in (0, 3)
    size = (bellman.folder / "out").stat().st_size
    (bellman.folder / "out").write_bytes(PREVIOUS["out"])
    return WRITERS[request.param], size


def leftovers(bellman):
    """A sweep's journal is kept on purpose."""
    return {name: data for name, data in contents(bellman.folder).items() if name != "out.journal"}


def failing_write(bellman, **settings):
    return shim("failed_write", files=f"{bellman.folder}/*.tmp", **settings)


@unsanitized
def test_a_full_disk_leaves_the_previous_result(bellman, writing):
    arguments, size = writing
    for room in (0, size // 10, size // 2, size * 3 // 4):
        run = bellman(*arguments, env=failing_write(bellman, bytes=room), expect=4)
        assert "out: cannot write: No space left on device" in run.stderr
        assert_ours(run)
        assert leftovers(bellman) == PREVIOUS


@unsanitized
def test_a_limit_on_file_size_leaves_the_previous_result(bellman, writing):
    arguments, size = writing
    run = bellman(*arguments, expect=4, **limited(resource.RLIMIT_FSIZE, size - 1))
    assert "File too large" in run.stderr
    assert leftovers(bellman) == PREVIOUS


@unsanitized
def test_a_kill_during_writing_leaves_the_previous_result(bellman, writing):
    arguments, size = writing
    for number in (signal.SIGQUIT, signal.SIGKILL):
        environment = failing_write(bellman, bytes=size // 2, signal=int(number))
        bellman(*arguments, env=environment, expect=-number, **limited(resource.RLIMIT_CORE, 0))
        files = leftovers(bellman)
        assert files["out"] == PREVIOUS["out"]
        assert len(files) == 1 or number == signal.SIGKILL


@unsanitized
def test_sigterm_during_writing_leaves_one_whole_result(bellman, writing):
    arguments, size = writing
    bellman(*arguments, env=failing_write(bellman, bytes=size // 2, signal=int(signal.SIGTERM)), expect=143)
    files = contents(bellman.folder)
    bellman(*arguments, expect=None)
    assert files in (PREVIOUS, contents(bellman.folder))


@unsanitized
def test_a_sweep_stopped_by_a_full_disk_resumes(bellman, tmp_path):
    arguments = ("sweep", *GROWTH, "--vary", "eta=2:3:40", *CPU, "-o")
    bellman(*arguments, "out.h5", env=shim("failed_write", files="*.journal", bytes=0), expect=4)
    assert not contents(tmp_path)
    run = bellman(*arguments, "out.h5", env=shim("failed_write", files="*.journal", bytes=5000), expect=4)
    assert "No space left on device" in run.stderr
    bellman(*arguments, "out.h5", "--resume", env=failing_write(bellman, bytes=5000), expect=4)
    assert json.loads(bellman(*arguments, "out.h5", "--resume", "--json").stdout)["resumed"] == 40
    bellman(*arguments, "whole.h5")
    assert_identical(read(tmp_path / "whole.h5"), read(tmp_path / "out.h5"))


def test_a_full_or_closed_standard_stream_loses_no_result(bellman, tmp_path):
    command = [bellman.path, "solve", PARAMS, *CPU, "--set", "nk=16", "--set", "nz=2", "--json", "-o"]
    reading, broken = os.pipe()
    os.close(reading)
    with open("/dev/full", "w") as full:
        run = subprocess.run([*command, "full.h5"], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, check=False)
    assert run.returncode == 4
    assert b"standard output" in run.stderr
    run = subprocess.run([*command, "piped.h5"], cwd=tmp_path, stdout=broken, stderr=broken, check=False)
    os.close(broken)
    assert run.returncode == 128 + signal.SIGPIPE
    bellman(*command[1:], "closed.h5", preexec_fn=lambda: os.close(2))
    assert read(tmp_path / "full.h5")["info_warnings"] != ""
    assert len(set(contents(tmp_path).values())) == 1
    assert len(contents(tmp_path)) == 3


# Failed allocations


def fail_allocations(bellman, arguments, most, more=0):
    """Fails each allocation in turn, or `most` spread evenly. A run succeeds in full, or says why not and leaves all
    as it was. Returns the messages."""

    def attempt(name, **settings):
        local = type(bellman)(bellman.folder / str(name))
        local.folder.mkdir()
        (local.folder / "out").write_bytes(PREVIOUS["out"])
        run = local(*arguments, env=shim("failed_allocation", **settings), expect=None)
        files = leftovers(local)
        shutil.rmtree(local.folder)
        timeless = re.sub(r'"solve_seconds.*|(time|back end) .*', "", run.stdout)
        return run, (run.returncode, timeless, files)

    sound, expected = attempt("sound", count=bellman.folder / "count")
    count = int((bellman.folder / "count").read_text())
    calls = range(1, count + 1, -(-count // most))
    with ThreadPoolExecutor(2) as pool:
        attempts = list(pool.map(lambda call: attempt(call, fail=call, more=more), calls))
    for call, (run, outcome) in zip(calls, attempts):
        if outcome != expected:
            assert run.returncode == 4, f"allocation {call}: exit {run.returncode}\n{run.stderr}"
            assert re.search("memory|HDF5 reported", run.stderr), f"allocation {call}: {run.stderr}"
            assert outcome[2] in (PREVIOUS, expected[2]), f"allocation {call}"
    assert any(run.returncode == 4 for run, _ in attempts)
    return sound, "".join(run.stderr for run, _ in attempts)


@unsanitized
@pytest.mark.parametrize(
    ("model", "arguments", "status"),
    [
        pytest.param(MARKET, ("solve", "--json"), 0, id="equilibrium"),
        pytest.param(LIFE, ("solve", "--json"), 0, id="horizon"),
        pytest.param(ECONOMY, ("solve", "--set", "beta=2", "--set", "na=0.5"), 2, id="mistakes"),
        pytest.param(LIFE, ("sweep", "--vary", "T=2,0,3", "--json"), 3, id="sweep"),
    ],
)
def test_any_allocation_of_ours_may_fail(bellman, tmp_path, model, arguments, status):
    """Nothing is written, so HDF5 plays no part, and the last resort of app/signals.c must not be needed."""
    arguments = (*arguments, write(tmp_path / "model.json", model), "--no-write", "--threads", 1, *CPU)
    sound, messages = fail_allocations(bellman, arguments, 700)
    assert sound.returncode == status
    assert "unable to go on" not in messages


@unsanitized
@pytest.mark.parametrize(
    ("arguments", "more"),
    [
        pytest.param((*WRITERS["solve"], "--threads", 2), 0, id="solve"),
        pytest.param(WRITERS["solve"], 10**9, id="solve, and all later ones"),
        pytest.param(("solve", OLD_SOLVE, "--init", OLD_SOLVE, *CPU, "-o", "out"), 0, id="init"),
        pytest.param(WRITERS["sweep"], 0, id="sweep"),
        pytest.param(WRITERS["merge"], 0, id="merge"),
    ],
)
def test_a_failed_allocation_leaves_the_previous_result(bellman, arguments, more):
    """HDF5 makes thousands of allocations, so a sample of them fail. BELLMAN_ALLOCATIONS sets its size."""
    sound, messages = fail_allocations(bellman, arguments, int(os.environ.get("BELLMAN_ALLOCATIONS", 70)), more)
    assert sound.returncode in (0, 3)
    assert "damaged" not in messages


# Files that are not what they should be


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("empty", "empty|not an HDF5 file"),
        ("truncated", "truncated or damaged"),
        ("foreign", "not a result of bellman"),
        ("newer", "format 2, newer"),
    ],
)
def test_a_damaged_result_gets_a_message_of_ours(bellman, tmp_path, damage, words):
    for name, source in (("solve.h5", OLD_SOLVE), ("sweep.h5", OLD_SWEEP)):
        DAMAGES[damage](shutil.copyfile(source, tmp_path / name))
    before = contents(tmp_path)
    for arguments in [
        ("merge", "sweep.h5", "-o", "out"),
        ("merge", OLD_SWEEP, "sweep.h5", "-o", "out"),
        ("solve", OLD_SOLVE, "--init", "solve.h5", "-o", "out"),
        ("solve", "solve.h5", "-o", "out"),
        (*SWEEP, "-o", "sweep.h5", "--resume"),
    ]:
        run = bellman(*arguments, expect=2)
        assert re.search(rf"(solve|sweep)\.h5: .*({words})", run.stderr)
        assert_ours(run)
    assert contents(tmp_path) == before


def test_a_result_of_the_wrong_kind_is_refused(bellman, tmp_path):
    shutil.copy(OLD_SOLVE, tmp_path)
    (tmp_path / "other.h5.journal").write_text("my diary\n")
    before = contents(tmp_path)
    assert "result of a sweep" in bellman("solve", OLD_SOLVE, "--init", OLD_SWEEP, "-o", "out", expect=2).stderr
    assert "not this model's" in bellman("solve", *GROWTH, "--init", OLD_SOLVE, expect=2).stderr
    assert "result of a solve" in bellman(*SWEEP, "-o", "solve.h5", "--resume", expect=2).stderr
    assert "not the journal" in bellman(*SWEEP, "-o", "other.h5", "--resume", expect=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["run", "status", "info_shard", "info_runs", "info_fingerprint"])
def test_a_shard_that_lacks_a_dataset_is_refused(bellman, tmp_path, name):
    with h5py.File(shutil.copyfile(OLD_SWEEP, tmp_path / "shard.h5"), "r+") as file:
        del file[name]
    assert_ours(bellman("merge", "shard.h5", "-o", "out", expect=2))
    assert list(contents(tmp_path)) == ["shard.h5"]


# Stopping early


@pytest.mark.parametrize(("method", "steps"), [("vfi", 1), ("vfi", 60), ("auto", 1), ("auto", 2)])
def test_running_out_of_iterations_keeps_a_true_bound(bellman, backend, method, steps):
    model = (*GROWTH, "--set", "nk=300", *backend)
    exact = bellman.solve(*model)
    early = bellman.solve(*model, "--method", method, "--max-iterations", steps, expect=3)
    assert (early["converged"], early["iterations"]) == (0, steps)
    assert "not converged" in str(early["info_warnings"])
    assert 1e-8 < early["error_bound"] < np.inf
    assert np.abs(early["value"] - exact["value"]).max() <= early["error_bound"] + exact["error_bound"]


def stop_once_under_way(bellman, number, *arguments, hang_up=False):
    """Signals the program once its terminal shows progress. Returns what it then wrote there."""
    terminal, far_end = pty.openpty()
    command = [bellman.path, *map(str, arguments)]
    with subprocess.Popen(command, cwd=bellman.folder, stdout=subprocess.DEVNULL, stderr=far_end) as process:
        os.close(far_end)
        try:
            shown = b""
            while not re.search(rb"(iteration|period) \d", shown):
                assert select.select([terminal], [], [], 60)[0]
                shown += os.read(terminal, 4096)
            if hang_up:
                os.close(terminal)
            process.send_signal(number)
            assert process.wait(timeout=2) == 128 + number
        finally:
            process.kill()
    shown = b""
    if not hang_up:
        with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as screen:
            while more := screen.read(4096):
                shown += more
    return shown.decode()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupted_solve_is_saved_and_goes_on(bellman, tmp_path, backend, number):
    options = (write(tmp_path / "slow.json", ENDLESS), "--method", "vfi", *backend)
    (tmp_path / "slow.h5").write_bytes(PREVIOUS["out"])
    assert "--init slow.partial.h5" in stop_once_under_way(bellman, number, "solve", *options)
    assert set(contents(tmp_path)) == {"slow.json", "slow.h5", "slow.partial.h5"}
    assert (tmp_path / "slow.h5").read_bytes() == PREVIOUS["out"]
    partial = read(tmp_path / "slow.partial.h5")
    assert partial["converged"] == 0
    assert np.abs(partial["value"] - partial["y"][:, None] / (1 - partial["beta"])).max() <= partial["error_bound"]
    cold = bellman.solve(*options, "--max-iterations", 100, expect=3)
    further = bellman.solve(*options, "--max-iterations", 100, "--init", "slow.partial.h5", expect=3)
    assert further["error_bound"] < min(partial["error_bound"], cold["error_bound"])
    done = bellman.solve(options[0], *backend, "--set", "beta=0.5", "--init", "slow.partial.h5")
    assert np.abs(done["value"] - 2 * done["y"][:, None]).max() <= done["error_bound"] <= 1e-8


def test_an_interrupted_exhaustive_search_stops_inside_a_step(bellman, tmp_path, backend):
    """A single step on the full grid would take far longer than the stop may."""
    nk = 400000 if backend == CPU else 4000000
    model = (PARAMS, "--set", f"nk={nk}", "--set", "nz=1", "--search", "exhaustive", *backend)
    stop_once_under_way(bellman, signal.SIGINT, "solve", *model)
    partial = read(tmp_path / "params.partial.h5")
    assert (partial["converged"], partial["value"].shape) == (0, (1, nk))
    assert np.isfinite(partial["value"]).all()


def test_a_lost_terminal_saves_the_iterate_too(bellman, tmp_path):
    options = (write(tmp_path / "slow.json", ENDLESS), "--method", "vfi", *CPU)
    stop_once_under_way(bellman, signal.SIGHUP, "solve", *options, hang_up=True)
    assert read(tmp_path / "slow.partial.h5")["converged"] == 0


# No GPU

LOOKS_LONG = (*GROWTH, "--set", "nk=4096", "--set", "beta=0.999999", "--set", "tol=1e9", "--method", "vfi")
LIBRARIES = ("libcuda.so.1", "libnvrtc.so.12", "libcublas.so.12")


def mock_cuda(folder, libraries=LIBRARIES, **settings):
    """An empty libcuda.so.1 hides any real one."""
    folder = folder / "cuda"
    folder.mkdir()
    (folder / "libcuda.so.1").touch()
    for name in libraries:
        shutil.copy(library("mock_cuda"), folder / name)
    return {
        **shim("mock_cuda", **settings),
        "LD_PRELOAD": "",
        "LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
        "BELLMAN_CUDA_LIBRARIES": str(folder),
        "XDG_CACHE_HOME": str(folder),
    }


def assert_only_the_cpu_works(bellman, environment, cause):
    assert cause in bellman("solve", *GROWTH, "--backend", "gpu", env=environment, expect=4).stderr
    assert cause in bellman(*SWEEP, "--backend", "gpu", env=environment, expect=4).stderr
    assert not contents(bellman.folder)
    assert json.loads(bellman("solve", *LOOKS_LONG, "--json", env=environment).stdout)["backend"] == "cpu"


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"libraries": ()}, "no NVIDIA driver"),
        ({"version": 11080}, "too old (it supports CUDA 11.8"),
        ({"devices": 0}, "finds no device"),
        ({"failing": "cuInit"}, "a mock fault"),
        ({"libraries": LIBRARIES[::2]}, "NVRTC (libnvrtc.so.12) was not found"),
        ({"libraries": LIBRARIES[:2]}, "cuBLAS (libcublas.so.12) was not found"),
        ({"architecture": 80}, "cannot compile for compute capability 9.0"),
    ],
    ids=["no driver", "old driver", "no device", "broken driver", "no NVRTC", "no cuBLAS", "old NVRTC"],
)
def test_without_a_usable_gpu_the_cause_is_named(bellman, tmp_path, machine, cause):
    environment = mock_cuda(tmp_path, **machine)
    assert cause in bellman("devices", env=environment).stdout
    assert_only_the_cpu_works(bellman, environment, cause)


@pytest.mark.parametrize("call", ["cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxSetCurrent", "cuMemGetInfo"])
def test_a_card_that_will_not_open_is_passed_over(bellman, tmp_path, call):
    assert_only_the_cpu_works(bellman, mock_cuda(tmp_path, failing=call), f"{call}: a mock fault")


def test_a_card_that_fails_later_is_a_machine_fault(bellman, tmp_path):
    environment = mock_cuda(tmp_path)
    assert "back end  gpu (Mock)" in bellman("check", *LOOKS_LONG, env=environment).stdout
    for arguments in (("solve", *GROWTH), SWEEP):
        assert "a mock fault" in bellman(*arguments, "--backend", "gpu", env=environment, expect=4).stderr
    assert not contents(tmp_path)


def test_auto_takes_the_cpu_if_only_the_gpu_is_too_small(bellman, tmp_path):
    environment = mock_cuda(tmp_path, free=1000)
    run = bellman("solve", *LOOKS_LONG, "--json", env=environment)
    assert json.loads(run.stdout)["backend"] == "cpu"
    assert "so the CPU takes it" in run.stderr
    run = bellman("check", *LOOKS_LONG, "--backend", "gpu", env=environment, expect=4)
    assert re.search(r"needs \d+ bytes .* of GPU memory, and 1000 bytes", run.stderr)


def test_hiding_a_real_gpu(bellman, tmp_path, gpu):
    for environment, cause in [
        ({"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES is empty"),
        ({"BELLMAN_CUDA_LIBRARIES": str(tmp_path)}, "NVRTC"),
    ]:
        assert cause in bellman("devices", env=environment).stdout
        assert_only_the_cpu_works(bellman, environment, cause)
        (tmp_path / "params.h5").unlink()


# People


def test_results_do_not_depend_on_the_locale(bellman, tmp_path):
    """A shim stands for a program that calls setlocale and then the library."""
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("a German locale cannot be built")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["locale", "decimal_point"], env={**os.environ, **german}) == b",\n"
    adopted = {} if "BELLMAN_SANITIZED" in os.environ else shim("adopted_locale")
    model = (write(tmp_path / "model.json", MARKET), "--set", "gamma=2.25", "--threads", 2, *CPU)
    outcomes = []
    for environment in ({"LC_ALL": "C"}, german, {**german, **adopted}):
        scalars = json.loads(bellman("solve", *model, "--json", env=environment).stdout)
        points = ("--vary", "beta=0.9:1.2:4")
        bellman("sweep", *model, *points, "-o", "sweep.h5", "--csv", "sweep.csv", env=environment, expect=3)
        outcomes.append((scalars["r"], contents(tmp_path)))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("slove", "no command called slove"),
        ("model.json", "put `solve` first"),
        ("solve", "params.json: cannot read"),
        ("solve . -o out", "cannot read"),
        ("solve model.json model.json", "unexpected argument"),
        ("solve model.json --thread 2", "no option --thread"),
        ("solve model.json --vary beta=1,2", "no option --vary"),
        ("solve model.json -o", "needs a value"),
        ("solve model.json -o --quiet", "needs a value"),
        ("solve model.json --quiet=no", "takes no value"),
        ("solve model.json --backend tpu", "auto|cpu|gpu"),
        ("solve model.json --threads 0", "--threads"),
        ("solve model.json --max-iterations 1.5", "--max-iterations"),
        ("solve model.json --set beta", "NAME=VALUE"),
        ("solve model.json --set bta=0.9", "beta"),
        ("solve model.json --set beta=", "beta"),
        ("solve model.json --init absent.h5", "absent.h5: cannot read"),
        ("sweep", "usage: bellman sweep"),
        ("sweep model.json", "needs --vary"),
        ("sweep model.json --vary beta", "beta"),
        ("sweep model.json --vary beta=0.9:0.95", "beta"),
        ("sweep model.json --vary beta=0.9 --vary beta=0.8", "varied twice"),
        ("sweep model.json --vary beta=0.9 --points absent.csv", "not both"),
        ("sweep model.json --points absent.csv", "absent.csv"),
        ("sweep model.json --vary beta=0.9 --keep most", "summary|all"),
        ("sweep model.json --vary beta=0.9 --init absent.h5", "--init"),
        ("sweep model.json --vary beta=0.9 --resume --no-write", "--resume"),
        *((f"sweep model.json --vary beta=0.9 --shard {shard}", "I/N") for shard in ("2/2", "1", "/2", "0/0", "0/2x")),
        ("merge", "usage: bellman merge"),
        ("merge model.json", "needs -o"),
        ("devices now", "unexpected argument"),
    ],
)
def test_bad_usage(bellman, tmp_path, arguments, words):
    write(tmp_path / "model.json", ECONOMY)
    run = bellman(*arguments.split(), expect=2)
    assert words in run.stderr
    assert not run.stdout
    assert_ours(run)
    assert list(contents(tmp_path)) == ["model.json"]


def test_json_has_no_key_twice(bellman, tmp_path):
    names = ("backend", "solve_seconds", "total_seconds", "gpu_compiles")
    model = {**ECONOMY, "parameters": {**ECONOMY["parameters"], **dict.fromkeys(names, -1)}}
    run = bellman("solve", write(tmp_path / "model.json", model), "--json", *CPU)
    pairs = json.loads(run.stdout, object_pairs_hook=list)
    assert len(pairs) == len(dict(pairs))
    for name in names:
        assert dict(pairs)[name] != -1 == read(tmp_path / "model.h5")[name]
        assert f"{name} is left out" in run.stderr
