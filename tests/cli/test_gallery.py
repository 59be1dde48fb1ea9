"""Every model in models/ solves, and has nothing to warn of."""

import pytest
from support import MODELS, model_in

EXPECTED = {"aiyagari-calibrated": {"r": 0.04}}
# With a fee to adjust, those at the top of any grid stay there.
STAYS_ON_TOP = {"two-assets"}


@pytest.mark.parametrize("name", sorted(path.stem for path in MODELS.glob("*.json")))
def test_model(bellman, backend, name):
    result = bellman.solve(MODELS / f"{name}.json", *backend)
    tol = model_in(MODELS / f"{name}.json").get("tol", 1e-8)
    assert result["converged"] == 1
    assert result["info_error_estimate" if "info_error_estimate" in result else "error_bound"] <= tol
    warnings = str(result["info_warnings"]).splitlines()
    assert [line for line in warnings if not (name in STAYS_ON_TOP and "presses on the top" in line)] == []
    for residual in (dataset for dataset in result if dataset.endswith("_residual")):
        assert abs(result[residual]) < 0.01
    for parameter, value in EXPECTED.get(name, {}).items():
        assert result[parameter] == pytest.approx(value, abs=1e-4)
