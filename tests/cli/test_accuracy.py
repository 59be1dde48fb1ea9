"""bellman accuracy, against answers on far finer grids."""

import numpy as np
import pytest
from saving import draw_household, mean_assets
from support import MODELS, read, write


def accuracy(bellman, model, *options, expect=0):
    source = write(bellman.folder / "model.json", model) if isinstance(model, dict) else model
    run = bellman("accuracy", source, "-o", "errors.h5", *options, expect=expect)
    return read(bellman.folder / "errors.h5"), run.stdout


@pytest.mark.sanitized_cases(0)
def test_the_estimate_is_near_the_true_error(bellman):
    ratios = []
    for seed in range(24):
        model = draw_household(seed)
        result, _ = accuracy(bellman, model)
        estimate = result["stat_grid_error_A"] + result["stat_range_error_A"]
        ratios.append(estimate / abs(result["A"] - mean_assets(model)))
    assert min(ratios) > 1 / 3, ratios
    assert np.median(ratios) < 3, ratios


def test_a_short_range_is_told_from_few_points(bellman, backend):
    model = draw_household(1)
    truth = mean_assets(model)
    model["states"]["a"].update(max=truth, n=200)
    result, _ = accuracy(bellman, model, *backend)
    assert result["stat_range_error_A"] == pytest.approx(truth - result["A"], rel=0.2)
    assert result["stat_grid_error_A"] < result["stat_range_error_A"] / 20


def heirs(top):
    """Wealth earns 3% until a death that has a chance of 4%, so its tail is Pareto's."""
    return {
        "states": {"a": {"n": 400, "point": f"{top + 1}^u - 1", "next": "1.03 * a + 1"}},
        "reward": "a",
        "discount": 0.5,
        "survival": 0.96,
        "initial": {"a": 0},
        "aggregates": {"A": "a"},
    }


@pytest.mark.parametrize("top", [1e3, 1e7])
@pytest.mark.sanitized_cases(1)
def test_a_heavy_tail_is_followed_beyond_the_range(bellman, backend, top):
    result, _ = accuracy(bellman, heirs(top), *backend)
    assert result["stat_range_error_A"] == pytest.approx(0.96 / (1 - 0.96 * 1.03) - result["A"], rel=0.2)
    assert "passes the top end" in str(result["info_warnings"])


def test_within_refines_until_it_is_met(bellman):
    model = draw_household(3)
    result, printed = accuracy(bellman, model, "--within", 1e-4)
    assert result["A"] == pytest.approx(mean_assets(model), rel=1e-4)
    assert result["a"].size > model["states"]["a"]["n"]
    assert f"a: {result['a'].size:,} points" in printed
    assert bellman.solve(bellman.folder / "errors.h5")["A"] == result["A"]


@pytest.mark.sanitized_cases(0)
def test_the_result_is_that_of_a_solve(bellman):
    path = MODELS / "retirement.json"
    result, printed = accuracy(bellman, path)
    solved = bellman.solve(path)
    assert set(result) - set(solved) == {
        f"stat_{cause}_error_{name}" for cause in ("grid", "range") for name in ("M", "C", "Retired")
    }
    np.testing.assert_array_equal(result["value"], solved["value"])
    assert result["stat_grid_error_C"].shape == solved["C"].shape
    assert "Retired at t = " in printed


@pytest.mark.parametrize("within", ["0", "1", "-0.1", "1e-13", "tight"])
def test_a_senseless_goal_is_refused(bellman, within):
    assert "--within" in bellman("accuracy", MODELS / "savings.json", "--within", within, expect=2).stderr


def test_the_worst_period_is_printed_though_the_range_cannot_be_widened(bellman):
    states = {"x": {"min": 1, "max": 10, "n": 6, "next": "max(x.min, 0.6 * x)"}}
    model = {"horizon": 5, "states": states, "feasible": "x >= 1", "reward": "x", "discount": 0.9}
    result, printed = accuracy(bellman, model | {"initial": {"x": 4.6}, "aggregates": {"X2": "x^2"}})
    assert np.isnan(result["stat_range_error_X2"]).all()
    assert f"X2 at t = {result['stat_grid_error_X2'].argmax()} " in printed
