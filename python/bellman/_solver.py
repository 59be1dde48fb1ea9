"""A model with its options, and the commands."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from ctypes import c_char_p
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import xarray

from ._errors import InputError, NotConverged
from ._handle import Handle, encoded
from ._inputs import File, Fixed, Model, Values, as_fixed, as_json, as_numbers, as_table, as_text, as_whole
from ._library import OK, library

Keep = Literal["summary", "all"]
NONE: Values = MappingProxyType({})


def strings(texts: list[Any]) -> Any:
    return (c_char_p * len(texts))(*map(encoded, texts))


class Solver:
    """Keeps the device, the kernels and the last solution, from which the next solve starts.

    The model is a path, a dict, a result, or a name in the gallery. The options are the command line's, such as
    backend="gpu" or max_iterations=50. A method's own `set` and `fix` hold for that call alone.
    """

    def __init__(
        self, model: Model, *, set: Values = NONE, fix: Fixed = (), quiet: bool = False, **options: Any
    ) -> None:
        self._handle, self._busy = Handle(quiet), threading.Lock()
        self._set, self._fix = dict(set), as_fixed(fix)
        self._file: str | None = None
        self._json = ""
        self._loaded: tuple[list[str], list[str]] | None = None  # the names that have been fixed, and set
        if isinstance(model, xarray.Dataset):
            if "config" not in model:
                raise InputError("the Dataset is no result: it has no config")
            self._json = str(model["config"].item())
            options = {"distribution": "info_closed_classes" in model} | options
        elif isinstance(model, str | os.PathLike):
            self._find(os.fspath(model))
        else:
            self._json = as_json(model)
        for name, value in options.items():
            if value is not None:
                self._handle.call("set_option", name.replace("_", "-"), as_text(value))
        self._load({}, ())

    def _find(self, name: str) -> None:
        if os.path.isfile(name) or os.sep in name or "." in name:
            self._file = os.path.abspath(name)
            return
        self._handle.call("gallery", name)
        self._json = self._handle.text()
        if self._handle.bound("gallery", f"{name}.csv")() == OK:  # the model reads it from beside itself
            self._folder = tempfile.TemporaryDirectory()
            self._file = os.path.join(self._folder.name, f"{name}.json")
            Path(self._file).write_text(self._json, encoding="utf-8")
            Path(self._folder.name, f"{name.lower()}.csv").write_text(self._handle.text(), encoding="utf-8")

    def _load(self, set: Values, fix: Fixed) -> None:
        """Loading forgets the last solution, so it is done only to take an override back."""
        fixed = self._fix | as_fixed(fix)
        values = self._set | {name: value for name, value in fixed.items() if value is not None} | dict(set)
        loaded, self._loaded = self._loaded, None
        if not loaded or loaded[0] != list(fixed) or not all(name in values for name in loaded[1]):
            self._handle.call(*(("load_file", self._file) if self._file else ("load_string", self._json)))
            for name in fixed:
                self._handle.call("fix", name)
        for name, value in values.items():
            self._handle.call("set_text", name, as_text(value))
        self._loaded = list(fixed), list(values)

    @contextlib.contextmanager
    def _command(self, set: Values, fix: Fixed, *outputs: File | None, alters: bool = True) -> Iterator[Handle]:
        with self._busy:
            self._load(set, fix)
            self._loaded = None if alters else self._loaded
            named = [os.path.realpath(output) for output in outputs if output]
            if len(named) == 2 and named[0] == named[1]:
                raise InputError(f"output and csv name the same file, {named[0]}")
            for output in named:
                self._handle.call("check_output", output, strings([self._file]), 1)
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
        self, *, set: Values = NONE, fix: Fixed = (), init: File | None = None, output: File | None = None
    ) -> xarray.Dataset:
        """Solves the model. `output` also saves the result file."""
        with self._command(set, fix, output, alters=False) as handle:
            if init:
                handle.call("set_option", "init", init)
            return self._result("solve", output=output)

    def accuracy(
        self, *, within: float = 0, set: Values = NONE, fix: Fixed = (), output: File | None = None
    ) -> xarray.Dataset:
        """Solves it, and estimates the grids' error. With `within`, refines them until that is smaller."""
        with self._command(set, fix, output):
            return self._result("accuracy", float(within), output=output)

    def path(
        self,
        *,
        change: Values = NONE,
        periods: int | None = None,
        linear: bool = False,
        keep: Keep = "summary",
        set: Values = NONE,
        fix: Fixed = (),
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Finds the transition after the model's changes, or after these in their place."""
        if keep not in ("summary", "all"):
            raise InputError(f'keep: must be "summary" or "all", but is {keep!r}')
        with self._command(set, fix, output, csv) as handle:
            for name, value in change.items():
                handle.call("change", name, as_text(value))
            length = 0 if periods is None else as_whole("periods", periods, 1)
            result = self._result("path", length, bool(linear), keep == "all", output=output)
            if csv:
                handle.call("save_table", csv)
            return result

    def jacobian(
        self,
        inputs: str | Iterable[str],
        *,
        periods: int | None = None,
        set: Values = NONE,
        fix: Fixed = (),
        output: File | None = None,
    ) -> xarray.Dataset:
        """Differentiates each period's aggregates by these parameters at each date."""
        names = inputs.split(",") if isinstance(inputs, str) else list(inputs)
        length = 0 if periods is None else as_whole("periods", periods, 1)
        with self._command(set, fix, output):
            return self._result("jacobian", strings(names), len(names), length, output=output)

    def estimate(
        self,
        *,
        seed: int = 0,
        draws: int | None = None,
        starts: int | None = None,
        resume: bool = False,
        set: Values = NONE,
        fix: Fixed = (),
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Finds the parameters that match the model's targets."""
        options = {"seed": seed, "draws": draws, "starts": starts, "resume": resume, "output": output, "csv": csv}
        with self._command(set, fix, output, csv):
            return self._rounds("estimate", list(options.items()))

    def sweep(
        self,
        *,
        vary: Values = NONE,
        points: File | Values | None = None,
        keep: Keep = "summary",
        shard: str | None = None,
        resume: bool = False,
        set: Values = NONE,
        fix: Fixed = (),
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Solves it at the product of `vary`, each a list or "LOW:HIGH:COUNT", or at the rows of `points`."""
        if resume and not output:
            raise InputError("resume needs the output to go on with")
        with self._command(set, fix, output, csv), tempfile.TemporaryDirectory() as folder:
            if points is not None and not isinstance(points, str | os.PathLike):
                Path(folder, "points.csv").write_text(as_table(points), encoding="utf-8")
                points = Path(folder, "points.csv")
            written = output or Path(folder, "sweep.h5")
            specs = [f"{name}={x if isinstance(x, str) else ','.join(as_numbers(x))}" for name, x in vary.items()]
            options = {"points": points, "keep": keep, "shard": shard, "resume": resume, "output": written, "csv": csv}
            return self._rounds("sweep", [*(("vary", spec) for spec in specs), *options.items()], written)

    def simulate(
        self,
        *,
        agents: int,
        periods: int,
        burn: int = 0,
        seed: int = 0,
        set: Values = NONE,
        fix: Fixed = (),
        output: File | None = None,
        csv: File | None = None,
    ) -> xarray.Dataset:
        """Draws a panel of agents from the result file that is the model, or else from the model's solution."""
        counts = [
            as_whole(*each)
            for each in (("agents", agents, 1), ("periods", periods, 1), ("burn", burn, 0), ("seed", seed, 0))
        ]
        with self._command(set, fix, output, csv, alters=False) as handle, tempfile.TemporaryDirectory() as folder:
            solved, written = self._file, output or Path(folder, "panel.h5")
            if not solved or any(self._loaded or ()) or handle.bound("open", solved)() != OK:
                handle.work("solve")
                handle.work("save", solved := os.path.join(folder, "solved.h5"))
            return self._result("simulate", solved, *counts, written, csv, output=None, written=written)
