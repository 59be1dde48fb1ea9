"""Sweeps: in one process, in shards, interrupted, and over MPI."""

import csv
import json
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray
from faults import CPU, ECONOMY, ENDLESS, GROWTH, LIFE, MARKET, contents, shim, unsanitized
from results import peak_megabytes
from support import PARAMS, PROMPTLY, assert_identical, read, write

MIXED = (*GROWTH, "--vary", "beta=0.9,1.2,0.95,0.8", "--vary", "eta=2.1:2.9:3")  # runs 3 to 5 are bad
MANY = (*GROWTH, "--vary", "beta=0.5:0.95:100", "--vary", "eta=2.1:2.9:20")


def sweep(bellman, *arguments, name="sweep.h5", **options):
    bellman("sweep", *arguments, "-o", name, **options)
    return read(bellman.folder / name)


def summary(bellman, *arguments, **options):
    return json.loads(bellman("sweep", *arguments, "--json", **options).stdout)


def model_file(bellman, model):
    return write(bellman.folder / "swept.json", model)


def assert_run_is_solve(swept, run, single):
    """Values agree within the two bounds, and all else that both files hold to rounding."""
    slack = swept["error_bound"][run] + single["error_bound"]
    assert (swept["status"][run], swept["converged"][run]) == (0, 1)
    assert swept["error_bound"][run] <= swept["info_tol"][run]
    assert abs(swept["stat_value_mean"][run] - single["value"].mean()) <= slack + 1e-12
    for name, expected in single.items():
        if name in ("config", "error_bound", "iterations", "t", "stat_percent", "stat_top") or "info_" in name:
            continue
        found = swept.get(f"{name}_grid", swept.get(name))
        if found is not None and found.ndim == expected.ndim + 1:
            found = found[run][: len(expected)] if expected.ndim else found[run]
            np.testing.assert_allclose(found, expected, rtol=0, atol=slack if name == "value" else 1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("model", "name", "values", "keep", "needed"),
    [
        pytest.param(None, "eta", [1, 2, 3.5], "all", {"value", "k_next_index", "k_grid", "z_transition"}, id="growth"),
        pytest.param(None, "nk", [17, 700, 64], "summary", {"kmax"}, id="grid sizes"),
        pytest.param(None, "nz", [1, 6, 2], "summary", {"kmax"}, id="chain sizes"),
        pytest.param(None, "tol", [1e-3, 1e-9], "all", {"value"}, id="tolerances"),
        pytest.param(ECONOMY, "beta", [0.9, 0.95], "all", {"distribution", "A", "stat_gini_a"}, id="distribution"),
        pytest.param(MARKET, "beta", [0.9, 0.94], "all", {"r", "r_residual", "A"}, id="equilibrium"),
        pytest.param(LIFE, "beta", [0.9, 1.1], "all", {"distribution", "value", "A"}, id="horizon"),
        pytest.param(LIFE, "T", [3, 7, 1], "summary", {"A", "stat_percentile_c"}, id="horizon lengths"),
    ],
)
def test_sweep_equals_single_solves(bellman, backend, model, name, values, keep, needed):
    source = (model_file(bellman, model),) if model else GROWTH
    swept = sweep(bellman, *source, "--vary", f"{name}={','.join(map(str, values))}", "--keep", keep, *backend)
    assert needed <= set(swept)
    assert ("value" in swept) == (keep == "all")
    assert swept["run"].tolist() == list(range(len(values)))
    for run, value in enumerate(values):
        assert_run_is_solve(swept, run, bellman.solve(*source, "--set", f"{name}={value}", *backend))


def test_shorter_horizons_are_padded_with_nan(bellman):
    swept = sweep(bellman, model_file(bellman, LIFE), "--vary", "T=2,4", *CPU)
    assert np.isnan(swept["A"]).tolist() == [[False, False, True, True], [False] * 4]


