"""Which NVRTC and cuBLAS are taken, where they are found, and what is advised when none will do."""

import re
import shutil
from pathlib import Path

import pytest
from faults import GROWTH, library

# No real NVRTC knows these cards, so the tests pass whatever else is installed.
OLD_CARD, CARD, NEW_CARD = 71, 91, 129
KNOWN_CARDS = {"12.0": (50, 99), "12.9": (50, 129), "13.0": (75, 129)}
PACKAGES = "lib/python3.12/site-packages"


def put(folder, name, release, *linking):
    """A mock with a real library's soname, by which the loader takes one copy for another."""
    major, minor = map(int, release.split("."))
    oldest, newest = KNOWN_CARDS[release]
    file = f"lib{name}.so.{major}"
    options = (f"-DRELEASE={100 * major + minor}", f"-DOLDEST={oldest}", f"-DNEWEST={newest}", f"-Wl,-soname,{file}")
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(library("mock_cuda", *options, *linking), folder / file))


def toolkit(folder, release):
    return put(folder, "nvrtc", release), put(folder, "cublas", release)


def wheels(packages, release):
    if release.startswith("13"):
        return toolkit(packages / "nvidia/cu13/lib", release)
    return put(packages / "nvidia/cuda_nvrtc/lib", "nvrtc", release), put(
        packages / "nvidia/cublas/lib", "cublas", release
    )


@pytest.fixture
def machine(tmp_path):
    """The environment of a machine with a mock driver."""
    driver = tmp_path / "driver"
    driver.mkdir()
    shutil.copy(library("mock_cuda"), driver / "libcuda.so.1")

    def environment(card=CARD, version=13000, path=(), **variables):
        settings = {
            "LD_LIBRARY_PATH": ":".join(map(str, (driver, *path))),
            "BELLMAN_CUDA_LIBRARIES": "",
            "XDG_CACHE_HOME": driver,
            "SHIM_CARD": card,
            "SHIM_VERSION": version,
            **variables,
        }
        return {name: str(value) for name, value in settings.items()}

    return environment


def libraries_used(bellman, environment):
    """The files in which a solve calls NVRTC and cuBLAS."""

    def holder(function):
        settings = {"SHIM_OBLIGING": "1", "SHIM_TRACED": function, "SHIM_FAILING": function}
        options = ("--backend", "gpu", "--expectation", "blas")
        errors = bellman("solve", *GROWTH, *options, env={**environment, **settings}, expect=4).stderr
        traced = re.search(rf"^{function}\(.*?\) in (.*)", errors, re.M)
        assert traced, errors
        return Path(traced[1]).resolve()

    return holder("nvrtcCreateProgram"), holder("cublasCreate")


@pytest.mark.parametrize(
    ("card", "driver", "release"), [(CARD, 13000, "13.0"), (OLD_CARD, 13000, "12.9"), (CARD, 12020, "12.9")]
)
def test_both_come_from_the_newest_cuda_that_card_and_driver_allow(bellman, tmp_path, machine, card, driver, release):
    installed = {name: toolkit(tmp_path / "lib", name) for name in ("12.9", "13.0")}
    assert libraries_used(bellman, machine(card, driver, [tmp_path / "lib"])) == installed[release]


def test_an_nvrtc_without_its_cublas_gives_way(bellman, tmp_path, machine):
    put(tmp_path / "lib", "nvrtc", "13.0")
    whole = toolkit(tmp_path / "lib", "12.9")
    assert libraries_used(bellman, machine(BELLMAN_CUDA_LIBRARIES=tmp_path / "lib")) == whole


def test_cublas_need_not_be_beside_nvrtc(bellman, tmp_path, machine):
    apart = put(tmp_path / "a", "nvrtc", "12.9"), put(tmp_path / "b", "cublas", "12.9")
    assert libraries_used(bellman, machine(path=[tmp_path / "a", tmp_path / "b"])) == apart


def test_cublas_gets_its_own_other_half(bellman, tmp_path, machine):
    stranger, own = (put(tmp_path / folder, "cublasLt", "12.9") for folder in ("other", "lib"))
    put(tmp_path / "lib", "nvrtc", "12.9")
    put(tmp_path / "lib", "cublas", "12.9", "-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN", own)
    environment = machine(path=[stranger.parent], BELLMAN_CUDA_LIBRARIES=own.parent, LD_DEBUG="files", SHIM_OBLIGING=1)
    options = ("--backend", "gpu", "--expectation", "blas")
    run = bellman("solve", *GROWTH, *options, env={**environment, "SHIM_FAILING": "cublasCreate"}, expect=4)
    assert re.findall(r"calling init: (.*libcublasLt.*)", run.stderr) == [str(own)]


