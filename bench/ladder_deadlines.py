"""How late a task's answers come when the model or the remote endpoint gives none.

    python bench/ladder_deadlines.py MODEL

starts a server for each situation, and sends it unsure texts from several clients at once. Lateness
is a client's own time, from before it sends until it has read the reply, less the deadline. The
exit status is 1 if any answer is missing, or more than 10 ms late. It needs Linux and a C compiler.
"""

import argparse
import contextlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from programs import ROOT, TAKT
from tables import print_header, print_row

ALLOWED_MS = 10
DEADLINES_MS = [5, 20, 50, 100, 200]
REMOTE_FAULTS = ["refuse", "hang", "fail", "garble", "trickle", "hang_up", "flood"]

TASK = {
    "version": 1,
    "name": "alarms",
    "labels": ["Leak", "Overheating", "Other"],
    "rules": [{"keywords": ["drip"], "label": "Leak", "confidence": 0.4}],
    "instruction": "Classify the plant alarm.",
}


@dataclass
class Sample:
    lateness_ms: float
    rung: str  # "error" for a request that got no answer.


def post(connection: HTTPConnection, path: str, body: object) -> Any:
    connection.request("POST", path, json.dumps(body).encode())
    return json.load(connection.getresponse())


def ask(port: int, count: int, seed: int) -> list[Sample]:
    chance = random.Random(seed)
    samples = []
    with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.connect()
        for _ in range(count):
            deadline_ms = chance.choice(DEADLINES_MS)
            body = {"input": f"a drip at pump {chance.randrange(1000)}", "deadline_ms": deadline_ms}
            start = time.perf_counter()
            reply = post(connection, "/v1/classify", body)
            elapsed_ms = 1000 * (time.perf_counter() - start)
            samples.append(Sample(elapsed_ms - deadline_ms, reply.get("rung", "error")))
    return samples


def crowd(port: int, is_over: threading.Event) -> None:
    """Keeps the model and its queue full of long prompts, until the server stops."""
    connection = HTTPConnection("127.0.0.1", port)
    with contextlib.closing(connection), contextlib.suppress(OSError):
        while not is_over.wait(0.02):
            text = f"{random.random()} " + "The pump is running. " * 100
            post(connection, "/v1/completions", {"prompt": text, "max_tokens": 200, "priority": 1})


@contextlib.contextmanager
def mock_remote(fault: str) -> Iterator[str]:
    command = [sys.executable, str(ROOT / "tests/mock_remote.py"), fault]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as mock:
        assert mock.stdout
        yield mock.stdout.readline().decode().strip()


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments = arguments
        self.task = folder / "alarms.json"
        self.task.write_text(json.dumps(TASK))
        self.stall = folder / "stall"
        shim = folder / "stall.so"
        source = ROOT / "tests/stall_shim.c"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", shim, source], check=True)
        self.shimmed = {"LD_PRELOAD": str(shim), "STALL": str(self.stall)}
        self.is_met = True

    @contextlib.contextmanager
    def server(self, *options: str, shimmed: bool = False, awaited: str = "ready") -> Iterator[int]:
        command = [self.arguments.takt, "serve", "--task", self.task, "--port", "0", *options]
        if shimmed:
            command += ["--threads", "1"]
        env = {**os.environ, "no_proxy": "*", **(self.shimmed if shimmed else {})}
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=env
        ) as child:
            try:
                yield self.port_of(child, awaited)
            finally:
                self.stall.unlink(missing_ok=True)
                child.terminate()
                child.communicate()

    @staticmethod
    def port_of(child: subprocess.Popen[str], awaited: str) -> int:
        line = ""
        for line in child.stderr or []:
            if match := re.search(rf"{awaited} at http://[\d.]+:(\d+)", line):
                return int(match[1])
        sys.exit(f"The server did not start: {line}")

    def measure(self, situation: str, port: int) -> None:
        clients = self.arguments.clients
        each = self.arguments.requests // clients
        with ThreadPoolExecutor(clients) as pool:
            lists = pool.map(lambda seed: ask(port, each, seed), range(clients))
            samples = [sample for samples in lists for sample in samples]
        worst_ms = max(sample.lateness_ms for sample in samples)
        late = sum(sample.lateness_ms > ALLOWED_MS for sample in samples)
        rungs = Counter(sample.rung for sample in samples)
        self.is_met &= late == 0 and "error" not in rungs
        shares = ", ".join(f"{rung} {count}" for rung, count in rungs.most_common())
        print_row(situation, len(samples), f"{worst_ms:+.1f}", late, shares)

    def measure_model(self) -> None:
        model = self.arguments.model
        with self.server() as port:
            self.measure("Model missing", port)
        self.stall.touch()
        with self.server(model, shimmed=True, awaited="answering tasks") as port:
            self.measure("Model loading", port)
        with self.server(model, shimmed=True) as port:
            self.stall.touch()
            self.measure("Model stalled", port)

        is_over = threading.Event()
        with self.server(model, "--streams", "2", "--queue", "4") as port:
            for _ in range(8):
                threading.Thread(target=crowd, args=(port, is_over), daemon=True).start()
            time.sleep(0.5)
            self.measure("Model overloaded", port)
            is_over.set()

    def measure_remote(self) -> None:
        # The breaker would otherwise spare all but the first few texts the failure.
        options = ["--remote-model", "big", "--remote-failures", "1000000"]
        for fault in REMOTE_FAULTS:
            with mock_remote(fault) as url, self.server("--remote", url, *options) as port:
                self.measure(f"Remote: {fault}", port)
        with self.server("--remote", "http://stuck.invalid/v1", *options, shimmed=True) as port:
            self.measure("Remote: resolver stuck", port)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--takt", default=TAKT)
    parser.add_argument("--requests", type=int, default=400, help="in each situation")
    parser.add_argument("--clients", type=int, default=4)
    arguments = parser.parse_args()

    over = f"Over {ALLOWED_MS} ms"
    print_header("Situation", "Requests", "Worst lateness, ms", over, "Answered by")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        bench.measure_model()
        bench.measure_remote()
    sys.exit(0 if bench.is_met else 1)


if __name__ == "__main__":
    main()
