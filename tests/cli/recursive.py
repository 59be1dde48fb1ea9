"""Small models with taste shocks, an objective or E(...) in the equation, and plain iteration on them."""

import numpy as np
import scipy.sparse as sparse
from moving import Brute, draw_moving_model, pick
from scipy.special import logsumexp

# Each definition is E of one of these.
PRICES = ["1 - s", "(s < 0.4) * z", "0.5 * s + 0.6 * q", "min(c, 1.5)", "s * w + 0.01 * value", "z * (1 + t)"]
MOMENTS = ["value^(-3)", "(value * w)^(-3)", "(value + 0.1 * s)^(-3)"]


def draw_recursive_model(seed):
    random = np.random.default_rng([seed, 1])
    spec = draw_moving_model(seed)
    if "a" in spec["states"]:
        spec["states"]["a"]["n"] = min(spec["states"]["a"]["n"], 33)
    priced, own_objective = random.random() < 0.6, random.random() < 0.3
    if priced:
        spec["define"]["c"] += pick(random, [" + 0.1 * q", " - 0.1 * q * a'" if "a" in spec["states"] else " + q"])
        spec["define"]["q"] = f"E({pick(random, PRICES[: None if 'horizon' in spec else -1])})"
    if own_objective:
        del spec["reward"], spec["discount"]
        spec["define"]["m"] = f"E({pick(random, MOMENTS)})"
        rho = pick(random, [-0.5, 0.4])
        spec["objective"] = f"(0.15 * (c * (1 - 0.1 * s))^({rho}) + 0.85 * m^({rho} / -3))^(1 / {rho})"
    if priced or own_objective:
        spec["terminal"] = {"value": "0.3 * z"} | ({"q": "0.5 * z"} if priced and random.random() < 0.5 else {})
    chosen = [item for item in (spec["states"].get("a"), spec.get("choices", {}).get("s")) if item]
    for item in chosen if random.random() < 0.5 or not (priced or own_objective) else ():
        item["taste"] = pick(random, [0, 0.02, 0.02, 0.3])
    spec["aggregates"] = {"C": "c"}
    spec["moments"] = {"spread": "sd(c)"}
    if random.random() < 0.4:
        spec["define"]["pv"] = "c + 0.8 * E(pv)"
    return spec


def draw_priced_model(seed):
    """Stationary, with a price that turns on tomorrow's state and choice alone."""
    random = np.random.default_rng([seed, 2])
    while "horizon" in (spec := draw_moving_model(int(random.integers(1 << 30)))) or "a" not in spec["states"]:
        pass
    spec["states"]["a"] |= {"n": pick(random, [10, 33]), "min": pick(random, [0, 0, 0, -1.5])}
    x = pick(random, ["1 - s", "(s < 0.4) * z", "a' > 2", "z / (3 + a) + s", "0.1 * (a - a')", "z"])
    price = pick(random, [" + 0.1 * q", " - 0.02 * q * a'", " + 0.05 * log(5 + q)"])
    spec["define"] |= {"c": spec["define"]["c"] + price, "q": f"E({x})", "x": x}
    return spec | {"discount": pick(random, [0.9, 0.97]), "aggregates": {"C": "c"}}


