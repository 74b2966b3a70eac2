"""Keyword arguments, and how they become the library's structs. ctypes keeps whatever is assigned
to a struct alive with it."""

import json
import operator
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import Structure, c_char, c_int32, c_void_p, create_string_buffer, pointer
from typing import Any, BinaryIO, Literal, TypedDict, TypeVar

from . import _structs
from ._calls import UNLIMITED, initialised
from ._errors import Error, Status
from ._picture import Picture

Path = str | os.PathLike[str]
Bytes = bytes | bytearray | memoryview
File = Path | Bytes | BinaryIO
Detail = Literal["high", "low"]
Message = Mapping[str, Any]
Pooling = Literal["model", "last", "mean", "first"]
Prompt = str | Sequence[Message] | Sequence[int]

_Struct = TypeVar("_Struct", bound=Structure)
_ENUMS = {
    "kv_type": ("f16", "q8"),
    "cpu_priority": ("inherited", "idle", "low", "high"),
    "pooling": ("none", "model", "last", "mean", "first"),
}
_FORMATS = {"schema": 1, "regex": 2, "choices": 3}
_MOST_FILE_MIB = 256
_PATHS = ("cache_folder", "draft_model", "library", "classifier", "onnx_library")


class RuntimeOptions(TypedDict, total=False):
    threads: int
    memory_bytes: int
    host_bytes: int
    isa: str
    cache_folder: Path
    cpus: str
    cpu_priority: Literal["inherited", "idle", "low", "high"]
    step_ms: int
    lock_memory: bool
    device: str
    gpu_memory_bytes: int


class ModelOptions(TypedDict, total=False):
    context_tokens: int
    streams: int
    chunk_tokens: int
    kv_type: Literal["f16", "q8"]
    weights: str
    queue_requests: int
    kv_tokens: int
    pinned_tokens: int
    reply_cache_tokens: int
    cache_ttl_ms: int
    ageing_ms: int
    shrink_kv: bool
    touch_kv: bool
    draft_model: Path
    draft_depth: int | Literal["auto"]
    phrase_bytes: int
    format_bytes: int
    media_bytes: int
    kept_states: int
    device: Literal["cpu"]


class ChatOptions(TypedDict, total=False):
    variables: Mapping[str, Any]
    date: str
    add_generation_prompt: bool
    continue_last_message: bool


class RequestOptions(ChatOptions, total=False):
    max_tokens: int
    ignore_eos: bool
    stop: str | Sequence[str]
    logit_bias: Mapping[int, float]
    repetition_penalty: float
    presence_penalty: float
    frequency_penalty: float
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    seed: int
    logprobs: bool
    top_logprobs: int
    score_from: int
    hash_logits: bool
    cache_scope: int
    reuse_prefix: bool
    reuse_reply: bool
    pin: bool
    separate_reasoning: bool
    choice: int
    priority: int
    deadline_ms: int
    draft_depth: int | Literal["auto"]
    schema: Mapping[str, Any] | str
    regex: str
    choices: Sequence[str]
    pooling: Pooling
    pictures: Sequence[Picture]


def c_string(name: str, value: bytes) -> bytes:
    if b"\0" in value:
        raise ValueError(f"{name} has a NUL character")
    return value


def c_path(path: Path) -> bytes:
    return c_string("the path", os.fsencode(path))


def c_text(value: str) -> _structs.Text:
    if not isinstance(value, str):
        raise TypeError(f"a string is needed, not {type(value).__name__}")
    encoded = value.encode()
    return _structs.Text(create_string_buffer(encoded), len(encoded))


def _read_whole(file: BinaryIO) -> bytearray:
    content = bytearray()
    while piece := file.read(1 << 20):
        content += piece
        if len(content) > _MOST_FILE_MIB << 20:
            raise Error(Status.LIMIT, f"the file takes more than {_MOST_FILE_MIB} MiB")
    return content


def c_file(file: File) -> _structs.Text:
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            return c_file(opened)
    content = bytearray(file) if isinstance(file, Bytes) else _read_whole(file)
    return _structs.Text((c_char * len(content)).from_buffer(content), len(content))


def _c_token(token: int) -> int:
    if c_int32(operator.index(token)).value != token:
        raise ValueError(f"{token} is not a token")
    return token


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _place_among(name: str, value: object, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} is one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def c_detail(detail: Detail) -> int:
    return _place_among("detail", detail, ("high", "low"))


def _set(struct: Structure, name: str, value: Any) -> None:
    if name in _ENUMS:
        value = _place_among(name, value, _ENUMS[name])
    elif name == "draft_depth" and value == "auto":
        value = UNLIMITED
    elif name in _PATHS:
        value = c_string(name, os.fsencode(value))
    elif isinstance(value, str) and not isinstance(getattr(struct, name), int | float):
        value = c_string(name, value.encode())
    elif isinstance(value, str) or not isinstance(getattr(struct, name), int | float):
        # ctypes would take a number for an address, and any text for true.
        raise TypeError(f"{name} cannot be {value!r}")
    setattr(struct, name, value)
    # It would also wrap a number that does not fit.
    if isinstance(getattr(struct, name), int) and getattr(struct, name) != value:
        raise ValueError(f"{name} cannot be {value!r}")


