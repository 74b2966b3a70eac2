#!/usr/bin/env python3
"""Times takt against llama.cpp and ik_llama.cpp, in alternating runs, and prints a table.

Speeds drift, so each ratio comes from runs that were next to each other in time. Every peer is
first tried with each set of flags below. For each figure, the fastest of those is the one to beat.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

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


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout + done.stderr


def takt_engine(program: Path, model: Path, setting: Setting, isa: str | None) -> Engine:
    command = [str(program), "bench", "speed", str(model), "--json", "--quiet", "--rounds", "1"]
    command += ["--rows", "1", "--decode-tokens", str(DECODE_TOKENS), "--kv", setting.kv]
    command += ["--threads", str(setting.threads), *(["--isa", isa] if isa else [])]
    command += [f"--prompt-tokens={prompt}" for prompt in setting.prompts]

    def run() -> Speeds:
        speeds = {}
        for measure in json.loads(output_of(command))["measures"]:
            prompt = measure["prompt_tokens"]
            is_prefill = measure["kind"] == "prefill"
            name = f"prefill {prompt}" if is_prefill else decode_name(prompt)
            speeds[name] = measure["tokens_per_second"]
            speeds[f"{name} share"] = measure["multiply_share" if is_prefill else "read_share"]
        return speeds

    return Engine("takt", run)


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
        return Engine(
            f"{peer} {flags}", lambda: parse_peer_table(output_of(command + flags.split()))
        )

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
    for index in range(rounds):
        for engine in engines if index % 2 == 0 else reversed(engines):
            results[engine].append(run_logged(engine))
    return results


def table_row(name: str, ours: list[Speeds], theirs: dict[Engine, list[Speeds]]) -> str:
    def median(runs: list[Speeds], key: str = name) -> float:
        return statistics.median(run[key] for run in runs)

    peer = max(theirs, key=lambda engine: median(theirs[engine]))
    ratios = [a[name] / b[name] for a, b in zip(ours, theirs[peer], strict=True)]
    cells = [
        name,
        f"{median(ours):.1f}",
        f"{median(theirs[peer]):.1f}",
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{median(ours, f'{name} share'):.0%}",
        peer.name,
    ]
    return f"| {' | '.join(cells)} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--takt", type=Path, default=Path(__file__).parent.parent / "build/takt")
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
    print("| Figure | takt | Peer | Ratio (range) | Share of limit | Fastest peer |")
    print("|---|---|---|---|---|---|")
    for name in sorted(next(iter(theirs.values()))[0], key=lambda name: (name[0], len(name))):
        print(table_row(name, ours, theirs))


if __name__ == "__main__":
    main()
