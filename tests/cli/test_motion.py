"""Laws of motion, tomorrow's shocks and discounts that vary: closed forms, edges and mistakes."""

import json

import numpy as np
import pytest
from support import MODELS, assert_identical, read, write
from test_economics import refusal

COIN = {"values": [0.5, 1.5], "weights": [0.5, 0.5]}


def drifting(law, grid=(0, 1, 2), **keys):
    """Nothing is chosen."""
    return {"states": {"x": {"values": list(grid), "next": law}}, "reward": "x", "discount": 0.5} | keys


@pytest.mark.parametrize(("landing", "expected"), [(1.9, -np.inf), (2, 0), (2 - 1e-12, 0), (2.1, 0.1)])
@pytest.mark.parametrize("discount", [1, 0])
def test_a_lottery_risks_doom_only_where_it_may_land(bellman, backend, landing, expected, discount):
    spec = drifting(f"if(x == 1, {landing!r}, 3)", (1, 2, 3), reward=0, discount=discount, horizon=1)
    value = bellman.solve(spec | {"terminal": "if(x == 1, -inf, x - 2)"}, *backend)["value"][0, 0]
    assert value == pytest.approx(expected * discount if expected > -np.inf else expected, abs=1e-15)


@pytest.mark.parametrize(("landing", "mass", "end"), [(2.5, [0, 0, 1], "top"), (-7, [1, 0, 0], "bottom")])
def test_a_value_past_an_end_is_held_with_a_warning(bellman, backend, landing, mass, end):
    result = bellman.solve(drifting(landing), "--distribution", *backend)
    assert result["distribution"].tolist() == mass
    assert result["x_next"].tolist() == [np.argmax(mass)] * 3
    assert "x_next_index" not in result
    assert f"the next value of x passes the {end} end of its grid" in str(result["info_warnings"])


def test_steps_of_a_tenth_land_on_a_grid_of_tenths(bellman, backend):
    states = {"x": {"min": 0, "max": 1, "n": 11, "next": "min(x + 0.1, 1)"}}
    result = bellman.solve(drifting(0, states=states, horizon=12, initial={"x": 0}), "--distribution", *backend)
    assert np.array_equal(result["distribution"], np.eye(11)[np.minimum(np.arange(12), 10)])
    assert np.array_equal(result["x_next"][0], result["x"][np.minimum(np.arange(1, 12), 10)])
    assert str(result["info_warnings"]) == ""


def test_a_linear_law_has_the_linear_value(bellman, backend):
    """V(x) = (x + beta * E[y] / (1 - beta)) / (1 - beta * rho), which a lottery keeps exactly."""
    states = {"x": {"min": 0, "max": 10, "n": 37, "curvature": 1.6, "next": "0.8 * x + y'"}}
    spec = drifting(0, states=states, shocks={"y": COIN}, discount=0.9, aggregates={"X": "x", "Cross": "E(x * y)"})
    result = bellman.solve(spec, *backend)
    assert np.abs(result["value"] - (result["x"] + 9) / 0.28).max() <= result["error_bound"]
    assert not {"y", "y_transition"} & set(result)
    assert (result["X"], result["Cross"]) == pytest.approx((5, 0.8 * 5 + 1.25), abs=1e-8)


def test_the_next_value_of_a_plain_law_is_that_before_holding(bellman):
    result = bellman.solve(drifting("x + 1", define={"raw": "x'", "noisy": "x * y'"}, shocks={"y": COIN}))
    assert (result["raw"].tolist(), result["x_next"].tolist()) == ([1, 2, 3], [1, 2, 2])
    assert "noisy" not in result


def test_a_share_of_two_returns_matches_the_closed_form(bellman, backend):
    spec = drifting("x", (1,), shocks={"R": {"values": [0.8, 1.3], "weights": [0.5, 0.5]}}, discount=0)
    spec |= {"choices": {"s": {"min": 0, "max": 1, "n": 601}}, "reward": "log(1 + s * (R' - 1))"}
    assert bellman.solve(spec, *backend)["s"] == pytest.approx(5 / 6)


