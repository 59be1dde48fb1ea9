"""Kinks and cliffs in a state whose place turns on a shock, against a plain loop on a much finer grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

PAY, MOVES = np.array([0.6, 1.3]), np.array([[0.8, 0.2], [0.3, 0.7]])
CASH = {
    "max(a + z, 1.83)": lambda a, z: np.maximum(a + z, 1.83),
    "a + z + max(0, 1.83 - a - z)": lambda a, z: np.maximum(a + z, 1.83),
    "a + z + (a + z < 1.83) * (1.83 - a - z)": lambda a, z: np.maximum(a + z, 1.83),
    "a + z + 0.3 * max(a - z, 0)": lambda a, z: a + z + 0.3 * np.maximum(a - z, 0),
    "max(a + z, 1.83) + 0.2 * (a <= 1)": lambda a, z: np.maximum(a + z, 1.83) + 0.2 * (a <= 1),
}
AGES, FINER = 4, 10


def saver(cash, **keys):
    return {
        "horizon": AGES,
        "shocks": {"z": {"values": PAY.tolist(), "transition": MOVES.tolist()}},
        "states": {"a": {"min": 0, "max": 8, "n": 81, "continuous": True}},
        "define": {"x": cash, "c": "x - a'"},
        "feasible": "c > 0",
        "reward": "-0.5 / c^2",
        "discount": 0.9,
    } | keys


def plain_values(cash, utility=lambda c: -0.5 / c**2):
    a = np.arange(80 * FINER + 1) / (10 * FINER)
    c = cash(a, PAY[:, None])[..., None] - a
    reward, value = np.where(c > 0, utility(np.maximum(c, 1e-9)), -np.inf), np.zeros((2, a.size))
    for _ in range(AGES):
        value = (reward + 0.9 * (MOVES @ value)[:, None]).max(-1)
    return value[:, ::FINER]


@pytest.mark.parametrize("cash", CASH)
@pytest.mark.parametrize("way", [(), ("--search", "exhaustive")])
@pytest.mark.sanitized_cases(2)
def test_the_rich_save_although_the_value_is_level_under_a_floor(bellman, backend, cash, way):
    result = bellman.solve(saver(cash), *backend, *way)
    error = np.abs(result["value"][0] - plain_values(CASH[cash]))
    assert error.max() < 2e-3  # in a cell with a kink that the model does not write
    assert np.median(error) < 5e-5
    assert ("endogenous grids" in str(result["info_search"])) != bool(way)


@pytest.mark.parametrize("law", ["x - c", "min(x - c, a.max)", "max(a.min, min(x - c, 8))"])
@pytest.mark.sanitized_cases(1)
def test_a_law_held_within_its_grid_keeps_the_envelope(bellman, backend, law):
    cash = "max(a + z, 1.83)"
    keys = {"states": {"a": {"min": 0, "max": 8, "n": 81, "next": law}}, "choices": {"c": {"min": 0, "max": "x"}}}
    result = bellman.solve(saver(cash, define={"x": cash}, **keys), *backend)
    assert_allclose(result["value"][0], plain_values(CASH[cash]), 0, 3e-4)
    assert "endogenous grids" in str(result["info_search"])


def test_a_kink_in_the_reward_keeps_the_envelope(bellman, backend):
    cash = "max(a + z, 1.83)"
    result = bellman.solve(saver(cash, reward="log(c) + 0.2 * min(c - 2, 0)"), *backend)
    want = plain_values(CASH[cash], lambda c: np.log(c) + 0.2 * np.minimum(c - 2, 0))
    assert_allclose(result["value"][0], want, 0, 2e-3)
    assert "endogenous grids" in str(result["info_search"])


def test_a_floor_is_seen_beside_a_second_asset(bellman, backend):
    """The second pays so little that nobody holds it."""
    cash = "max(a + z, 1.83)"
    model = saver(cash, define={"x": cash, "c": "x + 0.01 * b - a' - b'"})
    model["states"]["b"] = {"min": 0, "max": 0.1, "n": 2, "continuous": True}
    assert_allclose(bellman.solve(model, *backend)["value"][0, ..., 0], plain_values(CASH[cash]), 0, 3e-4)


@pytest.mark.sanitized_cases(0)
def test_a_scan_of_hours_gets_past_a_saving_that_stays_on_a_kink(bellman, backend):
    def earner(hours):
        keys = {"choices": {"h": hours}, "reward": "log(c) - h^2", "terminal": "0.2 * a + 0.5 * (a > 1.9 * z)"}
        return saver("max(a + 0.2 + 1.5 * z * h, 1.4)", horizon=2, **keys)

    free, listed = (bellman.solve(earner({"min": 0, "max": 1} | more), *backend) for more in ({}, {"n": 401}))
    gain = free["value"][1] - listed["value"][1]
    assert -1e-9 < gain.min() <= gain.max() < 1.5 / 400  # a step of the listed hours


def test_a_dearer_rate_on_debt_takes_few_steps(bellman):
    model = saver("a * if(a < 0, 1.08, 1.02) + z", discount=0.97, reward="crra(c, 2)")
    model["shocks"]["z"] = {"process": "rouwenhorst", "n": 7, "rho": 0.95, "sigma": 0.2, "exp": True}
    model["states"]["a"].update(min=-1, max=60, n=150, curvature=2)
    del model["horizon"]
    quick, plain = (bellman.solve(model, "--backend", "cpu", *way) for way in ((), ("--method", "vfi")))
    assert_allclose(quick["value"], plain["value"], 0, 1e-7)
    assert quick["iterations"] < plain["iterations"] / 15
