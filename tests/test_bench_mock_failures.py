"""The times and rates of `takt bench` when requests fail, or the run is killed."""

import mock_figures as truth
import pytest
from host_pauses import attempts
from mock_figures import check, check_distribution
from mock_runs import Mock, Trial, perform_together, rows_of
from serving import wait_until
from support import takt_json

pytestmark = [pytest.mark.alone, pytest.mark.full_speed]


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    paced = {"prefill_ms": 40, "step_ms": 20}
    some_fail = [(3, 500), (9, 500), (10, 500), (14, "broken")]
    planned = {
        "errors": Trial("--requests 20 --max-tokens 4", paced | {"faults": some_fail}),
        "outage": Trial("--duration 2500ms --max-tokens 4", paced | {"outage_ms": (500, 1500)}),
        "dead": Trial("--duration 1500ms --max-tokens 4", paced | {"outage_ms": (500, 60_000)}),
        "hang": Trial(
            "--requests 6 --max-tokens 4 --timeout 1s", paced | {"faults": [(2, "hang")]}
        ),
    }
    return perform_together(tmp_path_factory.mktemp("trials"), planned)


@pytest.mark.parametrize("name", ["errors", "outage", "dead", "hang"])
def test_failures_rank_last_and_their_time_counts(trials, name):
    figures, log = trials[name].figures, trials[name].log
    assert figures["requests"]["failed"] == len(log) - len(truth.successes(log)) > 0
    check_distribution(figures["ttft"], truth.ttfts(log), log)
    check_distribution(figures["total"], truth.totals(log), log)
    check("rate", figures["throughput"]["aggregate"], truth.aggregate(log))
    check("rate", figures["throughput"]["end_to_end"], truth.end_to_end(log))


def test_the_silence_of_a_hung_stream_is_a_gap(trials):
    hung = trials["hang"].log[2]
    silence_ms = hung["ended_ms"] - hung["steps"][-1][0]
    check("tail", trials["hang"].figures["gap"]["max"], silence_ms)


def test_errors_are_listed_commonest_first(trials):
    assert [error["count"] for error in trials["errors"].case["errors"]] == [3, 1]


@pytest.mark.parametrize(("name", "outages"), [("errors", 3), ("outage", 1), ("dead", 1)])
def test_recovery_runs_from_a_failure_to_the_next_good_first_token(trials, name, outages):
    log = trials[name].log
    samples = truth.recoveries(log)
    assert len(samples) == outages
    check_distribution(trials[name].figures["recovery"], samples, log)


def test_a_stream_pauses_after_a_failure(trials):
    assert trials["outage"].figures["requests"]["failed"] <= 1000 / 100


def test_a_killed_run_loses_only_its_last_seconds(tmp_path):
    for attempt in attempts(tmp_path):
        database = attempt.folder / "bench.db"
        mock = Mock(prefill_ms=100, step_ms=0)
        with mock, attempt.watched(), mock.start_long_run(database) as child:
            try:
                wait_until(lambda mock=mock: len(mock.read_log()) >= 60)
            finally:
                child.kill()
    assert rows_of(database, "PRAGMA integrity_check") == [("ok",)]
    [run] = takt_json("bench", "report", "--db", database)["runs"]
    assert run["status"] == "unfinished"
    assert run["verdict"]["outcome"] != "pass"

    figures = run["cases"][0]["figures"]
    kept = mock.log[: figures["requests"]["count"]]
    assert mock.log[-1]["arrived_ms"] - kept[-1]["ended_ms"] < 5500
    check_distribution(figures["ttft"], truth.ttfts(kept), kept)
    check("rate", figures["throughput"]["aggregate"], truth.aggregate(kept))
