#!/usr/bin/env python3
"""Times `takt transcribe` against whisper.cpp, in alternating runs, and prints a table.

Speeds drift, so each ratio comes from runs that were next to each other in time. Both programs are
told the language, which whisper.cpp would otherwise detect in an extra pass of its encoder. Each
runs once before the timing, so that its files are cached, and what each heard is printed.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import TAKT, alternating, run
from tables import print_header, print_row, ratio_summary

SEARCHES = {"greedy": ["--beam-size", "1", "--best-of", "1"], "default beam search": []}


@dataclass(frozen=True)
class Run:
    text: str
    process_ms: float
    work_ms: float  # By the program's own clock, without the model's load.


Engine = Callable[[], Run]


def timed(command: list[str]) -> tuple[subprocess.CompletedProcess[str], float]:
    start = time.perf_counter()
    done = run(command)
    return done, 1000 * (time.perf_counter() - start)


def takt_engine(arguments: argparse.Namespace) -> Engine:
    command = [str(arguments.takt), "transcribe", arguments.model, str(arguments.recording)]
    command += ["--json", "--quiet", "--language", arguments.language]
    command += ["--threads", str(arguments.threads), "--weights", arguments.weights]
    command += ["--isa", arguments.isa] if arguments.isa else []

    def measure_once() -> Run:
        done, elapsed_ms = timed(command)
        result = json.loads(done.stdout)
        return Run(result["text"], elapsed_ms, result["timings"]["transcribe_ms"])

    return measure_once


def peer_ms(log: str, name: str) -> float:
    found = re.search(rf"{name} time = *([\d.]+) ms", log)
    if not found:
        sys.exit(f"whisper.cpp printed no {name} time:\n{log[-2000:]}")
    return float(found[1])


def peer_engine(arguments: argparse.Namespace, model: Path, flags: list[str]) -> Engine:
    command = [str(arguments.whisper_cpp), "-m", str(model), "-f", str(arguments.recording)]
    command += ["-l", arguments.language, "-t", str(arguments.threads)]
    command += [*flags, *arguments.flags.split()]

    def measure_once() -> Run:
        done, elapsed_ms = timed(command)
        text = " ".join(re.sub(r"\[[\d:.]+ --> [\d:.]+\]", "", done.stdout).split())
        return Run(text, elapsed_ms, peer_ms(done.stderr, "total") - peer_ms(done.stderr, "load"))

    return measure_once


def run_rounds(engines: dict[str, Engine], rounds: int) -> dict[str, list[Run]]:
    for name, engine in engines.items():
        print(f"{name} heard: {engine().text}", file=sys.stderr)
    runs: dict[str, list[Run]] = {name: [] for name in engines}
    for name in alternating(list(engines), rounds):
        taken = engines[name]()
        print(f"{name}: {taken.process_ms:.0f} ms, {taken.work_ms:.0f} of work", file=sys.stderr)
        runs[name].append(taken)
    return runs


def print_figure(peer: str, figure: str, ours: list[float], theirs: list[float]) -> None:
    medians = (f"{statistics.median(times):.0f}" for times in (ours, theirs))
    print_row(peer, figure, *medians, ratio_summary(theirs, ours))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a Whisper folder or hub name")
    parser.add_argument("recording", type=Path)
    parser.add_argument("--takt", type=Path, default=TAKT)
    parser.add_argument("--whisper-cpp", type=Path, required=True, help="the path of whisper-cli")
    parser.add_argument(
        "--peer-model",
        type=Path,
        action="append",
        required=True,
        help="the same model in whisper.cpp's format; repeat it for several weight types",
    )
    parser.add_argument("--flags", default="", help="more for whisper.cpp, as --flags='-fa'")
    parser.add_argument("--language", default="en")
    parser.add_argument("--pairs", type=int, default=7)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--weights", default="q8_0", help="for takt")
    parser.add_argument("--isa", help="for takt; the peer's is fixed when it is built")
    arguments = parser.parse_args()
    if arguments.pairs < 1:
        parser.error("--pairs must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    peers = {
        f"{model.name}, {search}": peer_engine(arguments, model, flags)
        for model in arguments.peer_model
        for search, flags in SEARCHES.items()
    }
    runs = run_rounds({"takt": takt_engine(arguments), **peers}, arguments.pairs)
    ours = runs.pop("takt")
    print_header("whisper.cpp", "Figure", "takt, ms", "Peer, ms", "Times as fast (range)")
    for peer, theirs in runs.items():
        for figure, field in (("Whole process", "process_ms"), ("Without the load", "work_ms")):
            our_ms = [getattr(each, field) for each in ours]
            their_ms = [getattr(each, field) for each in theirs]
            print_figure(peer, figure, our_ms, their_ms)


if __name__ == "__main__":
    main()
