"""Chains on which an iteration crawls, swings or is misled, against closed forms and plain elimination."""

import numpy as np
import pytest
from drawn import plain_elimination
from pytest import approx
from scipy.special import logsumexp
from support import FAULTS, model_in
from test_distribution import direct_solution, draws, household, steered

ODDS = draws([-1, 1], [0.1, 0.9])


def birth_and_death(up, down):
    """Detailed balance, in logarithms."""
    weight = np.concatenate([[0], np.cumsum(np.log(up[:-1].astype(np.longdouble) / down[1:]))]).astype(float)
    return np.exp(weight - logsumexp(weight))


def chain_of_points(result):
    """With a shock that is drawn afresh, the points of the grid are a chain of their own."""
    index = result["a_next_index"]
    matrix = np.zeros((index.shape[1],) * 2)
    for row, weight in zip(index, result["z_transition"][0], strict=True):
        np.add.at(matrix, (np.arange(len(row)), row), weight)
    return matrix


def by_point(result):
    return result["distribution"].sum(axis=0)


def test_an_unused_type_changes_nothing(bellman, backend):
    result = bellman.solve(FAULTS / "wells.json", *backend)
    assert result["A"] == approx(149.5, abs=1e-9)
    assert result["info_closed_classes"] == 2


@pytest.mark.parametrize("n", [133, 134, 1000, 100_000])
def test_a_lazy_walk_is_even(bellman, backend, n):
    assert bellman.solve(FAULTS / "walk.json", "--set", f"n={n}", *backend)["A"] == approx((n - 1) / 2, rel=1e-10)


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("na", [160, 200, 300, 501, 800])
def test_entrepreneurs_are_not_refused(bellman, backend, na):
    model = model_in(FAULTS / "entrepreneurs.json")
    if na > 160:
        model["equilibrium"] = {"w": model["equilibrium"]["w"]}
    result = bellman.solve(model, "--set", f"na={na}", *backend)
    assert result["info_distribution_residual"] < 1e-10
    assert abs(result["w_residual"]) < 0.02


@pytest.mark.parametrize(("n", "ridge"), [(200, 100), (20_000, 10_000), (20_001, 10_000)])
def test_basins_behind_a_barrier_past_the_range_of_doubles(bellman, backend, n, ridge):
    pull = f"if(a < {n // 4}, 1, if(a < {ridge}, -1, if(a < {n - n // 4}, 1, -1)))"
    result = bellman.solve(steered(f"a + z * {pull}", n, ODDS), *backend)
    rises = result["a_next_index"][1] > np.arange(n)
    exact = birth_and_death(np.where(rises, 0.9, 0.1), np.where(rises, 0.1, 0.9))
    assert 1e-3 < exact[:ridge].sum() < 1 - 1e-3
    assert np.abs(by_point(result) - exact).sum() < 1e-9


@pytest.mark.parametrize("n", [101, 4001])
def test_two_exits_that_are_both_all_but_out_of_reach(bellman, backend, n):
    """The walk is pulled to a point half a step off the middle, so the nearer exit takes nine in ten."""
    model = steered(f"if(a == 0 or a == {n - 1}, a, a + z * if(a <= {n // 2}, 1, -1))", n, ODDS)
    mass = by_point(bellman.solve(model, *backend))
    assert mass[[0, -1]] == approx([0.1, 0.9], abs=2 / n)
    assert mass[[0, -1]].sum() == approx(1, abs=1e-12)


WIDE_STEPS = draws([-170, -61, -1, 0, 2, 59, 173], [0.02, 0.03, 0.1, 0.2, 0.15, 0.2, 0.3])
WIDE_CHAINS = {
    "two basins": steered("a + z * if(a < 700, 1, if(a < 1500, -1, if(a < 2300, 1, -1)))", 3000, WIDE_STEPS),
    "interleaved basins": steered(
        "if(z == 1, a + 1 - 2 * (a - 2 * floor(a / 2)), "
        "if(z == 3, 2 * floor(a / 2), 2 * floor(0.45 * a) + z + a - 2 * floor(a / 2)))",
        3000,
        draws([0, 1, 3, 90, 296], [0.3, 1e-15, 2e-15, 0.4, "0.3 - 3e-15"]),
    ),
    "rebirth": steered("if(z == 0, 1500, a + z)", 3000, draws([-2, 0, 1, 3], [0.4, 1e-4, 0.3, 0.2999])),
    "countdown": steered("if(a > 0, a - 1, z)", 3000, draws(list(range(2000, 3000, 5)), [1 / 200] * 200)),
}


@pytest.mark.parametrize("name", WIDE_CHAINS)
def test_chains_with_long_moves_match_plain_elimination(bellman, backend, name):
    result = bellman.solve(WIDE_CHAINS[name], *backend)
    held = by_point(result) > 0
    matrix = chain_of_points(result)
    assert not matrix[np.ix_(held, ~held)].any()
    assert np.abs(by_point(result)[held] - plain_elimination(matrix[np.ix_(held, held)])).sum() < 1e-9


def seasons(count):
    return {"values": list(range(count)), "transition": np.roll(np.eye(count), 1, axis=1).tolist()}


