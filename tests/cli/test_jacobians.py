"""Jacobians against differences of whole paths."""

import numpy as np
import pytest
from path_support import COHORTS, FIRMS, SAVERS, changes, varied
from support import write

TWISTS = "1 + 0.5 * lag(lead(x)) + 0.3 * lead(lead(x)) - 0.2 * lag(lag(x)) + 0.1 * lag(lead(lead(x)))"
RECURSIVE = {k: v for k, v in SAVERS.items() if k not in ("reward", "discount")} | {
    "objective": "((1 - beta) * c^0.5 + beta * E(value^-3)^(-0.5 / 3))^2"
}
DIFFERENCED = {
    "savers": (SAVERS, ["r", "beta", "sd", "gift"]),
    "firms": (FIRMS, ["p", "stay", "live", "wear"]),
    "cohorts": (COHORTS, ["r", "w", "beta"]),
    "shifts": (varied(SAVERS, x=0, w=TWISTS), ["x"]),
    "recursive": (RECURSIVE, ["r"]),
}
WORKERS = {**SAVERS, "define": {"c": "(1 + r) * a + w * z * h + gift - a'"}, "reward": "crra(c, 2) - h^2 / 2"}
SEASONS = "seasons, which no sample of the periods may smooth over"
FAR_AHEAD = {
    "a limit that binds": SAVERS,
    "two assets": {
        **SAVERS,
        "states": {name: {"min": 0, "max": 8, "n": 20, "curvature": 2, "continuous": True} for name in "ba"},
        "define": {"c": "(1 + r) * a + b + w * z - a' - b' - (a' - a)^2"},
        "aggregates": {"A": "a'", "B": "b'", "C": "c"},
    },
    "hours": {**WORKERS, "choices": {"h": {"min": 0, "max": 3}}, "aggregates": {"A": "a", "H": "h"}},
    "a state that is not chosen": {
        **WORKERS,
        "states": {"h": {"min": 0.5, "max": 1.5, "n": 5, "next": "0.6 * h + 0.3 * z"}, **SAVERS["states"]},
    },
    "exits": {**SAVERS, "survival": "0.9 + 0.05 * (z > 1)", "initial": {"a": 1}},
    "exits that are chosen": {**SAVERS, "survival": "1 - 0.1 / (1 + c)", "initial": {"a": 1}},
    "a law": {
        **SAVERS,
        "states": {"a": {"min": 0, "max": 8, "n": 40, "curvature": 2, "next": "cash - c"}},
        "choices": {"c": {"min": 0, "max": "cash"}},
        "define": {"cash": "(1 + r) * a + w * z"},
        "feasible": "c > 0",
    },
    SEASONS: {
        **SAVERS,
        "shocks": {**SAVERS["shocks"], "s": {"values": [0.8, 1, 1.2], "transition": np.roll(np.eye(3), 1, 1).tolist()}},
        "define": {"c": "(1 + r) * a + w * z * s - a'"},
        "aggregates": {"A": "a'", "Winter": "c * (s < 0.9)"},
    },
    "welfare": {**SAVERS, "aggregates": {"V": "value", "C": "c"}},
}


def assert_is_difference_of_paths(bellman, model, inputs, periods, dates, backend, atol=2e-5):
    result = bellman.jacobian_of(model, ",".join(inputs), "--periods", periods, *backend)
    outputs = [f"pooled_{output}" if "horizon" in model else output for output in result["output"]]
    for i, parameter in enumerate(inputs):
        for date in dates:
            steps = [changes(**{parameter: f"{parameter} + {h} * (period == {date})"}) for h in (1e-5, -1e-5)]
            up, down = (bellman.path_of(model, "--periods", periods, *step, *backend) for step in steps)
            expected = np.array([up[output] - down[output] for output in outputs]) / 2e-5
            np.testing.assert_allclose(result["jacobian"][:, i, :, date], expected, atol=atol, rtol=1e-4)


@pytest.mark.sanitized_cases(3)
@pytest.mark.parametrize("name", DIFFERENCED)
def test_a_jacobian_is_the_difference_of_two_paths(bellman, backend, name):
    assert_is_difference_of_paths(bellman, *DIFFERENCED[name], 9, (0, 1, 4), backend)


@pytest.mark.sanitized_cases(2)
@pytest.mark.parametrize("name", FAR_AHEAD)
def test_news_from_far_ahead_is_too(bellman, backend, name):
    """So many periods are taken by the tangent, where a model suits it."""
    assert_is_difference_of_paths(bellman, FAR_AHEAD[name], ["r", "w"], 40, (5, 30), backend)


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", [SEASONS, "a limit that binds", "exits", "two assets"])
def test_dates_between_the_samples_are_too(bellman, backend, name):
    """Patience keeps late news loud enough to be missed."""
    model = varied(FAR_AHEAD[name], beta=0.985, r=0.01)
    assert_is_difference_of_paths(bellman, model, ["r"], 120, (67, 104), backend)


