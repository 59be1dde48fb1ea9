"""Continuous choices where values span many orders of magnitude, end at a natural limit, or have no fixed point."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import MODELS, write

INCOME = {"values": [0.5, 1.5], "transition": [[0.9, 0.1], [0.1, 0.9]]}


def household(grid, reward, **keys):
    return {
        "shocks": {"y": INCOME},
        "states": {"a": grid | {"continuous": True}},
        "define": {"c": "1.03 * a + y - a'"},
        "feasible": "c > 0",
        "reward": reward,
        "discount": 0.95,
    } | keys


def carroll(gamma, limits, at):
    """Consumption at the assets `at`, where the next assets may be as low as each limit in turn, from the last."""
    y, chain = np.array(INCOME["values"])[:, None], np.array(INCOME["transition"])
    above, cash, c = np.geomspace(1e-7, 3000, 4000), None, None
    for limit in limits:
        saved = limit + above
        if cash is None:
            cash, c = np.tile(saved, (2, 1)), np.tile(above, (2, 1))
            continue
        later = np.array([np.interp(1.03 * saved + y[z], cash[z], c[z]) for z in range(2)])
        spent = (0.95 * 1.03 * chain @ later**-gamma) ** (-1 / gamma)
        cash, c = np.c_[[limit, limit], spent + saved], np.c_[[0, 0], spent]
    return np.array([np.interp(1.03 * at + y[z], cash[z], c[z]) for z in range(2)])


@pytest.mark.parametrize(("caution", "top"), [(5, 100), (5, 200), (10, 60), (1, 300)])
def test_cara_holds_for_the_rich(bellman, backend, caution, top):
    """Far from the limit, c = r a + y' + a constant."""
    model = household({"min": 0, "max": top, "n": 200}, f"-exp(-{caution} * c)", shocks={}, discount=1 / 1.03)
    model["define"]["c"] = "1.03 * a + 1 - a'"
    result = bellman.solve(model, *backend)
    assert_allclose(result["c"], 0.03 * result["a"] + 1, 1e-5)
    assert_allclose(result["value"], -np.exp(-caution * result["c"]) * 1.03 / 0.03, 1e-4)


@pytest.mark.parametrize(("gamma", "top"), [(10, 1000), (20, 300)])
def test_high_risk_aversion_holds_for_the_rich(bellman, backend, gamma, top):
    result = bellman.solve(household({"min": 0, "max": top, "n": 300}, f"crra(c, {gamma})"), *backend)
    assert result["value"].max() < 0
    assert_allclose(result["c"][:, 15:200], carroll(gamma, [0] * 900, result["a"][15:200]), 3e-3)


@pytest.mark.parametrize("n", [100, 120, 150, 300])
def test_a_debt_that_must_be_repaid_has_its_natural_limit(bellman, backend, n):
    grid = {"min": -12, "max": 30, "n": n}
    model = household(grid, "crra(c, 2)", horizon=30, feasible="c > 0 and (t < 29 or a' >= 0)")
    result = bellman.solve(model, *backend)
    limits, a = -0.5 * (1 - 1.03 ** -np.arange(31.0)) / 0.03, result["a"]
    assert (np.isinf(result["value"][0, 0]) == (a < limits[30])).all()
    inner = (a > -8) & (a < 15)
    assert_allclose(result["c"][0][:, inner], carroll(2, limits[:30], a[inner]), 2e-3)


@pytest.mark.parametrize(("bottom", "n", "gamma"), [("-0.5 / 0.03", 50, 2), ("-0.5 / 0.03", 200, 5), (-20, 200, 2)])
def test_a_grid_may_start_at_or_below_the_natural_limit(bellman, backend, bottom, n, gamma):
    result = bellman.solve(household({"min": bottom, "max": 40, "n": n}, f"crra(c, {gamma})"), *backend)
    a = result["a"]
    assert (np.isinf(result["value"][0]) == (a < -0.5 / 0.03 + 1e-9)).all()
    inner = (a > -10) & (a < 10)
    assert_allclose(result["c"][:, inner], carroll(gamma, [-0.5 / 0.03] * 900, a[inner]), 3e-3)


