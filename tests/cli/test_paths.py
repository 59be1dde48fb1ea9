"""Transition paths and Jacobians against closed forms, a plain loop, and one another."""

import csv
import json
import signal
import subprocess

import numpy as np
import pytest
from scipy.special import logsumexp
from support import MODELS, assert_identical, model_in, read, write


def varied(model, **parameters):
    return {**model, "parameters": {**model["parameters"], **parameters}}


def changes(**formulas):
    return [word for name, formula in formulas.items() for word in ("--change", f"{name}={formula}")]


# ---- Closed forms ----

GROWTH = {
    "parameters": {"Z": 0.5**0.7, "idle": 1},  # capital rests at half of what Z = 1 gives
    "states": {"k": {"min": 0.05, "max": 0.2, "n": 1500, "continuous": True}},
    "define": {"c": "Z * k^0.3 - k'"},
    "feasible": "c > 0",
    "reward": "log(c)",
    "discount": 0.95,
    "aggregates": {"K": "k'"},
    "path": {"periods": 25, "change": {"Z": 1}},
}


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

FIRMS = {
    "parameters": {"beta": 0.9, "p": 1, "cost": 0.3, "stay": 0.8, "spread": 0.3, "wear": 0.2, "live": 0.9, "young": 1},
    "shocks": {"z": {"values": ["1 - spread", "1 + spread"], "transition": [["stay", "1 - stay"], [0.3, 0.7]]}},
    "states": {"k": {"min": 0, "max": 5, "n": 6, "next": "min((1 - wear) * k + i, 5)"}},
    "choices": {"i": {"values": [0, 1, 2], "taste": 0.2}},
    "define": {"y": "z * sqrt(k)", "q": "E(p * i)", "gain": "value - steady(value)"},
    "reward": "p * y - cost * i^2 + 0.1 * q",
    "discount": "beta",
    "survival": "live - 0.1 * (k < 1)",
    "initial": {"k": "young", "z": [0.5, 0.5]},
    "aggregates": {"Y": "y", "I": "i", "Gain": "gain"},
}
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


# ---- Unknowns and shifts ----

SAVERS = {
    "parameters": {"beta": 0.9, "r": 0.03, "w": 1, "limit": 0, "sd": 0.3, "gift": 0, "live": 1},
    "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0.7, "sd": "sd", "exp": True}},
    "states": {"a": {"min": -0.5, "max": 8, "n": 40, "curvature": 2, "continuous": True}},
    "define": {"c": "(1 + r) * a + w * z + gift - a'"},
    "feasible": "c > 0 and a' >= limit",
    "reward": "crra(c, 2)",
    "discount": "beta",
    "aggregates": {"A": "a'", "C": "c"},
}
COHORTS = {
    **SAVERS,
    "horizon": 5,
    "initial": {"a": 0.2},
    "survival": "live - 0.1 * t / (1 + c)",
    "population": "0.9^t",
    "moments": {"pooled_A": "A", "pooled_C": "C"},
}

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


FIRM = {"Z": 1, "K": 1, "r": "0.3 * Z * lag(K)^-0.7 - 0.2", "w": "0.7 * Z * lag(K)^0.3"}
ECONOMY = {
    **varied(SAVERS, **FIRM),
    "aggregates": {"A": "a'", "held": "a", "C": "c"},
    "equilibrium": {"K": {"min": 0.96, "max": 1.7, "zero": "A - K"}},
    "path": {"periods": 60, "change": {"Z": "Z + 0.05 * 0.6^period"}},
}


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


def test_the_linear_path_is_the_limit_of_small_ones(bellman):
    linear = bellman.path_of(ECONOMY, "--linear")
    small = bellman.path_of(ECONOMY, *changes(Z="Z + 0.00005 * 0.6^period"))
    for name in ("K", "C", "r", "stat_mean_c"):
        first = small[f"stat_before_{name.replace('stat_mean_c', 'C')}"]
        deviation = linear[name] - first
        np.testing.assert_allclose(1000 * (small[name] - first), deviation, atol=2e-3 * abs(deviation).max())


UNDOOMED = {**ECONOMY, "states": {"a": {**SAVERS["states"]["a"], "min": 0}}}
SUMMED = {
    "one unknown": UNDOOMED,
    "two changes": {
        **UNDOOMED,
        "path": {"periods": 80, "change": {"Z": [1.02, 0.97, 1], "beta": "beta + 0.01 * (period == 7)"}},
    },
    "moments and leads": {
        **UNDOOMED,
        "moments": {"growth": "lead(C) / lag(C)"},
        "aggregates": {**ECONOMY["aggregates"], "interest": "r * a"},
    },
    "hank": {**model_in(MODELS / "hank.json"), "path": {**model_in(MODELS / "hank.json")["path"], "periods": 100}},
}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", SUMMED)
def test_a_sum_of_responses_is_the_linear_path_that_passes_find(bellman, backend, name):
    """Keeping every period's arrays takes passes."""
    model, options = SUMMED[name], ("--linear", *backend, *(("--set", "na=60") if name == "hank" else ()))
    summed, passed = bellman.path_of(model, *options), bellman.path_of(model, *options, "--keep", "all")
    assert summed["iterations"] == 0 < passed["iterations"]
    for series in (*model["aggregates"], *model.get("moments", ()), *model["equilibrium"], "value"):
        first = passed[f"stat_before_{series}"]
        deviation = passed[series][0 if series == "value" else slice(None)] - first
        np.testing.assert_allclose(summed[series] - first, deviation, atol=1e-3 * abs(deviation).max() + 1e-6)
    weight = passed["distribution"][0]
    assert (weight * abs(summed["c"] - passed["c"][0])).sum() < 1e-3 * abs(passed["C"] - passed["stat_before_C"]).max()


