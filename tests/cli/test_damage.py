"""A damaged result is refused, an edited one is not, and none is put in place before it is on the disk."""

import contextlib
import errno
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from faults import CPU, ECONOMY, assert_ours, contents, shim, unsanitized
from support import DATA, read, write

SECTOR = 512
SWEEP = ("sweep", "model.json", "--vary", "r=0.01,0.02", *CPU)
DRAW = ("--agents", 50, "--periods", 4)

# What makes each file, in this order.
MAKERS = {
    "solve.h5": ("solve", "model.json", *CPU),
    "first.h5": (*SWEEP, "--shard", "0/2"),
    "second.h5": (*SWEEP, "--shard", "1/2"),
    "merged.h5": ("merge", "first.h5", "second.h5"),
    "panel.h5": ("simulate", "solve.h5", *DRAW),
}
# The file that each command reads.
READERS = {
    "show": ("solve.h5", "show", "solve.h5"),
    "show a merged sweep": ("merged.h5", "show", "merged.h5"),
    "show a panel": ("panel.h5", "show", "panel.h5"),
    "report": ("solve.h5", "report", "solve.h5", "-o", "out"),
    "simulate": ("solve.h5", "simulate", "solve.h5", *DRAW, "-o", "out"),
    "merge the first": ("first.h5", "merge", "first.h5", "second.h5", "-o", "out"),
    "merge the second": ("second.h5", "merge", "first.h5", "second.h5", "-o", "out"),
    "init": ("solve.h5", "solve", "model.json", "--init", "solve.h5", *CPU, "-o", "out"),
    "resume": ("first.h5", *SWEEP, "--shard", "0/2", "--resume", "-o", "first.h5"),
    "solve": ("solve.h5", "solve", "solve.h5", *CPU, "-o", "out"),
    "check": ("solve.h5", "check", "solve.h5", *CPU),
    "sweep": ("solve.h5", "sweep", "solve.h5", "--vary", "r=0.01,0.02", *CPU, "-o", "out"),
}


@pytest.fixture
def made(bellman, tmp_path):
    write(tmp_path / "model.json", ECONOMY)
    for name, arguments in MAKERS.items():
        bellman(*arguments, "-o", name)


def zeroed(data, at):
    return (data[:at] + bytes(SECTOR) + data[at + SECTOR :])[: len(data)]


