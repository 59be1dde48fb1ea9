"""Small models that mix laws of motion, draws, tomorrow's shocks and exits, and a brute-force solver for them.

The solver gives every shock an axis and lists every outcome of every action in one sparse matrix.
"""

import itertools
import re

import numpy as np
import scipy.sparse as sparse
from drawn import draw_chain
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import spsolve


def pick(random, options):
    return options[random.integers(len(options))]


def draw_shocks(random, ages, most):
    """z is a chain and w a fresh draw. Either may come first."""
    n = int(random.integers(1, most + 1))
    rows = draw_chain(random, n)
    rows = np.where(rows < 1e-4, 0, rows)
    transition = (rows / rows.sum(axis=1, keepdims=True)).tolist()
    if ages and n > 1 and random.random() < 0.5:
        transition[0] = ["0.9 - 0.1 * t", "0.1 + 0.1 * t", *[0] * (n - 2)]
    weights = pick(random, [[0.2, 0.5, 0.3], [0.5, 0, 0.5], *([["0.1 * t", "1 - 0.1 * t", 0]] if ages else [])])
    shocks = [
        ("z", {"values": random.uniform(0.6, 1.6, n).round(3).tolist(), "transition": transition}),
        ("w", {"values": [0.83, 1.01, 1.19], "weights": weights}),
    ]
    return dict(shocks[:: pick(random, [1, -1])])


def draw_states(random, large):
    """a is chosen, h follows a law and e is drawn. Any two may be missing."""
    names = pick(random, ["a", "h", "e", "ah", "ha", "ha", "ae", "ea", "he", "hae", "eha"])
    names = pick(random, ["ah", "ha", "ea"]) if large else names
    saved, held = ("a'", "a") if "a" in names else ("1", "1")
    laws = ["0.7 * h + 0.5 * z", "0.8 * h * w' + s", "0.5 * h + z' * (1 - s)", "h", "1.7", "min(h + 0.5, 3)"]
    laws += [f"0.6 * h + 0.2 * {saved} + 0.3", f"0.5 * h * w' * z' + 0.1 * {held} + 0.4"]
    draws = [
        {"values": [0, 1], "weights": ["0.7 - 0.6 * s", "0.3 + 0.6 * s"]},
        {"values": ["e", "1 - e", 0.3], "weights": ["0.5 * s", "0.5 / (1 + z')", "1 - 0.5 * s - 0.5 / (1 + z')"]},
        {"values": [0, 1], "weights": ["1 - max(e, s)", "max(e, s)"]},
    ]
    grids = {
        "a": {"min": pick(random, [0, 0, -1.5]), "max": 4, "n": 257 if large else pick(random, [3, 10, 17])},
        "h": {"min": 0.5, "max": 3, "n": 2 if large else pick(random, [1, 3, 5]), "next": pick(random, laws)},
        "e": {"values": [0, 1], "next": pick(random, draws)},
    }
    if grids["h"]["n"] == 1:
        grids["h"] |= {"min": 1.3, "max": 1.3}
    return {name: grids[name] for name in names}


def draw_moving_model(seed):
    random = np.random.default_rng(seed)
    large = random.random() < 0.06  # enough for a ladder of grids
    horizon = None if large else pick(random, [None, None, 1, 4])
    states = draw_states(random, large)
    income = "z" + " * h" * ("h" in states) + " * (0.3 + 0.7 * e)" * ("e" in states) + pick(random, ["", "", " * w"])
    c = f"{income} * (1 - 0.4 * s)" + " + 1.03 * a - a'" * ("a" in states)
    discounts = ["0.9", "0.9", "0.97", "0.7 + 0.15 * z", "0.9 * w'^(-2)", "0.95 * (1 - s)", "0.9 / z'^0.1"]
    spec = {
        "shocks": draw_shocks(random, horizon, 2 if large else 3),
        "states": states,
        "define": {"c": c},
        "feasible": pick(random, ["c > 0", "c > 0", "c > 0.17"]),
        "reward": pick(random, ["log(c) - 0.2 * s^2", "-1 / c + 0.013 * s", "log(c * w') - 0.1 * s * z'"]),
        "discount": pick(random, discounts + ["0.9 - 0.02 * a"] * ("a" in states)),
        "aggregates": {"C": "c", "Later": "E(c * w)" if horizon is None else "s"},
    }
    if random.random() < 0.7 and not large:
        spec["choices"] = {"s": {"values": [0, 0.45, 1]}}
    else:
        spec["parameters"] = {"s": 0.3}
    if random.random() < 0.5:
        spec["survival"] = pick(random, ["0.9", "1 - 0.5 * s", "if(z > 1.1, 1, 0.8)"])
    if horizon or "survival" in spec or random.random() < 0.4:
        starts = {"a": "1 + z", "h": 1.3, "e": 0.75}
        spec["initial"] = {name: starts[name] for name in states}
        spec["initial"]["z"] = random.dirichlet(np.ones(len(spec["shocks"]["z"]["values"]))).tolist()
    return spec | ({"horizon": horizon, "terminal": "0.3 * z"} if horizon else {})


