"""A model with its options, and the commands."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from ctypes import c_char_p
from pathlib import Path
from typing import Any, Literal, NoReturn

import xarray

from ._errors import InputError, NotConverged
from ._handle import Handle, encoded
from ._inputs import (
    File,
    Fixed,
    Model,
    Values,
    as_fixed,
    as_flag,
    as_json,
    as_path,
    as_ranges,
    as_settings,
    as_table,
    as_text,
    as_whole,
    found_in,
    varied_in,
)
from ._library import OK, library

Keep = Literal["summary", "all"]


def strings(texts: list[Any]) -> Any:
    return (c_char_p * len(texts))(*map(encoded, texts))


def load(model: Model, source: Handle) -> str | None:
    """Gives the file that it came from, if that is the user's."""
    if isinstance(model, xarray.Dataset):
        if "config" not in model:
            raise InputError("the Dataset is no result: it has no config")
        if model.attrs.get("kind") == "path" and not {"period", "info_period"} & set(model.dims):
            raise InputError("one period of a path is no model; give the whole path, and its parameters in set={...}")
        source.call("load_string", str(model["config"].item()))
        return None
    if not isinstance(model, str | os.PathLike):
        source.call("load_string", as_json(model))
        return None
    name = os.path.expanduser(model)
    if name.lstrip().startswith("{") and not os.path.exists(name):
        source.call("load_string", name)
        return None
    if os.path.isfile(name) or os.sep in name or "." in name:
        source.call("load_file", file := os.path.abspath(name))
        return file
    with tempfile.TemporaryDirectory() as folder:
        source.call("gallery", name)
        Path(folder, "model.json").write_text(text := source.text(), encoding="utf-8")
        if source.bound("gallery", f"{name}.csv")() == OK:  # the model reads it from beside itself
            Path(folder, f"{name.lower()}.csv").write_text(source.text(), encoding="utf-8")
            source.call("load_file", Path(folder, "model.json"))
        else:
            source.call("load_string", text)
    return None


