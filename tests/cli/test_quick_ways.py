"""Stages and endogenous grids against the general search, and against a solver of the tests' own."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saving import UTILITIES, draw_consumer, draw_shock, first_consumption
from support import MODELS, model_in, write

GENERAL = ("--search", "exhaustive")


def plan(bellman, model, *options):
    lines = bellman("check", write(bellman.folder / "plan.json", model), *options).stdout.splitlines()
    return "\n".join(line for line in lines if line.startswith(("stages", "search")))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.sanitized_cases(2)
def test_both_ways_approach_the_answer_as_the_square_of_the_step(bellman, backend, seed):
    model, utility = draw_consumer(seed)
    assert "each on a grid of its own" in plan(bellman, model)
    gaps = []
    for n in (51, 801):
        quick, general = (bellman.solve(model, *backend, "--set", f"n={n}", *way) for way in ((), GENERAL))
        inner = quick["m"] < 10  # from which no draws lead to the top
        truth = first_consumption(model, utility, quick["m"][inner])
        ours = [result["c"][0][inner] for result in (quick, general)]
        gaps.append([np.abs(a - b).mean() for a, b in ((ours[0], ours[1]), (ours[0], truth), (ours[1], truth))])
    assert max(gaps[0]) < 3e-3
    assert (np.array(gaps[1]) <= 4 * np.array(gaps[0]) / 16**2 + 1e-6).all(), gaps


def draw_worker(seed):
    """Work at a cost makes the value kinked, with more kinks at each earlier age."""
    rng = np.random.default_rng(seed)
    utility = list(UTILITIES.values())[seed % 4][0]
    model = {
        "horizon": int(rng.integers(3, 10)),
        "states": {
            "worked": {"values": [0, 1]},
            "a": {"min": 0, "max": 12, "n": 300, "curvature": rng.uniform(1, 2), "continuous": True},
        },
        "define": {"c": f"1.02 * a + 0.3 + {rng.uniform(0.5, 1.5)} * worked - a'"},
        "feasible": "c > 0",
        "reward": f"{utility} - {rng.uniform(0.1, 0.6)} * worked'",
        "discount": rng.uniform(0.85, 0.98),
    }
    if seed % 3 == 1:
        del model["horizon"]
    if seed % 3 == 2:
        model["shocks"] = {"luck": draw_shock(rng, 0.9, 1.1)}
        model["states"]["a"] = {"min": 0, "max": 12, "n": 600, "next": "min(luck', 1.1) * saved"}
        model["choices"] = {"saved": {"min": 0, "max": 10}}
        model["define"]["c"] = model["define"]["c"].replace("a'", "saved")
    return model


@pytest.mark.parametrize("seed", [*range(12), 18, 39])  # the last two have a peak in the cell of a kink
@pytest.mark.sanitized_cases(3)
def test_the_envelope_finds_the_peaks_that_a_scan_does(bellman, backend, seed):
    model = draw_worker(seed)
    quick, general = (bellman.solve(model, *backend, *way) for way in ((), GENERAL))
    assert "endogenous grids" in str(quick["info_search"])
    assert "scan" in str(general["info_search"])
    within = 2e-4 if "shocks" in model else 1e-6  # a stage interpolates once more
    assert_allclose(quick["value"], general["value"], 0, within)
    assert (np.abs(quick["c"] - general["c"]) > 100 * within).mean() < 0.01


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5])
@pytest.mark.sanitized_cases(1)
@pytest.mark.usefixtures("on_each_backend")
def test_a_bequest_keeps_the_envelope(bellman, seed):
    model = draw_worker(seed)
    model["reward"] += " + 0.3 * log(saved + 1)" if "shocks" in model else f" + 0.3 * crra(a' + {seed}, 1.5)"
    quick, general = (bellman.solve(model, *way) for way in ((), GENERAL))
    assert "endogenous grids" in str(quick["info_search"])
    model["states"]["a"]["n"] = 4 * model["states"]["a"]["n"] - 3
    grids_error = np.abs(bellman.solve(model)["value"][..., ::4] - general["value"]).max()
    assert_allclose(quick["value"], general["value"], 0, 2e-4 if "shocks" in model else grids_error)


LAWS = [
    "R * (m - c) * luck' + pay'",
    "pay' + luck' * (R * m - R * c)",
    "R * luck' * m + pay' - R * luck' * c",
    "-(c - m) * R * luck' + pay'",
    "(m + pay' / (R * luck') - c) * (R * luck')",
]


def consumer(law):
    return {
        "parameters": {"R": 1.02},
        "shocks": {
            "luck": {"values": [0.9, 1.1], "weights": [0.5, 0.5]},
            "pay": {"values": [0.5, 1, 1.5], "weights": [0.2, 0.6, 0.2]},
        },
        "states": {"m": {"min": 0.4, "max": 60, "n": 150, "curvature": 3, "next": law}},
        "choices": {"c": {"min": 0, "max": "m"}},
        "reward": "crra(c, 2)",
        "discount": 0.93,
    }


@pytest.mark.parametrize("law", LAWS)
def test_a_spelling_changes_neither_the_way_nor_the_answer(bellman, law):
    model = consumer(law)
    assert "each on a grid of its own" in plan(bellman, model)
    assert "no endogenous grids" not in plan(bellman, model)
    got, want = bellman.solve(model), bellman.solve(consumer(LAWS[0]), *GENERAL)
    assert_allclose(got["c"][:100], want["c"][:100], 2e-3)
    assert np.abs(got["c"][:100] / want["c"][:100] - 1).mean() < 5e-5


def retiree(**keys):
    """Transfers keep cash above a floor, so the value is not concave. The rich would save past the grid's top."""
    return {
        "horizon": 6,
        "shocks": {"bill": {"values": [0, 1.5], "transition": [[0.8, 0.2], [0.4, 0.6]]}},
        "reward": "crra(c, 3) + 30 * crra(2 + x - c, 3)",
        "discount": 0.95,
    } | keys