def split(x, grid):
    """The two points that stand for x, each with its chance."""
    if len(grid) == 1:
        return [(0, 1.0)]
    place = np.interp(x, grid, np.arange(len(grid)))
    place = np.where(np.abs(place - place.round()) <= 1e-10, place.round(), place)
    below = np.minimum(place.astype(int), len(grid) - 2)
    return [(below, 1 - (place - below)), (below + 1, place - below)]


class Brute:
    """Arrays have an axis for each shock and state, then each control, then each of tomorrow's shocks."""

    def __init__(self, spec):
        self.spec, self.horizon = spec, spec.get("horizon")
        grid = {
            name: np.array(item["values"], float)
            if "values" in item
            else np.linspace(*map(item.get, ("min", "max", "n")))
            for key in ("shocks", "states", "choices")
            for name, item in spec.get(key, {}).items()
        }
        self.axes = [*spec["shocks"], *spec["states"]]
        self.controls = [f"{x}_next" for x, item in spec["states"].items() if "next" not in item]
        self.controls += spec.get("choices", {})
        names = self.axes + self.controls + [f"{z}_next" for z in spec["shocks"]]
        self.grid = {name: grid[name.removesuffix("_next")] for name in names}
        self.full = [len(self.grid[name]) for name in names]
        self.index = dict(zip(names, np.indices(self.full, sparse=True), strict=True))
        self.shape = self.full[: len(self.axes)]
        self.count = int(np.prod(self.shape))
        self.actions = int(np.prod(self.full[len(self.axes) : -len(spec["shocks"])]))

    def evaluate(self, text, t=0, **known):
        names = {name: grid[self.index[name]] for name, grid in self.grid.items()} | self.spec.get("parameters", {})
        names |= {"t": t, "log": np.log, "min": np.minimum, "max": np.maximum, "where": np.where} | known
        code = re.sub(r"\bc\b", f"({self.spec['define']['c']})", str(text))
        with np.errstate(all="ignore"):
            return eval(code.replace("'", "_next").replace("^", "**").replace("if(", "where("), names)  # noqa: S307

    def by_action(self, x):
        """On the axes state, action and draw."""
        return np.broadcast_to(x, self.full).reshape(self.count, self.actions, -1)

    def matrix(self, name, t):
        item = self.spec["shocks"][name]
        rows = item.get("transition") or [item["weights"]] * len(item["values"])
        return np.array([[self.evaluate(entry, t) for entry in row] for row in rows], float)

    def moves(self, name, t):
        law = self.spec["states"][name].get("next")
        if law is None:
            return [(self.index[f"{name}_next"], 1.0)]
        pairs = zip(law["values"], law["weights"], strict=True) if isinstance(law, dict) else [(law, 1)]
        return [
            (point, share * self.evaluate(weight, t))
            for value, weight in pairs
            for point, share in split(self.evaluate(value, t), self.grid[name])
        ]

    def period(self, t):
        """The expected reward, and from each state and action tomorrow's chances, plain and discounted."""
        chance = np.prod(
            np.broadcast_arrays(
                *(self.matrix(z, t)[self.index[z], self.index[f"{z}_next"]] for z in self.spec["shocks"])
            ),
            axis=0,
        )
        rows = self.by_action(0) + np.arange(self.count * self.actions).reshape(self.count, -1, 1)
        plain = discounted = sparse.csr_matrix((self.count * self.actions, self.count))
        for outcome in itertools.product(*(self.moves(x, t) for x in self.spec["states"])):
            points = [self.index[f"{z}_next"] for z in self.spec["shocks"]] + [point for point, _ in outcome]
            target, weight = np.ravel_multi_index(np.broadcast_arrays(*points), self.shape), chance
            for _, share in outcome:
                weight = weight * share
            where = (rows.ravel(), self.by_action(target).ravel())
            plain = plain + sparse.csr_matrix((self.by_action(weight).ravel(), where), plain.shape)
            weight = weight * self.evaluate(self.spec["discount"], t)
            discounted = discounted + sparse.csr_matrix((self.by_action(weight).ravel(), where), plain.shape)
        feasible = self.evaluate(self.spec["feasible"], t)
        reward = self.by_action(chance * np.where(feasible, self.evaluate(self.spec["reward"], t), 0)).sum(axis=2)
        return np.where(self.by_action(feasible)[..., 0], reward, -np.inf), plain, discounted

    def objective(self, period, value):
        reward, plain, discounted = period
        doomed = np.isinf(value)
        future = np.where(plain @ doomed > 0, -np.inf, discounted @ np.where(doomed, 0, value))
        return reward + future.reshape(reward.shape)

    def chosen(self, policy):
        return np.arange(self.count) * self.actions + np.maximum(policy, 0)

    def solve(self):
        """Each period's objectives and plain chances."""
        if self.horizon:
            value, solved = self.by_action(self.evaluate(self.spec["terminal"]))[:, 0, 0], []
            for t in reversed(range(self.horizon)):
                period = self.period(t)
                solved.insert(0, (self.objective(period, value), period[1]))
                value = solved[0][0].max(axis=1)
            return solved
        period, value = self.period(0), np.zeros(self.count)
        while not np.array_equal(alive := np.isfinite(self.objective(period, value).max(axis=1)), value == 0):
            value = np.where(alive, 0, -np.inf)
        for _ in range(200 if alive.any() else 0):
            rows = self.chosen(self.objective(period, value).argmax(axis=1))[alive]
            last, system = value.copy(), sparse.identity(alive.sum()) - period[2][rows][:, alive]
            value[alive] = spsolve(system.tocsc(), period[0].ravel()[rows])
            if np.abs(value[alive] - last[alive]).max() < 1e-13:
                break
        return [(self.objective(period, value), period[1])]

    def under(self, policy, x):
        return self.by_action(x)[np.arange(self.count), np.maximum(policy, 0), 0]

    def entrants(self):
        initial, mass = self.spec["initial"], self.matrix("w", 0)[0][self.index["w"]]
        mass = mass * np.array(initial["z"])[self.index["z"]]
        for name in self.spec["states"]:
            pairs = split(self.evaluate(initial[name]), self.grid[name])
            mass = mass * sum(share * (self.index[name] == point) for point, share in pairs)
        return self.by_action(mass)[:, 0, 0]


def long_run_average(matrix, start):
    """Solves each closed class that the start reaches, and shares the start among them."""
    n = len(start)
    graph = sparse.bmat([[matrix, None], [sparse.csr_matrix(start), sparse.csr_matrix((1, 1))]]).tocsr()
    graph.eliminate_zeros()
    reached = np.sort(breadth_first_order(graph, n, return_predecessors=False))[:-1]
    p, mass = graph[reached][:, reached], np.zeros(n)
    count, label = connected_components(p, connection="strong")
    source, target = p.nonzero()
    passing = np.isin(label, label[source[label[source] != label[target]]])
    ending = start[reached]
    if passing.any():
        system = sparse.identity(passing.sum()) - p[passing][:, passing]
        ending = ending + np.atleast_1d(spsolve(system.T.tocsc(), ending[passing])) @ p[passing]
    for inside in (label == c for c in range(count) if not passing[label == c].any()):
        system = (p[inside][:, inside].T - sparse.identity(inside.sum())).tolil()
        system[0] = 1
        mass[reached[inside]] = ending[inside].sum() * spsolve(system.tocsc(), np.eye(1, inside.sum())[0])
    return mass