class Solver:
    """Keeps the model, the device, the kernels and the last solution, from which the next solve starts.

    The model is a path, a dict, a result, or a name in the gallery, and is read once. The options are the command
    line's, such as backend="gpu" or max_iterations=50. A method's own `set` and `fix` hold for that call alone.
    """

    def __init__(
        self, model: Model, *, set: Values | None = None, fix: Fixed | None = None, quiet: bool = False, **options: Any
    ) -> None:
        self._source, self._handle = Handle(quiet), Handle(quiet)  # the first keeps the model as it was read
        self._busy, self._process = threading.Lock(), os.getpid()
        self._file = load(model, self._source)
        self._is_path = isinstance(model, xarray.Dataset) and model.attrs.get("kind") == "path"
        self._fix, held = as_fixed(fix)
        self._set, self._found = as_settings("set", set) | held, {}
        self._loaded: tuple[list[str], list[str]] | None = None  # the names that have been fixed, and set
        if isinstance(model, xarray.Dataset):
            self._set, self._found = varied_in(model) | self._set, found_in(model)
            options = {"distribution": "info_closed_classes" in model} | options
        for name, value in options.items():
            try:
                if value is not None:
                    self._handle.call("set_option", name.replace("_", "-"), as_text(value))
            except InputError as error:
                raise InputError(
                    f"{error}\nFor the keywords, see help(bellman). A parameter goes in set={{...}}"
                ) from None
        self._load(None, None)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Solver cannot be pickled or copied; pass the model, and make one in each process")

    def _load(self, set: Values | None, fix: Fixed | None) -> None:
        """Loading forgets the last solution, so it is done only to take an override back."""
        names, held = as_fixed(fix)
        fixed = list(dict.fromkeys(self._fix + names))
        found = {name: value for name, value in self._found.items() if name in fixed}
        values = found | self._set | held | as_settings("set", set)
        loaded, self._loaded = self._loaded, None
        if not loaded or loaded[0] != fixed or not all(name in values for name in loaded[1]):
            self._handle.call("load_copy", self._source.pointer)
            for name in fixed:
                self._handle.call("fix", name)
        for name, value in values.items():
            self._handle.call("set_text", name, value)
        self._loaded = fixed, list(values)

    @contextlib.contextmanager
    def _command(
        self, set: Values | None, fix: Fixed | None, *outputs: str | None, alters: bool = True, reads: str | None = None
    ) -> Iterator[Handle]:
        if self._process != os.getpid() and self._busy.locked():
            raise RuntimeError("this Solver was in use when the process forked; make a new one")
        self._process = os.getpid()
        with self._busy:
            self._load(set, fix)
            self._loaded = None if alters else self._loaded
            named = [os.path.realpath(output) for output in outputs if output]
            if len(named) == 2 and named[0] == named[1]:
                raise InputError(f"output and csv name the same file, {named[0]}")
            for output in named:
                self._handle.call("check_output", output, strings([self._file, reads]), 2)
            yield self._handle

    def _result(
        self, name: str, *arguments: Any, output: File | None, on: int | None = None, written: File | None = None
    ) -> xarray.Dataset:
        """Does the work, and gives what it leaves in the solver or has `written`."""
        handle, failure = self._handle, None
        try:
            handle.work(name, *arguments, on=on)
        except NotConverged as error:
            failure = error
        if written:
            handle.call("open", written)
        elif failure and not library.bellman_has_result(handle.pointer):
            raise failure
        if output:
            handle.work("save", output)
        result = handle.dataset()
        if failure:
            failure.result = result
            if "status" in result.data_vars and "info_message" in result:
                reasons = result["info_message"].values[result["status"].values != 0]
                failure.args = (f"{failure}" + "".join(f". The first: {reason}" for reason in reasons[:1]),)
            raise failure
        return result

    def _rounds(self, kind: str, options: list[tuple[str, Any]], written: File | None = None) -> xarray.Dataset:
        sweep = getattr(library, f"bellman_{kind}_create")(self._handle.pointer)
        if not sweep:
            raise MemoryError
        try:
            for name, value in options:
                if value is not None:
                    self._handle.call("sweep_set_option", name, as_text(value), on=sweep)
            return self._result("sweep_run", output=None, on=sweep, written=written)
        finally:
            library.bellman_sweep_destroy(sweep)

    def solve(
        self,
        *,
        set: Values | None = None,
        fix: Fixed | None = None,
        init: File | None = None,
        output: File | None = None,
    ) -> xarray.Dataset:
        """Solves the model. `output` also saves the result file."""
        output = as_path("output", output)
        with self._command(set, fix, output, alters=False) as handle:
            if start := as_path("init", init):
                handle.call("set_option", "init", start)
            return self._result("solve", output=output)

    def accuracy(
        self, *, within: float = 0, set: Values | None = None, fix: Fixed | None = None, output: File | None = None
    ) -> xarray.Dataset:
        """Solves it, and estimates the grids' error. With `within`, refines them until that is smaller."""
        output = as_path("output", output)
        with self._command(set, fix, output):
            return self._result("accuracy", float(within), output=output)

    def path(
        self,
        *,
        change: Values | None = None,
        periods: int | None = None,
        linear: bool = False,
        keep: Keep = "summary",
        set: Values | None = None,
        fix: Fixed | None = None,
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Finds the transition after the model's changes, or after these in their place."""
        if keep not in ("summary", "all"):
            raise InputError(f'keep: must be "summary" or "all", but is {keep!r}')
        output, csv = as_path("output", output), as_path("csv", csv)
        with self._command(set, fix, output, csv) as handle:
            for name, value in as_settings("change", change).items():
                handle.call("change", name, value)
            length = 0 if periods is None else as_whole("periods", periods, 1)
            result = self._result("path", length, as_flag("linear", linear), keep == "all", output=output)
            if csv:
                handle.call("save_table", csv)
            return result

    def jacobian(
        self,
        inputs: str | Iterable[str],
        *,
        periods: int | None = None,
        set: Values | None = None,
        fix: Fixed | None = None,
        output: File | None = None,
    ) -> xarray.Dataset:
        """Differentiates each period's aggregates by these parameters at each date."""
        names = inputs.split(",") if isinstance(inputs, str) else list(inputs)
        length = 0 if periods is None else as_whole("periods", periods, 1)
        output = as_path("output", output)
        with self._command(set, fix, output):
            return self._result("jacobian", strings(names), len(names), length, output=output)

    def estimate(
        self,
        *,
        seed: int = 0,
        draws: int | None = None,
        starts: int | None = None,
        resume: bool = False,
        set: Values | None = None,
        fix: Fixed | None = None,
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Finds the parameters that match the model's targets."""
        output, csv = as_path("output", output), as_path("csv", csv)
        options = {"seed": seed, "draws": draws, "starts": starts, "resume": resume, "output": output, "csv": csv}
        with self._command(set, fix, output, csv):
            return self._rounds("estimate", list(options.items()))

    def sweep(
        self,
        *,
        vary: Values | None = None,
        points: File | Values | None = None,
        keep: Keep = "summary",
        shard: str | None = None,
        resume: bool = False,
        set: Values | None = None,
        fix: Fixed | None = None,
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Solves it at the product of `vary`, each a list or "LOW:HIGH:COUNT", or at the rows of `points`."""
        if resume and not output:
            raise InputError("resume needs the output to go on with")
        output, csv = as_path("output", output), as_path("csv", csv)
        table = as_path("points", points) if isinstance(points, str | os.PathLike) else None
        with self._command(set, fix, output, csv, reads=table), tempfile.TemporaryDirectory() as folder:
            if points is not None and not table:
                Path(table := os.path.join(folder, "points.csv")).write_text(as_table(points), encoding="utf-8")
            written = output or Path(folder, "sweep.h5")
            options = {"points": table, "keep": keep, "shard": shard, "resume": resume, "output": written, "csv": csv}
            return self._rounds("sweep", [*(("vary", spec) for spec in as_ranges(vary)), *options.items()], written)

    def simulate(
        self,
        agents: int,
        periods: int,
        *,
        burn: int = 0,
        seed: int = 0,
        set: Values | None = None,
        fix: Fixed | None = None,
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Draws a panel of agents from the result file that is the model, or else from the model's solution."""
        counts = [
            as_whole(*each)
            for each in (("agents", agents, 1), ("periods", periods, 1), ("burn", burn, 0), ("seed", seed, 0))
        ]
        output, csv = as_path("output", output), as_path("csv", csv)
        with self._command(set, fix, output, csv, alters=False) as handle, tempfile.TemporaryDirectory() as folder:
            if self._is_path and not any(self._loaded or ()):
                raise InputError("the Dataset is the result of a path; simulate draws from that of a solve")
            solved, written = self._file, output or Path(folder, "panel.h5")
            if not solved or any(self._loaded or ()) or handle.bound("open", solved)() != OK:
                handle.work("solve")
                handle.work("save", solved := os.path.join(folder, "solved.h5"))
            return self._result("simulate", solved, *counts, written, csv, output=None, written=written)
