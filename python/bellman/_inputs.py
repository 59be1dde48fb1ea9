"""Python's values, as the text that the library reads."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import xarray

from ._errors import InputError

File = str | os.PathLike[str]
Model = File | Mapping[str, Any] | xarray.Dataset
Values = Mapping[str, Any]
Fixed = str | Iterable[str] | Values


def plain(value: Any) -> Any:
    """Arrays become lists. NaN is null, as in a target that has no data."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "__array__"):
        value = value.__array__().tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def as_json(value: Any) -> str:
    try:
        return json.dumps(plain(value), ensure_ascii=False)
    except TypeError as error:
        raise InputError(f"a model holds numbers, text, lists and dicts: {error}") from None


def as_text(value: Any) -> str:
    """A number, an expression or a list, as an option takes it."""
    value = plain(value)
    return value if isinstance(value, str) else ("no", "yes")[value] if isinstance(value, bool) else as_json(value)


def as_numbers(values: Any) -> list[str]:
    try:
        return [repr(float(value)) for value in values]
    except (TypeError, ValueError):
        raise InputError(f"must be a list of numbers, but is {values!r}") from None


def as_table(columns: Values) -> str:
    """Of a dict of lists, or a DataFrame."""
    cells = [[str(name), *as_numbers(values)] for name, values in columns.items()]
    if len({len(column) for column in cells}) != 1:
        raise InputError("points: needs one or more columns, all of one length")
    return "".join(";".join(row) + "\n" for row in zip(*cells))


def as_fixed(fix: Fixed) -> dict[str, Any]:
    return dict(fix) if isinstance(fix, Mapping) else dict.fromkeys([fix] if isinstance(fix, str) else fix)


def as_whole(name: str, value: Any, least: int) -> int:
    """ctypes would wrap one that is too large."""
    if isinstance(value, str) or not least <= value < 2**63 or value != int(value):
        raise InputError(f"{name}: must be a whole number of at least {least}, but is {value!r}")
    return int(value)
