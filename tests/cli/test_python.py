"""The Python package, against the command. It is the one beside the program, or else the one installed."""

import importlib
import json
import os
import pty
import signal
import subprocess
import sys
import threading
import warnings

import numpy as np
import pandas
import pytest
import xarray
from conftest import PROGRAM
from support import MODELS, write

if "BELLMAN_SANITIZED" in os.environ:
    pytest.skip("Python cannot load a library that was built with sanitizers", allow_module_level=True)

sys.path.insert(0, str(PROGRAM.parent / "python"))
package = importlib.import_module("bellman")
pytestmark = pytest.mark.filterwarnings("error::bellman.BellmanWarning")

SAVER = {
    "name": "Épargne",
    "parameters": {"beta": 0.94, "gamma": {"value": 2, "description": "risk aversion"}, "r": 0.02, "w": 1, "na": 60},
    "shocks": {"y": {"process": "rouwenhorst", "n": 3, "rho": 0.9, "sd": 0.4, "exp": True}},
    "states": {"a": {"min": 0, "max": 60, "n": "na", "curvature": 2.5, "continuous": True}},
    "define": {"c": "(1 + r) * a + w * y - a'"},
    "feasible": "c > 0",
    "reward": "crra(c, gamma)",
    "discount": "beta",
    "aggregates": {"A": "a", "C": "c"},
    "path": {"periods": 120, "change": {"w": "w * (1 + 0.01 * 0.5^period)"}},
    "estimate": {"beta": {"min": 0.9, "max": 0.96}},
    "targets": {"A": {"value": 1.5, "se": 0.1}},
}
BROCK_MIRMAN = {
    "parameters": {"alpha": 0.3, "beta": 0.9},
    "states": {"k": {"min": 0.05, "max": 0.5, "n": 50, "continuous": True}},
    "reward": "log(k^alpha - k')",
    "feasible": "k' < k^alpha",
    "discount": "beta",
}
ENDLESS = {
    "parameters": {"n": 20000},
    "states": {"x": {"min": 0, "max": 1, "n": "n"}},
    "reward": "sqrt(x) - (x' - 0.5)^2 - mod(7 * x * x', 0.1)",
    "discount": 0.99,
}
TEXTBOOK = {"method": "vfi", "search": "exhaustive", "backend": "cpu"}
CALLS = {
    "solve": ({"set": {"beta": 0.95, "r": "1/beta-1.03"}}, "--set beta=0.95 --set r=1/beta-1.03"),
    "accuracy": ({"within": 0.05}, "--within 0.05"),
    "sweep": ({"vary": {"r": "0:0.02:3", "w": np.array([1, 2])}, "keep": "all"}, "--vary r=0:0.02:3 --vary w=1,2"),
    "simulate": ({"agents": 30, "periods": 7, "burn": 2, "seed": 5}, "--agents 30 --periods 7 --burn 2 --seed 5"),
    "path": ({"change": {"r": [0.03, 0.02]}, "linear": True}, "--change r=[0.03,0.02] --linear"),
    "jacobian": ({"inputs": ["r", "w"], "periods": 12}, "--inputs r,w --periods 12"),
    "estimate": ({"seed": 3, "draws": 8, "starts": 1}, "--seed 3 --draws 8 --starts 1"),
}


