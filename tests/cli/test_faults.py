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
from faults import CPU, ECONOMY, ENDLESS, GROWTH, LIFE, MARKET, SWEEP, assert_ours, contents, limited, shim, unsanitized
from results import DAMAGES
from support import DATA, PARAMS, PROMPTLY, assert_identical, read, write

OLD_SOLVE, OLD_SWEEP = DATA / "format-1" / "solve.h5", DATA / "format-1" / "sweep.h5"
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


@unsanitized
def test_every_allocation_of_a_written_solve_may_fail(bellman):
    """A sample misses the two or three that leave HDF5 half started."""
    sound, _ = fail_allocations(bellman, (*WRITERS["solve"], "--threads", 1), 10**6)
    assert sound.returncode == 0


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


def stop_once_under_way(bellman, number, *arguments, hang_up=False, reports=1):
    """Signals the program once its terminal has shown progress so often. Returns what it then wrote there."""
    terminal, far_end = pty.openpty()
    command = [bellman.path, *map(str, arguments)]
    with subprocess.Popen(command, cwd=bellman.folder, stdout=subprocess.DEVNULL, stderr=far_end) as process:
        os.close(far_end)
        try:
            shown = b""
            while len(re.findall(rb"(?:iteration|period) \d", shown)) < reports:
                assert select.select([terminal], [], [], 60)[0]
                shown += os.read(terminal, 4096)
            if hang_up:
                os.close(terminal)
            process.send_signal(number)
            assert process.wait(timeout=PROMPTLY) == 128 + number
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
    assert "was interrupted" in str(partial["info_warnings"])
    assert np.abs(partial["value"] - partial["y"][:, None] / (1 - partial["beta"])).max() <= partial["error_bound"]
    cold = bellman.solve(*options, "--max-iterations", 100, expect=3)
    further = bellman.solve(*options, "--max-iterations", 100, "--init", "slow.partial.h5", expect=3)
    assert further["error_bound"] < min(partial["error_bound"], cold["error_bound"])
    done = bellman.solve(options[0], *backend, "--set", "beta=0.5", "--init", "slow.partial.h5")
    assert np.abs(done["value"] - 2 * done["y"][:, None]).max() <= done["error_bound"] <= 1e-8


def test_an_interrupted_life_cycle_is_saved_but_offers_no_start(bellman, tmp_path):
    model = {**ENDLESS, "horizon": 40, "reward": "y - mod(a' * 7, a + 0.1)", "discount": 0.9}
    model["states"] = {"a": {"min": 0, "max": 1, "n": 5000}}
    said = stop_once_under_way(bellman, signal.SIGINT, "solve", write(tmp_path / "life.json", model), *CPU)
    assert "the work so far is in life.partial.h5" in said
    assert read(tmp_path / "life.partial.h5")["converged"] == 0


def test_a_large_interrupted_solve_is_saved_on_thinner_grids(bellman, tmp_path, backend):
    model = (PARAMS, "--set", "nk=2500000", *backend)
    said = stop_once_under_way(bellman, signal.SIGINT, "solve", *model, "--search", "exhaustive", reports=4)
    assert "thinner grids" in said
    partial = read(tmp_path / "params.partial.h5")
    assert (partial["converged"], partial["error_bound"]) == (0, np.inf)
    assert partial["value"].shape == (4, len(partial["k"])) < (4, 300_000)
    assert np.array_equal(partial["k_next"], partial["k"][partial["k_next_index"]])
    done = bellman.solve(PARAMS, *backend, "--init", "params.partial.h5")
    assert partial["k"][[0, -1]] == pytest.approx(done["k"][[0, -1]])
    assert np.abs(partial["value"][:, 0] - done["value"][:, 0]).max() < 0.1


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
