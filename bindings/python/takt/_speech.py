import os
import threading
from array import array
from collections.abc import Iterable, Iterator, Mapping
from ctypes import POINTER, byref, c_float, c_void_p, string_at
from dataclasses import dataclass
from typing import Any, TypedDict

from . import _options, _structs
from ._calls import Handle, call_in_time, functions, initialised, wait_in_slices
from ._results import copied

Recording = _options.File | Iterable[float]


class TranscriptionOptions(TypedDict, total=False):
    sample_rate: int
    channels: int
    language: str
    prompt: str
    translate: bool
    temperature: float
    seed: int
    priority: int
    most_seconds: int


@dataclass(frozen=True)
class Segment:
    """Its text may start with a space: joined, the segments are the whole text."""

    text: str
    start_seconds: float
    end_seconds: float
    mean_logprob: float
    no_speech_probability: float
    temperature: float


@dataclass(frozen=True)
class TranscriptionInfo:
    language: str | None
    seconds: float
    done_seconds: float


@dataclass(frozen=True)
class Transcript:
    text: str
    segments: tuple[Segment, ...]
    language: str | None
    seconds: float


def _floats_of(samples: Any) -> tuple["array[float]", int | None]:
    """And the number of channels, if an array's shape tells it."""
    try:
        view = memoryview(samples)
    except TypeError:
        return array("f", samples), None
    if view.format not in ("f", "d") or not view.shape or view.ndim > 2:
        raise TypeError("samples are floats from -1 to 1, in one dimension or as frames x channels")
    channels = view.shape[1] if view.ndim == 2 else None
    return array("f", array(view.format, view.tobytes())), channels


def _put_samples(
    struct: _structs.TranscriptionOptions, samples: Any, options: Mapping[str, Any]
) -> None:
    floats, channels = _floats_of(samples)
    if channels is not None:
        if options.get("channels", channels) != channels:
            raise ValueError(f"the samples have {channels} channels, not {options['channels']}")
        struct.channels = channels
    struct.samples = (c_float * len(floats)).from_buffer(floats)
    struct.sample_count = len(floats)


def _is_file(recording: Recording) -> bool:
    if isinstance(recording, memoryview):
        return recording.format == "B"
    return isinstance(recording, bytes | bytearray) or hasattr(recording, "read")


def transcription_options(
    recording: Any, options: Mapping[str, Any]
) -> _structs.TranscriptionOptions:
    struct = initialised("transcription_options", _structs.TranscriptionOptions)
    plain = dict(options)
    struct.prompt = _options.c_text(plain.pop("prompt", ""))
    _options.filled(struct, plain, TranscriptionOptions)
    if isinstance(recording, str | os.PathLike):
        struct.path = _options.c_path(recording)
    elif _is_file(recording):
        struct.file = _options.c_file(recording)
    else:
        _put_samples(struct, recording, options)
        return struct
    if options.keys() & {"sample_rate", "channels"}:
        raise TypeError("sample_rate and channels apply only to samples, and a file has its own")
    return struct


def _info_of(transcription: c_void_p) -> TranscriptionInfo:
    address = functions["transcription_get_info"](transcription)
    return copied(TranscriptionInfo, _structs.TranscriptionInfo.from_address(address))


class Transcription(Handle):
    """A recording on its way to text, as long as it is being read. It holds a place in the model
    until it ends or is closed. `info` follows the reading."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "transcription_free")
        self.info = _info_of(value)
        self._reading = threading.Lock()
        self._has_ended = False

    def _poll(self, wait_ms: int) -> Segment | bool:
        """False if the time ran out, and True at the end."""
        with self._reading:
            if self._has_ended:
                return True
            with self._use() as transcription:
                found = POINTER(_structs.Segment)()
                is_in_time = call_in_time(
                    "transcription_next", transcription, wait_ms, byref(found)
                )
                self.info = _info_of(transcription)
                if found:
                    text = found.contents.text
                    return copied(Segment, found.contents, text=string_at(text.bytes, text.size))
            if is_in_time:
                self._has_ended = True
                self.close()
            return is_in_time

    def next(self, timeout: float | None = None) -> Segment | None:
        """None after the last segment. Raises TimeoutError if `timeout` seconds pass first."""
        found = wait_in_slices(self._poll, timeout)
        if not found:
            raise TimeoutError(f"no segment came within {timeout} s")
        return found if isinstance(found, Segment) else None

    def __iter__(self) -> Iterator[Segment]:
        while segment := self.next():
            yield segment

    def read(self) -> Transcript:
        """Waits for all that has not been read yet."""
        segments = tuple(self)
        text = "".join(segment.text for segment in segments).strip()
        return Transcript(text, segments, self.info.language, self.info.seconds)

    def cancel(self) -> None:
        """From any thread. Reading then fails with the status `CANCELLED`."""
        if pointer := self._pointer:
            functions["transcription_cancel"](pointer.value)
