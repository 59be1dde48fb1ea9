"""Transition paths against closed forms, a plain loop, and one another."""

import numpy as np
import pytest
from path_support import ECONOMY, FIRMS, GROWTH, changes, varied
from scipy.special import logsumexp
from support import MODELS, assert_identical, model_in

# ---- Closed forms ----


def test_growth_from_half_its_steady_state(bellman, backend):
    path = bellman.path_of(GROWTH, *backend)
    assert path["stat_before_K"] == pytest.approx(0.083210, abs=1e-6)
    np.testing.assert_allclose(path["K"][:3], [0.135176, 0.156356, 0.163335], atol=1e-6)
    assert path["stat_after_K"] == pytest.approx(2 * 0.083210, abs=2e-6)
    assert str(path["info_warnings"]) == ""


def test_a_path_that_ends_short_says_so(bellman):
    path = bellman.path_of(GROWTH, "--periods", 3)
    assert 1 - path["K"][-1] / path["stat_after_K"] == pytest.approx(0.0185, abs=1e-4)
    assert "has not come near the last steady state by period 2: K is 0.16333" in str(path["info_warnings"])


def test_a_permanent_change_to_first_order(bellman):
    path = bellman.path_of(GROWTH, "--linear")
    elasticity = np.cumsum(0.3 ** np.arange(25))
    first, rise = path["stat_before_K"], 1 / 0.5**0.7 - 1
    np.testing.assert_allclose(path["K"], first * (1 + elasticity * rise), rtol=1e-5)
    assert path["stat_after_K"] == pytest.approx(first * (1 + rise / 0.7), rel=1e-5)
    np.testing.assert_allclose(path["Z"], 1, rtol=1e-11)
    np.testing.assert_allclose(path["k_next"], 0.285 * path["k"] ** 0.3, rtol=1e-5)


def test_permanent_income(bellman, backend):
    model = {
        "parameters": {"y": 1, "idle": 3},
        "states": {"a": {"min": -4, "max": 4, "n": 81, "continuous": True}},
        "define": {"c": "a / 0.95 + y - a'"},
        "feasible": "c > 0",
        "reward": "log(c)",
        "discount": 0.95,
        "initial": {"a": 0},
        "aggregates": {"C": "c"},
    }
    result = bellman.jacobian_of(model, "y,idle", "--periods", 20, *backend)
    np.testing.assert_allclose(result["jacobian"][0, 0], np.tile(0.05 * 0.95 ** np.arange(20), (20, 1)), atol=1e-5)
    assert not result["jacobian"][0, 1].any()
    assert (result["output"].tolist(), result["input"].tolist()) == (["C"], ["y", "idle"])


@pytest.mark.parametrize("options", [(), ("--linear",)])
def test_no_change_is_flat_however_loose_the_steady_state(bellman, options):
    model = {**model_in(MODELS / "aiyagari-continuous.json"), "tol": 1e-2}
    path = bellman.path_of(model, "--periods", 5, "--change", "beta=beta", *options)
    for name in ("A", "C", "r"):
        assert (path[name] == path[f"stat_before_{name}"]).all()


# ---- A plain loop: firms with taste shocks, a law of motion, exit and entry, and a price that looks ahead ----

K, OPTIONS = np.arange(6.0), np.arange(3.0)


def lottery(x):
    return np.maximum(1 - abs(np.asarray(x)[..., None] - K), 0)


def step_back(x, value, spending):
    """One period with parameters x, from tomorrow's value and p * i. Arrays are [z, k, i]."""
    z, chain = 1 + np.array([-1, 1]) * x["spread"], np.array([[x["stay"], 1 - x["stay"]], [0.3, 0.7]])
    moves = np.einsum("zy,kil->zkiyl", chain, lottery(np.minimum((1 - x["wear"]) * K[:, None] + OPTIONS, 5)))
    y = z[:, None] * np.sqrt(K)
    future = np.einsum("zkiyl,yl->zki", moves, x["beta"] * value + 0.1 * spending)
    worth = x["p"] * y[..., None] - x["cost"] * OPTIONS**2 + future
    value = 0.2 * logsumexp(worth / 0.2, axis=2)
    chance = np.exp((worth - value[..., None]) / 0.2)
    link = np.einsum("zki,zkiyl,k->zkyl", chance, moves, x["live"] - 0.1 * (K < 1))
    entrants = np.outer([0.5, 0.5], lottery(x["young"]))
    return {"value": value, "y": y, "i": chance @ OPTIONS, "p": x["p"], "link": link, "entrants": entrants}


def step_forth(mass, yesterday, today):
    mass = np.einsum("zk,zkyl->yl", mass, yesterday["link"])
    return mass + (1 - mass.sum()) * today["entrants"]


def rest(x):
    period = step_back(x, np.zeros((2, 6)), np.zeros((2, 6)))
    for _ in range(350):
        period = step_back(x, period["value"], period["p"] * period["i"])
    mass = period["entrants"]
    for _ in range(350):
        mass = step_forth(mass, period, period)
    return period, mass


