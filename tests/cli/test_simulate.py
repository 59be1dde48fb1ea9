"""bellman simulate."""

import re
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
import xarray
from results import AGGREGATES, DAMAGES, HORIZON, SAVINGS, peak_megabytes, put, solve
from support import read

VARIABLES = ["z", "e", "a", "a_next", "h", "c"]


@pytest.fixture
def result(bellman, tmp_path):
    return solve(bellman, tmp_path, {**SAVINGS, **AGGREGATES})


def simulate(bellman, result, agents, periods, *options, expect=0):
    return bellman("simulate", result, "--agents", str(agents), "--periods", str(periods), *options, expect=expect)


def draw(bellman, result, agents, periods, *options):
    simulate(bellman, result, agents, periods, "-o", "panel.h5", *options)
    return read(result.parent / "panel.h5")


def printed_table(output, title):
    rows = output.split(f"\n{title}\n")[1].split("\n\n")[0].splitlines()[1:]
    return np.array([[np.nan if cell == "-" else float(cell) for cell in row.split()[1:]] for row in rows])


def assert_mean(sample, expected):
    """Along the first axis, whose items are independent."""
    assert np.all(abs(sample.mean(0) - expected) <= 4.5 * sample.std(0) / np.sqrt(len(sample)) + 1e-9)


def test_agents_follow_the_policy_and_the_chains(bellman, result):
    solved, panel = read(result), draw(bellman, result, 300, 1000)
    z, e, a = (np.searchsorted(solved[name], panel[name]) for name in "zea")
    for name in ("a_next", "h", "c"):
        np.testing.assert_array_equal(panel[name], solved[name][z, e, a])
    np.testing.assert_array_equal(panel["a"][:, 1:], panel["a_next"][:, :-1])
    for today in range(3):
        after = (2 * z + e)[:, 1:][z[:, :-1] == today]
        assert_mean(np.eye(6)[after], np.outer(solved["z_transition"][today], [0.75, 0.25]).ravel())


def test_means_agree_with_the_aggregates(bellman, result):
    solved, panel = read(result), draw(bellman, result, 20000, 20)
    for aggregate, variable in AGGREGATES["aggregates"].items():
        assert_mean(panel[variable], solved[aggregate])


@pytest.mark.parametrize("extra", [AGGREGATES, {}], ids=["from the distribution", "from initial"])
def test_age_profiles_agree_with_the_aggregates(bellman, tmp_path, extra):
    solved = read(solve(bellman, tmp_path, {**SAVINGS, **HORIZON, **AGGREGATES}, "reference"))
    panel = draw(bellman, solve(bellman, tmp_path, {**SAVINGS, **HORIZON, **extra}), 20000, 12)
    for aggregate, variable in AGGREGATES["aggregates"].items():
        assert_mean(panel[variable], solved[aggregate])
    assert len(np.unique(panel["a"][:, 0])) == 2


@pytest.mark.parametrize(("agents", "periods"), [(1, 200_000), (70_001, 3), (3, 70_001)])
def test_printed_moments_are_those_of_the_panel(bellman, result, agents, periods):
    with h5py.File(result, "r+") as file:
        file["c"][...] += 1e9  # a sum of squares would lose every digit of the variance
    output = simulate(bellman, result, agents, periods, "-o", "panel.h5").stdout
    panel = read(result.parent / "panel.h5")
    series = np.array([panel[name] for name in VARIABLES])
    means, sds, lags = printed_table(output, "Moments").T
    np.testing.assert_allclose(means, series.mean((1, 2)), rtol=1e-6)
    np.testing.assert_allclose(sds, series.std((1, 2)), rtol=1e-6)
    np.testing.assert_allclose(lags, [np.corrcoef(x[:, 1:].flat, x[:, :-1].flat)[0, 1] for x in series], atol=6e-5)
    np.testing.assert_allclose(printed_table(output, "Correlations"), np.corrcoef(series.reshape(6, -1)), atol=6e-5)
    np.testing.assert_array_equal(panel["a"][:, 1:], panel["a_next"][:, :-1])
    np.testing.assert_array_equal(panel["agent"], np.arange(agents))
    np.testing.assert_array_equal(panel["t"], np.arange(periods))


def test_threads_change_nothing(bellman, tmp_path, result):
    outcomes = set()
    for threads in ("1", "2", "7"):
        run = simulate(bellman, result, 2001, 50, "--seed", "5", "--threads", threads, "-o", "p.h5", "--csv", "p.csv")
        outcomes.add((run.stdout, (tmp_path / "p.h5").read_bytes(), (tmp_path / "p.csv").read_bytes()))
    assert len(outcomes) == 1


def test_a_path_depends_only_on_seed_and_agent(bellman, result):
    whole = draw(bellman, result, 50, 40, "--seed", "9")
    part = draw(bellman, result, 20, 10, "--seed", "9", "--burn", "25")
    np.testing.assert_array_equal(part["c"], whole["c"][:20, 25:35])
    np.testing.assert_array_equal(part["t"], np.arange(25, 35))
    assert (draw(bellman, result, 50, 40, "--seed", "10")["c"] != whole["c"]).any()


def test_csv_and_xarray_hold_the_same_panel(bellman, tmp_path, result):
    simulate(bellman, result, 7, 5, "--burn", "2", "-o", "panel.h5", "--csv", "panel.csv")
    table = np.genfromtxt(tmp_path / "panel.csv", delimiter=",", names=True)
    assert list(table.dtype.names) == ["agent", "t", *VARIABLES]
    with xarray.open_dataset(tmp_path / "panel.h5") as panel:
        assert panel.c.dims == ("agent", "t")
        for name in table.dtype.names:
            np.testing.assert_array_equal(table[name], panel[name].broadcast_like(panel.c).values.ravel())


