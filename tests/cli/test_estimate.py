"""Estimates against the parameters that made the targets, and against closed forms."""

import csv
import json
import signal
import subprocess

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.stats import qmc
from support import MODELS, assert_identical, model_in, read, write


def estimate(bellman, model, *options, expect=0):
    return bellman.result_of("estimate", model, *options, expect=expect)


def formulas(box, **moments):
    """A model whose moments are formulas of its parameters, each with its target."""
    return {
        "parameters": dict.fromkeys(box, 0.5),
        "states": {"s": {"values": [0]}},
        "reward": 0,
        "discount": 0,
        "moments": {name: formula for name, (formula, _) in moments.items()},
        "estimate": {name: {"min": low, "max": high} for name, (low, high) in box.items()},
        "targets": {name: target for name, (_, target) in moments.items()},
    }


def warnings_of(result):
    return str(result["info_warnings"])


# ---- Targets that the model made ----

SAVERS = {
    "parameters": {"beta": 0.9, "gamma": 2, "r": 0.02, "w": 1},
    "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0.8, "sd": 0.5, "exp": True}},
    "states": {"a": {"min": 0, "max": 40, "n": 40, "curvature": 2.5, "continuous": True}},
    "define": {"c": "(1 + r) * a + w * z - a'"},
    "feasible": "c > 0",
    "reward": "crra(c, gamma)",
    "discount": "beta",
    "aggregates": {"A": "a"},
    "moments": {"inequality": "gini(a)", "spread": "sd(c)", "rate": "r"},
    "estimate": {"beta": {"min": 0.8, "max": 0.95}, "gamma": {"min": 1, "max": 6}},
}
COHORT = {**SAVERS, "horizon": 8, "initial": {"a": 0}}
ECONOMY = {
    **SAVERS,
    "parameters": {**SAVERS["parameters"], "K": "(0.3 / (r + 0.1))^(1 / 0.7)", "w": "0.7 * K^0.3"},
    "equilibrium": {"r": {"min": -0.08, "max": 0.2, "zero": "A - K"}},
}
BUSES = {
    "parameters": {"wear": 0.1, "price": 5},
    "states": {"x": {"min": 0, "max": 19, "n": 20, "next": "min((1 - new) * x + 0.6, 19)"}},
    "choices": {"new": {"values": [0, 1], "taste": 1}},
    "reward": "-wear * x * (1 - new) - price * new",
    "discount": 0.9,
    "aggregates": {"Replaced": "new", "Mileage": "x"},
    "estimate": {"wear": {"min": 0.01, "max": 1}, "price": {"min": 1, "max": 12}},
}
GRID = {**SAVERS, "states": {"a": {"min": 0, "max": 25, "n": 400, "curvature": 2}}}
TASTES = {"beta": 0.88, "gamma": 3.3}


def with_own_targets(bellman, model, truth, names):
    made = bellman.solve(model, *(f"--set={name}={value}" for name, value in truth.items()))
    return {**model, "targets": {name: {"value": made[name].tolist(), "se": 0.01} for name in names}}


@pytest.mark.parametrize(
    ("model", "truth", "names"),
    [
        (SAVERS, TASTES, ["A", "inequality", "spread"]),
        (BUSES, {"wear": 0.23, "price": 7.1}, ["Replaced", "Mileage"]),
        (COHORT, TASTES, ["A"]),
        (ECONOMY, TASTES, ["rate", "inequality"]),
    ],
    ids=["continuous", "taste", "ages", "equilibrium"],
)
@pytest.mark.sanitized_cases(3)
def test_the_parameters_that_made_the_targets_are_found(bellman, backend, model, truth, names):
    result = estimate(bellman, with_own_targets(bellman, model, truth, names), "--seed", 5, *backend)
    for name, value in truth.items():
        assert result[name] == pytest.approx(value, rel=1e-5)
    assert result["stat_fit"] < 1e-7
    assert warnings_of(result) == ""


@pytest.mark.sanitized_cases(0)
@pytest.mark.parametrize(("model", "names"), [(GRID, ["A", "spread"]), (SAVERS, ["middle", "poor"])])
def test_ragged_moments_get_wide_differences_and_a_warning(bellman, model, names):
    model = {**model, "moments": {**model["moments"], "middle": "percentile(c, 30)", "poor": "mean(a, c < 1)"}}
    result = estimate(bellman, with_own_targets(bellman, model, TASTES, names))
    assert "the moments are ragged" in warnings_of(result)
    assert result["stat_fit"] < 0.5
    for name, value in TASTES.items():
        assert abs(result[name] - value) < result[f"stat_se_{name}"] < np.inf


