"""Continuous choices: limits, kinks and jumps with known answers, and the other features beside them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import MODELS, assert_identical, model_in, read, write

WAYS = pytest.mark.parametrize("search", ["auto", "exhaustive"])


def two_periods(reward, top=8, n=161, **keys):
    """There is cash m today, and what is saved plus an income tomorrow."""
    return {
        "horizon": 2,
        "states": {"m": {"min": 0.25, "max": top + 0.25, "n": n, "next": "m - c + 1"}},
        "choices": {"c": {"min": 0, "max": "m"}},
        "reward": reward,
        "discount": 1,
    } | keys


def household(**keys):
    return {
        "parameters": {"r": 0.02, "beta": 0.95},
        "shocks": {"y": {"values": [0.5, 1.3], "transition": [[0.8, 0.2], [0.1, 0.9]]}},
        "states": {"a": {"min": 0, "max": 30, "n": 120, "curvature": 2, "continuous": True}},
        "define": {"c": "(1 + r) * a + y - a'"},
        "feasible": "c > 0",
        "reward": "crra(c, 2)",
        "discount": "beta",
        "aggregates": {"A": "a"},
    } | keys


def test_a_borrowing_limit_binds_exactly(bellman, backend):
    result = bellman.solve(two_periods("-1 / c"), *backend)
    m, c = result["m"], result["c"][0]
    assert_array_equal(c[m < 1], m[m < 1])
    assert_allclose(c, np.minimum(m, (m + 1) / 2), 0, 1e-9)
    assert result["value"][0][m == 0.5] == pytest.approx(-3, abs=1e-12)


def test_a_floor_on_saving_binds_exactly(bellman, backend):
    model = two_periods("-1 / c", feasible="t == 1 or m - c >= 1")
    result = bellman.solve(model, *backend)
    m = result["m"]
    assert result["c"][0][m == 2] == pytest.approx(1, abs=1e-10)
    assert result["value"][0][m == 2] == pytest.approx(-1.5, abs=1e-10)
    assert_array_equal(np.isinf(result["value"][0]), m <= 1)


@WAYS
def test_consumption_jumps_where_work_stops(bellman, backend, search):
    model = two_periods("log(c) - 0.5 * work")
    model["choices"]["work"] = {"values": [0, 1]}
    model["feasible"] = "t == 0 or not work"
    beside = [3.5207, 3.5209]
    model["states"]["m"] = {"values": sorted([*np.linspace(0.1, 8, 159).tolist(), *beside]), "next": "m - c + work"}
    result = bellman.solve(model, *backend, "--search", search)
    m = result["m"]
    assert_allclose(result["c"][0][np.isin(m, beside)], [2.260406, 1.760406], 0, 1e-4)
    assert_array_equal(result["work"][0], m < 3.520812)


@WAYS
def test_a_jump_that_tomorrow_brings_is_found(bellman, backend, search):
    model = {
        "horizon": 2,
        "states": {"a": {"min": 0, "max": 8, "n": 801, "continuous": True}},
        "choices": {"work": {"values": [0, 1]}},
        "define": {"c": "a + work - a'"},
        "feasible": "c > 0 and (t == 1 or not work)",
        "reward": "log(c) - 0.5 * work",
        "discount": 1,
    }
    result = bellman.solve(model, *backend, "--search", search)
    a = result["a"][1:]
    assert_allclose(result["c"][0][1:], np.where(a < 3.520812, np.minimum(a, (a + 1) / 2), a / 2), 0, 1e-6)


def in_dollars(reward, **keys):
    model = household(reward=reward, define={"c": "(1 + r) * a + 5e4 * y - a'"}, **keys)
    model["states"]["a"]["max"] = 2e6
    model["parameters"]["g"] = 5
    return model


TEXTBOOK_UTILITIES = [
    "(c^(1 - g) - 1) / (1 - g)",
    "1 / (g - 1) - c^(1 - g) * (1 / (g - 1))",
    "if(g == 1, log(c), (c^(1 - g) - 1) / (1 - g))",
    "if(y > 1, (c^(1 - g) - 1) / (1 - g), -(c^(1 - g) - 1) / 4)",
]


@pytest.mark.parametrize("reward", TEXTBOOK_UTILITIES)
@pytest.mark.sanitized_cases(1)
def test_a_constant_that_swamps_the_reward_moves_no_policy(bellman, backend, reward):
    plain, moved = (bellman.solve(in_dollars(spelling), *backend) for spelling in ("crra(c, g)", reward))
    assert_allclose(moved["c"], plain["c"], 1e-8)
    assert_allclose(moved["value"], 0.25 / 0.05, 1e-14)
    assert "rounding" not in str(moved["info_warnings"])


def test_constants_add_up_over_the_ages(bellman, backend):
    keys = {"horizon": 6, "initial": {"a": 0}, "discount": "beta - 0.1 * t"}
    plain = bellman.solve(in_dollars("crra(c, g)", terminal="crra(a + 1e4, g)", **keys), *backend)
    moved = bellman.solve(in_dollars("crra(c, g) + t", terminal="crra(a + 1e4, g) + 7", **keys), *backend)
    assert_allclose(moved["c"], plain["c"], 1e-8)
    value = 7
    for t in reversed(range(6)):
        value = t + (0.95 - 0.1 * t) * value
        assert_allclose(moved["value"][t], value, 1e-14)


def test_the_textbook_method_gathers_a_constant_step_by_step(bellman, backend):
    options = ("--method", "vfi", "--max-iterations", 4, *backend)
    plain, moved = (bellman.solve(household(reward=f"crra(c, 2) + {k}"), *options, expect=3) for k in (0, 3))
    assert_allclose(moved["value"], plain["value"] + 3 * (1 + 0.95 + 0.95**2 + 0.95**3), 1e-12)


def test_a_constant_that_cancels_the_rest_stays_with_it(bellman, backend):
    near = bellman.solve(household(reward="(c^-1e-6 - 1) / -1e-6"), *backend)
    assert_allclose(near["value"], bellman.solve(household(reward="log(c)"), *backend)["value"], 0, 1e-4)
    assert "rounding" not in str(near["info_warnings"])


@pytest.mark.parametrize("keys", [{}, {"horizon": 30, "initial": {"a": 0}}])
@pytest.mark.sanitized_cases(1)
def test_a_constant_that_differs_between_states_is_reported(bellman, backend, keys):
    assert "may decide the policy" in str(
        bellman.solve(in_dollars("crra(c, g) + y", **keys), *backend)["info_warnings"]
    )


def test_a_constant_that_is_no_number_is_refused(bellman, backend):
    model = write(bellman.folder / "model.json", household(reward="crra(c, 2) + log(-r)"))
    assert "NaN" in bellman("solve", model, "--no-write", *backend, expect=2).stderr


@pytest.mark.parametrize("continuous", [False, True])
def test_a_reward_that_underflows_is_reported(bellman, backend, continuous):
    model = in_dollars("-exp(-2 * (c + 1000))")
    model["states"]["a"]["continuous"] = continuous
    assert "underflows" in str(bellman.solve(model, *backend)["info_warnings"])


@pytest.mark.sanitized_cases(0)
def test_values_that_underflow_among_the_rich_are_reported(bellman, backend):
    model = household(reward="-exp(-20 * c)")
    model["states"]["a"] |= {"max": 1500, "n": 200}
    assert "may decide the policy" in str(bellman.solve(model, *backend)["info_warnings"])


@pytest.mark.parametrize("reward", ["if(a' < 0, -1e10, crra(c, 2))", "crra(c, 2) - 1e6 * max(0, -a')"])
@pytest.mark.sanitized_cases(1)
def test_a_penalty_may_stand_for_a_limit(bellman, backend, reward):
    """Most of the range of c leads below the grid, whose first cell is far too narrow for a scan's stride."""
    grid = {"min": 0, "max": 30, "n": 120, "curvature": 5}
    limited = bellman.solve(household(states={"a": grid | {"continuous": True}}), *backend)
    model = household(
        states={"a": grid | {"next": "(1 + r) * a + y - c"}}, choices={"c": {"min": 0, "max": 40}}, reward=reward
    )
    del model["define"], model["feasible"]
    assert_allclose(bellman.solve(model, *backend)["c"], limited["c"], 1e-6)


