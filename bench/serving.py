#!/usr/bin/env python3
"""Measures over HTTP how well `takt serve` keeps time, and prints a table.

Speeds drift, so each ratio is between two timings that were taken one after the other.
"""

import argparse
import random
import statistics
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from programs import TAKT
from servers import Json, Server, Stream, running
from tables import print_header, print_row, summary

STREAMS = 8
DEPTH = 128
TIMED_TOKENS = 32

Figures = dict[str, float]

chance = random.Random(1)


def fresh_tokens(count: int) -> list[int]:
    return [chance.randrange(100, 10000) for _ in range(count)]


def completion(prompt: list[int], max_tokens: int) -> Json:
    """The answer is one word over and over, undrafted, so each step is a piece of the stream."""
    return {
        "prompt": prompt,
        "max_tokens": max_tokens,
        "temperature": 0,
        "ignore_eos": True,
        "draft": "off",
        "logit_bias": {"1000": 100},
    }


def first_token_ms(server: Server, prompt: list[int]) -> float:
    start = time.perf_counter()
    server.post("/v1/completions", completion(prompt, 1))
    return 1e3 * (time.perf_counter() - start)


def gaps_ms(times: list[float]) -> list[float]:
    return [1e3 * (later - earlier) for earlier, later in pairwise(times)]


def long_prompt_beside_stream(server: Server) -> Figures:
    alone_ms = first_token_ms(server, fresh_tokens(1500))
    stream = Stream(server, completion(fresh_tokens(DEPTH), 1500))
    stream.wait_for(TIMED_TOKENS + 1)
    arrival = len(stream.times) - 1
    beside_ms = first_token_ms(server, fresh_tokens(1500))
    stream.stop()

    before = statistics.median(gaps_ms(stream.times[: arrival + 1]))
    meanwhile = gaps_ms(stream.times[arrival:])
    return {
        "A stream's median gap alone, ms": before,
        "Its longest gap while 1,500 tokens arrive, ms": max(meanwhile),
        "That gap / its median alone": max(meanwhile) / before,
        "That gap / its median meanwhile": max(meanwhile) / statistics.median(meanwhile),
        "The 1,500 tokens alone, ms": alone_ms,
        "Their time beside the stream / alone": beside_ms / alone_ms,
    }


def decoding_rate(server: Server, count: int) -> float:
    """Each prompt is cached beforehand, so that its last token takes a step like any other.

    The replies are not streamed, since this program's threads would take the server's cores.
    """
    prompts = [fresh_tokens(DEPTH) for _ in range(count)]
    for prompt in prompts:
        first_token_ms(server, prompt)
    start = time.perf_counter()
    reply = server.post("/v1/completions", {**completion([], TIMED_TOKENS), "prompt": prompts})
    return float(reply["usage"]["completion_tokens"]) / (time.perf_counter() - start)


def many_streams(server: Server) -> Figures:
    one = decoding_rate(server, 1)
    all_together = decoding_rate(server, STREAMS)
    return {
        f"One stream at depth {DEPTH}, tokens/s": one,
        f"{STREAMS} streams / one": all_together / one,
    }


def cached_prefix(server: Server) -> Figures:
    prefix = fresh_tokens(1000)
    cold_ms = first_token_ms(server, prefix + fresh_tokens(16))
    warm_ms = first_token_ms(server, prefix + fresh_tokens(16))
    return {
        "First token after 1,000 cached and 16 new, ms": warm_ms,
        "The same uncached / cached": cold_ms / warm_ms,
    }


def urgent_under_load(server: Server) -> Figures:
    load = [Stream(server, completion(fresh_tokens(32), 400)) for _ in range(2 * STREAMS)]
    while sum(len(stream.times) > 0 for stream in load) < STREAMS:
        time.sleep(0.02)
    reply = server.post("/v1/completions", {**completion(fresh_tokens(16), 1), "priority": 1})
    for stream in load:
        stream.is_wanted = False
    for stream in load:
        stream.join()
    return {
        "An urgent request's wait under full load, steps": reply["takt"]["queue_steps"],
        "The same, ms": reply["takt"]["queue_ms"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--takt", type=Path, default=TAKT)
    parser.epilog = "Other options go to takt serve."
    arguments, options = parser.parse_known_args()

    samples = defaultdict(list)
    command = [arguments.takt, "serve", arguments.model, "--memory", "1GiB", "--reply-cache", "0"]
    with running([*command, "--streams", str(STREAMS), *options]) as server:
        for _ in range(arguments.rounds):
            for trial in long_prompt_beside_stream, many_streams, cached_prefix, urgent_under_load:
                for name, value in trial(server).items():
                    samples[name].append(value)

    print_header("Measure", "Median (range)")
    for name, values in samples.items():
        print_row(name, summary(values))


if __name__ == "__main__":
    main()