@pytest.mark.sanitized_cases(0)
def test_the_gallerys_life_cycle(bellman):
    result = estimate(bellman, MODELS / "life-cycle-estimate.json")
    assert result["beta"] == pytest.approx(0.97, abs=0.1 * result["stat_se_beta"])
    assert result["gamma"] == pytest.approx(3, abs=0.1 * result["stat_se_gamma"])
    assert warnings_of(result) == ""


LIFE = {**COHORT, "moments": {}, "horizon": 6, "aggregates": {"A": "a", "C": "c"}}
ASSETS = COHORT["states"]["a"]
LIVES = {
    "plain": {},
    "ages": {
        "define": {"c": "(1 + r) * a + exp(z * (1 - t / 9)) - a'"},
        "shocks": {"z": {"values": [0, 1], "transition": [["1 - t / 9", "t / 9"], [0.3, 0.7]]}},
        "initial": {"a": 1, "z": [0.4, 0.6]},
        "survival": "0.9 * (t < 3)",
        "targets": {"A": 1, "C": [1, 1, 1, 1]},
    },
    "doom": {"define": {"c": "(1 + r) * a + z * (t < 4) - a'"}},
    "statistic": {"moments": {"m": "sd(c)"}, "targets": {"m": 0.2, "A": [0, 1]}},
    "health": {"survival": "min(z, 0.9)", "targets": {"A": 1, "C": [1, 1, 1, 1]}},
    "work": {"choices": {"d": {"values": [0, 1]}}, "reward": "crra(c + d, gamma) - 0.4 * d"},
    "taste": {"choices": {"d": {"values": [0, 1], "taste": 0.1}}, "reward": "crra(c + d, gamma) - 0.4 * d"},
    "portfolio": {
        "shocks": {**COHORT["shocks"], "R": {"values": [0.8, 1.3], "weights": [0.5, 0.5]}},
        "states": {"a": {**ASSETS, "continuous": False, "next": "min((a + z - c) * (1 + s * (R' - 1)), 40)"}},
        "choices": {"c": {"min": 0, "max": "a + z"}, "s": {"min": 0, "max": 1}},
        "define": {},
    },
    "two states": {
        "states": {"a": {**ASSETS, "n": 15}, "h": {"min": 0, "max": 2, "n": 6, "next": "0.5 * h + 0.02 * a'"}},
        "reward": "crra(c, gamma) + log(1 + h)",
        "initial": {"a": 0, "h": 1},
    },
    "value": {"aggregates": {"A": "a", "C": "value"}},
}


@pytest.mark.parametrize("kind", LIVES)
@pytest.mark.sanitized_cases(3)
def test_a_point_of_the_search_has_the_fit_of_a_plain_solve(bellman, backend, kind):
    """Where it can, the search leaves a life cycle on the back end."""
    model = {**LIFE, "targets": {"A": [0, 1, 1, None, 1, 0], "C": [1] * 6}, **LIVES[kind]}
    model["estimate"] = {"beta": {"min": 0.7, "max": 0.9}}
    tried = estimate(bellman, model, "--draws", 4, "--starts", 1, *backend)
    plain = bellman.solve(model, "--set", f"beta={float(tried['info_tried_beta'][2])!r}", "--backend", "cpu")
    fit = 0
    for name, data in model["targets"].items():
        if isinstance(data, list):
            fit += np.nansum((plain[name][: len(data)] - np.array(data, float)) ** 2)
        else:
            alive = plain["stat_alive"] if plain[name].ndim else 1
            fit += (np.nansum(plain[name] * alive) / np.sum(alive) - data) ** 2
    assert tried["info_tried_fit"][2] == pytest.approx(fit, rel=1e-7)


# ---- Closed forms ----


def linear(seed, parameters, targets):
    """A regression, within a box that may cut its solution off."""
    random = np.random.default_rng(seed)
    slopes, se = random.normal(size=(targets, parameters)), random.uniform(0.5, 2, targets)
    data = slopes @ random.uniform(-1.5, 1.5, parameters) + random.normal(size=targets)
    names = [f"p{j}" for j in range(parameters)]
    moments = {
        f"m{i}": (" + ".join(f"{float(b)} * {p}" for b, p in zip(row, names, strict=True)), {"value": y, "se": s})
        for i, (row, y, s) in enumerate(zip(slopes, data, se, strict=True))
    }
    return formulas(dict.fromkeys(names, (-1, 1)), **moments), names, slopes / se[:, None], data / se


