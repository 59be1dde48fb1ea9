"""bellman show and bellman report."""

import html
import json
import os
import re
import shutil
import subprocess
import termios
import unicodedata
from fcntl import ioctl
from struct import pack
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from results import AGGREGATES, DAMAGES, HORIZON, SAVINGS, blank_result, peak_megabytes, put, solve
from support import MODELS

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = "</title></svg><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>&amp;\"]]>"
CONTROLS = "\x1b[31m\x1b]0;title\x07\r\x9b\u202e"
PLAIN = {"parameters": {"beta": 0.9}, "reward": "-(x' - 2)^2", "discount": "beta"}
TWO_STATES = {
    "states": {"x": {"min": 0, "max": 4, "n": 9}, "y": {"min": 1, "max": 2, "n": 7}},
    "reward": "-(x' - y)^2 - (y' - 1.5)^2",
    "aggregates": {"X": "x"},
}

# Runs in the page: presses every button, and leaves what happened where --dump-dom shows it.
PROBE = """<script>
const seen = {errors: [], saved: [], names: []}, blobs = [];
addEventListener("error", event => seen.errors.push(String(event.message)), true);
URL.createObjectURL = blob => (blobs.push(blob), "#");
HTMLAnchorElement.prototype.click = function () { seen.names.push(this.download); };
window.Blob = function (parts) { this.text = parts.join(""); };
addEventListener("load", () => {
  document.querySelectorAll("figure button").forEach(button => button.click());
  seen.saved = blobs.map(blob => blob.text);
  seen.widths = [...document.querySelectorAll("figure svg")].map(svg => svg.getBoundingClientRect().width);
  seen.hacked = "hacked" in window || document.images.length > 0;
  seen.heading = document.querySelector("h1").textContent;
  document.body.textContent = JSON.stringify(seen);
});
</script>"""


def report(bellman, result):
    page = result.with_suffix(".html")
    bellman("report", result, "-o", page)
    return page.read_text(encoding="utf-8")


def figures(page):
    """By title. Each must be well-formed and draw only at finite places."""
    drawings = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg .*?</svg>", page, re.DOTALL)]
    for path in (path for drawing in drawings for path in drawing.iter(SVG + "path")):
        assert re.fullmatch(r"[-MlhvHVz\d. ]*", path.get("d"))
    return {drawing.findtext(SVG + "title"): drawing for drawing in drawings}


def y_ticks(drawing):
    ticks = [text for text in drawing.iter(SVG + "text") if text.get("text-anchor") == "end"]
    return [(float(tick.text.replace("−", "-")), float(tick.get("y")) - 4.5) for tick in ticks]


def plotted_lines(drawing):
    """The heights of each solid line's points, read off the figure's own axis."""
    values, places = zip(*y_ticks(drawing))
    paths = [path.get("d") for path in drawing.iter(SVG + "path") if path.get("stroke-width") == "1.8"]
    steps = [np.array(re.findall(r"[-\d.]+", path), float)[1::2] for path in paths if "l" in path]
    return [np.polyval(np.polyfit(places, values, 1), step.cumsum()) for step in steps]


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def show_on_terminal(bellman, result, width, **variables):
    ours, theirs = os.openpty()
    ioctl(theirs, termios.TIOCSWINSZ, pack("HHHH", 24, width, 0, 0))
    environment = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS")}
    environment.update(TERM="xterm", LC_ALL="C.UTF-8", **variables)
    with subprocess.Popen([bellman.path, "show", result], stdout=theirs, env=environment) as process:
        os.close(theirs)
        output = b""
        try:
            while piece := os.read(ours, 65536):
                output += piece
        except OSError:  # how a terminal reports its end
            pass
    os.close(ours)
    assert process.returncode == 0
    return output.decode()


def hostile_result(bellman, tmp_path):
    model = {**SAVINGS, **AGGREGATES, "name": HOSTILE, "description": HOSTILE + CONTROLS + " 貯蓄" * 40}
    result = solve(bellman, tmp_path, model)
    with h5py.File(result, "r+") as file:
        file["a"].attrs["long_name"] = "<b>&\x1b[31m"
        file["beta"].attrs["long_name"] = HOSTILE + CONTROLS
        file["z"].attrs.create("long_name", b"\xff\xc0\xaf\xed\xa0\x80\xe2", dtype=h5py.string_dtype())
        file.move("c", "<img src=x>\x1b[31m")
        put(file, "info_warnings", "info", data=CONTROLS + HOSTILE)
    return result