def test_last_vary_is_fastest_and_a_table_gives_the_same(bellman, tmp_path):
    swept = sweep(bellman, *GROWTH, "--vary", "beta=0.9:0.94:3", "--vary", "eta=1,5", *CPU)
    points = [(0.9, 1), (0.9, 5), (0.92, 1), (0.92, 5), (0.94, 1), (0.94, 5)]
    assert list(zip(swept["beta"], swept["eta"])) == points
    (tmp_path / "points.csv").write_text("beta,eta\n" + "".join(f"{beta},{eta}\n" for beta, eta in points))
    assert_identical(swept, sweep(bellman, *GROWTH, "--points", "points.csv", *CPU))


def test_runs_depend_on_neither_neighbours_nor_threads(bellman, backend):
    options = (model_file(bellman, MARKET), "--keep", "all", *backend)
    forward = sweep(bellman, *options, "--vary", "beta=0.9,0.92,0.94,0.93", "--threads", 1)
    backward = sweep(bellman, *options, "--vary", "beta=0.93,0.94,0.92,0.9", "--threads", 3)
    alone = sweep(bellman, *options, "--vary", "beta=0.94", "--threads", 3)
    for name in ("value", "distribution", "r", "A", "error_bound", "iterations", "info_trials"):
        np.testing.assert_array_equal(forward[name], backward[name][::-1], err_msg=name)
        np.testing.assert_array_equal(forward[name][2], alone[name][0], err_msg=name)


@pytest.mark.parametrize(("vary", "axis"), [("na=" + "40," * 30 + "41" + ",40" * 30, "a"), ("T=3,4", "t")])
def test_keep_all_refuses_varying_sizes(bellman, tmp_path, vary, axis):
    run = bellman("sweep", model_file(bellman, LIFE), "--vary", vary, "--keep", "all", expect=2)
    assert f"the size of {axis} is" in run.stderr
    assert "--keep summary" in run.stderr
    assert list(contents(tmp_path)) == ["swept.json"]


def test_bad_points_get_their_own_status_and_message(bellman, tmp_path, backend):
    (tmp_path / "points.csv").write_text("beta,na\n0.92,40\n1.2,40\n0.1,40\n0.92,40.5\n0.92,1e12\n0.92,40\n")
    swept = sweep(bellman, model_file(bellman, MARKET), "--points", "points.csv", *backend, expect=3)
    assert swept["status"].tolist() == [0, 2, 3, 2, 4, 0]
    assert swept["converged"].tolist() == [1, 0, 0, 0, 0, 1]
    assert swept["beta"].tolist() == [0.92, 1.2, 0.1, 0.92, 0.92, 0.92]
    assert swept["na"].tolist() == [40, 40, 40, 40.5, 1e12, 40]
    assert swept["gamma"].tolist() == [2.5] * 6
    for message, words in zip(swept["info_message"][1:], ["beta is 1.2", "no equilibrium", "na is 40.5", "bytes"]):
        assert words in message
    assert np.isnan(swept["A"][[1, 3, 4]]).all()
    assert (swept["A"][0], swept["info_message"][0]) == (swept["A"][5], swept["info_message"][5])


def test_a_bad_points_arrays_are_missing_not_its_neighbours(bellman, backend):
    swept = sweep(bellman, *MIXED, "--keep", "all", "--threads", 1, *backend, expect=3)
    bad = swept["beta"] == 1.2
    assert np.isnan(swept["value"][bad]).all()
    assert (swept["k_next_index"][bad] == -1).all()
    assert np.isfinite(swept["value"][~bad]).all()


def test_every_point_may_be_bad_and_the_files_own_may_be(bellman):
    assert sweep(bellman, *GROWTH, "--vary", "beta=1.1,1.2", *CPU, expect=3)["status"].tolist() == [2, 2]
    assert sweep(bellman, *GROWTH, "--set", "beta=7", "--vary", "beta=0.9", *CPU)["status"].tolist() == [0]


def test_running_out_of_iterations_fails_only_that_run(bellman):
    options = ("--vary", "beta=0.1,0.99", "--method", "vfi", "--max-iterations", 50, *CPU)
    swept = sweep(bellman, *GROWTH, *options, expect=3)
    assert swept["status"].tolist() == [0, 3]
    assert swept["iterations"][1] == 50