@pytest.mark.sanitized_cases(3)
@pytest.mark.parametrize(("seed", "parameters", "targets"), [(0, 1, 1), (1, 3, 5), (2, 6, 8), (3, 6, 9), (4, 32, 50)])
def test_a_bounded_regression(bellman, seed, parameters, targets):
    model, names, slopes, data = linear(seed, parameters, targets)
    result, expected = estimate(bellman, model), lsq_linear(slopes, data, (-1, 1), method="bvls")
    np.testing.assert_allclose([result[name] for name in names], expected.x, atol=1e-5)
    errors = np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes)))
    np.testing.assert_allclose([result[f"stat_se_{name}"] for name in names], errors, rtol=1e-8)
    assert result["stat_fit"] == pytest.approx(2 * expected.cost, abs=1e-7)
    assert result["stat_fit"] == pytest.approx(result["info_tried_fit"].min(), abs=1e-12)
    assert [f"{name} lies on its box" in warnings_of(result) for name in names] == list(expected.active_mask != 0)


def test_the_points_are_sobols_shifted(bellman):
    model, names, _, _ = linear(4, 32, 32)
    result = estimate(bellman, model, "--draws", 512, "--starts", 1)
    bits = np.array([(result[f"info_tried_{name}"][1:513] + 1) * 2**31 for name in names]).T.astype(np.uint32)
    expected = (qmc.Sobol(32, scramble=False).random(512) * 2**32).astype(np.uint32)
    assert sorted(map(tuple, bits ^ bits[0])) == sorted(map(tuple, expected))


@pytest.mark.parametrize("seed", range(4))
def test_the_lower_of_two_minima(bellman, seed):
    """The file starts in the higher, whose basin is the wider."""
    model = formulas({"x": (-1.2, 3), "y": (-2, 2)}, a=("x^2", 1), b=("0.2 * x", -0.2), c=("y - x", 0))
    result = estimate(bellman, model, "--seed", seed)
    assert (result["x"], result["y"]) == pytest.approx((-1, -1), abs=1e-6)


def test_a_curved_valley(bellman):
    result = estimate(bellman, formulas({"x": (-2, 2), "y": (-1, 3)}, a=("100 * (y - x^2)", 0), b=("x", 1)))
    assert (result["x"], result["y"]) == pytest.approx((1, 1), abs=1e-5)


def test_what_is_not_identified(bellman):
    box = dict.fromkeys(["a", "b", "idle", "known"], (0.1, 2))
    result = estimate(bellman, formulas(box, m=("a * b", 1), n=("exp(a * b) + known", 4), k=("known", 4 - np.e)))
    assert [name for name in box if f"{name} is not identified" in warnings_of(result)] == ["a", "b", "idle"]
    assert [name for name in box if result[f"stat_se_{name}"] == np.inf] == ["a", "b", "idle"]
    assert result["known"] == pytest.approx(4 - np.e)
    twins = estimate(bellman, formulas({"x": (-2, 2)}, m=("x^2", 1)))
    assert "not identified: the fit is as good at x = " in warnings_of(twins)


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize(("formula", "x", "slope"), [("log(x)", 0.02, 50), ("-log(100.01 - x)", 99.99, 50)])
def test_a_box_that_is_far_too_wide(bellman, ragged, formula, x, slope):
    model = formulas({"x": (1e-6, 100)}, m=(formula, {"value": np.log(0.02) * (1 if x < 1 else -1), "se": 0.1}))
    result = estimate(bellman, {**model, "states": {"s": {"values": [0, 1][: 1 + ragged]}}})
    assert result["x"] == pytest.approx(x, abs=2e-4)
    assert result["stat_se_x"] == pytest.approx(0.1 / slope, rel=0.02)


def test_what_may_have_misled_the_search(bellman):
    edge = estimate(bellman, formulas({"x": (0, 2)}, m=("x + 0 * sqrt(1 - x)", 1.5)))
    assert "points beside the estimate cannot be solved" in warnings_of(edge)
    assert "m is not a finite number" in warnings_of(edge)
    model = formulas({"x": (-2, 2)}, m=("x^2", {"value": 1, "se": 0.1}), n=("x", {"value": 0.1, "se": 2}))
    assert "another search ended far away" in warnings_of(estimate(bellman, model))
    model["targets"]["n"] = 1
    assert 'only some targets have an "se"' in warnings_of(estimate(bellman, model))


