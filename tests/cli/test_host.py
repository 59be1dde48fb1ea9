"""The cores and memory that a process takes for its own, on made-up machines."""

import json
import re
import resource
import subprocess
import sys

import pytest
from faults import CPU, GROWTH, limited, shim, unsanitized
from support import PARAMS

pytestmark = unsanitized

GB = 10**9
GROUPS = "/sys/fs/cgroup"


def mount(folder, controllers=None, root="/"):
    kind = f"cgroup cgroup rw,{controllers}" if controllers else "cgroup2 cgroup2 rw,nsdelegate"
    return f"35 24 0:30 {root} {folder} rw,nosuid shared:9 master:1 - {kind}\n"


def machine(tmp_path, groups="", mounts="", files=None, memory=64 * GB, bindings="ffff", **settings):
    """The environment of a machine that has 16 cores, unless the bindings say otherwise."""
    tree = {
        "/proc/self/cgroup": groups,
        "/proc/self/mountinfo": mounts,
        "/proc/meminfo": f"MemTotal: {memory // 512} kB\nMemAvailable: {memory // 1024} kB",
        **(files or {}),
    }
    for name, text in tree.items():
        path = tmp_path / f"root{name}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return shim("fake_host", root=tmp_path / "root", bindings=bindings, **settings)


def seen(bellman, environment):
    """Threads and gigabytes."""
    found = re.search(r": (\d+) threads, .*, ([\d.]+) GB of memory", bellman("devices", env=environment).stdout)
    return int(found[1]), float(found[2])


def quota(folder, cores):
    return {f"{folder}/cpu.cfs_quota_us": int(cores * 50000), f"{folder}/cpu.cfs_period_us": 50000}


@pytest.mark.parametrize("listed", [True, False], ids=["listed", "unlisted"])
@pytest.mark.parametrize("controllers", ["cpu", "cpu,cpuacct", "cpuacct,cpu", "cpuset,cpu,memory"])
def test_a_version_1_quota_is_found_however_it_is_mounted(bellman, tmp_path, controllers, listed):
    folder = f"{GROUPS}/{controllers}"
    groups = f"12:name=cpu:/other\n10:{controllers}:/job:7\n0::/"
    files = {**quota(f"{folder}/job:7", 2.5), **quota(f"{folder}/other", 1), f"{folder}/cpu.cfs_quota_us": -1}
    assert seen(bellman, machine(tmp_path, groups, mount(folder, controllers) if listed else "", files)) == (3, 64)


def test_controllers_with_like_names_are_not_taken_for_cpu(bellman, tmp_path):
    mounts = "".join(mount(f"{GROUPS}/{name}", name) for name in ("cpuset", "cpuacct", "cpu"))
    files = {**quota(f"{GROUPS}/cpu/other", 1), **quota(f"{GROUPS}/cpuset/job", 1)}
    groups = "3:cpuset:/other\n2:cpuacct:/other\n1:cpu:/job"
    assert seen(bellman, machine(tmp_path, groups, mounts, files)) == (16, 64)


@pytest.mark.parametrize(
    ("mounts", "folder"),
    [
        (mount(GROUPS), f"{GROUPS}/pod/job"),
        (mount(GROUPS), f"{GROUPS}/pod"),
        (mount(f"{GROUPS}/unified"), f"{GROUPS}/unified/pod/job"),
        (mount(GROUPS, root="/pod"), f"{GROUPS}/job"),
        (mount(GROUPS, root="/pod/job"), GROUPS),
        (mount("/sys/my\\040groups"), "/sys/my groups/pod/job"),
        ("1 1 0:1 / /mnt rw - tmpfs none rw\n" * 2000 + "torn line\n" + mount("/sys/far"), "/sys/far/pod"),
    ],
    ids=["own", "ancestor", "hybrid", "subtree", "container", "space", "many mounts"],
)
def test_version_2_limits_are_found_wherever_they_are_mounted(bellman, tmp_path, mounts, folder):
    files = {f"{GROUPS}/pod/job/cpu.max": "max 100000", f"{GROUPS}/pod/job/memory.max": "max"}
    files |= {f"{folder}/cpu.max": "400000 100000", f"{folder}/memory.max": 8 * GB}
    assert seen(bellman, machine(tmp_path, "0::/pod/job", mounts, files)) == (4, 8)


def test_a_mount_of_another_group_sets_no_limit(bellman, tmp_path):
    environment = machine(tmp_path, "0::/pod2", mount("/sys/theirs", root="/pod"), {"/sys/theirs/cpu.max": "1 1"})
    assert seen(bellman, environment) == (16, 64)


