#!/usr/bin/env python3
"""Times takt against llama.cpp and ik_llama.cpp, in alternating runs, and prints a table.

Speeds drift, so each ratio comes from runs that were next to each other in time. Every peer is
first tried with each set of flags below. For each figure, the fastest of those is the one to beat.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import TAKT, alternating, run
from tables import print_header, print_row, ratio_summary

DECODE_TOKENS = 32

PEER_FLAGS = {
    "llama.cpp": ["-lm none -fa on", "-lm none -fa off"],
    "ik_llama.cpp": ["-rtr -fa on", "-rtr -fa off", "-fa on"],
}

# Tokens a second, by the name of the figure.
Speeds = dict[str, float]


@dataclass(frozen=True)
class Setting:
    threads: int
    kv: str
    prompts: list[int]


@dataclass(frozen=True)
class Engine:
    name: str
    run: Callable[[], Speeds]


def decode_name(prompt: int) -> str:
    return "decode, empty" if prompt == 1 else f"decode at {prompt}"


def takt_engine(program: Path, model: Path, setting: Setting, isa: str | None) -> Engine:
    command = [str(program), "bench", "speed", str(model), "--json", "--quiet", "--rounds", "1"]
    command += ["--rows", "1", "--decode-tokens", str(DECODE_TOKENS), "--kv", setting.kv]
    command += ["--threads", str(setting.threads), *(["--isa", isa] if isa else [])]
    command += [f"--prompt-tokens={prompt}" for prompt in setting.prompts]

    def measure_once() -> Speeds:
        speeds = {}
        for measure in json.loads(run(command).stdout)["measures"]:
            prompt = measure["prompt_tokens"]
            is_prefill = measure["kind"] == "prefill"
            name = f"prefill {prompt}" if is_prefill else decode_name(prompt)
            speeds[name] = measure["tokens_per_second"]
            speeds[f"{name} share"] = measure["multiply_share" if is_prefill else "read_share"]
        return speeds

    return Engine("takt", measure_once)


def parse_peer_table(output: str) -> Speeds:
    """Reads what llama-batched-bench prints, which is the same in both peers."""
    lines = [line.strip("| \n") for line in output.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines)
    speeds = {}
    for row in rows:
        cells = dict(zip(header, row, strict=True))
        prompt = int(cells["PP"])
        if prompt > 1:
            speeds[f"prefill {prompt}"] = float(cells["S_PP t/s"])
        speeds[decode_name(prompt)] = float(cells["S_TG t/s"])
    return speeds


def peer_engines(
    peer: str, program: Path, flag_sets: list[str], model: Path, setting: Setting
) -> list[Engine]:
    kv = {"f16": "f16", "q8": "q8_0"}[setting.kv]
    command = [str(program), "-m", str(model), "-ctk", kv, "-ctv", kv]
    command += ["-t", str(setting.threads), "-tb", str(setting.threads)]
    command += ["-c", str(max(setting.prompts) + 256), "-ntg", str(DECODE_TOKENS), "-npl", "1"]
    command += ["-npp", ",".join(map(str, [1, *setting.prompts]))]

    def with_flags(flags: str) -> Engine:
        def measure_once() -> Speeds:
            done = run(command + flags.split())
            return parse_peer_table(done.stdout + done.stderr)

        return Engine(f"{peer} {flags}", measure_once)

    # The peers cannot quantise values without flash attention.
    return [with_flags(flags) for flags in flag_sets if kv == "f16" or "-fa on" in flags]


def run_logged(engine: Engine) -> Speeds:
    speeds = engine.run()
    figures = ", ".join(f"{name} {speed:.4g}" for name, speed in speeds.items())
    print(f"{engine.name}: {figures}", file=sys.stderr)
    return speeds


def contenders(peers: list[Engine]) -> list[Engine]:
    """Those that are the fastest in some figure, by one run each."""
    trials = {peer: run_logged(peer) for peer in peers}
    winners = {max(peers, key=lambda peer: trials[peer][name]) for name in trials[peers[0]]}
    return [peer for peer in peers if peer in winners]


def run_rounds(engines: list[Engine], rounds: int) -> dict[Engine, list[Speeds]]:
    results: dict[Engine, list[Speeds]] = {engine: [] for engine in engines}
    for engine in alternating(engines, rounds):
        results[engine].append(run_logged(engine))
    return results


def print_figure(name: str, ours: list[Speeds], theirs: dict[Engine, list[Speeds]]) -> None:
    def median(runs: list[Speeds], key: str = name) -> float:
        return statistics.median(speeds[key] for speeds in runs)

    peer = max(theirs, key=lambda engine: median(theirs[engine]))
    print_row(
        name,
        f"{median(ours):.1f}",
        f"{median(theirs[peer]):.1f}",
        ratio_summary([each[name] for each in ours], [each[name] for each in theirs[peer]]),
        f"{median(ours, f'{name} share'):.0%}",
        peer.name,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--takt", type=Path, default=TAKT)
    parser.add_argument("--llama-cpp", type=Path, help="the path of its llama-batched-bench")
    parser.add_argument("--ik", type=Path, help="the path of its llama-batched-bench")
    parser.add_argument("--peer-model", type=Path, help="if peers need the weights in another type")
    parser.add_argument("--flags", action="append", help="skip the trial, as --flags='-fa on'")
    parser.add_argument("--pairs", type=int, default=7)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--kv", choices=["f16", "q8"], default="f16")
    parser.add_argument("--isa", help="for takt; a peer's is fixed when it is built")
    parser.add_argument("--prompts", type=int, nargs="+", default=[256, 2048])
    arguments = parser.parse_args()
    if not arguments.llama_cpp and not arguments.ik:
        parser.error("give --llama-cpp, --ik or both")
    if arguments.pairs < 1:
        parser.error("--pairs must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    setting = Setting(arguments.threads, arguments.kv, arguments.prompts)
    peer_model = arguments.peer_model or arguments.model
    peers = []
    for name, program in (("llama.cpp", arguments.llama_cpp), ("ik_llama.cpp", arguments.ik)):
        if not program:
            continue
        known = PEER_FLAGS[name]
        chosen = [flags for flags in known if flags in (arguments.flags or known)]
        engines = peer_engines(name, program, chosen, peer_model, setting)
        if not engines:
            sys.exit(f"none of the flags suit {name}, which has these: {known}")
        peers += engines
    if not arguments.flags:
        peers = contenders(peers)

    takt = takt_engine(arguments.takt, arguments.model, setting, arguments.isa)
    theirs = run_rounds([takt, *peers], arguments.pairs)
    ours = theirs.pop(takt)
    print_header("Figure", "takt", "Peer", "Ratio (range)", "Share of limit", "Fastest peer")
    for name in sorted(next(iter(theirs.values()))[0], key=lambda name: (name[0], len(name))):
        print_figure(name, ours, theirs)


if __name__ == "__main__":
    main()