def household_with(shock, income, n=3000):
    model = household(states={"a": {"min": 0, "max": 40, "n": n, "curvature": 2}})
    model["shocks"]["s"] = shock
    model["define"]["c"] += f" + {income}"
    return model


def joint(result):
    """A result with two shocks, as if they were one."""
    flat = {name: result[name].reshape(-1, len(result["a"])) for name in ("distribution", "a_next_index")}
    return flat | {"z_transition": np.kron(result["z_transition"], result["s_transition"])}


def test_a_household_in_a_cycle_of_seasons(bellman, backend):
    result = joint(bellman.solve(household_with(seasons(5), "0.1 * s", 1500), *backend))
    assert np.abs(result["distribution"] - direct_solution(result)).sum() < 1e-9


@pytest.mark.parametrize("leak", [0, 1e-13])
def test_types_that_are_permanent_or_all_but(bellman, backend, leak):
    """Each type is then distributed as if it were alone."""
    types = {"values": [0, 1], "transition": [[1 - leak, leak], [3 * leak, 1 - 3 * leak]]}
    both = bellman.solve(household_with(types, "0.5 * s", 20_000) | {"tol": 1e-11}, *backend)
    for s, share in enumerate([0.75, 0.25] if leak else [0.5, 0.5]):
        alone = bellman.solve(household_with(draws([s], [1]), "0.5 * s", 20_000) | {"tol": 1e-11}, *backend)
        assert np.array_equal(both["a_next_index"][:, s], alone["a_next_index"][:, 0])
        assert np.abs(both["distribution"][:, s] - share * alone["distribution"][:, 0]).sum() < 2e-9


def test_mass_between_two_wide_basins_drains_to_both(bellman, backend):
    """The model is its own mirror image."""
    n = 40_001
    model = steered(
        f"if(a < 5000, 1000, if(a > {n - 5001}, {n - 1001}, a)) + z", n, draws([-997, -300, 300, 997], [0.25] * 4)
    )
    result = bellman.solve(model, *backend)
    assert result["info_closed_classes"] == 2
    assert np.abs(by_point(result) - by_point(result)[::-1]).sum() < 1e-9


def test_long_moves_round_a_ring_with_two_exits(bellman, backend):
    """The model is its own mirror image."""
    n = 10_000
    moves = draws([-3810, -1, 1, 3810], [0.25] * 4)
    result = bellman.solve(steered(f"if(a == 0 or a == {n - 1}, a, mod(a + z, {n}))", n, moves), *backend)
    assert by_point(result)[[0, -1]] == approx([0.5, 0.5], abs=1e-9)


def test_a_walk_in_two_dimensions(bellman, backend):
    grid = {"min": 0, "max": 59, "n": 60}
    model = {
        "shocks": {"u": draws([-1, 1], [0.49, 0.51]), "v": draws([-1, 0, 1], [0.001, 0.997, 0.002])},
        "states": {"a": grid, "b": grid},
        "reward": "-abs(a + u - a') - abs(b + v - b')",
        "discount": 0,
    }
    mass = bellman.solve(model, "--distribution", *backend)["distribution"].sum(axis=(0, 1))
    exact = np.outer(*(birth_and_death(np.full(60, up), np.full(60, down)) for up, down in [(0.51, 0.49), (2, 1)]))
    assert np.abs(mass - exact).sum() < 1e-9


def plane(bellman, backend, shock, to_a, to_b):
    """A chain on 64 x 64 points, as if they were one grid. Its band is too wide for elimination to come first."""
    grid = {"min": 0, "max": 63, "n": 64}
    model = {"shocks": {"z": shock}, "states": {"a": grid, "b": grid}, "discount": 0}
    result = bellman.solve(model | {"reward": f"-abs({to_a} - a') - abs({to_b} - b')"}, "--distribution", *backend)
    assert result["info_closed_classes"] == 1
    return {
        "distribution": result["distribution"].reshape(-1, 64 * 64),
        "a_next_index": (64 * result["a_next_index"] + result["b_next_index"]).reshape(-1, 64 * 64),
        "z_transition": result["z_transition"],
    }


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize(
    "moves",
    [
        ("floor(0.9 * a + 3.3 * z)", "floor(0.7 * b + 0.3 * a + 0.5 * z)"),
        ("mod(a + 7 + z, 64)", "mod(b + floor(a / 9) + z, 64)"),
    ],
)
def test_wide_chains_in_two_dimensions(bellman, backend, moves):
    shock = {"values": [0, 1, 2], "transition": [[0.9, 0.07, 0.03], [0.2, 0.7, 0.1], [0.05, 0.15, 0.8]]}
    result = plane(bellman, backend, shock, *moves)
    assert np.abs(result["distribution"] - direct_solution(result)).sum() < 1e-9


def test_halves_of_a_plane_that_hardly_meet(bellman, backend):
    """Agents cross down three times as readily as up."""
    shock = draws([0, 1, 2, 3], [0.6, "0.4 - 4e-13", 1e-13, 3e-13])
    half = "if(z == 2 or (b >= 32 and z != 3), 32, 0)"
    result = plane(bellman, backend, shock, "mod(5 * a + 2 * b + z, 64)", f"({half} + mod(3 * b + a + z, 32))")
    assert result["distribution"].reshape(-1, 2, 32).sum(axis=(0, 2)) == approx([0.75, 0.25], abs=1e-9)
