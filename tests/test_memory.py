"""The plan against the system's own count of peak resident memory."""

import json
import re

import pytest
from oracle import edit_json, make_model, save_model
from support import TAKT, measure_peak, refusal, takt_json

pytestmark = pytest.mark.full_speed
MIB = 1 << 20


@pytest.mark.parametrize(
    "options",
    [
        ("--context", 1024),
        ("--context", 500, "--weights", "q4_0", "--kv", "q8", "--threads", 8, "--chunk", 256),
    ],
)
def test_a_full_context_comes_close_to_the_plan_and_never_passes_it(real_model, options, tmp_path):
    plan = takt_json("plan", real_model, *options)
    total = plan["total_bytes"]
    assert total - plan["weight_bytes"] - plan["kv_bytes"] <= 40 * MIB

    prompt = "word " * (plan["context_tokens"] - 60)
    command = ("run", real_model, prompt, *options, "--memory", total, "--ignore-eos", "--json")
    # The first load, a later one, and one with nowhere to keep a cache.
    for cache in (tmp_path, tmp_path, "/dev/null/none"):
        done, peak = measure_peak(TAKT, *command, env={"TAKT_CACHE": str(cache)})
        result = json.loads(done.stdout)
        assert result["prompt_tokens"] + len(result["tokens"]) == plan["context_tokens"]
        assert total - 8 * MIB <= peak <= total


def test_a_draft_model_and_a_format_are_within_the_plan(real_model, tmp_path):
    options = ("--context", 256, "--draft-model", real_model, "--draft", 15, "--regex", "[a-z ]+")
    plan = takt_json("plan", real_model, *options)
    assert plan["draft_bytes"] > plan["weight_bytes"] + plan["kv_bytes"]
    command = ("run", real_model, "word " * 200, *options, "--memory", plan["total_bytes"])
    _, peak = measure_peak(TAKT, *command, env={"TAKT_CACHE": str(tmp_path)})
    assert 0.9 * plan["total_bytes"] <= peak <= plan["total_bytes"]


def test_a_first_load_that_needs_more_than_running_is_planned_for(real_model, tmp_path):
    model = make_model("llama")
    model.resize_token_embeddings(49152, mean_resizing=False)
    folder = save_model(model, tmp_path / "model")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink()
        (folder / name).symlink_to(f"{real_model}/{name}")

    plan = takt_json("plan", folder, "--context", 64)
    assert plan["first_load_bytes"] > 0
    options = ("--context", 64, "--max-tokens", 2, "--memory", plan["total_bytes"])
    _, peak = measure_peak(TAKT, "run", folder, "hi", *options)
    assert peak <= plan["total_bytes"]


def test_a_huge_configuration_is_refused_within_the_budget(tmp_path):
    folder = save_model(make_model("llama"), tmp_path)
    edit_json(folder / "config.json", notes=[[]] * 400_000)
    _, peak = measure_peak(TAKT, "run", folder, "hi", "--memory", "24MiB", status=1)
    assert peak <= 24 * MIB
    takt_json("run", folder, "hi", "--max-tokens", 1)


def test_quantize_streams_within_a_small_budget(real_model, tmp_path):
    _, peak = measure_peak(
        TAKT, "quantize", real_model, "-o", tmp_path / "out.gguf", "--memory", "48MiB"
    )
    assert peak <= 48 * MIB < (tmp_path / "out.gguf").stat().st_size


def test_an_open_context_is_shortened_to_fit_and_a_chosen_one_is_not(real_model):
    whole = takt_json("plan", real_model)
    assert whole["context_tokens"] == 4096
    budget = whole["total_bytes"] - whole["kv_bytes"] // 2
    shortened = takt_json("plan", real_model, "--memory", budget)
    assert 2048 <= shortened["context_tokens"] < 2200
    assert shortened["total_bytes"] <= budget

    line = refusal("plan", real_model, "--memory", budget, "--context", 4096)
    assert f"needs {whole['total_bytes']} bytes" in line
    assert f"a context of {shortened['context_tokens']} tokens would fit" in line


def test_a_small_budget_is_refused_before_loading_with_what_would_fit(real_model, tmp_path):
    cache = {"TAKT_CACHE": str(tmp_path)}
    line = refusal("run", real_model, "hi", "--memory", "140MiB", env=cache)
    _, peak = measure_peak(TAKT, "run", real_model, "hi", "--memory", "140MiB", env=cache, status=1)
    assert peak < 16 * MIB
    assert not list(tmp_path.iterdir())

    needed = int(re.search(r"needs (\d+) bytes", line)[1])
    assert takt_json("plan", real_model, "--memory", needed)["total_bytes"] == needed
    refusal("plan", real_model, "--memory", needed - 1)
    context = int(re.search(r"a context of (\d+) tokens would fit with q4_0 weights$", line)[1])
    takt_json("plan", real_model, "--memory", "140MiB", "--weights", "q4_0", "--context", context)


def test_even_an_absurd_budget_gets_the_figures(real_model):
    line = refusal("run", real_model, "hi", "--memory", "1MiB")
    least = re.search(r"needs \d+ bytes.* 256 tokens would fit in (\d+) MiB", line)[1]
    takt_json("plan", real_model, "--memory", f"{least}MiB", "--weights", "q4_0", "--kv", "q8")