CASH = "max(0.2, 1.1 * a + 1 - bill)"
ASSETS = {"min": 0, "max": 10, "n": 80, "curvature": 2}
BEQUESTS = {
    "saving chosen": retiree(
        states={"a": ASSETS | {"continuous": True}}, define={"x": CASH, "c": "x - a'"}, feasible="c > 0"
    ),
    "consumption chosen": retiree(
        states={"a": ASSETS | {"next": "x - c"}}, define={"x": CASH}, choices={"c": {"min": 0, "max": "x"}}
    ),
    "left before interest": retiree(
        states={"a": ASSETS | {"next": "1.3 * (x - c) + 0.5"}},
        define={"x": CASH},
        choices={"c": {"min": 0, "max": "x"}},
    ),
}


@pytest.mark.parametrize("name", BEQUESTS)
def test_a_bequest_of_what_is_left_keeps_the_envelope(bellman, backend, name):
    quick, general = (bellman.solve(BEQUESTS[name], *backend, *way) for way in ((), GENERAL))
    assert "endogenous grids" in str(quick["info_search"])
    assert_allclose(quick["value"][-4:], general["value"][-4:], 1e-7)
    assert (np.abs(quick["value"] / general["value"] - 1) > 1e-7).mean() < 0.02  # earlier, a scan misses a narrow peak


def test_saving_may_be_chosen_in_place_of_consumption(bellman):
    model = consumer("R * saved * luck' + pay'")
    model.update(choices={"saved": {"min": 0, "max": 60}}, define={"c": "m - saved"})
    assert plan(bellman, model).replace("saved", "c") == plan(bellman, consumer(LAWS[0]))
    assert_allclose(bellman.solve(model)["c"], bellman.solve(consumer(LAWS[0]))["c"], 1e-6)


def test_debt_may_be_the_state(bellman):
    model = consumer("R * (m + c) * luck' - pay'")
    model["states"]["m"] = {"n": 150, "point": "-0.4 - 59.6 * (1 - u)^3", "next": model["states"]["m"]["next"]}
    model["choices"]["c"]["max"] = "-m"
    assert_allclose(bellman.solve(model)["c"][::-1], bellman.solve(consumer(LAWS[0]))["c"], 1e-6)


@pytest.mark.sanitized_cases(0)
def test_stages_carry_other_states_and_choices_along(bellman, backend):
    model = consumer("R * (m - c + 0.2 * hours - 0.1 * (home' != home)) * (1 + s * (luck' - 0.98)) + pay' * skill * z'")
    model["shocks"]["z"] = {"values": [0.9, 1.1], "transition": [[0.8, 0.2], [0.3, 0.7]]}
    model["states"] = {
        "home": {"values": [0, 1]},
        "m": model["states"]["m"] | {"min": 0.1, "n": 80},
        "skill": {"values": [0.9, 1, 1.2], "next": "0.5 * skill + 0.45 + 0.1 * home'"},
    }
    model["choices"] |= {"hours": {"values": [0, 1]}, "s": {"min": 0, "max": 1}}
    model.update(horizon=2, terminal="2 * log(m) + skill", reward="crra(c, 2) - 0.02 * hours - 0.01 * home'")
    assert "s, luck'" in plan(bellman, model)
    quick, general = (bellman.solve(model, *backend, *way) for way in ((), GENERAL))
    assert_allclose(quick["value"], general["value"], 1e-4)
    saves = (general["c"] < 0.9 * general["m"][:, None]) & (general["m"][:, None] < 20)
    for name in ("c", "s"):
        assert np.abs(quick[name] - general[name])[saves].mean() < 1e-3


