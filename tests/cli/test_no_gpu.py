"""A GPU that is missing, too old, too small or failing."""

import json
import os
import re
import shutil

import pytest
from faults import GROWTH, SWEEP, contents, library, shim

LOOKS_LONG = (*GROWTH, "--set", "nk=4096", "--set", "beta=0.999999", "--set", "tol=1e9", "--method", "vfi")
LIBRARIES = ("libcuda.so.1", "libnvrtc.so.12", "libcublas.so.12")


def mock_cuda(folder, libraries=LIBRARIES, **settings):
    """An empty libcuda.so.1 hides any real one."""
    folder = folder / "cuda"
    folder.mkdir()
    (folder / "libcuda.so.1").touch()
    for name in libraries:
        shutil.copy(library("mock_cuda"), folder / name)
    return {
        **shim("mock_cuda", **settings),
        "LD_PRELOAD": "",
        "LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
        "BELLMAN_CUDA_LIBRARIES": str(folder),
        "XDG_CACHE_HOME": str(folder),
    }


def assert_only_the_cpu_works(bellman, environment, cause):
    assert cause in bellman("solve", *GROWTH, "--backend", "gpu", env=environment, expect=4).stderr
    assert cause in bellman(*SWEEP, "--backend", "gpu", env=environment, expect=4).stderr
    assert not contents(bellman.folder)
    assert json.loads(bellman("solve", *LOOKS_LONG, "--json", env=environment).stdout)["backend"] == "cpu"


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"libraries": ()}, "no NVIDIA driver"),
        ({"version": 11080}, "too old (it supports CUDA 11.8"),
        ({"devices": 0}, "finds no device"),
        ({"failing": "cuInit"}, "a mock fault"),
        ({"libraries": LIBRARIES[::2]}, "NVRTC (libnvrtc.so.12) was not found"),
        ({"libraries": LIBRARIES[:2]}, "cuBLAS (libcublas.so.12) was not found"),
        ({"architecture": 80}, "cannot compile for compute capability 9.0"),
    ],
    ids=["no driver", "old driver", "no device", "broken driver", "no NVRTC", "no cuBLAS", "old NVRTC"],
)
def test_without_a_usable_gpu_the_cause_is_named(bellman, tmp_path, machine, cause):
    environment = mock_cuda(tmp_path, **machine)
    assert cause in bellman("devices", env=environment).stdout
    assert_only_the_cpu_works(bellman, environment, cause)


@pytest.mark.parametrize("call", ["cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxSetCurrent", "cuMemGetInfo"])
def test_a_card_that_will_not_open_is_passed_over(bellman, tmp_path, call):
    assert_only_the_cpu_works(bellman, mock_cuda(tmp_path, failing=call), f"{call}: a mock fault")


def test_a_card_that_fails_later_is_a_machine_fault(bellman, tmp_path):
    environment = mock_cuda(tmp_path)
    assert "back end  gpu (Mock)" in bellman("check", *LOOKS_LONG, env=environment).stdout
    for arguments in (("solve", *GROWTH), SWEEP):
        assert "a mock fault" in bellman(*arguments, "--backend", "gpu", env=environment, expect=4).stderr
    assert not contents(tmp_path)


def test_auto_takes_the_cpu_if_only_the_gpu_is_too_small(bellman, tmp_path):
    environment = mock_cuda(tmp_path, free=1000)
    run = bellman("solve", *LOOKS_LONG, "--json", env=environment)
    assert json.loads(run.stdout)["backend"] == "cpu"
    assert "so the CPU takes it" in run.stderr
    run = bellman("check", *LOOKS_LONG, "--backend", "gpu", env=environment, expect=4)
    assert re.search(r"needs \d+ bytes .* of GPU memory, and 1000 bytes", run.stderr)


def test_auto_takes_the_cpu_for_what_is_solved_sooner_than_compiled(bellman, tmp_path):
    environment = mock_cuda(tmp_path)
    for nk, chosen in ((2**16, "cpu"), (2**22, "gpu")):
        options = ("--set", f"nk={nk}", "--set", "nz=32", "--threads", 1)
        assert f"back end  {chosen}" in bellman("check", *GROWTH, *options, env=environment).stdout


def cards_taken(run):
    return sorted(map(int, re.findall(r"cuDeviceGet\((\d+)\)", run.stderr)))


@pytest.mark.parametrize("backend_name", ["gpu", "auto"])
def test_a_card_is_taken_by_its_number_and_none_past_the_last(bellman, tmp_path, backend_name):
    environment = mock_cuda(tmp_path, devices=2, traced="cuDeviceGet")
    options = (*LOOKS_LONG, "--backend", backend_name, "--gpu")
    assert cards_taken(bellman("check", *options, 1, env=environment)) == [1]
    for command in (("check",), ("solve",), ("sweep", "--vary", "eta=2,3")):
        run = bellman(*command, *options, 2, env=environment, expect=2)
        assert "--gpu 2: there is no such card; they count from 0, and the driver finds 2" in run.stderr
        assert not cards_taken(run)


@pytest.mark.parametrize(("options", "cards"), [((), [0, 0, 1]), (("--gpu", 0), [0, 0, 0]), (("--gpu", 1), [1, 1, 1])])
def test_ranks_take_the_cards_in_turn_unless_one_is_named(mpirun, tmp_path, options, cards):
    environment = mock_cuda(tmp_path, devices=2, traced="cuDeviceGet")
    assert cards_taken(mpirun(*SWEEP[1:], "--backend", "gpu", *options, env=environment, expect=4)) == cards


def test_ranks_on_one_card_share_its_memory(mpirun, tmp_path):
    environment = mock_cuda(tmp_path, devices=2, free=1000)
    errors = mpirun(*SWEEP[1:], "--backend", "gpu", env=environment, expect=4).stderr
    assert re.findall(r"process (\d) of the 3 on its machine stays idle", errors) == ["3"]


def test_hiding_a_real_gpu(bellman, tmp_path, gpu):
    for environment, cause in [
        ({"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES is empty"),
        ({"BELLMAN_CUDA_LIBRARIES": str(tmp_path)}, "NVRTC"),
    ]:
        assert cause in bellman("devices", env=environment).stdout
        assert_only_the_cpu_works(bellman, environment, cause)
        (tmp_path / "params.h5").unlink()
