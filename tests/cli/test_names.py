"""Names in results: in any Unicode form, alike in a table, or very many."""

import csv
import json
import unicodedata

import h5py
import pytest
from faults import CPU, ECONOMY, LIFE, shim, unsanitized
from support import assert_identical, read, write

ACCENTED = {
    "name": "Épargne",
    "parameters": {"β": 0.9, "intérêt": 0.01, "금리": 0.01, "Ω": 1},
    "shocks": {"año": {"values": [0.2, 1], "transition": [[0.6, 0.4], [0.1, 0.9]]}},
    "states": {"épargne": {"min": 0, "max": 12, "n": 30}},
    "choices": {"Mühe": {"values": [0.5, 1]}},
    "define": {"dépense": "(1 + intérêt + 금리) * épargne + año * Mühe - épargne'"},
    "feasible": "dépense > 0",
    "reward": "log(dépense) - Ω * Mühe^2",
    "discount": "β",
    "horizon": 3,
    "initial": {"épargne": 1},
    "aggregates": {"Été": "épargne"},
}


def composed(text):
    return unicodedata.normalize("NFC", text)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def with_ohm(text):
    """A single character that NFC replaces."""
    return text.replace("\u03a9", "\u2126")


def write_model(folder, form, escaped=False):
    model = json.loads(form(json.dumps(ACCENTED, ensure_ascii=False)))
    (folder / "model.json").write_text(json.dumps(model, ensure_ascii=escaped), encoding="utf-8")


def outputs(bellman, in_file, in_options, escaped=False):
    """What each command prints or writes."""
    write_model(bellman.folder, in_file, escaped)
    (bellman.folder / "points.csv").write_text(in_options("intérêt,Ω\n0.01,1\n0.02,2\n"), encoding="utf-8")
    run = bellman("solve", "model.json", "--set", in_options("intérêt=금리 * Ω"), "--json", *CPU, "-o", "solve.h5")
    bellman("sweep", "model.json", "--vary", in_options("금리=0,0.01"), *CPU, "-o", "vary.h5", "--csv", "vary.csv")
    bellman("sweep", "model.json", "--points", "points.csv", "--keep", "all", *CPU, "-o", "points.h5")
    bellman("simulate", "solve.h5", "--agents", 5, "--periods", 3, "-o", "panel.h5", "--csv", "panel.csv")
    names = ("solve.h5", "vary.h5", "vary.csv", "points.h5", "panel.h5", "panel.csv")
    return list(json.loads(run.stdout)), [(bellman.folder / name).read_bytes() for name in names]


@pytest.mark.parametrize(
    "forms",
    [
        pytest.param((decomposed, decomposed), id="decomposed"),
        pytest.param((decomposed, composed), id="in the file"),
        pytest.param((composed, decomposed), id="in the options"),
        pytest.param((decomposed, composed, True), id="escaped"),
        pytest.param((with_ohm, with_ohm), id="ohm"),
    ],
)
def test_every_form_of_a_name_gives_the_same_files(bellman, forms):
    assert outputs(bellman, *forms) == outputs(bellman, composed, composed)


def test_netcdf_finds_a_name_typed_decomposed(bellman, tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    write_model(tmp_path, decomposed)
    result = bellman.solve("model.json", *CPU)
    assert all(name == composed(name) for name in result)
    with netcdf.Dataset(tmp_path / "solved.h5") as file:
        assert file["dépense"].dimensions == ("t", "año", "épargne")
        assert (file["dépense"][:] == result["dépense"]).all()


def test_two_forms_of_one_name_are_a_duplicate(bellman, tmp_path):
    model = {**ECONOMY, "parameters": {**ECONOMY["parameters"], "é": 1, decomposed("é"): 2}}
    assert "parameters.é: duplicate" in bellman("check", write(tmp_path / "model.json", model), expect=2).stderr


def respell(path, form):
    """Release 0.1 stored names as they were typed."""
    with h5py.File(path, "r+") as file:
        for name in sorted(file, key=composed):
            if "axis_names" in file[name].attrs:
                file[name].attrs["axis_names"] = form(file[name].attrs["axis_names"])
            file.move(name, "moving")
            file.move("moving", form(name))
        for name in {"config", "info_varied"} & set(file):
            file[name][()] = form(file[name].asstr()[()])


def test_an_old_result_with_decomposed_names_is_read_as_a_new_one(bellman, tmp_path):
    def derived(form):
        respell(tmp_path / "solve.h5", form)
        respell(tmp_path / "vary.h5", form)
        bellman("simulate", "solve.h5", "--agents", 5, "--periods", 3, "-o", "panel.h5")
        bellman("merge", "vary.h5", "-o", "merged.h5", "--csv", "merged.csv")
        texts = [bellman("show", name).stdout for name in ("solve.h5", "vary.h5", "merged.h5")]
        return read(tmp_path / "panel.h5"), [*texts, (tmp_path / "merged.csv").read_bytes()]

    outputs(bellman, composed, composed)
    new, old = derived(composed), derived(decomposed)
    assert_identical(new[0], old[0])
    assert new[1] == old[1]


def test_a_period_gives_way_to_a_name_in_a_table(bellman, tmp_path):
    model = {
        **LIFE,
        "parameters": {**LIFE["parameters"], "A_t0": 7, "A_t0_": 8},
        "aggregates": {"A": "a", "A_t1": "c"},
    }
    write(tmp_path / "model.json", model)
    run = bellman("sweep", "model.json", "--vary", "r=0.01,0.02", *CPU, "-o", "sweep.h5", "--csv", "table.csv")
    assert "period 0 of A is called A_t0__" in run.stderr
    header, first, _ = csv.reader((tmp_path / "table.csv").read_text().splitlines())
    assert len(set(header)) == len(header) == len(first)
    row, result = dict(zip(header, first)), read(tmp_path / "sweep.h5")
    expected = {"A_t0": 7, "A_t0_": 8, "A_t0__": result["A"][0, 0], "A_t1": result["A"][0, 1]}
    assert {name: float(row[name]) for name in expected} == expected
    assert float(row["A_t1_t0"]) == result["A_t1"][0, 0]


@unsanitized
@pytest.mark.parametrize("command", [("solve",), ("sweep", "--vary", "r=0.01,0.02")], ids=["solve", "sweep"])
def test_the_work_of_show_is_in_proportion_to_the_definitions(bellman, tmp_path, command):
    def comparisons(count):
        define = {**ECONOMY["define"], **{f"d{i}": f"a + {i}" for i in range(count)}}
        bellman(*command, write(tmp_path / "model.json", {**ECONOMY, "define": define}), *CPU, "-o", "many.h5")
        bellman("show", "many.h5", env=shim("counted_comparisons", count=tmp_path / "count"))
        return int((tmp_path / "count").read_text())

    assert 0 < comparisons(1000) < 12 * comparisons(100)
