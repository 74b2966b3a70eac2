"""What `takt bench` asks of a mock server, and the figures that do not depend on timing."""

import mock_figures as truth
import pytest
from mock_figures import check
from mock_runs import Mock, Trial, perform, rows_of, write_workload
from mock_server import MODEL, prompt_of
from support import takt_json

INSTANT = {"prefill_ms": 0, "step_ms": 0}
ONE_PROMPT = [{"prompt": "Is the pump still running?", "max_tokens": 2}]


@pytest.mark.parametrize(
    ("count", "too_few"),
    [
        (4, ["p50", "p95", "p99", "spread"]),
        (5, ["p95", "p99", "spread"]),
        (58, ["p95", "p99", "spread"]),
        (59, ["p99", "spread"]),
        (298, ["p99", "spread"]),
        (299, []),
    ],
)
def test_a_percentile_with_too_few_samples_is_marked(tmp_path, count, too_few):
    ttft = perform(tmp_path, Trial(f"--requests {count}", INSTANT, ONE_PROMPT)).figures["ttft"]
    assert (ttft["count"], ttft["too_few"]) == (count, too_few)


def test_options_reach_the_server(tmp_path):
    options = '--requests 2 --max-tokens 3 --temperature 0.5 --ignore-eos --extra {"top_k":7}'
    trial = perform(tmp_path, Trial(options, INSTANT, ONE_PROMPT))
    expected = {
        "model": MODEL,
        "max_tokens": 3,
        "temperature": 0.5,
        "ignore_eos": True,
        "top_k": 7,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert [entry["path"] for entry in trial.log] == ["/v1/chat/completions"] * 2
    for entry in trial.log:
        assert {name: entry["body"].get(name) for name in expected} == expected
    assert trial.run["target"]["model"] == MODEL


def test_raw_prompts_go_to_plain_completions(tmp_path):
    trial = perform(tmp_path, Trial("--requests 2 --raw", INSTANT, ONE_PROMPT))
    assert [entry["path"] for entry in trial.log] == ["/v1/completions"] * 2
    assert rows_of(trial.database, "SELECT answer FROM requests") == [(" tick tick",)] * 2


def test_the_url_may_end_in_v1_and_the_model_may_be_named(tmp_path):
    with Mock(**INSTANT) as mock:
        mock.url += "/v1"
        takt_json(*mock.command(tmp_path / "bench.db", "other", "--requests", 1))
    assert [entry["body"]["model"] for entry in mock.log] == ["other"]


@pytest.mark.parametrize("dialect", ["openai", "llama"])
@pytest.mark.parametrize("cache", ["obeys", "ignores", "refuses"])
def test_cache_hits_are_controlled_and_reported(tmp_path, cache, dialect):
    behaviour = INSTANT | {"cache": cache, "dialect": dialect}
    trial = perform(tmp_path, Trial("--cache off,on,25% --requests 8", behaviour, ONE_PROMPT))
    hit_counts = []
    for case, log in trial.cases_with_logs():
        cached = [entry["cached"] for entry in log]
        hit_counts.append(sum(tokens > 0 for tokens in cached))
        figures = case["figures"]["cache"]
        check("exact", figures["requests"], hit_counts[-1] / 8)
        check("exact", figures["tokens"], sum(cached) / sum(entry["input"] for entry in log))

    # Behind unique first lines, the server has yet to see the plain prompt once.
    assert hit_counts == [0, 8 if cache == "obeys" else 7, 2]
    uncached_prompts = {prompt_of(entry["body"]) for entry in trial.log[:8]}
    assert len(uncached_prompts) == (1 if cache == "obeys" else 8)


def test_llama_servers_drafts_are_read(tmp_path):
    behaviour = INSTANT | {"dialect": "llama", "accepted_drafts": 0.75}
    trial = perform(tmp_path, Trial('--requests 2 --max-tokens 8 --extra {"draft":4}', behaviour))
    assert trial.figures["drafts"] == {"count": 16, "accepted": 0.75}


def test_without_usage_no_token_figure_is_made_up(tmp_path):
    behaviour = {"dialect": "no usage", "tokens_per_chunk": 2, "step_ms": 20}
    trial = perform(tmp_path, Trial("--requests 2 --max-tokens 6", behaviour))
    figures = trial.figures
    assert figures["ttft"]["count"] == 2
    assert figures.get("token") is None
    assert not any((figures.get("throughput") or {}).values())
    assert not any((figures.get("tokens") or {}).values())
    assert any("--model-file" in note for note in trial.run["notes"])


def test_without_usage_the_models_tokenizer_counts(toy_folder, tmp_path):
    workload = write_workload(tmp_path / "own.jsonl", *ONE_PROMPT)
    with Mock(dialect="no usage") as mock:
        options = ("--model-file", toy_folder, "--workload", workload, "--requests", 1)
        [run] = takt_json(*mock.command(tmp_path / "bench.db", *options))["runs"]
    # The toy model has a token for each byte.
    assert run["cases"][0]["figures"]["tokens"]["output"] == len(" tick tick")
    assert len(run["target"]["model_sha256"]) == 64


def test_a_users_expected_answers_are_scored(tmp_path):
    workload = [
        {"prompt": "Right", "expected": "open"},
        {"prompt": "Wrong", "expected": "closed"},
        {"prompt": "Within", "expected": "valve 3", "match": "contains"},
        {"prompt": "Half", "expected": {"tool": "stop", "target": "M4"}},
        {"prompt": "Unscored"},
        {"prompt": "Right", "expected": "open"},
    ]
    answers = {
        "Right": "Open.",
        "Wrong": "open",
        "Within": "Close valve 3 now",
        "Half": '{"tool": "stop", "target": "M5"}',
    }
    behaviour = INSTANT | {"answers": answers, "faults": [(5, 500)]}
    trial = perform(tmp_path, Trial("--streams 1", behaviour, workload))
    assert trial.figures["quality"] == {"count": 5, "score": (1 + 0 + 1 + 0.5 + 0) / 5}
    check("exact", trial.figures["tokens"]["output"], truth.output_tokens(trial.log) / 5)

    wrong = {each["line"]: each for each in trial.case["examples"] if each["why"] == "wrong"}
    assert wrong.keys() <= {2, 4}
    assert (wrong[2]["answer"].strip(), wrong[2]["expected"]) == ("open", "closed")
