"""Drawn saving problems, and Carroll's method on a fine grid to hold them against."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

# Each has its formula, marginal utility, and the inverse of that.
UTILITIES = {
    "crra": ("crra(c, 2.7)", lambda c: c**-2.7, lambda x: x ** (-1 / 2.7)),
    "log": ("log(c)", lambda c: 1 / c, lambda x: 1 / x),
    "cara": ("-exp(-0.8 * c) / 0.8", lambda c: np.exp(-0.8 * c), lambda x: -np.log(x) / 0.8),
    "stone-geary": ("crra(c - 0.1, 2)", lambda c: (c - 0.1) ** -2, lambda x: x**-0.5 + 0.1),
}


def draw_shock(rng, low, high):
    n = rng.integers(2, 5)
    weights = rng.dirichlet(np.full(n, 4.0))
    return {"values": np.sort(rng.uniform(low, high, n)).tolist(), "weights": weights.tolist()}


def draw_consumer(seed):
    """Cash on hand with a risky return and a risky income, and in every other one a safe asset too."""
    rng = np.random.default_rng(seed)
    utility = list(UTILITIES)[seed // 2 % 4]
    stocks = draw_shock(rng, 0.9, 1.2)
    stocks["values"][0], stocks["values"][-1] = 0.75, 1.35
    gross = "(1.01 + s * (stocks' - 1.01))" if seed % 2 else "stocks'"
    model = {
        "parameters": {"n": 51},
        "horizon": int(rng.integers(3, 9)),
        "shocks": {"stocks": stocks, "pay": draw_shock(rng, 0.5, 1.5)},
        "states": {"m": {"min": 0.4, "max": 200, "n": "n", "curvature": 3, "next": f"{gross} * (m - c) + pay'"}},
        "choices": {"c": {"min": 0, "max": "m"}} | ({"s": {"min": 0, "max": 1}} if seed % 2 else {}),
        "reward": UTILITIES[utility][0],
        "discount": rng.uniform(0.85, 0.97),
    }
    return model, utility


def first_consumption(model, utility, cash):
    """At t = 0. The share is found by halving."""
    _, marginal, inverse = UTILITIES[utility]
    stocks, pay = model["shocks"]["stocks"], model["shocks"]["pay"]
    excess = np.array(stocks["values"])[:, None, None] - 1.01
    income = np.array(pay["values"])[None, :, None]
    chance = np.outer(stocks["weights"], pay["weights"])[:, :, None]
    saved = 200 * np.linspace(0, 1, 8000) ** 3
    knots = c = np.array([0, 1e3])
    for _ in range(model["horizon"] - 1):

        def need(share, knots=knots, c=c):
            return chance * marginal(np.interp((1.01 + share * excess) * saved + income, knots, c))

        share = np.ones_like(saved)
        if "s" in model["choices"]:
            share /= 2
            for halving in range(2, 26):
                share += np.sign((need(share) * excess).sum((0, 1))) / 2**halving
        spent = inverse(model["discount"] * (need(share) * (1.01 + share * excess)).sum((0, 1)))
        knots, c = np.r_[0, spent + saved], np.r_[0, spent]
    return np.interp(cash, knots, c)


def draw_household(seed):
    """Aiyagari's, with saving on a grid in every other one."""
    rng = np.random.default_rng(seed)
    stay = rng.uniform(0.6, 0.95, 2)
    income = {"values": [rng.uniform(0.3, 0.7), 1.3], "transition": [[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]]}
    points = int(rng.integers(25, 60) if seed % 2 else rng.integers(80, 200))
    return {
        "parameters": {"r": rng.uniform(0, 0.03), "gamma": rng.uniform(1.5, 4)},
        "shocks": {"y": income},
        "states": {"a": {"min": 0, "max": 40, "n": points, "curvature": 2, "continuous": bool(seed % 2)}},
        "define": {"c": "(1 + r) * a + y - a'"},
        "feasible": "c > 0",
        "reward": "crra(c, gamma)",
        "discount": rng.uniform(0.9, 0.95),
        "aggregates": {"A": "a"},
    }


def mean_assets(model, n=6000):
    gross, gamma = 1 + model["parameters"]["r"], model["parameters"]["gamma"]
    chain, a = np.array(model["shocks"]["y"]["transition"]), 40 * np.linspace(0, 1, n) ** 2
    cash = gross * a + np.array(model["shocks"]["y"]["values"])[:, None]
    saved, change = np.zeros_like(cash), 1
    while change > 1e-11:
        c = (model["discount"] * gross * chain @ (cash - saved) ** -gamma) ** (-1 / gamma)
        fresh = np.array([np.interp(cash[y], c[y] + a, a) for y in range(2)])
        saved, change = fresh, np.abs(fresh - saved).max()
    below = np.minimum(np.searchsorted(a, saved, "right") - 1, n - 2)
    up = ((saved - a[below]) / np.diff(a)[below]).ravel()
    rows, columns = np.arange(2 * n), (below + [[0], [n]]).ravel()
    lottery = sparse.csr_matrix((np.r_[1 - up, up], (np.r_[rows, rows], np.r_[columns, columns + 1])), (2 * n, 2 * n))
    balance = (sparse.eye(2 * n) - lottery @ sparse.kron(chain, sparse.eye(n))).T.tocsc()
    mass = np.r_[1, spsolve(balance[1:, 1:], -balance[1:, 0].toarray().ravel())]
    return mass @ np.tile(a, 2) / mass.sum()
