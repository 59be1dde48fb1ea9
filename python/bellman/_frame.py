"""Makes Datasets. Aligning one takes xarray longer than a small solve, so the last one's axes are used again."""

from typing import Any

import numpy as np
import xarray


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
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.axes: dict[str, bytes] = {}
        self.empty = xarray.Dataset()

    def fill(self, contents: dict[str, Any], arrays: dict[str, Any]) -> xarray.Dataset:
        """`contents` is what bellman_contents gives, less the texts."""
        entries = contents["datasets"]
        axes = {each["name"]: arrays[each["name"]].tobytes() for each in entries if each["axes"] == [each["name"]]}
        if (entries, axes) != (self.entries, self.axes):
            self.empty = xarray.Dataset({entry["name"]: hollow(entry, arrays[entry["name"]]) for entry in entries})
            self.entries, self.axes = entries, axes
        result = self.empty.copy(data={name: data for name, data in arrays.items() if name not in axes})
        result.attrs = contents["attributes"]
        return result
