"""Unknowns along a path: leads, lags, calibration, and models with many paths or none."""

import numpy as np
import pytest
from path_support import ECONOMY, SAVERS, changes, varied
from support import MODELS, model_in, write

KEYNES = {
    **varied(SAVERS, phi=1.5, shock=0, inflation=0, gap=0),
    "equilibrium": {
        "inflation": {"min": -0.1, "max": 0.1, "zero": "0.99 * lead(inflation) + 0.1 * gap - inflation"},
        "gap": {"min": -0.1, "max": 0.1, "zero": "lead(gap) - (phi * inflation + shock - lead(inflation)) - gap"},
    },
    "path": {"periods": 200, "change": {"shock": "0.01 * 0.5^period"}},
}


def test_the_three_equation_model_needs_the_taylor_principle(bellman):
    path = bellman.path_of(KEYNES, "--set", "phi=1.05")
    inflation = -0.1 * path["shock"] / (0.5 * (1 - 0.99 * 0.5) + 0.1 * (1.05 - 0.5))
    np.testing.assert_allclose(path["inflation"], inflation, atol=1e-9)
    assert "seems" not in str(path["info_warnings"])
    assert "seems to have many paths" in str(bellman.path_of(KEYNES, "--set", "phi=0.95")["info_warnings"])


@pytest.mark.parametrize("root", [0.97, 1.03])
def test_a_debt_that_grows_is_explosive(bellman, root):
    model = {
        **varied(SAVERS, B=0, G=0),
        "equilibrium": {"B": {"min": -1, "max": 1, "zero": f"{root} * lag(B) + G - B"}},
    }
    path = bellman.path_of(model, "--periods", 30, "--change", "G=[0.1, 0]")
    np.testing.assert_allclose(path["B"], 0.1 * root ** np.arange(30), atol=1e-7)
    assert ("seems explosive" in str(path["info_warnings"])) == (root > 1)


def crunch(tax, state="x"):
    """A tighter limit on debt, after Guerrieri and Lorenzoni (2017). State x is the distance from that limit."""
    held, saved, lowest = ("x - before", "x' - limit", 0) if state == "x" else ("a", "a'", -1.7)
    return {
        "parameters": {"r": 0, "paid": "lag(r)", "limit": 1.6, "before": "lag(limit)", "rho": 0.9},
        "shocks": {"e": {"process": "rouwenhorst", "n": 5, "rho": "rho", "sd": 0.5, "exp": True}},
        "states": {state: {"min": lowest, "max": 70, "n": 120, "curvature": 2, "continuous": True}},
        "define": {"y": "e / e.mean", "c": f"(1 + paid) * ({held}) + y - {tax} - ({saved})"},
        "feasible": f"c > 0 and {saved} >= -limit" if state == "a" else "c > 0",
        "reward": "crra(c, 2)",
        "discount": 0.9774,
        "aggregates": {"A": saved},
        "equilibrium": {"r": {"min": -0.05, "max": 0.02, "zero": "A - 2.7"}},
        "path": {"periods": 200, "change": {"limit": [1.57, 1.54, 1.5]}},
    }


@pytest.mark.parametrize("options", [(), ("--linear",)])
def test_a_rate_that_acts_more_when_it_is_paid_has_no_path(bellman, options):
    """The Jacobian shows that directly: saving peaks a period after the rate is set."""
    model = varied(crunch("2.7 * paid"), rho=0.967)
    saving = bellman.jacobian_of(model, "r")["jacobian"][0, 0]
    assert saving[:, 100].argmax() == 101
    run = bellman("path", write(bellman.folder / "m.json", model), *options, expect=3)
    assert "no unknown is left to meet it" in run.stderr


def test_a_limit_that_moves_between_points_warns_of_its_derivatives(bellman):
    between, distance = (crunch("2.7 * paid * y", state) for state in "ax")
    assert "lies on a limit of a" in str(bellman.path_of(between, "--linear")["info_warnings"])
    assert "on a limit" not in str(bellman.path_of(distance, "--linear")["info_warnings"])
    assert "on a limit" not in str(bellman.jacobian_of(between, "r")["info_warnings"])
    paths = [bellman.path_of(model) for model in (between, distance)]
    assert "on a limit" not in str(paths[0]["info_warnings"])
    np.testing.assert_allclose(*(path["r"] - path["stat_before_r"] for path in paths), atol=1e-3)


def test_an_unknown_that_acts_only_through_lag(bellman):
    direct = bellman.path_of(ECONOMY)
    lagged = bellman.path_of({**ECONOMY, "equilibrium": {"K": {"min": 0.96, "max": 1.7, "zero": "held - lag(K)"}}})
    np.testing.assert_allclose(lagged["K"][:-1], direct["K"][:-1], atol=1e-6)
    assert lagged["K"][-1] == pytest.approx(lagged["stat_after_K"], rel=1e-14)


def test_a_calibrated_unknown_stays_and_shifts_reach_both_steady_states(bellman):
    model = {
        **ECONOMY,
        "equilibrium": {
            **ECONOMY["equilibrium"],
            "beta": {"min": 0.85, "max": 0.93, "zero": "K - 1.2", "calibrate": True},
        },
        "moments": {"old": "lag(lag(C))", "new": "lead(C)", "same": "lag(lead(C))", "ratio": "C / steady(C)"},
    }
    path = bellman.path_of(model, *changes(Z="1.1 * Z"))
    before, after, c = path["stat_before_C"], path["stat_after_C"], path["C"]
    assert path["stat_before_K"] == pytest.approx(1.2, abs=1e-7)
    assert path["stat_after_K"] > 1.3
    np.testing.assert_array_equal([*path["beta"], path["stat_after_beta"]], path["stat_before_beta"])
    np.testing.assert_array_equal(path["old"], [before, before, *c[:-2]])
    np.testing.assert_array_equal(path["new"], [*c[1:], after])
    np.testing.assert_array_equal(path["same"], [before, *c[1:]])
    np.testing.assert_array_equal([*path["ratio"], path["stat_after_ratio"]], np.append(c, after) / before)


@pytest.mark.sanitized_cases(0)
@pytest.mark.parametrize("name", ["hank", "krusell-smith", "pension-reform"])
def test_the_gallery_has_nothing_to_warn_of(bellman, name):
    path = bellman.path_of(MODELS / f"{name}.json", "--set", "na=60")
    assert str(path["info_warnings"]) == ""
    for unknown, entry in model_in(MODELS / f"{name}.json")["equilibrium"].items():
        assert entry.get("calibrate") or abs(path[f"{unknown}_residual"]).max() < 1e-8