def test_json_counts_the_runs_and_no_write_leaves_nothing(bellman, tmp_path):
    counts = summary(bellman, *MIXED, "--no-write", *CPU, expect=3)
    assert (counts["runs"], counts["failed"], counts["resumed"], counts["backend"]) == (12, 3, 0, "cpu")
    assert 0 < counts["solve_seconds"] < counts["total_seconds"]
    assert not contents(tmp_path)


def test_csv_holds_the_same_numbers_and_text(bellman, tmp_path):
    options = (model_file(bellman, LIFE), "--vary", "beta=0.9,-1", "--vary", "T=2,3", *CPU)
    swept = sweep(bellman, *options, "--csv", "table.csv", expect=3)
    with open(tmp_path / "table.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["info_message"] for row in rows] == swept["info_message"].tolist()
    assert "," in rows[2]["info_message"]
    columns = {name: swept[name] for name in ("run", "beta", "status", "error_bound", "stat_value_mean")}
    for name, expected in {**columns, "A_t0": swept["A"][:, 0], "C_t2": swept["C"][:, 2]}.items():
        np.testing.assert_array_equal([float(row[name] or "nan") for row in rows], expected, err_msg=name)
    bellman("sweep", *options, "--csv", "alone.csv", "--no-write", expect=3)
    files = contents(tmp_path)
    assert set(files) == {"swept.json", "sweep.h5", "table.csv", "alone.csv"}
    assert files["alone.csv"] == files["table.csv"]


def test_result_opens_in_xarray(bellman, tmp_path):
    model = {**LIFE, "choices": {"h": {"values": [0, 0.5, 1]}}, "reward": "crra(c, gamma) - h"}
    swept = sweep(bellman, model_file(bellman, model), "--vary", "r=0:0.03:4", "--keep", "all", *CPU)
    with xarray.open_dataset(tmp_path / "sweep.h5") as result:
        assert result["value"].dims == result["h"].dims == ("run", "t", "y", "a")
        assert result["a_grid"].dims == ("run", "a")
        assert result["A"].dims == ("run", "t")
        assert result["r"].dims == result["status"].dims == ("run",)
        assert not any("phony" in name for name in result.dims)
        np.testing.assert_array_equal(result["value"], swept["value"])


@pytest.mark.parametrize("name", ["run", "status", "a_grid"])
def test_names_that_clash_with_a_sweeps_datasets_are_refused(bellman, name):
    model = {**ECONOMY, "parameters": {**ECONOMY["parameters"], name: 1}}
    run = bellman("sweep", model_file(bellman, model), "--vary", "r=0,0.01", "--keep", "all", expect=2)
    assert f"{name}: the name clashes" in run.stderr


@pytest.mark.sanitized_cases(0)
def test_memory_does_not_grow_with_the_runs(bellman, tmp_path):
    """Holding the further 100,000 records would take over 40 MB."""
    tiny = (PARAMS, "--set", "nk=2", "--set", "nz=1", "--set", "beta=0.1", "--quiet", *CPU)
    files = ("-o", tmp_path / "many.h5", "--csv", tmp_path / "many.csv")
    few, many = (peak_megabytes(bellman, "sweep", *tiny, *files, "--vary", f"eta=2:3:{n}") for n in (40000, 140000))
    assert many < few + 12
    assert (tmp_path / "many.csv").read_bytes().count(b"\n") == 140001


# Shards


def make_shards(bellman, count, *arguments):
    for index in range(count):
        assert bellman("sweep", *arguments, "--shard", f"{index}/{count}", expect=None).returncode in (0, 3)
    return [f"params.{index}-of-{count}.h5" for index in range(count)]


@pytest.mark.parametrize("keep", ["summary", "all"])
def test_merged_shards_equal_the_whole(bellman, tmp_path, backend, keep):
    options = (*MIXED, "--keep", keep, "--distribution", *backend)
    whole = sweep(bellman, *options, "--csv", "whole.csv", expect=3)
    shards = make_shards(bellman, 5, *options)
    run = bellman("merge", *shards[::-1], "-o", "merged.h5", "--csv", "merged.csv", expect=3)
    assert "3 of the 12 runs" in run.stderr
    assert_identical(whole, read(tmp_path / "merged.h5"))
    assert (tmp_path / "merged.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_shards_may_outnumber_the_runs_and_differ_in_horizon(bellman, tmp_path):
    options = (write(tmp_path / "params.json", LIFE), "--vary", "T=2,6", *CPU)
    bellman("merge", *make_shards(bellman, 4, *options, "--csv", "part.csv"), "-o", "merged.h5")
    assert_identical(sweep(bellman, *options), read(tmp_path / "merged.h5"))


def test_merge_refuses_missing_doubled_and_mismatched_shards(bellman, tmp_path):
    options = (*GROWTH, "--vary", "eta=1:5:6", *CPU)
    first, second, third = make_shards(bellman, 3, *options)
    shutil.copy(tmp_path / second, tmp_path / "copy.h5")
    bellman("sweep", *options, "--shard", "2/3", "--set", "rho=0.9", "-o", "model.h5")
    bellman("sweep", *options, "--shard", "2/3", "--method", "vfi", "-o", "options.h5")
    bellman("sweep", *GROWTH, "--vary", "eta=1:6:6", *CPU, "--shard", "2/3", "-o", "points.h5")
    bellman("sweep", *options, "--shard", "2/4", "-o", "count.h5")
    bellman("solve", *GROWTH, *CPU, "-o", "solve.h5")
    before = contents(tmp_path)
    for shards, words in [
        ((first, third), "shard 1/3 is missing"),
        ((third,), "shard 0/3 is missing"),
        ((first, second), "shard 2/3 is missing"),
        ((first, second, "copy.h5"), "shard 1/3 is given twice"),
        ((first, second, third, third), "shard 2/3 is given twice"),
        ((first, second, "model.h5"), "model.h5: does not match"),
        ((first, second, "options.h5"), "options.h5: does not match"),
        ((first, second, "points.h5"), "points.h5: does not match"),
        ((first, second, "count.h5"), "one of 4 shards"),
        ((first, second, "solve.h5"), "result of a solve"),
        ((first, second, "absent.h5"), "absent.h5: cannot read"),
    ]:
        assert words in bellman("merge", *shards, "-o", "merged.h5", expect=2).stderr
    assert "same file" in bellman("merge", first, second, third, "-o", second, expect=2).stderr
    assert contents(tmp_path) == before


# Stopping and resuming


def interrupt(bellman, number, *arguments):
    """Sends a signal after some tens of runs."""
    environment = shim("failed_write", files="*.journal", bytes=20000, signal=int(number))
    status = -number if number == signal.SIGKILL else 128 + number
    return bellman("sweep", *arguments, "-o", "stopped.h5", env=environment, expect=status)


@unsanitized
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_killed_and_resumed_equals_uninterrupted(bellman, tmp_path, backend, number):
    options = (*MANY, *backend)
    run = interrupt(bellman, number, *options)
    assert ("--resume" in run.stderr) == (number != signal.SIGKILL)
    assert list(contents(tmp_path)) == ["stopped.h5.journal"]
    counts = summary(bellman, *options, "-o", "stopped.h5", "--resume")
    assert 30 < counts["resumed"] < counts["runs"] == 2000
    assert list(contents(tmp_path)) == ["stopped.h5"]
    assert_identical(sweep(bellman, *options), read(tmp_path / "stopped.h5"))


def test_a_running_sweep_keeps_others_off_its_journal_and_stops_inside_a_run(bellman, tmp_path):
    points = ("--vary", "beta=0.5,0.999999999", "--method", "vfi")
    arguments = ("sweep", model_file(bellman, ENDLESS), *points, *CPU, "-o", "slow.h5")
    journal = tmp_path / "slow.h5.journal"
    with subprocess.Popen([bellman.path, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not (journal.exists() and journal.stat().st_size > 100):
                time.sleep(0.01)
            assert "another sweep is writing" in bellman(*arguments, expect=2).stderr
            process.terminate()
            assert "stopped after 1 of 2 runs" in process.communicate(timeout=PROMPTLY)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGTERM
    assert journal.exists()


@unsanitized
def test_resume_refuses_any_change_and_keeps_the_journal(bellman, tmp_path):
    interrupt(bellman, signal.SIGTERM, *MANY, *CPU)
    before = contents(tmp_path)
    points = (*MANY[:-1], "eta=2.1:2.8:20")
    changes = [("--set", "rho=0.9"), ("--keep", "all"), ("--precision", "single"), ("--shard", "0/2")]
    for arguments in [points, *(MANY + change for change in changes)]:
        assert "cannot resume" in bellman("sweep", *arguments, *CPU, "-o", "stopped.h5", "--resume", expect=2).stderr
    assert contents(tmp_path) == before
    assert summary(bellman, *points, *CPU, "-o", "stopped.h5")["resumed"] == 0


@unsanitized
def test_resume_solves_torn_records_again_and_counts_old_failures(bellman, tmp_path):
    options = (*GROWTH, "--vary", "eta=2.1:2.9:50", "--vary", "beta=0.9,1.2", "--threads", 1, *CPU)
    interrupt(bellman, signal.SIGKILL, *options)
    journal = tmp_path / "stopped.h5.journal"
    damaged = bytearray(journal.read_bytes()[:-100])
    damaged[5000:6000] = b"\1" * 1000
    journal.write_bytes(damaged)
    counts = summary(bellman, *options, "-o", "stopped.h5", "--resume", expect=3)
    assert counts["failed"] == 50
    assert counts["resumed"] > 30
    assert_identical(sweep(bellman, *options, expect=3), read(tmp_path / "stopped.h5"))


def test_resume_starts_a_new_sweep_and_leaves_a_finished_one(bellman, tmp_path):
    options = (*MIXED, *CPU, "-o", "sweep.h5", "--resume")
    assert summary(bellman, *options, expect=3)["resumed"] == 0
    finished = contents(tmp_path)
    counts = summary(bellman, *options, expect=3)
    assert (counts["resumed"], counts["failed"]) == (12, 3)
    assert "cannot resume" in bellman("sweep", *options, "--set", "rho=0.9", expect=2).stderr
    assert contents(tmp_path) == finished


# MPI


@pytest.mark.parametrize(("points", "status"), [(MANY, 0), ((*MIXED, "--keep", "all"), 3)], ids=["many", "mixed"])
def test_mpi_equals_serial(bellman, tmp_path, mpirun, backend, points, status):
    run = mpirun(*points, *backend, "-o", "shared.h5", "--csv", "shared.csv", "--json", expect=status)
    serial = sweep(bellman, *points, *backend, "--csv", "serial.csv", expect=status)
    assert json.loads(run.stdout)["runs"] == len(serial["run"])
    assert_identical(serial, read(tmp_path / "shared.h5"))
    files = contents(tmp_path)
    assert set(files) == {"shared.h5", "shared.csv", "sweep.h5", "serial.csv"}
    assert files["shared.csv"] == files["serial.csv"]


@unsanitized
def test_mpi_resumes_a_serial_sweep_and_its_own(bellman, tmp_path, mpirun):
    interrupt(bellman, signal.SIGKILL, *MANY, *CPU)
    options = (*MANY, *CPU, "-o", "stopped.h5", "--resume")
    mpirun(*options, env=shim("failed_write", files="*.journal", bytes=20000, signal=int(signal.SIGTERM)), expect=143)
    assert "No space" in mpirun(*options, env=shim("failed_write", files="*.journal", bytes=20000), expect=4).stderr
    assert 100 < json.loads(mpirun(*options, "--json").stdout)["resumed"] < 2000
    assert_identical(sweep(bellman, *MANY, *CPU), read(tmp_path / "stopped.h5"))


@pytest.mark.parametrize("mistake", [("--vary", "bta=1,2"), ("--vray", "eta=1,2"), ("--backend", "abacus")], ids=str)
def test_mpi_reports_a_mistake_once(mpirun, mistake):
    assert len(re.findall("^bellman: ", mpirun(*GROWTH, *mistake, expect=2).stderr, re.MULTILINE)) == 1


# What the GPU is spared

ETAS = (*GROWTH, "--vary", "eta=2.1,2.2,2.3")


@pytest.mark.parametrize(("threads", "precision"), [(1, "double"), (2, "double"), (5, "single")])
def test_a_crowded_card_gives_each_run_the_bits_of_its_own_solve(bellman, gpu, threads, precision):
    """Among so many, a run has one small block. The first and last exponents have kernels of their own."""
    model = (PARAMS, "--set", "nk=1024", "--set", "nz=7", "--precision", precision, *gpu)
    model += ("--set", "tol=1e-2") if precision == "single" else ()
    points = ("--vary", "beta=0.9:0.96:20", "--vary", "eta=1.5:2:16", "--keep", "all")
    swept = sweep(bellman, *model, *points, "--threads", threads)
    assert not swept["status"].any()
    for run in (0, 7, 159, 317):
        values = (f"--set={name}={float(swept[name][run])!r}" for name in ("beta", "eta"))
        single = bellman.solve(*model, *values)
        for name in ("value", "k_next_index", "error_bound"):
            np.testing.assert_array_equal(swept[name][run], single[name], err_msg=f"{name} of run {run}")


@pytest.mark.parametrize(("nk", "nz"), [(3, 5), (333, 8), (1025, 6), (1500, 7), (700, 4), (1100, 12)])
def test_a_block_of_its_own_gives_a_run_the_bits_of_a_whole_card(bellman, gpu, nk, nz):
    """A thread may have no column, a pair, or several, and the last pair may be one column twice."""
    model = (PARAMS, "--set", f"nk={nk}", "--set", f"nz={nz}", *gpu)
    swept = sweep(bellman, *model, "--vary", "beta=0.9:0.96:300", "--keep", "all", "--threads", 2)
    single = bellman.solve(*model, "--set", "beta=0.96")
    for name in ("value", "k_next_index", "error_bound", "iterations"):
        np.testing.assert_array_equal(swept[name][-1], single[name], err_msg=name)
    assert_run_is_solve(swept, 0, bellman.solve(*model[: -len(gpu)], "--set", "beta=0.9", *CPU))


def test_runs_with_a_rare_kernel_may_wait_but_come_out_the_same(bellman, gpu):
    """The first and last exponents have kernels of their own. They are held back only in a long sweep."""
    model = (*GROWTH, "--set", "nk=300", "--vary", "beta=0.9:0.96:400", *gpu)
    long = sweep(bellman, *model, "--vary", "eta=1.5:2:30", "--threads", 2)
    short = sweep(bellman, *model, "--vary", "eta=1.5,2", name="short.h5")
    assert not long["status"].any()
    for name in ("stat_value_mean", "error_bound", "iterations"):
        np.testing.assert_array_equal(long[name].reshape(400, 30)[:, [0, -1]].ravel(), short[name], err_msg=name)


@pytest.mark.parametrize("vary", ["top=12,13", "bend=1,2", "na=200,201"])
def test_runs_share_a_grid_only_if_it_is_the_same(bellman, backend, vary):
    parameters = {**ECONOMY["parameters"], "na": 200, "top": 12, "bend": 2}
    grid = {"min": 0, "max": "top", "n": "na", "curvature": "bend"}
    model = model_file(bellman, {**ECONOMY, "parameters": parameters, "states": {"a": grid}})
    swept = sweep(bellman, model, "--vary", "beta=0.9:0.92:5", "--vary", vary, "--threads", 1, *backend)
    name, values = vary.split("=")
    for run, value in enumerate(values.split(","), start=8):
        assert_run_is_solve(swept, run, bellman.solve(model, "--set", f"{name}={value}", *backend))


def test_a_life_cycles_equilibrium_has_the_aggregates_that_no_condition_reads(bellman, backend):
    model = model_file(bellman, {**LIFE, "equilibrium": {"r": {"min": -0.3, "max": 0.5, "zero": "A - 0.8"}}})
    market = bellman.solve(model, *backend)
    at_its_rate = bellman.solve(model_file(bellman, LIFE), "--set", f"r={float(market['r'])!r}", *backend)
    assert market["info_trials"] > 2
    assert np.isfinite(market["C"]).all()
    np.testing.assert_array_equal(market["C"], at_its_rate["C"])


def test_equilibria_come_out_the_same_whichever_thread_ends_them(bellman, gpu):
    """With fewer than two runs a thread, one that has finished takes over a run from another."""
    runs = (model_file(bellman, MARKET), "--vary", "beta=0.9:0.94:7", "--keep", "all", *gpu)
    assert_identical(sweep(bellman, *runs, "--threads", 4), sweep(bellman, *runs, "--threads", 1, name="alone.h5"))


def test_a_sweep_over_eta_uploads_its_arrays_once(bellman, gpu):
    few, many = (summary(bellman, *GROWTH, "--vary", f"eta=2.1:2.9:{n}", "--no-write", *gpu) for n in (2, 50))
    assert few["gpu_upload_bytes"] == many["gpu_upload_bytes"] > 0


@pytest.mark.parametrize(("nk", "betas"), [(2**20, 2), (48, 1500)], ids=["in turn", "together"])
def test_a_starved_array_cache_changes_only_the_uploads(bellman, tmp_path, gpu, nk, betas):
    """Runs in turn let go of each grid before it is wanted again. Runs together may hold on to theirs."""
    options = (*GROWTH, "--set", f"nk={nk}", "--vary", "eta=2.1:2.9:3", "--vary", f"beta=0.9:0.95:{betas}", *gpu)
    roomy = summary(bellman, *options, "-o", "roomy.h5")
    starved = summary(bellman, *options, "-o", "starved.h5", env={"BELLMAN_GPU_CACHE_BYTES": "1"})
    assert_identical(read(tmp_path / "roomy.h5"), read(tmp_path / "starved.h5"))
    if betas == 2:
        assert starved["gpu_upload_bytes"] > roomy["gpu_upload_bytes"]


def compiles(bellman, gpu, name):
    environment = {"XDG_CACHE_HOME": str(bellman.folder / "cache")}
    return summary(bellman, *ETAS, "--keep", "all", *gpu, "-o", name, env=environment)["gpu_compiles"]


def test_auto_takes_the_gpu_once_the_kernels_are_there(bellman, gpu):
    def chosen(*options):
        sizes = ("--set", "nk=65536", "--set", "nz=32", "--threads", 1)
        return bellman("check", *GROWTH, *sizes, *options, env=environment).stdout.split("back end  ")[1][:3]

    environment = {"XDG_CACHE_HOME": str(bellman.folder / "cache")}
    assert chosen() == "cpu"
    bellman("solve", *GROWTH, "--set", "beta=0.9", *gpu, env=environment)
    assert (chosen(), chosen("--precision", "single")) == ("gpu", "cpu")


def test_kernels_are_compiled_once_and_again_if_their_file_is_corrupt(bellman, tmp_path, gpu):
    (tmp_path / "cache").mkdir()
    assert [compiles(bellman, gpu, name) for name in ("first.h5", "second.h5")] == [1, 0]
    assert_identical(read(tmp_path / "first.h5"), read(tmp_path / "second.h5"))
    for spoil in (
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + bytes(255 - byte for byte in data[len(data) // 2 :]),
        lambda data: b"",
    ):
        for path in (tmp_path / "cache" / "bellman").iterdir():
            path.write_bytes(spoil(path.read_bytes()))
        assert compiles(bellman, gpu, "again.h5") == 1
        assert_identical(read(tmp_path / "first.h5"), read(tmp_path / "again.h5"))
    assert compiles(bellman, gpu, "again.h5") == 0


def test_an_unwritable_kernel_cache_is_done_without(bellman, tmp_path, gpu):
    (tmp_path / "cache").write_text("a file, which not even root can use as a folder")
    assert compiles(bellman, gpu, "uncached.h5") == 1
    assert_identical(sweep(bellman, *ETAS, "--keep", "all", *gpu), read(tmp_path / "uncached.h5"))


def test_twenty_processes_fill_the_kernel_cache_at_once(bellman, tmp_path, gpu):
    with ThreadPoolExecutor(20) as pool:
        counts = list(pool.map(lambda i: compiles(bellman, gpu, f"{i}.h5"), range(20)))
    assert max(counts) == 1
    assert compiles(bellman, gpu, "last.h5") == 0
    for i in range(20):
        assert_identical(read(tmp_path / "last.h5"), read(tmp_path / f"{i}.h5"))
    assert not list((tmp_path / "cache" / "bellman").glob("*.tmp"))
