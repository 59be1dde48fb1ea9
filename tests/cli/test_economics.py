"""Answers known from theory, from papers, or from the ways in which solvers go wrong."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from support import DATA, MODELS, PARAMS, assert_identical, write

PUBLISHED = DATA / "published"
ELEVEN = {"min": 0, "max": 10, "n": 11}


def chain(values, stay=0.9):
    return {"values": values, "transition": [[stay, 1 - stay], [1 - stay, stay]]}


def savings(budget, grid=ELEVEN, **keys):
    model = {"states": {"a": grid}, "define": {"c": budget}, "feasible": "c > 0", "reward": "log(c)", "discount": 0.95}
    return model | keys


def idle(shock=None, **keys):
    """A model with nothing to choose."""
    shocks = {"z": shock} if shock else {}
    return {"shocks": shocks, "states": {"a": {"values": [0]}}, "reward": "1", "discount": 0.5} | keys


def autoregression(n, rho, process="rouwenhorst", **keys):
    return idle({"process": process, "n": n, "rho": rho, "sigma": 0.1} | keys)


def refusal(bellman, model, *options, expect=2):
    return bellman("solve", write(bellman.folder / "model.json", model), *options, expect=expect).stderr


@pytest.mark.parametrize(
    ("rho", "node", "row"), [(0.9, 0.324443, [0.9025, 0.095, 0.0025]), (-0.5, 0.163299, [0.0625, 0.375, 0.5625])]
)
def test_rouwenhorst(bellman, backend, rho, node, row):
    result = bellman.solve(autoregression(3, rho), *backend)
    assert result["z"] == approx([-node, 0, node], abs=1e-6)
    assert result["z_transition"][0] == approx(row, abs=1e-15)


@pytest.mark.parametrize(("key", "centre"), [("mu", 10), ("mean", 1)])
def test_mu_is_the_intercept(bellman, key, centre):
    assert bellman.solve(autoregression(3, 0.9, **{key: 1}))["z"][1] == approx(centre)
    assert f"mean {centre}, sd 0.229416, autocorrelation 0.9\n" in bellman("check", "model.json").stdout


def test_a_long_chain_keeps_its_mass(bellman, backend):
    result = bellman.solve(autoregression(501, 0.99), *backend)
    assert_allclose(result["z_transition"].sum(axis=1), 1, 0, 1e-14)
    assert (result["z_transition"] == 0).sum() > 1000
    assert_allclose(result["value"], 2, 0, result["error_bound"])


def test_degenerate_chains(bellman, backend):
    assert bellman.solve(autoregression(1, 0.9, mu=1), *backend)["z"] == approx([10])
    assert_allclose(bellman.solve(autoregression(3, 0.9, sigma=0), *backend)["value"], 2, 0, 1e-8)
    for rho in (1, -1, 1.5):
        assert "rho" in refusal(bellman, autoregression(3, rho))


def test_a_growth_file_takes_tauchens_process(bellman, backend):
    result = bellman.solve(json.loads(PARAMS.read_text()) | {"process": "tauchen", "width": 3, "nk": 100}, *backend)
    assert result["value"][0, 0] == approx(-19.378, abs=1e-3)
    assert np.log(result["z"][-1]) == approx(3 * result["sigma"] / np.sqrt(1 - result["rho"] ** 2))


def test_tauchen_warns_of_an_absorbing_node(bellman):
    result = bellman.solve(autoregression(5, 0.999, "tauchen"))
    assert "all but absorbs" in str(result["info_warnings"])
    assert result["z_transition"][2, 1] > 0
    assert_allclose(result["z_transition"], result["z_transition"][::-1, ::-1], 1e-12)


def test_a_transposed_matrix_is_refused(bellman):
    message = refusal(bellman, idle({"values": [0, 1], "transition": [[0.9, 0.5], [0.1, 0.5]]}))
    assert all(part in message for part in ("row 1", "1.4", "columns"))


def test_a_grid_of_whole_numbers_is_exact(bellman):
    assert_array_equal(bellman.solve(idle(states={"a": {"min": -3, "max": 496, "n": 500}}))["a"], range(-3, 497))


def test_a_repeated_grid_point_is_refused(bellman):
    message = refusal(bellman, idle(states={"a": {"values": [0, 1, 1, 2]}}))
    assert "states.a.values" in message
    assert "3" in message


@pytest.mark.parametrize("expectation", ["auto", "blas"])
def test_probability_zero_times_minus_infinity_is_zero(bellman, backend, expectation):
    model = idle(chain([0, 1], stay=1), feasible="z > 0", reward="2.5")
    result = bellman.solve(model, *backend, "--expectation", expectation)
    assert result["value"].ravel() == approx([-np.inf, 5])
    assert result["a_next_index"].ravel().tolist() == [-1, 0]
    assert np.isnan(result["a_next"][0, 0])
    assert "1 of 2 states have value -inf" in str(result["info_warnings"])


def test_discount_zero_times_minus_infinity_is_minus_infinity(bellman, backend):
    model = idle(states={"a": {"values": [0, 1]}}, feasible="a > 0", reward="-a'", discount=0)
    assert bellman.solve(model, *backend)["value"] == approx([-np.inf, -1])


def test_a_model_with_no_future_is_refused(bellman, backend):
    assert "every state has value -inf" in refusal(bellman, savings("a - a'", {"values": [0, 1, 2]}), *backend)


def test_gamma_next_to_one_is_log_utility(bellman, backend):
    near = bellman.solve(savings("a + 1 - a'", reward="crra(c, 0.9999999999999999)"), *backend)
    assert_allclose(near["value"], bellman.solve(savings("a + 1 - a'"), *backend)["value"], 0, 2e-8)


def test_negative_consumption_is_never_chosen(bellman, backend):
    model = savings("a + 1 - a'", feasible="1", reward="crra(c, 2)")
    model["define"]["u"] = "crra(-1, 2)"
    result = bellman.solve(model, *backend)
    assert (result["c"] > 0).all()
    assert (result["u"] == -np.inf).all()


def test_a_benefit_cliff_makes_the_policy_fall(bellman, backend):
    result = bellman.solve(savings("1.1 * a + 1 + 4 * (a <= 3) - a'"), *backend)
    assert result["a_next_index"].tolist() == [1, 2, 3, 3, 1, 2, 3, 3, 3, 3, 3]
    assert result["value"][0] == approx(32.618898, abs=1e-6)


def test_a_constraint_makes_the_policy_fall(bellman, backend):
    result = bellman.solve(savings("1.1 * a + 1 - a'", feasible="c > 0.5 * a * (a > 5)"), *backend)
    assert result["a_next_index"].tolist() == [0, 1, 2, 3, 5, 5, 4, 5, 5, 5, 5]


@pytest.mark.parametrize("method", ["auto", "vfi"])
def test_one_huge_value_does_not_spoil_the_others(bellman, backend, method):
    grid = {"min": 0, "max": 20, "n": 200}
    model = savings("1.02 * a + y - a'", grid, shocks={"y": chain([1e-4, 1])}, reward="crra(c, 5)")
    result = bellman.solve(model, *backend, "--method", method)
    assert result["value"][0, 0] == approx(-1.7e16, rel=0.03)
    assert result["value"][1, 100] == approx(-72.103932, abs=1e-6)
    assert result["converged"] == 1
    assert "out of reach" in str(result["info_warnings"])


def test_conditions_are_computed_as_written(bellman, backend):
    grid = {"min": -5, "max": 5, "n": 11}
    model = savings("(1 + r) * a + y - a'", grid, parameters={"r": 0.02, "y": 0.1})
    value = bellman.solve(model, *backend)["value"]
    assert (1 + 0.02) * -5 + 0.1 + 5 == 0
    assert value[0] == -np.inf
    assert np.isfinite(value[1:]).all()


@pytest.mark.parametrize("options", [("--threads", 1), ("--threads", 3), ("--search", "exhaustive")])
def test_ties_go_to_the_lowest_index(bellman, backend, options):
    model = idle(states={"a": {"min": 0, "max": 1, "n": 1000}}, reward="0")
    assert not bellman.solve(model, *backend, *options)["a_next_index"].any()
    result = bellman.solve(model | {"choices": {"h": {"values": [0, 1, 2]}}}, *backend, *options)
    assert not result["a_next_index"].any()
    assert not result["h_index"].any()


@pytest.mark.parametrize("method", ["auto", "vfi"])
def test_tol_bounds_the_error_and_not_the_step(bellman, backend, method):
    result = bellman.solve(idle(discount=0.99, tol=1e-6), *backend, "--method", method)
    assert result["value"] == approx([100], abs=1e-6)


def test_discount_one_needs_a_horizon(bellman, backend):
    assert "discount" in refusal(bellman, idle(discount=1))
    assert bellman.solve(idle(discount=1, horizon=3), *backend)["value"].ravel().tolist() == [3, 2, 1]


def test_single_precision_reports_its_true_bound(bellman, backend):
    exact = bellman.solve(PARAMS, *backend, "--set", "nk=2000")
    single = bellman.solve(PARAMS, *backend, "--set", "nk=2000", "--precision", "single")
    assert single["value"].dtype == np.float32
    assert 1e-8 < np.abs(single["value"] - exact["value"]).max() <= single["error_bound"] < 0.01
    assert single["converged"] == 1
    assert "single precision puts tol 1e-08 out of reach" in str(single["info_warnings"])


def test_sizes_past_32_bits_are_counted_before_allocation(bellman, backend):
    run = bellman("solve", PARAMS, *backend, "--set", "nk=2000000000", "--set", "nz=1000", expect=4)
    assert "TB" in run.stderr


def test_the_default_calibration(bellman, backend):
    result = bellman.solve(PARAMS, *backend)
    assert result["value"].shape == (4, 65536)  # states times choices is past 2^32
    assert result["value"][0, 0] == approx(-18.44772931, abs=2e-8)
    assert result["error_bound"] <= 1e-8
    assert_allclose(bellman.solve(MODELS / "growth.json", *backend)["value"], result["value"], 0, 2e-8)


def test_aruoba_and_fernandez_villaverde(bellman, backend):
    result = bellman.solve(PUBLISHED / "aruoba-fernandez-villaverde.json", *backend)
    assert result["k_next"][2, 999] == approx(0.1465391437, abs=1e-10)
    assert result["value"][2, 999] == approx(-0.9700273914, abs=2e-10)
    assert "rescaled" in str(result["info_warnings"])


@pytest.mark.parametrize("row", [7, 23])
@pytest.mark.sanitized_cases(0)
def test_aiyagari_table(bellman, backend, row):
    cell = list(csv.DictReader((PUBLISHED / "aiyagari-table.csv").read_text().splitlines()))[row]
    settings = [part for name in ("sd", "rho", "gamma") for part in ("--set", f"{name}={cell[name]}")]
    run = bellman("solve", PUBLISHED / "aiyagari.json", *backend, *settings, "--json", "--no-write")
    assert 100 * json.loads(run.stdout)["r"] == approx(float(cell["r_percent"]), abs=0.03)


def test_the_euler_error_falls_as_the_grid_is_refined(bellman, backend):
    errors = [
        bellman.solve(PARAMS, *backend, "--distribution", "--set", f"nk={nk}")["euler_error"]
        for nk in (2048, 8192, 32768)
    ]
    assert errors[0] > 2 * errors[1] > 4 * errors[2] > 0


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize(
    ("model", "size"), [("growth", "nk=20011"), ("aiyagari", "na=1500"), ("labour", "nh=5"), ("life-cycle", "na=2000")]
)
def test_threads_change_no_bit(bellman, backend, model, size):
    first, second = (
        bellman.solve(MODELS / f"{model}.json", *backend, "--set", size, "--distribution", "--threads", threads)
        for threads in (1, 3)
    )
    assert_identical(first, second)


def household(top, n):
    grid = {"min": 0, "max": top, "n": n}
    return savings("1.03 * a + y - a'", grid, shocks={"y": chain([0.1, 1])}, discount=0.96, aggregates={"A": "a"})


def test_mass_on_the_top_of_the_grid_is_reported(bellman, backend):
    wide, narrow = (bellman.solve(household(top, 200), *backend) for top in (20, 5))
    assert wide["A"] == approx(5.694676, abs=1e-6)
    assert narrow["A"] == approx(2.936618, abs=1e-6)
    assert "18% of the mass sits on the top point" in str(narrow["info_warnings"])


def test_an_end_of_the_grid_is_reported_unless_nobody_gets_there(bellman, backend):
    model = household(5, 200)
    del model["aggregates"]
    for options in ((), ("--distribution",)):
        result = bellman.solve(model, *backend, *options)
        assert "presses on the top end of the grid of a" in str(result["info_warnings"])
    model["shocks"]["y"]["transition"][0] = [1, 0]
    result = bellman.solve(model, *backend, "--distribution")
    assert result["a_next_index"].max() == 199
    assert "presses" not in str(result["info_warnings"])


def test_several_closed_classes_are_reported(bellman, backend):
    result = bellman.solve(household(50, 10), *backend)
    assert_array_equal(result["a_next_index"], [range(10)] * 2)
    assert_allclose(result["distribution"], 0.05)
    assert "10 closed classes" in str(result["info_warnings"])


@pytest.mark.parametrize(
    ("transition", "mass"), [([[0, 1], [1, 0]], [1 / 2, 1 / 2]), ([[0.9999, 0.0001], [0.0002, 0.9998]], [2 / 3, 1 / 3])]
)
def test_periodic_and_sticky_shocks(bellman, backend, transition, mass):
    result = bellman.solve(idle({"values": [0, 1], "transition": transition}), *backend, "--distribution")
    assert result["distribution"].ravel() == approx(mass, abs=1e-10)


def test_no_sign_change_shows_both_ends(bellman, backend):
    model = idle(parameters={"x": 0}, equilibrium={"x": {"min": 1, "max": 2, "zero": "x + 10"}})
    assert "11 at x = 1 and 12 at x = 2" in refusal(bellman, model, *backend, expect=3)


@pytest.mark.parametrize(("discount", "prize", "precision"), [(0.99, 1, "single"), (0.999, 100, "double")])
def test_a_residual_that_rises_while_news_travels_is_not_taken_for_rounding(
    bellman, backend, discount, prize, precision
):
    model = {
        "states": {"x": {"min": 0, "max": 99, "n": 100}},
        "feasible": "abs(x' - x) < 1.5",
        "reward": f"{prize} * ((x > 98.5) - 0.01 * abs(x' - x))",
        "discount": discount,
    }
    result = bellman.solve(model, *backend, "--precision", precision)
    exact = prize * (discount**99 - 0.01 * (1 - discount**99)) / (1 - discount)
    assert abs(result["value"][0] - exact) <= result["error_bound"] < 1e-2 * exact


@pytest.mark.parametrize("keys", [{"horizon": 30}, {}, {"choices": {"h": {"values": [0, 1]}}}])
def test_a_huge_penalty_does_not_narrow_the_search_of_other_states(bellman, backend, keys):
    grid = {"min": 0, "max": 10, "n": 101}
    model = savings("1.03 * a + 1 - a'", grid, reward="log(c) - 1e20 * (a > 6.05)", **keys)
    tuned, plain = (bellman.solve(model, *backend, "--search", search) for search in ("auto", "exhaustive"))
    assert_allclose(tuned["value"][..., :60], plain["value"][..., :60], rtol=0, atol=1e-7)


def test_rewards_that_underflow_a_float_are_within_the_bound(bellman, backend):
    model = savings("1.03 * a + 2e5 - a'", {"min": 0, "max": 1e6, "n": 50}, reward="crra(c, 10)")
    single, double = (bellman.solve(model, *backend, "--precision", p) for p in ("single", "double"))
    assert 0 < np.abs(single["value"] - double["value"]).max() <= single["error_bound"]


def test_two_basins_that_hardly_exchange_mass(bellman, backend):
    """Each basin is left against a drift of 9 to 1, so the deeper one, around 79.5, ends with all the mass."""
    model = {
        "shocks": {"u": {"values": list(range(10)), "weights": [0.1] * 10}},
        "states": {"x": {"min": 0, "max": 99, "n": 100}},
        "define": {"d": "if(x < 20, 1, if(x < 40, -1, if(x < 80, 1, -1)))"},
        "reward": "-(x' - x - if(u < 0.5, -d, d))^2",
        "discount": 0.5,
        "aggregates": {"X": "x"},
    }
    assert bellman.solve(model, *backend)["X"] == approx(79.5, abs=1e-6)


@pytest.mark.parametrize(("limit", "end"), [("kmax=45", "top"), ("kmin=52", "bottom")])
@pytest.mark.parametrize("nk", [50, 4096])
def test_a_short_grid_is_warned_of_and_the_default_one_is_not(bellman, limit, end, nk):
    wide = ("--set", "kmin=20") if end == "top" else ("--set", "kmax=90")
    short = bellman.solve(PARAMS, "--set", f"nk={nk}", "--set", limit, *wide)
    assert f"presses on the {end} end" in str(short["info_warnings"])
    assert str(bellman.solve(PARAMS)["info_warnings"]) == ""