def test_a_law_keeps_the_monotone_search_on_another_state(bellman, backend):
    spec = json.loads((MODELS.parent / "bench" / "law.json").read_text())
    spec["parameters"] |= {"na": 300, "nh": 4}
    quick, plain = bellman.solve(spec, *backend), bellman.solve(spec, "--search", "exhaustive", *backend)
    assert str(quick["info_search"]) == "proved monotone"
    assert np.abs(quick["value"] - plain["value"]).max() <= quick["error_bound"] + plain["error_bound"]
    assert (quick["a_next_index"] != plain["a_next_index"]).mean() < 1e-3
    spec["states"]["h"]["next"] += " + 0.001 * a"
    assert "depends on the state that is chosen" in bellman("check", write(bellman.folder / "m.json", spec)).stdout


def test_a_shock_that_is_integrated_out_takes_no_memory(bellman):
    def memory(n):
        states = {"x": {"min": 0, "max": 10, "n": 1_000_000, "next": "0.8 * x + y'"}}
        spec = drifting(0, states=states, shocks={"y": {"process": "normal", "n": n, "mean": 1, "sd": 0.01}})
        lines = bellman("check", write(bellman.folder / "m.json", spec), "--backend", "cpu").stdout.splitlines()
        return next(line for line in lines if line.startswith("memory"))

    assert memory(2) == memory(200)


def patient_at_times(high):
    chain = {"values": [high, 0.5], "transition": [[0.5, 0.5], [0.5, 0.5]]}
    return {"shocks": {"b": chain}, "states": {"x": {"values": [0]}}, "reward": 1, "discount": "b"}


def test_a_discount_above_one_at_times_gives_an_estimate(bellman, backend):
    """The mean value is 1 / (1 - the mean discount)."""
    result = bellman.solve(patient_at_times(1.3), *backend)
    assert result["error_bound"] == np.inf
    assert np.abs(result["value"][:, 0] - [14, 6]).max() <= result["info_error_estimate"] <= 1e-8
    assert "no bound is proved" in str(result["info_warnings"])


@pytest.mark.sanitized_cases(0)
def test_the_estimate_holds_where_steps_shrink_by_little_more_than_rounding(bellman):
    b = 0.9999
    result = bellman.solve(drifting("mod(x + 1, 4)", range(4), discount=f"if(x == 0, 1, {b})"))
    assert abs(result["value"][0] - (1 + 2 * b + 3 * b**2) / (1 - b**3)) <= result["info_error_estimate"] < 1e-5


@pytest.mark.parametrize("high", [1.5, 1.8])
def test_values_without_a_limit_are_not_converged(bellman, backend, high):
    result = bellman.solve(patient_at_times(high), *backend, expect=3)
    assert result["converged"] == 0
    assert "grow without end" in str(result["info_warnings"])


def test_a_start_cannot_pick_another_solution(bellman):
    """Any V of at least the prize solves V = max(prize, V)."""
    spec = drifting("x", choices={"wait": {"values": [0, 1]}}, reward="prize * (1 - wait)", discount="wait")
    bellman("solve", write(bellman.folder / "rich.json", spec | {"parameters": {"prize": 5}}))
    result = bellman.solve(spec | {"parameters": {"prize": 1}}, "--init", "rich.h5")
    assert result["value"].tolist() == [1, 1, 1]
    assert "is not used" in str(result["info_warnings"])


def test_only_feasible_choices_bear_on_the_proof(bellman, backend):
    spec = drifting("x", choices={"s": {"values": [0, 1]}}, discount="0.5 + s", feasible="s == 0")
    result = bellman.solve(spec, *backend)
    assert np.abs(result["value"] - [0, 2, 4]).max() <= result["error_bound"] <= 1e-8


def draw(*weights):
    return {"values": [0, 2], "weights": list(weights)}


