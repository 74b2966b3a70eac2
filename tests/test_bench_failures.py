"""`takt bench` when requests fail, limits are missed, or the run itself is cut short."""

import json
import signal
import socket
import subprocess

import mock_figures as truth
import pytest
from mock_figures import check, check_distribution
from mock_runs import Mock, Trial, perform, perform_together, rows_of
from serving import wait_until
from support import TAKT, refusal, takt, takt_json

pytestmark = pytest.mark.alone

KEY = "sesame-0451"
SHORT = ("--requests", 2, "--max-tokens", 2)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (500, "HTTP 500: the mock refuses"),
        ("broken", "the stream broke"),
        ("unfinished", "ended before its finish_reason"),
        ("bad JSON", "not a JSON object"),
        ("error event", "the mock ran out of luck"),
        ("hang", "timeout of 1 s"),
    ],
)
def test_a_failed_request_is_counted_and_explained(tmp_path, fault, words):
    options = "--requests 4 --max-tokens 5 --timeout 1s"
    trial = perform(tmp_path, Trial(options, {"faults": [(1, fault)]}))
    requests, total = trial.figures["requests"], trial.figures["total"]
    assert (requests["count"], requests["failed"], requests["error_rate"]) == (4, 1, 0.25)
    assert (total["count"], total["failed"], total["max"]) == (4, 1, "failed")
    # Only the refused request never had a first token.
    assert trial.figures["ttft"]["failed"] == (fault == 500)
    [error] = trial.case["errors"]
    assert words in error["message"]
    assert error["count"] == 1
    assert trial.run["verdict"]["outcome"] != "pass"


def test_only_a_line_that_allows_it_may_be_refused(tmp_path):
    allowed, plain = {"prompt": "Odd", "may_refuse": True}, {"prompt": "Plain"}
    behaviour = {"faults": [(0, 400), (1, 400), (2, 500)]}
    trial = Trial("--requests 4 --max-tokens 2", behaviour, [allowed, plain])
    requests = perform(tmp_path, trial).figures["requests"]
    assert (requests["count"], requests["refused"], requests["failed"]) == (4, 1, 2)


def test_a_run_in_which_every_request_fails_says_so(tmp_path):
    behaviour = {"faults": [(0, "broken"), (1, "broken")]}
    trial = perform(tmp_path, Trial("--requests 2", behaviour, status=1))
    assert trial.figures["total"]["p50"] == "failed"
    assert trial.run["verdict"]["outcome"] == "fail"
    [line] = trial.done.stderr.splitlines()
    assert "the stream broke" in line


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


@pytest.mark.full_speed
@pytest.mark.parametrize("name", ["errors", "outage", "dead", "hang"])
def test_failures_rank_last_and_their_time_counts(trials, name):
    figures, log = trials[name].figures, trials[name].log
    assert figures["requests"]["failed"] == len(log) - len(truth.successes(log)) > 0
    check_distribution(figures["ttft"], truth.ttfts(log), log)
    check_distribution(figures["total"], truth.totals(log), log)
    check("rate", figures["throughput"]["aggregate"], truth.aggregate(log))
    check("rate", figures["throughput"]["end_to_end"], truth.end_to_end(log))


@pytest.mark.full_speed
def test_the_silence_of_a_hung_stream_is_a_gap(trials):
    hung = trials["hang"].log[2]
    silence_ms = hung["ended_ms"] - hung["steps"][-1][0]
    check("tail", trials["hang"].figures["gap"]["max"], silence_ms)


@pytest.mark.full_speed
def test_errors_are_listed_commonest_first(trials):
    assert [error["count"] for error in trials["errors"].case["errors"]] == [3, 1]


@pytest.mark.full_speed
@pytest.mark.parametrize(("name", "outages"), [("errors", 3), ("outage", 1), ("dead", 1)])
def test_recovery_runs_from_a_failure_to_the_next_good_first_token(trials, name, outages):
    log = trials[name].log
    samples = truth.recoveries(log)
    assert len(samples) == outages
    check_distribution(trials[name].figures["recovery"], samples, log)


@pytest.mark.full_speed
def test_a_stream_pauses_after_a_failure(trials):
    assert trials["outage"].figures["requests"]["failed"] <= 1000 / 100


@pytest.fixture(scope="module")
def mock():
    with Mock(prefill_ms=30) as running:
        yield running


@pytest.mark.parametrize(
    ("limit", "outcome"),
    [
        ("ttft.p50>=30ms", "met"),
        ("ttft.p50<30ms", "missed"),
        ("ttft.max<60s", "met"),
        ("requests.failed<=0", "met"),
        ("requests.failed<0", "missed"),
        ("throughput.aggregate>1000", "missed"),
        ("memory.max<1GiB", "met"),
        ("memory.max<1MiB", "missed"),
        ("quality.score>=90%", "unmeasured"),
    ],
)
def test_a_limit_sets_the_exit_status(tmp_path, mock, limit, outcome):
    command = mock.command(tmp_path / "bench.db", *SHORT, "--require", limit, "--json")
    done = takt(*command, status=0 if outcome == "met" else 1)
    verdict = json.loads(done.stdout)["runs"][0]["verdict"]
    [required] = [each for each in verdict["checks"] if each["required"]]
    assert (required["limit"], required["outcome"]) == (limit, outcome)
    assert (verdict["outcome"] == "fail") == (outcome != "met")
    assert len(done.stderr.splitlines()) == (outcome != "met")