def fading(model, shock, **more):
    return {**model, "path": {"periods": 300, "change": {"Z": f"Z * (1 + {shock} * 0.6^period)"}}, **more}


BRIEF = {
    "small": fading(UNDOOMED, 1e-3),
    "large": fading(UNDOOMED, -0.1),
    "moments and leads": fading(SUMMED["moments and leads"], 0.01),
    "a kink at the steady state": fading(
        UNDOOMED, 0.01, aggregates={**ECONOMY["aggregates"], "boon": "max(K - steady(K), 0) * a"}
    ),
    "hank": varied(model_in(MODELS / "hank.json"), na=60),
}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", BRIEF)
def test_brief_passes_find_the_path_that_whole_ones_do(bellman, backend, name):
    """Keeping every period's arrays takes whole passes."""
    model = BRIEF[name]
    brief, whole = bellman.path_of(model, *backend), bellman.path_of(model, "--keep", "all", *backend)
    for series in (*model["aggregates"], *model.get("moments", ()), *model["equilibrium"], *model["parameters"]):
        np.testing.assert_allclose(brief[series], whole[series], rtol=5e-9, atol=5e-9, err_msg=series)
    for array in ("value", "c", "distribution"):
        np.testing.assert_allclose(brief[array], whole[array][0], rtol=5e-8, atol=5e-8, err_msg=array)


def test_a_change_that_has_no_derivative_has_a_path(bellman):
    def gift(formula, **more):
        model = varied(UNDOOMED, regime=0, gift=formula, **more)
        return bellman.path_of({**model, "path": {"periods": 80, "change": {"regime": "period == 3"}}})

    listed, plain = gift("cheque[regime]", cheque=[0, 0.05]), gift("0.05 * regime")
    assert abs(plain["K"] - plain["stat_before_K"]).max() > 1e-3
    np.testing.assert_allclose(listed["K"], plain["K"], atol=1e-8)


@pytest.mark.parametrize(("floor", "warns"), [("steady(r)", True), ("steady(r) - 0.01", False)])
def test_a_kink_at_the_steady_state_has_no_derivative(bellman, floor, warns):
    model = varied(UNDOOMED, gift=f"max(r - ({floor}), 0)")
    assert ("at its kink" in str(bellman.path_of(model, "--linear")["info_warnings"])) == warns
    assert "at its kink" not in str(bellman.path_of(model)["info_warnings"])


def test_a_linear_path_expects_period_1(bellman):
    path = bellman.path_of({**UNDOOMED, "define": {**UNDOOMED["define"], "foreseen": "E(Z)"}}, "--linear")
    np.testing.assert_allclose(path["foreseen"], path["Z"][1], atol=1e-8)
    assert abs(path["Z"][1] - path["stat_before_Z"]) > 1e-3


@pytest.mark.sanitized_cases(0)
def test_a_linear_path_that_leaves_its_conditions_unmet_is_no_path(bellman):
    """The changes are scaled down, so even the first error is small."""
    options = ("--set", "frisch=0.01", "--set", "na=60", "--linear")
    assert "no path was found" in bellman("path", MODELS / "hank.json", *options, expect=3).stderr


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


@pytest.mark.sanitized_cases(0)
@pytest.mark.parametrize("name", ["hank", "krusell-smith", "pension-reform"])
def test_the_gallery_has_nothing_to_warn_of(bellman, name):
    path = bellman.path_of(MODELS / f"{name}.json", "--set", "na=60")
    assert str(path["info_warnings"]) == ""
    for unknown, entry in model_in(MODELS / f"{name}.json")["equilibrium"].items():
        assert entry.get("calibrate") or abs(path[f"{unknown}_residual"]).max() < 1e-8


# ---- Failures, and files ----

NO_PATH = {
    **varied(SAVERS, x=1, b=1),
    "equilibrium": {"x": {"min": 0, "max": 3, "zero": "x^2 - b"}},
    "path": {"periods": 6, "change": {"b": "if(period == 3, -1, b)"}},
}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (NO_PATH, ["the condition of x is", "in period 3", "% of the change"]),
        (
            {**NO_PATH, "equilibrium": {"x": {"min": 0, "max": 3, "zero": "steady(x) - b"}}},
            ["do not settle x in period 0", "calibrate"],
        ),
        ({**NO_PATH, "path": {"change": {"b": -1}}}, ["no equilibrium", "in the last steady state"]),
    ],
)
def test_a_path_that_fails_says_where_and_writes_nothing(bellman, model, words):
    run = bellman("path", write(bellman.folder / "m.json", model), expect=3)
    assert [word for word in words if word not in run.stderr] == []
    assert [file.name for file in bellman.folder.iterdir()] == ["m.json"]