def flipped(data, *bits):
    copy = bytearray(data)
    for bit in bits:
        copy[bit // 8] ^= 1 << bit % 8
    return bytes(copy)


def in_heap(data):
    """HDF5 spins on zeros here, among the texts."""
    return data.index(b"GCOL") + SECTOR


def spoiled(data):
    """Each kind of damage, at both ends of the file and at random between them."""
    draw = random.Random(1)
    sectors = range(0, len(data), SECTOR)
    yield from (zeroed(data, at) for at in (0, in_heap(data), sectors[-1], *draw.sample(sectors, 4)))
    yield from (flipped(data, *draw.sample(range(8 * len(data)), count)) for count in (1, 1, 2, 3, 5))
    yield from (flipped(data, 8 * at) for at in (0, 80, 88, len(data) - 1))
    yield from (data[:length] for length in (8, 90, 96, len(data) // 2, len(data) - 1))
    yield data + b"\0"


@pytest.mark.usefixtures("made")
@pytest.mark.parametrize("reader", READERS)
def test_every_command_refuses_damage(bellman, tmp_path, reader):
    name, *arguments = READERS[reader]
    sound = (tmp_path / name).read_bytes()
    for data in spoiled(sound):
        if data != sound:
            (tmp_path / name).write_bytes(data)
            before = contents(tmp_path)
            run = bellman(*arguments, expect=2)
            assert name in run.stderr
            assert "damaged" in run.stderr
            assert_ours(run)
            assert contents(tmp_path) == before
    (tmp_path / name).write_bytes(sound)
    bellman(*arguments)


def test_damage_is_found_where_nothing_is_read(bellman, tmp_path):
    """`show` samples the value, and never looks at the indices."""
    bellman.solve(ECONOMY, "--set", "na=20000", *CPU)
    sound = (tmp_path / "solved.h5").read_bytes()
    with h5py.File(tmp_path / "solved.h5") as file:
        indices, value = file["a_next_index"].id.get_offset(), file["value"].id.get_offset()
    block = 1 << 14
    at = (value // block + 1) * block
    swapped = sound[:at] + sound[at + block : at + 2 * block] + sound[at : at + block] + sound[at + 2 * block :]
    for data in (flipped(sound, 8 * (indices + 50000)), swapped):
        (tmp_path / "solved.h5").write_bytes(data)
        assert "checksum" in bellman("show", "solved.h5", expect=2).stderr


def edit_number(path):
    with h5py.File(path, "r+") as file:
        file["A"][()] = 7.25


def add_dataset(path):
    with h5py.File(path, "a") as file:
        file["mine"] = range(10000)
    edit_number(path)


def edit_as_netcdf(path):
    with pytest.importorskip("netCDF4").Dataset(path, "a") as file:
        file["A"][...] = 7.25


def repack(path):
    if not shutil.which("h5repack"):
        pytest.skip("h5repack is not installed")
    subprocess.run(["h5repack", path, path.with_suffix(".new")], check=True)
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize("edit", [edit_number, add_dataset, edit_as_netcdf, repack])
def test_an_edited_result_opens(bellman, tmp_path, edit):
    bellman.solve(ECONOMY, *CPU)
    edit(tmp_path / "solved.h5")
    assert f"{read(tmp_path / 'solved.h5')['A']:.8g}" in bellman("show", "solved.h5").stdout


def holds_open(process, path):
    with contextlib.suppress(OSError):
        return any(os.readlink(link) == str(path) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
@pytest.mark.parametrize("reader", ["show", "report", "simulate", "merge the first", "init", "resume", "solve"])
def test_one_signal_ends_a_spin_on_a_file_without_a_checksum(bellman, tmp_path, reader, number):
    name, *arguments = READERS[reader]
    old = (DATA / "format-1" / ("solve.h5" if name == "solve.h5" else "sweep.h5")).read_bytes()
    (tmp_path / name).write_bytes(zeroed(old, in_heap(old)))
    write(tmp_path / "model.json", ECONOMY)
    before = contents(tmp_path)
    with subprocess.Popen([bellman.path, *map(str, arguments)], cwd=tmp_path) as process:
        try:
            while process.poll() is None and not holds_open(process, tmp_path.resolve() / name):
                time.sleep(0.01)
            if process.returncode == 2:
                pytest.skip("this HDF5 notices the damage")
            process.send_signal(number)
            assert process.wait(timeout=60) == 128 + number
        finally:
            process.kill()
    assert contents(tmp_path) == before


@unsanitized
@pytest.mark.usefixtures("made")
@pytest.mark.parametrize(
    "arguments",
    [
        *((*arguments, "-o") for arguments in MAKERS.values()),
        ("report", "solve.h5", "-o"),
        ("simulate", "solve.h5", *DRAW, "--csv"),
    ],
    ids=[*MAKERS, "page", "table"],
)
def test_a_file_is_synced_before_it_replaces_another(bellman, tmp_path, arguments):
    (tmp_path / "out").write_text("the previous result")
    run = bellman(*arguments, "out", env=shim("failed_sync", errno=errno.EIO), expect=4)
    assert "cannot write: Input/output error" in run.stderr
    assert (tmp_path / "out").read_text() == "the previous result"
    assert not list(tmp_path.glob("*.tmp"))


@unsanitized
def test_a_file_system_that_cannot_sync_works(bellman, tmp_path):
    model = write(tmp_path / "model.json", ECONOMY)
    bellman("solve", model, *CPU, env=shim("failed_sync", errno=errno.EINVAL))
    assert read(tmp_path / "model.h5")["converged"] == 1
