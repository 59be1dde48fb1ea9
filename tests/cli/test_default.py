"""Sovereign default: published figures, the price schedule and its search, and the mistakes that go with them."""

import numpy as np
import pytest
from future_support import INCOME, failure
from numpy.testing import assert_allclose
from support import DATA, MODELS, model_in, read

pytestmark = pytest.mark.usefixtures("on_each_backend")

ARELLANO = DATA / "published" / "arellano.json"


@pytest.mark.sanitized_cases(0)
def test_arellanos_figures(bellman):
    result = bellman.solve(ARELLANO, "--method", "vfi")
    assert_allclose(result["value"][25, 125], [-21.31185529, -21.39850980], 0, 2e-8)
    assert result["q"][32, 90, 0] == pytest.approx(0.97106141, abs=1e-8)
    assert (result["defaults"], result["B"]) == pytest.approx((0.00742799, -0.03444681), abs=1e-8)
    quick = bellman.solve(ARELLANO)
    assert min(abs(quick["defaults"] - known) for known in (0.00742799, 0.00718463)) < 1e-8


@pytest.mark.parametrize("debt", [False, True])
def test_the_search_stays_monotone_under_a_price_schedule(bellman, debt):
    model = model_in(MODELS / "arellano.json")
    if debt:
        model["define"]["c"] = "if(default, min(y, cap), y - b + q * b')"
    small = ("--method", "vfi", "--set", "nb=41", "--set", "ny=7")
    quick, plain = bellman.solve(model, *small), bellman.solve(model, *small, "--search", "exhaustive")
    assert (quick["info_search"], plain["info_search"]) == ("proved monotone", "exhaustive")
    assert 0 < quick["default"][..., 0].mean() < 1
    assert (quick["b_next_index"] == plain["b_next_index"]).all()
    assert_allclose(quick["value"], plain["value"], 1e-13)


def test_a_future_that_is_not_monotone_is_searched_in_full(bellman):
    model = model_in(MODELS / "arellano.json")
    model["define"]["c"] = "if(default, min(y, cap), y + b + 0.1 * (mod(round(50 * b), 3) == 0) - q * b')"
    small = ("--set", "nb=41", "--set", "ny=7", "--method", "vfi", "--max-iterations", "40")
    quick = bellman.solve(model, *small, expect=3)
    assert (
        quick["b_next_index"] == bellman.solve(model, *small, "--search", "exhaustive", expect=3)["b_next_index"]
    ).all()


def test_the_price_schedule_is_written_and_drawn(bellman):
    result = bellman.solve(MODELS / "arellano.json", "--set", "nb=41", "--set", "ny=7")
    repaid = result["y_transition"] @ (1 - result["default"][..., 0])
    assert_allclose(result["stat_schedule_q"], repaid / 1.017, 0, 1e-12)
    bellman("report", "solved.h5", "-o", "page.html")
    assert "Schedule of q, by y" in (bellman.folder / "page.html").read_text(encoding="utf-8")


def sovereign(price="E(1 - d)", pin="b' == 0", top=0):
    return {
        "shocks": INCOME,
        "states": {"b": {"min": -0.4, "max": top, "n": 21}},
        "choices": {"d": {"values": [0, 1]}},
        "define": {"q": f"{price} / 1.02", "c": "if(d, 0.8 * y, y + b - q * b')"},
        "feasible": f"c > 0 and (d == 0 or {pin})",
        "reward": "-1 / c",
        "discount": 0.9,
    }


def test_doom_that_spreads_as_prices_fall_is_waited_for(bellman):
    model = sovereign(pin="b' == 0 and y < 1.1")
    model["shocks"] = {"y": {"process": "tauchen", "n": 7, "rho": 0.9, "sigma": 0.03, "exp": True}}
    model["states"]["b"] |= {"min": -6, "n": 161}
    quick, plain = bellman.solve(model), bellman.solve(model, "--method", "vfi")
    assert np.isinf(plain["value"]).any()
    assert_allclose(quick["value"], plain["value"], 0, 2e-8)
    assert quick["iterations"] < plain["iterations"] / 2
    for cap in range(1, 9):
        assert bellman.solve(model, "--max-iterations", cap, expect=3)["iterations"] == cap


def test_a_sweep_of_default_models_gives_each_solve_to_the_bit(bellman, backend):
    small = ("--set", "nb=41", "--set", "ny=7")
    bellman("sweep", ARELLANO, *small, "--vary", "beta=0.8:0.95:40", "-o", "sweep.h5", *backend)
    swept = read(bellman.folder / "sweep.h5")
    for run in (0, 17, 39):
        alone = bellman.solve(ARELLANO, *small, "--set", f"beta={float(swept['beta'][run])!r}")
        assert (swept["B"][run], swept["iterations"][run]) == (alone["B"], alone["iterations"])


@pytest.mark.parametrize("ages", [{}, {"horizon": 3}])
def test_a_price_that_is_nan_draws_a_warning(bellman, ages):
    guarded, bare = "E(if(d, 0.01 * y / -b, 1))", "E(1 - d + d * 0.01 * y / -b)"
    assert "NaN" not in failure(bellman, sovereign(guarded) | ages, "--no-write", expect=0)
    words = failure(bellman, sovereign(bare) | ages, "--no-write", expect=0)
    assert words.count("is NaN for some choices, as at y = ") == words.count("b' = 0;") == 1


@pytest.mark.parametrize("pin", ["b' == 0", "0 == b'", "abs(b') < 1e-9"])
def test_a_grid_that_misses_the_debt_after_default_draws_a_warning(bellman, pin):
    for top in (0.4, 0.13):
        words = failure(bellman, sovereign(pin=pin, top=top), "--no-write", expect=0)
        assert ("ties b' to a value that is no point of its grid" in words) == (top == 0.13)


@pytest.mark.sanitized_cases(0)
def test_long_debt_without_taste_shocks_is_never_called_converged(bellman):
    model = model_in(DATA / "cases" / "future-long-debt.json")
    model["states"]["b"]["taste"] = model["choices"]["d"]["taste"] = 0
    for method in ("auto", "vfi"):
        words = failure(bellman, model, "-o", "cycle.h5", "--method", method, expect=3)
        assert "cycle" in words
        assert '"taste"' in words
        result = read(bellman.folder / "cycle.h5")
        assert (result["converged"], result["info_error_estimate"]) == (0, np.inf)
    assert result["iterations"] < 1000