@pytest.mark.parametrize(
    ("controller", "limit", "usage"),
    [
        ("", "memory.max", {"inactive_anon": 5, "anon": 1, "file": 6, "shmem": 2}),
        ("memory", "memory.limit_in_bytes", {"shmem": 0, "total_cache": 6, "total_rss": 1, "total_shmem": 2}),
        ("memory", "unknown", {"hierarchical_memory_limit": 8, "total_rss": 1, "total_shmem": 2}),
    ],
    ids=["version 2", "version 1", "hidden ancestor"],
)
def test_shared_memory_is_in_use_and_the_page_cache_is_not(bellman, tmp_path, controller, limit, usage):
    statistics = "\n".join(f"{name} {size * GB}" for name, size in usage.items())
    files = {f"/sys/groups/job/{limit}": 8 * GB, "/sys/groups/job/memory.stat": statistics}
    assert seen(bellman, machine(tmp_path, f"0:{controller}:/job", mount("/sys/groups", controller), files)) == (16, 5)


# Ranks on one machine

RUNS = (*GROWTH, "--vary", "eta=2.1:2.9:40", "--no-write", *CPU)


def threads_by_rank(run):
    """Rank 0 starts its first solving thread too; the other ranks solve on the one that they have."""
    return [run.stderr.count(f"a thread of rank {rank}") + (rank > 0) for rank in range(3)]


@pytest.mark.parametrize(
    ("bindings", "threads"),
    [
        ("ff ff ff", [3, 3, 2]),
        ("ff ff00 ff", [4, 8, 4]),
        ("3 c f0", [2, 2, 4]),
        ("f 1 c", [1, 1, 2]),
        ("3 3 3", [1, 1, 1]),
    ],
    ids=["one package", "two packages", "apart", "overlapping", "too few"],
)
def test_ranks_share_the_cores_of_their_binding(mpirun, tmp_path, bindings, threads):
    assert threads_by_rank(mpirun(*RUNS, threads=None, env=machine(tmp_path, bindings=bindings, threads=1))) == threads


def test_ranks_share_a_quota_unless_told_their_threads(mpirun, tmp_path):
    environment = machine(tmp_path, "0::/", "", {f"{GROUPS}/cpu.max": "7 1"}, bindings="ffff ffff ffff", threads=1)
    assert threads_by_rank(mpirun(*RUNS, threads=None, env=environment)) == [3, 2, 2]
    assert threads_by_rank(mpirun(*RUNS, threads=5, env=environment)) == [5, 5, 5]


# Every run that a process would hold at once begins with a claim, so this counts them and grants none.
COUNT_CLAIMS = """
import ctypes as c, sys
library, model, processes = c.CDLL(sys.argv[1]), sys.argv[2].encode(), int(sys.argv[3])
library.bellman_create.restype = library.bellman_sweep_create.restype = c.c_void_p
solver, claims = c.c_void_p(library.bellman_create()), []
claim = c.CFUNCTYPE(c.c_int64, c.c_void_p)(lambda _: claims.append(1) or -1)
assert not library.bellman_load_file(solver, model)
assert not library.bellman_set_option(solver, b"backend", b"cpu")
assert not library.bellman_set_option(solver, b"threads", b"32")
assert library.bellman_share_machine(solver, processes, processes, 1) == 2
assert not library.bellman_share_machine(solver, 0, processes, 1)
sweep = c.c_void_p(library.bellman_sweep_create(solver))
assert not library.bellman_sweep_set_option(sweep, b"vary", b"eta=2:3:100")
assert not library.bellman_sweep_join(sweep)
assert not library.bellman_sweep_work(sweep, (c.c_void_p * 3)(c.cast(claim, c.c_void_p)))
print(len(claims))
"""


def run_bytes(bellman):
    """What one run of params.json takes."""
    return int(float(re.search(r"memory +([\d.]+) MB", bellman("check", PARAMS, *CPU).stdout)[1]) * 1e6)


def runs_at_once(bellman, environment, processes, **options):
    command = [sys.executable, "-c", COUNT_CLAIMS, bellman.path.with_name("libbellman.so"), PARAMS, str(processes)]
    return int(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True, **options).stdout)


def test_processes_divide_the_memory_that_they_budget(bellman, tmp_path):
    environment = machine(tmp_path, memory=53 * run_bytes(bellman))
    alone = runs_at_once(bellman, environment, 1)
    assert 20 < alone < 27
    assert [runs_at_once(bellman, environment, processes) for processes in (4, 100)] == [alone // 4, 1]


def test_a_ulimit_is_not_divided(bellman, tmp_path):
    environment = machine(tmp_path, memory=10**5 * GB)
    assert runs_at_once(bellman, environment, 1000, **limited(resource.RLIMIT_DATA, 8 * GB)) == 32


def test_ranks_for_which_there_is_no_memory_stay_idle(bellman, mpirun, tmp_path):
    environment = machine(tmp_path, memory=int(2.5 * run_bytes(bellman)))
    run = mpirun(PARAMS, "--vary", "eta=2:3:4", "--no-write", "--json", *CPU, env=environment)
    assert re.findall(r"process (\d) of the 3 on its machine stays idle", run.stderr) == ["3"]
    assert json.loads(run.stdout)["runs"] == 4
