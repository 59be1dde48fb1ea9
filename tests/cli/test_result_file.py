"""What a solve leaves behind, and what it says."""

import json
import os
import pty
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import MODELS, PARAMS, assert_identical, read, write

RICH = {
    "parameters": {"β": 0.9, "wage": [1, 1.2, 0.5, 0.4]},
    "horizon": 4,
    "shocks": {
        "y": {"values": [0.5, 1], "transition": [[0.7, 0.3], [0.1, 0.9]]},
        "e": {"process": "tauchen", "n": 3, "rho": 0.5, "sigma": 0.1, "exp": True},
    },
    "states": {"a": {"min": 0, "max": 6, "n": 13}, "b": {"min": 0, "max": 2, "n": 5}},
    "choices": {"h": {"min": 0.5, "max": 1, "n": 6}},
    "define": {"c": "a + b + wage * y * e * h - a' - 0.9 * b'"},
    "feasible": "c > 0",
    "reward": "log(c) - h^2",
    "discount": "β",
    "initial": {"a": 1, "b": 0},
    "aggregates": {"A": "a"},
}


def tool_output(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, *arguments], capture_output=True, encoding="utf-8", check=True).stdout


@pytest.fixture
def rich(bellman, backend):
    bellman.solve(RICH, *backend)
    return bellman.folder / "solved.h5"


def test_layout(rich, backend):
    result = read(rich)
    for name in ("value", "a_next", "b_next_index", "h", "h_index", "c", "distribution"):
        assert result[name].shape == (4, 2, 3, 13, 5), name
    assert result["a_next_index"].dtype == result["h_index"].dtype == np.int32
    assert_array_equal(result["y_transition"], RICH["shocks"]["y"]["transition"])
    assert_array_equal(result["b_next"], result["b"][result["b_next_index"]])
    assert_array_equal(result["h"], result["h_grid"][result["h_index"]])
    wage, y, e, a, b = np.ix_(*(result[name] for name in ("wage", "y", "e", "a", "b")))
    assert_allclose(result["c"], a + b + wage * y * e * result["h"] - result["a_next"] - 0.9 * result["b_next"], 1e-13)
    assert result["β"].shape == result["error_bound"].shape == ()
    with h5py.File(rich) as file:
        assert (file.attrs["format_version"], file.attrs["backend"]) == (1, backend[1])
        assert file.attrs["bellman_version"]
        assert file.attrs["device"]


def test_h5dump_reads_it(rich):
    assert re.search(
        r'DATASET "value" \{\s+DATATYPE\s+H5T_IEEE_F64LE.*\n.*\( 4, 2, 3, 13, 5 \)', tool_output("h5dump", rich)
    )


def test_ncdump_names_the_axes(rich):
    text = tool_output("ncdump", rich)
    assert "double value(t, y, e, a, b)" in text
    assert "phony" not in text


@pytest.mark.parametrize(("engine", "module"), [("netcdf4", "netCDF4"), ("h5netcdf", "h5netcdf")])
def test_xarray_names_the_axes(rich, engine, module):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip(module)
    with xarray.open_dataset(rich, engine=engine) as data:
        assert data["value"].dims == ("t", "y", "e", "a", "b")
        assert data["y_transition"].sel(y=0.5, y_next=1) == 0.3
        assert data["stat_percentile_c"].dims == ("t", "stat_percent")
        assert data["A"].dims == data["wage"].dims == ("t",)
        assert set(data.dims) <= set(data.coords)


@pytest.mark.parametrize(
    "arguments", [(RICH, "--set", "β=0.8"), (PARAMS, "--set", "nk=300", "--set", "tol=1e-5", "--distribution")]
)
def test_a_result_can_be_solved_again(bellman, backend, arguments):
    first = bellman.solve(*arguments, *backend)
    bellman("solve", "solved.h5", "-o", "again.h5", *backend)
    assert_identical(first, read(bellman.folder / "again.h5"))


