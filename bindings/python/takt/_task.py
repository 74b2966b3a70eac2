import json
import math
import threading
from collections.abc import Iterable, Mapping
from ctypes import POINTER, byref, c_void_p, string_at
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypedDict, Unpack

from . import _structs
from ._calls import Handle, call, call_in_time, functions, initialised, wait_in_slices
from ._model import Model
from ._options import Message, Path, c_string, c_text, filled, to_json
from ._results import copied, copied_strings


class Rung(IntEnum):
    NONE = 0
    RULES = 1
    CLASSIFIER = 2
    ONNX = 3
    MODEL = 4
    REMOTE = 5


class TaskOptions(TypedDict, total=False):
    jobs: int
    classifier: Path
    onnx_library: Path
    rungs: Iterable[Rung]
    text_bytes: int


class JobOptions(TypedDict, total=False):
    deadline_ms: int
    cache_scope: int
    priority: int


def task_options(options: Mapping[str, Any]) -> _structs.TaskOptions:
    others = dict(options)
    if "rungs" in others:
        others["rungs"] = sum(1 << Rung(rung) for rung in set(others["rungs"]))
    return filled(initialised("task_options", _structs.TaskOptions), others, TaskOptions)


@dataclass(frozen=True)
class TaskInfo:
    name: str
    labels: tuple[str, ...] | None
    rungs: tuple[Rung, ...]
    schema: dict[str, Any] | None
    model: str | None
    messages: tuple[Message, ...]
    deadline_ms: int
    text_bytes: int
    is_private: bool
    memory_bytes: int


@dataclass(frozen=True)
class Drift:
    distance: float
    p_value: float


@dataclass(frozen=True)
class TaskStats:
    open_jobs: int
    answers: dict[Rung, int]
    unsure_answers: int
    deadlines: int
    length_drift: Drift
    confidence_drift: Drift


@dataclass(frozen=True)
class Verdict:
    label: str | None
    fields: dict[str, Any] | None
    rung: Rung
    confidence: float
    is_sure: bool
    met_deadline: bool
    why: str
    elapsed_ms: float


def _parsed(text: bytes | None) -> Any:
    return text and json.loads(text)


def _copied_message(message: _structs.Message) -> Message:
    content = string_at(message.content.bytes, message.content.size)
    return {"role": message.role.decode(), "content": content.decode()}


class Job(Handle):
    """One text on its way up the ladder. It holds a place in the task until it is closed."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "job_free")
        self._turn = threading.RLock()

    def _poll(self, wait_ms: int) -> Verdict | None:
        found = POINTER(_structs.Verdict)()
        with self._turn, self._use() as job:
            if not call_in_time("job_wait", job, wait_ms, byref(found)):
                return None
            verdict = found.contents
            return copied(Verdict, verdict, rung=Rung(verdict.rung), fields=_parsed(verdict.fields))

    def wait(self, timeout: float | None = None) -> Verdict:
        """Raises TimeoutError if `timeout` seconds pass first. The job then goes on."""
        verdict = wait_in_slices(self._poll, timeout)
        if verdict is None:
            raise TimeoutError(f"no verdict came within {timeout} s")
        return verdict

    def offer(
        self, answer: str | Mapping[str, Any] | None, confidence: float = math.nan, note: str = ""
    ) -> Verdict:
        """Weighs a label or fields from a rung of the caller's own, once the verdict has come."""
        if isinstance(answer, Mapping):
            answer = to_json(dict(answer))
        text = _structs.Text() if answer is None else c_text(answer)
        with self._turn, self._use() as job:
            call("job_offer", job, text, confidence, c_string("the note", note.encode()) or None)
            return self.wait()


class Task(Handle):
    """Any thread may use one. Its `jobs` bounds those that are open at once."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "task_free")
        info = _structs.TaskInfo.from_address(functions["task_get_info"](value))
        self.info = copied(
            TaskInfo,
            info,
            labels=copied_strings(info.labels, info.label_count),
            rungs=tuple(rung for rung in Rung if info.rungs >> rung & 1),
            schema=_parsed(info.schema),
            messages=tuple(map(_copied_message, info.messages[: info.message_count])),
        )

    def set_model(self, model: Model | None) -> None:
        with self._use() as task:
            if model is None:
                call("task_set_model", task, None)
                return
            with model._use() as given:
                call("task_set_model", task, given)

    def submit(self, text: str, **options: Unpack[JobOptions]) -> Job:
        job = c_void_p()
        with self._use() as task:
            struct = initialised("job_options", _structs.JobOptions, task)
            struct.text = c_text(text)
            call("job_submit", task, byref(filled(struct, options, JobOptions)), byref(job))
        return Job(job)

    def run(self, text: str, **options: Unpack[JobOptions]) -> Verdict:
        """Submits a text and waits for its verdict, which comes by the deadline."""
        with self.submit(text, **options) as job:
            return job.wait()

    def stats(self) -> TaskStats:
        stats = initialised("task_stats", _structs.TaskStats)
        with self._use() as task:
            call("task_get_stats", task, byref(stats))
        return copied(
            TaskStats,
            stats,
            answers=dict(zip(Rung, stats.answers, strict=True)),
            length_drift=copied(Drift, stats.length_drift),
            confidence_drift=copied(Drift, stats.confidence_drift),
        )
