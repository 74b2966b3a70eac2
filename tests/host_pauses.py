"""A shared host may stop a core for a tenth of a second. Times taken across that prove nothing."""

import os
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

TICK_SECONDS = 0.01
PAUSE_SECONDS = 0.05  # Far more than a busy core keeps a sleeper waiting.
MOST_ATTEMPTS = 5


def longest_tick_on(cpu, is_over):
    os.sched_setaffinity(0, [cpu])  # Only this thread's.
    longest, before = 0, time.monotonic()
    is_last = False
    while not is_last:
        is_last = is_over.wait(TICK_SECONDS)
        now = time.monotonic()
        longest, before = max(longest, now - before), now
    return longest


class Attempt:
    def __init__(self, parent):
        self.folder = Path(tempfile.mkdtemp(dir=parent))

    @contextmanager
    def watched(self):
        """For only what is timed: pauses come most while every core is busy, as mocks start."""
        cpus = os.sched_getaffinity(0)
        is_over = threading.Event()
        with ThreadPoolExecutor(len(cpus)) as watchers:
            ticks = [watchers.submit(longest_tick_on, cpu, is_over) for cpu in cpus]
            try:
                yield
            finally:
                is_over.set()
        self.longest_tick = max(tick.result() for tick in ticks)


def attempts(folder):
    """One more for as long as a core stood still in the last. Results have no say in that, so a
    wrong one gets no second chance."""
    for _ in range(MOST_ATTEMPTS):
        attempt = Attempt(folder)
        yield attempt
        if attempt.longest_tick < PAUSE_SECONDS:
            return
        warnings.warn(f"a core stood still for {1000 * attempt.longest_tick:.0f} ms", stacklevel=2)
