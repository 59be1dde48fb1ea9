"""Distributions, aggregates and equilibria, against numpy and scipy."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import sparse
from scipy.sparse.linalg import spsolve
from support import MODELS, write

INCOME = {"values": [0.3, 1, 1.4], "transition": [[0.6, 0.4, 0], [0.1, 0.7, 0.2], [0.05, 0.15, 0.8]]}


def household(**keys):
    return {
        "parameters": {"beta": 0.95, "r": 0.03, "tax": 0.1, "grant": 0.1},
        "shocks": {"z": INCOME},
        "states": {"a": {"min": 0, "max": 30, "n": 500, "curvature": 2}},
        "define": {"c": "(1 + r) * a + (1 - tax) * z + grant - a'"},
        "feasible": "c > 0",
        "reward": "crra(c, 2)",
        "discount": "beta",
        "aggregates": {"A": "a", "C": "c"},
    } | keys


def steered(target, n, shock):
    """A model whose policy is a' = target."""
    return {
        "shocks": {"z": shock},
        "states": {"a": {"min": 0, "max": n - 1, "n": n}},
        "reward": f"-abs(({target}) - a')",
        "discount": 0,
        "aggregates": {"A": "a"},
    }


def movement(index, transition):
    """The transition matrix over all states."""
    nz, na = index.shape
    z, a, later = np.indices((nz, na, nz)).reshape(3, -1)
    return sparse.csr_matrix((transition[z, later], (z * na + a, later * na + index[z, a])), (index.size, index.size))


def direct_solution(result):
    """Fixes the mass of one recurrent state, and solves for the rest."""
    mass = result["distribution"].ravel()
    system = (sparse.identity(mass.size) - movement(result["a_next_index"], result["z_transition"]).T).tocsr()
    anchor = mass.argmax()
    rest = np.arange(mass.size) != anchor
    exact = np.ones(mass.size)
    exact[rest] = spsolve(system[rest][:, rest].tocsc(), -system[rest][:, anchor].toarray().ravel())
    return (exact / exact.sum()).reshape(result["distribution"].shape)


def draws(values, weights):
    return {"values": values, "weights": weights}


