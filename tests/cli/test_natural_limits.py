"""Continuous choices beside states that have no feasible future."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

DEBTORS = {
    "shocks": {"e": {"process": "rouwenhorst", "n": 3, "rho": 0.9, "sd": 0.866, "exp": True}},
    "states": {"a": {"min": -12, "max": 80, "n": 200, "continuous": True}},
    "define": {"c": "1.03 * a + e - a'"},
    "feasible": "c > 0",
    "reward": "crra(c, 2)",
    "discount": 0.96,
}
NARROW = {
    "plain": ({}, lambda a, e, saved: 1.03 * a + e - saved),
    "hours": (
        {
            "choices": {"h": {"min": 0, "max": 1}},
            "define": {"c": "1.03 * a + e * h - a'"},
            "reward": "crra(c, 2) + 0.5 * log(1.0001 - h)",
        },
        lambda a, e, saved: 1.03 * a + e - saved,
    ),
    "a cost of change": (
        {"define": {"c": "1.03 * a + e - a' - 0.5 * (a' - a)^2"}},
        lambda a, e, saved: 1.03 * a + e - saved - 0.5 * (saved - a) ** 2,
    ),
}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", NARROW)
def test_a_natural_limit_is_found_however_narrow_the_way_out(bellman, backend, name):
    """A state lives if it can reach the first point at which the lowest income pays the interest."""
    more, most = NARROW[name]
    quick, plain = (bellman.solve(DEBTORS | more, *backend, *method) for method in ((), ("--method", "vfi")))
    a, e = quick["a"], quick["e"][:, None]
    first = a[0.03 * a + e.min() > 0][0]
    lives = most(a, e, np.maximum(first, a)) > 0
    assert_array_equal(np.isfinite(quick["value"]), lives)
    assert_array_equal(np.isfinite(plain["value"]), lives)
    assert_allclose(quick["value"][lives], plain["value"][lives], rtol=1e-7)


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("points", [200, 400])
def test_values_settle_however_steep_they_are_at_a_natural_limit(bellman, backend, points):
    """Away from the limit, the Euler equation holds between the points too."""
    model = DEBTORS | {"reward": "crra(c, 5)", "states": {"a": DEBTORS["states"]["a"] | {"n": points}}}
    model["shocks"] = {"e": DEBTORS["shocks"]["e"] | {"n": 7, "sd": 0.5}}
    result = bellman.solve(model, *backend)
    assert result["info_error_estimate"] < 1e-6
    inner = (result["a"] > 0) & (result["a"] < 60)
    later = np.array([np.interp(result["a_next"][:, inner], result["a"], c) for c in np.nan_to_num(result["c"])])
    expected = np.einsum("zy,yza->za", result["e_transition"], later**-5.0)
    assert_allclose((0.96 * 1.03 * expected) ** -0.2, result["c"][:, inner], rtol=3e-3)


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("state", ["wealth", "cash"])
@pytest.mark.parametrize("points", [16, 90])
def test_a_life_cycle_borrows_what_its_lowest_income_can_repay(bellman, backend, state, points):
    """Several incomes' limits lie in one cell, and the lowest is the least likely."""
    grid, periods = {"min": -5, "max": 10, "n": points}, 10
    model = {
        "horizon": periods,
        "shocks": {
            "y": {"values": [0.2, 0.25, 1], "transition": [[0.1, 0.2, 0.7], [0.01, 0.5, 0.49], [0.05, 0.05, 0.9]]}
        },
        "reward": "log(c)",
        "discount": 0.95,
    }
    owed = np.array([0.2 * (1.03 ** -np.arange(1, periods - t)).sum() for t in range(periods)])[:, None, None]
    if state == "cash":
        model["states"] = {"x": grid | {"next": "1.03 * (x - c) + y'"}}
        model |= {"choices": {"c": {"min": 0, "max": "x + 5.2 / 1.03"}}, "feasible": "t < 9 or c <= x"}
    else:
        model["states"] = {"x": grid | {"continuous": True}}
        model |= {"define": {"c": "1.03 * x + y - x'"}, "feasible": "c > 0 and (t < 9 or x' >= 0)"}
    result = bellman.solve(model, *backend)
    cash = result["x"] + 0 * result["y"][:, None] if state == "cash" else 1.03 * result["x"] + result["y"][:, None]
    assert_array_equal(np.isfinite(result["value"]), cash + owed > 0)


def test_doom_is_not_inherited_from_the_trial_before(bellman):
    """The natural limit falls with the rate, which the search for an equilibrium lowers."""
    model = {
        **DEBTORS,
        "parameters": {"r": 0.039},
        "define": {"c": "(1 + r) * a + e - a'"},
        "aggregates": {"A": "a"},
        "equilibrium": {"r": {"min": 0.025, "max": 0.04, "zero": "r - 0.03 + 0 * A"}},
    }
    found, given = bellman.solve(model), bellman.solve(DEBTORS)
    assert_allclose(found["value"], given["value"], rtol=1e-5)
