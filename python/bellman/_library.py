"""The functions of bellman.h that the package uses. ctypes releases the GIL around each."""

import ctypes
from ctypes import c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import Any

OK, BAD_INPUT, NOT_CONVERGED = 0, 2, 3


class Progress(ctypes.Structure):
    _fields_ = [("task", c_char_p), ("step", c_int64), ("steps", c_int64), ("error", c_double), ("left", c_double)]


Callback = ctypes.CFUNCTYPE(c_int, ctypes.POINTER(Progress), c_void_p)

# What each returns, and what it takes after the solver or the sweep.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "destroy": (None,),
    "message": (c_char_p,),
    "warnings": (c_char_p,),
    "text": (c_char_p,),
    "on_progress": (None, Callback, c_void_p),
    "gallery": (c_int, c_char_p),
    "load_file": (c_int, c_char_p),
    "load_string": (c_int, c_char_p),
    "load_copy": (c_int, c_void_p),
    "set_text": (c_int, c_char_p, c_char_p),
    "set_option": (c_int, c_char_p, c_char_p),
    "fix": (c_int, c_char_p),
    "change": (c_int, c_char_p, c_char_p),
    "solve": (c_int,),
    "accuracy": (c_int, c_double),
    "path": (c_int, c_int64, c_int, c_int),
    "jacobian": (c_int, ctypes.POINTER(c_char_p), c_int, c_int64),
    "simulate": (c_int, c_char_p, c_int64, c_int64, c_int64, c_uint64, c_char_p, c_char_p),
    "has_result": (c_int,),
    "open": (c_int, c_char_p),
    "contents": (c_int,),
    "read": (c_int, c_char_p, c_int64, c_int64, c_void_p),
    "check_output": (c_int, c_char_p, ctypes.POINTER(c_char_p), c_int),
    "save": (c_int, c_char_p),
    "save_table": (c_int, c_char_p),
    "sweep_create": (c_void_p,),
    "estimate_create": (c_void_p,),
    "sweep_set_option": (c_int, c_char_p, c_char_p),
    "sweep_run": (c_int,),
    "sweep_destroy": (None,),
}

library = ctypes.CDLL(str(Path(__file__).with_name("libbellman.so")))
library.bellman_version.restype, library.bellman_create.restype = c_char_p, c_void_p
for _name, (_result, *_arguments) in SIGNATURES.items():
    _function = getattr(library, f"bellman_{_name}")
    _function.restype, _function.argtypes = _result, [c_void_p, *_arguments]