@pytest.mark.parametrize(("bottom", "n"), [(0, 200), (1e-8, 200), (0, 800)])
@pytest.mark.sanitized_cases(1)
def test_a_risk_of_no_income_at_high_risk_aversion(bellman, backend, bottom, n):
    """The poor live as if they had no income, and so consume a known share."""
    model = {
        "horizon": 30,
        "shocks": {
            "risky": {"values": [0.85, 1.3], "weights": [0.5, 0.5]},
            "pay": {"values": [0, 1], "weights": [0.005, 0.995]},
        },
        "states": {"m": {"min": bottom, "max": 200, "n": n, "curvature": 3}},
        "choices": {"c": {"min": 0, "max": "m"}, "s": {"min": 0, "max": 1}},
        "reward": "crra(c, 10)",
        "discount": 0.96,
        "initial": {"m": 1},
        "aggregates": {"M": "m"},
    }
    model["states"]["m"]["next"] = "(1 + s * (risky' - 1)) * (m - c) + pay'"
    result = bellman.solve(model, *backend)
    share = (2**0.1 - 1) / (0.3 + 0.15 * 2**0.1)
    ratio = (0.96 * 0.005 * np.mean((1 + share * np.array([-0.15, 0.3])) ** -9)) ** 0.1
    poor = (result["m"] > 0.1) & (result["m"] < 0.25)
    assert_allclose(result["c"][0][poor] / result["m"][poor], 1 / (ratio ** np.arange(30)).sum(), 5e-3)
    assert np.isfinite(result["M"]).all()


def test_cake_eating_at_high_risk_aversion(bellman, backend):
    model = household({"min": 0, "max": 10, "n": 100, "curvature": 2}, "crra(c, 10)", shocks={})
    model["define"]["c"] = "1.03 * a - a'"
    result = bellman.solve(model, *backend)
    assert_allclose(result["c"][10:], (1.03 - (0.95 * 1.03) ** 0.1) * result["a"][10:], 5e-3)


@pytest.mark.sanitized_cases(0)
def test_a_durable_with_a_fee_is_often_kept_and_settles_without_a_cycle(bellman, backend):
    model = {
        "shocks": {"y": {"values": [0.6, 1.4], "transition": INCOME["transition"]}},
        "states": {
            "a": {"min": 0, "max": 10, "n": 15, "curvature": 2, "continuous": True},
            "d": {"min": 0.2, "max": 5, "n": 15, "continuous": True},
        },
        "define": {"c": "1.02 * a + y + 0.9 * d - d' - a' - 0.09 * d * (d' != 0.9 * d)"},
        "feasible": "c > 0",
        "reward": "crra(c^0.75 * d'^0.25, 2)",
        "discount": 0.94,
    }
    result = bellman.solve(model, *backend)
    assert "one of each is kept" not in str(result["info_warnings"])
    keeps = np.isclose(result["d_next"], 0.9 * result["d"], 0, 1e-12)
    assert 0.1 < keeps.mean() < 0.9


@pytest.mark.sanitized_cases(0)
def test_a_cycle_between_choices_that_tie_is_ended_with_a_warning(bellman, backend):
    model = {
        "shocks": {"y": {"process": "rouwenhorst", "n": 3, "rho": 0.9, "sigma": 0.2, "exp": True}},
        "states": {
            "b": {"min": 0, "max": 8, "n": 10, "curvature": 2, "continuous": True},
            "a": {"min": 0, "max": 30, "n": 14, "curvature": 2, "continuous": True},
        },
        "define": {"deposit": "a' - 1.04 * a", "c": "y + b - b' - deposit - 0.02 * (deposit != 0)"},
        "feasible": "c > 0",
        "reward": "crra(c, 2)",
        "discount": 0.94,
    }
    result = bellman.solve(model, *backend)
    assert "one of each is kept" in str(result["info_warnings"])
    assert 0.1 < np.isclose(result["deposit"], 0, 0, 1e-12).mean() < 0.9


