"""What each figure should be, by the mock's own log, and how close `takt bench` must come."""

import itertools
import math

import numpy as np
import pytest

# A figure may be off by (this much, or this share of it), whichever is more. The mock notes when
# it sends and takt when it receives, so the system's delay in waking either lies between them.
TOLERANCES = {
    "exact": (1e-6, 1e-5),  # Counts, shares, and what the server itself reported.
    "median": (2, 0.02),  # ms
    "tail": (15, 0.02),  # ms: P95, P99 and the maximum, which one late waking can move.
    "rate": (0, 0.05),  # Throughput, steps, requests a second, elapsed time.
    "load": (100, 0),  # ms: takt polls, and the system dates a process to 10 ms.
    "memory": (1, 0),  # MiB
    "drift": (100, 0.03),  # MiB/h, which in a soak of six seconds is 170 KiB.
    "slowdown": (0.05, 0.05),  # A share, as is a change that `bench compare` finds.
}
PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}
FAILED = math.inf


def check(family, measured, expected, slack=0):
    amount, share = TOLERANCES[family]
    tolerance = max(amount, share * abs(expected)) + slack
    assert measured == pytest.approx(expected, abs=tolerance), family


def nearest_rank(samples, percent):
    return float(np.percentile(samples, percent, method="inverted_cdf"))


def check_distribution(figure, samples, log, family=None):
    """Where the machine kept the mock waiting, it may have kept takt waiting as long."""
    assert figure["count"] == len(samples)
    assert figure["failed"] == samples.count(FAILED)
    hiccup_ms = max(entry["late_ms"] for entry in log)
    for name, percent in PERCENTILES.items():
        expected = nearest_rank(samples, percent)
        if expected == FAILED:
            assert figure[name] == "failed"
        elif family:
            check(family, figure[name], expected)
        else:
            check("median" if name == "p50" else "tail", figure[name], expected, hiccup_ms)


# ---- Samples, in ms ----


def ttfts(log):
    return [first_step_ms(entry) - entry["arrived_ms"] for entry in log]


def first_step_ms(entry):
    return entry["steps"][0][0] if entry["steps"] else FAILED


def totals(log):
    return [FAILED if entry["fault"] else duration_ms(entry) for entry in log]


def duration_ms(entry):
    return entry["ended_ms"] - entry["arrived_ms"]


def later_steps(entry):
    """The wait for each step but the first, and its tokens."""
    pairs = itertools.pairwise(entry["steps"])
    return [(at_ms - before_ms, tokens) for (before_ms, _), (at_ms, tokens) in pairs]


def gaps(log):
    return [gap for entry in log for gap, _ in later_steps(entry)]


def token_times(log):
    times = []
    for entry in log:
        for gap, tokens in later_steps(entry):
            times += [gap / tokens] * tokens
    return times


def jitters(log):
    differences = []
    for entry in log:
        times = [gap / tokens for gap, tokens in later_steps(entry)]
        differences += [abs(later - earlier) for earlier, later in itertools.pairwise(times)]
    return differences


def recoveries(log):
    """For one stream."""
    samples = []
    for has_failed, entries in itertools.groupby(log, lambda entry: bool(entry["fault"])):
        first = next(entries)
        if has_failed:
            failed_ms = first["steps"][-1][0] if first["steps"] else first["arrived_ms"]
            samples.append(FAILED)
        elif samples:
            samples[-1] = first_step_ms(first) - failed_ms
    return samples


# ---- Rates ----


def successes(log):
    return [entry for entry in log if not entry["fault"]]


def output_tokens(log):
    return sum(tokens for entry in successes(log) for _, tokens in entry["steps"])


def elapsed_seconds(log):
    return (max(entry["ended_ms"] for entry in log) - log[0]["arrived_ms"]) / 1000


def tokens_per_second(log, start_ms, end_ms):
    steps = [step for entry in successes(log) for step in entry["steps"]]
    count = sum(tokens for at_ms, tokens in steps if start_ms <= at_ms < end_ms)
    return 1000 * count / (end_ms - start_ms)


def aggregate(log):
    return output_tokens(log) / elapsed_seconds(log)


def end_to_end(log):
    return 1000 * output_tokens(log) / sum(map(duration_ms, log))


def single_stream(log):
    return 1000 / np.mean(token_times(successes(log)))


def window_peak(log, window_ms):
    starts = [at_ms for entry in log for at_ms, _ in entry["steps"]]
    return max(tokens_per_second(log, start_ms, start_ms + window_ms) for start_ms in starts)


def sustained(log):
    """A closed loop is at its full load until a request ends that no other follows."""
    ends = [entry["ended_ms"] for entry in log]
    full_until_ms = min(end_ms for end_ms in ends if end_ms > log[-1]["arrived_ms"])
    return tokens_per_second(log, (log[0]["arrived_ms"] + full_until_ms) / 2, full_until_ms)


def most_at_once(log):
    def open_at(at_ms):
        return sum(entry["arrived_ms"] <= at_ms < entry["ended_ms"] for entry in log)

    return max(open_at(entry["arrived_ms"]) for entry in log)


def slowdown(log):
    """The rise, from start to end, of the line through each request's time."""
    times = [entry["arrived_ms"] - log[0]["arrived_ms"] for entry in log]
    slope, first = np.polyfit(times, [duration_ms(entry) for entry in log], 1)
    return slope * 1000 * elapsed_seconds(log) / first
