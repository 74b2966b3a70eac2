"""Where things are, and how the tests run the program."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TAKT_BUILD", ROOT / "build")).resolve()
TAKT = BUILD / "takt"
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"

needs_ports = pytest.mark.skipif("TAKT_PORTS" not in os.environ, reason="make test-ports runs it")


def shared_file(name):
    """A file of the outside test data, which is not part of the repository."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


def run(program, *arguments, stdin=b"", env=None, status=0):
    """Runs a program, checks its exit status, and returns its output as text."""
    done = subprocess.run(
        [str(program), *map(str, arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=600,
    )
    done.stdout = done.stdout.decode()
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    return done


def memory_cap(mib):
    """What goes before a command to cap its memory. A sanitizer maps terabytes, so it gets none."""
    is_sanitized = "TAKT_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
    return ["prlimit", f"--data={'unlimited' if is_sanitized else mib << 20}"]


def measure_peak(program, *arguments, **options):
    """As `run`, and the most bytes that the program ever had resident."""
    done = run(BUILD / "tests/peak_memory", program, *arguments, **options)
    *notes, peak = done.stderr.splitlines(keepends=True)
    done.stderr = "".join(notes)
    return done, int(peak)


def takt(*arguments, **options):
    return run(TAKT, *arguments, **options)


def takt_json(*arguments, **options):
    return json.loads(takt(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=1, **options):
    """The one line with which takt refuses a command."""
    done = takt(*arguments, status=status, **options)
    assert done.stdout == ""
    lines = done.stderr.splitlines()
    assert len(lines) == 1, done.stderr
    return lines[0]


def isas_here():
    """The vector kernels that this CPU runs, by the system's word, under each one's reference."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    fused = {
        "avx2": {"avx2", "fma", "f16c"},
        "avxvnni": {"avx2", "avx_vnni"},
        "avx512": {"avx512f", "avx512bw", "avx512vl", "avx512_vnni"},
    }
    return {
        "reference": [isa for isa, needed in fused.items() if needed <= flags],
        "reference-nofma": ["sse4"] if "sse4_2" in flags else [],
    }
