import contextlib
import fcntl
import gc
import importlib
import os
import signal
from pathlib import Path

import psutil
import pytest
from grammars import Probe
from huggingface_hub import snapshot_download
from support import BUILD, REAL_MODEL, ROOT, WHISPER

# Their assertions then show their values, as a test's own do.
pytest.register_assert_rewrite("known_answers", "media_probe", "tokenizing")

pytest_plugins = ["onnx_models", "served_tasks", "serving", "administration", "gpus"]

# Torch's threads spin while they wait for each other. On busy cores, two take several times as
# long as one.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The oracles' imports make a great many lasting objects, which Python need not sweep."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    """Torch's extensions report at exit whatever is still frozen, as leaks."""
    gc.unfreeze()


def runs_alone(node):
    return node.get_closest_marker("alone") is not None


def pytest_collection_modifyitems(items):
    """Modules that run alone come first, when they have no others to wait for."""
    items.sort(key=runs_alone, reverse=True)


@pytest.fixture(scope="session", autouse=True)
def packed_cache(tmp_path_factory):
    """Keeps the tests' packed models out of the user's own cache."""
    folder = tmp_path_factory.mktemp("packed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAKT_CACHE", str(folder))
        yield folder


def signal_background(number):
    """To the work that .ci/run does beside the tests. Even at idle priority it delays wake-ups."""
    for leader in map(int, os.environ.get("TAKT_BACKGROUND_GROUPS", "").split()):
        with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
            os.killpg(leader, number)
            # Ninja gives each compiler a process group of its own.
            for child in psutil.Process(leader).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.send_signal(number)


@pytest.fixture(scope="module", autouse=True)
def turn_on_the_machine(request, tmp_path_factory):
    """Modules share the machine, except one that is marked `alone`."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    is_alone = runs_alone(request.node)
    with (folder / "machine.lock").open("w") as machine:
        # Whoever waits holds the queue, so that sharers cannot pass it for ever.
        with (folder / "queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        if is_alone:
            signal_background(signal.SIGSTOP)
        yield
        if is_alone:
            signal_background(signal.SIGCONT)


@pytest.fixture(scope="session")
def real_model():
    """The folder of a small instruct model with real weights."""
    return snapshot_download(REAL_MODEL, allow_patterns=["*.json", "model.safetensors"])


@pytest.fixture(scope="session")
def whisper():
    """The folder of a small speech model with real weights."""
    return Path(snapshot_download(WHISPER, allow_patterns=["*.json", "model.safetensors"]))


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
