"""Calls into libtakt, and the lifetime of its handles."""

import itertools
import os
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import (
    CDLL,
    Structure,
    byref,
    c_char_p,
    c_float,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)
from pathlib import Path
from typing import Any, Self, TypeVar

from . import _structs
from ._errors import Error, Status

UNLIMITED = 0xFFFFFFFF
# Python handles Ctrl-C, and sees another thread's close(), only between calls.
_LONGEST_WAIT_MS = 100

_POINTER, _TEXT = c_void_p, _structs.Text
_INIT = (None, _POINTER, c_size_t)
_FREE = (None, _POINTER)
_ROOM = (_POINTER, c_size_t, _POINTER, _POINTER)

# Each function's result, then its parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "isa_name": (c_char_p, c_uint32),
    "runtime_options_init": _INIT,
    "runtime_create": (c_int, _POINTER, _POINTER, _POINTER),
    "runtime_get_info": (_POINTER, _POINTER),
    "runtime_stalled_ms": (c_uint32, _POINTER),
    "runtime_check": (c_int, _POINTER, _POINTER),
    "runtime_free": _FREE,
    "gpu_info_init": _INIT,
    "gpu_describe": (c_int, c_uint32, _POINTER, _POINTER),
    "runtime_device_status": (c_int, _POINTER, _POINTER),
    "model_options_init": _INIT,
    "plan_init": _INIT,
    "model_plan": (c_int, _POINTER, c_char_p, _POINTER, _POINTER, _POINTER),
    "model_load": (c_int, _POINTER, c_char_p, _POINTER, _POINTER, _POINTER),
    "model_get_info": (_POINTER, _POINTER),
    "stats_init": _INIT,
    "model_get_stats": (c_int, _POINTER, _POINTER, _POINTER),
    "model_save_prefixes": (c_int, _POINTER, c_char_p, c_uint64, _POINTER),
    "model_restore_prefixes": (c_int, _POINTER, c_char_p, _POINTER, _POINTER),
    "checkup_init": _INIT,
    "model_check": (c_int, _POINTER, _POINTER, _POINTER),
    "model_tokenizer": (_POINTER, _POINTER),
    "model_free": _FREE,
    "tokenize": (c_int, _POINTER, _TEXT, c_uint32, *_ROOM),
    "chat_init": _INIT,
    "chat_tokenize": (c_int, _POINTER, _POINTER, *_ROOM),
    "picture_load": (c_int, _POINTER, _TEXT, c_int, _POINTER, _POINTER),
    "picture_get_info": (_POINTER, _POINTER),
    "picture_free": _FREE,
    "request_options_init": (*_INIT, _POINTER),
    "request_submit": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "request_next": (c_int, _POINTER, c_uint32, _POINTER, _POINTER),
    "request_cancel": _FREE,
    "request_free": _FREE,
    "transcription_options_init": _INIT,
    "transcription_start": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "transcription_next": (c_int, _POINTER, c_uint32, _POINTER, _POINTER),
    "transcription_get_info": (_POINTER, _POINTER),
    "transcription_cancel": _FREE,
    "transcription_free": _FREE,
    "onnxruntime_version": (c_int, c_char_p, _POINTER, _POINTER),
    "encoder_options_init": _INIT,
    "encoder_load": (c_int, _POINTER, c_char_p, _POINTER, _POINTER, _POINTER),
    "encoder_get_info": (_POINTER, _POINTER),
    "encoder_run": (c_int, _POINTER, _TEXT, *_ROOM),
    "encoder_free": _FREE,
    "task_options_init": _INIT,
    "task_load": (c_int, _POINTER, c_char_p, _POINTER, _POINTER, _POINTER),
    "task_get_info": (_POINTER, _POINTER),
    "task_set_model": (c_int, _POINTER, _POINTER, _POINTER),
    "task_stats_init": _INIT,
    "task_get_stats": (c_int, _POINTER, _POINTER, _POINTER),
    "task_free": _FREE,
    "job_options_init": (*_INIT, _POINTER),
    "job_submit": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "job_wait": (c_int, _POINTER, c_uint32, _POINTER, _POINTER),
    "job_offer": (c_int, _POINTER, _TEXT, c_float, c_char_p, _POINTER),
    "job_free": _FREE,
}


def _load() -> dict[str, Any]:
    bundled = Path(__file__).with_name("libtakt.so")
    library = CDLL(os.environ.get("TAKT_LIBRARY", str(bundled)))
    functions = {name: library[f"takt_{name}"] for name in _SIGNATURES}
    for name, (result, *parameters) in _SIGNATURES.items():
        functions[name].restype = result
        functions[name].argtypes = parameters
    return functions


functions = _load()

_Struct = TypeVar("_Struct", bound=Structure)
_Found = TypeVar("_Found")


def version() -> str:
    """Of the library that is loaded."""
    return str(functions["version"]().decode())


def isa_names() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, fastest first."""
    names = map(functions["isa_name"], itertools.count())
    return tuple(name.decode() for name in itertools.takewhile(bool, names))


def call(name: str, *arguments: object) -> None:
    """For a function whose last parameter is the error."""
    error = _structs.Error()
    if status := functions[name](*arguments, byref(error)):
        raise Error(Status(status), error.message.decode())


def call_in_time(name: str, *arguments: object) -> bool:
    """The same for one that waits. False if its time ran out."""
    try:
        call(name, *arguments)
    except Error as error:
        if error.status != Status.TIMEOUT:
            raise
        return False
    return True


def wait_in_slices(poll: Callable[[int], _Found | None], timeout: float | None) -> _Found | None:
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        left_ms = 1000 * max(deadline - time.monotonic(), 0)
        found = poll(round(min(left_ms, _LONGEST_WAIT_MS)))
        if found or left_ms <= _LONGEST_WAIT_MS:
            return found


def initialised(name: str, kind: type[_Struct], *arguments: object) -> _Struct:
    struct = kind()
    functions[f"{name}_init"](byref(struct), sizeof(struct), *arguments)
    return struct


class _Pointer:
    """Frees what it points to when the last reference to it goes."""

    def __init__(self, value: c_void_p, free: str) -> None:
        self.value = value
        # At exit a daemon thread may still be in a call, and the system frees it all anyway.
        weakref.finalize(self, functions[free], value).atexit = False


class Handle:
    """Closing one that another thread is using frees it as that call returns."""

    def __init__(self, value: c_void_p, free: str) -> None:
        self._pointer: _Pointer | None = _Pointer(value, free)

    @contextmanager
    def _use(self) -> Iterator[c_void_p]:
        pointer = self._pointer
        if pointer is None:
            raise ValueError(f"the {type(self).__name__.lower()} is closed")
        yield pointer.value

    def close(self) -> None:
        """Handles may be closed in any order, and more than once."""
        self._pointer = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
