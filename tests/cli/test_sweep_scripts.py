"""The example sweeps in scripts/."""

import csv
import os
import subprocess
import sys

import numpy as np
import pytest
from support import PARAMS, ROOT


def example(bellman, found_by, *command):
    environment = {name: value for name, value in os.environ.items() if name != "BELLMAN"}
    environment[found_by] = (
        str(bellman.path) if found_by == "BELLMAN" else f"{bellman.path.parent}:{os.environ['PATH']}"
    )
    return subprocess.run(command, cwd=bellman.folder, env=environment, stdout=subprocess.PIPE, text=True, check=False)


@pytest.mark.parametrize("found_by", ["BELLMAN", "PATH"])
def test_the_shell_loop_tabulates_single_solves(bellman, found_by):
    run = example(bellman, found_by, ROOT / "scripts" / "sweep-loop")
    rows = list(csv.DictReader(run.stdout.splitlines()))
    single = bellman.solve(PARAMS, "--set", "nk=1024", "--set", "beta=0.97", "--distribution")
    assert (run.returncode, len(rows)) == (0, 5)
    assert {name: float(text) for name, text in rows[2].items()} == {name: single[name] for name in rows[2]}


def test_the_shell_loop_stops_at_a_bad_point(bellman):
    run = example(bellman, "BELLMAN", ROOT / "scripts" / "sweep-loop", "0.9", "1.2", "0.95")
    assert (run.returncode, len(run.stdout.splitlines())) == (2, 2)


def test_the_python_sweep_plots_assets_that_rise_with_interest_and_risk_aversion(bellman, tmp_path):
    pytest.importorskip("matplotlib")
    run = example(bellman, "BELLMAN", sys.executable, ROOT / "scripts" / "sweep_plot.py", "assets.svg")
    assert run.returncode == 0
    assets = np.loadtxt(run.stdout.splitlines()[2:5])[:, 1:]
    assert assets.shape == (3, 8)
    assert (np.diff(assets, axis=0) > 0).all()
    assert (np.diff(assets, axis=1) > 0).all()
    assert "mean assets" in (tmp_path / "assets.svg").read_text()