@pytest.mark.parametrize("utility", ["crra(c^0.6 * (1 - h)^0.4, 3)", "-c^-1.2 * (1 - h)^-0.8 / 2"])
def test_leisure_that_is_not_separable_is_proved_concave(bellman, utility):
    model = household({"min": 0, "max": 30, "n": 80, "curvature": 2}, utility, choices={"h": {"min": 0, "max": 0.99}})
    model["define"]["c"] = "1.03 * a + y * h - a'"
    assert "not shown" not in bellman("check", write(bellman.folder / "plan.json", model)).stdout
    result = bellman.solve(model)
    assert_allclose(result["h"], np.maximum(1 - result["c"] / 1.5 / result["y"][:, None], 0), 0, 1e-8)


def test_a_grid_that_is_far_too_coarse_draws_a_warning(bellman):
    result = bellman.solve(household({"min": 0, "max": 20, "n": 3}, "crra(c, 5)"))
    assert "the policy is off by" in str(result["info_warnings"])


def on_a_fine_grid(bellman, model, key, name):
    """The values with that choice on 4,001 points."""
    model = json.loads(json.dumps(model))
    model[key][name].update(n=4001)
    model[key][name].pop("continuous", None)
    return bellman.solve(model)["value"]


@pytest.mark.parametrize("gain", ["0.5 * (s * h)^0.7", "0.3 * h * sqrt(s / h)"])
def test_a_root_may_be_chosen_at_zero(bellman, backend, gain):
    """Ben-Porath's worker stops studying, where the gain has no finite slope."""
    model = {
        "horizon": 12,
        "states": {"h": {"min": 1, "max": 12, "n": 200, "next": f"min(max(0.95 * h + {gain}, 1), 12)"}},
        "choices": {"s": {"min": 0, "max": 1}},
        "reward": "h * (1 - s)",
        "discount": 0.94,
    }
    result = bellman.solve(model, *backend)
    assert (result["s"][-1] == 0).all()
    assert_allclose(result["value"], on_a_fine_grid(bellman, model, "choices", "s"), 1e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"terminal": "if(a >= 2, 0, -inf)"},
        {"feasible": "c > 0 and (t != 3 or a >= 1.93)"},
        {"define": {"c": "1.03 * a + y + 0.2 * floor(a / 2) - a'"}},
        {"define": {"c": "1.03 * a + y - 0.1 * mod(a, 2.5) - a'"}},
        {"define": {"c": "1.03 * a + y + 0.3 * (a * y <= 1.5) - a'"}},
    ],
)
@pytest.mark.sanitized_cases(3)
def test_walls_and_jumps_in_a_state_agree_with_a_fine_grid(bellman, backend, keys):
    model = household({"min": 0, "max": 10, "n": 201}, "log(c + 0.2)", horizon=5) | keys
    got, want = bellman.solve(model, *backend)["value"], on_a_fine_grid(bellman, model, "states", "a")[..., ::20]
    finite = np.isfinite(want)
    assert np.isfinite(got[finite]).all()
    assert_allclose(got[finite], want[finite], 0, 0.03)
    assert np.abs(got[finite] - want[finite]).mean() < 1e-3


@pytest.mark.parametrize(("n", "gammas"), [(8, "1:8:300"), (40, "10:30:100")])
@pytest.mark.sanitized_cases(0)
def test_no_cell_leaps_between_the_curves_that_interpolate_it(bellman, backend, n, gammas):
    model = household({"min": 0, "max": 80, "n": n, "curvature": 2}, "crra(c, gamma)", parameters={"gamma": 2})
    model["shocks"]["y"] = {"process": "rouwenhorst", "n": 5, "rho": 0.9, "sigma": 0.2, "exp": True}
    assert bellman.result_of("sweep", model, "--vary", f"gamma={gammas}", *backend)["converged"].all()


@pytest.mark.sanitized_cases(0)
def test_dents_that_a_coarse_grid_makes_cost_no_more_than_its_error(bellman):
    model = (MODELS / "two-assets-continuous.json", "--set", "gamma=4.93", "--set", "ra=0.02")
    coarse = bellman.solve(*model, "--set", "na=20", "--set", "nb=16")
    fine = bellman.solve(*model, "--set", "na=77", "--set", "nb=61")
    assert "one of each is kept" in str(coarse["info_warnings"])
    assert_allclose(coarse["c"], fine["c"][:, ::4, ::4], 0.02)
