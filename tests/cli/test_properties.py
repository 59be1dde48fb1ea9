"""Seeded properties of drawn models. BELLMAN_TEST_MODELS sets how many are held against the independent solver."""

import numpy as np
import pytest
from drawn import draw_model, long_run, objectives, policy_iteration
from support import FAULTS, check_lot, lots, model_in, read, write

EPSILON = np.finfo(float).eps


def check_model(bellman, backend, seed):
    drawn = draw_model(seed)
    source = write(bellman.folder / "model.json", drawn.spec)
    run = bellman("solve", source, "--distribution", "-o", "drawn.h5", *backend, expect=None)
    if run.returncode == 2:
        assert "every state has value -inf" in run.stderr
        return False
    assert run.returncode == 0, run.stderr
    result, discount = read(bellman.folder / "drawn.h5"), drawn.spec["discount"]
    p, policy = result["y_transition"], result["a_next_index"]
    reward, size = drawn.reward(result["y"], result["a"])
    value, objective = policy_iteration(reward, p, discount)
    alive = np.isfinite(value)
    assert np.array_equal(np.isfinite(result["value"]), alive)
    assert np.array_equal(policy >= 0, alive)

    def chosen(array):
        return np.take_along_axis(np.broadcast_to(array, reward.shape), policy[..., None], 2)[..., 0][alive]

    allowed = result["error_bound"] + 64 * EPSILON * chosen(size).max() / (1 - discount)  # powers differ in last digits
    assert np.abs(result["value"][alive] - value[alive]).max() <= allowed
    own = objectives(reward, p, discount, result["value"])
    assert (own.max(axis=2)[alive] - chosen(own)).max() <= allowed
    scale = np.abs(value[alive]).max()
    assert (objective.max(axis=2)[alive] - chosen(objective)).max() <= max(
        2e-8 * scale, allowed - result["error_bound"]
    )
    mass, classes = long_run(policy, p)
    assert result["info_closed_classes"] == classes
    assert np.abs(result["distribution"] - mass).sum() < 1e-9
    return True


@pytest.mark.parametrize("lot", lots(80))
@pytest.mark.sanitized_cases(1)
def test_the_bound_the_policy_and_the_distribution_are_right(bellman, backend, lot):
    check_lot(lot, lambda seed: check_model(bellman, backend, seed), draw_model)


def leads(result, utility, discount):
    """By how much the best choice beats the second, as a share of its own objective."""
    c = 1.03 * result["a"][None, :, None] + result["y"][:, None, None] - result["a"]
    reward = np.where(c > 0, utility(np.where(c > 0, c, 1)), -np.inf)
    best = np.sort(objectives(reward, result["y_transition"], discount, result["value"]), axis=2)
    return (best[..., -1] - best[..., -2]) / np.abs(best[..., -1])


UTILITIES = {
    "crra(c, 3)": lambda c: c**-2 / -2,
    "crra(c, 7)": lambda c: c**-6 / -6,
    "log(c)": np.log,
    "sqrt(c)": np.sqrt,
}


@pytest.mark.parametrize("keys", [{}, {"horizon": 12}])
@pytest.mark.parametrize("utility", UTILITIES)
def test_units_do_not_change_the_policy(bellman, backend, utility, keys):
    model = model_in(FAULTS / "dollars.json") | {"reward": f"scale * {utility}"} | keys
    model["parameters"] = {"unit": 1, "scale": 1}
    model["states"]["a"]["n"] = 700
    del model["aggregates"]
    plain = bellman.solve(model | {"tol": 1e-300}, *backend)
    clear = True if keys else leads(plain, UTILITIES[utility], 0.95) > 1e-11
    assert np.mean(clear) > 0.99
    for name in ("unit", "scale"):
        for power in range(-12, 13, 3):
            scaled = bellman.solve(model, "--set", f"{name}=1e{power}", *backend)
            assert not (clear & (scaled["a_next_index"] != plain["a_next_index"])).any(), f"{name} 1e{power}"
