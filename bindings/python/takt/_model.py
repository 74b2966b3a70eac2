from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import byref, c_int32, c_size_t, c_uint64, c_void_p
from typing import Unpack, get_args

from . import _options, _structs
from ._calls import Handle, call, functions, initialised
from ._options import ChatOptions, Detail, File, Message, Path, Prompt, RequestOptions
from ._picture import Picture
from ._request import Request
from ._results import Answer, Checkup, ModelInfo, Plan, Stats, copied
from ._speech import (
    Recording,
    Transcript,
    Transcription,
    TranscriptionOptions,
    transcription_options,
)

_ADD_MARKERS = 1


def _tokens_of(function: str, *arguments: object) -> list[int]:
    count = c_size_t()
    call(function, *arguments, None, 0, byref(count))
    tokens = (c_int32 * count.value)()
    call(function, *arguments, tokens, len(tokens), byref(count))
    return list(tokens)


class Model(Handle):
    """Any thread may use one. Its `streams` and `queue_requests` bound the open requests."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "model_free")
        info = _structs.ModelInfo.from_address(functions["model_get_info"](value))
        self.info = copied(ModelInfo, info, plan=copied(Plan, info.plan.contents))

    def submit(self, prompt: Prompt, **options: Unpack[RequestOptions]) -> Request:
        """A list of messages goes through the chat template. A string or a list of tokens is
        continued as it is."""
        request = c_void_p()
        with self._use() as model, ExitStack() as held:
            struct = _options.request_options(model, prompt, options, held)
            call("request_submit", model, byref(struct), byref(request))
        return Request(request)

    def generate(self, prompt: Prompt, **options: Unpack[RequestOptions]) -> Answer:
        """Submits a request and waits for the whole answer."""
        with self.submit(prompt, **options) as request:
            return request.read()

    def embed(self, text: str, *, pooling: _options.Pooling = "model") -> tuple[float, ...]:
        """A vector of length 1."""
        if pooling not in get_args(_options.Pooling):
            raise ValueError(f"the pooling {pooling!r} gives no embedding")
        embedding = self.generate(text, pooling=pooling).result.embedding
        assert embedding
        return embedding

    def load_picture(self, file: File, *, detail: Detail = "high") -> Picture:
        """Decodes a PNG or JPEG file, for the list that is a message's "content"."""
        picture = c_void_p()
        with self._use() as model:
            level = _options.c_detail(detail)
            call("picture_load", model, _options.c_file(file), level, byref(picture))
        return Picture(picture)

    def start_transcription(
        self, recording: Recording, **options: Unpack[TranscriptionOptions]
    ) -> Transcription:
        """Of a WAV, FLAC, Ogg or MP3 file, or of samples from -1 to 1."""
        transcription = c_void_p()
        with self._use() as model:
            struct = transcription_options(recording, options)
            call("transcription_start", model, byref(struct), byref(transcription))
        return Transcription(transcription)

    def transcribe(
        self, recording: Recording, **options: Unpack[TranscriptionOptions]
    ) -> Transcript:
        """Starts a transcription and waits for the whole text."""
        with self.start_transcription(recording, **options) as transcription:
            return transcription.read()

    def tokenize(self, text: str, *, add_markers: bool = True) -> list[int]:
        flags = _ADD_MARKERS if add_markers else 0
        with self._use() as model:
            tokenizer = functions["model_tokenizer"](model)
            return _tokens_of("tokenize", tokenizer, _options.c_text(text), flags)

    def tokenize_chat(
        self, messages: Sequence[Message], **options: Unpack[ChatOptions]
    ) -> list[int]:
        """The tokens that a request with these messages starts from."""
        with self._use() as model:
            tokenizer = functions["model_tokenizer"](model)
            return _tokens_of("chat_tokenize", tokenizer, byref(_options.chat(messages, options)))

    def stats(self) -> Stats:
        stats = initialised("stats", _structs.Stats)
        with self._use() as model:
            call("model_get_stats", model, byref(stats))
        return copied(Stats, stats)

    def check(self) -> Checkup:
        """Checks the kernels, the weights and a known answer. A fault has the status `CHECK`."""
        checkup = initialised("checkup", _structs.Checkup)
        with self._use() as model:
            call("model_check", model, byref(checkup))
        return copied(Checkup, checkup)

    def save_prefixes(self, path: Path, most_bytes: int) -> None:
        """Writes the cached pages that the file lacks, as far as `most_bytes` allows."""
        if c_uint64(most_bytes).value != most_bytes:
            raise ValueError(f"most_bytes cannot be {most_bytes}")
        with self._use() as model:
            call("model_save_prefixes", model, _options.c_path(path), most_bytes)

    def restore_prefixes(self, path: Path) -> int:
        """Gives the number of tokens that came back. The model must have `touch_kv`."""
        tokens = c_uint64()
        with self._use() as model:
            call("model_restore_prefixes", model, _options.c_path(path), byref(tokens))
        return tokens.value
