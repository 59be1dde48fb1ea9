"""The manual's Slurm commands, against a stand-in for sbatch that runs each job at once."""

import json
import os
import re
import subprocess

import pytest
from support import ROOT, read

SBATCH = """#!/bin/bash
if [[ $1 == --parsable ]]; then
    rm -f failed
    for task in $(seq 0 "$(sed -n 's/^#SBATCH --array=0-//p' "$2")"); do
        SLURM_ARRAY_TASK_ID=$task bash "$2" >&2 || touch failed
    done
    echo "$PRINTED"
elif [[ ! $1 =~ ^--dependency=after(ok|any):17$ ]]; then
    echo "sbatch: bad dependency: $1" >&2
    exit 1
elif [[ $1 == *afterany* || ! -e failed ]]; then
    bash -c "${*: -1}" || true
fi
"""


@pytest.fixture
def submit(bellman):
    commands = re.search(r"```sh untested\n(job=.*?)```", (ROOT / "docs/sweeps.md").read_text(), re.S)[1]
    (bellman.folder / "sweep.slurm").symlink_to(ROOT / "docs/examples/sweep.slurm")
    (bellman.folder / "sbatch").write_text(SBATCH)
    (bellman.folder / "sbatch").chmod(0o755)
    path = f"{bellman.folder}:{bellman.path.parent}:{os.environ['PATH']}"

    def run(reward="crra(a + 1 - a', gamma)", printed="17"):
        model = {
            "parameters": {"beta": 0.9, "gamma": 2},
            "states": {"a": {"min": 0, "max": 0.5, "n": 4}},
            "reward": reward,
            "discount": "beta",
        }
        (bellman.folder / "savings.json").write_text(json.dumps(model))
        options = {"cwd": bellman.folder, "env": {**os.environ, "PATH": path, "PRINTED": printed}}
        done = subprocess.run(["bash", "-euc", commands], capture_output=True, text=True, check=False, **options)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize("printed", ["17", "17;cluster"])
def test_the_merge_waits_for_the_id_that_sbatch_prints(bellman, submit, printed):
    submit(printed=printed)
    assert read(bellman.folder / "savings.h5")["status"].tolist() == [0] * 80


def test_shards_with_failed_runs_are_merged(bellman, submit):
    submit(reward="a' + sqrt(4.5 - gamma)")
    assert (read(bellman.folder / "savings.h5")["status"] != 0).tolist() == [False, False, False, False, True] * 16


def test_an_older_sweep_is_neither_replaced_nor_merged_as_the_new_one(bellman, submit):
    submit()
    (bellman.folder / "savings.h5").unlink()
    shards = {path: path.read_bytes() for path in bellman.folder.glob("*.h5")}
    assert submit(reward="a' + gamma").stderr.count("cannot resume") == len(shards) == 8
    assert {path: path.read_bytes() for path in bellman.folder.glob("*.h5")} == shards
