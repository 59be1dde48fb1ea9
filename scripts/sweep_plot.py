#!/usr/bin/env python3
"""Sweeps the savings model over the interest rate and risk aversion, and plots mean assets."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import xarray
from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[1]
SOME_RUNS_FAILED = 3


def find_bellman() -> str:
    return os.environ.get("BELLMAN") or shutil.which("bellman") or str(ROOT / "build" / "bellman")


def sweep() -> xarray.DataArray:
    """Mean assets on the axes gamma and r, with NaN for any run that failed."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "savings.h5"
        command = [find_bellman(), "sweep", str(ROOT / "models" / "savings.json"), "-o", str(result), "--quiet"]
        command += ["--distribution", "--set", "na=300", "--vary", "gamma=1.5,2,3", "--vary", "r=0:0.035:8"]
        status = subprocess.run(command, check=False).returncode
        if status not in (0, SOME_RUNS_FAILED):
            raise SystemExit(status)
        runs = xarray.load_dataset(result).set_coords(["gamma", "r"])
    return runs["stat_mean_a"].where(runs["status"] == 0).set_index(run=["gamma", "r"]).unstack("run")


def plot(assets: xarray.DataArray) -> Figure:
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for gamma in assets["gamma"].values:
        axes.plot(100 * assets["r"].values, assets.sel(gamma=gamma).values, marker="o", label=f"{gamma:g}")
    axes.set(xlabel="interest rate (%)", ylabel="mean assets", title="Precautionary savings")
    axes.legend(title="risk aversion")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="savings.png", help="the file to write (default: %(default)s)")
    picture = parser.parse_args().picture
    assets = sweep()
    print(assets.to_pandas().round(3).to_string())
    plot(assets).savefig(picture)
    print(f"wrote {picture}")


if __name__ == "__main__":
    main()
