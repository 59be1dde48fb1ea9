"""Newton's corrections between the steps of a continuous model, held against plain steps."""

import pytest
from numpy.testing import assert_allclose

INCOME = {"process": "rouwenhorst", "n": 3, "rho": 0.95, "sd": 0.4, "exp": True}
ASSETS = {"min": 0, "max": 40, "n": 40, "curvature": 2}
SAVER = {
    "shocks": {"z": INCOME},
    "states": {"a": ASSETS | {"continuous": True}},
    "define": {"c": "1.015 * a + z - a'"},
    "feasible": "c > 0",
    "reward": "crra(c, 2)",
    "discount": 0.98,
}
VARIANTS = {
    "saving": {},
    "consumption": {
        "states": {"a": ASSETS | {"next": "1.015 * a + z - c"}},
        "choices": {"c": {"min": 0, "max": "1.015 * a + z"}},
        "define": {},
    },
    "hours": {
        "choices": {"h": {"min": 0, "max": 3}},
        "define": {"c": "1.015 * a + z * h - a'"},
        "reward": "crra(c, 2) - h^3 / 3",
    },
    "two shocks": {
        "shocks": {"z": INCOME, "r": {"values": [0.005, 0.018], "transition": [[0.9, 0.1], [0.05, 0.95]]}},
        "define": {"c": "(1 + r) * a + z - a'"},
    },
    "a state on a grid": {
        "states": SAVER["states"] | {"owner": {"values": [0, 1]}},
        "reward": "crra(c, 2) + 0.05 * owner - 0.1 * (owner' != owner)",
    },
    "two assets": {
        "states": SAVER["states"] | {"b": {"min": 0, "max": 10, "n": 12, "curvature": 2, "continuous": True}},
        "define": {"c": "1.015 * a + 1.005 * b + z - a' - b' - 0.05 * (a' - a)^2"},
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_corrections_reach_the_same_answer_in_far_fewer_steps(bellman, variant):
    model = SAVER | VARIANTS[variant]
    quick = bellman.solve(model, "--backend", "cpu")
    plain = bellman.solve(model, "--backend", "cpu", "--method", "vfi")
    assert_allclose(quick["value"], plain["value"], 0, 1e-7)
    assert_allclose(quick["a_next"], plain["a_next"], 0, 1e-5)
    assert quick["iterations"] < plain["iterations"] / 8


def market(n, **changes):
    """Savings have a pole at r = 1 / 0.96 - 1, just past the range."""
    return (
        SAVER
        | {
            "parameters": {"r": 0.01},
            "states": {"a": ASSETS | {"max": 100, "n": n, "continuous": True}},
            "define": {"c": "(1 + r) * a + z - a'"},
            "discount": 0.96,
            "aggregates": {"A": "a"},
            "equilibrium": {"r": {"min": 0, "max": 0.0415, "zero": "A - 9"}},
        }
        | changes
    )


@pytest.mark.parametrize("reward", ["crra(c, 2)", "crra(c + 0.2, 4.5)", "-exp(-c)"])
@pytest.mark.parametrize("n", [60, 700])
def test_a_market_beside_a_pole_clears_in_few_trials(bellman, backend, reward, n):
    found = bellman.solve(market(n, reward=reward), *backend)
    fixed = market(n, reward=reward, parameters={"r": float(found["r"])}, tol=1e-11)
    del fixed["equilibrium"]
    assert abs(found["r_residual"]) <= 1e-8
    assert_allclose(bellman.solve(fixed, *backend)["A"], 9, 0, 1e-6)
    assert found["info_trials"] <= 14


@pytest.mark.parametrize("feasible", [{"feasible": "c > 0"}, {}])
@pytest.mark.parametrize("aversion, top, income", [(2, 1000, 1), (15, 80, 1), (1, 8000, 100)])
def test_values_of_a_hundred_orders_of_magnitude_all_settle(bellman, backend, feasible, aversion, top, income):
    """With CARA utility, far from both ends of the grid, consumption rises by the interest on wealth."""
    model = feasible | {
        "shocks": {"z": {"process": "rouwenhorst", "n": 5, "rho": 0.9, "sigma": 0.2, "exp": True}},
        "states": {"a": {"min": 0, "max": top, "n": 100, "curvature": 2, "continuous": True}},
        "define": {"c": f"1.03 * a + {income} * z - a'"},
        "reward": f"-exp(-{aversion} * c)",
        "discount": 0.96,
    }
    result = bellman.solve(model, *backend)
    assert (result["value"] < 0).all()
    assert_allclose((result["c"][:, 70] - result["c"][:, 60]) / (result["a"][70] - result["a"][60]), 0.03, rtol=0.1)