SIZED = {**varied(SAVERS, n=40, top=8, p=[1, 2]), "states": {"a": {"min": 0, "max": "top", "n": "n"}}}
SIZED["reward"] = "crra(c, 2) + p[0]"


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        (SIZED, ["path", "--change", "n=[40, 50, 40]"], "in period 1"),
        (SIZED, ["path", "--change", "top=[8, 9, 8]"], "the grid of a must stay the same"),
        (SIZED, ["path", "--change", "p=1"], "cannot change a list"),
        (SAVERS, ["path", "--change", "sd=sd - 0.2 * period"], "in period 2"),
        (SAVERS, ["path", "--change", "w=log(1 - period)"], "is NaN in period"),
        (SAVERS, ["path", "--change", "bta=0.9"], 'did you mean "beta"'),
        (SAVERS, ["path", "--change", "w"], "must be NAME=VALUE"),
        (SAVERS, ["path", "--change", "w=1 + c"], "a change may use only"),
        (SAVERS, ["path", "--periods", "10001"], "from 1 to 10000"),
        (SAVERS, ["path", "--keep", "some"], "summary or all"),
        (ECONOMY, ["path", "--change", "K=1"], "is an unknown"),
        ({**SAVERS, "reward": "crra(c, 2) + lag(w)"}, ["path"], "make it a parameter"),
        (varied(SAVERS, w="period"), ["path"], 'only under "change"'),
        (SAVERS, ["jacobian"], "needs --inputs"),
        (SAVERS, ["jacobian", "--inputs", "r,r"], "given twice"),
        (SAVERS, ["jacobian", "--inputs", "r,c"], "no such parameter"),
        (SIZED, ["jacobian", "--inputs", "top"], "derivatives by top"),
        ({**SAVERS, "aggregates": {}}, ["jacobian", "--inputs", "r"], "the model has none"),
    ],
)
def test_mistakes(bellman, model, arguments, words):
    assert words in bellman(*arguments, write(bellman.folder / "m.json", model), expect=2).stderr


def test_the_table_and_the_summary_hold_the_result(bellman):
    source = write(bellman.folder / "m.json", varied(COHORTS, period=4))
    run = bellman("path", source, "--periods", 12, "--change", "w=[1.1, 1]", "--csv", "m.csv", "--json")
    path = read(bellman.folder / "m.path.h5")
    rows = list(csv.DictReader((bellman.folder / "m.csv").open()))
    assert [float(row["C_t2"]) for row in rows] == path["C"][:, 2].tolist()
    assert [(row["info_period"], row["period"], row["w"]) for row in rows[:2]] == [("0", "4", "1.1"), ("1", "4", "1")]
    assert json.loads(run.stdout)["stat_before_pooled_C"] == path["stat_before_pooled_C"]
    again = bellman.path_of(bellman.folder / "m.path.h5")
    np.testing.assert_array_equal(again["C"], path["C"])


def test_a_response_is_drawn_for_as_long_as_it_moves(bellman):
    bellman.path_of(GROWTH, "--periods", 100)
    bellman("report", "result.h5")
    page = (bellman.folder / "result.html").read_text()
    narrow, whole = (
        page.split(f"<title>Path of K{end}</title>")[1].split("</svg>")[0] for end in ("", ", over the full range")
    )
    assert ">10<" in narrow and ">80<" not in narrow and ">80<" in whole
    assert "idle" in page.split("Parameters that do not move")[1].split("</table>")[0]


@pytest.mark.parametrize("keep", ["summary", "all"])
def test_the_figures_of_a_path(bellman, keep):
    bellman.path_of(COHORTS, "--periods", 12, "--change", "w=1.1", "--keep", keep)
    assert "Path of pooled_A" in bellman("show", "result.h5").stdout
    bellman("report", "result.h5")
    page = (bellman.folder / "result.html").read_text()
    for words in ("steady states", "Change at each age in C", "Share who gain, by age", "Gain in value, by"):
        assert words in page
    assert (
        "holds the result of a path" in bellman("simulate", "result.h5", "--agents=1", "--periods=1", expect=2).stderr
    )


def test_the_figures_of_a_jacobian(bellman):
    by = bellman.jacobian_of(SAVERS, "r, w", "--periods", 12)["jacobian"]
    shown = bellman("show", "result.h5").stdout
    assert f"{by[1, 1, 0, 0]:.6g}" in shown
    assert "Response of A to r" in shown


def test_ctrl_c_stops_a_path(bellman):
    command = [bellman.path, "path", MODELS / "krusell-smith.json", "--set", "na=40", "--periods", "1000"]
    with subprocess.Popen(command, cwd=bellman.folder, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("pass") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
    assert list(bellman.folder.iterdir()) == []