def test_show_gives_the_model_and_its_results(bellman, tmp_path):
    result = solve(bellman, tmp_path, {**SAVINGS, **AGGREGATES, "name": "Savers", "description": "Two shocks."})
    shown = bellman("show", result).stdout
    with h5py.File(result) as file:
        assert re.search(rf"^  A +{file['A'][()]:.8g}$", shown, re.MULTILINE)
        assert f"error bound of {file['error_bound'][()]:.3g}" in shown
    for expected in ("Savers\nTwo shocks.", "Converged", r"beta +0\.94", r"a +state +61 +0 +15", "h +choice", "a' - a"):
        assert re.search(expected, shown)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_show_fits_any_width_and_passes_no_controls(bellman, tmp_path, locale):
    result = hostile_result(bellman, tmp_path)
    for width in (20, 33, 47, 80, 200):
        shown = bellman("show", result, env={"COLUMNS": str(width), "LC_ALL": locale}).stdout
        assert max(map(columns, shown.split("\n"))) <= width
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown)
    assert bool(re.search("[\u2801-\u28ff]", shown)) == (locale != "C")


def test_show_has_colour_only_on_a_willing_terminal(bellman, tmp_path):
    result = solve(bellman, tmp_path, SAVINGS)
    coloured = show_on_terminal(bellman, result, 50)
    plain = show_on_terminal(bellman, result, 50, NO_COLOR="1")
    assert "\x1b[" in coloured
    assert re.sub("\x1b\\[\\d+m", "", coloured) == plain
    assert 45 < max(map(len, plain.splitlines())) <= 50


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_report_in_a_browser(bellman, tmp_path):
    page = report(bellman, hostile_result(bellman, tmp_path))
    assert not re.search(r"<[^>]*\b(src|href)=\"(?!#|data:)|@import|url\(", page)
    probed = tmp_path / "probed.html"
    probed.write_text(page.replace("</head>", PROBE + "</head>", 1), encoding="utf-8")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *options, f"--user-data-dir={tmp_path / 'profile'}", probed.as_uri()]
    dump = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dump, re.DOTALL)[1]))
    assert seen["errors"] == []
    assert not seen["hacked"]
    assert seen["heading"] == HOSTILE
    assert len(seen["widths"]) == len(figures(page)) > 5
    assert min(seen["widths"]) > 300
    saved = [ElementTree.fromstring(text.encode()) for text in seen["saved"]]
    assert [drawing.findtext(SVG + "title") for drawing in saved] == list(figures(page))
    assert all(re.fullmatch(r"[\w-]+\.svg", name) for name in seen["names"])


def test_figures_show_the_numbers_in_the_file(bellman, tmp_path):
    result = solve(bellman, tmp_path, {**SAVINGS, **AGGREGATES})
    drawn = figures(report(bellman, result))
    with h5py.File(result) as file:
        value, change = file["value"][:], file["a_next"][:] - file["a"][:]
        gini, mass = file["stat_gini_a"][()], file["distribution"][:]
    for title, array in (("Value, by z, e", value), ("Policy as the change a' - a, by z, e", change)):
        lines, narrow = array.reshape(6, -1), plotted_lines(drawn[title])
        np.testing.assert_allclose(
            plotted_lines(drawn[f"{title}, over the full range"]), lines, atol=np.ptp(array) / 500
        )
        np.testing.assert_allclose(narrow, lines[:, : len(narrow[0])], atol=np.ptp(array) / 500)
        assert mass[..., len(narrow[0]) :].sum() < 1e-3
    (lorenz,) = plotted_lines(drawn["Lorenz curve of a"])
    assert 1 - 2 * lorenz.mean() == pytest.approx(gini, abs=0.005)


