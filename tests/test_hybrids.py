"""Qwen3.5, LFM2 and Gemma 3, in every form that their files take. All on random weights."""

import json
import string

import pytest
import torch
import transformers
from hybrid_models import expected_guesses, make_draft_head, save_with_draft_head, write_hybrid_gguf
from oracle import (
    edit_json,
    expected_logits,
    make_model,
    mean_kl,
    random_tokens,
    randomize,
    save_model,
    takt_logits,
)
from safetensors.torch import load_file, save_file
from support import refusal, takt, takt_json
from toy_model import token_of

TOKENS = random_tokens(300)
HYBRIDS = ["qwen35", "qwen35-shared-keys", "lfm2", "gemma3"]


def assert_matches(model, path):
    assert mean_kl(expected_logits(model, TOKENS), takt_logits(path, TOKENS, "f16")) < 1e-4


@pytest.mark.parametrize("kind", HYBRIDS)
def test_from_gguf(kind, tmp_path):
    model = make_model(kind)
    assert_matches(model, write_hybrid_gguf(model, tmp_path / "model.gguf"))


def test_from_gguf_with_its_projections_in_pairs(tmp_path):
    model = make_model("qwen35-shared-keys")
    assert_matches(model, write_hybrid_gguf(model, tmp_path / "model.gguf", in_pairs=True))


@pytest.mark.parametrize("kind", [*HYBRIDS, "gemma3-scaled"])
def test_quantize_writes_what_a_load_would_pack(kind, tmp_path):
    folder = save_model(make_model(kind), tmp_path / "model")
    takt("quantize", folder, tmp_path / "model.gguf", "--weights", "q4_0")
    written = takt_logits(tmp_path / "model.gguf", TOKENS)
    assert torch.equal(written, takt_logits(folder, TOKENS, "q4_0"))


# ---- Folders as they are published ----

TOWER = {"hidden_size": 32, "intermediate_size": 32}


def test_qwen35_beside_its_picture_encoder(tmp_path):
    tower = {**TOWER, "depth": 1, "num_heads": 2, "out_hidden_size": 96}
    text = make_model("qwen35").config.to_dict()
    config = transformers.Qwen3_5Config(
        text_config=text, vision_config=tower, tie_word_embeddings=True
    )
    model = randomize(transformers.Qwen3_5ForConditionalGeneration(config).eval())
    assert_matches(model, save_model(model, tmp_path))


def test_gemma3_beside_its_picture_encoder(tmp_path):
    tower = {**TOWER, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = make_model("gemma3").config.to_dict()
    config = transformers.Gemma3Config(text_config=text, vision_config=tower)
    model = randomize(transformers.Gemma3ForConditionalGeneration(config).eval())
    assert_matches(model, save_model(model, tmp_path))


def test_gemma3_as_older_folders_spell_it(tmp_path):
    model = make_model("gemma3-scaled")
    edit_json(
        save_model(model, tmp_path) / "config.json",
        layer_types=None,
        sliding_window_pattern=3,
        rope_parameters=None,
        rope_theta=1e6,
        rope_local_base_freq=500.0,
        rope_scaling={"rope_type": "linear", "factor": 8.0},
    )
    assert_matches(model, tmp_path)


def test_lfm2_as_older_folders_spell_it(tmp_path):
    model = make_model("lfm2")
    edit_json(
        save_model(model, tmp_path) / "config.json",
        layer_types=None,
        full_attn_idxs=[2],
        intermediate_size=None,
        block_ff_dim=160,
        rope_parameters=None,
        rope_theta=1e6,
    )
    assert_matches(model, tmp_path)


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("qwen35", {"linear_value_head_dim": 64}, "keys and values of two sizes"),
        ("qwen35", {"linear_num_value_heads": 3}, "needs a multiple of 2"),
        ("qwen35", {"linear_conv_kernel_dim": 9}, "the limit is 8"),
        ("qwen35", {"linear_conv_kernel_dim": 3}, "conv1d.weight is 192 x 4"),
        ("qwen35", {"layer_types": ["mamba"] * 4}, '"layer_types"'),
        ("lfm2", {"layer_types": ["conv"] * 4}, "no layer of full attention"),
        ("lfm2", {"conv_bias": True}, "biases on its convolutions"),
        ("gemma3", {"final_logit_softcapping": 30.0}, "caps its logits"),
        ("gemma3", {"use_bidirectional_attention": True}, "both directions"),
        ("gemma3", {"sliding_window": 0}, "no sliding window"),
    ],
)
def test_a_variant_is_refused_by_name(kind, changes, words, tmp_path):
    edit_json(save_model(make_model(kind), tmp_path) / "config.json", **changes)
    assert words in refusal("plan", tmp_path)


