"""The manual's examples run, its links lead somewhere, and it lists what --help lists."""

import json
import os
import re
import subprocess
import sys

import pytest
from support import MODELS, ROOT, read

DOCS = ROOT / "docs"
RUNNABLE = [
    "README.md",
    *(f"docs/{name}.md" for name in ("tutorial", "models", "commands", "results", "sweeps", "paths", "estimation")),
    "docs/python.md",
]
FENCE = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.M | re.S)


def text_of(path):
    return path.read_text(encoding="utf-8")


def run(bellman, *command, **variables):
    """Runs a command in the test's folder, with the program on the path."""
    path = f"{bellman.path.parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "MPLBACKEND": "Agg", **variables}
    environment["PYTHONPATH"] = str(bellman.path.with_name("python"))
    done = subprocess.run(command, cwd=bellman.folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
    return done.stdout


def commands(bellman):
    return re.findall(r"^  ([a-z]+)  ", bellman("--help").stdout, re.M)


def options(bellman, command):
    """Each option, with the form of its value or ''."""
    return dict(re.findall(r"^  (?:-o, )?(--[a-z-]+) (\S*)", bellman(command, "--help").stdout, re.M))


def all_options(bellman):
    return {name: value for command in commands(bellman) for name, value in options(bellman, command).items()}


@pytest.mark.sanitized_cases(1)
@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_run(bellman, page):
    (bellman.folder / "build").symlink_to(bellman.path.parent)
    (bellman.folder / "models").symlink_to(MODELS)
    printed, ran = "", 0
    for language, note, body in FENCE.findall(text_of(ROOT / page)):
        if language == "json" and note:
            (bellman.folder / note).write_text(body, encoding="utf-8")
            bellman("solve", note, "--no-write")
        elif language == "sh" and note != "untested":
            printed = run(bellman, "bash", "-euc", body)
        elif language == "python":
            run(bellman, sys.executable, "-c", body)
        elif language == "text":
            assert set(body.splitlines()) <= set(printed.splitlines()), printed
        else:
            continue
        ran += 1
    assert ran


def test_the_readme_shows_the_model_that_it_solves(bellman):
    readme = text_of(ROOT / "README.md")
    shown = next(body for _, note, body in FENCE.findall(readme) if note == "aiyagari.json")
    for model in (json.loads(shown), MODELS / "aiyagari-continuous.json"):
        assert f"r = {float(bellman.solve(model)['r']):.5f} " in readme


def test_the_map_of_features_names_the_whole_gallery():
    rows = text_of(DOCS / "features.md").split("## What it cannot do")[0].splitlines()
    named = {name for row in rows if row.startswith("|") for name in re.findall(r"`(.*?)`", row.split("|")[3])}
    assert named == {model.stem for model in MODELS.glob("*.json")}


def test_the_slurm_job_makes_shards_that_merge(bellman):
    job = DOCS / "examples" / "sweep.slurm"
    last = int(re.search(r"--array=0-(\d+)", text_of(job))[1])
    bellman("init", "savings")
    for task in range(last + 1):
        run(bellman, "bash", job, SLURM_ARRAY_TASK_ID=str(task))
    run(bellman, "bash", "-c", re.search(r"--wrap '(.*)'", text_of(DOCS / "sweeps.md"))[1])
    assert read(bellman.folder / "savings.h5")["status"].tolist() == [0] * 80


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", FENCE.sub("", text_of(page))):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_man_page_lists_what_help_does(bellman):
    page = re.sub(r"\\f[BIR]", "", text_of(DOCS / "bellman.1")).replace("\\-", "-")
    section = page.split(".SH COMMANDS")[1].split(".SH")[0]
    assert re.findall(r"^\.TP\n(\w+)", section, re.M) == commands(bellman)
    assert dict(re.findall(r"^\.TP\n(?:-o, )?(--[a-z-]+) ?(\S*)", page, re.M)) == all_options(bellman)


def test_the_manual_lists_what_help_does(bellman):
    manual = "".join(text_of(DOCS / f"{name}.md") for name in ("commands", "sweeps", "paths", "estimation"))
    assert set(all_options(bellman)) <= set(re.findall(r"--[a-z-]+", manual))
    for command in commands(bellman):
        assert f"\n| `{command}" in manual


def complete(bellman, *words):
    """What bash offers for the last word."""
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                _bellman "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return run(bellman, "bash", "-c", script, ROOT / "scripts" / "completion.bash", "bellman", *words).split()


def test_completion_offers_what_help_does(bellman):
    assert complete(bellman, "") == ["--help", "--version", *commands(bellman)]
    for command in commands(bellman):
        assert complete(bellman, command, "--") == list(options(bellman, command))
    assert complete(bellman, "solve", "--backend", "") == ["auto", "cpu", "gpu"]
    assert complete(bellman, "sweep", "--keep", "=", "a") == ["all"]
    assert sorted(complete(bellman, "init", "")) == sorted(model.stem for model in MODELS.glob("*.json"))
    assert complete(bellman, "solve", "") == complete(bellman, "solve", "--init", "") == []  # bash offers files