def test_a_natural_limit_is_left_to_the_general_search(bellman, backend):
    model = consumer(LAWS[0])
    model["states"]["m"].update(min=-3, curvature=2)
    model["choices"]["c"]["max"] = "if(t < 3, m + 2, m)"
    model["horizon"] = 4
    quick, general = (bellman.solve(model, *backend, *way) for way in ((), GENERAL))
    assert np.isinf(general["value"][0, 0])
    assert_allclose(quick["c"], general["c"], 1e-9)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"reward": "crra(c, 2) + 0.01 * c * luck'"}, "the reward depends on tomorrow's shocks"),
        ({"reward": "crra(c, 2) - 0.1 * (c > 1)"}, "the model writes a kink"),
        ({"reward": "crra(c, 2) + 0.001 * c^2"}, "not shown to be concave"),
        ({"discount": "0.9 + 0.001 * c * luck'"}, "through one linear amount"),
    ],
)
def test_check_says_what_is_in_the_way(bellman, change, words):
    assert words in plan(bellman, copy.deepcopy(consumer(LAWS[0])) | change)


@pytest.mark.parametrize("law", ["min({}, m.max)", "max(m.min, min(m.max, {}))", "min({}, {max})"])
def test_a_law_written_within_its_grid_keeps_the_stages(bellman, law):
    free, _ = draw_consumer(0)
    state = free["states"]["m"]
    held = free | {"states": {"m": state | {"next": law.format(state["next"], max=state["max"])}}}
    assert "each on a grid of its own" in plan(bellman, held)
    assert_allclose(bellman.solve(held)["c"], bellman.solve(free)["c"], 1e-9)


def test_check_names_the_stages(bellman):
    model = model_in(MODELS / "portfolio.json")
    assert "c; then share, stocks'; then luck'" in plan(bellman, model)
    assert "in one, since the search is to be exhaustive" in plan(bellman, model, *GENERAL)


WEIGHED = {
    "by a factor": "keen * ({u} + {b})",
    "by a divisor": "({u} + {b}) / (1 + keen)",
    "by a branch": "if(keen, {u} + {b}, 0.5 * {u})",
    "where consumption is worthless": "if(keen, {u}, {b} - 0.1 * a')",
}


@pytest.mark.parametrize("name", WEIGHED)
@pytest.mark.sanitized_cases(1)
@pytest.mark.usefixtures("on_each_backend")
def test_a_bequest_that_a_shock_weighs_keeps_the_envelope(bellman, name):
    model = draw_worker(0) | {"shocks": {"keen": {"values": [0, 1], "transition": [[0.6, 0.4], [0.2, 0.8]]}}}
    model["reward"] = WEIGHED[name].format(u="log(c)", b="0.3 * log(a' + 1)") + " - 0.4 * worked'"
    model["states"]["a"]["n"] = 120
    quick, general = (bellman.solve(model, *way) for way in ((), GENERAL))
    assert "endogenous grids" in str(quick["info_search"])
    model["states"]["a"]["n"] = 4 * 119 + 1
    truth = bellman.solve(model, *GENERAL)["value"][..., ::4]
    ours, theirs = (np.abs(result["value"] - truth) for result in (quick, general))
    assert ours.max() < 1.2 * theirs.max() < 1e-3
    assert ours.mean() < 1.2 * theirs.mean()


def worker_with(assets, **keys):
    """The employed pay a tax, which some could not without working."""
    return {
        "shocks": {"e": {"values": [0, 1], "transition": [[0.2, 0.8], [0.1, 0.9]]}},
        "states": {"a": {"min": -1, "max": 20, "n": 60, "curvature": 2} | assets},
        "choices": {"h": {"min": 0, "max": 1}},
        "define": {"cash": "a + e * h + if(e, -0.1, 0.2)", "c": "cash - a' / 1.02"},
        "feasible": "c > 0",
        "reward": "crra(c, 3) + 2 * crra(1 - h, 1.5)",
        "discount": 0.95,
    } | keys


