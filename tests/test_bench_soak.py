"""`takt bench soak` against mock servers that leak, tire, or do neither."""

import mock_figures as truth
import numpy as np
import pytest
from mock_figures import check
from mock_runs import Trial, perform, perform_together, rows_of

pytestmark = [pytest.mark.alone, pytest.mark.full_speed]

LEAK_MIB_PER_SECOND = 2
PACED = {"prefill_ms": 30, "step_ms": 10}


def soak(behaviour, options="", status=0, seconds=6):
    options = f"--duration {seconds}s --max-tokens 4 --warm-up 2 {options}"
    return Trial(options, PACED | behaviour, is_soak=True, status=status)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    no_leak = "--require drift.high<1000MiB/h"
    planned = {
        "steady": soak({}, no_leak),
        "leaking": soak({"leak_mib_per_second": LEAK_MIB_PER_SECOND}, no_leak, status=1),
        "tiring": soak({"slowdown": 0.1}),
        "outage": soak({"outage_ms": (2000, 4000)}),
    }
    return perform_together(tmp_path_factory.mktemp("trials"), planned)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Its control loop takes every core, and would slow the others' requests."""
    trial = soak({}, "--control 200ms --rounds 3", seconds=3)
    return perform(tmp_path_factory.mktemp("watched"), trial)


def test_a_leak_is_found_at_its_rate(trials):
    drift = trials["leaking"].figures["drift"]
    for name in ("low", "slope", "high"):
        check("drift", drift[name], 3600 * LEAK_MIB_PER_SECOND)
    assert drift["low"] < drift["slope"] < drift["high"]


def test_the_drifts_interval_is_that_of_a_line_through_twenty_batch_means(trials):
    trial = trials["leaking"]
    measured = "spans JOIN cases ON case_id = cases.id AND role = 'measured'"
    [(start_ms, end_ms)] = rows_of(trial.database, f"SELECT start_ms, end_ms FROM {measured}")
    stretch = f"min(cast(20 * (at_ms - {start_ms}) / {end_ms - start_ms} AS INTEGER), 19)"
    query = f"""SELECT avg(at_ms) / 3600e3, avg(resident_mib)
                FROM {measured} JOIN readings ON span = spans.id GROUP BY {stretch}"""
    hours, mib = np.transpose(rows_of(trial.database, query))
    _, covariance = np.polyfit(hours, mib, 1, cov=True)
    student_t_for_18_degrees = 2.101
    width = 2 * student_t_for_18_degrees * np.sqrt(covariance[0, 0])
    drift = trial.figures["drift"]
    # A stretch with no reading in it costs a degree.
    assert drift["high"] - drift["low"] == pytest.approx(width, rel=0.03)


def test_no_leak_is_found_where_there_is_none(trials):
    for name in ("low", "slope", "high"):
        check("drift", trials["steady"].figures["drift"][name], 0)
    assert trials["steady"].run["verdict"]["outcome"] != "fail"


def test_memory_is_the_servers(trials):
    """By the mock's log, since a leak goes on while takt starts and while it reports."""
    for name in ("steady", "leaking"):
        trial = trials[name]
        first_mib, *_, last_mib = (entry["resident_mib"] for entry in trial.log[2:])
        memory = trial.figures["memory"]
        check("memory", memory["start"], first_mib)
        check("memory", memory["end"], last_mib)
        check("memory", memory["max"], last_mib)
        check("memory", trial.run["figures"]["memory"]["peak"], last_mib)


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


def test_the_control_loops_time_is_no_part_of_the_soak(watched):
    log = watched.log[2:]
    check("rate", watched.case["seconds"], sum(truth.totals(log)) / 1000)
    check("rate", watched.figures["throughput"]["aggregate"], truth.end_to_end(log))
    rows = rows_of(watched.database, "SELECT ms FROM control_steps")
    truth.check_distribution(
        watched.run["figures"]["control"], [ms for (ms,) in rows], log, "exact"
    )


def test_the_neighbour_ticks_once_a_millisecond(trials, watched):
    check("rate", watched.figures["neighbour"]["count"], 1000 * watched.case["seconds"])
    assert watched.run["figures"]["idle"]["count"] > 0
    assert trials["steady"].figures.get("neighbour") is None
