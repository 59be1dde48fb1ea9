"""Models that the tests of paths and Jacobians share."""


def varied(model, **parameters):
    return {**model, "parameters": {**model["parameters"], **parameters}}


def changes(**formulas):
    return [word for name, formula in formulas.items() for word in ("--change", f"{name}={formula}")]


GROWTH = {
    "parameters": {"Z": 0.5**0.7, "idle": 1},  # capital rests at half of what Z = 1 gives
    "states": {"k": {"min": 0.05, "max": 0.2, "n": 1500, "continuous": True}},
    "define": {"c": "Z * k^0.3 - k'"},
    "feasible": "c > 0",
    "reward": "log(c)",
    "discount": 0.95,
    "aggregates": {"K": "k'"},
    "path": {"periods": 25, "change": {"Z": 1}},
}

FIRMS = {
    "parameters": {"beta": 0.9, "p": 1, "cost": 0.3, "stay": 0.8, "spread": 0.3, "wear": 0.2, "live": 0.9, "young": 1},
    "shocks": {"z": {"values": ["1 - spread", "1 + spread"], "transition": [["stay", "1 - stay"], [0.3, 0.7]]}},
    "states": {"k": {"min": 0, "max": 5, "n": 6, "next": "min((1 - wear) * k + i, 5)"}},
    "choices": {"i": {"values": [0, 1, 2], "taste": 0.2}},
    "define": {"y": "z * sqrt(k)", "q": "E(p * i)", "gain": "value - steady(value)"},
    "reward": "p * y - cost * i^2 + 0.1 * q",
    "discount": "beta",
    "survival": "live - 0.1 * (k < 1)",
    "initial": {"k": "young", "z": [0.5, 0.5]},
    "aggregates": {"Y": "y", "I": "i", "Gain": "gain"},
}

SAVERS = {
    "parameters": {"beta": 0.9, "r": 0.03, "w": 1, "limit": 0, "sd": 0.3, "gift": 0, "live": 1},
    "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0.7, "sd": "sd", "exp": True}},
    "states": {"a": {"min": -0.5, "max": 8, "n": 40, "curvature": 2, "continuous": True}},
    "define": {"c": "(1 + r) * a + w * z + gift - a'"},
    "feasible": "c > 0 and a' >= limit",
    "reward": "crra(c, 2)",
    "discount": "beta",
    "aggregates": {"A": "a'", "C": "c"},
}

COHORTS = {
    **SAVERS,
    "horizon": 5,
    "initial": {"a": 0.2},
    "survival": "live - 0.1 * t / (1 + c)",
    "population": "0.9^t",
    "moments": {"pooled_A": "A", "pooled_C": "C"},
}

FIRM = {"Z": 1, "K": 1, "r": "0.3 * Z * lag(K)^-0.7 - 0.2", "w": "0.7 * Z * lag(K)^0.3"}
ECONOMY = {
    **varied(SAVERS, **FIRM),
    "aggregates": {"A": "a'", "held": "a", "C": "c"},
    "equilibrium": {"K": {"min": 0.96, "max": 1.7, "zero": "A - K"}},
    "path": {"periods": 60, "change": {"Z": "Z + 0.05 * 0.6^period"}},
}

UNDOOMED = {**ECONOMY, "states": {"a": {**SAVERS["states"]["a"], "min": 0}}}
