"""Results written in format 1 stay readable."""

import json

import numpy as np
import pytest
from faults import CPU
from support import DATA, assert_identical, read

SOLVE, SWEEP = DATA / "format-1" / "solve.h5", DATA / "format-1" / "sweep.h5"
ASSETS = 1.6146094515144602


def test_the_files_hold_what_they_did():
    solve, sweep = read(SOLVE), read(SWEEP)
    assert solve["A"] == sweep["A"][1] == ASSETS
    assert solve["value"].shape == solve["distribution"].shape == (2, 40)
    assert solve["value"].mean() == pytest.approx(-11.419966161799545, abs=1e-12)
    assert sweep["status"].tolist() == [0, 0, 2]


@pytest.mark.parametrize(
    ("path", "words"), [(SOLVE, ("2.37e-09", "1.61")), (SWEEP, ("3 runs", "beta is 1.2"))], ids=["solve", "sweep"]
)
def test_show_and_report(bellman, tmp_path, path, words):
    bellman("report", path, "-o", "page.html")
    for text in (bellman("show", path).stdout, (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert all(word in text for word in ("A small economy", *words))


def test_simulate(bellman, tmp_path):
    bellman("simulate", SOLVE, "--agents", 20000, "--periods", 2, "-o", "panel.h5")
    assert read(tmp_path / "panel.h5")["a"].mean() == pytest.approx(ASSETS, abs=0.02)


@pytest.mark.parametrize("path", [SOLVE, SWEEP], ids=["solve", "sweep"])
def test_solving_again(bellman, backend, path):
    old, new = read(SOLVE), bellman.solve(path, *backend)
    assert np.abs(new["value"] - old["value"]).max() <= new["error_bound"] + old["error_bound"]
    np.testing.assert_array_equal(new["a_next_index"], old["a_next_index"])
    assert new["A"] == pytest.approx(ASSETS, abs=1e-9)


def test_init(bellman):
    scalars = json.loads(bellman("solve", SOLVE, "--init", SOLVE, "--no-write", "--json", *CPU).stdout)
    assert scalars["iterations"] <= 2
    assert scalars["A"] == pytest.approx(ASSETS, abs=1e-9)


def test_merge(bellman, tmp_path):
    bellman("merge", SWEEP, "-o", "merged.h5", "--csv", "merged.csv", expect=3)
    assert_identical(read(SWEEP), read(tmp_path / "merged.h5"))
    assert repr(ASSETS) in (tmp_path / "merged.csv").read_text()
