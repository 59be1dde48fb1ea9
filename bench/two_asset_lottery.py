"""What an accurate policy gives for the two-asset household, when mass moves by the lottery of a coarse grid.

    python3 two_asset_lottery.py STEPS

sequence-jacobian finds the policy with so many steps to each of the grids of tests/data/figures/path-two-asset.json.
bellman has no part in it. Prints B, and dA(t) and dB(t) by rb(s). Needs `pip install sequence-jacobian`.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import sequence_jacobian as sj
from sequence_jacobian.hetblocks import hh_twoasset as household

Array = Any
GIVEN = json.loads((Path(__file__).parents[1] / "tests/data/figures/path-two-asset.json").read_text())["parameters"]
SKILL, SHARES, CHAIN = sj.grids.markov_rouwenhorst(0.966, 0.92, 3)
INCOME = (1 - GIVEN["tax"]) * GIVEN["w"] * SKILL
ENTRIES = [(0, 0), (1, 0), (4, 5), (5, 5)]
PERIODS, NUDGE = 6, 1e-4


def grids(steps: int) -> tuple[Array, Array]:
    liquid, illiquid = (np.linspace(0, 1, (GIVEN[size] - 1) * steps + 1) for size in ("nb", "na"))
    return 0.25 * 101**liquid - 0.25, 90 * illiquid**2


def cells(x: Array, grid: Array) -> tuple[Array, Array]:
    x = np.clip(x.ravel(), grid[0], grid[-1])
    below = np.clip(np.searchsorted(grid, x, "right") - 1, 0, len(grid) - 2)
    return below, (x - grid[below]) / (grid[below + 1] - grid[below])


def lottery(a_next: Array, b_next: Array) -> Callable[[Array], Array]:
    b, a = grids(1)
    (i, p), (j, q) = cells(b_next, b), cells(a_next, a)
    source = np.arange(b_next.size)
    row = source // (len(b) * len(a))
    targets = [(row * len(b) + i + up) * len(a) + j + right for up in (0, 1) for right in (0, 1)]
    chances = [x * y for x in (1 - p, p) for y in (1 - q, q)]
    entries = (np.concatenate(chances), (np.concatenate(targets), np.tile(source, 4)))
    matrix = scipy.sparse.csr_matrix(entries, (source.size, source.size))
    return lambda mass: (CHAIN.T @ (matrix @ mass.ravel()).reshape(len(SKILL), -1)).reshape(mass.shape)


def step_back(steps: int, slopes: Array, rb: float) -> tuple[Array, Array]:
    """Gives V's slopes, and the policies at the coarse grids' points."""
    b, a = grids(steps)
    multipliers = (0.02 * 151 ** np.linspace(0, 1, 50 * steps) - 0.02)[::-1].copy()
    costs = (GIVEN["ra"], GIVEN["chi0"], GIVEN["chi1"], 2)
    expected = [household.matrix_times_first_dim(CHAIN, slope) for slope in slopes]
    tastes = (GIVEN["beta"], 1 / GIVEN["gamma"])
    marginal = household.marginal_cost_grid(a, *costs)
    found = household.hh.backward_fun.f(*expected, a, b, INCOME, SKILL, multipliers, *tastes, rb, *costs, marginal)
    return found[:2], np.array(found[2:4])[:, :, ::steps, ::steps]


def steady_state(steps: int) -> tuple[Array, Array, Array]:
    slopes, policy = step_back(steps, household.hh_init(*grids(steps), INCOME, 1 / GIVEN["gamma"]), GIVEN["rb"])
    before = 0
    while abs(policy - before).max() > 1e-9:
        before, (slopes, policy) = policy, step_back(steps, slopes, GIVEN["rb"])
    move, mass, before = lottery(*policy), np.zeros(policy[0].shape), 0
    mass[:, 0, 50] = SHARES
    while abs(mass - before).sum() > 1e-10:
        before, mass = mass, move(mass)
    return slopes, policy, mass


def path(steps: int, slopes: Array, mass: Array, date: int, nudge: float) -> Array:
    policies, means = [], []
    for t in reversed(range(PERIODS)):
        slopes, policy = step_back(steps, slopes, GIVEN["rb"] + nudge * (t == date))
        policies.append(policy)
    for policy in reversed(policies):
        means.append([np.vdot(mass, held) for held in policy])
        mass = lottery(*policy)(mass)
    return np.array(means)


def main() -> None:
    steps = int(sys.argv[1])
    slopes, policy, mass = steady_state(steps)
    print(f"B = {np.vdot(mass, policy[1]):.5f}")
    for t, s in ENTRIES:
        up, down = (path(steps, slopes, mass, s, nudge)[t] for nudge in (NUDGE, -NUDGE))
        print("t = {}, s = {}: dA = {:.5f}, dB = {:.5f}".format(t, s, *(up - down) / (2 * NUDGE)))


if __name__ == "__main__":
    main()
