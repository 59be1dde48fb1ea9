"""What scripts/run and CMake say on machines that lack root or the right tools."""

import shutil
import subprocess

import pytest
from support import ROOT

POINTER = '"Without root" in docs/installation.md'
BARE_DEBIAN = {
    "id": "echo 1000",
    "sudo": 'exec "$@"',
    "apt-get": "",
    "apt-cache": "echo 'Candidate: 1.0'",
    "dpkg-query": "exit 1",
    "cmake": "echo cmake version 3.25.1",
}
REFUSAL = "echo 'user is not in the sudoers file' >&2; exit 1"


def put_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def script(tmp_path):
    """Runs bash where the only package manager and sudo are stand-ins. Also returns the calls that those received."""

    def run(*arguments, **changes):
        folder, calls = tmp_path / "bin", tmp_path / "calls"
        folder.mkdir()
        for tool in ("bash", "dirname", "env", "grep", "nproc", "sed", "sort", "true"):
            (folder / tool).symlink_to(shutil.which(tool))
        for name, body in (BARE_DEBIAN | {name.replace("_", "-"): body for name, body in changes.items()}).items():
            if body is not None:
                put_program(folder / name, f'echo {name} "$@" >>"{calls}"\n{body}')
        put_program(tmp_path / "bellman", "echo solved")
        environment = {"PATH": str(folder), "BELLMAN_BUILD": str(tmp_path)}
        command = [folder / "bash", *(arguments or ["scripts/run"])]
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
        return done, calls.read_text().splitlines()

    return run


def calls_to(name, calls):
    return [call for call in calls if call.split()[0] == name]


@pytest.mark.parametrize("machine", [{}, {"id": "echo 0", "sudo": REFUSAL}], ids=["sudo", "root"])
def test_missing_packages_are_installed(script, machine):
    run, calls = script(**machine)
    assert (run.returncode, run.stdout) == (0, "solved\n")
    needed = "gcc libc6-dev make cmake libcjson-dev libhdf5-dev libutf8proc-dev libxxhash-dev"
    assert f"install {needed} libopenblas0-pthread libcminpack-dev" in calls_to("apt-get", calls)[-1]


def test_sudo_is_left_alone_when_nothing_is_missing(script):
    run, calls = script(dpkg_query="echo installed")
    assert (run.returncode, calls_to("sudo", calls)) == (0, [])


@pytest.mark.parametrize("sudo", [REFUSAL, None], ids=["refusing", "absent"])
def test_without_root_the_build_goes_on_and_points_the_way(script, sudo):
    run, calls = script(sudo=sudo)
    assert (run.returncode, run.stdout, calls_to("apt-get", calls)) == (0, "solved\n", [])
    assert "libhdf5-dev" in run.stderr
    assert POINTER in run.stderr


def test_a_sudo_that_refuses_is_asked_once(script):
    run, calls = script("-euc", "source scripts/common.sh; install_test_packages; install_packages git", sudo=REFUSAL)
    assert (run.returncode, len(calls_to("sudo", calls)), run.stderr.count(POINTER)) == (0, 1, 2)


@pytest.mark.parametrize(
    "machine",
    [{"apt_get": "exit 100"}, {"sudo": f'case "$*" in *apt-get*) {REFUSAL};; esac'}],
    ids=["apt-get fails", "sudo forbids apt-get"],
)
def test_an_installation_that_fails_points_the_way(script, machine):
    run, _ = script(**machine)
    assert run.returncode == 1
    assert POINTER in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("version", ["3.16.3", "3.9.6", "2.8.12.2", "none"])
def test_an_old_or_absent_cmake_is_named(script, version):
    run, _ = script(cmake=None if version == "none" else f"echo cmake version {version}")
    assert run.returncode == 1
    assert f"needs CMake 3.18 or later, and found {version}. To get it, see {POINTER}" in run.stderr


@pytest.mark.parametrize("version", ["3.18.0", "3.100.1", "4.0.0-rc1"])
def test_a_recent_cmake_will_do(script, version):
    run, _ = script(cmake=f"echo cmake version {version}")
    assert (run.returncode, run.stdout) == (0, "solved\n")


@pytest.mark.parametrize(
    ("header", "text", "complaint"),
    [
        ("features.h", "#include_next <features.h>\n#undef __GLIBC__\n", "needs Linux with glibc"),
        ("xxhash.h", "#define XXH_VERSION_MAJOR 0\n#define XXH_VERSION_MINOR 7\n", "xxHash 0.8 or later"),
    ],
    ids=["musl", "old xxHash"],
)
def test_cmake_names_an_unfit_library(tmp_path, header, text, complaint):
    (tmp_path / header).write_text(text)
    options = [f"-DCMAKE_C_FLAGS=-isystem {tmp_path}", f"-DCMAKE_INCLUDE_PATH={tmp_path}"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", *options]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 1
    assert complaint in run.stderr
    assert "docs/installation.md" in run.stderr