@pytest.mark.parametrize("limit", ["a' >= 0", "c <= y * h + (1 + r) * a"])
@pytest.mark.parametrize("toil", ["h^3", "h * h * h"])
@pytest.mark.sanitized_cases(1)
def test_hours_keep_their_proof_however_they_are_written(bellman, backend, limit, toil):
    keys = {"choices": {"h": {"min": 0, "max": 3}}, "define": {"c": "(1 + r) * a + y * h - a'"}}
    plain = bellman.solve(household(reward="crra(c, 2) - h^3 / 3", **keys), *backend)
    model = household(
        states={"a": {"min": 0, "max": 30, "n": 120, "curvature": 2, "next": "(1 + r) * a + y * h - c"}},
        choices={"c": {"min": 0, "max": 40}, "h": {"min": 0, "max": 3}},
        define={},
        feasible=limit,
        reward=f"crra(c, 2) - {toil} / 3",
    )
    result = bellman.solve(model, *backend)
    assert result["info_search"] == "concave, so the peak is global"
    assert_allclose(result["h"], plain["h"], 1e-6)


def planner(**keys):
    return {
        "shocks": {"z": {"values": [0.97, 1.03], "transition": [[0.95, 0.05], [0.05, 0.95]]}},
        "states": {"k": {"min": 3, "max": 30, "n": 80, "continuous": True}},
        "choices": {"n": {"min": 0, "max": 1}},
        "define": {"y": "z * k^0.36 * n^0.64 + 0.975 * k", "c": "y - k'"},
        "feasible": "c > 0",
        "reward": "log(c) + 1.75 * log(1 - n)",
        "discount": 0.99,
    } | keys


