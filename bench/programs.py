"""Where takt is, and running it and its peers."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
TAKT = ROOT / "build/takt"

Engine = TypeVar("Engine")


def run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """A failure ends the benchmark."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done


def alternating(engines: Sequence[Engine], rounds: int) -> Iterator[Engine]:
    """Every other round goes backwards, so that a drift in speed favours none."""
    for index in range(rounds):
        yield from engines if index % 2 == 0 else reversed(engines)