def test_a_hybrid_cannot_be_a_draft_model(tmp_path):
    folder = save_model(make_model("lfm2"), tmp_path)
    assert "cannot be a draft model" in refusal("plan", folder, "--draft-model", folder)


@pytest.mark.full_speed
def test_a_tasks_instruction_is_read_once(tmp_path, request):
    library = request.getfixturevalue("takt")
    task_path = tmp_path / "task.json"
    task = {"version": 1, "labels": ["leak", "heat"], "instruction": "Name the fault. " * 20}
    task_path.write_text(json.dumps(task | {"deadline_ms": 60000}))
    folder = save_model(make_model("gemma3"), tmp_path / "model")
    with library.Runtime() as runtime, runtime.load(folder) as model:
        with runtime.load_task(task_path) as task:
            task.set_model(model)
            task.run("Oil on the floor")
        assert model.stats().cached_tokens > len("Name the fault. " * 20)


# ---- Memory ----


def test_only_the_layers_of_full_attention_grow_with_the_context(tmp_path):
    folder = save_model(make_model("gemma3"), tmp_path)
    short, long = (takt_json("plan", folder, "--context", size) for size in (512, 2048))
    assert long["state_bytes"] == short["state_bytes"] > 0
    config = json.loads((folder / "config.json").read_text())
    layer_bytes = 2 * 2 * config["num_key_value_heads"] * config["head_dim"]
    assert long["kv_bytes"] == 2048 * layer_bytes


@pytest.mark.full_speed
def test_kept_states_give_way_before_the_context(tmp_path):
    folder = save_model(make_model("qwen35-shared-keys"), tmp_path)
    roomy = takt_json("plan", folder)
    tight = takt_json("plan", folder, "--memory", roomy["total_bytes"] - 1)
    assert (roomy["states"], tight["states"]) == (4, 3)
    assert tight["context_tokens"] == roomy["context_tokens"]


# ---- The draft head ----


@pytest.mark.parametrize("form", ["folder", "gguf", "quantized"])
def test_the_draft_head_is_that_of_transformers(form, tmp_path):
    model = make_model("qwen35")
    head = make_draft_head(model)
    path = save_with_draft_head(model, head, tmp_path / "model")
    if form == "gguf":
        path = write_hybrid_gguf(model, tmp_path / "model.gguf", head)
    if form == "quantized":
        path = tmp_path / "model.gguf"
        takt("quantize", tmp_path / "model", path, "--weights", "f16")
    assert_matches(model, path)
    guesses = takt_logits(path, TOKENS, "f16", guesses=True)
    assert mean_kl(expected_guesses(model, head, TOKENS), guesses) < 1e-4


def write_reciting_model(folder):
    """It recites the alphabet. Its draft head can too, but only from the state before the token."""
    model = make_model("qwen35-shared-keys")
    save_with_draft_head(model, make_draft_head(model), folder)
    weights = load_file(folder / "model.safetensors")
    for name, values in weights.items():
        if any(part in name for part in ("o_proj", "out_proj", "down_proj", "norm", "fc", "lm_")):
            values.zero_()
    width = model.config.hidden_size
    for index, letter in enumerate(string.ascii_lowercase):
        weights["model.embed_tokens.weight"][token_of(letter)] = torch.eye(width)[index]
        weights["lm_head.weight"][token_of(letter), index - 1] = 1
        weights["mtp.fc.weight"][index, width + index - 1] = 1
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


@pytest.mark.parametrize("depth", [1, 3, 15])
def test_the_draft_head_drafts(depth, tmp_path):
    folder = write_reciting_model(tmp_path)
    answer = takt_json("run", folder, "ab", "--raw", "--max-tokens", 22, "--draft", depth)
    assert answer["text"] == string.ascii_lowercase[2:24]
    steps = 1 + -(-21 // (1 + min(depth, 7)))
    assert answer["accepted_tokens"] == answer["drafted_tokens"] == 22 - steps
