from collections.abc import Mapping
from ctypes import Structure, byref, c_void_p
from typing import Any, Unpack

from . import _options, _structs
from ._calls import Handle, call, functions, initialised
from ._encoder import Encoder, EncoderOptions, encoder_options
from ._model import Model
from ._options import ModelOptions, Path, model_options
from ._results import Plan, RuntimeInfo, copied
from ._task import Task, TaskOptions, task_options


class Runtime(Handle):
    """Owns the threads, and the budget for all that takt adds to this process."""

    def __init__(self, **options: Unpack[_options.RuntimeOptions]) -> None:
        value = c_void_p()
        call("runtime_create", byref(_options.runtime_options(options)), byref(value))
        super().__init__(value, "runtime_free")
        info = _structs.RuntimeInfo.from_address(functions["runtime_get_info"](value))
        self.info = copied(RuntimeInfo, info)

    def check(self) -> None:
        """Holds each kernel against its reference. A fault has the status `CHECK`."""
        with self._use() as runtime:
            call("runtime_check", runtime)

    def check_device(self) -> None:
        """Fails with the status `DEVICE` once the GPU is lost. Only a new runtime can use it."""
        with self._use() as runtime:
            call("runtime_device_status", runtime)

    def stalled_ms(self) -> int:
        """For a watchdog: how long the engine has had work without finishing a step."""
        with self._use() as runtime:
            return int(functions["runtime_stalled_ms"](runtime))

    def _call_on_file(self, name: str, path: Path, options: Structure, out: object) -> None:
        encoded = _options.c_path(path)
        with self._use() as runtime:
            call(name, runtime, encoded, byref(options), out)

    def plan(self, path: Path, **options: Unpack[ModelOptions]) -> Plan:
        """Where the memory would go, from the model's headers alone."""
        plan = initialised("plan", _structs.Plan)
        self._call_on_file("model_plan", path, model_options(options), byref(plan))
        return copied(Plan, plan)

    def load(self, path: Path, **options: Unpack[ModelOptions]) -> Model:
        """`path` is a GGUF file or a Hugging Face folder. Nothing is downloaded."""
        model = c_void_p()
        self._call_on_file("model_load", path, model_options(options), byref(model))
        return Model(model)

    def load_encoder(self, path: Path, **options: Unpack[EncoderOptions]) -> Encoder:
        """`path` is a Hugging Face folder with an ONNX file, or that file."""
        encoder = c_void_p()
        self._call_on_file("encoder_load", path, encoder_options(options), byref(encoder))
        return Encoder(encoder)

    def load_task(
        self,
        source: Path | Mapping[str, Any],
        model: Model | None = None,
        **options: Unpack[TaskOptions],
    ) -> Task:
        """`source` is a task file, a classifier from `takt train`, or a task file's content."""
        struct = task_options(options)
        if isinstance(source, Mapping):
            struct.json = _options.to_json(dict(source)).encode()
            source = "task"
        value = c_void_p()
        self._call_on_file("task_load", source, struct, byref(value))
        task = Task(value)
        if model:
            task.set_model(model)
        return task
