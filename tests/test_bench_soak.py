"""`takt bench soak` against mock servers that leak, tire, or do neither."""

import mock_figures as truth
import numpy as np
import pytest
from mock_figures import check
from mock_runs import Trial, perform_together, rows_of

pytestmark = [pytest.mark.alone, pytest.mark.full_speed]

SECONDS = 6
LEAK_MIB_PER_SECOND = 2
PACED = {"prefill_ms": 30, "step_ms": 10}


def soak(behaviour, options="", status=0):
    options = f"--duration {SECONDS}s --max-tokens 4 --warm-up 2 {options}"
    return Trial(options, PACED | behaviour, is_soak=True, status=status)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    no_leak = "--require drift.high<1000MiB/h"
    planned = {
        "steady": soak({}, no_leak),
        "leaking": soak({"leak_mib_per_second": LEAK_MIB_PER_SECOND}, no_leak, status=1),
        "tiring": soak({"slowdown": 0.1}),
        "outage": soak({"outage_ms": (2000, 4000)}),
        "watched": soak({}, "--control 200ms --rounds 3"),
    }
    return perform_together(tmp_path_factory.mktemp("trials"), planned)


def test_a_leak_is_found_at_its_rate(trials):
    drift = trials["leaking"].figures["drift"]
    for name in ("low", "slope", "high"):
        check("drift", drift[name], 3600 * LEAK_MIB_PER_SECOND)
    assert drift["low"] < drift["slope"] < drift["high"]


def test_the_drifts_interval_is_that_of_a_line_through_twenty_batch_means(trials):
    trial = trials["leaking"]
    query = """SELECT at_ms / 3600e3, resident_mib FROM readings
               JOIN spans ON span = spans.id JOIN cases ON case_id = cases.id
               WHERE role = 'measured' ORDER BY at_ms"""
    batches = np.array_split(np.array(rows_of(trial.database, query)), 20)
    hours, mib = np.transpose([batch.mean(axis=0) for batch in batches])
    (_, _), covariance = np.polyfit(hours, mib, 1, cov=True)
    student_t_for_18_degrees = 2.101
    width = 2 * student_t_for_18_degrees * np.sqrt(covariance[0, 0])
    drift = trial.figures["drift"]
    # Where the batches are cut moves the width, though not by a factor of two.
    assert width / 2 < drift["high"] - drift["low"] < 2 * width


def test_no_leak_is_found_where_there_is_none(trials):
    for name in ("low", "slope", "high"):
        check("drift", trials["steady"].figures["drift"][name], 0)
    assert trials["steady"].run["verdict"]["outcome"] != "fail"


def test_memory_is_the_servers(trials):
    for name in ("steady", "leaking"):
        trial = trials[name]
        memory = trial.figures["memory"]
        check("memory", memory["start"], trial.first_mib)
        check("memory", memory["end"], trial.last_mib)
        check("memory", memory["max"], trial.last_mib)
        check("memory", trial.run["figures"]["memory"]["peak"], trial.last_mib)


@pytest.mark.parametrize("name", ["tiring", "steady"])
def test_slowdown_is_the_rise_from_start_to_end(trials, name):
    slowdown = trials[name].figures["slowdown"]
    check("slowdown", slowdown["change"], truth.slowdown(trials[name].log[2:]))
    assert slowdown["low"] <= slowdown["change"] <= slowdown["high"]
    assert (slowdown["low"] > 0.3) == (name == "tiring")


def column(trial, name):
    """Times and values in the timeline, where there is a value."""
    timeline = trial.run["timeline"]
    points = zip(timeline["seconds"], timeline[name], strict=True)
    return np.transpose([point for point in points if point[1] is not None])


def test_the_timeline_follows_the_leak(trials):
    seconds, mib = column(trials["leaking"], "memory")
    check("drift", 3600 * np.polyfit(seconds, mib, 1)[0], 3600 * LEAK_MIB_PER_SECOND)


def test_the_timeline_shows_an_outage_where_it_happened(trials):
    trial = trials["outage"]
    log = trial.log[2:]
    seconds, failures = column(trial, "failures")
    assert failures.sum() == len(log) - len(truth.successes(log))
    assert np.average(seconds, weights=failures) == pytest.approx(3, abs=0.6)

    seconds, throughput = column(trial, "throughput")
    assert max(throughput[abs(seconds - 3) < 0.5]) == 0
    check("rate", np.median(throughput[seconds > 4.5]), truth.end_to_end(truth.successes(log)))
    truth.check_distribution(trial.figures["recovery"], truth.recoveries(log), log)


@pytest.mark.parametrize(
    ("sensor", "least", "most"),
    [("power", 0, 2000), ("temperature", -40, 150), ("clock", 50, 9000)],
)
def test_a_sensor_is_plausible_or_not_available(trials, sensor, least, most):
    trial = trials["steady"]
    figure = trial.figures.get(sensor)
    readings = [value for value in trial.run["timeline"][sensor] if value is not None]
    if readings:
        assert least < figure["min"] <= figure["mean"] <= figure["max"] < most
    else:
        assert figure is None


def test_the_control_loops_time_is_no_part_of_the_soak(trials):
    trial = trials["watched"]
    log = trial.log[2:]
    check("rate", trial.case["seconds"], sum(truth.totals(log)) / 1000)
    check("rate", trial.figures["throughput"]["aggregate"], truth.end_to_end(log))
    rows = rows_of(trial.database, "SELECT ms FROM control_steps")
    truth.check_distribution(trial.run["figures"]["control"], [ms for (ms,) in rows], log, "exact")


def test_the_neighbour_ticks_once_a_millisecond(trials):
    trial = trials["watched"]
    check("rate", trial.figures["neighbour"]["count"], 1000 * trial.case["seconds"])
    assert trial.run["figures"]["idle"]["count"] > 0
    assert trials["steady"].figures.get("neighbour") is None
