"""Starts an OpenAI-compatible server on this machine, and times its replies."""

import json
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Server:
    port: int
    process_id: int

    @contextmanager
    def send(self, path: str, content: bytes, headers: Mapping[str, str]) -> Iterator[HTTPResponse]:
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", path, content, headers)
            with connection.getresponse() as response:
                if response.status != 200:
                    raise RuntimeError(f"{response.status}: {response.read().decode()}")
                yield response

    def open(self, path: str, body: Json, key: str = "") -> AbstractContextManager[HTTPResponse]:
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        return self.send(path, json.dumps(body).encode(), headers)

    def post(self, path: str, body: Json, key: str = "") -> Json:
        with self.open(path, body, key) as response:
            reply: Json = json.load(response)
            return reply

    def metric(self, name: str) -> float:
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process_id}/status").read_text()
        (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", status)
        return 1024 * int(peak_kib)

    def is_ready(self) -> bool:
        """Any server lists its models once it has loaded them."""
        try:
            with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
                connection.request("GET", "/v1/models")
                return connection.getresponse().status == 200
        except ConnectionError:
            return False


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: Sequence[str | Path]) -> Iterator[Server]:
    """The command must take --port."""
    port = free_port()
    words = [*map(str, command), "--port", str(port)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(words, stdout=log, stderr=log) as child:
        server = Server(port, child.pid)
        try:
            while not server.is_ready():
                if child.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{' '.join(words)} failed:\n{log.read().decode()[-2000:]}")
                time.sleep(0.05)
            yield server
        finally:
            child.terminate()


class Stream(threading.Thread):
    """Notes when each piece of a completion arrives, until it is stopped."""

    def __init__(self, server: Server, body: Json) -> None:
        super().__init__()
        self.server = server
        self.body = {**body, "stream": True}
        self.times: list[float] = []
        self.is_wanted = True
        self.start()

    def run(self) -> None:
        with self.server.open("/v1/completions", self.body) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    self.times.append(time.perf_counter())
                if not self.is_wanted:
                    return

    def wait_for(self, count: int) -> None:
        while len(self.times) < count:
            if not self.is_alive():
                raise RuntimeError(f"the stream ended after {len(self.times)} pieces")
            time.sleep(0.02)

    def stop(self) -> None:
        self.is_wanted = False
        self.join()