def _check_names(options: Mapping[str, Any], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"there is no option {name!r}")


def filled(struct: _Struct, options: Mapping[str, Any], known: type) -> _Struct:
    _check_names(options, known)
    for name, value in options.items():
        _set(struct, name, value)
    return struct


def runtime_options(options: Mapping[str, Any]) -> _structs.RuntimeOptions:
    return filled(initialised("runtime_options", _structs.RuntimeOptions), options, RuntimeOptions)


def model_options(options: Mapping[str, Any]) -> _structs.ModelOptions:
    return filled(initialised("model_options", _structs.ModelOptions), options, ModelOptions)


def _parts_of(message: Message) -> Sequence[object]:
    content = message.get("content")
    return content if isinstance(content, list | tuple) else ()


def _part(part: object) -> object:
    if isinstance(part, Picture):
        return {"type": "image"}
    return {"type": "text", "text": part} if isinstance(part, str) else part


def _message(message: Message) -> _structs.Message:
    members = dict(message)
    role = members.pop("role", None)
    if not isinstance(role, str):
        raise ValueError('every message needs a "role"')
    if parts := _parts_of(message):
        members["content"] = [_part(each) for each in parts]
    # Content that is not text is left for the template to make sense of.
    content = members.pop("content") if isinstance(members.get("content"), str) else ""
    others = to_json(members).encode() if members else None
    return _structs.Message(c_string("a role", role.encode()), c_text(content), others)


def chat(messages: Sequence[Message], options: Mapping[str, Any]) -> _structs.Chat:
    _check_names(options, ChatOptions)
    struct = initialised("chat", _structs.Chat)
    struct.messages = (_structs.Message * len(messages))(*map(_message, messages))
    struct.message_count = len(messages)
    for name, value in options.items():
        if name == "variables":
            struct.variables_json = to_json(dict(value)).encode()
        elif name == "continue_last_message":
            if isinstance(value, str):
                raise TypeError(f"{name} cannot be {value!r}")
            struct.flags = int(bool(value))
        else:
            _set(struct, name, value)
    return struct


def _put_prompt(struct: _structs.RequestOptions, prompt: Any, options: Mapping[str, Any]) -> None:
    if isinstance(prompt, bytes | Mapping):
        raise TypeError("a prompt is a string, a list of messages or a list of tokens")
    if not isinstance(prompt, str) and all(isinstance(item, Mapping) for item in prompt):
        struct.chat = pointer(chat(prompt, options))
    elif options:
        raise TypeError(f"{next(iter(options))} applies only to a list of messages")
    elif isinstance(prompt, str):
        struct.prompt = c_text(prompt)
    else:
        struct.tokens = (c_int32 * len(prompt))(*map(_c_token, prompt))
        struct.token_count = len(prompt)


def _put_option(struct: _structs.RequestOptions, name: str, value: Any) -> None:
    if name == "stop":
        stops = [value] if isinstance(value, str) else value
        struct.stop = (_structs.Text * len(stops))(*map(c_text, stops))
        struct.stop_count = len(stops)
    elif name == "logit_bias":
        biases = [_structs.LogitBias(_c_token(token), bias) for token, bias in dict(value).items()]
        struct.logit_bias = (_structs.LogitBias * len(biases))(*biases)
        struct.logit_bias_count = len(biases)
    elif name in _FORMATS:
        if struct.format:
            raise TypeError("an answer has only one of schema, regex and choices")
        is_source = name == "regex" or (name == "schema" and isinstance(value, str))
        struct.format = _FORMATS[name]
        struct.format_source = c_text(value if is_source else to_json(value))
    else:
        _set(struct, name, value)


def _put_pictures(
    struct: _structs.RequestOptions, prompt: Any, given: Sequence[Picture], held: ExitStack
) -> None:
    parts = (part for message in prompt for part in _parts_of(message)) if struct.chat else ()
    in_chat = [part for part in parts if isinstance(part, Picture)]
    if in_chat and given:
        raise TypeError("pictures go in the messages or in the option, not in both")
    if not all(isinstance(each, Picture) for each in given):
        raise TypeError("pictures are those of load_picture()")
    pointers = [held.enter_context(each._use()) for each in in_chat or given]
    struct.pictures = (c_void_p * len(pointers))(*pointers)
    struct.picture_count = len(pointers)


def request_options(
    model: object, prompt: Prompt, options: Mapping[str, Any], held: ExitStack
) -> _structs.RequestOptions:
    """`held` keeps the pictures from being freed."""
    _check_names(options, RequestOptions)
    struct = initialised("request_options", _structs.RequestOptions, model)
    for_chat = {name: options[name] for name in options if name in ChatOptions.__annotations__}
    _put_prompt(struct, prompt, for_chat)
    _put_pictures(struct, prompt, list(options.get("pictures", ())), held)
    for name in options.keys() - for_chat.keys() - {"pictures"}:
        _put_option(struct, name, options[name])
    return struct
