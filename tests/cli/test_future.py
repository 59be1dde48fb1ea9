"""E(...) in the equation, objectives and taste shocks, against closed forms and their like."""

import numpy as np
import pytest
from future_support import INCOME, failure
from numpy.testing import assert_allclose
from support import DATA, MODELS, model_in, read, write

pytestmark = pytest.mark.usefixtures("on_each_backend")

EPSTEIN_ZIN = "((1 - beta) * c^rho + beta * E(value^(1 - gamma))^(rho / (1 - gamma)))^(1 / rho)"


def household(continuous=False, n=60, **changes):
    model = {
        "parameters": {"beta": 0.93, "gamma": 3, "rho": "1 - gamma", "r": 0.03},
        "shocks": INCOME,
        "states": {"a": {"min": 0, "max": 25, "n": n, "curvature": 2, "continuous": continuous}},
        "define": {"c": "(1 + r) * a + y - a'"},
        "feasible": "c > 0",
        "reward": "crra(c, gamma)",
        "discount": "beta",
        "aggregates": {"A": "a"},
    } | changes
    return {key: item for key, item in model.items() if "objective" not in model or key not in ("reward", "discount")}


def worker(scale=0.2, **changes):
    model = household(**changes)
    model["parameters"]["scale"] = scale
    model["choices"] = {"work": {"values": [0, 1], "taste": "scale"}}
    model["define"] = {"c": "(1 + r) * a + if(work, y, 0.4) - a'"}
    return model | {"reward": "log(c) - 0.9 * work", "aggregates": {"A": "a", "N": "work"}}


def once(**changes):
    """One period, with nothing to it but a choice."""
    return {"horizon": 1, "states": {"x": {"values": [0]}}, "discount": 1} | changes


# ---- Cycles through E ----


def test_a_bond_without_risk_has_its_closed_form_price(bellman):
    model = household(define={"q": "E(0.1 + 0.8 * q) / 1.05", "c": "y + a - q * a'"})
    assert_allclose(bellman.solve(model)["q"], 0.1 / 0.25, 0, 1e-8)


def test_a_short_cycle_is_recognised_at_once(bellman):
    model = {"states": {"x": {"values": [0]}}, "choices": {"d": {"values": [0, 1]}}, "discount": 0}
    words = failure(bellman, model | {"reward": "d * (0.5 - E(d))"}, "--method", "vfi", "-o", "cycle.h5", expect=3)
    assert "a cycle of 2 steps" in words
    assert read(bellman.folder / "cycle.h5")["iterations"] < 20


@pytest.mark.parametrize(
    "equation",
    [
        {"objective": "1 + 1.1 * E(value)"},
        {"objective": "1 + E(value)"},
        {"reward": "1 + 0.2 * E(value)", "discount": 0.9},
        {"reward": "q", "discount": 0.5, "define": {"q": "E(1 + 1.05 * q)"}},
    ],
)
def test_values_that_run_away_are_recognised(bellman, equation):
    """Each but the second has a fixed point all the same, of the wrong sign."""
    assert "run away" in failure(bellman, {"states": {"x": {"values": [0]}}} | equation, expect=3)


@pytest.mark.parametrize(("start", "limit"), [(0, 0), (1, 1)])
def test_the_start_picks_one_of_several_solutions(bellman, start, limit):
    model = {"states": {"x": {"values": [0]}}, "choices": {"d": {"values": [0, 1]}}, "discount": 0.5}
    model |= {"reward": "d * (E(d) - 0.5)", "terminal": {"d": start}}
    assert bellman.solve(model, "--method", "vfi")["d"] == [limit]
    assert "one of several" in bellman("solve", write(bellman.folder / "two.json", model)).stdout


@pytest.mark.parametrize("method", ["auto", "vfi"])
def test_steps_that_start_small_and_grow_are_no_divergence(bellman, method):
    """The first step borrows to the limit at the safe price. Those who owe 40 default, and pay 3 for it."""
    model = {
        "shocks": {"y": {"values": [0.75, 1.35], "weights": [0.5, 0.5]}},
        "states": {"a": {"min": -40, "max": 0, "n": 41}},
        "choices": {"d": {"values": [0, 1]}},
        "define": {"q": "E(1 - d) / 1.04", "c": "if(d, 0.9 * y, y + a - q * a')"},
        "feasible": "c > 0 and (d == 0 or a' == 0)",
        "reward": "crra(c, 8) - 3 * d",
        "discount": 0.96,
    }
    result = bellman.solve(model, "--method", method)
    defaulting = (0.9 * result["y"]) ** -7 / -7 - 3 + 0.96 * result["value"][:, -1].mean()
    assert result["value"][:, 0] == pytest.approx(defaulting, abs=1e-7)