def test_fix_holds_a_parameter(bellman):
    result = estimate(bellman, formulas({"a": (0, 1), "b": (0, 1)}, m=("a + b", 1)), "--fix", "b=0.2")
    assert (result["a"], result["b"], "stat_se_b" in result) == (pytest.approx(0.8), 0.2, False)
    assert "cannot resume" in bellman("estimate", "model.json", "-o", "result.h5", "--resume", expect=2).stderr


def test_a_heavy_target_hides_no_parameter(bellman):
    model = formulas({"a": (0, 1), "b": (0, 1)}, m=("a + b", {"value": 1, "se": 1e-6}), n=("a - b", 0.2))
    result = estimate(bellman, model)
    assert (result["a"], result["stat_se_a"]) == pytest.approx((0.6, 0.5), abs=1e-5)


def test_points_that_fail_are_passed_over(bellman):
    model = {**formulas({"b": (0, 1.5)}, m=("mean(value)", 20)), "reward": 1, "discount": "b"}
    result = estimate(bellman, model)
    assert result["b"] == pytest.approx(0.95)
    assert (np.isnan(result["info_tried_fit"]) == (result["info_tried_b"] >= 1)).all()
    run = bellman(
        "estimate", write(bellman.folder / "m.json", {**model, "estimate": {"b": {"min": 1, "max": 2}}}), expect=3
    )
    assert "none of the 33 points could be solved; at b = 1." in run.stderr
    assert "discount: must be" in run.stderr
    assert not list(bellman.folder.glob("m.estimate*"))


# ---- Files ----

BY_AGE = {**COHORT, "targets": {"A": {"value": [None, 0.2, None, 0.4, 0.45], "se": [None, 0.1, 1, 0.2, 0.1]}}}
QUICK = ("--draws", 8, "--starts", 1)


def test_the_tables_and_what_takes_the_result(bellman):
    model = {**BY_AGE, "targets": {**BY_AGE["targets"], "spread": 0.4}, "path": {"periods": 3, "change": {"w": 1.1}}}
    run = bellman("estimate", write(bellman.folder / "m.json", model), *QUICK, "--csv", "m.csv")
    result = read(bellman.folder / "m.estimate.h5")
    own = [*result["A"][[1, 3, 4]], result["spread"]]
    assert result["stat_fit"] == pytest.approx(
        (((own - np.array([0.2, 0.4, 0.45, 0.4])) / [0.1, 0.2, 0.1, 1]) ** 2).sum()
    )
    rows = list(csv.DictReader((bellman.folder / "m.csv").open()))
    assert [(row["name"], row["t"]) for row in rows[1:4]] == [("gamma", ""), ("A", "1"), ("A", "3")]
    assert [float(row["model"]) for row in rows] == [result["beta"], result["gamma"], *own]
    assert float(rows[0]["se"]) == result["stat_se_beta"]
    assert f"{result['beta']:.7g}" in run.stdout
    np.testing.assert_array_equal(bellman.solve(bellman.folder / "m.estimate.h5")["value"], result["value"])
    assert bellman.path_of(bellman.folder / "m.estimate.h5")["stat_before_beta"] == result["beta"]
    bellman("simulate", "m.estimate.h5", "--agents", 3, "--periods", 2)
    assert "Model and data for A" in bellman("show", "m.estimate.h5").stdout
    bellman("report", "m.estimate.h5")
    assert "Fit along gamma" in (bellman.folder / "m.estimate.html").read_text()


def test_one_number_for_an_aggregate_pools_the_ages(bellman):
    model = {**COHORT, "population": "0.5^t", "moments": {}, "targets": {"A": 0.1}}
    result = estimate(bellman, {**model, "estimate": {"beta": {"min": 0.5, "max": 1}}}, *QUICK)
    assert np.average(result["A"], weights=0.5 ** np.arange(8)) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "table",
    [
        "t,wealth,se\n0,,\n1,0.2,0.1\n2,NA,1\n3,0.4,0.2\n4,0.45,0.1\n",
        "\ufeffwealth;se\r\n;\r\n0,2;0,1\r\n.;.\r\n0,4;0,2\r\n0,45;0,1\r\n\r\n",
        "se,t,wealth\n0.1,4,0.45\n0.1,1,0.2\n0.2,3,0.4\n",
        "wealth,se\n\n,\n0.2,0.1\n\n.a,\n0.4,0.2\n0.45,0.1\n",
    ],
)
def test_targets_from_a_table(bellman, table):
    (bellman.folder / "data.csv").write_text(table, encoding="utf-8", newline="")
    parts = {key: {"file": "data.csv", "column": column} for key, column in (("value", "wealth"), ("se", "se"))}
    read_in = estimate(bellman, {**COHORT, "targets": {"A": parts}}, *QUICK)
    (bellman.folder / "data.csv").unlink()
    bellman("check", "result.h5")
    np.testing.assert_array_equal(read_in["info_tried_fit"], estimate(bellman, BY_AGE, *QUICK)["info_tried_fit"])


