"""A price schedule on a long grid starts from a shorter one's. There may be several solutions, so each answer is held
against its own equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import DATA, model_in

ARELLANO = {key: part for key, part in model_in(DATA / "published" / "arellano.json").items() if key != "moments"}


def step(result):
    """The values of repaying and of default, by Arellano's equations with every b' tried."""
    y, b, p, beta = result["y"], result["b"], result["y_transition"], result["beta"]
    value, zero = result["value"], np.abs(b) < 1e-9
    price = p @ (1 - result["d"][..., 0]) / (1 + result["r"])
    c = y[:, None, None] + b[:, None] - (price * b)[:, None, :]
    repay = (np.where(c > 0, -1 / np.maximum(c, 1e-100), -np.inf) + beta * (p @ value[..., 0])[:, None, :]).max(axis=2)
    if not zero.any():
        return repay, -np.inf
    after = p @ value[:, zero][:, 0] @ [result["reentry"], 1 - result["reentry"]]
    return repay, (-1 / np.minimum(y, result["cap"]) + beta * after)[:, None]


@pytest.mark.parametrize(
    "debt",
    [{"n": 641}, {"n": 613, "min": -0.15}, {"n": 640}],
    ids=["both grids hold 0", "only the longer does", "only the shorter does"],
)
@pytest.mark.sanitized_cases(1)
def test_a_start_from_a_shorter_grid_leads_to_a_solution(bellman, backend, debt):
    model = {**ARELLANO, "states": {**ARELLANO["states"], "b": ARELLANO["states"]["b"] | debt}}
    result = bellman.solve(model, "--set", "ny=7", "--set", "sigma=0.05", "--set", "beta=0.9", *backend)
    assert_allclose(result["value"][..., 0], np.maximum(*step(result)), 0, 1e-8)
    assert result["d"][..., 0].any() == (debt["n"] != 640)
    assert result["iterations"] < 25


def test_the_published_calibration_ends_within_its_estimate(bellman, backend):
    result = bellman.solve(ARELLANO, "--set", "nb=641", "--set", "ny=9", *backend)
    repay, default = step(result)
    assert_allclose(result["value"][..., 0], np.maximum(repay, default), 0, 0.047e-8)
    assert (result["d"][..., 0] == (repay < default)).all()
    assert 0.1 < result["d"][..., 0].mean() < 0.9
