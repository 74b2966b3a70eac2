"""`takt bench speed` and the script that compares it with peers. No test asserts a speed."""

import json
import sys

import pytest
from support import ROOT, TAKT, refusal, run, takt, takt_json
from toy_model import WIDTH

QUICK = ("--prompt-tokens", 70, "--prompt-tokens", 9, "--decode-tokens", 5)


def test_it_measures_prefill_decoding_and_each_number_of_rows(toy_folder):
    result = takt_json("bench", "speed", toy_folder, *QUICK, "--rounds", 3, "--rows", 6)
    cases = [(m["kind"], m["prompt_tokens"], m["streams"]) for m in result["measures"]]
    long_prompts = [("prefill", 70, 1), ("decode", 70, 1), ("prefill", 9, 1), ("decode", 9, 1)]
    assert cases == long_prompts + [("decode", 1, rows) for rows in (1, 2, 4, 6)]
    for measure in result["measures"]:
        assert 0 < measure["least_ms"] <= measure["ms"] <= measure["most_ms"]
        tokens = measure["prompt_tokens" if measure["kind"] == "prefill" else "streams"]
        assert measure["tokens_per_second"] == pytest.approx(1000 * tokens / measure["ms"], 1e-4)


def test_shares_count_the_models_own_bytes_and_weights(toy_folder):
    result = takt_json("bench", "speed", toy_folder, *QUICK, "--rounds", 1, "--rows", 2)
    prefill, at_depth, *_, two_rows = result["measures"]
    layer_weights, head_weights = 7 * WIDTH * WIDTH, 259 * WIDTH

    def work(measure, share, rate):
        return measure[share] * measure["ms"] / 1000 * measure[rate]

    def multiply_adds(measure):
        return work(measure, "multiply_share", "multiply_adds_per_second")

    assert multiply_adds(prefill) == pytest.approx(70 * layer_weights + head_weights, 2e-3)
    assert multiply_adds(two_rows) == pytest.approx(2 * (layer_weights + head_weights), 2e-3)
    kv_bytes = (70 + 3) * 2 * WIDTH * 2
    read_bytes = takt_json("plan", toy_folder)["weight_bytes"] + kv_bytes
    assert work(at_depth, "read_share", "read_bytes_per_second") == pytest.approx(read_bytes, 2e-3)


def test_the_table_has_a_line_for_each_measure(toy_folder):
    lines = takt("bench", "speed", toy_folder, *QUICK, "--rounds", 1).stdout.splitlines()
    labels = [line[:22].strip() for line in lines[1:]]
    assert labels[:3] == ["prefill 70", "decode at depth 70", "prefill 9"]
    assert labels[4:] == ["step of 1 row", *(f"step of {rows} rows" for rows in (2, 4, 8, 16))]


def test_options_may_come_before_the_word_speed(toy_folder):
    assert takt_json("bench", *QUICK, "--quiet", "--rounds=1", "speed", toy_folder)["rounds"] == 1


def test_wrong_usage_and_a_small_budget(toy_folder):
    assert "one argument too many" in refusal("bench", "fast", toy_folder, status=2)
    assert "--rows" in refusal("bench", "speed", toy_folder, "--rows", 17, status=2)
    assert "8 times" in refusal("bench", "speed", toy_folder, *["--prompt-tokens=5"] * 9, status=2)
    assert "budget" in refusal("bench", "speed", toy_folder, "--memory", "4MiB")


MOCK_PEER = """#!/bin/sh
case "$*" in *"-rtr -fa on"*) prefill=100 decode=1 ;; *-rtr*) prefill=1 decode=50 ;;
    *) prefill=2 decode=2 ;; esac
echo "| PP | TG | S_PP t/s | S_TG t/s |"
echo "|----|----|----------|----------|"
echo "|  1 | 32 | 7        | $decode  |"
echo "| 20 | 32 | $prefill | $decode  |"
"""


def test_each_figure_is_compared_with_the_flags_that_are_fastest_at_it(toy_folder, tmp_path):
    peer = tmp_path / "peer"
    peer.write_text(MOCK_PEER)
    peer.chmod(0o755)
    script = (ROOT / "bench/compare.py", toy_folder, "--takt", TAKT, "--ik", peer)
    done = run(sys.executable, *script, "--prompts", 20, "--pairs", 3)

    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[2:]]
    assert {row[0]: (row[2], row[5]) for row in rows} == {
        "prefill 20": ("100.0", "ik_llama.cpp -rtr -fa on"),
        "decode, empty": ("50.0", "ik_llama.cpp -rtr -fa off"),
        "decode at 20": ("50.0", "ik_llama.cpp -rtr -fa off"),
    }
    for _, ours, theirs, ratio, *_ in rows:
        assert json.loads(ratio.split()[0]) == pytest.approx(float(ours) / float(theirs), abs=0.01)
    order = [line.split(":")[0] == "takt" for line in done.stderr.splitlines()[3:]]
    assert order == [True, False, False, False, False, True, True, False, False]
