"""Moments, slope and value, against plain sums over a result's own distribution."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from support import read, write
from test_distribution import household, movement
from test_economics import refusal

MOMENTS = {
    "ratio": "A / C",
    "mean_c": "mean(c, a > 1)",
    "relative": "mean_c / C",
    "sd_log": "sd(log(a), a > 0)",
    "gini_a": "gini(a)",
    "gini_lucky": "gini(a + c, z > 0.5)",
    "median": "percentile(c, 50)",
    "least": "percentile(c, 0, a' > a)",
    "most": "percentile(a, 100)",
    "rich": "top_share(a, 7.5)",
    "together": "corr(a, c, z < 1.2)",
    "mpc": "mean(slope(c, a))",
    "welfare": "mean(value)",
}


def plain_moments(result, mass):
    a, z, c, later = (
        np.broadcast_to(x, mass.shape) for x in (result["a"], result["z"][:, None], result["c"], result["a_next"])
    )

    def atoms(x, where=True):
        held = (mass > 0) & where
        order = np.argsort(x[held], kind="stable")
        return x[held][order], mass[held][order] / mass[held].sum()

    def mean(x, where=True):
        return np.dot(*atoms(x, where))

    def gini(x, where=True):
        values, weights = atoms(x, where)
        return 1 - weights @ (2 * np.cumsum(weights * values) - weights * values) / mean(x, where)

    def covariance(x, y, where):
        return mean((x - mean(x, where)) * (y - mean(y, where)), where)

    values, weights = atoms(a)
    step = np.diff(c) / np.diff(a)
    logs, poor = np.log(np.where(a > 0, a, 1)), z < 1.2
    return {
        "ratio": mean(a) / mean(c),
        "mean_c": mean(c, a > 1),
        "relative": mean(c, a > 1) / mean(c),
        "sd_log": np.sqrt(covariance(logs, logs, a > 0)),
        "gini_a": gini(a),
        "gini_lucky": gini(a + c, z > 0.5),
        "median": atoms(c)[0][np.cumsum(atoms(c)[1]).searchsorted(0.5)],
        "least": atoms(c, later > a)[0][0],
        "most": values[-1],
        "rich": 1 - np.interp(0.925, np.cumsum(weights), np.cumsum(weights * values)) / mean(a),
        "together": covariance(a, c, poor) / np.sqrt(covariance(a, a, poor) * covariance(c, c, poor)),
        "mpc": mean(np.concatenate([step, step[..., -1:]], axis=-1)),
        "welfare": mean(result["value"]),
    }


def test_moments_of_a_stationary_distribution(bellman, backend):
    result = bellman.solve(household(moments=MOMENTS), *backend)
    for name, expected in plain_moments(result, result["distribution"]).items():
        assert result[name] == approx(expected, rel=1e-10), name


def test_ages_are_pooled_by_population(bellman, backend):
    moments = MOMENTS | {"newborn": "entrants(value)", "old": "mean(c, t >= 6)"}
    result = bellman.solve(household(moments=moments, horizon=8, initial={"a": 2.5}, population="0.9^t"), *backend)
    mass = result["distribution"] * 0.9 ** np.arange(8)[:, None, None]
    for name, expected in plain_moments(result, mass).items():
        assert result[name] == approx(expected, rel=1e-10), name
    assert result["newborn"] == approx((result["distribution"] * result["value"])[0].sum())
    assert result["old"] == approx((mass * result["c"])[6:].sum() / mass[6:].sum())


def test_value_and_slope_in_definitions(bellman, backend):
    model = household()
    model["define"] |= {"later": "E(value)", "marginal": "slope(value, a)", "curvature": "slope(marginal, a)"}
    result = bellman.solve(model, *backend)
    later = movement(result["a_next_index"], result["z_transition"]) @ result["value"].ravel()
    assert_allclose(result["later"].ravel(), later, 1e-13)
    assert_allclose(-1 / result["c"] + 0.95 * result["later"], result["value"], 0, 2e-8)
    assert_allclose(result["marginal"][:, :-1], np.diff(result["value"]) / np.diff(result["a"]), 1e-13)
    assert_allclose(result["curvature"][:, :-1], np.diff(result["marginal"]) / np.diff(result["a"]), 1e-13)


@pytest.mark.parametrize("zero", ["inequality - 0.31", "gini(a) - 0.31"])
def test_a_moment_is_a_target_of_calibration(bellman, backend, zero):
    target = {"beta": {"min": 0.93, "max": 0.965, "zero": zero}}
    result = bellman.solve(household(moments={"inequality": "gini(a)", "other": "sd(c)"}, equilibrium=target), *backend)
    assert result["inequality"] == approx(result["stat_gini_a"], rel=1e-12)
    assert result["inequality"] == approx(0.31, abs=2e-3)
    assert result["other"] == approx(result["stat_sd_c"], rel=1e-12)


def test_moments_alone_ask_for_a_distribution_and_reach_every_view(bellman, backend):
    model = household(moments={"inequality": "gini(a)"})
    del model["aggregates"]
    source = write(bellman.folder / "model.json", model)
    assert "moments   inequality = 0." in bellman("solve", source, *backend).stdout
    assert "inequality" in bellman("show", "model.h5").stdout
    bellman("sweep", source, "--vary", "beta=0.94,0.95", "-o", "swept.h5", "--csv", "swept.csv", *backend)
    rows = list(csv.DictReader((bellman.folder / "swept.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert float(rows[1]["inequality"]) == approx(read(bellman.folder / "model.h5")["inequality"], rel=1e-6)
    assert "inequality" in bellman("show", "swept.h5").stdout


@pytest.mark.parametrize(
    "moment", ["mean(c, a < 0)", "sd(log(a - 1))", "mean(c, sqrt(a - 1))", "corr(a, beta)", "gini(-a)"]
)
def test_a_moment_that_is_undefined_is_nan_with_a_warning(bellman, moment):
    result = bellman.solve(household(moments={"m": moment}))
    assert np.isnan(result["m"])
    assert "moments.m is NaN" in str(result["info_warnings"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"moments": {"m": "c"}}, 'moments.m: column 1: "c" depends on the shock z'),
        ({"moments": {"m": "mean(c - mean(c))"}}, "not inside another"),
        ({"moments": {"m": "mean(c / C)"}}, '"C" is an aggregate'),
        ({"moments": {"m": "percentile(a)"}}, "percentile takes 2 arguments and perhaps a condition, but has 1"),
        ({"moments": {"m": "percentile(a, 150)"}}, "at most 100, but is 150"),
        ({"moments": {"m": "top_share(a, z)"}}, "may use only parameters"),
        ({"moments": {"m": "mean(slope(c, z))"}}, "must name a state"),
        ({"moments": {"m": "entrants(c)"}}, 'needs "initial"'),
        ({"moments": {"m": "n", "n": "m"}}, "cycle m -> n -> m"),
        ({"aggregates": {"A": "gini(a)"}}, 'belongs in "moments"'),
        ({"reward": "value"}, '"value" follows from the policy'),
        ({"reward": "slope(c, a)"}, "slope(...) cannot stand here"),
    ],
)
def test_a_mistake_in_a_moment_is_explained(bellman, keys, words):
    assert words in refusal(bellman, household(**keys))


@pytest.mark.parametrize("ages", [{}, {"horizon": 2, "initial": {"a": 0}}], ids=["stationary", "life cycle"])
def test_an_aggregate_that_is_nan_where_there_is_mass_draws_a_warning(bellman, ages):
    aggregates = {"X": "a / a", "Y": "(1 - a) / (1 - a)"}
    model = {"states": {"a": {"values": [0, 1]}}, "reward": "1 - a'", "discount": 0.9, "aggregates": aggregates}
    result = bellman.solve({**model, **ages})
    assert np.isnan(result["X"]).all()
    assert np.all(result["Y"] == 1)
    assert "aggregates.X is NaN" in str(result["info_warnings"])
    assert "aggregates.Y" not in str(result["info_warnings"])
