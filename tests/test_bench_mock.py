"""Each latency and rate of `takt bench`, against what a mock server knows that it did."""

import mock_figures as truth
import numpy as np
import pytest
from host_pauses import attempts
from mock_figures import check, check_distribution
from mock_runs import Mock, Trial, perform_together, rows_of
from support import takt_json

pytestmark = [pytest.mark.alone, pytest.mark.full_speed]

SCATTERED = {"queue_ms": 20, "prefill_ms": 60, "step_ms": 20, "scatter": 0.7}
STALL_MS = 700
COLD_MS = 400


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    latencies = {
        "takt": Trial("--streams 4 --requests 60 --max-tokens 8", SCATTERED | {"dialect": "takt"}),
        "llama": Trial("--requests 12 --max-tokens 8", SCATTERED | {"dialect": "llama"}),
        "awkward": Trial("--requests 12 --max-tokens 8", SCATTERED | {"is_awkward": True}),
        "packed": Trial("--requests 8 --max-tokens 24", {"step_ms": 60, "tokens_per_chunk": 4}),
        "bursts": Trial("--requests 8 --max-tokens 24", {"step_ms": 60, "chunks_per_step": 4}),
        "stop": Trial(
            "--requests 8",
            {"step_ms": 60, "answers": {"Which?": "the left one"}},
            workload=[{"prompt": "Which?"}],
        ),
        "cold": Trial(
            "--requests 6 --max-tokens 4 --warm-up 3", {"cold_requests": 3, "cold_ms": COLD_MS}
        ),
        "stall": Trial(
            "--streams 3 --requests 15 --max-tokens 25",
            {"step_ms": 20, "stalled_request": 7, "stall_ms": STALL_MS},
        ),
    }
    loads = {
        "tiring": Trial(
            "--streams 3 --duration 4s --max-tokens 12 --window 500ms",
            {"prefill_ms": 60, "step_ms": 12, "scatter": 0.3, "slowdown": 0.5},
        ),
        "overloaded": Trial(
            "--rate 20 --requests 30 --max-tokens 4", {"slots": 1, "prefill_ms": 40, "step_ms": 20}
        ),
        "streams": Trial(
            "--streams 1,2,4,8 --requests 8 --max-tokens 4", {"prefill_ms": 90, "step_ms": 20}
        ),
        "drafts": Trial(
            "--draft off,4,8 --requests 3 --max-tokens 15",
            {"step_ms": 30, "accepted_drafts": 0.25, "dialect": "takt"},
        ),
        "inputs": Trial(
            "--input-tokens 16,64,256 --requests 5 --max-tokens 2", {"prefill_ms_per_token": 1}
        ),
        "rounds": Trial("--streams 1,2 --rounds 3 --requests 4 --max-tokens 4", {"prefill_ms": 60}),
    }
    folder = tmp_path_factory.mktemp("trials")
    return perform_together(folder, latencies) | perform_together(folder, loads)


@pytest.mark.parametrize("name", ["takt", "llama", "awkward", "packed", "bursts", "stop", "stall"])
@pytest.mark.parametrize(
    ("figure", "samples_in"),
    [
        ("ttft", truth.ttfts),
        ("total", truth.totals),
        ("gap", truth.gaps),
        ("token", truth.token_times),
        ("jitter", truth.jitters),
    ],
)
def test_latencies_are_what_the_mock_sent(trials, name, figure, samples_in):
    trial = trials[name]
    check_distribution(trial.figures[figure], samples_in(trial.log), trial.log)


@pytest.mark.parametrize("dialect", ["takt", "llama"])
def test_the_first_token_is_parted_into_queue_and_prefill(trials, dialect):
    figures, log = trials[dialect].figures, trials[dialect].log
    check_distribution(figures["prefill"], [entry["prefill_ms"] for entry in log], log, "exact")
    check_distribution(figures["queue"], [entry["queue_ms"] for entry in log], log)


def test_what_a_server_does_not_report_is_not_guessed(trials):
    figures = trials["awkward"].figures
    assert figures.get("prefill") is None
    assert figures.get("queue") is None