def test_default_file_names(bellman):
    shutil.copy(PARAMS, bellman.folder)
    bellman("solve", "--set", "nk=50", "--no-write")
    assert os.listdir(bellman.folder) == ["params.json"]
    assert "params.h5" in bellman("solve", "--set", "nk=50").stdout
    assert read(bellman.folder / "params.h5")["nk"] == 50


@pytest.mark.parametrize(("nk", "nz"), [(97, 4), (500, 4), (1301, 7)])
def test_a_start_on_any_grid_saves_steps(bellman, backend, nk, nz):
    options = (*backend, "--method", "vfi", "--set", "beta=0.9", "--set", "delta=0.1")
    bellman("solve", PARAMS, *options, "--set", f"nk={nk}", "--set", f"nz={nz}", "-o", "start.h5")
    cold = bellman.solve(PARAMS, *options, "--set", "nk=500")
    warm = bellman.solve(PARAMS, *options, "--set", "nk=500", "--init", "start.h5")
    assert_allclose(warm["value"], cold["value"], 0, warm["error_bound"] + cold["error_bound"])
    assert warm["iterations"] < cold["iterations"]


def test_json_holds_every_scalar(bellman, backend):
    run = bellman("solve", MODELS / "huggett.json", *backend, "--json", "-o", "huggett.h5")
    summary = json.loads(run.stdout)
    scalars = {name: x.item() for name, x in read(bellman.folder / "huggett.h5").items() if not x.shape}
    for name, x in scalars.items():
        if name != "config":
            assert summary[name] == (x if isinstance(x, str) or np.isfinite(x) else None), name
    assert summary["backend"] == backend[1]
    assert 0 < summary["solve_seconds"] <= summary["total_seconds"]


@pytest.mark.parametrize(("model", "search"), [("savings", "proved monotone"), ("investment", "checked against all")])
def test_the_search_is_named_everywhere(bellman, backend, model, search):
    source = MODELS / f"{model}.json"
    plan = bellman("check", source, *backend).stdout
    assert not os.listdir(bellman.folder)
    assert all(part in plan for part in (search, "states, each with", "memory", f"back end  {backend[1]}"))
    assert search in bellman("solve", source, *backend).stdout
    assert search in str(read(bellman.folder / f"{model}.h5")["info_search"])


@pytest.mark.parametrize(("fault", "word"), [("sqrt(-c)", "NaN"), ("c / 0", "+inf")])
def test_a_faulty_reward_names_its_point(bellman, backend, fault, word):
    model = {
        "shocks": {"y": {"values": [1, 2], "weights": [0.5, 0.5]}},
        "states": {"a": {"min": 0, "max": 600, "n": 601}},
        "define": {"c": "a + y - a'"},
        "feasible": "c > 0",
        "reward": f"if(y == 2 and a == 301 and a' == 17, {fault}, log(c))",
        "discount": 0.9,
    }
    message = bellman("solve", write(bellman.folder / "model.json", model), *backend, expect=2).stderr
    assert all(part in message for part in (f"is {word} at", "y = 2, a = 301", "a' = 17", "c = 286"))
    assert os.listdir(bellman.folder) == ["model.json"]


def test_a_terminal_shows_progress(bellman, backend):
    """The solve would take hours; it is stopped once it has shown a line."""
    slow = ("--method", "vfi", "--search", "exhaustive", "--set", "nk=8192", "--set", "beta=0.99999", "--no-write")
    line = re.compile(rb"\riteration \d+, bound \d\.\de[-+]\d+, about \d+ (s|min|h) left\x1b\[K")
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([bellman.path, "solve", PARAMS, *backend, *slow], stderr=theirs, cwd=bellman.folder) as run:
        os.close(theirs)
        try:
            while not line.search(shown) and len(shown) < 10000:
                shown += os.read(ours, 4096)
        finally:
            run.kill()
            os.close(ours)
    assert line.search(shown)


def test_quiet_and_pipes_show_no_progress(bellman, backend):
    assert bellman("solve", MODELS / "savings.json", *backend).stderr == ""
    run = bellman("solve", MODELS / "huggett.json", *backend, "--quiet")
    assert run.stdout + run.stderr == ""
