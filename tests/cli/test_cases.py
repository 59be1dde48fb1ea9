"""Small models against the answers of other solvers."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import DATA

CASES = sorted(path.stem for path in (DATA / "cases").glob("*.json"))


def load(name):
    path = DATA / "cases" / name
    with np.load(path.with_suffix(".npz")) as answers:
        return json.loads(path.with_suffix(".json").read_text(encoding="utf-8")), dict(answers)


def assert_matches(got, want, aggregates=(), smooth=1e-12):
    """`smooth` is the tolerance of what moves with the value's own error: chances, and E(...) in the equation."""
    bound, slack = got["error_bound"], want.get("oracle_error_bound", 0)
    size = np.abs(want["value"][np.isfinite(want["value"])]).max()
    assert got["converged"] == 1
    if want.get("oracle_proved", 1):
        assert bound <= max(got["info_tol"], 100 * slack, 1e-12 * size)
    else:
        assert bound == np.inf
        bound, slack = got["info_error_estimate"], 1e-11  # the other solver stops at steps of 1e-12
        assert bound <= got["info_tol"]
    gap = want["policy_gap"]
    too_close = (gap > 0) & (gap < 4 * (bound + slack) + 1e-12)  # an exact tie must go to the lowest index
    for name, array in want.items():
        if name == "policy_gap" or name.startswith("oracle_"):
            continue
        assert got[name].shape == array.shape, name
        if name == "value":
            assert_allclose(got[name], array, 1e-12, bound + slack + 1e-13)
        elif name == "distribution":
            assert_allclose(got[name], array, 0, 1e-8)
        elif name in aggregates:
            assert_allclose(got[name], array, 1e-7, 1e-7, err_msg=name)
        else:
            decided = ~too_close if array.shape == gap.shape else ...
            assert_allclose(got[name][decided], array[decided], 1e-11, smooth, err_msg=name)


@pytest.mark.sanitized_cases(len(CASES))
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("search", ["auto", "exhaustive"])
def test_case(bellman, backend, name, search):
    model, want = load(name)
    options = (*backend, "--search", search)
    if "equilibrium" in model:
        got = bellman.solve(model, *options)
        for unknown in model.pop("equilibrium"):  # a zero on a jump is a tie, so arrays are compared at stored prices
            assert got[unknown] == pytest.approx(want[unknown], abs=1e-4)
            model["parameters"][unknown] = float(want[unknown])
    if name.startswith("future"):
        for method in ("auto", "vfi"):
            got = bellman.solve(model, *options, "--method", method)
            assert_matches(got, want, [*model["aggregates"], *model.get("moments", ())], smooth=1e-8)
    else:
        assert_matches(bellman.solve(model, *options), want, model.get("aggregates", ()))


@pytest.mark.parametrize("name", ["growth-deterministic", "growth-log", "model-doomed-states"])
def test_textbook_method(bellman, backend, name):
    model, want = load(name)
    textbook = ("--method", "vfi", "--search", "exhaustive", "--expectation", "blas")
    assert_matches(bellman.solve(model, *backend, *textbook), want)


def test_doomed_states_are_not_inherited_from_a_start(bellman, backend):
    model, want = load("model-doomed-states")
    start = bellman.solve(model, *backend, "--set", "r=0.06")
    assert (np.isinf(start["value"]) & np.isfinite(want["value"])).any()
    (bellman.folder / "solved.h5").rename(bellman.folder / "start.h5")
    assert_matches(bellman.solve(model, *backend, "--init", "start.h5"), want)


def test_doomed_states_are_not_inherited_from_a_trial(bellman, backend):
    model, want = load("model-doomed-states")
    rate = model["parameters"]["r"]
    model["parameters"].update(x=0, r=f"if(abs(x - 0.4) < 0.01, {rate}, 0.06)")
    model["equilibrium"] = {"x": {"min": 0, "max": 1, "zero": "x - 0.4"}}
    got = bellman.solve(model, *backend)
    assert got["info_trials"] > 1
    assert_matches(got, want)


def test_doomed_states_are_not_inherited_from_a_coarse_grid(bellman, backend):
    model, _ = load("model-doomed-states")
    model["states"]["a"]["n"] = 1201
    plain = bellman.solve(model, *backend, "--method", "vfi")
    got = bellman.solve(model, *backend)
    assert got["info_step_states"][0] < got["value"].size
    assert np.isinf(plain["value"]).any()
    assert_allclose(got["value"], plain["value"], 0, got["error_bound"] + plain["error_bound"])