def test_percentiles_and_curves_are_exact_ranks_of_the_stored_samples(trials):
    trial = trials["takt"]
    rows = rows_of(trial.database, "SELECT end_ms - intended_ms FROM requests")
    samples = [total for (total,) in rows]
    check_distribution(trial.figures["total"], samples, trial.log, "exact")
    spread = truth.nearest_rank(samples, 99) / truth.nearest_rank(samples, 50)
    check("exact", trial.figures["total"]["spread"], spread)

    curve = trial.case["curves"]["total"]
    assert (curve[0][0], curve[-1][0]) == (0, 1)
    for share, ms in curve:
        # A share on the border of two ranks may have been rounded either way.
        below = truth.nearest_rank(samples, max(100 * share - 1e-4, 0))
        above = truth.nearest_rank(samples, min(100 * share + 1e-4, 100))
        assert below - 1e-3 <= ms <= above + 1e-3


def test_the_database_has_the_time_of_every_chunk(trials):
    trial = trials["packed"]
    chunks = rows_of(trial.database, "SELECT at_ms, tokens FROM chunks ORDER BY at_ms")
    sent = [step for entry in trial.log for step in entry["steps"]]
    assert [tokens for _, tokens in chunks] == [tokens for _, tokens in sent]
    offsets = np.array(chunks)[:, 0] - np.array(sent)[:, 0]
    check("median", np.median(offsets - offsets.min()), 0)


@pytest.mark.parametrize("name", ["packed", "bursts"])
def test_tokens_are_counted_and_not_chunks(trials, name):
    figures = trials[name].figures
    assert figures["tokens"]["output"] == 24
    check("median", figures["gap"]["p50"], 60)
    check("median", figures["token"]["p50"], 15)
    check("exact", figures["steps"]["tokens"], 4)
    check("rate", figures["throughput"]["single_stream"], 1000 / 15)


def test_slow_first_requests_stay_in_the_warm_up(trials):
    trial = trials["cold"]
    warm_up = trial.run["warm_up"]["figures"]
    check_distribution(warm_up["ttft"], truth.ttfts(trial.log[:3]), trial.log)
    check_distribution(trial.figures["ttft"], truth.ttfts(trial.log[3:]), trial.log)
    assert trial.figures["ttft"]["max"] < COLD_MS < warm_up["ttft"]["p50"]


def test_a_stall_that_p99_hides_shows_in_the_maximum(trials):
    gap = trials["stall"].figures["gap"]
    assert gap["too_few"] == []
    assert gap["p99"] < STALL_MS / 4
    assert gap["max"] > STALL_MS


def test_the_five_throughputs_each_have_their_own_meaning(trials):
    trial = trials["tiring"]
    expected = {
        "end_to_end": truth.end_to_end(trial.log),
        "single_stream": truth.single_stream(trial.log),
        "sustained": truth.sustained(trial.log),
        "aggregate": truth.aggregate(trial.log),
        "window_peak": truth.window_peak(trial.log, 500),
    }
    rates = np.array(list(expected.values()))
    assert min(rates[1:] / rates[:-1]) > 1.1, "one could pass for another"
    for name, rate in expected.items():
        check("rate", trial.figures["throughput"][name], rate)


@pytest.mark.parametrize("name", ["takt", "packed", "stall", "tiring", "overloaded"])
def test_rates_are_over_the_time_that_really_passed(trials, name):
    trial = trials[name]
    seconds = truth.elapsed_seconds(trial.log)
    assert trial.figures["requests"]["count"] == len(trial.log)
    check("rate", trial.case["seconds"], seconds)
    check("rate", trial.figures["requests"]["per_second"], len(trial.log) / seconds)
    check("rate", trial.figures["throughput"]["aggregate"], truth.aggregate(trial.log))


@pytest.mark.parametrize("name", ["takt", "packed", "tiring"])
def test_streams_times_tokens_times_steps_is_the_aggregate(trials, name):
    trial = trials[name]
    steps = trial.figures["steps"]
    queue_ms = sum(entry["queue_ms"] for entry in trial.log) if name == "takt" else 0
    busy_seconds = (sum(truth.totals(trial.log)) - queue_ms) / 1000
    step_count = sum(len(entry["steps"]) for entry in trial.log)
    check("rate", steps["streams"], busy_seconds / truth.elapsed_seconds(trial.log))
    check("exact", steps["tokens"], truth.output_tokens(trial.log) / step_count)
    check("rate", steps["per_second"], step_count / busy_seconds)
    product = steps["streams"] * steps["tokens"] * steps["per_second"]
    check("exact", product, trial.figures["throughput"]["aggregate"])


