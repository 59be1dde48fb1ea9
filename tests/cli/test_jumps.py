"""Several continuous choices beside fees, bands and limits. The last period of each has a known terminal value, so a
plain search over a fine grid of the choices gives a value that the solver has to reach."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

FINE = np.linspace(0, 1, 401)


def span(low, high, n):
    return {"min": low, "max": high, "n": n, "continuous": True}


def assert_best(result, names, objective, candidates):
    """The policy gives the value, and no candidate gives more."""
    policy = [result[name][0] for name in names[2:]]
    with np.errstate(all="ignore"):
        for at in np.ndindex(result["value"][0].shape):
            state, value = [result[name][i] for name, i in zip(names, at, strict=False)], result["value"][0][at]
            assert value >= np.nanmax(objective(*state, *candidates(*state))) - 1e-8, at
            assert value == -np.inf or value == pytest.approx(objective(*state, *(p[at] for p in policy)), abs=1e-6)


FEES = {
    "0.06 * h * (h' != h)": lambda h, to: 0.06 * h * (np.abs(to - h) > 1e-13),
    "0.03 * h * (abs(h' - h) > 0.1 * h)": lambda h, to: 0.03 * h * (np.abs(to - h) > 0.1 * h + 1e-13),
    "0.02 * abs(h' - h)": lambda h, to: 0.02 * np.abs(to - h),
}


@pytest.mark.parametrize("limit", ["a' >= -0.8 * h'", "max(-a', 0) <= 0.8 * h'"])
@pytest.mark.parametrize("fee", FEES)
@pytest.mark.sanitized_cases(1)
def test_a_house_with_a_fee_and_a_mortgage(bellman, backend, fee, limit):
    def objective(a, h, saved, to):
        c = 1 + a + h - to - saved - FEES[fee](h, to) - 0.03 * np.maximum(-saved - 0.5 * to, 0)
        feasible = (c > 0) & (saved >= -0.8 * to - 1e-12)
        return np.where(feasible, np.log(c) + 0.4 * np.log(to) + 0.9 * (saved + 0.8 * to), -np.inf)

    model = {
        "horizon": 1,
        "states": {"a": span(-4, 6, 11), "h": span(1, 5, 9)},
        "define": {"c": f"1 + a + h - h' - a' - {fee} - 0.03 * max(-a' - 0.5 * h', 0)"},
        "feasible": f"c > 0 and {limit}",
        "reward": "log(c) + 0.4 * log(h')",
        "discount": 0.9,
        "terminal": "a + 0.8 * h",
    }
    result = bellman.solve(model, *backend)
    assert_best(result, ["a", "h", "a_next", "h_next"], objective, lambda a, h: np.ix_(10 * FINE - 4, 4 * FINE + 1))


FIRM = {
    "horizon": 1,
    "states": {"k": span(1, 10, 10), "b": span(0, 5, 6)},
    "define": {"d": "0.4 * k^0.6 + 0.85 * k - k' + b' / 1.04 - b"},
    "feasible": "b' <= 0.4 * k'",
    "reward": "if(d >= 0, d, 1.05 * d - 0.02)",
    "discount": 0.9,
    "terminal": "1.15 * k - b",
}


def test_a_firm_stops_where_it_would_have_to_pay_for_equity(bellman, backend):
    def objective(k, b, capital, debt):
        d = 0.4 * k**0.6 + 0.85 * k - capital + debt / 1.04 - b
        gain = np.where(d >= -1e-11, d, 1.05 * d - 0.02) + 0.9 * (1.15 * capital - debt)
        return np.where(debt <= 0.4 * capital + 1e-12, gain, -np.inf)

    capital = 1 + 9 * FINE[:, None]
    result = bellman.solve(FIRM, *backend)
    assert_best(result, ["k", "b", "k_next", "b_next"], objective, lambda k, b: (capital, 0.4 * capital * FINE))
    assert "may be missed" not in str(result["info_warnings"])


def lumpy_firm(fee, **keys):
    return {
        "shocks": {"z": {"process": "rouwenhorst", "n": 3, "rho": 0.7, "sigma": 0.25, "exp": True}},
        "states": {"k": span(1, 150, 100) | {"curvature": 2}},
        "define": {"i": "k' - 0.931 * k"},
        "reward": f"z * k^0.6 - max(i, 0.8 * i) - {fee}",
        "discount": 0.95,
        "aggregates": {"Idle": "abs(i) < 1e-8"},
    } | keys


@pytest.mark.parametrize(
    "fee",
    [
        "if(i, 0.02 * k, 0)",
        "0.02 * k * (1 - (not i))",
        "0.02 * k * (i and z)",
        "0.02 * k * (abs(i) > 0)",
        "0.02 * k * (max(i, 0) + max(-i, 0) > 0)",
    ],
)
@pytest.mark.sanitized_cases(1)
def test_inaction_is_free_however_the_fee_is_written(bellman, backend, fee):
    plain, other = (bellman.solve(lumpy_firm(spelling), *backend) for spelling in ("0.02 * k * (i != 0)", fee))
    assert_allclose(other["value"], plain["value"], 0, 1e-7)


def test_inaction_is_counted_however_it_is_asked_for(bellman, backend):
    asked = {
        "Now": "mean(i == 0)",
        "Next": "mean(E(i == 0))",
        "Bare": "mean(E(not i))",
        "Rest": "1 - mean(E(if(i, 1, 0)))",
    }
    result = bellman.solve(
        lumpy_firm("0.02 * k * (i != 0)", moments=asked | {"Among": "mean(abs(i) < 1e-8, i)"}), *backend
    )
    assert result["Idle"] > 0.5
    assert_allclose([result[name] for name in asked], result["Idle"], 1e-8)
    assert result["Among"] == 0


def test_a_state_in_logarithms_keeps_its_inaction(bellman, backend):
    logs = {"states": {"x": span(0, 5, 80)}, "define": {"k": "exp(x)", "i": "exp(x') - 0.931 * k"}}
    written, linear = (
        bellman.solve(lumpy_firm(f"0.02 * k * ({test})", horizon=8, initial={"x": 3}, **logs), *backend)
        for test in ("i != 0", "x' != x + log(0.931)")
    )
    assert_allclose(written["value"], linear["value"], 1e-9)
    assert "may be missed" not in str(written["info_warnings"])


def test_a_jump_that_cannot_be_placed_draws_a_warning_and_its_remedy_does_not(bellman):
    model = {**FIRM, "define": {"d": "0.4 * k^0.6 + 0.85 * k - k' - 0.01 * k'^2 + b' / (1.04 + 0.01 * b') - b"}}
    assert "a jump there may be missed" in str(bellman.solve(model)["info_warnings"])
    model |= {"choices": {"issue": {"values": [0, 1]}}, "feasible": "b' <= 0.4 * k' and (issue or d >= 0)"}
    model["reward"] = "if(issue, d + 0.05 * min(d, 0) - 0.02, d)"
    assert "may be missed" not in str(bellman.solve(model)["info_warnings"])


STUDENT = {
    "horizon": 1,
    "states": {"a": span(0, 6, 4), "h": {"min": 0.5, "max": 4, "n": 3, "next": "0.95 * h + 0.3 * (s * h)^0.7"}},
    "choices": {"s": {"min": 0, "max": 1}, "l": {"min": 0, "max": "1 - s"}},
    "define": {"c": "1.03 * a + 0.88 * h * l + 0.1 - a'"},
    "feasible": "c > 0",
    "reward": "crra(c, 2)",
    "discount": 0.86,
    "terminal": "1.49 * a + 1.12 * h",
}


def test_a_time_budget_may_be_a_range_or_a_constraint(bellman, backend):
    """At the top of the grid more study brings nothing, so the inner choice stops on level ground."""
    model = {**STUDENT, "choices": dict.fromkeys("sl", STUDENT["choices"]["s"]), "feasible": "c > 0 and s + l <= 1"}
    assert_allclose(bellman.solve(model, *backend)["value"], bellman.solve(STUDENT)["value"], 1e-8)


def test_rounding_at_the_end_of_a_range_is_no_fault_in_a_piece_that_lies_there(bellman):
    model = {**STUDENT, "reward": "crra(c, 2) + 0.84 * log(1 - l - s)"}
    taxed = {**model, "define": {"c": STUDENT["define"]["c"] + " - 0.3 * max(h * l - 9, 0)"}}
    assert_allclose(bellman.solve(taxed)["value"], bellman.solve(model)["value"], 1e-8)


@pytest.mark.parametrize("pay", ["l + 0.5 * max(l - 0.4, 0)", "l + 0.3 * l^2"])
def test_a_notch_in_todays_benefit_leaves_no_spike_in_the_value(bellman, backend, pay):
    model = {
        "horizon": 2,
        "states": {"a": span(-0.5, 8, 89) | {"curvature": 2}},
        "choices": {"l": {"min": 0, "max": 1}},
        "define": {"y": f"1.01 * ({pay})", "c": "1.02 * a + y + 0.3 * (y <= 0.5) - a'"},
        "feasible": "c > 0 and a' >= min(0, -0.3 * y)",
        "reward": "crra(c - 1.45 * l^2, 1)",
        "discount": 0.86,
        "terminal": "7.25 * log(2 + a)",
    }
    result = bellman.solve(model, *backend)
    value, lives = result["value"][0], result["value"][0] > -np.inf
    later = np.interp(result["a_next"][0], result["a"], result["value"][1])
    assert_allclose(value[lives], (np.log(result["c"][0] - 1.45 * result["l"][0] ** 2) + 0.86 * later)[lives], 0, 0.02)


def durable(a, d, moves):
    return {
        "shocks": {"y": {"process": "rouwenhorst", "n": 2, "rho": 0.9, "sigma": 0.2, "exp": True}},
        "states": {"a": {"min": 0, "max": 6, "curvature": 2} | a, "d": d},
        "define": {"c": f"y + 1.0125 * a + 0.95 * d - a' - d' - 0.05 * d * ({moves})"},
        "feasible": "c > 0",
        "reward": "crra(c^0.8 * d'^0.2, 2)",
        "discount": 0.9,
    }


@pytest.mark.sanitized_cases(0)
def test_a_durable_with_a_fee_settles_on_grids_from_0(bellman, backend):
    """Choices on grids can do no better, and lose little where one step down is a period's wear."""
    worn = {"values": [0, *(5 * 0.95 ** np.arange(70))[::-1]]}
    fine = bellman.solve(durable({"n": 111}, worn, "abs(d' - 0.95 * d) > 1e-9"))
    result = bellman.solve(durable({"n": 12, "continuous": True}, span(0, 5, 14), "d' != 0.95 * d"), *backend)
    assert "back and forth" not in str(result["info_warnings"])
    assert result["iterations"] < 500
    assert_allclose(result["value"][:, :, [0, -1]], fine["value"][:, ::10, [0, -1]], 2e-3)
