"""Passing over actions that are shown to lose changes no bit, and hides no fault."""

import random

import pytest
from support import MODELS, check_lot, lots, write

SHOCKS = {"z": {"process": "rouwenhorst", "n": 2, "rho": 0.7, "sigma": 0.2, "exp": True}}
LISTS = {"xs": [-1, 0, 0.3, 1, 2.5], "ys": [0.5, -0.2, 0.4, 0.1, 1], "fees": [0, 0.3, 0.1]}
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / (1.5 + abs({})))", "min({}, {})", "max({}, {})", "-abs({})"),
    *("-({})^2", "sqrt(0.1 + abs({}))", "log(1 + ({})^2)", "exp(-abs({}))", "(2 + abs({}))^-0.7", "normcdf({})"),
    *("floor(3 * {}) / 9", "mod({}, 0.7)", "interp({}, xs, ys)", "if({} > {}, {}, 0.2)", "0.1 * ({} != {})"),
    *(
        "({} <= 1 and not {} > 0.4)",
        "({} == 0 or {} >= 1)",
        "crra(0.2 + abs({}), 3)",
        "({} + 1e6 - 1e6)",
        "({})^3 / 50",
    ),
]


def expression(draw, leaves, depth):
    if not depth:
        return draw.choice(leaves)
    form = draw.choice(FORMS)
    return form.format(*(f"({expression(draw, leaves, draw.randrange(depth))})" for _ in range(form.count("{}"))))


def drawn_model(seed):
    """A concave core, so that much can be passed over, with terms of every kind on top."""
    draw = random.Random(seed)
    two, hours = draw.random() < 0.3, draw.random() < 0.4
    states = {"x": {"min": 0, "max": 3, "n": draw.choice([200, 333]), "curvature": draw.choice([1, 2])}}
    leaves, core = ["x", "x'", "x' - x", "x' - x", "z * x", "z * x'", "0.7"], "z * sqrt(x) + 0.9 * x - x'"
    if two:
        states = {"y": {"min": -1, "max": 1, "n": draw.choice([2, 5])}, "x": states["x"] | {"n": 200}}
        states = dict(reversed(states.items())) if draw.random() < 0.5 else states
        leaves, core = [*leaves, "y", "y'", "y' - y"], f"{core} + 1.02 * y - y'"
    leaves += ["h", "fees[h]", "h * x'"] if hours else []
    utility = draw.choice(["c", "log(c)", "crra(c, 2)", "crra(c, 0.7)", "sqrt(c)"])
    return {
        "parameters": LISTS,
        "shocks": SHOCKS,
        "states": states,
        "choices": {"h": {"values": [0, 1, 2]}} if hours else {},
        "define": {"c": f"{core} + {draw.choice([0, 0.5])} + {draw.choice([0, 0.1])} * {expression(draw, leaves, 2)}"},
        "feasible": "c > 0",
        "reward": f"{utility} + {draw.choice([0.01, 0.1, 1])} * {expression(draw, leaves, 3)}",
        "discount": 0.9,
        "horizon": 3,
        "terminal": draw.choice(["0", "2 * x", "log(x)"]) + " + 0.1 * interp(x, xs, ys)",
    }


def check_model(bellman, seed, where=("--backend", "cpu", "--threads", 1), points=None):
    options = (*where, "--precision", "single" if seed % 7 == 0 else "double")
    model = drawn_model(seed)
    model["states"]["x"]["n"] = points or model["states"]["x"]["n"]
    ours = bellman.solve(model, *options)
    if ours["info_search"] != "exhaustive":
        return False
    exhaustive = bellman.solve(model, *options, "--search", "exhaustive")
    for name in ("value", *(name for name in ours if name.endswith("_index"))):
        assert (ours[name] == exhaustive[name]).all(), name
    return True


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("lot", lots(120))
def test_drawn_models_match_the_search_of_all(bellman, lot):
    check_lot(lot, lambda seed: check_model(bellman, seed), drawn_model)


@pytest.mark.parametrize("lot", lots(30))
def test_on_a_gpu_too(bellman, gpu, lot):
    """It bounds only large searches."""
    check_lot(lot, lambda seed: check_model(bellman, seed, gpu, 10_001), drawn_model)


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("points", [500, 1500])
def test_a_fixed_cost_on_a_ladder_of_grids(bellman, points):
    options = (MODELS / "investment.json", "--backend", "cpu", "--set", f"nk={points}")
    ours, exhaustive = bellman.solve(*options), bellman.solve(*options, "--search", "exhaustive")
    assert abs(ours["value"] - exhaustive["value"]).max() <= ours["error_bound"] + exhaustive["error_bound"]


def test_ties_go_to_the_lowest_choice(bellman, backend):
    reward = "min(floor(4 * x'), 2) - (x' > 0.9 + x)"
    result = bellman.solve(
        {"states": {"x": {"min": 0, "max": 1, "n": 20_001}}, "reward": reward, "discount": 0}, *backend
    )
    assert (result["x_next"] == 0.5).all()


@pytest.mark.parametrize("fault", ["sqrt(abs(x' - 0.9) - 1e-6)", "1e-9 / abs(x' - 0.9)", "0 * log(abs(x' - 0.9))"])
def test_a_fault_among_hopeless_choices_is_found(bellman, backend, tmp_path, fault):
    reward = f"0.01 * (x' != x) - 100 * x' + {fault}"
    model = {"states": {"x": {"min": 0, "max": 1, "n": 20_001}}, "reward": reward, "discount": 0.5, "horizon": 2}
    assert "x' = 0.9" in bellman("solve", write(tmp_path / "model.json", model), *backend, expect=2).stderr


@pytest.mark.parametrize("curvature", [1e-7, 1e-10, 1e-14], ids=["clear", "neighbours tie", "all that are near tie"])
@pytest.mark.parametrize("sign", ["+", "-"], ids=["rising", "falling"])
def test_a_flat_objective_loses_no_more_than_the_bound(bellman, backend, curvature, sign):
    model = {
        "shocks": {"z": {"values": [0, 0.1], "transition": [[0.9, 0.1], [0.2, 0.8]]}},
        "states": {"a": {"min": -1, "max": 1, "n": 1500}},
        "reward": f"1 - {curvature} * (z {sign} 0.8 * a - a')^2",
        "discount": 0.5,
        "tol": 1e-13,
    }
    result = bellman.solve(model, *backend)
    assert result["info_search"] == "proved monotone"
    every = bellman.solve(model, "--search", "exhaustive", *backend)
    assert abs(result["value"] - every["value"]).max() <= result["error_bound"] + every["error_bound"]


@pytest.mark.parametrize("slope", [0, 1, 3, -2])
def test_the_lower_of_two_neighbours_wins_a_tie(bellman, backend, slope):
    best = f"300 + {slope} * (a - 300)"
    model = {"states": {"a": {"min": 0, "max": 600, "n": 601}}, "reward": f"-(a' - ({best}) - 0.5)^2", "discount": 0}
    result = bellman.solve(model, *backend)
    assert result["info_search"] == "proved monotone"
    assert (result["a_next"] == (300 + slope * (result["a"] - 300)).clip(0, 600)).all()