@pytest.mark.parametrize(
    ("model", "titles"),
    [
        (
            {**SAVINGS, **AGGREGATES},
            ["Choice h, by z, e", "c, by z, e", "Distribution of a", "Error bound at each step"],
        ),
        ({**SAVINGS, **AGGREGATES, **HORIZON}, ["Value, by t", "Aggregate A", "Percentiles of c", "Lorenz curve of a"]),
        ({**PLAIN, **TWO_STATES}, ["Value, over x and y", "Policy y', by x", "Joint distribution of x and y"]),
        ({**PLAIN, "states": {"x": {"values": [2]}}}, ["Policy x'", "Value"]),
        ({**PLAIN, "states": {"x": {"values": [0, 2]}}, "horizon": 9}, ["Value, by x"]),
    ],
)
def test_each_kind_of_model_has_its_figures(bellman, tmp_path, model, titles):
    result = solve(bellman, tmp_path, model)
    assert set(titles) <= set(figures(report(bellman, result)))
    assert "Policy" in bellman("show", result).stdout


@pytest.mark.parametrize("name", ["job-search", "life-cycle"])
def test_gallery_results_can_be_seen(bellman, tmp_path, name):
    bellman("solve", MODELS / f"{name}.json", "-o", "result.h5", "--backend", "cpu")
    assert len(figures(report(bellman, tmp_path / "result.h5"))) >= 3
    assert "Converged" in bellman("show", "result.h5").stdout


def test_extreme_values_do_not_flatten_a_plot(bellman, tmp_path):
    result = solve(bellman, tmp_path, SAVINGS)
    with h5py.File(result, "r+") as file:
        file["value"][0, 0, :3] = -np.inf, -1.7e16, -1e9
    page = report(bellman, result)
    assert min(y_ticks(figures(page)["Value, by z, e"]))[0] > -100
    assert "off the scale" in page


@pytest.mark.parametrize("number", [np.nan, -np.inf, 0, 1.7e308, 5e-324])
def test_results_of_any_numbers_can_be_seen(bellman, tmp_path, number):
    result = solve(bellman, tmp_path, {**PLAIN, **TWO_STATES})
    with h5py.File(result, "r+") as file:
        for name in ("value", "x_next", "y", "distribution", "info_step_bound", "error_bound"):
            file[name][...] = number
        file["converged"][...] = 0
    assert figures(report(bellman, result))
    assert "Not converged" in bellman("show", result).stdout


@pytest.mark.parametrize("keep", ["summary", "all"])
def test_sweep_with_failed_runs(bellman, tmp_path, keep):
    command = ("sweep", "--vary", "r=0:0.03:6", "--vary", "beta=0.8,0.9,1.5", "--keep", keep)
    result = solve(bellman, tmp_path, {**SAVINGS, **AGGREGATES}, command=command, expect=3)
    drawn = figures(report(bellman, result))
    with h5py.File(result) as file:
        expected = file["C"][:].reshape(6, 3).T[:2]
    np.testing.assert_allclose(plotted_lines(drawn["C against r"]), expected, atol=np.ptp(expected) / 500)
    assert "A against beta" in drawn
    shown = bellman("show", result).stdout
    assert "18 runs, of which 6 failed" in shown
    assert "discount" in shown.split("Failed runs")[1]


def test_a_sweep_shows_the_warnings_of_its_runs(bellman, tmp_path):
    model = {"parameters": {"aim": 1}, "states": {"x": {"min": 0, "max": 9, "n": 50}}, "discount": 0.5}
    command = ("sweep", "--vary", "aim=4,12")
    result = solve(bellman, tmp_path, model | {"reward": "-(x' - aim)^2"}, command=command)
    for view in (report(bellman, result), bellman("show", result).stdout):
        assert "some runs gave warnings" in view
        assert view.split("Runs with warnings")[1].count("the policy presses") == 1


