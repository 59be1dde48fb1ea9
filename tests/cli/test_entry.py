"""Entry, exit and where agents start, in distributions and in panels."""

import numpy as np
import pytest
import scipy.sparse as sparse
from moving import long_run_average, split
from support import DATA, MODELS, model_in, read
from test_economics import refusal

TYPES = {"values": [0, 1], "transition": [[1, 0], [0, 1]]}


def ageing(**keys):
    states = {"age": {"min": 0, "max": 49, "n": 50, "next": "min(age + 1, 49)"}}
    return {"states": states, "reward": 1, "discount": 0.5, "initial": {"age": 0}, "aggregates": {"Age": "age"}} | keys


def test_entrants_replace_those_who_leave(bellman, backend):
    result = bellman.solve(ageing(survival="if(age < 49, 0.9, 0)", moments={"first": "entrants(age + 7)"}), *backend)
    assert result["distribution"] == pytest.approx(0.9 ** np.arange(50) * 0.1 / (1 - 0.9**50), abs=1e-12)
    assert result["first"] == 7
    assert result["value"] == pytest.approx(2, abs=1e-8)  # survival does not discount


def test_ages_are_pooled_by_who_is_left(bellman, backend):
    spec = ageing(horizon=5, survival="if(t < 2, 0.5, 0)", population="t + 1", moments={"mean_age": "Age"})
    result = bellman.solve(spec, *backend)
    assert result["stat_alive"].tolist() == [1, 0.5, 0.25, 0, 0]
    np.testing.assert_array_equal(result["Age"], [0, 1, 2, np.nan, np.nan])
    assert result["mean_age"] == pytest.approx((1 + 2 * 0.75) / 2.75)


def test_those_who_never_leave_take_over(bellman, backend):
    """Of the entrants who stay, one in four is of kind 0."""
    kinds = {"values": [0, 1, 2], "transition": np.eye(3).tolist()}
    spec = ageing(shocks={"kind": kinds}, survival="if(kind == 2, 0.3, if(age == 0 and kind == 0, 0.5, 1))")
    result = bellman.solve(spec | {"initial": {"age": 0, "kind": [0.2, 0.3, 0.5]}}, *backend)
    assert result["distribution"][:, -1] == pytest.approx([0.25, 0.75, 0], abs=1e-12)
    assert str(result["info_warnings"]) == ""


def test_types_take_their_shares_and_their_mean_from_initial(bellman, backend):
    spec = ageing(shocks={"kind": TYPES}, parameters={"share": "kind.mean"}, initial={"kind": [0.9, 0.1]})
    result = bellman.solve(spec, *backend)
    assert result["distribution"].sum(axis=1) == pytest.approx([0.9, 0.1])
    assert (result["share"], str(result["info_warnings"])) == (pytest.approx(0.1), "")
    unsaid = bellman.solve(spec | {"initial": {"age": 0}}, *backend)
    assert "shock kind has several long runs" in str(unsaid["info_warnings"])


