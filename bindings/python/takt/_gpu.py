from ctypes import byref
from dataclasses import dataclass
from enum import IntEnum

from . import _structs
from ._calls import call, initialised
from ._errors import Error, Status
from ._results import copied


class GpuKind(IntEnum):
    DISCRETE = 0
    INTEGRATED = 1
    VIRTUAL = 2
    SOFTWARE = 3


@dataclass(frozen=True)
class GpuInfo:
    kind: GpuKind
    name: str
    driver: str
    memory_bytes: int
    free_bytes: int
    lacks: str | None
    uses_matrices: bool


def gpus() -> tuple[GpuInfo, ...]:
    """In the order of their numbers. It loads the system's drivers, whose memory is in no plan."""
    found: list[GpuInfo] = []
    info = initialised("gpu_info", _structs.GpuInfo)
    while True:
        try:
            call("gpu_describe", len(found), byref(info))
        except Error as error:
            if error.status != Status.DEVICE:
                raise
            return tuple(found)
        found.append(copied(GpuInfo, info, kind=GpuKind(info.kind)))