def test_a_duration_stops_the_sending_and_lets_requests_finish(trials):
    log = trials["tiring"].log
    assert log[-1]["arrived_ms"] - log[0]["arrived_ms"] < 4100
    assert truth.elapsed_seconds(log) > 4
    assert truth.output_tokens(log) == 12 * len(log)


def test_an_open_loop_keeps_its_pace_and_counts_the_wait(trials):
    trial = trials["overloaded"]
    log = trial.log
    lags = np.array([entry["arrived_ms"] - 50 * entry["number"] for entry in log])
    check("median", np.median(lags - lags.min()), 0)
    from_intended = [
        ttft + lag for ttft, lag in zip(truth.ttfts(log), lags - lags.min(), strict=True)
    ]
    check_distribution(trial.figures["ttft"], from_intended, log)
    # Each takes 100 ms and one comes every 50, so the last has waited for half of the others.
    assert trial.figures["ttft"]["max"] > 29 * 50
    assert (trial.case["rate"], trial.case["streams"]) == (20, None)


def test_a_request_that_takt_holds_back_is_timed_from_its_intended_start(tmp_path):
    trial = Trial("--rate 500 --requests 300 --max-tokens 1", {"prefill_ms": 1200})
    perform_together(tmp_path, {"flood": trial})
    assert truth.most_at_once(trial.log) == 256
    last = trial.log[-1]
    intended_ms = trial.log[0]["arrived_ms"] + 2 * last["number"]
    assert last["arrived_ms"] - intended_ms > 500
    waits = [truth.first_step_ms(entry) - 2 * entry["number"] for entry in trial.log]
    expected = truth.nearest_rank(waits, 95) - trial.log[0]["arrived_ms"]
    check("tail", trial.figures["ttft"]["p95"], expected)


def test_a_closed_loop_has_as_many_requests_open_as_streams(trials):
    pairs = list(trials["streams"].cases_with_logs())
    assert [case["streams"] for case, _ in pairs] == [1, 2, 4, 8]
    for case, log in pairs:
        assert truth.most_at_once(log) == case["streams"]
        check("rate", case["figures"]["throughput"]["aggregate"], truth.aggregate(log))


def test_rounds_alternate_and_leave_out_the_other_cases_time(trials):
    trial = trials["rounds"]
    turns = [trial.log[start : start + 4] for start in range(0, len(trial.log), 4)]
    assert [truth.most_at_once(turn) for turn in turns] == [1, 2] * 3
    for case, own_turns in zip(trial.run["cases"], [turns[::2], turns[1::2]], strict=True):
        seconds = sum(map(truth.elapsed_seconds, own_turns))
        check("rate", case["figures"]["throughput"]["aggregate"], 12 * 4 / seconds)


def test_drafts_show_as_tokens_a_step_and_acceptance(trials):
    pairs = list(trials["drafts"].cases_with_logs())
    assert [case["draft"] for case, _ in pairs] == ["off", "4", "8"]
    for (case, log), depth in zip(pairs, [0, 4, 8], strict=True):
        assert {entry["body"]["draft"] for entry in log} == {depth}
        step_count = sum(len(entry["steps"]) for entry in log)
        check("exact", case["figures"]["steps"]["tokens"], 3 * 15 / step_count)
    for case, log in pairs[1:]:
        drafted = sum(entry["drafted"] for entry in log)
        assert case["figures"]["drafts"] == {"count": drafted, "accepted": 0.25}


def test_longer_inputs_reach_the_server(trials):
    pairs = list(trials["inputs"].cases_with_logs())
    assert [case["input_tokens"] for case, _ in pairs] == [16, 64, 256]
    for case, log in pairs:
        words = np.mean([entry["input"] for entry in log])
        check("exact", case["figures"]["tokens"]["input"], words)
        check_distribution(case["figures"]["ttft"], truth.ttfts(log), log)
        # To a real tokenizer, punctuation counts too.
        assert 0.7 * case["input_tokens"] <= words <= case["input_tokens"] + 1


def test_waiting_for_a_server_gives_its_load_time(tmp_path):
    options = ("--wait", "60s", "--requests", 1, "--max-tokens", 1)
    for attempt in attempts(tmp_path):
        with attempt.watched(), Mock(loading_ms=800) as mock:
            [run] = takt_json(*mock.command(attempt.folder / "bench.db", *options))["runs"]
    assert run["figures"]["load"]["count"] == 1
    check("load", run["figures"]["load"]["p50"], mock.ready_ms - mock.spawned_ms)
