from collections.abc import Mapping
from ctypes import byref, c_char_p, c_float, c_void_p
from dataclasses import dataclass
from typing import Any, TypedDict

from . import _structs
from ._calls import Handle, call, functions, initialised
from ._options import Path, Pooling, c_path, c_text, filled, to_json
from ._results import copied, copied_strings


class EncoderOptions(TypedDict, total=False):
    max_tokens: int
    provider: str
    provider_options: Mapping[str, str]
    library: Path
    pooling: Pooling
    threads: int


def encoder_options(options: Mapping[str, Any]) -> _structs.EncoderOptions:
    struct = initialised("encoder_options", _structs.EncoderOptions)
    others = dict(options)
    if "provider_options" in others:
        struct.provider_options_json = to_json(dict(others.pop("provider_options"))).encode()
    return filled(struct, others, EncoderOptions)


def onnxruntime_version(library: Path | None = None) -> str:
    """Loads ONNX Runtime as an encoder would. `library` is as in an encoder's options."""
    version = c_char_p()
    call("onnxruntime_version", None if library is None else c_path(library), byref(version))
    assert version.value is not None
    return version.value.decode()


@dataclass(frozen=True)
class EncoderInfo:
    provider: str
    runtime_version: str
    labels: tuple[str, ...] | None
    dimensions: int
    max_tokens: int
    memory_bytes: int


class Encoder(Handle):
    """An ONNX text encoder or classifier. Calls from several threads take turns."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "encoder_free")
        info = _structs.EncoderInfo.from_address(functions["encoder_get_info"](value))
        self.info = copied(EncoderInfo, info, labels=copied_strings(info.labels, info.dimensions))

    def run(self, text: str) -> tuple[float, ...]:
        """An embedding of length 1, or the probability of each of `info.labels`."""
        values = (c_float * self.info.dimensions)()
        with self._use() as encoder:
            call("encoder_run", encoder, c_text(text), values, len(values), None)
        return tuple(values)