def test_the_end_of_a_range_may_keep_a_law_on_its_grid(bellman, backend):
    model = planner(states={"k": {"min": 3, "max": 30, "n": 80, "next": "y - c"}})
    model["choices"]["c"] = {"min": 0, "max": "y - 3"}
    del model["define"]["c"]
    result = bellman.solve(model, *backend)
    assert result["info_search"] == "concave, so the peak is global"
    assert_allclose(result["n"], bellman.solve(planner(), *backend)["n"], 1e-6)


def test_a_value_that_is_convex_in_a_logarithm_takes_no_plain_steps(bellman, backend):
    levels = bellman.solve(planner(), *backend)
    logs = planner(states={"x": {"values": np.log(levels["k"]).tolist(), "continuous": True}})
    logs["define"] |= {"k": "exp(x)", "c": "y - exp(x')"}
    result = bellman.solve(logs, *backend)
    assert_allclose(result["value"], levels["value"], 0, 1e-4)
    assert result["iterations"] < 500  # plain steps need 2,000


def test_a_constant_that_swamps_an_objective_is_reported(bellman, backend):
    model = in_dollars("", objective="(c^-3 - 1) / -3 + beta * E(value)")
    del model["reward"], model["discount"]
    assert "may decide the policy" in str(bellman.solve(model, *backend)["info_warnings"])


def test_a_limit_below_the_grid_proves_nothing(bellman):
    model = household(
        states={"a": {"min": 0, "max": 30, "n": 40, "next": "(1 + r) * a + y - c"}},
        choices={"c": {"min": 0, "max": 40}},
        define={},
        feasible="a' >= -1",
    )
    assert "not proved concave" in str(bellman.solve(model)["info_search"])


