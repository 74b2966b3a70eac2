"""`takt bench` when requests fail, limits are missed, or the run itself is cut short."""

import contextlib
import importlib
import json
import signal
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from mock_runs import NO_CONTROLS, Mock, Trial, perform
from serving import wait_until
from support import ROOT, TAKT, refusal, takt, takt_json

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


def test_an_interrupted_run_prints_and_keeps_what_it_measured(tmp_path):
    database = tmp_path / "bench.db"
    with Mock(prefill_ms=30) as mock, mock.start_long_run(database) as child:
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


def test_an_interrupt_ends_the_wait_for_a_listing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        words = [TAKT, "bench", "--url", url, "--db", tmp_path / "bench.db"]
        with (
            subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as child,
            silent.accept()[0],
        ):
            child.send_signal(signal.SIGINT)
            # The listing itself is given ten seconds.
            _, complaint = child.communicate(timeout=8)
    assert child.returncode == 1
    assert "interrupted" in complaint


# ---- Streams that end oddly ----


@contextlib.contextmanager
def replying(content):
    """The port of a server that answers every request with these bytes, and hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.wfile.write(content)

        def do_GET(self):
            self.do_POST()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_usage_counts_in_a_last_event_with_no_blank_line(tmp_path):
    text = {"choices": [{"delta": {"content": "Yes"}, "finish_reason": "length"}]}
    usage = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 1}}
    reply = f"HTTP/1.0 200 OK\r\n\r\ndata: {json.dumps(text)}\n\ndata: {json.dumps(usage)}\n"
    with replying(reply.encode()) as port:
        command = [TAKT, "bench", "any", "--url", f"http://127.0.0.1:{port}", "--requests", "2"]
        command += [*NO_CONTROLS, "--db", tmp_path / "bench.db", "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
    [case] = json.loads(done.stdout)["runs"][0]["cases"]
    assert case["errors"] == []
    assert case["figures"]["tokens"] == {"input": 3, "output": 1}


@pytest.mark.parametrize("chunks", [b"", b"ff\r\ndata: {"], ids=["before a chunk", "within one"])
def test_the_swap_benchmark_counts_a_stream_that_breaks(chunks, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    operations = importlib.import_module("operations")
    with replying(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks) as port:
        client = operations.Client(operations.Server(port, 0), 0)
        while client.is_alive() and client.failures == 0:
            time.sleep(0.01)
        client.is_wanted = False
        client.join()
    assert client.failures > 0
