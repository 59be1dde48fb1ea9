"""Mass that lands exactly on a threshold, which the lottery cannot keep there unless the grid has that point."""

import re

import pytest

MISSES = {"min": -1, "max": 40, "n": 200, "curvature": 2}
HITS = {"n": 401, "point": "if(u < 0.2, 5 * u - 1, 40 * ((u - 0.2) / 0.8)^2)"}


def borrower(grid, **keys):
    """Debt costs more than saving pays, so some hold exactly nothing."""
    return {
        "shocks": {"z": {"process": "rouwenhorst", "n": 5, "rho": 0.9, "sigma": 0.2, "exp": True}},
        "states": {"a": grid | {"continuous": True}},
        "define": {"c": "a * if(a < 0, 1.08, 1.02) + z - a'"},
        "reward": "crra(c, 2)",
        "discount": 0.95,
    } | keys


def split(result):
    """The mass and the place that the warning gives, or None."""
    found = re.search(r"(\S+) of the mass lands on \w+ = (\S+),", str(result.get("info_warnings")))
    return found and tuple(map(float, found.groups()))


@pytest.mark.parametrize(
    "keys",
    [
        {"aggregates": {"X": "a == 0"}},
        {"aggregates": {"X": "z * (0 > a)"}},
        {"aggregates": {"X": "if(a <= 0, c, 0)"}},
        {"moments": {"X": "mean(c, a < 0)"}},
    ],
)
@pytest.mark.sanitized_cases(1)
@pytest.mark.usefixtures("on_each_backend")
def test_a_count_at_a_kink_between_points_draws_a_warning_and_its_remedy_does_not(bellman, keys):
    result = bellman.solve(borrower(MISSES, **keys))
    mass, place = split(result)
    assert place == 0
    assert mass == pytest.approx(result["distribution"][abs(result["a_next"]) < 1e-12].sum(), rel=0.05)
    assert not split(bellman.solve(borrower(HITS, **keys)))


@pytest.mark.parametrize("aggregate", ["c", "-a * (a < 0)", "min(a, 0)", "a < 1.234", "a' == 0", "a == -1"])
@pytest.mark.sanitized_cases(1)
def test_a_kink_or_a_threshold_that_nobody_aims_at_draws_none(bellman, aggregate):
    assert not split(bellman.solve(borrower(MISSES, aggregates={"X": aggregate})))


def test_a_floor_between_points_draws_it_in_a_life_cycle_on_grids(bellman):
    model = {
        "horizon": 3,
        "shocks": {"bill": {"values": [0, 9], "weights": [0.7, 0.3]}},
        "states": {"m": {"min": 0, "max": 4, "n": 9, "next": "max(0.7, 2 + s - bill')"}},
        "choices": {"s": {"values": [0, 0.5]}},
        "reward": "log(1 + m - s)",
        "discount": 0.9,
        "initial": {"m": 2},
        "aggregates": {"Poor": "m <= 0.7"},
    }
    assert split(bellman.solve(model)) == (0.3, 0.7)
