"""Locales, bad usage and clashing names."""

import json
import os
import shutil
import subprocess

import pytest
from faults import CPU, ECONOMY, MARKET, assert_ours, contents, shim
from support import read, write


def test_results_do_not_depend_on_the_locale(bellman, tmp_path):
    """A shim stands for a program that calls setlocale and then the library."""
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("a German locale cannot be built")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["locale", "decimal_point"], env={**os.environ, **german}) == b",\n"
    adopted = {} if "BELLMAN_SANITIZED" in os.environ else shim("adopted_locale")
    model = (write(tmp_path / "model.json", MARKET), "--set", "gamma=2.25", "--threads", 2, *CPU)
    outcomes = []
    for environment in ({"LC_ALL": "C"}, german, {**german, **adopted}):
        scalars = json.loads(bellman("solve", *model, "--json", env=environment).stdout)
        points = ("--vary", "beta=0.9:1.2:4")
        bellman("sweep", *model, *points, "-o", "sweep.h5", "--csv", "sweep.csv", env=environment, expect=3)
        outcomes.append((scalars["r"], contents(tmp_path)))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("slove", "no command called slove"),
        ("model.json", "put `solve` first"),
        ("solve", "params.json: cannot read"),
        ("solve . -o out", "cannot read"),
        ("solve model.json model.json", "unexpected argument"),
        ("solve model.json --thread 2", "no option --thread"),
        ("solve model.json --vary beta=1,2", "no option --vary"),
        ("solve model.json -o", "needs a value"),
        ("solve model.json -o --quiet", "needs a value"),
        ("solve model.json --quiet=no", "takes no value"),
        ("solve model.json --backend tpu", "auto|cpu|gpu"),
        ("solve model.json --threads 0", "--threads"),
        ("solve model.json --max-iterations 1.5", "--max-iterations"),
        ("solve model.json --set beta", "NAME=VALUE"),
        ("solve model.json --set bta=0.9", "beta"),
        ("solve model.json --set beta=", "beta"),
        ("solve model.json --init absent.h5", "absent.h5: cannot read"),
        ("sweep", "usage: bellman sweep"),
        ("sweep model.json", "needs --vary"),
        ("sweep model.json --vary beta", "beta"),
        ("sweep model.json --vary beta=0.9:0.95", "beta"),
        ("sweep model.json --vary beta=0.9 --vary beta=0.8", "varied twice"),
        ("sweep model.json --vary beta=0.9 --points absent.csv", "not both"),
        ("sweep model.json --points absent.csv", "absent.csv"),
        ("sweep model.json --vary beta=0.9 --keep most", "summary|all"),
        ("sweep model.json --vary beta=0.9 --init absent.h5", "--init"),
        ("sweep model.json --vary beta=0.9 --resume --no-write", "--resume"),
        *((f"sweep model.json --vary beta=0.9 --shard {shard}", "I/N") for shard in ("2/2", "1", "/2", "0/0", "0/2x")),
        ("merge", "usage: bellman merge"),
        ("merge model.json", "needs -o"),
        ("devices now", "unexpected argument"),
    ],
)
def test_bad_usage(bellman, tmp_path, arguments, words):
    write(tmp_path / "model.json", ECONOMY)
    run = bellman(*arguments.split(), expect=2)
    assert words in run.stderr
    assert not run.stdout
    assert_ours(run)
    assert list(contents(tmp_path)) == ["model.json"]


def test_json_has_no_key_twice(bellman, tmp_path):
    names = ("backend", "solve_seconds", "total_seconds", "gpu_compiles")
    model = {**ECONOMY, "parameters": {**ECONOMY["parameters"], **dict.fromkeys(names, -1)}}
    run = bellman("solve", write(tmp_path / "model.json", model), "--json", *CPU)
    pairs = json.loads(run.stdout, object_pairs_hook=list)
    assert len(pairs) == len(dict(pairs))
    for name in names:
        assert dict(pairs)[name] != -1 == read(tmp_path / "model.h5")[name]
        assert f"{name} is left out" in run.stderr


def test_a_name_in_the_gallery_leads_to_init(bellman):
    assert "`bellman init savings`" in bellman("solve", "savings", expect=2).stderr
    assert "gallery" not in bellman("solve", "spendings", expect=2).stderr
