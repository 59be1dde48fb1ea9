"""Sweeps that bellman 0.1.0 began or finished can be resumed and merged."""

import json
import shutil

import numpy as np
import pytest
from faults import CPU, contents
from support import DATA, read

OLD = DATA / "format-1"
WHOLE, SHARDS = OLD / "sweep.h5", [OLD / f"shard-{index}-of-2.h5" for index in range(2)]


@pytest.fixture
def sweep(bellman, tmp_path):
    """Repeats the command that made the old files. Its last run is a bad one."""
    (tmp_path / "m.json").write_text(str(read(WHOLE)["config"]), encoding="utf-8")

    def run(*options):
        command = ("sweep", "m.json", "--vary", "beta=0.9,0.92,1.2", *CPU, "--json", *options)
        return json.loads(bellman(*command, expect=3).stdout)

    return run


def assert_is_the_whole(path):
    found, whole = read(path), read(WHOLE)
    assert found["status"].tolist() == [0, 0, 2]
    np.testing.assert_allclose(found["A"], whole["A"], rtol=0, atol=1e-9)


def test_resuming_beside_a_finished_result_leaves_it(sweep, tmp_path):
    shutil.copy(WHOLE, tmp_path / "m.h5")
    before = contents(tmp_path)
    assert sweep("--resume")["resumed"] == 3
    assert contents(tmp_path) == before


def test_resuming_a_journal_keeps_its_runs(sweep, tmp_path):
    shutil.copy(OLD / "stopped.h5.journal", tmp_path / "m.h5.journal")
    assert sweep("--resume")["resumed"] == 2
    assert_is_the_whole(tmp_path / "m.h5")


def test_old_shards_merge(bellman, tmp_path):
    bellman("merge", *SHARDS, "-o", "merged.h5", expect=3)
    assert_is_the_whole(tmp_path / "merged.h5")


def test_an_old_shard_merges_with_a_new_one(bellman, sweep, tmp_path):
    sweep("--shard", "1/2")
    bellman("merge", SHARDS[0], "m.1-of-2.h5", "-o", "merged.h5", expect=3)
    assert_is_the_whole(tmp_path / "merged.h5")