# ---- After the last period ----


def test_names_after_the_last_period(bellman):
    names = {"inline": "1 - d", "named": "repay", "own": "worth", "given": "q", "follows": "pay", "further": "1 + E(x)"}
    define = {"repay": "1 - d", "worth": "x + value", "q": "3 * d", "pay": "1 + q"}
    model = once(
        states={"x": {"values": [2]}},
        choices={"d": {"values": [0, 1]}},
        define=define | {name: f"E({x})" for name, x in names.items()} | {"reported": "E(2 - d)"},
        reward=" + ".join(names),
        terminal={"value": "5 * x", "q": "x + 5", "unit": "dollars", "reported": "no expression"},
    )
    result = bellman.solve(model)
    assert [result[name].item() for name in names] == [1, 0, 12, 7, 8, 1]
    assert np.isnan(result["reported"]).all()


@pytest.mark.parametrize("continuous", [{}, {"h": {"min": 0, "max": 1}}])
def test_a_parameter_inside_the_expectation_is_tomorrows(bellman, continuous):
    model = once(horizon=3, parameters={"G": [2, 3, 5]}, states={"x": {"values": [1, 4]}}, choices=continuous)
    model |= {"define": {"own": "G * sqrt(x)", "later": "E(own)"}, "reward": "later - own", "discount": 0}
    model["states"]["x"]["next"] = "x"
    result = bellman.solve(model)
    assert_allclose(result["later"][:, 1], [6, 10, 0])
    assert_allclose(result["value"][:, 1], [2, 4, -10])
    assert "own is 0 after the last period" in str(result["info_warnings"])
    result = bellman.solve(model | {"terminal": {"G": 7}})
    assert_allclose(result["value"][:, 1], [2, 4, 4])
    assert result["info_warnings"] == ""


def test_an_objective_that_stays_at_zero_draws_a_warning(bellman):
    model = household(objective=EPSTEIN_ZIN, horizon=3, initial={"a": 1})
    assert "every value is 0" in str(bellman.solve(model)["info_warnings"])


