"""What is too large is refused before it is attempted, and what is merely large works."""

import json
import re
import resource

import numpy as np
import pytest
from faults import CPU, ECONOMY, GROWTH, contents, limited, unsanitized
from support import PARAMS, write

GIGABYTE = limited(resource.RLIMIT_AS, 10**9)


def sizes(run):
    """The bytes needed and available that a refusal names."""
    found = re.search(r"needs (\d+) bytes .* and (\d+) bytes .* available", run.stderr)
    assert found, run.stderr
    return int(found[1]), int(found[2])


@pytest.mark.parametrize("command", ["solve", "check"])
@pytest.mark.parametrize(("nk", "nz"), [(10**9, 1000), (2**32, 256), (4, 10**7)])
def test_a_model_too_large_for_any_machine(bellman, tmp_path, backend, command, nk, nz):
    run = bellman(command, PARAMS, "--set", f"nk={nk}", "--set", f"nz={nz}", *backend, expect=4)
    needed, available = sizes(run)
    assert needed > max(available, 8 * nk * nz, 8 * nz * nz)
    assert not contents(tmp_path)


@unsanitized
@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["ulimit -v", "ulimit -d"])
@pytest.mark.parametrize(("nk", "nz"), [(10**7, 4), (2**26, 33)], ids=["ordinary", "over 2^31 states"])
def test_a_model_too_large_for_a_ulimit(bellman, kind, nk, nz):
    run = bellman("solve", PARAMS, "--set", f"nk={nk}", "--set", f"nz={nz}", *CPU, expect=4, **limited(kind, 10**9))
    needed, available = sizes(run)
    assert needed > 24 * nk * nz
    assert 5e8 < available < 1e9


@unsanitized
def test_horizons_and_distributions_count_towards_the_size(bellman, tmp_path):
    plain = {key: value for key, value in ECONOMY.items() if key != "aggregates"}
    for model, points in [({**plain, "horizon": 100000}, 10000), (ECONOMY, 2500000)]:
        options = ("--set", f"na={points}", "--threads", 1, *CPU)
        bellman("check", write(tmp_path / "plain.json", plain), *options, **GIGABYTE)
        needed, available = sizes(bellman("solve", write(tmp_path / "m.json", model), *options, expect=4, **GIGABYTE))
        assert needed > available


@unsanitized
def test_every_tight_ulimit_solves_or_explains(bellman, tmp_path):
    statuses = set()
    for megabytes in range(4, 48, 3):
        options = limited(resource.RLIMIT_DATA, megabytes << 20)
        run = bellman("solve", *GROWTH, "--set", "nk=3000", "--threads", 2, *CPU, expect=None, **options)
        statuses.add(run.returncode)
        assert ("memory" in run.stderr) == (run.returncode == 4)
        assert "unable to go on" not in run.stderr
        assert set(contents(tmp_path)) <= {"params.h5"}
    assert statuses == {0, 4}


def test_more_choices_than_an_index_holds(bellman, tmp_path):
    grid = {"min": 0, "max": 1, "n": 50000}
    model = {"states": {"a": {**grid, "n": 2}}, "choices": {"g": grid, "h": grid}, "reward": "g + h", "discount": 0.5}
    assert "5,000,000,000" in bellman("solve", write(tmp_path / "model.json", model), *CPU, expect=2).stderr


@unsanitized
@pytest.mark.parametrize("points", [["eta=1:2:10000001"], ["eta=1:2:1e18"], ["eta=1:2:4000", "beta=0.1:0.9:4000"]])
def test_too_many_runs(bellman, points):
    run = bellman("sweep", *GROWTH, *(f"--vary={axis}" for axis in points), expect=2, **GIGABYTE)
    assert "10,000,000" in run.stderr


@unsanitized
def test_too_long_a_file(bellman, tmp_path):
    with open(tmp_path / "long", "wb") as file:
        file.truncate(10**10)
    for arguments in (("check", "long"), ("sweep", *GROWTH, "--points", "long")):
        assert "limit of 256 MB" in bellman(*arguments, expect=2, **GIGABYTE).stderr


@pytest.mark.parametrize("padding", [0, 5000000], ids=["short", "long"])
def test_too_deep_a_file(bellman, tmp_path, padding):
    (tmp_path / "deep.json").write_text('{"a": [' + "0.5," * padding + "\n" + "[" * 300 + "]" * 301 + "}")
    assert "deep.json:2: nested more than 200 levels" in bellman("check", "deep.json", expect=2).stderr


def test_brackets_in_a_long_files_strings_and_comments_are_not_nesting(bellman, tmp_path):
    brackets = "[" * 300
    text = json.dumps({**ECONOMY, "description": f'\\"{brackets}\\'})
    (tmp_path / "long.json").write_text(f'{{ // " {brackets}\n /* " {brackets} {" " * 17000000} */ {text[1:]}')
    assert "is valid" in bellman("check", "long.json").stdout


@pytest.mark.parametrize("reward", ["(" * 10**5 + "a" + ")" * 10**5, "-" * 10**5 + "a", "a^" * 10**5 + "a"], ids=len)
def test_too_deep_an_expression(bellman, tmp_path, reward):
    run = bellman("check", write(tmp_path / "model.json", {**ECONOMY, "reward": reward}), expect=2)
    assert "200 levels" in run.stderr
    assert len(run.stderr) < 1000


def test_definitions_that_each_use_the_last_twice(bellman, backend):
    doubling = {"d0": "a' + 1", **{f"d{i + 1}": f"d{i} + d{i}" for i in range(60)}}
    model = {"states": {"a": {"values": [0, 1]}}, "define": doubling, "reward": "d60 / 2^60", "discount": 0.5}
    result = bellman.solve(model, *backend)
    assert result["d60"].tolist() == [2.0**61] * 2
    assert np.abs(result["value"] - 4).max() <= result["error_bound"]


@pytest.mark.sanitized_cases(0)
def test_an_explicit_transition_matrix_of_2000_rows(bellman, tmp_path):
    n = 2000
    rows = ",".join(f"[{'0,' * ((i + 1) % n)}1{',0' * (n - 1 - (i + 1) % n)}]" for i in range(n))
    model = {"shocks": {"y": {"values": list(range(n)), "transition": "ROWS"}}, "states": {"a": {"values": [0]}}}
    text = json.dumps({**model, "reward": "y", "discount": 0.01}).replace('"ROWS"', f"[{rows}]")
    (tmp_path / "cycle.json").write_text(text)
    result = bellman.solve(tmp_path / "cycle.json", *CPU)
    exact = sum(0.01**t * ((np.arange(n) + t) % n) for t in range(12))
    assert np.abs(result["value"][:, 0] - exact).max() <= result["error_bound"] + 1e-12