def test_an_output_that_picks_out_a_faint_cycle(bellman, backend):
    """Odd and even months save all but alike, so their gap is small beside what a probe of all states sees."""
    months = {"values": list(range(12)), "transition": np.roll(np.eye(12), 1, 1).tolist()}
    model = varied(SAVERS, beta=0.985, r=0.005) | {
        "shocks": {"s": months, "z": {"process": "rouwenhorst", "n": 3, "rho": 0.96, "sd": 0.5, "exp": True}},
        "states": {"a": {"min": 0, "max": 120, "n": 60, "curvature": 2.5, "continuous": True}},
        "define": {"c": "(1 + r) * a + if(s < 6, 1.6, 0.4) * z - a'"},
        "aggregates": {"Gap": "a' * (1 - 2 * mod(s, 2))"},
    }
    assert_is_difference_of_paths(bellman, model, ["r"], 300, (298,), backend, atol=1e-6)


def test_cublas_gives_the_jacobian_that_openblas_does(bellman, gpu):
    options = (SAVERS, "r,w", "--periods", 40)
    own, other = (
        bellman.jacobian_of(*options, *gpu, "--expectation", "blas"),
        bellman.jacobian_of(*options, "--backend", "cpu"),
    )
    np.testing.assert_allclose(own["jacobian"], other["jacobian"], atol=1e-5)


def test_the_units_of_an_input_do_not_matter(bellman):
    model = varied(SAVERS, cents=0, billions=0, gift="1e-7 * cents + 1e4 * billions")
    by = bellman.jacobian_of(model, "gift,cents,billions", "--periods", 6)["jacobian"]
    np.testing.assert_allclose(1e7 * by[:, 1], by[:, 0], atol=1e-5)
    np.testing.assert_allclose(1e-4 * by[:, 2], by[:, 0], atol=1e-5)


def test_an_input_at_the_end_of_its_range(bellman):
    at, near = (bellman.jacobian_of(varied(FIRMS, stay=x), "stay", "--periods", 6) for x in (1, 0.9999))
    np.testing.assert_allclose(at["jacobian"], near["jacobian"], atol=2e-3)
    path = bellman.path_of(varied(FIRMS, stay=1), "--periods", 6, "--linear", *changes(stay="[0.5, 1]"))
    np.testing.assert_allclose(path["Y"] - path["stat_before_Y"], -0.5 * at["jacobian"][0, 0, :, 0], atol=1e-4)


@pytest.mark.parametrize("command", [("jacobian", "--inputs", "r"), ("path", "--linear", "--change", "r=[0.04, 0.03]")])
def test_derivatives_of_a_policy_on_a_grid_are_warned_of(bellman, command):
    model = {**SAVERS, "states": {"a": {"min": 0, "max": 8, "n": 40}}}
    run = bellman(*command, write(bellman.folder / "m.json", model), "--periods", 30)
    assert "a derivative means little" in run.stderr
    assert '"continuous", or give it a "taste"' in run.stderr


def test_derivatives_of_thresholds_are_warned_of(bellman):
    model = {
        **SAVERS,
        "aggregates": {"C": "c", "Poor": "c < 0.8", "Rich": "a > 2"},
        "moments": {"mid": "percentile(a, 50)"},
    }
    assert str(bellman.jacobian_of(model, "r", "--periods", 3)["info_warnings"]).count("Poor: a percentile, or") == 1
    assert "Poor, mid: a" in str(bellman.path_of(model, "--periods", 3, "--linear", "--change", "w=2")["info_warnings"])
    assert "a percentile" not in str(bellman.path_of(model, "--periods", 3, "--change", "w=2")["info_warnings"])


@pytest.mark.parametrize(
    ("model", "change", "words"),
    [
        (varied(COHORTS, w=[1, 2, 2, 1, 0.5]), "w=[1, 1, 1, 1, 1]", "its list runs over periods"),
        ({**FIRMS, "aggregates": {"Z": "z / z.mean"}}, "stay=[0.5, 0.8]", "write steady(z.mean)"),
        (SAVERS, "w=[1, 2, 3, 4, 1]", "has 5 entries, but the path has 4 periods"),
        (SAVERS, "gift=[30, 0]", "in period 0: the policy presses on the top"),
    ],
)
def test_a_change_that_may_not_be_meant(bellman, model, change, words):
    assert words in str(bellman.path_of(model, "--periods", 4, "--change", change)["info_warnings"])


def test_a_tiny_change_in_a_parameter_of_zero_is_still_linear(bellman):
    model = {**SAVERS, "parameters": {**SAVERS["parameters"], "gift": 0}}
    model["define"] = {**model["define"], "c": model["define"]["c"] + " + gift"}
    tiny, usual = (
        bellman.path_of(model, "--periods", 30, "--linear", "--change", f"gift={size} * (period == 1)")
        for size in (1e-9, 1e-2)
    )
    np.testing.assert_allclose(1e7 * np.diff(tiny["A"][:5]), np.diff(usual["A"][:5]), 1e-3)
