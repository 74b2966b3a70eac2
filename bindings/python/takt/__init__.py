"""Language-model inference for machines that have another job.

    model = takt.Runtime(memory_bytes=1 << 30).load("model.gguf")
    print(model.generate([{"role": "user", "content": "Why do bearings overheat?"}]).text)

Options and results have the names that takt.h gives and documents.
"""

from ._calls import isa_names, version
from ._encoder import Encoder, EncoderInfo, EncoderOptions, onnxruntime_version
from ._errors import Error, Status
from ._gpu import GpuInfo, GpuKind, gpus
from ._model import Model
from ._options import ChatOptions, Message, ModelOptions, RequestOptions, RuntimeOptions
from ._picture import Picture, PictureInfo
from ._request import Request
from ._results import Answer, Checkup, Event, Finish, ModelInfo, Plan, Result, RuntimeInfo, Stats
from ._runtime import Runtime
from ._speech import Segment, Transcript, Transcription, TranscriptionInfo, TranscriptionOptions
from ._task import Drift, Job, JobOptions, Rung, Task, TaskInfo, TaskOptions, TaskStats, Verdict

__all__ = [
    "Answer",
    "ChatOptions",
    "Checkup",
    "Drift",
    "Encoder",
    "EncoderInfo",
    "EncoderOptions",
    "Error",
    "Event",
    "Finish",
    "GpuInfo",
    "GpuKind",
    "Job",
    "JobOptions",
    "Message",
    "Model",
    "ModelInfo",
    "ModelOptions",
    "Picture",
    "PictureInfo",
    "Plan",
    "Request",
    "RequestOptions",
    "Result",
    "Rung",
    "Runtime",
    "RuntimeInfo",
    "RuntimeOptions",
    "Segment",
    "Stats",
    "Status",
    "Task",
    "TaskInfo",
    "TaskOptions",
    "TaskStats",
    "Transcript",
    "Transcription",
    "TranscriptionInfo",
    "TranscriptionOptions",
    "Verdict",
    "gpus",
    "isa_names",
    "onnxruntime_version",
    "version",
]