def test_a_start_that_can_have_no_effect_draws_a_warning(bellman):
    assert "terminal: has no effect" in str(bellman.solve(household(terminal="a"))["info_warnings"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_present_value_keeps_the_bound_whichever_definition_comes_first(bellman, order):
    cycle = list({"wealth": "y + later / 1.1", "later": "E(wealth)"}.items())[::order]
    result = bellman.solve(household(define=household()["define"] | dict(cycle)))
    assert result["error_bound"] < 1e-8
    assert_allclose(
        result["wealth"][:, 0], np.linalg.solve(np.eye(3) - result["y_transition"] / 1.1, result["y"]), 0, 1e-8
    )


def test_a_present_value_without_a_limit_fails(bellman):
    assert "no limit" in failure(bellman, household(define=household()["define"] | {"sum": "y + E(sum)"}), expect=3)


# ---- Objectives ----


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("ages", [{}, {"horizon": 6, "initial": {"a": 1}}])
def test_epstein_zin_nests_expected_utility(bellman, continuous, ages):
    plain = bellman.solve(
        household(continuous, **ages, **({"terminal": "crra(1 + a, gamma) / (1 - beta)"} if ages else {}))
    )
    result = bellman.solve(household(continuous, **ages, objective=EPSTEIN_ZIN, terminal="1 + a"))
    assert (result["error_bound"], result["converged"]) == (np.inf, 1)
    assert_allclose(result["value"], (-2 * 0.07 * plain["value"]) ** -0.5, 0, 1e-7)
    assert_allclose(result["a_next"], plain["a_next"], 0, 1e-5)


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("objective", ["crra(c, gamma) + beta * E(value)", EPSTEIN_ZIN])
def test_an_objective_with_two_assets_settles_where_its_reward_does(bellman, objective):
    grid = {"min": 0, "max": 20, "n": 24, "curvature": 2, "continuous": True}
    assets = {"states": {"a": grid, "b": grid | {"max": 8, "n": 12}}, "aggregates": {"A": "a", "B": "b"}}
    assets["define"] = {"c": "(1 + r) * a + b + y - a' - b' - (a' - a)^2"}
    plain, written = (bellman.solve(household(**assets, **keys)) for keys in ({}, {"objective": objective}))
    assert_allclose(written["c"], plain["c"], rtol=1e-5)


def test_values_that_leave_zero_slowly_are_still_hastened(bellman):
    """Below an elasticity of 1, values of 0 are a fixed point too, and the first steps grow."""
    plain = model_in(DATA / "figures" / "continuous-aiyagari.json")
    plain = {key: item for key, item in plain.items() if key != "equilibrium"}
    model = {key: item for key, item in plain.items() if key not in ("reward", "discount")}
    settings = ["--set", "r=0.04", "--set", "na=100"]
    result = bellman.solve(model | {"objective": EPSTEIN_ZIN.replace("rho", "(1 - gamma)")}, *settings)
    assert result["iterations"] < 30
    assert_allclose(result["c"], bellman.solve(plain, *settings)["c"], 1e-3)


FORMS_OF_EPSTEIN_ZIN = {
    "usual": EPSTEIN_ZIN,
    "unscaled": EPSTEIN_ZIN.replace("(1 - beta) * ", ""),
    "in utils": "c^rho / rho + beta * E((rho * value)^((1 - gamma) / rho))^(rho / (1 - gamma)) / rho",
}


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("rho", [-1, 1 / 3])
@pytest.mark.parametrize("form", FORMS_OF_EPSTEIN_ZIN)
def test_an_objective_needs_no_start_of_the_right_size_or_sign(bellman, form, rho, continuous):
    settings = ["--set", "beta=0.99", "--set", "r=0.008", "--set", f"rho={rho}"]
    model = household(continuous, 30, objective=FORMS_OF_EPSTEIN_ZIN[form])
    model["states"]["a"]["max"] *= 5e4
    dollars = bellman.solve(model | {"define": {"c": "(1 + r) * a + 5e4 * y - a'"}}, *settings)
    units = bellman.solve(household(continuous, 30, objective=EPSTEIN_ZIN), *settings)
    assert_allclose(dollars["c"], 5e4 * units["c"], 1e-3)


@pytest.mark.parametrize(
    "objective",
    [
        "(1 - beta) * log(c) + beta / (1 - 40) * log(E(exp((1 - 40) * value)))",  # the values pass through 0
        EPSTEIN_ZIN.replace("c^rho", "(1e4 * c)^rho"),  # the steps grow for a thousand periods
    ],
)
def test_plain_steps_are_given_time_to_reach_their_level(bellman, objective):
    model, settings = household(n=30, objective=objective), ["--set", "beta=0.99", "--set", "r=0.008"]
    plain = bellman.solve(model, *settings, "--method", "vfi")
    assert_allclose(plain["value"], bellman.solve(model, *settings)["value"], 1e-7, 1e-7)


def test_an_epstein_zin_investor_has_mertons_policy(bellman):
    """Without income the value is linear in wealth, from a grid that starts at 0."""
    model = household(
        objective=EPSTEIN_ZIN, horizon=3, terminal="m", choices={"c": {"min": 0, "max": "m"}, "s": {"min": 0, "max": 1}}
    )
    model["parameters"] = {"beta": 0.9, "gamma": 5, "rho": -1}
    model["shocks"] = {"R": {"values": [0.8, 1.3], "weights": [0.5, 0.5]}}
    model["states"] = {"m": {"min": 0, "max": 10, "n": 201, "next": "(m - c) * (1 + s * (R' - 1))"}}
    del model["define"], model["aggregates"], model["feasible"]
    result = bellman.solve(model)
    assert_allclose(result["s"][:, 50:150], 0.163422, 0, 2e-5)
    worth, certain = 1, np.mean((1 + 0.163422 * np.array([-0.2, 0.3])) ** -4.0) ** -0.25
    for t in (2, 1, 0):
        share = 1 / (1 + np.sqrt(9 / (certain * worth)))
        worth = 1 / (0.1 / share + 0.9 / (certain * worth * (1 - share)))
        assert_allclose(result["c"][t, 50:150], share * result["m"][50:150], 2e-5)
        assert_allclose(result["value"][t, 50:150], worth * result["m"][50:150], 2e-5)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_draw_inside_the_expectation_is_tomorrows(bellman, continuous):
    """Normalising by permanent income: the growth is a factor of the value, or else of the discount."""
    shocks = {"g": {"process": "normal", "n": 3, "sd": 0.1, "exp": True}}
    states = {"m": {"min": 1, "max": 12, "n": 30, "next": "min(1.02 * (m - c) / g' + 1, m.max)"}}
    shared = {"shocks": shocks, "states": states, "aggregates": {"M": "m"}}
    shared |= (
        {"choices": {"c": {"min": 0.1, "max": "m"}}, "define": {}}
        if continuous
        else {"choices": {"k": {"min": 0.2, "max": 1, "n": 17}}, "define": {"c": "k * m"}}
    )
    plain = bellman.solve(household(**shared, discount="beta * g'^(1 - gamma)"), "--search", "exhaustive")
    result = bellman.solve(household(**shared, objective=EPSTEIN_ZIN.replace("value", "(g * value)")))
    assert result["value"].shape == (30,)
    assert_allclose(result["value"], (-2 * 0.07 * plain["value"]) ** -0.5, 0, 2e-5 if continuous else 1e-7)


@pytest.mark.parametrize(
    ("objective", "concave"),
    [
        (EPSTEIN_ZIN, True),
        ("(0.1 * c^0.4 + 0.9 * (E(value^(-4))^(-1 / 4))^0.4)^2.5", True),
        ("c^0.1 * E(value^(-4))^(-0.9 / 4)", True),
        ("log(c) - 0.9 * log(E(exp(-value)))", True),
        ("(0.1 / c + 0.9 * (0.95 * E(value^(-4)) + 0.05 * E((1 + a)^(-4)))^0.25)^(-1)", True),
        ("(0.1 / c + 0.9 * E(value^3)^(-1 / 3))^(-1)", False),
        ("(0.1 * c^2 + 0.9 * E(value^(-4))^(-0.5))^0.5", False),
    ],
)
def test_an_aggregator_is_proved_to_have_one_peak_only_if_it_has(bellman, objective, concave):
    model = household(True, objective=objective, horizon=4, terminal="1 + 0.1 * a", initial={"a": 1})
    result = bellman.solve(model)
    assert str(result["info_search"]).startswith("concave") == concave
    model["states"]["a"] |= {"continuous": False, "n": 591}
    gain = result["value"] - bellman.solve(model)["value"][..., ::10]
    assert -1e-4 < gain.min() <= gain.max() < (2e-3 if concave else 0.1)


@pytest.mark.parametrize("size", [1e-8, 1e8])
def test_a_certainty_equivalent_never_collapses(bellman, size):
    model = once(shocks={"z": {"values": [1, 2], "weights": [0.5, 0.5]}}, terminal=f"{size} * z")
    del model["discount"]
    assert "flows double precision" in failure(bellman, model | {"objective": "E(value^(-49))^(-1 / 49)"})
    result = bellman.solve(model | {"objective": f"{size} * E((value / {size})^(-49))^(-1 / 49)"})
    assert_allclose(result["value"], 1.014246 * size, 1e-6)
    reported = model | {"reward": 0, "discount": 1, "define": {"certain": "E(value^(-49))^(-1 / 49)"}}
    assert "flows double precision" in str(bellman.solve(reported)["info_warnings"])


@pytest.mark.parametrize("continuous", [False, True])
def test_an_objective_keeps_clear_of_doom(bellman, continuous):
    states = {"a": {"min": -30, "max": 20, "n": 51, "continuous": continuous}}
    plain = bellman.solve(household(states=states))
    result = bellman.solve(household(states=states, objective=EPSTEIN_ZIN))
    assert np.isinf(plain["value"]).any()
    assert (np.isinf(result["value"]) == np.isinf(plain["value"])).all()
    assert_allclose(result["c"][:, 25:], plain["c"][:, 25:], 0, 1e-3)


def test_a_continuous_choice_sees_the_slope_of_its_price(bellman):
    """The price is that of a formula, but only through tomorrow's choice."""
    choices = {"h": {"min": 0, "max": 30}}
    reward = "crra(c, gamma) - (h - a)^2"
    direct = bellman.solve(
        household(True, 150, choices=choices, reward=reward, define={"c": "a + y - (0.95 + 0.002 * a') * a'"})
    )
    result = bellman.solve(
        household(True, 150, choices=choices, reward=reward, define={"q": "0.95 + 0.002 * E(h)", "c": "a + y - q * a'"})
    )
    assert_allclose(result["a_next"], direct["a_next"], 0, 1e-5)
    assert_allclose(result["q"], 0.95 + 0.002 * result["a_next"], 0, 1e-8)


def test_a_price_that_jumps_under_a_continuous_choice_draws_a_warning(bellman):
    model = model_in(MODELS / "arellano.json") | {"horizon": 5, "initial": {"b": 0, "out": 0}}
    model["states"]["b"]["continuous"] = True
    model["feasible"] = "c > 0 and default >= out and (default == 0 or b' >= 0) and (default == 0 or b' <= 0)"
    assert "jumps with tomorrow's choice" in str(
        bellman.solve(model, "--set", "nb=21", "--set", "ny=5")["info_warnings"]
    )


def test_a_fault_in_the_objective_is_named(bellman):
    assert "objective: is NaN at a feasible choice" in failure(
        bellman, household(objective="log(c - 0.3) + E(value) / 2")
    )


# ---- Taste shocks ----


def test_a_logit_neither_overflows_nor_counts_what_is_infeasible(bellman):
    result = bellman.solve(once(choices={"d": {"values": [0, 1, 2], "taste": 1}}, feasible="d < 2", reward="-1000 - d"))
    assert result["value"].item() == pytest.approx(-999.686738, abs=1e-6)
    assert_allclose(result["d_probability"].ravel(), [0.731059, 0.268941, 0], 0, 1e-6)
    assert (result["d_index"].item(), result["d"].item()) == (0, pytest.approx(0.268941, abs=1e-6))
    assert result["error_bound"] < 1e-10


def test_the_larger_scale_is_the_outer_nest(bellman):
    choices = {
        "inner": {"values": [0, 1, 2], "taste": 0.5},
        "outer": {"values": [0, 1], "taste": 2},
        "plain": {"values": [0, 1]},
    }
    result = bellman.solve(once(choices=choices, reward="inner * (outer - 0.4) + plain * (inner - 1.5)"))
    worth = np.array([[i * (o - 0.4) + max(i - 1.5, 0) for i in range(3)] for o in range(2)])
    nests = 0.5 * np.log(np.exp(worth / 0.5).sum(axis=1))
    assert result["value"].item() == pytest.approx(2 * np.log(np.exp(nests / 2).sum()), abs=1e-14)
    assert_allclose(result["outer_probability"].ravel(), np.exp(nests / 2) / np.exp(nests / 2).sum(), 1e-14)
    assert result["plain"].item() == pytest.approx(result["inner_probability"].ravel()[2], abs=1e-14)


@pytest.mark.parametrize("continuous", [False, True])
def test_small_shocks_leave_the_plain_maximum(bellman, continuous):
    ages = {"horizon": 5, "initial": {"a": 1}, "continuous": continuous}
    plain, result = (bellman.solve(worker(scale, **ages)) for scale in (0, 1e-9))
    assert_allclose(result["value"], plain["value"], 0, 1e-8)
    assert "work_probability" not in plain


def test_continuous_saving_with_shocks_is_the_limit_of_fine_grids(bellman):
    fine, result = bellman.solve(worker(n=601)), bellman.solve(worker(n=101, continuous=True))
    assert_allclose(result["value"], fine["value"][:, ::6], 0, 2e-3)
    assert_allclose(result["work"], fine["work"][:, ::6], 0, 2e-3)
    assert result["N"] == pytest.approx(fine["N"], abs=2e-3)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("ages", [{}, {"horizon": 8}])
def test_simulated_agents_draw_their_options(bellman, continuous, ages):
    model = worker(continuous=continuous, survival="0.8 + 0.2 * work", initial={"a": 2}, **ages)
    result = bellman.solve(model | {"moments": {"spread": "sd(c)", "tie": "corr(c, work)", "employed": "mean(work)"}})
    bellman("simulate", "solved.h5", "--agents", "20000", "--periods", "8", "-o", "panel.h5")
    panel = read(bellman.folder / "panel.h5")
    present = np.isfinite(panel["c"])
    c, work = panel["c"][present], panel["work"][present]
    assert set(work) == {0, 1}
    assert_allclose(c, (1.03 * panel["a"] + np.where(panel["work"], panel["y"], 0.4) - panel["a_next"])[present], 1e-12)
    found = (c.std(), np.corrcoef(c, work)[0, 1], work.mean())
    assert_allclose(found, [result["spread"], result["tie"], result["employed"]], 0, 0.015)
    if ages:
        assert_allclose(present.mean(axis=0), result["stat_alive"], 0, 0.015)


def test_an_equilibrium_and_a_sweep_with_shocks(bellman):
    model = worker(n=40) | {"equilibrium": {"r": {"min": 0, "max": 0.07, "zero": "A - 2"}}}
    source = write(bellman.folder / "worker.json", model)
    bellman("sweep", source, "--vary", "scale=0.2,0.4", "--keep", "all", "-o", "sweep.h5")
    sweep = read(bellman.folder / "sweep.h5")
    result = bellman.solve(model, "--set", "scale=0.4")
    assert result["A"] == pytest.approx(2, abs=0.1)
    assert sweep["r"][1] == pytest.approx(result["r"], abs=1e-6)
    assert_allclose(sweep["work_probability"][1].sum(axis=-1), 1)
    assert_allclose(sweep["work_probability"][..., 1], sweep["work"], 0, 1e-14)


def test_slow_gains_are_not_taken_for_rounding(bellman):
    choices = {"h": {"values": [0, 1], "taste": 1}}
    model = {"states": {"x": {"values": [0]}}, "choices": choices, "reward": "0 * h", "discount": 0.9999, "tol": 1e-5}
    result = bellman.solve(model, "--method", "vfi")
    assert abs(result["value"][0] - np.log(2) / (1 - 0.9999)) <= result["error_bound"] <= 1e-5


def test_only_a_contraction_starts_from_a_result(bellman):
    source = write(bellman.folder / "worker.json", worker())
    bellman("solve", source, "-o", "first.h5")
    bellman("solve", source, "--method", "vfi", "--init", "first.h5", "-o", "again.h5")
    first, again = (read(bellman.folder / name) for name in ("first.h5", "again.h5"))
    assert again["iterations"] <= 2
    assert_allclose(again["value"], first["value"], 0, 2e-8)
    finer = bellman.solve(worker(n=90), "--init", "first.h5")
    assert_allclose(finer["value"], bellman.solve(worker(n=90))["value"], 0, 2e-8)
    source = write(bellman.folder / "saver.json", household(objective=EPSTEIN_ZIN))
    assert "is not used" in bellman("solve", source, "--init", "first.h5").stderr


def test_the_threads_change_no_bit(bellman):
    model = model_in(DATA / "cases" / "future-long-debt.json")
    one, three = (bellman.solve(model, "--threads", threads) for threads in (1, 3))
    for name in ("value", "q", "distribution"):
        assert (one[name] == three[name]).all()


def test_a_dataset_gives_way_to_the_users_name(bellman):
    model = worker()
    model["parameters"]["work_probability"] = 7
    result = bellman.solve(model)
    assert (result["work_probability"], result["info_work_probability"].shape) == (7, (3, 60, 2))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"reward": "log(c) + value"}, "E(value) is tomorrow's value"),
        ({"terminal": {"valeu": 1}}, "terminal.valeu: is no name in the model"),
        ({"discount": "0.9 * E(y)"}, "E(...) cannot stand here"),
        ({"states": {"a": {"values": [0, 1], "next": "E(y)"}}}, "E(...) cannot stand here"),
        ({"states": {"a": {"values": [0, 1], "next": "a", "taste": 1}}}, "follows a law of motion"),
        ({"states": {"a": {"min": 0, "max": 1, "n": 5, "continuous": True, "taste": 1}}}, "is continuous"),
        ({"reward": " + ".join(f"E(a + {k})" for k in range(9))}, "the limit is 8"),
        ({"define": {"c": "y"} | {f"v{k}": f"E(v{k})" for k in range(33)}}, "at most 32 cycles"),
        ({"define": {"c": "y + p", "p": "E(y) + c"}}, "depends on itself"),
        ({"reward": "E(c)", "terminal": {"c": "a'"}}, "terminal.c"),
    ],
)
def test_mistakes_are_named(bellman, change, words):
    assert words in failure(bellman, household(**change))