def plain_path(path):
    """Aggregates and arrays by period, under the parameters that a result has."""
    first, mass = rest({name: path[f"stat_before_{name}"] for name in FIRMS["parameters"]})
    numbers = [{name: path[name][t] for name in FIRMS["parameters"]} for t in path["period"]]
    periods = [rest(numbers[-1])[0]]
    for x in reversed(numbers):
        periods.insert(0, step_back(x, periods[0]["value"], periods[0]["p"] * periods[0]["i"]))
    rows = []
    for yesterday, today in zip([first, *periods], periods[:-1], strict=False):
        mass = step_forth(mass, yesterday, today)
        means = {"Y": today["y"], "I": today["i"], "Gain": today["value"] - first["value"]}
        rows.append({"distribution": mass, "value": today["value"]} | {n: (mass * x).sum() for n, x in means.items()})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def assert_plain(path):
    for name, expected in plain_path(path).items():
        np.testing.assert_allclose(path[name], expected, atol=2e-7, err_msg=name)


def test_every_kind_of_parameter_at_its_own_date(bellman, backend):
    options = changes(
        beta="if(period == 2, 1.05, beta)",
        p="[1.3, 0.8, 1.1]",
        stay="if(period == 3, 0.2, stay)",
        spread="spread + 0.2 * 0.5^period",
        wear="if(period < 4, wear, 0.3)",
        live="[0.5, 0.95]",
        young="[1, 2.5, 0]",
    )
    assert_plain(bellman.path_of(FIRMS, "--periods", 9, "--keep", "all", *options, *backend))


MARKET = {**varied(FIRMS, demand=1.5), "equilibrium": {"p": {"min": 0.2, "max": 5, "zero": "p * Y - demand"}}}


@pytest.mark.parametrize("demand", ["demand * (1 + 0.1 * 0.7^period)", "[9, 0.2, 3]"], ids=["small", "wild"])
def test_a_market_clears_in_every_period(bellman, backend, demand):
    path = bellman.path_of(MARKET, "--periods", 60, "--keep", "all", *changes(demand=demand), *backend)
    assert_plain(path)
    np.testing.assert_allclose(path["p"] * path["Y"], path["demand"], atol=1e-7)
    np.testing.assert_allclose(path["p_residual"], 0, atol=1e-7)


SHOCKS = {"early": "0.01 * 0.3^period", "large": "-0.2 * 0.3^period", "late": "0.02 * (period == 230)"}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("shock", SHOCKS)
def test_dates_that_passes_leave_out_are_those_of_a_whole_pass(bellman, backend, shock):
    """Once the unknown is given, a path is one pass through every date."""
    model = varied(model_in(MODELS / "krusell-smith.json"), na=60, delta=0.05)
    model["path"]["change"]["Z"] = f"Z * (1 + {SHOCKS[shock]})"
    model["equilibrium"]["K"] |= {"min": 10, "max": 40}
    model["equilibrium"]["beta"] |= {"min": 0.9, "max": 0.98, "zero": "K / Y - 4.5"}
    found = bellman.path_of(model, *backend)
    assert found["iterations"] > 1
    np.testing.assert_allclose(found["A"], found["K"], atol=1e-8, rtol=0)
    del model["equilibrium"]
    given = varied(model, K=float(found["stat_before_K"]), beta=float(found["stat_before_beta"]))
    given["path"]["change"]["K"] = [*found["K"][:-1], given["parameters"]["K"]]  # only lag(K) reaches the agents
    whole = bellman.path_of(given, *backend)
    for name in ("A", "C", "inequality"):
        np.testing.assert_allclose(found[name], whole[name], rtol=2e-7)


def test_a_statistic_in_a_condition_needs_few_passes(bellman):
    zero = "p * (gini(k) + sd(y) + top_share(y, 30) + corr(k, y) + mean(k, z > 1)) - 4 * demand"
    model = {**MARKET, "equilibrium": {"p": {"min": 0.2, "max": 5, "zero": zero}}}
    path = bellman.path_of(model, "--periods", 40, *changes(demand="demand + 1e-4 * 0.5^period"))
    assert path["iterations"] <= 4
    np.testing.assert_allclose(path["p_residual"], 0, atol=1e-7)


# ---- One another ----


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("term", ["-0.02 * max(a - cut, 0)", "0.01 * max(a - cut, 0)", "0.05 * (a <= cut)"])
def test_a_kink_may_return_to_its_place_by_ever_smaller_steps(bellman, term):
    """Between periods 40 and 70, neighbouring periods' kinks come within rounding of each other."""
    model = {
        "parameters": {"cut": 2},
        "shocks": {"y": {"values": [0.5, 1.5], "transition": [[0.9, 0.1], [0.1, 0.9]]}},
        "states": {"a": {"min": 0, "max": 40, "n": 100, "curvature": 2, "continuous": True}},
        "define": {"c": f"1.03 * a + y + {term} - a'"},
        "feasible": "c > 0",
        "reward": "log(c)",
        "discount": 0.95,
        "aggregates": {"A": "a'"},
    }
    fading, ended = (
        bellman.path_of(model, "--periods", 80, *changes(cut=f"cut + 0.02 * 0.65^period * (period < {end})"))
        for end in (80, 35)
    )
    np.testing.assert_allclose(fading["A"], ended["A"], rtol=0, atol=1e-7)


def test_threads_change_nothing(bellman):
    assert_identical(*(bellman.path_of(ECONOMY, "--threads", threads) for threads in (1, 3)))
