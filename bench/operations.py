"""Swaps under load, and restarts after a kill.

    python bench/operations.py MODEL OTHER_MODEL

The exit status is 1 if a request fails, a switch takes 10 ms, or a warm restart takes a second.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import threading
import time
from http.client import HTTPException
from pathlib import Path

from programs import TAKT
from servers import Json, Server, free_port, running
from tables import print_header, print_row, summary

ADMIN_KEY = "bench"
CLIENTS = 4
ROUNDS = 10
INSTRUCTION = " ".join(f"Pump {n} feeds tank {n % 7} and trips at {40 + n} C." for n in range(50))


class Client(threading.Thread):
    """Streams one answer after another, and notes each failure and the gaps between tokens."""

    def __init__(self, server: Server, number: int) -> None:
        super().__init__()
        self.server = server
        self.number = number
        self.gaps_ms: list[float] = []
        self.answers = 0
        self.failures = 0
        self.is_wanted = True
        self.start()

    def ask(self) -> None:
        prompt = f"Report {self.answers} of line {self.number}:"
        body = {"prompt": prompt, "max_tokens": 32, "ignore_eos": True, "stream": True}
        with self.server.open("/v1/completions", body) as response:
            events = [(time.perf_counter(), line) for line in response if line.strip()]
        if not events or events[-1][1].strip() != b"data: [DONE]":
            raise RuntimeError("the stream broke off")
        self.gaps_ms += [1000 * (b[0] - a[0]) for a, b in itertools.pairwise(events)]

    def run(self) -> None:
        while self.is_wanted:
            try:
                self.ask()
                self.answers += 1
            except (OSError, HTTPException, RuntimeError):
                self.failures += 1


def administer(server: Server, action: str, body: Json) -> Json:
    try:
        return server.post(f"/admin/models/{action}", body, ADMIN_KEY)
    except RuntimeError as refusal:
        sys.exit(str(refusal))


def measure_swaps(title: str, model: Path, other: Path, options: list[str]) -> bool:
    with running([TAKT, "serve", model, "--admin-key", ADMIN_KEY, *options]) as server:
        clients = [Client(server, number) for number in range(CLIENTS)]
        time.sleep(3)
        calm_gap_ms = max(gap for client in clients for gap in client.gaps_ms)
        replies, seconds = [], []
        for round_number in range(ROUNDS):
            start = time.perf_counter()
            if round_number % 2 == 0:
                replies.append(administer(server, "swap", {"path": str(other.resolve())}))
            else:
                replies.append(administer(server, "rollback", {}))
            seconds.append(time.perf_counter() - start)
            time.sleep(1)
        for client in clients:
            client.is_wanted = False
        for client in clients:
            client.join()

    failures = sum(client.failures for client in clients)
    switch_ms = max(reply["switch_ms"] for reply in replies)
    print_row(
        title,
        f"{failures} of {failures + sum(client.answers for client in clients)}",
        f"{switch_ms:.3f} ms",
        summary([reply["pause_ms"] for reply in replies], " ms"),
        summary(seconds, " s"),
        f"{max(gap for client in clients for gap in client.gaps_ms):.0f} ms ({calm_gap_ms:.0f})",
    )
    return failures == 0 and switch_ms < 10


def start_and_ask(command: list[str], question: str) -> tuple[float, Json]:
    """Milliseconds from the start of the process to a first token. It is then killed."""
    port = free_port()
    messages = [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": question}]
    start = time.perf_counter()
    words = [*command, "--port", str(port), "--quiet"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as child:
        server = Server(port, child.pid)
        try:
            while not server.is_ready():
                if child.poll() is not None:
                    sys.exit("the server failed")
                time.sleep(0.005)
            reply = server.post("/v1/chat/completions", {"messages": messages, "max_tokens": 1})
            elapsed_ms = 1000 * (time.perf_counter() - start)
            time.sleep(2)
        finally:
            child.kill()
    return elapsed_ms, reply["usage"]


def measure_restarts(title: str, model: Path, options: list[str]) -> float:
    command = [str(TAKT), "serve", str(model), "--memory", "1GiB", *options]
    runs = [start_and_ask(command, f"When does pump {n} trip?") for n in range(1 + ROUNDS // 2)][1:]
    times_ms = [elapsed_ms for elapsed_ms, _ in runs]
    usage = runs[-1][1]
    cached = f"{usage['prompt_tokens_details']['cached_tokens']} of {usage['prompt_tokens']}"
    print_row(title, summary(times_ms, " ms"), cached)
    return max(times_ms)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("other_model", type=Path)
    given = parser.parse_args()
    for model in given.model, given.other_model:
        subprocess.run([TAKT, "doctor", model], check=True, capture_output=True)

    print_header(
        "Swaps", "Failed", "Longest switch", "Pause", "Whole change", "Longest gap (before)"
    )
    is_good = measure_swaps("Both fit", given.model, given.other_model, [])
    is_good &= measure_swaps("In turn", given.model, given.other_model, ["--memory", "1GiB"])

    print()
    print_header("Restarts", "Start to first token", "Prompt tokens cached")
    measure_restarts("Cold", given.model, [])
    with tempfile.TemporaryDirectory() as folder:
        is_good &= measure_restarts("Warm", given.model, ["--prefix-cache", folder]) < 1000
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
