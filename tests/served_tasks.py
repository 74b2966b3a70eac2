"""Tasks for a server, and a way to stop its engine."""

import json

import pytest
from support import ROOT, run

CLASSIFY, EXTRACT, EMBEDDINGS = "/v1/classify", "/v1/extract", "/v1/embeddings"
LONG_MS = 100_000
# Loading a task or an encoder briefly takes more of the budget than keeping it does.
LOADING_BYTES = 1 << 20

# libcurl would send even loopback's requests to a proxy that the environment names.
NO_PROXY = {"no_proxy": "*"}

# "leak" is settled by a rule, and "drip" only hinted at.
ALARMS = {
    "version": 1,
    "name": "alarms",
    "labels": ["Leak", "Overheating", "过热", "Other"],
    "default": "Other",
    "rules": [
        {"keywords": ["leak"], "label": "Leak"},
        {"keywords": ["drip"], "label": "Leak", "confidence": 0.4},
    ],
    "instruction": "Sort the alarm.",
    "examples": [{"text": "95 C", "label": "Overheating"}],
    "thresholds": {"model": 0.01},
    "deadline_ms": LONG_MS,
}

ORDERS = {
    "version": 1,
    "name": "orders",
    "schema": {
        "type": "object",
        "properties": {"pump": {"type": "integer", "minimum": 0, "maximum": 99}},
        "required": ["pump"],
        "additionalProperties": False,
    },
    "rules": [{"pattern": r"P-(?<pump>\d+)"}],
    "instruction": "Which pump?",
    "deadline_ms": LONG_MS,
}


def task_options(folder, *tasks):
    options = []
    for task in tasks:
        path = folder / f"{task['name']}.json"
        path.write_text(json.dumps(task))
        options += ["--task", path]
    return options


def gist(answer):
    return answer["label"], answer["rung"], answer["sure"]


class Stall:
    """Inside its `with` block, the engine of a server that has its `env` stands still."""

    def __init__(self, shim, folder):
        self.path = folder / "stall"
        self.env = {"LD_PRELOAD": str(shim), "STALL": str(self.path)} | NO_PROXY

    def __enter__(self):
        self.path.touch()

    def __exit__(self, *failure):
        self.path.unlink()


@pytest.fixture(scope="session")
def stall_shim(tmp_path_factory):
    shim = tmp_path_factory.mktemp("shim") / "stall.so"
    run("cc", "-shared", "-fPIC", "-o", shim, ROOT / "tests/stall_shim.c")
    return shim


@pytest.fixture
def stall(stall_shim, tmp_path):
    """A test that uses it is `full_speed`, since a sanitizer must be the first library."""
    return Stall(stall_shim, tmp_path)