@pytest.mark.parametrize(
    ("variable", "install"),
    [
        ("LD_LIBRARY_PATH", lambda folder: toolkit(folder, "12.9")),
        ("CUDA_HOME", lambda folder: toolkit(folder / "lib64", "12.9")),
        ("CONDA_PREFIX", lambda folder: toolkit(folder / "lib", "12.9")),
        ("VIRTUAL_ENV", lambda folder: wheels(folder / PACKAGES, "12.9")),
    ],
)
def test_an_old_or_broken_copy_hides_no_later_one(bellman, tmp_path, machine, variable, install):
    toolkit(tmp_path / "old", "12.0")
    put(tmp_path / "broken", "nvrtc", "12.9").write_text("not a library")
    good = install(tmp_path / "new")
    environment = machine(NEW_CARD, path=[tmp_path / "old", tmp_path / "broken"])
    environment[variable] = f"{environment.get(variable, '')}:{tmp_path / 'new'}".lstrip(":")
    assert libraries_used(bellman, environment) == good


@pytest.mark.parametrize("release", ["12.9", "13.0"])
@pytest.mark.parametrize(
    ("variable", "value", "packages"),
    [
        ("VIRTUAL_ENV", "{}", PACKAGES),
        ("VIRTUAL_ENV", "{}", "lib64/python3.9/site-packages"),
        ("CONDA_PREFIX", "{}", PACKAGES),
        ("PYTHONPATH", "/nowhere::{}", "."),
        ("PYTHONUSERBASE", "{}", PACKAGES),
        ("HOME", "{}", f".local/{PACKAGES}"),
        ("PATH", "/nowhere:{}/bin", "lib/python3/dist-packages"),
        ("BELLMAN_CUDA_LIBRARIES", "{}/nvidia", "."),
    ],
)
def test_wheels_are_found(bellman, tmp_path, machine, release, variable, value, packages):
    prefix = tmp_path / "an [odd] {na,me}*"
    (prefix / "bin").mkdir(parents=True)
    installed = wheels(prefix / packages, release)
    assert libraries_used(bellman, machine(**{variable: value.format(prefix)})) == installed


def test_a_named_folder_hides_the_rest_and_an_empty_name_does_not(bellman, tmp_path, machine):
    toolkit(tmp_path / "lib", "12.9")
    for folder, words in [("", "NVRTC 12.9"), (tmp_path / "driver", "was not found")]:
        environment = machine(path=[tmp_path / "lib"], BELLMAN_CUDA_LIBRARIES=folder)
        assert words in bellman("devices", env=environment).stdout


@pytest.mark.parametrize(
    ("card", "driver", "installed", "advice"),
    [
        (CARD, 12040, ["13.0"], r"only CUDA 12, and is too old for NVRTC 13.0 .*; update the driver, or .* CUDA 12$"),
        (NEW_CARD, 12080, ["12.0", "13.0"], r"too old for NVRTC 13.0 .*; update the driver"),
        (OLD_CARD, 12040, ["13.0"], r"capability 7.1; install the NVRTC and cuBLAS of CUDA 12"),
        (OLD_CARD, 13000, ["13.0"], r"capability 7.1; install the NVRTC and cuBLAS of CUDA 12"),
        (NEW_CARD, 13000, ["12.0"], r"NVRTC 12.0 \(.*/libnvrtc.so.12\) .* capability 12.9; install a newer"),
        (35, 12040, ["12.0", "13.0"], r"capability 3.5; the card is too old"),
    ],
)
def test_the_advice_fits_the_obstacle(bellman, tmp_path, machine, card, driver, installed, advice):
    for release in installed:
        toolkit(tmp_path / "lib", release)
    environment = machine(card, driver, BELLMAN_CUDA_LIBRARIES=tmp_path / "lib")
    assert re.search(advice, bellman("solve", *GROWTH, "--backend", "gpu", env=environment, expect=4).stderr)


def test_the_cublas_of_another_cuda_will_not_do(bellman, tmp_path, machine):
    put(tmp_path / "lib", "nvrtc", "12.9")
    toolkit(tmp_path / "lib", "13.0")
    listing = bellman("devices", env=machine(OLD_CARD, BELLMAN_CUDA_LIBRARIES=tmp_path / "lib")).stdout
    assert "cuBLAS (libcublas.so.12) was not found to go with NVRTC 12.9" in listing


def test_nvrtc_gets_its_builtins_where_the_loader_does_not_look(bellman, tmp_path, machine):
    nvrtc, _ = wheels(tmp_path / PACKAGES, "12.9")
    builtins = shutil.copy(library("mock_cuda"), nvrtc.with_name("libnvrtc-builtins.so.12.9"))
    run = bellman("devices", env=machine(VIRTUAL_ENV=tmp_path, LD_DEBUG="files"))
    assert re.findall(r"calling init: (.*builtins.so.12.9)", run.stderr) == [str(builtins)]


def test_an_installed_nvrtc_compiles_for_the_mock_card(bellman, tmp_path, machine):
    environment = machine(card=90, SHIM_OBLIGING=1, SHIM_FAILING="cuModuleLoadData")
    if "gpu 0" not in bellman("devices", env=environment).stdout:
        pytest.skip("no NVRTC and cuBLAS are installed")
    assert "cuModuleLoadData" in bellman("solve", *GROWTH, "--backend", "gpu", env=environment, expect=4).stderr
    kernels = tmp_path.glob("driver/bellman/*.cubin")  # the search, and the runner that is compiled beside it
    assert [b"\x7fELF" in kernel.read_bytes() for kernel in kernels] == [True, True]
