"""What the library reports, as values that outlive its handles."""

from ctypes import Structure
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


class Finish(IntEnum):
    END_OF_TURN = 1
    STOP_STRING = 2
    MAX_TOKENS = 3
    CONTEXT_FULL = 4
    CANCELLED = 5
    DEADLINE = 6


@dataclass(frozen=True)
class RuntimeInfo:
    isa: str
    threads: int
    memory_bytes: int
    cache_folder: str = ""
    gpu: str | None = None
    gpu_memory_bytes: int = 0
    runtime_bytes: int = 0


@dataclass(frozen=True)
class Plan:
    context_tokens: int
    streams: int
    kv_tokens: int
    total_bytes: int
    weight_bytes: int
    kv_bytes: int
    scratch_bytes: int
    tokenizer_bytes: int
    request_bytes: int
    runtime_bytes: int
    host_bytes: int
    first_load_bytes: int
    draft_bytes: int
    format_bytes: int
    state_bytes: int = 0
    media_bytes: int = 0
    states: int = 0
    gpu_bytes: int = 0
    gpu_weight_bytes: int = 0
    gpu_kv_bytes: int = 0
    gpu_scratch_bytes: int = 0


@dataclass(frozen=True)
class ModelInfo:
    architecture: str
    weights: str
    parameters: int
    vocabulary_tokens: int
    trained_context_tokens: int
    cache_note: str
    plan: Plan
    dimensions: int = 0
    weights_hash: int = 0
    takes_pictures: bool = False
    takes_speech: bool = False
    has_draft_head: bool = False


@dataclass(frozen=True)
class Stats:
    running_requests: int
    waiting_requests: int
    used_kv_tokens: int
    cached_kv_tokens: int
    pinned_kv_tokens: int
    reply_cache_tokens: int
    start_wait_ms: float
    end_wait_ms: float
    steps: int
    late_steps: int
    step_ms: float
    pauses: int
    prompt_tokens: int
    cached_tokens: int
    generated_tokens: int
    reused_replies: int
    drafted_tokens: int
    accepted_tokens: int
    mask_ms: float
    format_bytes: int
    saved_prefix_bytes: int = 0


@dataclass(frozen=True)
class Checkup:
    token: int
    weights_hash: int
    logits_hash: int
    ran_reference: bool


@dataclass(frozen=True)
class Result:
    finish: Finish
    prompt_tokens: int
    cached_tokens: int
    generated_tokens: int
    seed: int
    logits_hash: int
    prefill_ms: float
    decode_ms: float
    queue_ms: float
    queue_steps: int
    pauses: int
    reasoning_tokens: int
    reused_reply: bool
    drafted_tokens: int
    accepted_tokens: int
    embedding: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Event:
    """The last event has a `result` and no `token`, and may still have text."""

    text: str
    token: int | None
    logprob: float
    top: tuple[tuple[int, float], ...]
    is_reasoning: bool
    is_prompt: bool
    result: Result | None


@dataclass(frozen=True)
class Answer:
    text: str
    reasoning: str
    tokens: tuple[int, ...]
    result: Result


_Value = TypeVar("_Value", bound="DataclassInstance")


def copied(kind: type[_Value], struct: Structure, /, **given: object) -> _Value:
    """From the struct's members of the same names, but for those that are given."""
    members = {field.name: getattr(struct, field.name) for field in fields(kind)} | given
    return kind(**{name: _plain(value) for name, value in members.items()})


def copied_strings(strings: Any, count: int) -> tuple[str, ...] | None:
    return tuple(each.decode() for each in strings[:count]) if strings else None


def _plain(value: object) -> object:
    # A path need not be UTF-8.
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