SAVER = {"a": {"min": 0, "max": 1, "n": 40}}
MISTAKES = [
    (drifting(draw(0.5, "0.5 + (x == 1) / 10")), ["states.x.next.weights: must sum to 1, but the sum is 1.1", "x = 1"]),
    (drifting(draw("x", "1 - x")), ["states.x.next.weights: must each be at least 0, but one is -1", "x = 2"]),
    (drifting(draw(1)), ["has 1 entries, but needs 2"]),
    (drifting({"values": [0] * 101, "weights": [0] * 101}), ["the limit is 100"]),
    (drifting({"values": [0]}), ["states.x.next.weights: required"]),
    (drifting("sqrt(x - y')", shocks={"y": COIN}), ["states.x.next: must be a number, but is nan", "y' = 0.5"]),
    (drifting("p[x]", parameters={"p": [0, 1]}), ["states.x.next: p[2] is not in the list", "x = 2"]),
    (drifting("x", discount="p[x / 2]", parameters={"p": [0, 0.5]}), ["discount: p[0.5] is not in the list"]),
    (drifting("x", discount="0.5 - x"), ["discount: must be a finite number of at least 0, but is -0.5", "x = 1"]),
    (drifting("x", feasible="y' > 0", shocks={"y": COIN}), ["feasible", "is tomorrow's shock"]),
    (drifting("x", define={"d": "y'"}, aggregates={"D": "d"}, shocks={"y": COIN}), ["depends on tomorrow's shock y'"]),
    (drifting("x", define={"d": "E(y')"}, shocks={"y": COIN}), ["define.d", "not inside E(...)"]),
    (drifting("y'", reward="x'", shocks={"y": COIN}), ["reward", "is not known today"]),
    (drifting(draw(0.5, 0.5), aggregates={"X": "x'"}), ["it is drawn"]),
    (drifting("x' + 1"), ["states.x.next: depends on itself"]),
    (drifting("value"), ["states.x.next", "cannot depend on the optimal policy"]),
    (drifting("x", choices={"s": {"values": [0], "next": 0}}), ["choices.s.next: unknown key"]),
    (
        drifting(0, states=SAVER | {"x": {"values": [0, 1], "next": "sqrt(0.99 - a')"}}, reward="-(a' - a / 2)^2"),
        ["states.x.next: must be a number", "a' = 1"],
    ),
    (
        drifting("u' + v' + w'", shocks={name: {"process": "normal", "n": 100, "sd": 1} for name in "uvw"}),
        ["2,000,000 outcomes", "the limit is 1,000,000"],
    ),
    (
        drifting("y", horizon=3, shocks={"y": {"values": [0, 1], "weights": ["0.6 * t", "1 - 0.6 * t"]}}),
        ["shocks.y.weights at t = 2", "cannot be negative"],
    ),
]


@pytest.mark.parametrize(("spec", "phrases"), MISTAKES, ids=[phrases[-1] for _, phrases in MISTAKES])
def test_a_mistake_names_the_key_and_the_point(bellman, backend, spec, phrases):
    said = bellman("solve", write(bellman.folder / "model.json", spec), *backend, expect=2).stderr
    assert all(phrase in said for phrase in phrases), said


def test_check_finds_weights_that_do_not_sum_to_one(bellman):
    assert (
        "must sum to 1"
        in bellman("check", write(bellman.folder / "m.json", drifting(draw(0.33, 0.66))), expect=2).stderr
    )


@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ({"parameters": {"p": [1, 2], "q": "if(p[t] > 0, 1, 2)"}, "horizon": 3, "initial": {"x": 0}}, "parameters.q"),
        ({"moments": {"m": "mean(p[x] > 0)"}}, "moments.m"),
        ({"moments": {"m": "mean(x, p[x] > 0)"}}, "moments.m"),
        ({"moments": {"m": "p[mean(x)] > 0"}}, "moments.m"),
        ({"aggregates": {"A": "E(p[x] > 0)"}}, "aggregates.A"),
        ({"define": {"d": "x < 2 and slope(p[x] > 0, x)"}}, "define.d"),
        ({"shocks": {"y": COIN}, "initial": {"x": "p[y] > 0"}}, "initial.x"),
        (
            {
                "parameters": {"p": [1, 2], "k": 0},
                "aggregates": {"X": "x"},
                "equilibrium": {"k": {"min": -1, "max": 1, "zero": "k + (p[X] > 0)"}},
            },
            "equilibrium.k.zero",
        ),
    ],
)
def test_a_comparison_hides_no_bad_index(bellman, keys, place):
    said = refusal(bellman, drifting(2, parameters={"p": [1, 2]}) | keys, "--distribution")
    assert f"{place}: " in said
    assert "list" in said.split(f"{place}: ")[1]


def test_a_statistic_needs_no_index_where_its_condition_fails(bellman):
    spec = drifting(draw(0.5, 0.5), parameters={"p": [7]}, moments={"m": "mean(p[x], x < 1)"})
    assert bellman.solve(spec)["m"] == 7


@pytest.mark.parametrize(
    ("table", "words"),
    [("age\tleft\n0\t100,000\n1\t99,412\n2\t980\n", "row 2, column 2"), ("left\n1\n\n3\n4\n", "row 3, column 1")],
)
def test_a_table_is_not_misread(bellman, table, words):
    (bellman.folder / "life.csv").write_text(table)
    assert words in refusal(bellman, drifting("p[x]", parameters={"p": {"file": "life.csv", "column": "left"}}))


