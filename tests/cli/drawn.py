"""Small models drawn across many scales, and a solver of its own for them: Howard's, in long doubles."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.csgraph import connected_components

LONG = np.longdouble


def crra(c, gamma):
    return np.log(c) if gamma == 1 else c ** (1 - gamma) / (1 - gamma)


# Each is written twice: for bellman, and in c, a and b = a', with u for one unit of money.
EXTRAS = [
    ("0", lambda c, a, b, u: 0),
    ("0", lambda c, a, b, u: 0),
    ("-0.03 * (a' != a)", lambda c, a, b, u: -0.03 * (b != a)),
    ("0.5 * (floor(a / u / 1.37) == 2)", lambda c, a, b, u: 0.5 * (np.floor(a / u / 1.37) == 2)),
    ("0.1 * abs(a - a') / u", lambda c, a, b, u: 0.1 * np.abs(a - b) / u),
    ("-0.2 * (a' / u - 2)^2", lambda c, a, b, u: -0.2 * (b / u - 2) ** 2),
    ("1000", lambda c, a, b, u: 1000),
]


def draw_chain(random, n):
    kind = random.choice(["dense", "sparse", "cycle", "sticky", "types", "afresh"])
    p = random.random((n, n)) + 0.01
    if kind == "sparse":
        p *= (random.random((n, n)) < 0.4) | np.eye(n, dtype=bool)[random.permutation(n)]
    if kind in ("cycle", "types"):
        p = np.roll(np.eye(n), kind == "cycle", axis=1)
    if kind == "sticky":
        p = np.eye(n) + p * 10.0 ** -random.integers(2, 14)
    if kind == "afresh":
        p[:] = p[0]
    return p / p.sum(axis=1, keepdims=True)


@dataclass
class Drawn:
    spec: dict
    reward: object  # of the grids of y and a, on the axes (y, a, a')


def draw_model(seed):
    random = np.random.default_rng(seed)
    unit, scale = (10.0 ** random.integers(-12, 13) if random.random() < 0.6 else 1.0 for _ in range(2))
    gamma, nz = random.choice([0.5, 1, 1.7, 2, 3, 5]), int(random.integers(1, 5))
    gross = round(random.uniform(0.9, 1.1), 3)
    text, extra = EXTRAS[random.integers(len(EXTRAS))]
    measure = unit if text != "0" else 1.0  # a pure household counts its money as it comes
    spec = {
        "parameters": {"u": unit, "scale": scale},
        "shocks": {
            "y": {"values": list(unit * random.uniform(0.2, 2, nz)), "transition": draw_chain(random, nz).tolist()}
        },
        "states": {
            "a": {
                "min": unit * random.choice([0, 0, -1, -9.3]),
                "max": unit * random.uniform(3, 20),
                "n": int(random.choice([2, 9, 40, 70, 130, 300], p=[0.05, 0.15, 0.35, 0.25, 0.15, 0.05])),
                "curvature": random.choice([1, 1, 2, 0.5]),
            }
        },
        "define": {"c": f"{gross} * a + y - a'"},
        "feasible": "c > 0",
        "reward": f"scale * (crra(c / {float(measure)!r}, {gamma}) + {text})",
        "discount": random.choice([0, 0.5, 0.9, 0.96, 0.99, 0.999, 0.9999]),
    }

    def reward(y, a):
        y, a, b = y[:, None, None], a[None, :, None], a[None, None, :]
        c = gross * a + y - b
        parts = crra(np.where(c > 0, c / measure, 1), gamma), extra(c, a, b, unit)
        return np.where(c > 0, scale * (parts[0] + parts[1]), -np.inf), scale * (
            np.abs(parts[0]) + np.abs(parts[1]) + (gamma == 1)
        )

    return Drawn(spec, reward)


def movement(policy, p):
    """Over all states. One with no action leads nowhere."""
    nz, na = policy.shape
    matrix = np.zeros((nz, na, nz, na), LONG)
    z, a = np.nonzero(policy >= 0)
    matrix[z, a, :, policy[z, a]] = p[z]
    return matrix.reshape(policy.size, -1)


def objectives(reward, p, discount, value):
    alive = np.isfinite(value)
    future = np.where((p > 0) @ ~alive, -np.inf, discount * (p.astype(LONG) @ np.where(alive, value, 0)))
    return reward + future[:, None, :]


def policy_iteration(reward, p, discount):
    value = np.zeros(reward.shape[:2], LONG)
    while not np.array_equal(alive := np.isfinite(objectives(reward, p, discount, value).max(axis=2)), value == 0):
        value = np.where(alive, 0, -np.inf)
    policy = np.where(alive, objectives(reward, p, discount, value).argmax(axis=2), -1)
    for _ in range(2000):
        flow = np.where(alive, np.take_along_axis(reward, policy[..., None], 2)[..., 0], 0).ravel()
        system = np.eye(policy.size, dtype=LONG) - discount * movement(policy, p)
        factors, value = lu_factor(system.astype(float)), np.zeros(policy.size, LONG)
        for _ in range(5):
            value += lu_solve(factors, (flow - system @ value).astype(float))
        value = np.where(alive, value.reshape(policy.shape), -np.inf)
        objective = objectives(reward, p, discount, value)
        held = np.take_along_axis(objective, policy[..., None], 2)[..., 0]
        with np.errstate(invalid="ignore"):
            better = alive & (objective.max(axis=2) > held + 1e-17 * np.abs(held))
        if not better.any():
            break
        policy = np.where(better, objective.argmax(axis=2), policy)
    return value, objective


def plain_elimination(matrix):
    """The stationary distribution of an irreducible chain, by Grassmann, Taksar and Heyman's method, dense."""
    p = matrix.astype(LONG)
    for k in range(len(p) - 1, 0, -1):
        p[:k, k] /= p[k, :k].sum()
        rows, columns = np.flatnonzero(p[:k, k]), np.flatnonzero(p[k, :k])
        p[np.ix_(rows, columns)] += np.outer(p[rows, k], p[k, columns])
    mass = np.ones(len(p), LONG)
    for k in range(1, len(p)):
        mass[k] = mass[:k] @ p[:k, k]
    return (mass / mass.sum()).astype(float)


def long_run(policy, p):
    """From an even start. Passing states are bypassed one by one, which shares the start among the closed classes."""
    alive = policy.ravel() >= 0
    matrix = movement(policy, p)[np.ix_(alive, alive)]
    count, label = connected_components(matrix > 0, connection="strong")
    closed = [c for c in range(count) if not matrix[np.ix_(label == c, label != c)].any()]
    flows = np.vstack([matrix, np.full(len(matrix), 1 / len(matrix))])
    for k in np.flatnonzero(~np.isin(label, closed)):
        flows[k, k] = 0
        rows = np.flatnonzero(flows[:, k])
        flows[rows] += np.outer(flows[rows, k], flows[k] / flows[k].sum())
        flows[k], flows[:, k] = 0, 0
    mass = np.zeros(policy.size)
    for inside in (label == c for c in closed):
        mass[np.flatnonzero(alive)[inside]] = flows[-1, inside].sum() * plain_elimination(
            matrix[np.ix_(inside, inside)]
        )
    return mass.reshape(policy.shape), len(closed)
