"""Drawn models with the future inside the equation, against plain iteration. BELLMAN_TEST_MODELS sets how many."""

import numpy as np
import pytest
import scipy.sparse as sparse
from moving import long_run_average
from recursive import Iteration, draw_priced_model, draw_recursive_model, mean
from scipy.sparse.linalg import spsolve
from support import check_lot, lots, read, write
from test_moving_models import Comparison


class Check(Comparison):
    def at(self, text, t):
        return self.brute.at(text, t, self.solved[t]["known"])

    def value(self, t):
        return self.solved[t]["known"]["value"].ravel()

    def move(self, t, factor=1):
        period = self.solved[t]
        factor = np.where(period["chance"] > 0, factor, 0).ravel()
        return period["weights"] @ sparse.diags(factor) @ period["plain"]

    def check_arrays(self, t):
        brute, chance, alive = self.brute, self.solved[t]["chance"], np.isfinite(self.value(t))
        allowed = self.result.get("info_error_estimate", self.result["error_bound"])
        assert self.array("value", t) == pytest.approx(self.value(t), abs=allowed + 1e-10)
        for name in ("c", *brute.operands, *brute.controls):
            assert self.array(name, t)[alive] == pytest.approx(mean(chance, self.at(name, t))[alive], 1e-5, 1e-6)
        if "s_probability" in self.result:
            found = self.result["s_probability"][t] if brute.horizon else self.result["s_probability"]
            for k, point in enumerate(brute.grid["s"]):
                each = np.broadcast_to(found[..., k].reshape(self.shape), brute.shape).ravel()
                assert each[alive] == pytest.approx(mean(chance, self.at("s", t) == point)[alive], abs=1e-6)

    def check_present_value(self):
        later = 0 * self.solved[0]["chance"][:, 0]
        for t in reversed(range(len(self.solved))):
            c, alive = mean(self.solved[t]["chance"], self.at("c", t)), np.isfinite(self.value(t))
            if self.brute.horizon:
                later = c + 0.8 * self.move(t) @ later
            else:
                later = spsolve((sparse.identity(len(c)) - 0.8 * self.move(t)).tocsc(), c)
            assert self.array("pv", t)[alive] == pytest.approx(later[alive], abs=1e-5)

    def masses(self):
        brute, alive = self.brute, np.isfinite(self.value(0))
        stay = [self.at(brute.spec.get("survival", 1), t) for t in range(len(self.solved))]
        masses = [brute.entrants() if "initial" in brute.spec else alive / alive.sum()]
        for t in range(len(self.solved) - 1):
            masses.append(masses[-1] @ self.move(t, stay[t]))
        if brute.horizon:
            return masses
        leavers = sparse.csr_matrix(mean(self.solved[0]["chance"], 1 - stay[0])[:, None]) @ sparse.csr_matrix(masses[0])
        matrix = (self.move(0, stay[0]) + leavers).tocsr()
        if brute.count > 300 or not brute.scales.any():
            return [long_run_average(matrix, masses[0])]
        power = matrix.toarray() + np.eye(brute.count)  # elimination cannot tell a chance of 1e-70 from none
        for _ in range(1100):
            power = power @ power
            power /= power.sum(axis=1, keepdims=True)
        return [masses[0] @ power]

    def check_population(self):
        weight = np.array(
            [mass[:, None] * period["chance"] for mass, period in zip(self.masses(), self.solved, strict=True)]
        )
        c = np.where(weight > 0, [self.at("c", t) for t in range(len(weight))], 0)
        assert self.result["C"].ravel() == pytest.approx((weight * c).sum((1, 2)) / weight.sum((1, 2)), abs=1e-5)
        spread = np.sqrt(np.average((c - np.average(c, weights=weight)) ** 2, weights=weight))
        assert self.result["spread"] == pytest.approx(spread, abs=1e-5)


def check_model(bellman, backend, seed):
    spec = draw_recursive_model(seed)
    brute = Iteration(spec)
    solved = brute.solve()
    unique = "q" not in spec["define"] or brute.horizon
    source = write(bellman.folder / "model.json", spec)
    run = bellman(
        "solve", source, "-o", "drawn.h5", *backend, *([] if unique and seed % 3 else ["--method", "vfi"]), expect=None
    )
    if solved is None:
        assert run.returncode == 3
        return False
    doomed = [np.isinf(period["known"]["value"].ravel()) for period in solved]
    if np.all(doomed) or ("initial" in spec and brute.entrants()[doomed[0]].any()):
        assert run.returncode == 2
        assert "value -inf" in run.stderr
        return False
    assert run.returncode == 0, run.stderr
    check = Check(brute, read(bellman.folder / "drawn.h5"))
    check.solved = solved
    assert np.isfinite(check.result["error_bound"]) == (not brute.operands)
    for t in range(len(solved)):
        check.check_arrays(t)
    if "pv" in spec["define"]:
        check.check_present_value()
    check.check_population()
    return True


@pytest.mark.parametrize("lot", lots(80))
@pytest.mark.sanitized_cases(1)
def test_drawn_models_agree_with_plain_iteration(bellman, backend, lot):
    check_lot(lot, lambda seed: check_model(bellman, backend, seed), draw_recursive_model)


def check_fixed_point(bellman, backend, seed):
    """There may be several solutions or none, so the result is held against one plain step from itself."""
    spec = draw_priced_model(seed)
    run = bellman("solve", write(bellman.folder / "model.json", spec), "-o", "drawn.h5", *backend, expect=None)
    if run.returncode:
        assert "value -inf" in run.stderr if run.returncode == 2 else "not converged" in run.stderr
        return False
    brute = Iteration(spec)
    found = Comparison(brute, read(bellman.folder / "drawn.h5"))
    value, x = found.array("value", 0), found.array("x", 0)
    with np.errstate(all="ignore"):
        today, _ = brute.step(0, brute.moves_of(0), {"value": value, "q": x})
    allowed = (1 - spec["discount"]) * found.result["info_error_estimate"] + 1e-12
    assert today["value"] == pytest.approx(value, abs=allowed)
    assert today["q"][np.isfinite(value)] == pytest.approx(x[np.isfinite(value)], abs=1e-12)
    return True


@pytest.mark.parametrize("lot", lots(20))
def test_the_default_method_ends_at_a_solution_of_drawn_models_with_prices(bellman, backend, lot):
    check_lot(lot, lambda seed: check_fixed_point(bellman, backend, seed), draw_priced_model)