def test_no_output_replaces_a_model_s_table(bellman):
    (bellman.folder / "p.csv").write_text("p\n0\n1\n2\n")
    model = write(
        bellman.folder / "m.json", drifting("p[x]", parameters={"k": 1, "p": {"file": "p.csv", "column": "p"}})
    )
    for command in (("solve", model, "-o", "p.csv"), ("sweep", model, "--vary", "k=1,2", "--csv", "./p.csv")):
        assert "would destroy" in bellman(*command, expect=2).stderr
    assert (bellman.folder / "p.csv").read_text() == "p\n0\n1\n2\n"


def test_what_cannot_happen_may_be_anything(bellman, backend):
    law = {"values": ["sqrt(-1)", "p[s]"], "weights": ["s", "1 - 2 * s"]}
    spec = drifting(law, parameters={"p": [1]}, choices={"s": {"values": [0, 1]}}, feasible="s == 0")
    assert bellman.solve(spec, *backend)["value"] == pytest.approx([1, 2, 3], abs=1e-8)


def test_a_draw_reads_its_lists_from_a_table(bellman):
    (bellman.folder / "odds.csv").write_text("to;chance\n0;0,25\n2;0,75\n")
    law = {key: {"file": "odds.csv", "column": name} for key, name in (("values", "to"), ("weights", "chance"))}
    assert bellman.solve(drifting(law))["x_next"].tolist() == [1.5] * 3
    assert "odds.csv" in refusal(bellman, drifting(law | {"values": {"file": "odds.csv", "column": "from"}}))


SMALL = {"human-capital": ("na=12", "nh=6"), "health": ("na=30",), "search-effort": ("na=40",), "hopenhayn": ("nn=40",)}


def small(name):
    return (MODELS / f"{name}.json", *(word for size in SMALL[name] for word in ("--set", size)))


@pytest.mark.parametrize("name", SMALL)
def test_a_sweep_holds_what_each_solve_gives(bellman, backend, name):
    bellman("sweep", *small(name), "--vary", "beta=0.92:0.94:3", "--keep", "all", "-o", "swept.h5", *backend)
    swept, alone = read(bellman.folder / "swept.h5"), bellman.solve(*small(name), "--set", "beta=0.94", *backend)
    for dataset in ("value", "distribution", *(key for key in alone if key.endswith(("_transition", "alive")))):
        np.testing.assert_allclose(swept[dataset][2], alone[dataset], atol=1e-6, err_msg=dataset)


@pytest.mark.parametrize("name", SMALL)
def test_a_result_is_shown_and_solved_again_on_any_threads(bellman, name):
    first = bellman.solve(*small(name), "--backend", "cpu", "--threads", 1)
    assert "value" in bellman("show", "solved.h5").stdout
    bellman("report", "solved.h5")
    assert "<svg" in (bellman.folder / "solved.html").read_text(encoding="utf-8")
    bellman("solve", "solved.h5", "-o", "again.h5", "--backend", "cpu", "--threads", 3)
    assert_identical(first, read(bellman.folder / "again.h5"))


def test_a_result_without_the_integrated_shock_is_a_start(bellman, backend):
    states = {"x": {"min": 0, "max": 10, "n": 37, "next": "0.8 * x + y'"}}
    spec = drifting(0, states=states, shocks={"y": COIN}, discount=0.99)
    cold = bellman.solve(spec, "--method", "vfi", *backend)
    (bellman.folder / "solved.h5").rename(bellman.folder / "start.h5")
    warm = bellman.solve(spec, "--method", "vfi", "--init", "start.h5", *backend)
    assert warm["iterations"] < cold["iterations"] / 10
    assert np.abs(warm["value"] - cold["value"]).max() <= 2e-8


def test_init_writes_a_model_with_its_table(bellman):
    (bellman.folder / "sub").mkdir()
    bellman("init", "health", "-o", "sub/old-age.json")
    assert bellman.solve("sub/old-age.json", "--set", "na=20")["stat_alive"][0] == 1
    (bellman.folder / "sub" / "health.csv").write_text("mine")
    assert "already exists" in bellman("init", "health", "-o", "sub/other.json").stderr
    assert (bellman.folder / "sub" / "health.csv").read_text() == "mine"