@pytest.mark.parametrize("lattice", [True, False])
def test_sweep_of_a_million_runs(bellman, tmp_path, lattice):
    runs = np.arange(1_000_000)
    p, q = (runs // 500, runs % 500) if lattice else np.random.default_rng(1).random((2, runs.size))
    with blank_result(tmp_path / "sweep.h5", "sweep") as file:
        put(file, "run", "axis", ["run"], data=runs)
        put(file, "status", "info", ["run"], shape=runs.size, dtype="i4")
        put(file, "info_varied", "info", data="p q")
        for name, role, data in (("p", "parameter", p), ("q", "parameter", q), ("Y", "aggregate", p + q)):
            put(file, name, role, ["run"], data=data.astype(float))
    page = report(bellman, tmp_path / "sweep.h5")
    assert {"Y against p", "Y against q"} <= set(figures(page))
    assert ("Y against p and q" in figures(page)) == lattice
    assert len(page) < 300_000


def test_gigabytes_give_a_small_page_in_little_memory(bellman, tmp_path):
    """The arrays are never written, so they take no disk."""
    sizes = {"z": 32, "k": 1 << 20}
    with blank_result(tmp_path / "big.h5", "solve") as file:
        put(file, "z", "shock", ["z"], data=np.arange(sizes["z"]))
        put(file, "k", "state", ["k"], data=np.arange(sizes["k"]))
        put(file, "converged", "info", data=1)
        put(file, "error_bound", "info", data=0.0)
        for name, role in (("value", "value"), ("k_next", "next"), ("c", "definition"), ("distribution",) * 2):
            put(file, name, role, list(sizes), shape=tuple(sizes.values()), dtype="f8", fillvalue=2.0**-25)
    small = peak_megabytes(bellman, "report", solve(bellman, tmp_path, SAVINGS), "-o", tmp_path / "small.html")
    assert peak_megabytes(bellman, "report", tmp_path / "big.h5", "-o", tmp_path / "big.html") < small + 20
    assert (tmp_path / "big.html").stat().st_size < 300_000


def test_a_crowded_result_stays_under_two_megabytes(bellman, tmp_path):
    result = solve(bellman, tmp_path, {**PLAIN, "states": {"x": {"min": 0, "max": 4, "n": 9}}})
    noise = np.random.default_rng(1).random((8, 60, 400))
    with h5py.File(result, "r+") as file:
        for name, role, size in zip("zyx", ("shock", "state", "state"), noise.shape):
            put(file, name, role, [name], data=np.arange(size))
        del file["x_next_index"]
        arrays = {"value": "value", "x_next": "next", "y_next": "next"} | {f"d{i}": "definition" for i in range(40)}
        for name, role in arrays.items():
            put(file, name, role, list("zyx"), data=noise)
        for i in range(300):
            put(file, f"p{i}" + "&" * 300, "parameter", data=1.0)
    page = report(bellman, result)
    assert len(page.encode()) < 2_000_000
    assert "left out" in page
    assert "more rows" in page


def test_a_panel_gets_a_summary(bellman, tmp_path):
    bellman("simulate", solve(bellman, tmp_path, SAVINGS), "--agents", "1200", "--periods", "3", "-o", "panel.h5")
    assert re.search("agents +1,200", bellman("show", "panel.h5").stdout)
    drawn = figures(report(bellman, tmp_path / "panel.h5"))
    with h5py.File(tmp_path / "panel.h5") as file:
        a = file["a"][:]
    percentiles = np.percentile(a[:500], [10, 25, 50, 75, 90], axis=0, method="inverted_cdf")
    for title, lines in (("Percentiles of a", percentiles), ("a, by agent", a[:5])):
        np.testing.assert_allclose(plotted_lines(drawn[title]), lines, atol=np.ptp(a) / 300)


def test_the_grids_errors_are_shown(bellman):
    error = bellman.result_of("accuracy", {**SAVINGS, **AGGREGATES})["stat_grid_error_A"]
    shown = re.search(r"from their ranges\n\s*A +(\S+)", bellman("show", "result.h5").stdout)
    assert float(shown[1]) == pytest.approx(abs(error), rel=0.06)


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_files_are_refused(bellman, tmp_path, damage):
    result = solve(bellman, tmp_path, SAVINGS)
    DAMAGES[damage](result)
    for command in ("show", "report"):
        run = bellman(command, result, expect=2)
        assert "result.h5" in run.stderr
        assert "HDF5-DIAG" not in run.stderr
    assert not list(tmp_path.glob("*.html"))
