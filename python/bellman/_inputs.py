"""Python's values, as the text that the library reads."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas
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
    if hasattr(value, "__array__") and not isinstance(value, type):
        value = np.asanyarray(value).tolist()  # which gives None for what is masked
    if isinstance(value, list | tuple | range):
        return [int(item) if isinstance(item, bool) else item for item in map(plain, value)]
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


def as_path(keyword: str, file: File | None) -> str | None:
    if file is not None and not isinstance(file, str | os.PathLike):
        raise InputError(f"{keyword}: must be the path of a file, but is a {type(file).__name__}")
    return os.path.expanduser(file) if file else None


def as_flag(keyword: str, value: Any) -> bool:
    if plain(value) not in (False, True):
        raise InputError(f"{keyword}: must be True or False, but is {value!r}")
    return bool(value)


def named(keyword: str, values: Values | None) -> dict[str, Any]:
    """Of a dict or a Series."""
    if values is not None and not hasattr(values, "items"):
        raise InputError(f"{keyword}: must be a dict of names and values, but is {values!r}")
    return {} if values is None else {str(name): plain(value) for name, value in values.items()}


def as_settings(keyword: str, values: Values | None) -> dict[str, str]:
    settings = named(keyword, values)
    for name, value in settings.items():
        if value is None:
            raise InputError(f"{keyword}: {name} has no value: it is None, NaN or masked")
    return {name: as_text(int(value) if isinstance(value, bool) else value) for name, value in settings.items()}


def as_fixed(fix: Fixed | None) -> tuple[list[str], dict[str, str]]:
    """The names, and the values that are given."""
    if fix is None or not hasattr(fix, "items"):
        return [fix] if isinstance(fix, str) else list(fix or ()), {}
    return [str(name) for name, _ in fix.items()], as_settings(
        "fix", {name: x for name, x in fix.items() if x is not None}
    )


def as_ranges(vary: Values | None) -> list[str]:
    ranges = []
    for name, values in named("vary", vary).items():
        try:
            text = values if isinstance(values, str) else ",".join(repr(float(x)) for x in np.atleast_1d(values))
        except (TypeError, ValueError):
            raise InputError(f'vary: {name} must be numbers or "LOW:HIGH:COUNT", but is {values!r}') from None
        ranges.append(f"{name}={text}")
    return ranges


def as_table(points: Any) -> str:
    """Of a dict of lists, a list of dicts, or a DataFrame, whose index counts if it has a name."""
    try:
        table = pandas.DataFrame(points)
    except (TypeError, ValueError) as error:
        raise InputError(f"points: must be a file or a table: {error}") from None
    table = table.reset_index([name for name in table.index.names if name is not None and name not in table])
    return str(table.astype(object).to_csv(sep=";", index=False))


def found_in(result: xarray.Dataset) -> dict[str, str]:
    """The unknowns of a solve, of one run of a sweep, or of a path's first steady state."""
    residuals = [str(name) for name, data in result.variables.items() if data.attrs.get("role") == "residual"]
    names = [name.removesuffix("_residual") for name in residuals]
    values = {name: result.get(f"stat_before_{name}", result.get(name)) for name in names}
    return {name: as_text(x) for name, x in values.items() if x is not None and not x.ndim and np.isfinite(x)}


def varied_in(result: xarray.Dataset) -> dict[str, str]:
    """The parameters of one run that has been picked out of a sweep."""
    names = str(result["info_varied"].item()).split() if "info_varied" in result else []
    try:
        values = {name: result["info_tol" if name == "tol" else name] for name in names}
    except KeyError as error:
        raise InputError(f"the Dataset has lost a parameter that its sweep varied: {error}") from None
    if any("run" in value.dims for value in values.values()):
        raise InputError("the Dataset is a whole sweep; pick one run of it, as with .isel(run=0)")
    return {name: as_text(value.values.flat[0]) for name, value in values.items()}


def as_whole(name: str, value: Any, least: int) -> int:
    """ctypes would wrap one that is too large."""
    value = plain(value)
    if not isinstance(value, int | float) or not least <= value < 2**63 or value != int(value):
        raise InputError(f"{name}: must be a whole number of at least {least}, but is {value!r}")
    return int(value)
