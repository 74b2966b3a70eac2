"""The server as a service, under Wine's service manager. `make test-ports` runs these."""

import json
import os
import re
import subprocess
import uuid
from contextlib import contextmanager

import pytest
import requests
from serving import CHAT, MIB, PATIENCE_SECONDS, said, wait_until
from support import needs_ports
from wine import WINDOWS_BUILD, run_wine, windows_path

pytestmark = needs_ports
PROGRAM = WINDOWS_BUILD / "takt.exe"
# From Windows' headers.
STOPPED, RUNNING = 1, 4
SERVICE_SPECIFIC_ERROR = 1066


class Service:
    def __init__(self, log_path):
        self.name = f"takt-{uuid.uuid4()}"
        self.log_path = log_path

    def status(self):
        report = run_wine("sc", "query", self.name).stdout
        return {name: int(value) for name, value in re.findall(r"(\w+) +: (\d+)", report)}

    def reach(self, state):
        return wait_until(lambda: (status := self.status())["STATE"] == state and status)

    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def url(self):
        self.reach(RUNNING)
        return wait_until(lambda: re.search(r"ready at (\S+)\n", self.log()))[1]


@contextmanager
def started(log_path, *words):
    service = Service(log_path)
    command = [windows_path(PROGRAM), "--service", windows_path(log_path), *map(str, words)]
    command += ["--port", "0", "--threads", "1"]
    run_wine("sc", "create", service.name, "binPath=", subprocess.list2cmdline(command))
    try:
        run_wine("sc", "start", service.name)
        yield service
    finally:
        # The stop fails if the process has ended.
        run_wine("cmd", "/c", f"sc stop {service.name} & sc delete {service.name}")


def post(url, **body):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(url + CHAT, json=body, timeout=PATIENCE_SECONDS, stream=True)


def test_it_starts_answers_bounds_its_log_and_drains(slow_toy, tmp_path):
    model, *options = slow_toy
    options += ["--drain-ms", 100_000]
    log_path, old_path = tmp_path / "服务 log", tmp_path / "服务 log.old"
    with started(
        log_path, "--patience-ms", 2000, "serve", windows_path(model), *options
    ) as service:
        url = service.url()
        os.truncate(log_path, 64 * MIB)
        wait_until(lambda: old_path.exists() and log_path.exists())

        stream = post(url, messages=said("hi"), max_tokens=1500, ignore_eos=True, stream=True)
        run_wine("sc", "stop", service.name)
        assert stream.text.endswith("data: [DONE]\n\n")
        assert service.reach(STOPPED)["WIN32_EXIT_CODE"] == 0
    [line] = [json.loads(line) for line in service.log().splitlines() if line.startswith("{")]
    assert line["generated_tokens"] == 1500


def test_a_failure_reaches_the_manager_and_the_log(tmp_path):
    with started(tmp_path / "log", "serve", r"C:\no\such.gguf") as service:
        status = service.reach(STOPPED)
    assert (status["WIN32_EXIT_CODE"], status["SERVICE_EXIT_CODE"]) == (SERVICE_SPECIFIC_ERROR, 1)
    assert "such.gguf" in service.log()


def test_an_engine_that_stands_still_ends_the_process(slow_toy, tmp_path):
    """One step of so many tokens lasts far longer than the watchdog allows."""
    model, *options = slow_toy
    options += ["--watchdog-ms", 100, "--chunk", 1024, "--step-ms", 100_000]
    words = ["--patience-ms", 500, "serve", windows_path(model), *options]
    with started(tmp_path / "log", *words) as service:
        url = service.url()
        with pytest.raises(requests.ConnectionError):
            post(url, messages=said("x" * 8000), max_tokens=1)
    assert "takt: there was no sign of life in time" in service.log()


def test_no_other_command_is_a_service(tmp_path):
    refusal = run_wine(PROGRAM, "--service", windows_path(tmp_path / "log"), "chat", status=2)
    assert "--service takes LOG" in refusal.stderr
