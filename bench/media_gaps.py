#!/usr/bin/env python3
"""Times one stream's tokens while the same server transcribes a recording or encodes a picture.

The chat model is served beside the speech model, and the picture model with two streams.
"""

import argparse
import base64
import itertools
import math
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from programs import TAKT
from servers import Server, Stream, running
from tables import print_header, print_row

WARM_TOKENS = 8


def transcribe(server: Server, file: bytes) -> None:
    boundary = "takt-media-gaps-7c1e"
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    body = head.encode() + file + f"\r\n--{boundary}--\r\n".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    with server.send("/v1/audio/transcriptions", body, headers) as response:
        response.read()


def show(server: Server, file: bytes, detail: str) -> None:
    url = "data:image/jpeg;base64," + base64.b64encode(file).decode()
    content = [{"type": "image_url", "image_url": {"url": url, "detail": detail}}]
    messages = [{"role": "user", "content": content}]
    body = {"messages": messages, "max_tokens": 1, "cache_prompt": False}
    server.post("/v1/chat/completions", body)


def gaps_during(server: Server, work: Callable[[], None]) -> tuple[list[float], float]:
    """A new stream's gaps in ms, from the one in which the work starts to that in which it ends,
    and the seconds that the work took. With logprobs each token is a piece, even with no text."""
    body = {"prompt": "The pump", "max_tokens": 100_000, "ignore_eos": True, "logprobs": 0}
    stream = Stream(server, body | {"temperature": 0, "draft": "off", "cache_prompt": False})
    stream.wait_for(WARM_TOKENS)
    first, start = len(stream.times) - 1, time.perf_counter()
    work()
    seconds, last = time.perf_counter() - start, len(stream.times)
    stream.wait_for(last + 1)
    stream.stop()
    pairs = itertools.pairwise(stream.times[first : last + 1])
    return [1000 * (after - before) for before, after in pairs], seconds


def report(server: Server, label: str, work: Callable[[], None], rounds: int) -> None:
    late_before = server.metric("takt_late_steps_total")
    results = [gaps_during(server, work) for _ in range(rounds)]
    late_steps = server.metric("takt_late_steps_total") - late_before
    gaps = sorted(gap for each, _ in results for gap in each)
    p99 = gaps[math.ceil(0.99 * len(gaps)) - 1]
    seconds = statistics.median(seconds for _, seconds in results)
    gap_cells = (f"{ms:.1f}" for ms in (statistics.median(gaps), p99, gaps[-1]))
    peak_mib = server.peak_bytes() / 2**20
    print_row(label, len(gaps), *gap_cells, int(late_steps), f"{seconds:.2f}", f"{peak_mib:.0f}")


def serve(model: str, options: Sequence[str], arguments: argparse.Namespace) -> list[str | Path]:
    shared = ["--step-ms", str(arguments.step_ms), "--memory", arguments.memory]
    shared += ["--threads", str(arguments.threads)]
    return [TAKT, "serve", model, *options, *shared]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chat_model")
    parser.add_argument("recording", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--speech-model", default="openai/whisper-tiny")
    parser.add_argument("--picture-model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--detail", choices=["low", "high"], default="low")
    parser.add_argument("--step-ms", type=int, default=100)
    parser.add_argument("--memory", default="1GiB")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    recording, picture = arguments.recording.read_bytes(), arguments.picture.read_bytes()
    rounds = arguments.rounds

    print_header(
        "The stream", "Gaps", "Median ms", "P99", "Longest", "Late steps", "Seconds", "Peak MiB"
    )
    command = serve(arguments.chat_model, ["--speech", arguments.speech_model], arguments)
    with running(command) as server:
        report(server, "Chat model, alone", lambda: time.sleep(2), rounds)
        report(server, "Beside a recording", lambda: transcribe(server, recording), rounds)
    with running(serve(arguments.picture_model, ["--streams", "2"], arguments)) as server:
        report(server, "Picture model, alone", lambda: time.sleep(2), rounds)
        report(server, "Beside a picture", lambda: show(server, picture, arguments.detail), rounds)


if __name__ == "__main__":
    main()
