"""`takt bench` on the engine, in process and behind its server. No test asserts a speed."""

import hashlib
import json
import os
import re

import pexpect
import pytest
from mock_runs import rows_of, write_workload
from support import TAKT, isas_here, refusal, takt, takt_json

BRIEF = ("--control", 0, "--loads", 0, "--warm-up", 0, "--threads", 1)
KINDS = ["abnormal", "agent", "chat", "classify", "code", "predictable", "scoring"]


@pytest.fixture
def bench(tmp_path):
    def run(*words, status=0):
        [run] = takt_json("bench", *words, "--db", tmp_path / "runs.db", status=status)["runs"]
        return run

    return run


def figures_by_name(run):
    return {case["name"]: case["figures"] for case in run["cases"]}


def test_every_built_in_workload_runs(bench, toy_folder):
    run = bench(toy_folder, *BRIEF, "--workload", "all", "--requests", 2, "--max-tokens", 2)
    names = [f"{kind}-{language}" for kind in KINDS for language in ("en", "zh")]
    assert [case["workload"] for case in run["cases"]] == names
    assert {case["figures"]["requests"]["failed"] for case in run["cases"]} == {0}


@pytest.mark.parametrize("is_served", [False, True])
def test_abnormal_input_is_answered_or_refused(bench, toy_folder, server, is_served):
    target = ("--url", server.url, "--control", 0) if is_served else (toy_folder, *BRIEF)
    run = bench(*target, "--workload", "abnormal-en,abnormal-zh", "--max-tokens", 2)
    for figures in figures_by_name(run).values():
        assert figures["requests"]["failed"] == 0
        assert figures["requests"]["refused"] >= 1


@pytest.mark.parametrize("raw", [(), ("--raw",)])
def test_answers_and_counts_are_those_of_takt_run(bench, toy_folder, server, tmp_path, raw):
    options = ("--max-tokens", 9, "--ignore-eos", *raw)
    wanted = takt_json("run", toy_folder, "Is the guard closed?", *options, "--temperature", 0)
    workload = write_workload(tmp_path / "own.jsonl", {"prompt": "Is the guard closed?"})
    for target in [(toy_folder, *BRIEF), ("--url", server.url, "--control", 0, "--warm-up", 0)]:
        [case] = bench(*target, *options, "--workload", workload, "--requests", 1)["cases"]
        assert case["figures"]["tokens"] == {"input": wanted["prompt_tokens"], "output": 9}
    assert rows_of(tmp_path / "runs.db", "SELECT answer FROM requests") == [(wanted["text"],)] * 2


def test_the_lists_multiply(bench, toy_folder):
    lists = ("--input-tokens", "16,32", "--streams", 1, "--streams", 3, "--draft", "off,2")
    run = bench(toy_folder, *BRIEF, *lists, "--requests", 3, "--rounds", 2, "--ignore-eos")
    cases = [(case["input_tokens"], case["streams"], case["draft"]) for case in run["cases"]]
    assert cases == [(i, s, d) for i in (16, 32) for s in (1, 3) for d in ("off", "2")]
    for case in run["cases"]:
        assert case["figures"]["requests"]["count"] == 6
        assert (case["figures"]["drafts"]["count"] > 0) == (case["draft"] == "2")


@pytest.mark.parametrize("is_served", [False, True])
def test_with_caches_off_a_repeated_prompt_gains_nothing(
    bench, toy_folder, server, tmp_path, is_served
):
    target = ("--url", server.url, "--control", 0) if is_served else (toy_folder, *BRIEF)
    workload = write_workload(tmp_path / "own.jsonl", {"prompt": "Say it once more. " * 8})
    options = ("--workload", workload, "--cache", "off,on", "--draft", 3, "--ignore-eos")
    off, on = bench(*target, *options, "--max-tokens", 24)["cases"]
    assert off["figures"]["cache"] == {"tokens": 0, "requests": 0}
    assert on["figures"]["cache"]["tokens"] > 0.7
    drafts = "SELECT DISTINCT drafted_tokens, accepted_tokens FROM requests WHERE cached_tokens = 0"
    assert len(rows_of(tmp_path / "runs.db", drafts)) == 1


def test_a_run_records_its_model_and_its_machine(bench, toy_folder):
    run = bench(toy_folder, "--requests", 1, "--loads", 2, "--control", "300ms", "--background", 1)
    weights = (toy_folder / "model.safetensors").read_bytes()
    assert run["target"]["model_sha256"] == hashlib.sha256(weights).hexdigest()
    assert run["settings"]["takt_version"] == takt("--version").stdout.split()[1]
    assert os.uname().release in run["machine"]["system"]
    assert run["figures"]["load"]["count"] == 2
    assert run["figures"]["idle"]["count"] > 0
    assert run["warm_up"]["figures"]["requests"]["count"] == 2