HOURS = {
    "consumption chosen": worker_with(
        {"next": "1.02 * (cash - c)"},
        choices={"h": {"min": 0, "max": 1}, "c": {"min": 0, "max": "cash + 1 / 1.02"}},
        define={"cash": "a + e * h + if(e, -0.1, 0.2)"},
    ),
    "pinned by a constraint": worker_with({"continuous": True}, feasible="c > 0 and (e == 1 or h == 0)"),
    "pinned the other way round": worker_with(
        {"continuous": True}, feasible="(0 == 2 * h or e > 0.5 or a > 99) and c > 0"
    ),
}


@pytest.mark.parametrize("name", HOURS)
@pytest.mark.sanitized_cases(1)
@pytest.mark.usefixtures("on_each_backend")
def test_a_spelling_of_hours_needs_no_scan(bellman, name):
    got, want = bellman.solve(HOURS[name]), bellman.solve(worker_with({"continuous": True}))
    assert str(got["info_search"]) == str(want["info_search"])
    assert "scan" not in str(got["info_search"])
    for dataset in ("value", "c", "h"):
        assert_allclose(got[dataset], want[dataset], 0, 1e-6)


def test_a_budget_that_lets_the_law_pass_the_bottom_is_scanned(bellman):
    model = copy.deepcopy(HOURS["consumption chosen"])
    model["choices"]["c"]["max"] = "cash + 1.01 / 1.02"
    assert "may pass the bottom" in plan(bellman, model)


def test_a_choice_that_needs_a_scan_is_searched_outside_one_that_does_not(bellman):
    model = {
        "horizon": 3,
        "states": {
            "a": {"min": 0, "max": 8, "n": 12, "continuous": True},
            "h": {"min": 0.5, "max": 3, "n": 9, "next": "0.97 * h + 0.25 * (s * h)^0.7"},
        },
        "choices": {"s": {"min": 0, "max": 1}},
        "define": {"c": "1.06 * a + h * (1 - s) - a'"},
        "reward": "crra(c, 2)",
        "discount": 0.94,
    }
    outer, inner = plan(bellman, model).splitlines()
    assert "s: a scan" in outer
    assert "a': Newton's method" in inner


@pytest.mark.usefixtures("on_each_backend")
def test_a_time_cost_of_work_may_be_written_with_the_hours(bellman):
    jumps = worker_with({"continuous": True}, horizon=5, reward="crra(c, 3) + 2 * crra(1 - h - 0.2 * (h > 0), 1.5)")
    chosen = jumps | {
        "choices": {"works": {"values": [0, 1]}, "h": {"min": 0, "max": "works"}},
        "reward": "crra(c, 3) + 2 * crra(1 - h - 0.2 * works, 1.5)",
    }
    assert plan(bellman, jumps).startswith("search    a'")
    assert plan(bellman, jumps | {"feasible": "h == 0 or h >= 0.3"}).startswith("search    h")
    got, want = bellman.solve(jumps), bellman.solve(chosen)
    assert 0.1 < (want["h"][:, 1] > 0).mean() < 0.9
    assert_allclose(got["value"], want["value"], 0, 1e-6)


def test_a_missing_prime_is_named(bellman):
    model = worker_with({"continuous": True})
    assert "prime" not in bellman("check", write(bellman.folder / "right.json", model)).stderr
    model["define"]["c"] = "cash - a / 1.02"
    assert "never hold a'; is a prime missing?" in bellman("check", write(bellman.folder / "wrong.json", model)).stderr
    model["states"]["kind"] = {"values": [0, 1], "next": {"values": [0, 1], "weights": [0.5, 0.5]}}
    assert "is a prime missing?" in bellman("check", write(bellman.folder / "drawn.json", model)).stderr


def test_the_envelope_tries_the_top_of_a_small_jump_between_knots(bellman, backend):
    """With bounded utility, the value jumps where a house first becomes affordable."""
    model = {
        "horizon": 6,
        "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0, "sigma": 0.177, "exp": True}},
        "states": {"a": {"min": 0, "max": 8, "n": 81, "curvature": 2, "continuous": True}, "owns": {"values": [0, 1]}},
        "define": {"c": "1.02 * a + z - a' - 1.991 * (owns' - owns) - 0.1 * (owns' != owns)"},
        "feasible": "c > 0",
        "reward": "-exp(-c) + 0.282 * owns'",
        "discount": 0.919,
    }
    quick, general = (bellman.solve(model, *backend, *way) for way in ((), GENERAL))
    assert "endogenous grids" in str(quick["info_search"])
    assert_allclose(quick["value"], general["value"], 0, 1e-4)
