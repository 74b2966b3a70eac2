"""A shared host may stop a core for a tenth of a second. Times taken across that prove nothing."""

import os
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TICK_SECONDS = 0.01
PAUSE_SECONDS = 0.05  # Far more than a busy core keeps a sleeper waiting.
ATTEMPTS = 5


def longest_wait_on(cpu, is_over):
    os.sched_setaffinity(0, [cpu])  # Only this thread's.
    longest, before = 0, time.monotonic()
    is_last = False
    while not is_last:
        is_last = is_over.wait(TICK_SECONDS)
        now = time.monotonic()
        longest, before = max(longest, now - before), now
    return longest


def undisturbed(action, folder):
    """Returns what `action` does with a new subfolder, and repeats it if a core stood still.

    The result has no say in that, so a wrong one gets no second chance."""
    cpus = os.sched_getaffinity(0)
    for _ in range(ATTEMPTS):
        is_over = threading.Event()
        with ThreadPoolExecutor(len(cpus)) as watchers:
            waits = [watchers.submit(longest_wait_on, cpu, is_over) for cpu in cpus]
            try:
                result = action(Path(tempfile.mkdtemp(dir=folder)))
            finally:
                is_over.set()
        longest = max(wait.result() for wait in waits)
        if longest < PAUSE_SECONDS:
            break
        warnings.warn(f"a core stood still for {1000 * longest:.0f} ms", stacklevel=2)
    return result