@pytest.mark.parametrize("survival", ["1", "0.999", "if(x > 0.99, 0.5, 1)", "if(x < 0.3 or x > 0.7, 1, 0.99)"])
@pytest.mark.parametrize("pull", [0.002, -0.002])
def test_a_large_wide_chain_agrees_with_a_direct_solve(bellman, backend, survival, pull):
    """Too wide a band to eliminate. With a negative pull and no exits at the ends, each end is a closed class."""
    n, steps = 5000, [-0.0513, 0.0001, 0.0507]
    law = f"if({pull} < 0 and (x == 0 or x == 1), x, min(max(x + {pull} * (0.5 - x) + step', 0), 1))"
    spec = {
        "states": {"x": {"min": 0, "max": 1, "n": n, "next": law}},
        "reward": 0,
        "discount": 0,
        "survival": survival,
    }
    spec |= {"shocks": {"step": {"values": steps, "weights": [0.3, 0.4, 0.3]}}, "initial": {"x": 0.45}}
    result = bellman.solve(spec, "--distribution", *backend)
    x, matrix, start = result["x"], sparse.csr_matrix((n, n)), np.zeros(n)
    for step, weight in zip(steps, [0.3, 0.4, 0.3], strict=True):
        landing = np.where((pull < 0) & ((x == 0) | (x == 1)), x, x + pull * (0.5 - x) + step)
        for point, share in split(landing, x):
            matrix += sparse.csr_matrix((weight * share * result["stat_survival"], (np.arange(n), point)), (n, n))
    for point, share in split(0.45, x):
        start[point] = share
    leavers = sparse.csr_matrix((1 - result["stat_survival"])[:, None]) @ sparse.csr_matrix(start)
    assert np.abs(result["distribution"] - long_run_average((matrix + leavers).tocsr(), start)).sum() < 1e-8


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"survival": "1.5"}, "survival: must be a real number of at least 0 and at most 1"),
        ({"survival": "age / 10"}, "survival: must be a chance from 0 to 1, but is 1.1 under the policy"),
        ({"survival": "p[age]", "parameters": {"p": [1, 1]}}, "survival: p[2] is not in the list"),
        ({"survival": 0.5, "initial": {}}, "initial.age: required"),
        ({"initial": {"age": "60 * kind"}}, "initial.age: must lie on the grid, from 0 to 49, but is 60 at kind = 1"),
        ({"initial": {"age": "age"}}, "may use only shocks and parameters"),
        ({"initial": {"kind": [1]}}, "initial.kind: has 1 weights, but needs 2"),
        ({"initial": {"kind": [0.5, 0.6]}}, "initial.kind: must sum to 1"),
        ({"initial": {"kind": 1}}, "a weight for each of the shock's nodes"),
        ({"feasible": "age > 0"}, "some agents would start in a state of value -inf"),
    ],
)
def test_a_mistake_is_explained(bellman, keys, words):
    assert words in refusal(bellman, ageing(shocks={"kind": TYPES}, **keys))


@pytest.mark.parametrize("case", sorted(path.stem for path in (DATA / "cases").glob("motion-*.json")))
def test_a_large_panel_agrees_with_the_distribution(bellman, case):
    agents, result = 100_000, bellman.solve(DATA / "cases" / f"{case}.json")
    periods = len(result.get("t", range(6)))
    bellman("simulate", "solved.h5", "--agents", agents, "--periods", periods, "-o", "panel.h5")
    panel, mass = read(bellman.folder / "panel.h5"), result["distribution"]
    mass = mass[-1] * result.get("stat_alive", [1])[-1] if "t" in result else mass
    spec = model_in(DATA / "cases" / f"{case}.json")
    axes = [name for name in (*spec.get("shocks", ()), *spec["states"]) if name in result]
    present = ~np.isnan(panel[axes[0]][:, -1])
    counts = np.zeros(mass.shape)
    np.add.at(counts, tuple(np.searchsorted(result[name], panel[name][present, -1]) for name in axes), 1)
    assert (np.abs(counts - agents * mass) <= 5 * np.sqrt(agents * mass) + 3 * (mass > 0)).all()


def test_a_panel_marks_entrants_and_needs_no_distribution(bellman):
    spec = ageing(survival=0.75)
    del spec["aggregates"]
    bellman.solve(spec)
    assert bellman("simulate", "solved.h5", "--agents", 20000, "--periods", 5, "-o", "panel.h5").stderr == ""
    panel = read(bellman.folder / "panel.h5")
    entered = panel["stat_entered"][:, 1:] == 1
    assert np.array_equal(panel["age"][:, 1:], np.where(entered, 0, panel["age"][:, :-1] + 1))
    assert entered.mean() == pytest.approx(0.25, abs=0.01)


def test_a_panel_s_moments_are_those_of_who_is_left(bellman):
    bellman.solve(ageing(horizon=4, survival="t < 1"))
    printed = bellman("simulate", "solved.h5", "--agents", 3000, "--periods", 4).stdout
    assert next(line for line in printed.splitlines() if line.split()[:1] == ["age"]).split()[1:3] == ["0.5", "0.5"]


@pytest.mark.sanitized_cases(0)
@pytest.mark.parametrize("top", [3, 30])
def test_free_entry_holds_beside_a_target_that_moves_in_steps(bellman, top):
    unknowns = {
        "p": {"min": 0.5, "max": top, "zero": "entrant_value - entry"},
        "fixed": {"min": 0, "max": top, "zero": "Closures - 0.2"},
    }
    result = bellman.solve(model_in(MODELS / "hopenhayn.json") | {"equilibrium": unknowns}, "--set", "nn=60")
    assert abs(result["p_residual"]) < 1e-3
    assert abs(result["fixed_residual"]) < 0.03