@pytest.mark.parametrize("ages", [(25, 26, 28), (27, 26, 25), (25, 25, 25)])
def test_ages_in_years_must_rise_evenly(bellman, ages):
    source = write(bellman.folder / "m.json", {**COHORT, "targets": {"A": {"file": "data.csv", "column": "wealth"}}})
    for rows, status in ((ages, 2), ((25, 30, 35), 0)):
        (bellman.folder / "data.csv").write_text("Age,wealth\n" + "".join(f"{age},1\n" for age in rows))
        assert ("does not rise in even steps" in bellman("check", source, expect=status).stderr) == bool(status)


MANY = {f"p{j}": {"min": 0, "max": 1} for j in range(33)}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"estimate": {}}, "estimate: required"),
        ({"targets": {"A": [None]}}, "targets: required"),
        ({"estimate": {"bta": {"min": 0, "max": 1}}}, 'did you mean "beta"'),
        ({"estimate": {"beta": {"min": 0.9}}}, "estimate.beta.max: required"),
        ({"estimate": {"beta": {"min": 0.9, "max": 0.8}}}, "estimate.beta.max: must be"),
        ({"estimate": MANY}, "has 33 parameters; the limit is 32"),
        ({"targets": {"A": [1] * 2001}}, "has 2,001 numbers; the limit is 2,000"),
        ({"targets": {"c": 1}}, "must name a moment or an aggregate, but names a definition"),
        ({"targets": {"A": [1] * 9}}, "lies past the horizon"),
        ({"targets": {"spread": [1, 2]}}, "must be one number"),
        ({"targets": {"A": {"value": [1, 2], "se": [1]}}}, 'has 1 entries, but "value" has 2'),
        ({"targets": {"A": {"value": [1, 2], "se": [1, 0]}}}, "targets.A.se at t = 1: must be"),
        ({"targets": {"A": {"value": 1, "sd": 2}}}, "targets.A.sd: unknown key"),
        ({"targets": {"A": {"file": "lost.csv", "column": "A"}}}, "lost.csv"),
        ({"equilibrium": {"beta": {"min": 0.5, "max": 1, "zero": "beta - 0.9"}}}, "is an unknown of the equilibrium"),
        ({"parameters": {**COHORT["parameters"], "gamma": "2 + t / 9"}}, "is not one number"),
    ],
)
def test_mistakes_stop_an_estimate_and_not_a_solve(bellman, keys, words):
    source = write(bellman.folder / "m.json", {**BY_AGE, **keys})
    assert words in bellman("estimate", source, expect=2).stderr
    assert words in bellman("check", source, expect=2).stderr
    bellman("solve", source, "--no-write")


def test_threads_and_ranks_change_nothing_but_a_seed_does(bellman, mpirun):
    alone = estimate(bellman, BY_AGE, "--draws", 16, "--threads", 1)
    assert_identical(alone, estimate(bellman, BY_AGE, "--draws", 16, "--threads", 3))
    mpirun("model.json", "--draws", 16, "-o", "shared.h5", verb="estimate")
    assert_identical(alone, read(bellman.folder / "shared.h5"))
    assert estimate(bellman, BY_AGE, "--draws", 16, "--seed", 1)["info_tried_beta"][1] != alone["info_tried_beta"][1]


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_and_loses_no_point(bellman, stop):
    model = model_in(MODELS / "life-cycle-estimate.json")
    options = ("--draws", 8, "--set", "na=30", "--threads", 1)
    whole = estimate(bellman, model, *options)
    command = [bellman.path, "estimate", "model.json", "-o", "again.h5", *map(str, options)]
    with subprocess.Popen(command, cwd=bellman.folder, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        done = int(process.stderr.readline().split()[1].rstrip(":"))  # the second note is of a local search
        process.send_signal(stop)
        assert process.wait(60) in (128 + stop, -stop)
    assert "cannot resume" in bellman(*command[1:], "--resume", "--seed", 1, expect=2).stderr
    assert json.loads(bellman(*command[1:], "--resume", "--json").stdout)["info_resumed"] >= done > 9
    assert_identical(whole, read(bellman.folder / "again.h5"))
    assert not list(bellman.folder.glob("*.journal"))
