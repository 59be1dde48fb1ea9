"""Inputs that are easily given a wrong number with exit status 0, and their relatives."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.stats import norm
from support import FAULTS, MODELS, model_in, read, write
from test_economics import idle, refusal, savings


def warnings(result):
    return str(result["info_warnings"])


# ---- Units


@pytest.mark.parametrize("reward", ["crra(c, gamma)", "crra(c, gamma) + 0.001", "1e-9 * crra(c, gamma)"])
def test_a_model_in_dollars(bellman, backend, reward):
    result = bellman.solve(model_in(FAULTS / "dollars.json") | {"reward": reward}, *backend)
    assert result["A"] == approx(29.214539, abs=1e-6)
    assert result["error_bound"] <= result["info_tol"] < 1e-12
    assert "tol" not in warnings(result)


def test_a_tol_too_loose_for_the_policy_is_reported(bellman, backend):
    assert "too loose" in warnings(bellman.solve(FAULTS / "dollars.json", "--set", "tol=1e-8", *backend))
    assert "too loose" not in warnings(bellman.solve(FAULTS / "dollars.json", "--set", "tol=1e-14", *backend))


def test_values_too_small_for_floats_are_reported(bellman, backend):
    result = bellman.solve(FAULTS / "dollars.json", "--set", "gamma=12", "--precision", "single", *backend)
    assert "too small for single precision" in warnings(result)


@pytest.mark.parametrize("keys", [{}, {"horizon": 5}])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_a_penalty_is_huge_beside_the_other_values_in_any_unit(bellman, backend, scale, keys):
    grid = {"min": 0, "max": 10, "n": 101}
    model = savings("1.03 * a + 1 - a'", grid, reward=f"{scale} * (log(c) - 1e20 * (a > 6.05))", **keys)
    tuned, plain = (bellman.solve(model, *backend, "--search", search) for search in ("auto", "exhaustive"))
    assert_allclose(tuned["value"][..., :60], plain["value"][..., :60], rtol=0, atol=1e-7 * scale)


# ---- Rounding


@pytest.mark.parametrize("gap", [1e-10, -1e-8, 1e-6, 1e-4, 0.5])
def test_the_bound_holds_for_a_reward_that_cancels(bellman, backend, gap):
    options = (FAULTS / "cancelling.json", "--set", f"g={1 + gap!r}", *backend)
    tuned, plain = bellman.solve(*options), bellman.solve(*options, "--search", "exhaustive")
    assert np.abs(tuned["value"] - plain["value"]).max() <= tuned["error_bound"] + plain["error_bound"]
    assert (str(tuned["info_search"]) == "proved monotone") == (abs(gap) > 1e-5)


def test_resources_that_cancel_leave_no_proof(bellman):
    write(bellman.folder / "model.json", savings("(1e12 + 1.03 * a + 1 - a') - 1e12", {"min": 0, "max": 5, "n": 500}))
    assert "nearly equal terms" in bellman("check", "model.json").stdout


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("options", [(), ("--search", "exhaustive"), ("--method", "vfi")])
def test_a_policy_that_cycles_does_not_stall(bellman, backend, options):
    beta = 0.999 if "vfi" in options else 0.9999
    result = bellman.solve(FAULTS / "stall.json", "--set", f"beta={beta}", *options, *backend)
    assert result["error_bound"] < 1e-6
    assert result["iterations"] < (50_000 if "vfi" in options else 100)
    assert set(result["a_next_index"]) == {10, 104}


@pytest.mark.parametrize("period", [3, 7, 40])
def test_longer_cycles_of_a_patient_agent(bellman, backend, period):
    model = {
        "states": {"a": {"min": 0, "max": period - 1, "n": period}},
        "feasible": f"a' == if(a < {period - 1}, a + 1, 0)",
        "reward": "1000 * (a == 0)",
        "discount": 0.9999,
    }
    result = bellman.solve(model, *backend)
    exact = 1000 * np.longdouble(0.9999) ** (-np.arange(period) % period) / (1 - np.longdouble(0.9999) ** period)
    assert np.abs(result["value"] - exact).max() <= result["error_bound"] < 1e-3
    assert result["iterations"] < 500


def test_a_grid_through_zero_has_zero_on_it(bellman, backend):
    result = bellman.solve(FAULTS / "zero-grid.json", *backend)
    assert result["AtZero"] == approx(0.812231, abs=1e-6)
    assert_array_equal(result["a"], [float(f"{-0.3 + 0.006 * i:.3f}") for i in range(151)])


@pytest.mark.parametrize(
    "grid",
    [{"min": "-1 / 3", "max": "2 / 3", "n": 151}, {"min": "-0.7 * 3", "max": "0.7 * 4", "n": 71}]
    + [{"min": -0.1, "max": 0.8, "n": 31, "curvature": 2}],
)
def test_other_grids_through_zero(bellman, grid):
    assert (bellman.solve(idle(states={"a": grid}))["a"] == 0).sum() == 1


def test_inequality_of_a_variable_with_mean_zero_is_undefined(bellman, backend):
    model = idle({"values": [-0.3, 0.1, 0.2], "weights": ["1 / 3"] * 3}, define={"x": "z", "y": "-z", "w": "z + 1e-4"})
    result = bellman.solve(model, "--distribution", *backend)
    assert np.isnan([result["stat_gini_x"], result["stat_gini_y"], *result["stat_top_share_x"]]).all()
    assert result["stat_gini_w"] == approx(1e4 / 9)


# ---- Rounded probabilities


def test_thirds(bellman):
    result = bellman.solve(FAULTS / "thirds.json")
    assert_allclose(result["z_transition"], 1 / 3)
    assert "rescaled" in warnings(result)


@pytest.mark.parametrize("rho", [0.3, 0.6, 0.8, 0.9])
@pytest.mark.parametrize("n", [3, 5, 7, 9])
def test_tauchen_matrices_printed_to_two_digits(bellman, n, rho):
    nodes = np.linspace(-3, 3, n)
    edges = np.r_[-np.inf, (nodes[1:] + nodes[:-1]) / 2, np.inf]
    printed = np.diff(norm.cdf((edges - rho * nodes[:, None]) / np.sqrt(1 - rho**2))).round(2)
    result = bellman.solve(idle({"values": nodes.tolist(), "transition": printed.tolist()}))
    assert_allclose(result["z_transition"], printed / printed.sum(axis=1, keepdims=True), 1e-14)


@pytest.mark.parametrize(
    "row", [[0.5, 0.45, 0], [0.333, 0.333, 0.3], [0.3, 0.3, 0.3], [0.52, 0.5, 0], ["0.33 * 1"] * 3]
)
def test_a_gap_that_rounding_does_not_explain_is_refused(bellman, row):
    assert "must sum to 1" in refusal(bellman, idle({"values": [1, 2, 3], "weights": row}))


# ---- NaN in conditions

STEPS = {"states": {"a": {"min": 0, "max": 1, "n": 21}}, "reward": "-(a - a')^2", "discount": 0.9}


@pytest.mark.parametrize(
    ("key", "expression"),
    [
        ("feasible", "sqrt(a - a')"),
        ("feasible", "not sqrt(a - a')"),
        ("feasible", "a' >= 0 and sqrt(0.97 - a')"),
        ("feasible", "a' < 0 or sqrt(0.97 - a')"),
        ("feasible", "if(sqrt(0.97 - a'), 1, 2) > 0"),
        ("reward", "if(sqrt(0.97 - a'), 1, 2) - (a - a')^2"),
        ("reward", "if(sqrt(0.97 - a'), -(a - a')^2, -inf)"),
    ],
)
def test_a_condition_that_is_nan_names_the_point(bellman, backend, key, expression):
    message = refusal(bellman, STEPS | {key: expression}, *backend)
    assert all(part in message for part in (f"{key}: ", "NaN", "neither true nor false", "state:  a = ", "a' = "))


def test_the_point_is_the_first_at_fault(bellman, backend):
    assert "a = 0\n  choice: a' = 0.5\n" in bellman("solve", FAULTS / "nan-condition.json", *backend, expect=2).stderr


@pytest.mark.parametrize(
    "feasible",
    ["a' <= a and 1 + sqrt(a - a')", "1 + sqrt(a - a') and a' <= a", "if(a' > a, 0, 1 + sqrt(a - a'))"]
    + ["not (a' > a or not 1 + sqrt(a - a'))", "sqrt(a - a') >= 0"],
)
def test_a_nan_that_is_not_needed_does_no_harm(bellman, backend, feasible):
    result = bellman.solve(STEPS | {"feasible": feasible, "reward": "a'"}, *backend)
    assert_array_equal(result["a_next_index"], range(21))


# ---- Equilibria


def market(**conditions):
    return idle(
        parameters=dict.fromkeys(conditions, 0.5),
        equilibrium={name: {"min": 0, "max": 1, "zero": zero} for name, zero in conditions.items()},
    )


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (market(p="p^3 - 0.1"), "root"),
        (market(p="1e-12 * (p - 0.3)", q="1e9 * (q * q - p)"), "root"),
        (market(p="floor(1000 * p) - 300.5"), "step of the grid"),
        (market(p="floor(1000 * p) - 300.5", q="floor(500 * q) - 1000 * p + 0.25"), "step of the grid"),
        (MODELS / "aiyagari.json", "step of the grid"),
        (FAULTS / "jump.json", "jump"),
        (market(p="if(p < 0.3, p - 1, 1 + exp(30 * (p - 0.5)))"), "jump"),
        (market(p="(p > 0.4) - 0.5", q="q - p"), "jump"),
        (market(p="if(p < 0.4, 5e8, -0.5)"), "jump"),
        (market(p="if(p < 0.4, 499, -0.5)", q="q - p"), "jump"),
        (market(p="if(p < 0.41, -1, 1) * exp(-200 * (p - 0.41)^2)"), "jump"),
        (market(p="2 / (1 + exp(-1e4 * (p - 0.41))) - 1"), "root"),
        (market(p="0.1 + 0.2 - 0.3 * p"), "root"),
    ],
)
def test_the_kind_of_crossing_is_told(bellman, backend, model, kind):
    result = bellman.solve(model, *backend)
    assert str(result["info_equilibrium"]) == kind
    assert ("jumps across zero" in warnings(result)) == (kind == "jump")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (FAULTS / "pole.json", "pole"),
        (market(p="1 / (p - 0.31)"), "pole"),
        (market(p="1 / (p - 1e-9)"), "pole"),
        (market(p="if(p < 0.4, -1, 1 / (p - 0.4))"), "pole"),
        (market(p="sqrt(p - 0.2) - 0.5"), "NaN at p = 0"),
        (market(p="1 / (p - 0.31)", q="q - 0.2"), "no equilibrium"),
        (FAULTS / "no-joint-root.json", "do not vanish together"),
        (market(p="p - q", q="p - q - 0.001"), "do not vanish together"),
    ],
)
def test_a_change_of_sign_is_not_a_root(bellman, backend, model, cause):
    result = bellman.solve(model, *backend, expect=3)
    assert result["converged"] == 0
    assert cause in warnings(result)


@pytest.mark.parametrize(
    ("top", "conditions", "answer"),
    [
        (1e9, {"p": "p^2 - 2"}, [2**0.5]),
        (1e6, {"p": "(p + 1) / (q + 1) - 3", "q": "(p + 1) * (q + 1) - 300"}, [29, 9]),
        (1, {"p": "p + q - 1", "q": "p + q - 1 + 1e-6 * (q - 0.3)"}, [0.7, 0.3]),
    ],
)
def test_roots_that_are_small_beside_their_ranges_or_hard_to_part(bellman, top, conditions, answer):
    model = market(**conditions)
    for unknown in model["equilibrium"].values():
        unknown["max"] = top
    result = bellman.solve(model)
    assert [float(result[name]) for name in conditions] == approx(answer, rel=1e-6)


@pytest.mark.parametrize(
    ("zero", "root"), [("log(p) + 3", np.exp(-3)), ("1 / p - 30", 1 / 30), ("sqrt(p - 0.4) - 0.1", 0.41)]
)
def test_a_root_near_where_its_condition_has_no_value(bellman, zero, root):
    result = bellman.solve(market(p=zero, q="q - p"))
    assert result["p"] == pytest.approx(root, abs=1e-7)
    assert (str(result["info_equilibrium"]), warnings(result)) == ("root", "")


@pytest.mark.parametrize("unit", [1e-200, 1e155])
def test_spreads_whose_squares_leave_the_range_of_doubles(bellman, unit):
    shocks = {"z": {"values": [unit, 2 * unit], "weights": [0.5, 0.5]}}
    model = {"shocks": shocks, "states": {"a": {"values": [0]}}, "reward": "0 * z", "discount": 0.5}
    result = bellman.solve(model | {"moments": {"spread": "sd(z)", "alike": "corr(z, z)"}})
    assert (result["spread"] / unit, result["alike"]) == pytest.approx((0.5, 1))


def test_a_nan_condition_under_the_policy_names_the_point(bellman):
    model = idle()
    state = next(iter(model["states"]))
    condition = f"if(sqrt(-1 - {state}^2), 1, 2)"
    assert f"neither true nor false, at {state} = " in refusal(bellman, model | {"aggregates": {"X": condition}})
    assert "define.d: a condition in it is NaN" in warnings(bellman.solve(model | {"define": {"d": condition}}))


def in_dollars(reward, **shocks):
    income = {"values": [2e4, 6e4], "transition": [[0.9, 0.1], [0.1, 0.9]]}
    return {
        "shocks": {"y": income, **shocks},
        "states": {"a": {"min": 0, "max": 2e6, "n": 201}},
        "define": {"c": "1.03 * a + y - a'"},
        "feasible": "c > 0",
        "reward": reward,
        "discount": 0.95,
    }


@pytest.mark.parametrize("keys", [{}, {"horizon": 30}])
def test_a_constant_that_swamps_the_reward_is_reported(bellman, backend, keys):
    assert "may decide the policy" in warnings(bellman.solve(in_dollars("(c^-3 - 1) / -3") | keys, *backend))
    assert "may decide the policy" not in warnings(bellman.solve(in_dollars("c^-3 / -3") | keys, *backend))


def test_a_type_with_large_values_leaves_the_small_ones_their_accuracy(bellman, backend):
    alone = bellman.solve(in_dollars("crra(c, 3)"), *backend)
    types = {"values": [0, 1], "transition": [[1, 0], [0, 1]]}
    both = bellman.solve(in_dollars("crra(c, 3) + k", k=types), *backend)
    assert_array_equal(both["a_next_index"][:, 0], alone["a_next_index"])


def test_setting_an_unknown_says_that_it_is_only_the_start(bellman):
    run = bellman("solve", MODELS / "huggett.json", "--no-write", "--json", "--set", "q=1.001")
    assert "only the start" in run.stderr
    assert "--fix q" in run.stderr
    assert json.loads(run.stdout)["q"] != 1.001


@pytest.mark.parametrize("options", [("--set", "p=0.25", "--fix", "p"), ("--fix", "p=0.25")])
def test_fix_holds_an_unknown_and_drops_its_condition(bellman, options):
    source = write(bellman.folder / "market.json", market(p="p - 0.9", q="q - 2 * p"))
    assert "start" not in bellman("solve", source, *options).stderr
    for result in (read(bellman.folder / "market.h5"), bellman.solve(bellman.folder / "market.h5")):
        assert (result["p"], result["q"]) == approx((0.25, 0.5))
        assert "p_residual" not in result


def test_a_fixed_unknown_can_be_varied_and_no_other_name_fixed(bellman):
    source = write(bellman.folder / "market.json", market(price="price - 0.9"))
    bellman("sweep", source, "--fix", "price", "--vary", "price=0.1,0.2", "-o", "swept.h5")
    assert read(bellman.folder / "swept.h5")["price"] == approx([0.1, 0.2])
    assert 'no such unknown; did you mean "price"' in bellman("solve", source, "--fix", "prise", expect=2).stderr


# ---- What one solve leaves behind


@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        (idle(parameters={"n": 3}, choices={"h": {"min": 1, "max": 2, "n": "n"}}, reward="h"), "3,1"),
        (
            savings("1.5 * a + h - a'", {"min": -5, "max": 5, "n": "n"}, parameters={"n": 300}, aggregates={"C": "c"})
            | {"choices": {"h": {"values": [0, 1]}}, "reward": "log(c) - h"},
            "300,100",
        ),
    ],
)
def test_a_run_is_not_touched_by_a_larger_one_before_it(bellman, backend, model, sizes):
    source = write(bellman.folder / "model.json", model)
    for name, points in (("after.h5", sizes), ("alone.h5", sizes.split(",")[1])):
        bellman("sweep", source, "--vary", f"n={points}", "--threads", 1, "-o", name, *backend)
    assert (
        read(bellman.folder / "after.h5")["stat_value_mean"][1] == read(bellman.folder / "alone.h5")["stat_value_mean"]
    )


def test_writing_the_ends_of_a_grid_in_its_law_leaves_two_continuous_choices_alone(bellman, backend):
    """A piece of a range ends where nothing is feasible, and the penalty there must not round to a gain."""
    model = {
        "horizon": 3,
        "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0.9, "sd": 0.4, "exp": True}},
        "states": {
            "a": {"min": 0, "max": 10, "n": 15, "curvature": 2, "continuous": True},
            "k": {"min": 0.5, "max": 3, "n": 8, "next": "min(max(0.9 * k + 0.3 * l, 0.5), 3)"},
        },
        "choices": {"l": {"min": 0, "max": 1}},
        "define": {"c": "1.03 * a + k * l * z + 0.1 - a'"},
        "feasible": "c > 0",
        "reward": "crra(c, 2) - l^2",
        "discount": 0.95,
    }
    limited = bellman.solve(model, *backend)
    model["states"]["k"]["next"] = "0.9 * k + 0.3 * l"
    assert_allclose(limited["value"], bellman.solve(model)["value"], 1e-3)


@pytest.mark.parametrize("tax", ["interp(a, xs, ys)", "0.5 / 19.47 * max(min(a, 20) - 0.53, 0)"])
def test_a_search_that_starts_on_a_kink_leaves_it(bellman, backend, tax):
    """The plain spelling makes the kink an end of a range, and these leave it to be found."""
    model = savings(f"1.03 * a + 1 - {tax} - a'", {"min": 0, "max": 10, "n": 201, "continuous": True})
    model |= {"parameters": {"xs": [0, 0.53, 20], "ys": [0, 0, 0.5]} if "xs" in tax else {}}
    model |= {"reward": "crra(c, 2)", "discount": 0.88, "horizon": 3}
    got = bellman.solve(model, *backend)
    assert got["a_next"][0, 23] == approx(0.68907, abs=1e-5)
    model |= {"parameters": {}, "define": {"c": "1.03 * a + 1 - 0.5 / 19.47 * max(a - 0.53, 0) - a'"}}
    assert_allclose(got["value"], bellman.solve(model)["value"], 1e-9)


# ---- Near ties in a monotone search


@pytest.mark.parametrize("sign", [1, -1], ids=["assets", "debt"])
@pytest.mark.parametrize(("keys", "options"), [({}, ()), ({}, ("--method", "vfi")), ({"horizon": 4}, ())])
def test_a_saver_who_is_indifferent_is_never_doomed(bellman, backend, sign, keys, options):
    """Every choice ties but for rounding, so the rich may well save less than the poor."""
    model = {
        "parameters": {"beta": 0.9, "n": 900},
        "states": {"a": {"min": min(8 * sign, 0), "max": max(8 * sign, 0), "n": "n"}},
        "define": {"c": "a / beta + 1 - a'" if sign > 0 else "a' + 1 - a / beta"},
        "feasible": "c >= 0",
        "reward": "c",
        "discount": "beta",
    } | keys
    for n, beta in [(900, 0.9), (1025, 0.9), (300, 0.95), (77, 0.96), (1500, 0.8)]:
        result = bellman.solve(model, "--set", f"n={n}", "--set", f"beta={beta}", *options, *backend)
        income = (1 - beta ** keys.get("horizon", np.inf)) / (1 - beta)
        assert "monotone" in str(result["info_search"])
        assert_allclose(result["value"].reshape(-1, n)[0], sign * result["a"] / beta + income, 0, 1e-8)


@pytest.mark.parametrize(("n", "curvature"), [(1300, 5), (1350, 5), (2750, 4)])
def test_points_so_close_that_they_tie_are_never_doomed(bellman, backend, n, curvature):
    model = {
        "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0.9, "sigma": 0.1, "exp": True}},
        "states": {"a": {"min": 0, "max": 20, "n": n, "curvature": curvature}},
        "define": {"c": "1.02 * a + z - a'"},
        "feasible": "c > 0",
        "reward": "crra(c, 2)",
        "discount": 0.95,
    }
    result, plain = bellman.solve(model, *backend), bellman.solve(model, "--search", "exhaustive", *backend)
    assert np.isfinite(plain["value"]).all()
    assert_allclose(result["value"], plain["value"], 0, result["error_bound"] + plain["error_bound"])
