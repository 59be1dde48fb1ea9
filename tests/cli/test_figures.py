"""Continuous problems against closed forms, much finer grids and other solvers."""

import os

import pytest
from support import DATA, model_in

FIGURES = DATA / "figures"
RUNS = [
    pytest.param(path.with_suffix(".json"), run, id=f"{path.stem}-{number}")
    for path in sorted(FIGURES.glob("*.expect"))
    for number, run in enumerate(model_in(path)["runs"])
]


@pytest.mark.sanitized_cases(sum(run.id.startswith("continuous") for run in RUNS))
@pytest.mark.parametrize(("model", "run"), RUNS)
def test_figures(bellman, backend, model, run):
    if "two-asset" in model.stem and run["command"][1:] and "BELLMAN_SANITIZED" in os.environ:
        pytest.skip("the finer grids take too long under a sanitizer")
    result = bellman.result_of(run["command"][0], model, *backend, *run["command"][1:])
    for figure in run["figures"]:
        got = result[figure["dataset"]][tuple(figure.get("index", ()))] - result.get(figure.get("minus"), 0)
        assert got == pytest.approx(figure["value"], abs=figure["within"]), figure