class Iteration(Brute):
    def __init__(self, spec):
        super().__init__({"reward": 0, "discount": 0} | spec)
        self.operands = {name: spec["define"][name][2:-1] for name in ("q", "m") if name in spec["define"]}
        items = spec["states"] | spec.get("choices", {})
        self.scales = np.array([items[name.removesuffix("_next")].get("taste", 0) for name in self.controls])
        self.today = [*self.full[: -len(spec["shocks"])], *[1] * len(spec["shocks"])]

    def at(self, text, t, known):
        """By state and action."""
        return self.by_action(self.evaluate(text, t, **known))[..., 0]

    def start(self):
        """After the last period, what is chosen is 0."""
        terminal = self.spec.get("terminal", 0)
        named = terminal if isinstance(terminal, dict) else {"value": terminal}
        known = {"q": 0, "m": 0} | ({"s": 0} if "choices" in self.spec else {})
        known |= {name: self.evaluate(text) for name, text in named.items()}
        own = not any(name in self.spec["define"]["c"] for name in ("a'", "m")) and "choices" not in self.spec
        own &= "q" in named or "q" not in self.spec["define"]["c"]
        texts = {"value": "value"} | {name: x if own else x.replace("c", "0") for name, x in self.operands.items()}
        return {name: self.at(text, 0, known)[:, 0] for name, text in texts.items()}

    def logit(self, worth):
        """Each state's value, and the chance of each of its actions."""
        worth = worth.reshape(self.count, *self.today[len(self.axes) : len(self.axes) + len(self.controls)])
        chance = np.ones(worth.shape)
        for scale in sorted(set(self.scales)):
            axes = tuple(1 + np.flatnonzero(self.scales == scale))
            if scale:
                inclusive = scale * logsumexp(worth / scale, axes, keepdims=True)
                chance = chance * np.nan_to_num(np.exp((worth - inclusive) / scale))
            else:
                inclusive = worth.max(axes, keepdims=True)
                order = np.where(worth == inclusive, np.arange(worth.size).reshape(worth.shape), worth.size)
                chance = chance * (order == order.min(axes, keepdims=True))
            worth = inclusive
        return worth.ravel(), chance.reshape(self.count, -1) * np.isfinite(worth).reshape(-1, 1)

    def step(self, t, matrices, tomorrow):
        plain, discounted = matrices
        doomed = np.isinf(tomorrow["value"])
        known = {x: (plain @ np.where(doomed, 0, tomorrow[x])).reshape(self.today) for x in self.operands}
        draws = np.prod(
            np.broadcast_arrays(
                *(self.matrix(z, t)[self.index[z], self.index[f"{z}_next"]] for z in self.spec["shocks"])
            ),
            axis=0,
        )
        reward = self.evaluate(self.spec.get("objective", self.spec["reward"]), t, **known)
        worth = self.by_action(np.where(draws > 0, draws * reward, 0)).sum(axis=2)
        worth = worth + (discounted @ np.where(doomed, 0, tomorrow["value"])).reshape(worth.shape)
        open_ = (self.at(self.spec["feasible"], t, known) != 0) & (plain @ doomed == 0).reshape(worth.shape)
        value, chance = self.logit(np.where(open_, worth, -np.inf))
        known["value"] = value.reshape(*self.shape, *[1] * (len(self.full) - len(self.shape)))
        today = {x: mean(chance, self.at(text, t, known)) for x, text in self.operands.items()}
        weights = sparse.csr_matrix((chance.ravel(), np.arange(chance.size), np.arange(self.count + 1) * self.actions))
        return today | {"value": value}, {"chance": chance, "known": known, "plain": plain, "weights": weights}

    @np.errstate(all="ignore")
    def solve(self):
        """Each period's solution, or None if there is no limit."""
        tomorrow, solved = self.start(), []
        matrices = self.moves_of(0)
        for t in reversed(range(self.horizon or 0)):
            tomorrow, period = self.step(t, self.moves_of(t), tomorrow)
            solved.insert(0, period)
        for _ in range(0 if self.horizon else 2000):
            today, period = self.step(0, matrices, tomorrow)
            if all(np.allclose(today[x], tomorrow[x], *[1e-14 if x == "value" else 1e-11] * 2) for x in today):
                return [period]
            tomorrow = today
        return solved or None

    def moves_of(self, t):
        spec, self.spec = self.spec, self.spec | {"reward": 0, "feasible": 1}
        matrices = self.period(t)[1:]
        self.spec = spec
        for matrix in matrices:
            matrix.eliminate_zeros()
        return matrices


def mean(chance, x):
    return np.where(chance > 0, chance * x, 0).sum(axis=1)
