"""The program's exit statuses and warnings, as Python has them."""

import xarray


class InputError(ValueError):
    """A mistake in the model or the options."""


class NotConverged(RuntimeError):
    """No solution was reached, or some runs of a sweep failed. `result` is what there is, or None."""

    result: xarray.Dataset | None = None


class MachineError(RuntimeError):
    """The GPU, the memory or the disk fell short."""


class BellmanWarning(UserWarning):
    """The result may not be what was meant."""