def test_types_that_differ_in_patience_each_keep_their_policy(bellman, backend):
    """The constant sets their values far apart, beside what wealth adds to either."""
    model = household(
        reward="(c^-4 - 1) / -4", define={"c": "(1 + r) * a + 30 * y - a'"}, discount="patience", initial={"a": 0}
    )
    model["states"]["a"]["max"] = 900
    model["shocks"]["patience"] = {"values": [0.9, 0.95], "transition": [[1, 0], [0, 1]]}
    model["initial"]["patience"] = [0.5, 0.5]
    both = bellman.solve(model, *backend)
    del model["shocks"]["patience"], model["initial"]
    for kind, discount in enumerate([0.9, 0.95]):
        assert_allclose(both["c"][:, kind], bellman.solve(model | {"discount": discount}, *backend)["c"], 1e-4)


def test_cells_within_an_outer_choices_margin_do_not_undo_concavity(bellman, backend):
    """Saving is searched no nearer to its limit than the width of the first cell."""
    model = household(
        states={"a": {"min": 0, "max": 5000, "n": 1000, "curvature": 3, "continuous": True}},
        choices={"h": {"min": 0, "max": 1}},
        define={"c": "(1 + r) * a + 0.2 * y * h + 0.05 - a'"},
        reward="crra(c^0.35 * (1 - h)^0.65, 2)",
    )
    assert bellman.solve(model, *backend)["info_search"] == "concave, so the peak is global"


@pytest.mark.parametrize("constant", [1.2, -1000])
def test_a_constant_in_the_reward_moves_no_policy(bellman, backend, constant):
    plain = bellman.solve(household(), *backend)
    moved = bellman.solve(household(reward=f"crra(c, 2) + {constant}"), *backend)
    assert constant < 0 or moved["value"].min() < 0 < moved["value"].max()
    assert_allclose(moved["a_next"], plain["a_next"], 0, 1e-6)
    assert_allclose(moved["value"], plain["value"] + constant / 0.05, 0, 1e-7)


@WAYS
@pytest.mark.parametrize(
    ("gamma", "boom", "share"), [(1, 1.3, 0.833333), (2, 1.3, 0.412415), (5, 1.3, 0.163422), (2, 1.1, 0)]
)
def test_portfolio_shares(bellman, backend, search, gamma, boom, share):
    model = two_periods(f"crra(c, {gamma})", shocks={"risky": {"values": [0.8, boom], "weights": [0.5, 0.5]}})
    model["states"]["m"] = {"min": 0, "max": 8, "n": 321, "next": "(1 + s * (risky' - 1)) * (m - c)"}
    model["choices"]["s"] = {"min": 0, "max": 1}
    result = bellman.solve(model, *backend, "--search", search)
    assert_allclose(result["s"][0][result["m"] > 2], share, 0, 1e-4 if share else 0)


def test_a_grid_may_start_at_minus_infinity(bellman, backend):
    """Cake eating, in which c = (1 - beta) m."""
    model = {
        "states": {"m": {"min": 0, "max": 10, "n": 200, "curvature": 2, "continuous": True}},
        "define": {"c": "m - m'"},
        "feasible": "c >= 0",
        "reward": "log(c)",
        "discount": 0.9,
    }
    result = bellman.solve(model, *backend)
    assert_array_equal(np.isinf(result["value"]), result["m"] == 0)
    assert_allclose(result["c"][20:], 0.1 * result["m"][20:], 1e-3)


@WAYS
@pytest.mark.parametrize(("bottom", "gamma"), [(1e-6, 5), (1e-10, 2), (1e-12, 1), (1e-3, 10), (0, 0.5)])
def test_a_grid_may_start_next_to_a_pole(bellman, backend, search, bottom, gamma):
    """With no income, each period that is left gets the same."""
    model = two_periods(f"crra(c, {gamma})", horizon=3, shocks={"idle": {"values": [1, 1], "weights": [0.5, 0.5]}})
    model["states"]["m"] = {"min": bottom, "max": 8, "n": 201, "next": f"idle' * (m - c - {bottom}) + {bottom}"}
    model["choices"]["c"]["max"] = f"m - {bottom} / 2"
    result = bellman.solve(model, *backend, "--search", search)
    assert_allclose(result["c"][0][50:], result["m"][50:] / 3, 1e-3)


