"""Lists that are indexed, interpolated or read from tables; grids by formula; normal draws; the newer functions."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.stats import norm
from support import read, write
from test_economics import idle, refusal, savings

GRID = {"min": 0, "max": 10, "n": 200}
SKILL = {"values": [0, 1, 2], "transition": [[0.8, 0.2, 0], [0.1, 0.8, 0.1], [0, 0.3, 0.7]]}


def worker(income, **keys):
    model = savings(f"1.02 * a + {income} - a'", GRID, shocks={"e": SKILL}, aggregates={"A": "a"})
    return model | {"parameters": {"top": 2, "wage": [0.5, 1, "top"]}} | keys


def test_an_indexed_list_is_the_shock_that_it_spells_out(bellman, backend):
    listed = bellman.solve(worker("wage[e]"), *backend)
    plain = bellman.solve(worker("e", parameters={}, shocks={"e": SKILL | {"values": [0.5, 1, 2]}}), *backend)
    assert_array_equal(listed["a_next_index"], plain["a_next_index"])
    assert_allclose(listed["value"], plain["value"], 0, 2e-8)
    assert str(listed["info_search"]) == "proved monotone"
    assert "wage" not in listed


def test_a_list_of_lists_by_state_and_age(bellman, backend):
    table = [[1, 2, 3, 4, 9], [5, 6, 7, 8, 9]]
    model = idle(parameters={"p": table, "q": [3, 2, 1, 0]}, horizon=4, states={"a": {"values": [0, 1]}}, discount=1)
    result = bellman.solve(model | {"feasible": "a' == a", "reward": "p[a][t] + q * q[a + a']"}, *backend)
    flow = np.array(table)[:, :4].T + np.outer([3, 2, 1, 0], [3, 1])
    assert_array_equal(result["value"], np.cumsum(flow[::-1], axis=0)[::-1])
    assert result["q"].tolist() == [3, 2, 1, 0]


def test_interp_and_the_other_functions(bellman, backend):
    xs, ys = [-1, 0.5, 0.75, 2, 6], [3, 0, 1, 1, -2]
    terms = {"i": "interp(a, xs, ys)", "r": "round(a)", "m": "mod(a, 1.5)", "n": "normcdf(a)", "w": "a.max - a.min"}
    model = idle(parameters={"xs": xs, "ys": ys}, states={"a": {"min": -4, "max": 8, "n": 49}}, define=terms)
    reward = "interp(a - a', xs, ys) + round(a + a') / 100 - mod(a + a', 1.5) + normcdf(a * a')"
    result = bellman.solve(model | {"reward": reward, "discount": 0}, *backend)
    a = result["a"]

    def rounded(x):
        return np.sign(x) * np.floor(np.abs(x) + 0.5)

    for name, expected in zip("irmnw", [np.interp(a, xs, ys), rounded(a), a % 1.5, norm.cdf(a), 12], strict=True):
        assert_allclose(result[name], expected, 1e-13, 1e-16, err_msg=name)
    x, y = a[:, None], a
    best = (np.interp(x - y, xs, ys) + rounded(x + y) / 100 - (x + y) % 1.5 + norm.cdf(x * y)).max(axis=1)
    assert_allclose(result["value"], best, 0, 1e-13)


def test_a_tax_schedule_keeps_the_proof(bellman, backend):
    model = worker("wage[e] - interp(0.02 * a + wage[e], bands, dues)")
    model["parameters"] |= {"bands": [0.6, 1.5, 3], "dues": [0, 0.2, 0.8]}
    tuned, plain = (bellman.solve(model, *backend, "--search", search) for search in ("auto", "exhaustive"))
    assert str(tuned["info_search"]) == "proved monotone"
    assert_allclose(tuned["value"], plain["value"], 0, 2e-8)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (worker("wage[e + 1]"), ["feasible: wage[3] is not in the list", "from 0 to 2", "state:  e = 2, a = 0"]),
        (worker("wage[e / 2]"), ["wage[0.5] is not in the list", "e = 1"]),
        (worker("1", reward="log(c) + wage[a']"), ["reward: wage[0.05", "choice: a' = 0.05"]),
        (worker("1", aggregates={"W": "wage[e - 1] > 0"}), ["aggregates.W: wage[-1]", "e = 0"]),
        (worker("1", horizon=4, initial={"a": 0}, discount="wage[t] / 2"), ["discount", "at t = 3", "wage[3] is not"]),
        (worker("1", horizon=2, initial={"a": 0}, terminal="wage[2 * e] > 0"), ["terminal: wage[4]"]),
        (worker("wage"), ['needs a "horizon"']),
        (worker("top[e]"), ['"top" is not a list']),
        (worker("wage[e][0]"), ["takes one index"]),
        (worker("wage[e, 0]"), ["as in p[i][j]"]),
        (worker("p[e][0]", parameters={"p": [[1, 2], [3]]}), ["row 2 has 1 entries, but the first has 2"]),
        (worker("interp(a, p, p)", parameters={"p": [1, 1]}), ["parameters.p: must increase strictly"]),
        (worker("interp(a, p, q)", parameters={"p": [1, 2], "q": [1]}), ["parameters.q: has 1 numbers"]),
        (worker("interp(a, [1, 2], wage)"), ["the names of two lists"]),
    ],
)
def test_a_mistake_with_a_list_is_explained(bellman, backend, model, words):
    message = refusal(bellman, model, *backend)
    assert all(part in message for part in words), message


@pytest.mark.parametrize(
    "keys",
    [
        {"reward": "log(c) + if(e > 0, wage[e - 1], 0) * 0"},
        {"feasible": "c > 0 and (e == 0 or wage[e - 1] > 0)"},
        {"reward": "log(c) + 0 * wage[3 * (c <= 0)]"},
    ],
)
def test_an_index_that_is_not_needed_does_no_harm(bellman, backend, keys):
    plain = bellman.solve(worker("wage[e]"), *backend)
    assert_allclose(bellman.solve(worker("wage[e]", **keys), *backend)["value"], plain["value"], 0, 2e-8)


def test_set_takes_a_list_and_a_sweep_varies_its_entries(bellman, backend):
    source = write(bellman.folder / "worker.json", worker("wage[e]"))
    changed = bellman.solve(source, "--set", "wage=[0.5, 1, 3]", *backend)
    bellman("sweep", source, "--vary", "top=2,3", "-o", "swept.h5", *backend)
    assert read(bellman.folder / "swept.h5")["A"][1] == approx(changed["A"], rel=1e-9)
    assert "it is a list" in bellman("sweep", source, "--vary", "wage=1,2", expect=2).stderr
    assert "is no list" in bellman("solve", source, "--set", "wage=[1; 2]", expect=2).stderr


# ---- Tables

SAVED = {
    "plain": b"age,survival\n0,1\n1,0.9\n2,0.25\n",
    "excel": '\ufeffLife table, 2020\r\n\r\nAge;Survival;Note\r\n0;1;a\r\n1;0,9;\r\n2;25%;"x;y"\r\n;;\r\n'.encode(),
    "pandas": b',"survival",other\n0,1.0,x\n1,9e-1,y\n2,.25,z',
    "one column": b"survival\n1\n0,9\n0,25\n",
    "with t": b"t,survival\n1,1\n2,0.9\nlast,0.25\n",
    "utf16": "age\tsurvival\n0\t1\n1\t0.9\n2\t0.25\n".encode("utf-16"),
}


def life(folder, table, column="survival"):
    (folder / "inputs").mkdir()
    (folder / "inputs" / "life.csv").write_bytes(table)
    survival = {"file": "life.csv", "column": column, "description": "from a table"}
    model = idle(parameters={"survival": survival}, horizon=3, discount="survival")
    return write(folder / "inputs" / "life.json", model)


@pytest.mark.parametrize("style", SAVED)
def test_a_list_from_a_table_as_people_save_it(bellman, style):
    result = bellman.solve(life(bellman.folder, SAVED[style]))
    assert result["survival"].tolist() == [1, 0.9, 0.25]
    assert str(result["info_warnings"]) == ""
    assert json.loads(str(result["config"]))["parameters"]["survival"]["value"] == [1, 0.9, 0.25]
    (bellman.folder / "inputs" / "life.csv").unlink()
    (bellman.folder / "solved.h5").rename(bellman.folder / "first.h5")
    assert_array_equal(bellman.solve(bellman.folder / "first.h5")["value"], result["value"])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (b"age,alive\n0,1\n", 'life.csv: no column is headed "survival"; the table starts with "age,alive"'),
        (b"age,survival\n0,1\n1,0.9\n2\n", "life.csv: row 4, column 2 (survival): the cell"),
        (b"age,survival\n0,1\n1,n/a\n2,1\n", 'life.csv: row 3, column 2 (survival): "n/a"'),
        (b"age,survival\n0,1\n1,0.9\n", "has 2 numbers, but needs one for each of the 3 periods"),
        (b"survival\n99,412\n98,700\n97,100\n", "its comma may separate thousands"),
        (b"survival,survival\n1,1\n", "heads two columns"),
        (b"survival\n" + b"1\n" * 1_000_001, "the limit for a list"),
    ],
    ids=["missing", "short", "text", "few", "thousands", "twice", "long"],
)
def test_a_mistake_in_a_table_names_its_place(bellman, table, words):
    assert words in bellman("solve", life(bellman.folder, table), expect=2).stderr


def test_rows_out_of_the_order_of_t_draw_a_warning(bellman):
    run = bellman("solve", life(bellman.folder, b"t,survival\n2,0.25\n1,0.9\n0,1\n"))
    assert "t falls from 2 to 1" in run.stderr


def test_grids_and_rows_come_from_tables_too(bellman):
    (bellman.folder / "chain.csv").write_text("z,low,high\n1,0.9,0.3\n2,0.1,0.7\n")
    z, low, high = ({"file": "chain.csv", "column": name} for name in ("z", "low", "high"))
    result = bellman.solve(idle({"values": z, "transition": [low, high]}, states={"file": {"values": z}}))
    assert result["z_transition"].tolist() == [[0.9, 0.1], [0.3, 0.7]]
    assert result["file"].tolist() == [1, 2]


# ---- Grids and draws


def test_a_grid_by_formula(bellman):
    states = {"a": {"n": "n", "point": "exp(k * u) - 1"}, "b": {"min": "a.min", "max": "a.max / 2", "n": 2}}
    result = bellman.solve(idle(parameters={"n": 30, "k": 5, "u": "a.max"}, states=states))
    assert_allclose(result["a"], np.expm1(5 * np.linspace(0, 1, 30)), 1e-14)
    assert result["b"].tolist() == [0, result["u"] / 2] == [0, result["a"][-1] / 2]


@pytest.mark.parametrize(
    ("point", "words"),
    [
        ("-u", "must rise with u"),
        ("log(u)", "is -inf at u = 0"),
        ("u + (u > 0.2) * (u < 0.4)", "must increase strictly"),
    ]
    + [("u * z", "may use only u and parameters")],
)
def test_a_mistake_in_a_grid_formula(bellman, point, words):
    assert words in refusal(bellman, idle({"values": [1], "weights": [1]}, states={"a": {"n": 11, "point": point}}))


@pytest.mark.parametrize("n", [1, 2, 7, 40, 100])
def test_normal_draws_lie_on_gauss_hermite_nodes(bellman, n):
    nodes, weights = np.polynomial.hermite_e.hermegauss(n)
    result = bellman.solve(idle({"process": "normal", "n": n, "mean": -0.1, "sd": 0.3, "exp": True}))
    assert_allclose(result["z"], np.exp(-0.1 + 0.3 * nodes), 1e-13)
    assert_allclose(result["z_transition"], np.tile(weights / weights.sum(), (n, 1)), 1e-10)


def test_normal_draws_have_their_own_keys_and_a_limit(bellman):
    assert "belongs to an autoregression" in refusal(bellman, idle({"process": "normal", "n": 3, "sigma": 1}))
    assert "at most 200" in refusal(bellman, idle({"process": "normal", "n": 201, "sd": 1}))
    assert bellman.solve(idle({"process": "normal", "n": 200, "sd": 1}))["z_transition"].min() > 0
