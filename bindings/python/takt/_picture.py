from ctypes import c_void_p
from dataclasses import dataclass

from . import _structs
from ._calls import Handle, functions
from ._results import copied


@dataclass(frozen=True)
class PictureInfo:
    width: int
    height: int
    tiles: int
    tokens: int


class Picture(Handle):
    """Any number of its model's requests may share one, and it may be closed once they are
    submitted. Until then it holds some of the model's `media_bytes`."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "picture_free")
        info = _structs.PictureInfo.from_address(functions["picture_get_info"](value))
        self.info = copied(PictureInfo, info)