@pytest.mark.parametrize(
    ("income", "assets", "gross", "gamma", "beta"),
    [
        ({"n": 7, "sd": 0.687}, {"max": 10, "n": 20, "curvature": 3}, 1.0642, 2, 0.9),
        ({"n": 2, "sd": 0.273}, {"max": 200, "n": 60, "curvature": 2}, 1.0424, 1.5, 0.96),
    ],
)
def test_consumption_stops_where_the_grid_does(bellman, backend, income, assets, gross, gamma, beta):
    """Saving past the top gains nothing, so the best c lies on a kink that the model does not write."""
    cash = f"{gross} * a + z"
    common = {
        "shocks": {"z": {"process": "rouwenhorst", "rho": 0.7, "exp": True} | income},
        "reward": f"crra(c, {gamma})",
        "discount": beta,
    }
    saves = {"states": {"a": {"min": 0, "continuous": True} | assets}, "define": {"c": f"{cash} - a'"}}
    spends = {"states": {"a": {"min": 0, "next": f"{cash} - c"} | assets}, "choices": {"c": {"min": 0, "max": 500}}}
    saved = bellman.solve(common | saves | {"feasible": "c > 0"}, *backend)
    spent = bellman.solve(common | spends | {"feasible": f"c <= {cash}"}, *backend)
    assert saved["a_next"].max() == assets["max"]
    assert_allclose(spent["c"], saved["c"], 0, 1e-5)
    assert_allclose(spent["value"], saved["value"], 0, 1e-7)


def test_a_wedge_between_two_points_holds_savers_at_zero(bellman, backend):
    model = household(define={"c": "a + if(a < 0, 0.9, r) * a + y - a'"})
    model["states"]["a"] = {"min": -0.43, "max": 20, "n": 150, "continuous": True}
    result = bellman.solve(model, *backend)
    assert 0 not in result["a"]
    near = np.abs(result["a_next"]) < 1e-3
    assert near.any()
    assert_allclose(result["a_next"][near], 0, 0, 1e-10)


def test_hours_meet_their_first_order_condition(bellman, backend):
    model = household(choices={"h": {"min": 0, "max": 1}}, reward="crra(c, 2) - 1.5 * h^3 / 3")
    model["define"] = {"c": "(1 + r) * a + y * h - a'"}
    result = bellman.solve(model, *backend)
    wanted = np.minimum(np.sqrt(result["y"][:, None] * result["c"] ** -2 / 1.5), 1)
    assert (wanted == 1).any()
    assert_allclose(result["h"], wanted, 1e-8)
    assert not {"h_grid", "h_index", "a_next_index"} & set(result)


def test_the_error_is_estimated_and_not_bounded(bellman, backend):
    loose, tight = (bellman.solve(household(tol=tol), *backend) for tol in (1e-4, 1e-11))
    assert loose["error_bound"] == np.inf
    assert np.abs(loose["value"] - tight["value"]).max() <= loose["info_error_estimate"] <= 1e-4
    assert bellman.solve(household(), *backend, "--max-iterations", 3, expect=3)["converged"] == 0


def test_euler_errors_fall_with_the_step(bellman):
    coarse, fine = household(), household()
    fine["states"]["a"]["n"] = 477
    assert bellman.solve(fine)["info_euler_error_mean"] < bellman.solve(coarse)["info_euler_error_mean"] / 6


def test_the_threads_change_no_bit(bellman):
    for name in ("buffer-stock", "retirement"):
        runs = [bellman.solve(MODELS / f"{name}.json", "--backend", "cpu", "--threads", n) for n in (1, 3)]
        assert_identical(*runs)


def test_a_law_of_motion_beside_a_continuous_state(bellman, backend):
    """A drawn state with fixed chances is a shock."""
    model = household()
    model["states"] = {"y": {"values": [0.5, 1.3], "next": {"values": [0.5, 1.3], "weights": ["p", "1 - p"]}}} | model[
        "states"
    ]
    model["define"]["p"] = "if(y < 1, 0.8, 0.1)"
    del model["shocks"]
    got, want = bellman.solve(model, *backend), bellman.solve(household(), *backend)
    assert_allclose(got["a_next"], want["a_next"], 0, 1e-6)
    assert got["A"] == pytest.approx(want["A"], abs=1e-6)


