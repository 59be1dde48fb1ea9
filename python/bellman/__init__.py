"""Dynamic programming for economics. Each function gives the xarray.Dataset that its command's result file opens as.

    result = bellman.solve("aiyagari", set={"beta": 0.95})

Each takes the keywords of the Solver's method of that name, which its own help lists, and the Solver's options: quiet,
backend, gpu, threads, precision, max_iterations, method, search, expectation and distribution.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from xarray import Dataset

from ._errors import BellmanWarning, InputError, MachineError, NotConverged
from ._inputs import Model
from ._library import library
from ._solver import Solver

__version__: str = library.bellman_version().decode()
__all__ = ["BellmanWarning", "InputError", "MachineError", "NotConverged", "Solver"]
__all__ += ["accuracy", "estimate", "jacobian", "path", "simulate", "solve", "sweep"]


def _once(method: Callable[..., Dataset], model: Model, keywords: dict[str, Any]) -> Dataset:
    own = {name: keywords.pop(name) for name in inspect.signature(method).parameters if name in keywords}
    return method(Solver(model, **keywords), **own)


def solve(model: Model, **keywords: Any) -> Dataset:
    """Solves a model: a path, a dict, a result, or a name in the gallery."""
    return _once(Solver.solve, model, keywords)


def accuracy(model: Model, **keywords: Any) -> Dataset:
    """Solves it, and estimates the error that its grids leave."""
    return _once(Solver.accuracy, model, keywords)


def sweep(model: Model, **keywords: Any) -> Dataset:
    """Solves it at many parameter values, given by `vary` or `points`."""
    return _once(Solver.sweep, model, keywords)


def simulate(result: Model, agents: int, periods: int, **keywords: Any) -> Dataset:
    """Draws a panel of agents. Anything but a result file is solved first."""
    return _once(Solver.simulate, result, keywords | {"agents": agents, "periods": periods})


def path(model: Model, **keywords: Any) -> Dataset:
    """Finds the transition after a shock or a reform."""
    return _once(Solver.path, model, keywords)


def jacobian(model: Model, inputs: str | Iterable[str], **keywords: Any) -> Dataset:
    """Differentiates each period's aggregates by these parameters at each date."""
    return _once(Solver.jacobian, model, keywords | {"inputs": inputs})


def estimate(model: Model, **keywords: Any) -> Dataset:
    """Finds the parameters that match the model's targets, with their standard errors."""
    return _once(Solver.estimate, model, keywords)


for _function in (solve, accuracy, sweep, simulate, path, jacobian, estimate):
    _parameters = inspect.signature(getattr(Solver, _function.__name__)).parameters.values()
    _keywords = ", ".join(f"{each.name}={each.default!r}" for each in _parameters if each.kind == each.KEYWORD_ONLY)
    _function.__doc__ = f"{_function.__doc__}\n\nKeywords: {_keywords}; and the options of a Solver."
