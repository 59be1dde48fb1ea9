"""What the command-line tests share."""

import json
import os
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "models"
DATA = ROOT / "tests" / "data"
FAULTS = DATA / "faults"
PARAMS = ROOT / "params.json"
PROMPTLY = 20 if "BELLMAN_SANITIZED" in os.environ else 2  # seconds; sanitizers slow the program tenfold


def read(path):
    """Every dataset of a result, with text as str."""
    with h5py.File(path) as file:
        return {
            name: np.asarray(item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()])
            for name, item in file.items()
        }


def model_in(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write(path, spec):
    path.write_text(json.dumps(spec, ensure_ascii=False), encoding="utf-8")
    return path


LOT = 20


def lots(models):
    """Of the seeds of so many drawn models, or of BELLMAN_TEST_MODELS."""
    return range(-(-int(os.environ.get("BELLMAN_TEST_MODELS", models)) // LOT))


def check_lot(lot, check, draw):
    """`check` takes a seed and says whether its model could be checked, as most must."""
    checked = 0
    for seed in range(lot * LOT, (lot + 1) * LOT):
        try:
            checked += check(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {draw(seed)}") from error
    assert checked >= LOT / 2


def assert_identical(first, second):
    """The same datasets, to the bit."""
    assert list(first) == list(second)
    for name, array in first.items():
        np.testing.assert_array_equal(array, second[name], err_msg=name)