CHAINS = {
    "household": household(),
    "patient household": household(
        discount=0.9705, states={"a": {"min": 0, "max": 300, "n": 3000, "curvature": 2}}, tol=1e-7
    ),
    "slow walk": steered("a + z", 4000, draws([-20, -1, 1, 20], [0.26, 0.24, 0.25, 0.25])),
    "very slow walk": steered("a + z", 800, draws([-1, 1], [0.5005, 0.4995])),
    "period two": steered(
        "a + z", 2500, {"values": [-7, 0, 3, 5], "transition": [[0, 0, 0.3, 0.7], [0, 0, 0.6, 0.4], [0.8, 0.2, 0, 0],
                                                                 [0.5, 0.5, 0, 0]]}
    ),
    "long cycle": steered("if(a < 3999, a + 1, z)", 4000, draws([0, 1000], [0.3, 0.7])),
    "sticky shock": steered(
        "floor(0.999 * a) + z", 5000, {"values": [0, 5], "transition": [[0.9999, 0.0001], [0.0002, 0.9998]]}
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CHAINS)
def test_the_stationary_distribution_matches_a_direct_solve(bellman, backend, name):
    result = bellman.solve(CHAINS[name], *backend)
    assert result["info_closed_classes"] == 1
    assert np.abs(result["distribution"] - direct_solution(result)).sum() < 1e-9
    assert result["info_distribution_residual"] < 1e-9


def test_mass_that_lingers_for_ages_reaches_its_own_class(bellman, backend):
    """From 2 up, the walk drifts away from its only exit, which leads to 1 and never to 0."""
    result = bellman.solve(steered("if(a < 2, a, a + z)", 500, draws([-1, 1], [0.2, 0.8])), *backend)
    assert result["distribution"].sum(axis=0)[:2] == approx([1 / 500, 499 / 500], abs=1e-9)


def test_a_million_states_with_one_target_keep_their_mass(bellman, backend):
    """Two targets, so two closed classes: the mass then starts on every state, not only on the recurrent ones."""
    model = steered("if(a < 1000002, 7, a)", 1000003, draws([0], [1]))
    runs = [bellman.solve(model, *backend)["distribution"] for _ in range(10 if "gpu" in backend else 2)]
    assert runs[0].sum() == approx(1, abs=1e-12)
    assert runs[0][0, 7] == approx(1000002 / 1000003, abs=1e-12)
    assert len({run.tobytes() for run in runs}) == 1


def test_statistics(bellman, backend):
    result = bellman.solve(household(), *backend)
    mass = result["distribution"].ravel()
    for name in ("a", "c"):
        x = np.broadcast_to(result[name], result["value"].shape).ravel()
        mean, order = mass @ x, np.argsort(x)
        below, lorenz = np.cumsum(mass[order]), np.cumsum((mass * x)[order]) / mean
        assert result[name.upper()] == approx(mean, rel=1e-12)
        assert result[f"stat_mean_{name}"] == approx(mean, rel=1e-12)
        assert result[f"stat_sd_{name}"] == approx(np.sqrt(mass @ (x - mean) ** 2), rel=1e-12)
        assert result[f"stat_gini_{name}"] == approx(mass @ np.abs(x[:, None] - x) @ mass / (2 * mean), rel=1e-10)
        assert_allclose(result[f"stat_percentile_{name}"], x[order][below.searchsorted(result["stat_percent"] / 100)])
        assert_allclose(result[f"stat_top_share_{name}"], 1 - np.interp(1 - result["stat_top"] / 100, below, lorenz))


def test_a_short_grid_s_warning_says_how_many_it_holds_back(bellman):
    result = bellman.solve(household(states={"a": {"min": 0, "max": 2, "n": 50}}))
    held = result["distribution"][result["a_next_index"] == 49].sum()
    assert f"with {held:.2g} of the mass" in str(result["info_warnings"])


def test_expectations_follow_the_policy(bellman, backend):
    model = household(aggregates={"C": "c", "Later": "E(c)"})
    model["define"] |= {"once": "E(c * z)", "twice": "E(E(c) + a)"}
    result = bellman.solve(model, *backend)
    move = movement(result["a_next_index"], result["z_transition"])
    assert_allclose(result["once"].ravel(), move @ (result["c"] * result["z"][:, None]).ravel(), 1e-13)
    assert_allclose(result["twice"].ravel(), move @ (move @ result["c"].ravel() + np.tile(result["a"], 3)), 1e-13)
    assert result["Later"] == approx(result["C"], abs=1e-9)


def test_a_cohort_is_followed_from_its_initial_state(bellman, backend):
    result = bellman.solve(household(horizon=6, initial={"a": 2.5}), *backend)
    mass = result["distribution"]
    assert np.count_nonzero(mass[0].sum(axis=0)) == 2
    assert result["A"][0] == approx(2.5)
    assert_allclose(mass[0].sum(axis=1) @ result["z_transition"], mass[0].sum(axis=1))
    for t in range(5):
        move = movement(result["a_next_index"][t], result["z_transition"])
        assert_allclose(mass[t + 1].ravel(), move.T @ mass[t].ravel(), 0, 1e-15)
    assert_allclose(result["C"], (mass * result["c"]).sum(axis=(1, 2)), 1e-12)


def test_population_weighs_the_periods(bellman, backend):
    model = household(horizon=6, initial={"a": 2.5}, population="0.8^t")
    model["parameters"]["x"] = 1
    result = bellman.solve(model | {"equilibrium": {"x": {"min": 0, "max": 10, "zero": "x - A"}}}, *backend)
    assert result["x"] == approx(np.average(result["A"], weights=0.8 ** np.arange(6)), abs=1e-7)


UNKNOWNS = {
    "r": {"min": 0, "max": 0.045, "zero": "A - 3"},
    "grant": {"min": 0, "max": 0.4, "zero": "grant - tax * z.mean"},
    "tax": {"min": 0, "max": 0.3, "zero": "tax * z.mean - 0.1 * C"},
    "beta": {"min": 0.93, "max": 0.955, "zero": "r * A - 0.09 * C"},
}


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_an_equilibrium_meets_its_conditions(bellman, backend, count):
    unknowns = dict(list(UNKNOWNS.items())[:count])
    found = bellman.solve(household(equilibrium=unknowns), *backend)
    parameters = {name: float(found[name]) for name in UNKNOWNS}
    again = bellman.solve(household(parameters=parameters), *backend)
    assets, consumption, income = again["A"], again["C"], again["distribution"].sum(axis=1) @ again["z"]
    beta, r, tax, grant = (parameters[name] for name in ("beta", "r", "tax", "grant"))
    conditions = [assets - 3, grant - tax * income, tax * income - 0.1 * consumption, r * assets - 0.09 * consumption]
    assert found["converged"] == 1
    assert count == 4 or beta == 0.95
    assert conditions[:count] == approx([0] * count, abs=0.01)
    assert conditions[1:count] == approx([0] * (count - 1), abs=1e-3)
    assert [found[f"{name}_residual"] for name in unknowns] == approx(conditions[:count], abs=0.01)


def test_a_condition_that_jumps_across_zero_keeps_the_nearer_side(bellman, backend):
    result = bellman.solve(
        household(equilibrium={"r": {"min": 0, "max": 0.04, "zero": "if(r < 0.013, -2, 1)"}}), *backend
    )
    assert 0 <= result["r"] - 0.013 <= 1e-8 * 0.04
    assert result["r_residual"] == 1


def cleared_by(condition):
    """Its grid is too long to eliminate, so the trials of a bracket are rough."""
    return household(
        states={"a": {"min": 0, "max": 30, "n": 5000, "curvature": 2}},
        aggregates={"A": "a", "Rich": "a > 10"},
        moments={"top": "percentile(a, 99.99)", "miss": condition},
        equilibrium={"r": {"min": 0, "max": 0.05, "zero": "miss"}},
    )


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("condition", ["A - 3", "log(Rich + 1e-30) - log(1e-7)", "top - 9.01"])
def test_rough_trials_still_end_at_a_change_of_sign(bellman, backend, condition):
    model = cleared_by(condition)
    found = bellman.solve(model, *backend)
    below, above = (bellman.solve(model, "--fix", f"r={found['r'] + h:.17g}", *backend) for h in (-1e-6, 1e-6))
    assert below["miss"] < 0 < above["miss"]
    assert below["miss"] <= found["r_residual"] <= above["miss"]


def never_thinned(model):
    """A grid that is listed has no thinner one."""
    grid = model["states"]["a"]
    return model | {"states": {"a": {"values": (grid["max"] * np.linspace(0, 1, grid["n"]) ** 2).tolist()}}}


@pytest.mark.parametrize("side", [-1, 1])
def test_a_sign_that_a_rough_trial_mistakes_is_found_out(bellman, backend, side):
    """The second trial inside the range is at 0.0375, where the condition turns on the eighth digit."""
    level = bellman.solve(never_thinned(cleared_by("A")), "--fix", "r=0.0375", *backend)["A"] + side * 3e-8
    found = bellman.solve(never_thinned(cleared_by(f"if(A > {level:.17g}, 1, -1)")), *backend)
    assert 0 <= side * (found["r"] - 0.0375) < 1e-6


# The last three fail on the thinner grid: it has no change of sign, one far from the true one, or no start.
THIN_STARTS = {
    "a step": ("A - 3", {}),
    "a root": ("r - 0.0123", {}),
    "a jump": ("if(A > 3, 1, -1)", {}),
    "no root there": ("if(step > 1e-5, 1, A - 3)", {}),
    "another root there": ("A - if(step > 1e-5, 0.5, 5)", {}),
    "a fault there": ("A - 3", {"initial": {"a": "a.max / 4999^2"}}),
}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("name", THIN_STARTS)
def test_a_start_on_a_thinner_grid_changes_no_equilibrium(bellman, backend, name):
    condition, keys = THIN_STARTS[name]
    model = cleared_by(condition) | keys
    model["moments"]["step"] = "entrants(slope(a^2, a))"
    model["initial"] = keys.get("initial", {"a": 0})
    thin, plain = bellman.solve(model, *backend), bellman.solve(never_thinned(model), *backend)
    assert thin["a"].size == 5000
    assert thin["r"] == approx(plain["r"], abs=2e-9)
    assert ("jumps across zero" in str(thin["info_warnings"])) == (name == "a jump")


def test_thin_trials_do_not_put_off_a_refusal(bellman):
    model = cleared_by("A - 3")
    model["states"]["a"]["n"] = 2e9
    run = bellman("solve", write(bellman.folder / "model.json", model), "--backend", "cpu", "--no-write", expect=4)
    assert "memory" in run.stderr and "trial" not in run.stderr


def test_trials_are_shown(bellman, backend):
    run = bellman("solve", MODELS / "huggett.json", *backend, "--no-write", "--json")
    assert run.stderr.count("trial ") >= json.loads(run.stdout)["info_trials"] - 1 > 2
