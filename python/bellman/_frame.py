"""Makes Datasets. Aligning one takes xarray longer than a small solve, so the last ones' axes are used again."""

from typing import Any

import numpy as np
import xarray

MOST_KEPT = 8


def hollow(entry: dict[str, Any], data: Any) -> xarray.Variable:
    """Only an axis keeps its numbers."""
    attributes = {"role": entry["role"]}
    if entry["axes"]:
        attributes["axis_names"] = " ".join(entry["axes"])
    if "description" in entry:
        attributes["long_name"] = entry["description"]
    kept = data.copy() if entry["axes"] == [entry["name"]] else np.broadcast_to(0, data.shape)
    return xarray.Variable(entry["axes"], kept, attributes, fastpath=True)


class Frame:
    """The number of steps is an axis too, so it keeps an empty Dataset for each of the last few sets of shapes."""

    def __init__(self) -> None:
        self.kept: dict[tuple[Any, ...], tuple[list[dict[str, Any]], dict[str, bytes], xarray.Dataset]] = {}

    def fill(self, contents: dict[str, Any], arrays: dict[str, Any]) -> xarray.Dataset:
        """`contents` is what bellman_contents gives, less the texts."""
        entries = contents["datasets"]
        axes = {each["name"]: arrays[each["name"]].tobytes() for each in entries if each["axes"] == [each["name"]]}
        shapes = tuple(data.shape for data in arrays.values())
        kept = self.kept.pop(shapes, None)
        if kept is None or kept[:2] != (entries, axes):
            kept = entries, axes, xarray.Dataset({each["name"]: hollow(each, arrays[each["name"]]) for each in entries})
        self.kept[shapes] = kept
        if len(self.kept) > MOST_KEPT:
            del self.kept[next(iter(self.kept))]
        result = kept[2].copy(data={name: data for name, data in arrays.items() if name not in axes})
        result.attrs = contents["attributes"]
        return result