def python(code, **options):
    environment = {**os.environ, "PYTHONPATH": str(PROGRAM.parent / "python")}
    options = options or {"capture_output": True}
    done = subprocess.run([sys.executable, "-c", code], env=environment, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_opens_as(result, path):
    opened = xarray.load_dataset(path)
    xarray.testing.assert_identical(result, opened)
    numbers = [name for name, variable in opened.variables.items() if variable.dtype.kind in "fi"]
    assert [result[name].dtype for name in numbers] == [opened[name].dtype for name in numbers]


@pytest.mark.parametrize("command", CALLS)
def test_a_function_gives_what_its_command_writes(bellman, backend, tmp_path, command):
    keywords, options = CALLS[command]
    source = write(tmp_path / "model.json", SAVER)
    if command == "simulate":
        bellman("solve", source, *backend)
        source, backend = tmp_path / "model.h5", ()
    kept = ("--keep", "all") if "keep" in keywords else ()
    bellman(command, source, *options.split(), *kept, *backend, "-o", "command.h5")
    keywords = keywords | ({"backend": backend[1]} if backend else {})
    result = getattr(package, command)(source, **keywords, output=tmp_path / "package.h5")
    result.to_netcdf(tmp_path / "again.nc")
    for name in ("command.h5", "package.h5", "again.nc"):
        assert_opens_as(result, tmp_path / name)


@pytest.mark.parametrize("name", ["health", "hopenhayn", "bus-engines", "sovereign"])
def test_the_gallery_by_name(bellman, tmp_path, name):
    if not (MODELS / f"{name}.json").exists():
        with pytest.raises(package.InputError, match=name):
            package.solve(name)
        return
    bellman("solve", MODELS / f"{name}.json", "-o", "command.h5")
    assert_opens_as(package.solve(name), tmp_path / "command.h5")


def test_a_solver_meets_a_closed_form_and_forgets_a_call_s_own_values():
    solver = package.Solver(BROCK_MIRMAN, set={"alpha": np.float32(0.25)})
    for own, alpha, beta in (({"beta": 0.8}, 0.25, 0.8), ({"alpha": 0.4}, 0.4, 0.9), ({}, 0.25, 0.9)):
        result = solver.solve(set=own)
        np.testing.assert_allclose(result.k_next, alpha * beta * result.k**alpha, rtol=1e-3)


def test_results_share_nothing():
    solver = package.Solver(SAVER)
    first = solver.solve()
    untouched = first.copy(deep=True)
    second = solver.solve(set={"beta": 0.9})
    second.c.values[:], second.c.attrs["role"], second.a.attrs["role"] = 0, "edited", "edited"
    xarray.testing.assert_identical(first, untouched)
    third = solver.solve(set={"beta": 0.9, "na": 30})
    assert (third.a.size, third.c.role, solver.solve().a.role) == (30, "definition", "state")


def test_arrays_and_tables_serve_as_lists():
    shock = {"values": np.array([0.5, 1.5]), "transition": pandas.DataFrame([[0.9, 0.1], [0.2, 0.8]])}
    model = SAVER | {"shocks": {"y": shock}}
    result = package.solve(model, set={"na": np.int64(40)})
    assert result.y_transition.values.tolist() == [[0.9, 0.1], [0.2, 0.8]]
    swept = package.sweep(result, points=pandas.DataFrame({"r": [0.01, 0.02], "w": [1.5, 1]}))
    assert swept.A[1] == pytest.approx(float(result.A), rel=1e-6) != swept.A[0]
    assert package.simulate(result, 20, 3).c.shape == (20, 3)


@pytest.mark.parametrize(
    ("model", "keywords", "words"),
    [
        (SAVER | {"reward": "crra(c, gama)"}, {}, "gama"),
        (SAVER | {"discount": {0.9}}, {}, "numbers, text, lists and dicts"),
        (SAVER, {"set": {"rho": 1}}, "rho"),
        (SAVER, {"backend": "tpu"}, "tpu"),
        (SAVER, {"thread": 2}, "thread"),
        ("no/such.json", {}, "such.json"),
        (xarray.Dataset(), {}, "no result"),
        (SAVER, {"beta": 0.9}, "goes in set="),
        (SAVER, {"set": "beta=0.9"}, "set: must be a dict"),
        (SAVER, {"set": {"beta": np.nan}}, "beta has no value"),
        (SAVER, {"set": {"w": np.ma.array([1, 99], mask=[0, 1])}}, "parameters.w"),
        (SAVER, {"init": xarray.Dataset()}, "init: must be the path"),
        (SAVER, {"precision": np.float32}, "numbers, text"),
    ],
)
def test_bad_input_names_its_cause(model, keywords, words):
    with pytest.raises(package.InputError, match=words):
        package.solve(model, **keywords)


def test_a_solver_reads_its_inputs_once(tmp_path):
    source, given = write(tmp_path / "model.json", SAVER), {"w": np.array(2.0)}
    solver = package.Solver(source, set=given)
    source.unlink()
    given["w"] *= 2
    results = [solver.solve(set=own) for own in (None, {"beta": 0.9}, None)]
    assert [(float(result.beta), float(result.w)) for result in results] == [(0.94, 2), (0.9, 2), (0.94, 2)]


def test_a_sweep_keeps_its_points_and_gives_a_run_back(tmp_path):
    table = pandas.DataFrame({"beta": [0.9, 0.91], "gamma": np.float32([1.5, 3]), "label": ["a;b", "c"]}).set_index(
        "beta"
    )
    with pytest.warns(package.BellmanWarning, match="label"):
        swept = package.sweep(SAVER, points=table)
    again = package.solve(swept.isel(run=1))
    assert (again.beta, again.gamma, again.A) == (0.91, 3, pytest.approx(float(swept.A[1]), rel=1e-6))
    with pytest.raises(package.InputError, match="one run"):
        package.solve(swept)
    table.to_csv(points := tmp_path / "points.csv")
    for keyword in ("output", "csv"):
        with pytest.raises(package.InputError, match="destroy"):
            package.sweep(SAVER, points=points, **{keyword: points})
    assert points.read_text() == table.to_csv()


def test_fix_holds_what_a_result_found(tmp_path):
    market = SAVER | {"equilibrium": {"r": {"min": 0, "max": 0.05, "zero": "A - 2", "calibrate": True}}}
    for command in (package.solve, package.path):
        result = command(market, output=tmp_path / "found.h5")
        for model in (result, tmp_path / "found.h5"):
            assert package.solve(model, fix="r").A == pytest.approx(2, abs=1e-5)
            assert package.solve(model, fix={"r": 0.01}).r == package.solve(model, fix="r", set={"r": 0.01}).r == 0.01


def test_a_result_that_stands_for_no_one_model_is_refused():
    path, swept = package.path(SAVER), package.sweep(SAVER, vary={"gamma": [2, 3]})
    with pytest.raises(package.InputError, match="result of a path"):
        package.simulate(path, 10, 5)
    with pytest.raises(package.InputError, match="one period of a path"):
        package.solve(path.isel(period=-1))
    with pytest.raises(package.InputError, match="gamma"):
        package.solve(swept.isel(run=1).drop_vars("gamma"))


def test_json_text_is_a_model_and_truths_are_a_list():
    model = {"parameters": {"pay": [0, 0]}, "states": {"x": {"values": [0, 1]}}, "reward": "pay[x]", "discount": 0}
    assert package.solve(json.dumps(model), set={"pay": np.arange(2) > 0}).value.values.tolist() == [0, 1]


def test_a_refined_grid_keeps_its_parameter():
    refined = package.accuracy(SAVER, within=1e-3)
    assert refined.na == refined.a.size > 60
    assert package.solve(refined, set={"na": 30}).a.size == 30


def test_the_module_is_the_command():
    shown = python("import runpy, sys; sys.argv[1:] = ['--version']; runpy.run_module('bellman', run_name='__main__')")
    assert package.__version__ in shown


def test_what_did_not_converge_carries_its_result():
    with pytest.raises(package.NotConverged) as caught:
        package.solve("savings", max_iterations=2, method="vfi")
    assert (caught.value.result.converged, caught.value.result.iterations) == (0, 2)
    with pytest.raises(package.NotConverged, match="discount") as caught, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        package.sweep(SAVER, vary={"beta": [0.9, 1.5]})
    assert caught.value.result.status.values.tolist() == [0, 2]


def test_a_warning_points_at_the_caller():
    with pytest.warns(package.BellmanWarning, match="top") as caught:
        package.solve(SAVER | {"states": {"a": {"min": 0, "max": 1, "n": 50}}})
    assert {warning.filename for warning in caught} == {__file__}


def test_ctrl_c_leaves_the_solver_usable():
    """The timer's thread can only send it because the GIL is free. Unheard, the solve would take hours."""
    solver = package.Solver(ENDLESS, **TEXTBOOK)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve()
    signal.signal(signal.SIGINT, before)
    fresh = package.solve(ENDLESS, set={"n": 20}, **TEXTBOOK)
    xarray.testing.assert_identical(solver.solve(set={"n": 20}), fresh)


def test_progress_shows_in_a_terminal():
    ours, theirs = pty.openpty()
    code = f"import bellman; bellman.solve({ENDLESS}, **{TEXTBOOK})"
    environment = {**os.environ, "PYTHONPATH": str(PROGRAM.parent / "python")}
    with subprocess.Popen([sys.executable, "-c", code], stderr=theirs, env=environment) as child:
        os.close(theirs)
        shown = b""
        while not shown.strip():
            shown += os.read(ours, 200)
        child.kill()
    os.close(ours)
    assert shown.startswith(b"\r") and b"Traceback" not in shown


def test_solvers_work_side_by_side():
    results, betas = {}, (0.8, 0.85, 0.9)
    solve = lambda beta: results.update({beta: package.solve(SAVER, set={"beta": beta}, threads=1)})  # noqa: E731
    threads = [threading.Thread(target=solve, args=(beta,)) for beta in betas]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    for beta in betas:
        xarray.testing.assert_identical(results[beta], package.solve(SAVER, set={"beta": beta}))


@pytest.mark.parametrize("order", ["bellman, h5py, netCDF4", "netCDF4, h5py, bellman"])
def test_it_lives_with_other_users_of_hdf5(tmp_path, order):
    assert python(f"""import {order}
with h5py.File("{tmp_path}/own.h5", "w") as own:
    result = bellman.solve({SAVER}, output="{tmp_path}/result.h5")
    own["A"] = bellman.simulate("{tmp_path}/result.h5", 5, 2).a
with h5py.File("{tmp_path}/result.h5") as one, netCDF4.Dataset("{tmp_path}/result.h5") as other:
    print(one["A"][()] == other["A"][...] == float(result.A))""").split() == ["True"]


def test_many_calls_leak_nothing():
    marks = json.loads(
        python(f"""import bellman, gc, json, os, threading
def held():
    gc.collect()
    pages = int(open("/proc/self/statm").read().split()[1])
    return pages * os.sysconf("SC_PAGESIZE"), len(os.listdir("/proc/self/fd")), len(gc.get_objects())
solver = bellman.Solver({BROCK_MIRMAN}, threads=1)
marks = []
for lot in range(4):
    for call in range(1000):
        solver.solve(set={{"beta": 0.9 + call % 7 / 1000}})
    marks.append(held())
print(json.dumps(marks))""")
    )
    steady = np.diff(marks, axis=0).min(axis=0)  # an allocator takes a new block now and then, but a leak never rests
    assert steady[0] < 30_000 and steady[1] == 0 and steady[2] < 10