@pytest.mark.full_speed
def test_the_budget_covers_the_benchmark_too(bench, toy_folder, tmp_path):
    options = ("--memory", "64MiB", "--streams", 8, "--duration", "1s", "--control", "200ms")
    options += ("--cache", "on")
    run = bench(toy_folder, *options, "--background", 1, "--background-memory", "8MiB")
    [(high_water_mib,)] = rows_of(tmp_path / "runs.db", "SELECT max(peak_mib) FROM readings")
    assert run["figures"]["memory"]["peak"] < high_water_mib <= run["target"]["planned_mib"] <= 64


def test_the_engine_is_consistent_and_the_other_arithmetic_is_not(bench, toy_folder):
    options = ("--threads", 2, "--requests", 3, "--max-tokens", 6, "--ignore-eos")
    run = bench("consistency", toy_folder, *options)
    assert run["verdict"]["outcome"] == "pass"
    same = {case["name"] for case in run["cases"][1:] if case["figures"]["agreement"]["bits"] == 1}
    ways = {"again", "8 at once", "cache on", "draft 3", "chunk 7", "threads 1", "threads 3"}
    isas = {"reference", *isas_here()["reference"]} - {run["target"]["isa"]}
    assert same == ways | {f"isa {isa}" for isa in isas}
    assert figures_by_name(run)["cache on"]["cache"]["tokens"] > 0
    for isa in isas_here()["reference-nofma"]:
        assert figures_by_name(run)[f"isa {isa}"]["agreement"]["bits"] == 0


def test_the_server_is_consistent_to_the_bit(bench, server):
    options = ("--requests", 3, "--max-tokens", 6, "--ignore-eos")
    run = bench("consistency", "--url", server.url, *options)
    agreements = [case["figures"]["agreement"] for case in run["cases"][1:]]
    assert agreements == [{"text": 1, "bits": 1, "logprob": 0}] * 4


def test_a_terminal_gets_a_progress_bar(toy_folder, tmp_path):
    words = ["bench", toy_folder, *BRIEF, "--duration", "500ms", "--db", tmp_path / "runs.db"]
    screen = pexpect.run(str(TAKT) + "".join(f" '{word}'" for word in words), encoding="utf-8")
    assert re.search(r"\rround 1, case 1 of 1 +\[#* +\] +\d+%", screen)
    assert "Verdict" in screen


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "needs a MODEL or a --url"),
        ("MODEL --pid 1", "--pid applies only with --url"),
        ("--url URL --memory 1GiB", "--memory does not apply with --url"),
        ("--url localhost:PORT", "is not a URL"),
        ("--url http://me:secret@127.0.0.1:PORT", "no user, password or query"),
        (
            "consistency --url URL --url http://me:secret@127.0.0.1:PORT",
            "no user, password or query",
        ),
        ("--label speed MODEL --rate 0", "requests a second"),
        ("--url URL --url URL", "one --url"),
        ("--url URL --extra []", "JSON object"),
        ("MODEL --workload chat", "chat-en, chat-zh"),
        ("MODEL --streams 1,,2", "empty item"),
        ("MODEL --streams 257", "from 1 to 256"),
        ("MODEL --streams 2,2", "two cases"),
        ("MODEL --rate 0", "requests a second"),
        ("MODEL --rate 1 --streams 1,2", "one number"),
        ("MODEL --cache 150%", "off, on or a share"),
        ("MODEL --duration 30", "such as 500ms"),
        ("MODEL --duration 1s --requests 1", "does not apply"),
        ("MODEL --require ttft.p99", "needs the quotes"),
        ("MODEL --require ttft.p98<1s", "names no figure"),
        ("MODEL --require ttft.p99<500", "ms, us, s"),
        ("MODEL --label 7", "run's number"),
        ("MODEL --csv DB", "would overwrite"),
        ("soak MODEL --streams 1,2", "one case"),
        ("consistency MODEL --workload all", "one workload"),
    ],
)
def test_wrong_usage(toy_folder, server, tmp_path, line, cause):
    names = {"MODEL": toy_folder, "URL": server.url, "DB": tmp_path / "runs.db"}
    words = [names.get(word, word) for word in line.replace("PORT", str(server.port)).split()]
    message = refusal("bench", *words, "--db", names["DB"], status=2)
    assert cause in message
    assert "secret" not in message


def test_a_workload_as_windows_saves_it_is_the_same_workload(bench, toy_folder, tmp_path):
    lines = [json.dumps({"prompt": text}, ensure_ascii=False) for text in ("Pump 7", "温度")]
    for folder, text in [("a", "\n".join(lines)), ("b", "\ufeff" + "\r\n\r\n".join(lines))]:
        path = tmp_path / folder / "own, second try.jsonl"
        path.parent.mkdir()
        path.write_bytes(text.encode())
        bench(toy_folder, *BRIEF, "--workload", path, "--requests", 2, "--max-tokens", 1)
    assert len(rows_of(tmp_path / "runs.db", "SELECT DISTINCT workload_hash FROM cases")) == 1