def test_axes_give_way_to_the_models_names(bellman, tmp_path):
    model = {**SAVINGS, "define": {**SAVINGS["define"], "agent": "0.1"}}
    output = simulate(bellman, solve(bellman, tmp_path, model), 3, 4, "-o", "panel.h5").stdout
    with xarray.open_dataset(tmp_path / "panel.h5") as panel:
        assert panel["agent"].dims == ("info_agent", "t")
    assert re.search(r"agent +0\.1 +0 +-\n", output)


def test_a_name_is_no_formula_in_csv(bellman, tmp_path, result):
    with h5py.File(result, "r+") as file:
        file.move("c", '=1+2,"x"')
    simulate(bellman, result, 1, 1, "--csv", "panel.csv")
    assert '"\'=1+2,""x"""' in (tmp_path / "panel.csv").read_text().splitlines()[0]


@pytest.mark.parametrize(("agents", "periods"), [(3_000_000, 1), (1, 3_000_000)])
def test_memory_does_not_grow_with_the_panel(bellman, tmp_path, result, agents, periods):
    command = ("simulate", result, "-o", tmp_path / "panel.h5")
    small = peak_megabytes(bellman, *command, "--agents", 200_000, "--periods", 1)
    assert peak_megabytes(bellman, *command, "--agents", agents, "--periods", periods) < small + 10
    (tmp_path / "panel.h5").unlink()


def test_an_even_start_avoids_doomed_states_and_warns(bellman, tmp_path):
    result = solve(bellman, tmp_path, {**SAVINGS, "states": {"a": {"min": -40, "max": 10, "n": 101}}})
    assert np.isinf(read(result)["value"]).any()
    assert "--burn" in simulate(bellman, result, 5000, 5, "-o", "panel.h5").stderr
    assert np.isfinite(read(tmp_path / "panel.h5")["c"]).all()
    before = set(tmp_path.iterdir())
    assert "--burn" not in simulate(bellman, result, 10, 5, "--burn", "1").stderr
    assert set(tmp_path.iterdir()) == before


def test_an_unconverged_result_warns(bellman, result):
    with h5py.File(result, "r+") as file:
        file["converged"][...] = 0
    assert "not converged" in simulate(bellman, result, 5, 5).stderr


def test_impossible_requests_are_refused(bellman, tmp_path, result):
    finite = solve(bellman, tmp_path, {**SAVINGS, **HORIZON}, "finite")
    assert "horizon is 12" in simulate(bellman, finite, 5, 10, "--burn", "3", expect=2).stderr
    unstarted = solve(bellman, tmp_path, {**SAVINGS, "horizon": 5}, "unstarted")
    assert "initial" in simulate(bellman, unstarted, 5, 5, expect=2).stderr
    sweep = solve(bellman, tmp_path, SAVINGS, "sweep", ("sweep", "--vary", "r=0,0.01"))
    assert "sweep" in simulate(bellman, sweep, 5, 5, expect=2).stderr
    simulate(bellman, result, 0, 5, expect=2)
    simulate(bellman, result, 10**12, 10**12, expect=2)
    simulate(bellman, result, 5, 5, "--csv", result, expect=2)
    simulate(bellman, result, 5, 5, "-o", "same", "--csv", "same", expect=2)


@pytest.mark.parametrize(
    ("name", "number", "message"),
    [
        ("a_next_index", -1, "no policy"),
        ("a_next_index", 61, "damaged"),
        ("a_next_index", -2, "damaged"),
        ("z_transition", np.nan, "damaged"),
        ("z_transition", 0, "damaged"),
        ("distribution", np.nan, "cannot start"),
    ],
)
def test_bad_numbers_are_refused_and_spare_old_files(bellman, tmp_path, result, name, number, message):
    with h5py.File(result, "r+") as file:
        file[name][1] = number
    (tmp_path / "panel.csv").write_text("old")
    before = set(tmp_path.iterdir())
    assert message in simulate(bellman, result, 50, 50, "-o", "panel.h5", "--csv", "panel.csv", expect=2).stderr
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "panel.csv").read_text() == "old"


def test_a_transition_of_the_wrong_shape_is_refused(bellman, result):
    with h5py.File(result, "r+") as file:
        put(file, "z_transition", "transition", ["e", "e_next"], data=np.eye(2))
    assert "z_transition" in simulate(bellman, result, 5, 5, expect=2).stderr


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_files_are_refused(bellman, result, damage):
    DAMAGES[damage](result)
    message = simulate(bellman, result, 5, 5, expect=2).stderr
    assert "result.h5" in message
    assert "HDF5-DIAG" not in message


def test_a_signal_stops_a_long_burn_and_leaves_nothing(bellman, tmp_path, result):
    before = set(tmp_path.iterdir())
    options = ["--agents", "10", "--periods", "1", "--burn", str(10**12), "-o", "p.h5", "--csv", "p.csv"]
    with subprocess.Popen([bellman.path, "simulate", result, *options], cwd=tmp_path) as process:
        try:
            while len(list(tmp_path.glob("*.tmp"))) < 2 and process.poll() is None:
                time.sleep(0.01)
            process.terminate()
            assert process.wait(10) in (128 + signal.SIGTERM, -signal.SIGTERM)
        finally:
            process.kill()
    assert set(tmp_path.iterdir()) == before
