"""Drawn models with laws of motion, against a brute-force solver. BELLMAN_TEST_MODELS sets how many."""

import numpy as np
import pytest
import scipy.sparse as sparse
from moving import Brute, draw_moving_model, long_run_average
from support import check_lot, lots, read, write

OPTIONS = [(), (), (), ("--search", "exhaustive"), ("--method", "vfi"), ("--precision", "single")]


class Comparison:
    """A result on the brute-force solver's axes, which include a shock that was integrated out."""

    def __init__(self, brute, result):
        self.brute, self.result = brute, result
        self.shape = [n if name in result else 1 for name, n in zip(brute.axes, brute.shape, strict=True)]

    def array(self, name, t):
        array = self.result[name][t] if self.brute.horizon else self.result[name]
        return np.broadcast_to(array.reshape(self.shape), self.brute.shape).ravel()

    def policy(self, t):
        flat = np.zeros(self.brute.count, int)
        for name in self.brute.controls:
            flat = flat * len(self.brute.grid[name]) + self.array(f"{name}_index", t)
        return np.where(np.isfinite(self.array("value", t)), flat, -1)

    def check_period(self, t, objective, plain):
        """Gives the chances of moving under the result's policy."""
        value, alive = objective.max(axis=1), np.isfinite(objective.max(axis=1))
        allowed = self.result["error_bound"] + 2e-12
        assert np.array_equal(np.isfinite(self.array("value", t)), alive)
        assert np.abs(self.array("value", t)[alive] - value[alive]).max(initial=0) <= allowed
        rows = self.brute.chosen(self.policy(t))
        assert (value[alive] - objective.ravel()[rows][alive]).max(initial=0) <= 2 * allowed
        moves = sparse.diags(alive * 1.0) @ plain[rows]
        for name in self.brute.spec["states"]:
            expected = moves @ self.brute.under(self.policy(t), self.brute.evaluate(name))
            assert self.array(f"{name}_next", t)[alive] == pytest.approx(expected[alive], abs=1e-12)
        return moves

    def under_policy(self, text, t):
        return self.brute.under(self.policy(t), self.brute.evaluate(text, t))

    def check_mass(self, t, mass):
        marginal = mass.reshape(self.brute.shape).sum(tuple(np.flatnonzero(np.array(self.shape) == 1)))
        found = self.result["distribution"][t] if self.brute.horizon else self.result["distribution"]
        assert np.abs(found.ravel() - marginal.ravel()).sum() < 2e-9
        mean = mass[mass > 0] @ self.under_policy("c", t)[mass > 0]
        assert self.result["C"].ravel()[t] == pytest.approx(mean, abs=1e-8)

    def check_cohort(self, moves):
        mass = self.brute.entrants()
        for t, move in enumerate(moves):
            assert self.result.get("stat_alive", np.ones(len(moves)))[t] == pytest.approx(mass.sum(), abs=1e-13)
            self.check_mass(t, mass / mass.sum())
            mass = (mass * self.under_policy(self.brute.spec.get("survival", 1), t)) @ move

    def check_long_run(self, move):
        brute, alive = self.brute, self.policy(0) >= 0
        start = brute.entrants() if "initial" in brute.spec else alive / alive.sum()
        stay = self.under_policy(brute.spec.get("survival", 1), 0)
        leavers = sparse.csr_matrix((1 - stay)[:, None]) @ sparse.csr_matrix(start)
        mass = long_run_average((sparse.diags(stay) @ move + leavers).tocsr(), start)
        self.check_mass(0, mass)
        later = mass @ move @ np.where(alive, self.under_policy("c * w", 0), 0)
        assert self.result["Later"] == pytest.approx(later, abs=1e-8)


def check_model(bellman, backend, seed):
    spec = draw_moving_model(seed)
    brute = Brute(spec)
    solved = brute.solve()
    source = write(bellman.folder / "model.json", spec)
    run = bellman("solve", source, "-o", "drawn.h5", *backend, *OPTIONS[seed % len(OPTIONS)], expect=None)
    doomed = [np.isinf(objective.max(axis=1)) for objective, _ in solved]
    if np.all(doomed) or ("initial" in spec and brute.entrants()[doomed[0]].any()):
        assert run.returncode == 2
        assert "value -inf" in run.stderr
        return False
    assert run.returncode == 0, run.stderr
    comparison = Comparison(brute, read(bellman.folder / "drawn.h5"))
    assert comparison.result["error_bound"] < (0.05 if "single" in run.args else 1e-8)
    moves = [comparison.check_period(t, *period) for t, period in enumerate(solved)]
    if brute.horizon:
        comparison.check_cohort(moves)
    else:
        comparison.check_long_run(moves[0])
    return True


@pytest.mark.parametrize("lot", lots(120))
@pytest.mark.sanitized_cases(1)
def test_drawn_models_agree_with_brute_force(bellman, backend, lot):
    check_lot(lot, lambda seed: check_model(bellman, backend, seed), draw_moving_model)
