"""Paths and Jacobians as commands: failures, mistakes, tables and figures."""

import csv
import json
import signal
import subprocess

import numpy as np
import pytest
from path_support import COHORTS, ECONOMY, GROWTH, SAVERS, varied
from support import MODELS, read, write

NO_PATH = {
    **varied(SAVERS, x=1, b=1),
    "equilibrium": {"x": {"min": 0, "max": 3, "zero": "x^2 - b"}},
    "path": {"periods": 6, "change": {"b": "if(period == 3, -1, b)"}},
}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (NO_PATH, ["the condition of x is", "in period 3", "% of the change"]),
        (
            {**NO_PATH, "equilibrium": {"x": {"min": 0, "max": 3, "zero": "steady(x) - b"}}},
            ["do not settle x in period 0", "calibrate"],
        ),
        ({**NO_PATH, "path": {"change": {"b": -1}}}, ["no equilibrium", "in the last steady state"]),
    ],
)
def test_a_path_that_fails_says_where_and_writes_nothing(bellman, model, words):
    run = bellman("path", write(bellman.folder / "m.json", model), expect=3)
    assert [word for word in words if word not in run.stderr] == []
    assert [file.name for file in bellman.folder.iterdir()] == ["m.json"]


SIZED = {**varied(SAVERS, n=40, top=8, p=[1, 2]), "states": {"a": {"min": 0, "max": "top", "n": "n"}}}
SIZED["reward"] = "crra(c, 2) + p[0]"


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        (SIZED, ["path", "--change", "n=[40, 50, 40]"], "in period 1"),
        (SIZED, ["path", "--change", "top=[8, 9, 8]"], "the grid of a must stay the same"),
        (SIZED, ["path", "--change", "p=1"], "cannot change a list"),
        (SAVERS, ["path", "--change", "sd=sd - 0.2 * period"], "in period 2"),
        (SAVERS, ["path", "--change", "w=log(1 - period)"], "is NaN in period"),
        (SAVERS, ["path", "--change", "bta=0.9"], 'did you mean "beta"'),
        (SAVERS, ["path", "--change", "w"], "must be NAME=VALUE"),
        (SAVERS, ["path", "--change", "w=1 + c"], "a change may use only"),
        (SAVERS, ["path", "--periods", "10001"], "from 1 to 10000"),
        (SAVERS, ["path", "--keep", "some"], "summary or all"),
        (ECONOMY, ["path", "--change", "K=1"], "is an unknown"),
        ({**SAVERS, "reward": "crra(c, 2) + lag(w)"}, ["path"], "make it a parameter"),
        (varied(SAVERS, w="period"), ["path"], 'only under "change"'),
        (SAVERS, ["jacobian"], "needs --inputs"),
        (SAVERS, ["jacobian", "--inputs", "r,r"], "given twice"),
        (SAVERS, ["jacobian", "--inputs", "r,c"], "no such parameter"),
        (SIZED, ["jacobian", "--inputs", "top"], "derivatives by top"),
        ({**SAVERS, "aggregates": {}}, ["jacobian", "--inputs", "r"], "the model has none"),
    ],
)
def test_mistakes(bellman, model, arguments, words):
    assert words in bellman(*arguments, write(bellman.folder / "m.json", model), expect=2).stderr


def test_the_table_and_the_summary_hold_the_result(bellman):
    source = write(bellman.folder / "m.json", varied(COHORTS, period=4))
    run = bellman("path", source, "--periods", 12, "--change", "w=[1.1, 1]", "--csv", "m.csv", "--json")
    path = read(bellman.folder / "m.path.h5")
    rows = list(csv.DictReader((bellman.folder / "m.csv").open()))
    assert [float(row["C_t2"]) for row in rows] == path["C"][:, 2].tolist()
    assert [(row["info_period"], row["period"], row["w"]) for row in rows[:2]] == [("0", "4", "1.1"), ("1", "4", "1")]
    assert json.loads(run.stdout)["stat_before_pooled_C"] == path["stat_before_pooled_C"]
    again = bellman.path_of(bellman.folder / "m.path.h5")
    np.testing.assert_array_equal(again["C"], path["C"])


def test_a_response_is_drawn_for_as_long_as_it_moves(bellman):
    bellman.path_of(GROWTH, "--periods", 100)
    bellman("report", "result.h5")
    page = (bellman.folder / "result.html").read_text()
    narrow, whole = (
        page.split(f"<title>Path of K{end}</title>")[1].split("</svg>")[0] for end in ("", ", over the full range")
    )
    assert ">10<" in narrow and ">80<" not in narrow and ">80<" in whole
    assert "idle" in page.split("Parameters that do not move")[1].split("</table>")[0]


@pytest.mark.parametrize("keep", ["summary", "all"])
def test_the_figures_of_a_path(bellman, keep):
    bellman.path_of(COHORTS, "--periods", 12, "--change", "w=1.1", "--keep", keep)
    assert "Path of pooled_A" in bellman("show", "result.h5").stdout
    bellman("report", "result.h5")
    page = (bellman.folder / "result.html").read_text()
    for words in ("steady states", "Change at each age in C", "Share who gain, by age", "Gain in value, by"):
        assert words in page
    assert (
        "holds the result of a path" in bellman("simulate", "result.h5", "--agents=1", "--periods=1", expect=2).stderr
    )


def test_the_figures_of_a_jacobian(bellman):
    by = bellman.jacobian_of(SAVERS, "r, w", "--periods", 12)["jacobian"]
    shown = bellman("show", "result.h5").stdout
    assert f"{by[1, 1, 0, 0]:.6g}" in shown
    assert "Response of A to r" in shown


def test_ctrl_c_stops_a_path(bellman):
    command = [bellman.path, "path", MODELS / "krusell-smith.json", "--set", "na=40", "--periods", "1000"]
    with subprocess.Popen(command, cwd=bellman.folder, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("pass") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
    assert list(bellman.folder.iterdir()) == []
