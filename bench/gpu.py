#!/usr/bin/env python3
"""Measures a GPU on a 4-bit model with random weights. `make bench-gpu` runs it.

It gives decoding as a share of the bandwidth that the same GPU has just shown, and the time of a
step that checks 8 streams' drafts of 16 rows against that of one row.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from random_model import SHAPES, write_model

DEPTH = 256
WANTED_SHARE = 0.7


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout


def measure_decoding(model: Path, options: argparse.Namespace) -> Any:
    sizes = ("--prompt-tokens", options.depth, "--decode-tokens", options.tokens, "--rows", 1)
    device = ("--device", options.device, "--gpu-memory", options.gpu_bytes)
    command = (options.build / "takt", "bench", "speed", model, "--rounds", options.rounds)
    return json.loads(output_of(*command, *sizes, *device, "--json"))


def measure_steps(model: Path, options: argparse.Namespace) -> list[float]:
    tool = options.build / "tests" / "time_step"
    setting = (options.device, options.gpu_bytes, options.depth, options.rounds)
    lines = output_of(tool, model, *setting, "1x1", "8x16").splitlines()
    return [statistics.median(map(float, line.split())) for line in lines]


def report(model: Path, options: argparse.Namespace) -> None:
    speed = measure_decoding(model, options)
    prefill, decode = speed["measures"][:2]
    one_ms, many_ms = measure_steps(model, options)
    bandwidth = decode["read_bytes_per_second"] / 1e9
    rows = {
        "GPU": speed["gpu"],
        "Model": f"{options.shape}, Q4_0, random weights",
        f"Prefill of {options.depth} tokens": f"{prefill['tokens_per_second']:.4g} tokens/s",
        "Decoding after it": f"{decode['tokens_per_second']:.4g} tokens/s",
        "Share of the bandwidth": f"{decode['read_share']:.0%} of {bandwidth:.4g} GB/s; "
        f"the aim is {WANTED_SHARE:.0%}",
        "A step of one row": f"{one_ms:.1f} ms",
        "A step of 8 x 16 rows": f"{many_ms:.1f} ms, or {many_ms / one_ms:.1f} times that",
    }
    for name, value in rows.items():
        print(f"{name:<26}{value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--gpu-bytes", type=int, default=24 * 10**9)
    parser.add_argument("--shape", choices=SHAPES, default="qwen3.5-27b")
    parser.add_argument("--depth", type=int, default=DEPTH, help="tokens before each timing")
    parser.add_argument("--tokens", type=int, default=32, help="in each timing of decoding")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    options = parser.parse_args()

    # Before minutes go into a model that nothing could run.
    output_of(options.build / "takt", "doctor", "--device", options.device)
    # The model and its packed cache take 30 GB, which is too much for a /tmp that is in memory.
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        os.environ["TAKT_CACHE"] = folder
        model = Path(folder) / "model.gguf"
        write_model(SHAPES[options.shape], str(model), four_bits=True)
        report(model, options)


if __name__ == "__main__":
    main()