@pytest.mark.parametrize("name", ["buffer-stock", "retirement", "aiyagari-continuous"])
def test_a_sweep_gives_what_solves_do(bellman, backend, name):
    path = MODELS / f"{name}.json"
    bellman("sweep", path, "--vary", "beta=0.956:0.96:3", "--keep", "all", "-o", "sweep.h5", *backend)
    sweep = read(bellman.folder / "sweep.h5")
    for run, beta in enumerate(sweep["beta"]):
        alone = bellman.solve(path, "--set", f"beta={beta}", "--backend", "cpu")
        assert_allclose(sweep["value"][run], alone["value"], 0, 1e-6)
        assert_allclose(sweep["C"][run], alone["C"], 1e-6)


@pytest.mark.parametrize("name", ["buffer-stock", "portfolio", "two-assets-continuous"])
def test_a_panel_agrees_with_the_distribution(bellman, name):
    result = bellman.solve(MODELS / f"{name}.json")
    bellman("simulate", "solved.h5", "--agents", 20000, "--periods", 30, "-o", "panel.h5")
    c = read(bellman.folder / "panel.h5")["c"][:, -1]
    c = c[~np.isnan(c)]
    assert c.mean() == pytest.approx(np.atleast_1d(result["C"])[:30][-1], abs=4 * c.std() / np.sqrt(c.size))
    assert "<svg" in (bellman("report", "solved.h5") and (bellman.folder / "solved.html").read_text(encoding="utf-8"))
    assert "estimate" in bellman("show", "solved.h5").stdout


def test_many_unknowns_are_solved_together(bellman, backend):
    """Each condition but the last lacks the unknown that it is listed under."""
    model, count = model_in(MODELS / "aiyagari-continuous.json"), 31
    model["parameters"] |= {f"x{i}": 0.5 for i in range(count)} | {"na": 60}
    for i in range(count):
        j, k = (i + 1) % count, (i + 2) % count
        model["equilibrium"][f"x{i}"] = {"min": 0, "max": 2, "zero": f"x{j} + 0.2 * x{k}^2 - A / {6 + i}"}
    result = bellman.solve(model, *backend)
    x = np.array([result[f"x{i}"] for i in range(count)])
    assert_allclose(np.roll(x, -1) + 0.2 * np.roll(x, -2) ** 2, result["A"] / (6 + np.arange(count)), 0, 1e-8)
    assert abs(result["r_residual"]) <= 1e-8
    model["parameters"]["extra"] = 0
    model["equilibrium"]["extra"] = {"min": -1, "max": 1, "zero": "extra"}
    assert "32" in bellman("check", write(bellman.folder / "more.json", model), expect=2).stderr


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"choices": {name: {"min": 0, "max": 1} for name in "ghi"}}, "at most 3 continuous"),
        ({"choices": {"g": {"min": 0, "max": "h"}, "h": {"min": 0, "max": 1}}}, "listed before"),
        ({"choices": {"h": {"min": 0}}}, "max"),
        ({"choices": {"h": {"values": [0, 1], "taste": -0.1}}}, "taste"),
        ({"states": {"a": {"min": 0, "max": 1, "n": 9, "continuous": True, "next": "a"}}}, "beside"),
        ({"choices": {"h": {"min": 0, "max": 1, "continuous": True}}}, "is for states"),
        ({"choices": {"h": {"min": 0, "max": 9}}, "feasible": "h == c"}, "make that a definition"),
        ({"reward": "sqrt(c - 0.4)"}, "NaN"),
    ],
)
def test_mistakes_are_named(bellman, change, words):
    assert words in bellman("solve", write(bellman.folder / "bad.json", household(**change)), expect=2).stderr
