import contextlib
import importlib
import os
import signal

import pytest
from grammars import Probe
from huggingface_hub import snapshot_download
from support import BUILD, REAL_MODEL, ROOT

pytest_plugins = ["onnx_models", "served_tasks", "serving", "administration", "gpus"]


@pytest.fixture(scope="session", autouse=True)
def packed_cache(tmp_path_factory):
    """Keeps the tests' packed models out of the user's own cache."""
    folder = tmp_path_factory.mktemp("packed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAKT_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="module", autouse=True)
def quiet_machine(request):
    """The benchmark's tests compare two clocks, so .ci/run's background work stops for them."""
    compares_clocks = request.module.__name__.startswith("test_bench_")
    groups = os.environ.get("TAKT_BACKGROUND_GROUPS", "").split() if compares_clocks else []

    def send(number):
        for group in groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(int(group), number)

    send(signal.SIGSTOP)
    yield
    send(signal.SIGCONT)


@pytest.fixture(scope="session")
def real_model():
    """The folder of a small instruct model with real weights."""
    return snapshot_download(REAL_MODEL, allow_patterns=["*.json", "model.safetensors"])


@pytest.fixture(scope="module")
def grammar():
    """A grammar_probe with no vocabulary."""
    probe = Probe()
    yield probe
    probe.close()


@pytest.fixture(scope="session")
def takt():
    """The Python package, over the library that was just built."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAKT_LIBRARY", str(BUILD / "libtakt.so"))
        patch.syspath_prepend(ROOT / "bindings/python")
        return importlib.import_module("takt")
