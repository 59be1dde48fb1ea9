"""Small households that a GPU solves in one launch, held against the CPU and against a dense solve for the mass."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import read, write
from test_newton import ASSETS, INCOME, SAVER, VARIANTS

HOUSEHOLD = SAVER | {"discount": 0.96, "aggregates": {"A": "a"}}


def assets(**changes):
    return {"states": {"a": ASSETS | {"continuous": True} | changes}}


ORDINARY = {name: VARIANTS[name] for name in ("saving", "consumption", "hours", "two shocks")} | {
    "a short grid": assets(n=8),
    "a ladder of three": assets(n=301),
    "more states than a thread holds": assets(n=450) | {"shocks": {"z": INCOME | {"n": 5}}},
    "sixteen nodes": {"shocks": {"z": INCOME | {"n": 16}}},
    "more nodes than a tile": {"shocks": {"z": INCOME | {"n": 19}}},
    "values near 0": assets(n=100) | {"reward": "-exp(-c)"},
    "a class far from both ends": assets(min=0.5, max=12, n=120, curvature=1)
    | {"define": {"c": "z^0.1 * a^0.35 + 0.9 * a - a'"}},
    "mass at the top": assets(max=3),
    "a chain with zeros": {
        "shocks": {"z": {"values": [0.5, 1, 2], "transition": [[0.9, 0.1, 0], [0.1, 0.8, 0.1], [0, 0.1, 0.9]]}}
    },
}
EXTRAORDINARY = {
    "two classes": {"shocks": {"z": {"values": [0.5, 1.5], "transition": [[1, 0], [0, 1]]}}},
    "no shock": {"shocks": {}, "define": {"c": "1.015 * a + 1 - a'"}},
    "deaths": {"survival": 0.98, "initial": {"a": 1}},
    "a natural limit": assets(min=-60, n=81, curvature=1),
}


def dense_distribution(result, shocks):
    grid, saved = result["a"], result["a_next"].reshape(-1, len(result["a"]))
    chain = functools.reduce(np.kron, [result[f"{name}_transition"] for name in shocks])
    lottery = np.stack([np.interp(saved, grid, point) for point in np.eye(len(grid))], axis=-1)
    moves = np.einsum("zxy,zw->zxwy", lottery, chain).reshape(saved.size, -1)
    balance = np.vstack([moves.T[1:] - np.eye(saved.size)[1:], np.ones(saved.size)])
    return np.linalg.solve(balance, np.eye(saved.size)[-1])


def solve_on_both(bellman, gpu, model):
    ours, theirs = bellman.solve(model, *gpu), bellman.solve(model, "--backend", "cpu")
    assert_allclose(ours["value"], theirs["value"], 1e-9, 3e-8)
    assert_allclose(ours["a_next"], theirs["a_next"], 0, 1e-6)
    assert_allclose(ours["distribution"], theirs["distribution"], 0, 1e-6)
    assert_allclose(ours["info_euler_error_mean"], theirs["info_euler_error_mean"], 1e-2, 1e-8)
    assert ours["info_closed_classes"] == theirs["info_closed_classes"]
    assert ours["info_search"] == theirs["info_search"]
    return ours


@pytest.mark.parametrize("variant", ORDINARY)
def test_newtons_method_and_elimination_on_the_card(bellman, gpu, variant):
    model = HOUSEHOLD | ORDINARY[variant]
    result = solve_on_both(bellman, gpu, model)
    assert result["iterations"] < 40  # mixing takes twice as many
    assert abs(result["distribution"].ravel() - dense_distribution(result, model["shocks"])).sum() < 1e-9


@pytest.mark.parametrize("variant", EXTRAORDINARY)
def test_the_general_way_takes_over(bellman, gpu, variant):
    solve_on_both(bellman, gpu, HOUSEHOLD | EXTRAORDINARY[variant])


def test_a_run_is_the_same_in_any_company(bellman, gpu, tmp_path):
    """One thread has two batches here. The deepest limit dooms some states, so its runs go the general way."""
    model = HOUSEHOLD | assets(min="low", curvature=1) | {"parameters": {"low": 0, "beta": 0.96}, "discount": "beta"}
    write(tmp_path / "model.json", model)
    varied = ("--vary", "beta=0.9:0.96:16", "--vary", "low=0,-1,-60")
    for threads in (1, 5):
        bellman("sweep", "model.json", *varied, "--keep", "all", "--threads", threads, "-o", f"{threads}.h5", *gpu)
    one, five = read(tmp_path / "1.h5"), read(tmp_path / "5.h5")
    alone = bellman.solve(model, "--set", "low=-1", *gpu)
    for name in ("value", "a_next", "distribution", "info_euler_error_max", "iterations"):
        assert_array_equal(one[name], five[name], err_msg=name)
        assert_array_equal(one[name][-2], alone[name], err_msg=name)
