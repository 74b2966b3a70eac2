"""One model, prompt and seed give the same bits however the work is done."""

import itertools

import pytest
from oracle import make_model, save_model
from support import isas_here, takt_json

PROMPT = "Bearing 7 runs hot; 温度正常🔧. " * 14


def outcome(model, prompt, *options):
    result = takt_json(
        "run", model, prompt, "--hash", "--ignore-eos", "--temperature", 0.9, "--seed", 5, *options
    )
    return result["logits_hash"], result["tokens"]


def assert_one_outcome(reference, fixed, threads_and_chunks):
    expected = outcome(*fixed, "--isa", reference)
    isas = isas_here()[reference] or [reference]
    for isa, (threads, chunk) in itertools.product(isas, threads_and_chunks):
        assert outcome(*fixed, "--isa", isa, "--threads", threads, "--chunk", chunk) == expected


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    kinds = ("qwen2", "qwen3", "odd-sizes", "wide", "qwen35-shared-keys", "lfm2", "gemma3-scaled")
    return {kind: save_model(make_model(kind), tmp_path_factory.mktemp(kind)) for kind in kinds}


@pytest.mark.parametrize(
    ("kind", "weights", "kv"),
    [
        ("qwen2", "q8_0", "q8"),
        pytest.param("qwen2", "bf16", "f16", marks=pytest.mark.full_speed),
        pytest.param("qwen3", "q4_0", "f16", marks=pytest.mark.full_speed),
        ("odd-sizes", "f16", "q8"),
        pytest.param("qwen35-shared-keys", "q4_0", "f16", marks=pytest.mark.full_speed),
        ("lfm2", "q8_0", "f16"),
        ("gemma3-scaled", "q8_0", "q8"),
        pytest.param("wide", "q4_k_m", "q8", marks=pytest.mark.full_speed),
    ],
)
@pytest.mark.parametrize("reference", isas_here())
def test_kernels_threads_and_chunks_change_no_bits(models, reference, kind, weights, kv):
    fixed = (models[kind], PROMPT, "--max-tokens", 12, "--weights", weights, "--kv", kv)
    settings = zip(itertools.cycle([1, 2, 3, 7]), [1, 2, 5, 16, 33, 64, 100, 1024], strict=False)
    assert_one_outcome(reference, fixed, list(settings))


def test_the_hash_covers_the_logits(models):
    fixed = (models["qwen3"], "pump", "--max-tokens", 3)
    variants = [(), ("--kv", "q8"), ("--weights", "f16"), ("--max-tokens", 4)]
    assert len({outcome(*fixed, *variant)[0] for variant in variants}) == len(variants)


@pytest.mark.full_speed
@pytest.mark.parametrize(("weights", "kv"), [("q8_0", "f16"), ("q4_0", "q8")])
@pytest.mark.parametrize("reference", isas_here())
def test_real_weights_have_one_hash(real_model, reference, weights, kv):
    prompt = "The conveyor stopped at 06:40 because"
    fixed = (real_model, prompt, "--raw", "--max-tokens", 4, "--weights", weights, "--kv", kv)
    assert_one_outcome(reference, fixed, [(1, 64), (2, 1), (3, 5)])


@pytest.mark.full_speed
def test_cpus_without_fma_stay_close_to_the_others(models):
    def first_logprobs(isa):
        options = ("--weights", "f16", "--max-tokens", 1, "--logprobs", 20, "--isa", isa)
        top = takt_json("run", models["qwen3"], PROMPT, *options)["logprobs"][0]["top"]
        return [alternative["logprob"] for alternative in top]

    fused, unfused = first_logprobs("reference"), first_logprobs("reference-nofma")
    assert fused != unfused
    assert fused == pytest.approx(unfused, abs=2e-3)