def test_a_limit_holds_for_every_case_and_a_failure_misses_it(tmp_path):
    options = "--streams 1,2 --requests 2 --max-tokens 2 --require ttft.max<60s"
    run = perform(tmp_path, Trial(options, {"faults": [(3, 500)]}, status=1)).run
    [required] = [each for each in run["verdict"]["checks"] if each["required"]]
    assert required["worst"] == "failed"
    assert required["missed_cases"] == [run["cases"][1]["name"]]


def test_a_limit_does_not_hold_for_the_warm_up(tmp_path):
    options = "--warm-up 2 --requests 2 --max-tokens 2 --require requests.failed<=0"
    run = perform(tmp_path, Trial(options, {"faults": [(0, 500)]})).run
    assert run["warm_up"]["figures"]["requests"]["failed"] == 1


@pytest.mark.parametrize("limit", ["ttft.p98<1s", "ttft.p99", "ttft.p99<1GiB"])
def test_a_senseless_limit_is_wrong_usage(tmp_path, mock, limit):
    command = mock.command(tmp_path / "bench.db", *SHORT, "--require", limit)
    assert limit.partition("<")[0] in refusal(*command, status=2)


def test_an_unreachable_server_is_named(tmp_path):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        assert f"cannot reach {url}" in refusal("bench", "--url", url, "--db", tmp_path / "b.db")


def test_a_server_that_is_still_loading_suggests_waiting(tmp_path):
    with Mock(loading_ms=600_000) as loading:
        assert "--wait" in refusal(*loading.command(tmp_path / "bench.db", *SHORT))


@pytest.mark.parametrize("options", [(), ("--api-key", "not-the-key")])
def test_a_wrong_key_is_explained(tmp_path, options):
    with Mock(key=KEY) as locked:
        message = refusal(*locked.command(tmp_path / "bench.db", *SHORT, *options))
    assert "401" in message
    assert "--api-key" in message
    assert "not-the-key" not in message


@pytest.mark.parametrize(
    ("options", "env"),
    [(["--api-key", KEY], {}), ([f"--api-key={KEY}"], {}), ([], {"TAKT_BENCH_KEY": KEY})],
)
def test_the_key_is_sent_and_never_kept(tmp_path, options, env):
    files = ("--html", tmp_path / "report.html", "--csv", tmp_path / "report.csv", "--json")
    with Mock(key=KEY) as locked:
        done = takt(*locked.command(tmp_path / "bench.db", *SHORT, *options, *files), env=env)
    assert len(locked.log) == 2
    assert KEY not in done.stdout + done.stderr
    written = list(tmp_path.iterdir())
    assert len(written) >= 3
    for path in written:
        assert KEY.encode() not in path.read_bytes(), path


@pytest.mark.parametrize(
    ("line", "words"), [('{"prompt": oops}', "not valid JSON"), ('{"promt": "Hi"}', "promt")]
)
def test_a_bad_workload_line_is_named_before_anything_is_sent(tmp_path, line, words):
    workload = tmp_path / "own.jsonl"
    workload.write_text('{"prompt": "Fine"}\n\n' + line + "\n")
    with Mock() as unused:
        message = refusal(*unused.command(tmp_path / "bench.db", "--workload", workload))
    assert "own.jsonl, line 3" in message
    assert words in message
    assert unused.log == []


def start_long_run(mock, database):
    words = mock.command(database, "--duration", "10m", "--max-tokens", 4, "--json")
    pipe = subprocess.PIPE
    return subprocess.Popen([TAKT, *map(str, words)], stdout=pipe, stderr=pipe, text=True)


def test_an_interrupted_run_prints_and_keeps_what_it_measured(tmp_path):
    database = tmp_path / "bench.db"
    with Mock(prefill_ms=30) as mock, start_long_run(mock, database) as child:
        try:
            wait_until(lambda: len(mock.read_log()) > 5)
        finally:
            child.send_signal(signal.SIGINT)
        output, complaint = child.communicate()
    assert child.returncode == 1
    assert "interrupted" in complaint
    [run] = json.loads(output)["runs"]
    assert run["status"] == "interrupted"
    requests = run["cases"][0]["figures"]["requests"]
    assert len(mock.log) - 1 <= requests["count"] <= len(mock.log)
    assert requests["failed"] == 0
    assert takt_json("bench", "report", "--db", database)["runs"] == [run]


@pytest.mark.full_speed
def test_a_killed_run_loses_only_its_last_seconds(tmp_path):
    database = tmp_path / "bench.db"
    with Mock(prefill_ms=100, step_ms=0) as mock, start_long_run(mock, database) as child:
        try:
            wait_until(lambda: len(mock.read_log()) >= 60)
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
