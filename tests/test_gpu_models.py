"""Whole models on a GPU, which a software driver stands in for."""

import pytest
import torch
from bitnet_model import make_master, save_ternary
from gpus import GPU
from hybrid_models import make_draft_head, save_with_draft_head
from oracle import make_model, mean_kl, random_tokens, save_model, takt_logits
from support import TAKT, measure_peak, takt_json

PROMPT = "Bearing 7 runs hot; the pump 7 runs hot; bearing 7 runs"
SAMPLED = ("--ignore-eos", "--max-tokens", 10, "--temperature", 0.9, "--seed", 5)
# Steps of up to 16 rows need no cooperative matrices, which a software driver is slow to compile.
SHORT_STEPS = ("--chunk", 16)


@pytest.fixture(scope="module")
def with_draft_head(tmp_path_factory):
    model = make_model("qwen35")
    return save_with_draft_head(model, make_draft_head(model), tmp_path_factory.mktemp("qwen35"))


def answer(model, *options, env=None):
    result = takt_json("run", model, PROMPT, *SHORT_STEPS, *options, env=env)
    assert ("gpu" in result) == (GPU[1] in options)
    return result


def outcome(*arguments, **options):
    result = answer(*arguments, **options)
    return result["tokens"], result.get("logits_hash")


def save_kind(kind, folder):
    if kind == "bitnet":
        save_ternary(make_master(), "multiplied", folder)
        return folder
    return save_model(make_model(kind), folder)


@pytest.mark.full_speed
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("odd-sizes", ("--weights", "f16", "--kv", "q8")),
        ("qwen2", ()),
        ("wide", ("--weights", "q4_k_m")),
        ("bitnet", ()),
        ("qwen35-shared-keys", ()),
        ("lfm2", ()),
        ("gemma3-scaled", ("--kv", "q8")),
    ],
)
def test_each_architecture_gives_the_cpus_bits(driver, tmp_path, kind, options):
    fixed = (save_kind(kind, tmp_path), *SAMPLED, "--hash", *options)
    assert outcome(*fixed, *GPU, env=driver.env) == outcome(*fixed)


def test_batches_drafts_chunks_and_the_cache_change_no_bits(driver, with_draft_head, tmp_path):
    brief = ("--input-tokens", 70, "--requests", 8, "--max-tokens", 5, "--ignore-eos")
    command = ("bench", "consistency", with_draft_head, *brief, "--db", tmp_path / "runs.db")
    [report] = takt_json(*command, *GPU, env=driver.env)["runs"]
    same = {
        case["name"] for case in report["cases"][1:] if case["figures"]["agreement"]["bits"] == 1
    }
    assert same == {"again", "8 at once", "cache on", "draft 3", "chunk 7", "device cpu"}
    assert "llvmpipe" in report["target"]["gpu"]


@pytest.mark.full_speed
def test_a_draft_head_makes_the_cpus_guesses(driver, with_draft_head):
    tokens = random_tokens(12)
    env = driver.env | {"DUMP_DEVICE": GPU[1]}
    on_gpu = takt_logits(with_draft_head, tokens, guesses=True, env=env)
    assert torch.equal(on_gpu, takt_logits(with_draft_head, tokens, guesses=True))


@pytest.mark.full_speed
@pytest.mark.parametrize("depth", [1, 15])
def test_a_draft_model_is_on_the_gpu_too(driver, tmp_path, depth):
    model = save_kind("qwen2", tmp_path)
    drafting = ("--draft-model", model, "--draft", depth)
    drafted = answer(model, *SAMPLED, "--hash", *drafting, *GPU, env=driver.env)
    assert drafted["accepted_tokens"] > 0
    assert (
        drafted["logits_hash"] == answer(model, *SAMPLED, "--hash", "--draft", "off")["logits_hash"]
    )

    plans = [takt_json("plan", model, *more, *GPU, env=driver.env) for more in ((), drafting)]
    assert plans[1]["gpu_weight_bytes"] == 2 * plans[0]["gpu_weight_bytes"]


@pytest.mark.full_speed
def test_a_real_model_is_within_the_kl_bound_of_the_cpu(driver, real_model):
    text = "The conveyor stopped at 06:40 because a bearing in the drive had overheated. " * 2
    text += (
        "The operator locked it out, called maintenance, and wrote the fault in the shift's log."
    )
    tokens = takt_json("tokenize", real_model, stdin=text)["tokens"]
    on_gpu = takt_logits(real_model, tokens, env=driver.env | {"DUMP_DEVICE": GPU[1]})
    on_cpu = takt_logits(real_model, tokens)
    assert len(tokens) > 50
    assert mean_kl(on_cpu, on_gpu) < 1e-3
    assert torch.equal(on_cpu, on_gpu)


@pytest.mark.full_speed
def test_the_host_keeps_to_its_plan_without_the_weights(driver, real_model, tmp_path):
    """A software driver's device memory is the process's too. The check reads every weight."""
    env = driver.env | {"TAKT_CACHE": str(tmp_path), "VK_INSTANCE_LAYERS": ""}
    options = (real_model, "--weights", "f16", "--context", 64, "--chunk", 4, *GPU)
    plan = takt_json("plan", *options, env=env)
    assert plan["gpu_weight_bytes"] > plan["total_bytes"]

    done, peak = measure_peak(TAKT, "doctor", *options, env=env)
    assert "computed" in done.stdout
    assert peak <= plan["total_bytes"] + plan["gpu_bytes"]
