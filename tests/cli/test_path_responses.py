"""Linear paths, sums of responses and brief passes, against whole passes."""

import numpy as np
import pytest
from path_support import ECONOMY, UNDOOMED, changes, varied
from support import MODELS, model_in


def test_the_linear_path_is_the_limit_of_small_ones(bellman):
    linear = bellman.path_of(ECONOMY, "--linear")
    small = bellman.path_of(ECONOMY, *changes(Z="Z + 0.00005 * 0.6^period"))
    for name in ("K", "C", "r", "stat_mean_c"):
        first = small[f"stat_before_{name.replace('stat_mean_c', 'C')}"]
        deviation = linear[name] - first
        np.testing.assert_allclose(1000 * (small[name] - first), deviation, atol=2e-3 * abs(deviation).max())


SUMMED = {
    "one unknown": UNDOOMED,
    "two changes": {
        **UNDOOMED,
        "path": {"periods": 80, "change": {"Z": [1.02, 0.97, 1], "beta": "beta + 0.01 * (period == 7)"}},
    },
    "moments and leads": {
        **UNDOOMED,
        "moments": {"growth": "lead(C) / lag(C)"},
        "aggregates": {**ECONOMY["aggregates"], "interest": "r * a"},
    },
    "hank": {**model_in(MODELS / "hank.json"), "path": {**model_in(MODELS / "hank.json")["path"], "periods": 100}},
}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", SUMMED)
def test_a_sum_of_responses_is_the_linear_path_that_passes_find(bellman, backend, name):
    """Keeping every period's arrays takes passes."""
    model, options = SUMMED[name], ("--linear", *backend, *(("--set", "na=60") if name == "hank" else ()))
    summed, passed = bellman.path_of(model, *options), bellman.path_of(model, *options, "--keep", "all")
    assert summed["iterations"] == 0 < passed["iterations"]
    for series in (*model["aggregates"], *model.get("moments", ()), *model["equilibrium"], "value"):
        first = passed[f"stat_before_{series}"]
        deviation = passed[series][0 if series == "value" else slice(None)] - first
        np.testing.assert_allclose(summed[series] - first, deviation, atol=1e-3 * abs(deviation).max() + 1e-6)
    weight = passed["distribution"][0]
    assert (weight * abs(summed["c"] - passed["c"][0])).sum() < 1e-3 * abs(passed["C"] - passed["stat_before_C"]).max()


@pytest.mark.parametrize("options", [(), ("--linear",), ("--keep", "all")])
@pytest.mark.parametrize("rise", [0, 1])
@pytest.mark.sanitized_cases(1)
def test_a_constant_in_the_reward_adds_up_along_a_path(bellman, backend, options, rise):
    periods = 300
    change = {"Z": "Z * (1 + 0.001 * 0.6^period)", "beta": "beta + 0.001 * (period == 3)"}
    change |= {"joy": f"joy + {rise} * (period < 3)"} if rise else {}
    model = {**varied(UNDOOMED, joy=2), "path": {"periods": periods, "change": change}}
    plain = bellman.path_of(model, *options, *backend)
    moved = bellman.path_of({**model, "reward": "crra(c, 2) + joy"}, *options, *backend)
    assert rise or (moved["iterations"] == 0) == ("--linear" in options)
    value = 2 / (1 - 0.9)
    for t in reversed(range(periods)):
        value = 2 + rise * (t < 3) + (0.9 + 0.001 * (t == 3)) * value
    gain = moved["value"] - plain["value"]
    np.testing.assert_allclose(gain[0] if "all" in options else gain, value, rtol=1e-7)


def fading(model, shock, **more):
    return {**model, "path": {"periods": 300, "change": {"Z": f"Z * (1 + {shock} * 0.6^period)"}}, **more}


BRIEF = {
    "small": fading(UNDOOMED, 1e-3),
    "large": fading(UNDOOMED, -0.1),
    "moments and leads": fading(SUMMED["moments and leads"], 0.01),
    "a kink at the steady state": fading(
        UNDOOMED, 0.01, aggregates={**ECONOMY["aggregates"], "boon": "max(K - steady(K), 0) * a"}
    ),
    "hank": varied(model_in(MODELS / "hank.json"), na=60),
}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", BRIEF)
def test_brief_passes_find_the_path_that_whole_ones_do(bellman, backend, name):
    """Keeping every period's arrays takes whole passes."""
    model = BRIEF[name]
    brief, whole = bellman.path_of(model, *backend), bellman.path_of(model, "--keep", "all", *backend)
    for series in (*model["aggregates"], *model.get("moments", ()), *model["equilibrium"], *model["parameters"]):
        np.testing.assert_allclose(brief[series], whole[series], rtol=5e-9, atol=5e-9, err_msg=series)
    for array in ("value", "c", "distribution"):
        np.testing.assert_allclose(brief[array], whole[array][0], rtol=5e-8, atol=5e-8, err_msg=array)


def test_a_change_that_has_no_derivative_has_a_path(bellman):
    def gift(formula, **more):
        model = varied(UNDOOMED, regime=0, gift=formula, **more)
        return bellman.path_of({**model, "path": {"periods": 80, "change": {"regime": "period == 3"}}})

    listed, plain = gift("cheque[regime]", cheque=[0, 0.05]), gift("0.05 * regime")
    assert abs(plain["K"] - plain["stat_before_K"]).max() > 1e-3
    np.testing.assert_allclose(listed["K"], plain["K"], atol=1e-8)


@pytest.mark.parametrize(("floor", "warns"), [("steady(r)", True), ("steady(r) - 0.01", False)])
def test_a_kink_at_the_steady_state_has_no_derivative(bellman, floor, warns):
    model = varied(UNDOOMED, gift=f"max(r - ({floor}), 0)")
    assert ("at its kink" in str(bellman.path_of(model, "--linear")["info_warnings"])) == warns
    assert "at its kink" not in str(bellman.path_of(model)["info_warnings"])


def test_a_linear_path_expects_period_1(bellman):
    path = bellman.path_of({**UNDOOMED, "define": {**UNDOOMED["define"], "foreseen": "E(Z)"}}, "--linear")
    np.testing.assert_allclose(path["foreseen"], path["Z"][1], atol=1e-8)
    assert abs(path["Z"][1] - path["stat_before_Z"]) > 1e-3


@pytest.mark.sanitized_cases(0)
def test_a_linear_path_that_leaves_its_conditions_unmet_is_no_path(bellman):
    """The changes are scaled down, so even the first error is small."""
    options = ("--set", "frisch=0.01", "--set", "na=60", "--linear")
    assert "no path was found" in bellman("path", MODELS / "hank.json", *options, expect=3).stderr
