"""takt's logits against those of `transformers` in float32."""

import json

import pytest
import torch
import transformers
from gguf_files import write_gguf
from oracle import (
    KINDS,
    LLAMA3_ROPE,
    edit_json,
    expected_logits,
    make_model,
    mean_kl,
    random_tokens,
    save_model,
    takt_logits,
)
from support import ROOT, shared_file, takt_json

# Past two spans of attention, and not a whole number of pages.
TOKENS = random_tokens(530)


@pytest.mark.parametrize("kind", KINDS)
def test_each_architecture_from_a_folder(kind, tmp_path):
    model = make_model(kind)
    save_model(model, tmp_path)
    expected = expected_logits(model, TOKENS)
    assert mean_kl(expected, takt_logits(tmp_path, TOKENS, "f16")) < 1e-4
    assert mean_kl(expected, takt_logits(tmp_path, TOKENS, "f16", "q8")) < 3e-3
    assert mean_kl(expected, takt_logits(tmp_path, TOKENS, "bf16")) < 1e-3
    assert mean_kl(expected, takt_logits(tmp_path, TOKENS)) < 3e-2


@pytest.mark.parametrize("kind", ["llama", "llama3", "llama-biases", "qwen2", "qwen3", "yarn"])
def test_each_architecture_from_gguf(kind, tmp_path):
    model = make_model(kind)
    path = write_gguf(model, tmp_path / "model.gguf")
    assert mean_kl(expected_logits(model, TOKENS), takt_logits(path, TOKENS, "f16")) < 1e-4


def test_rope_scaling_as_older_folders_spell_it(tmp_path):
    model = make_model("llama3")
    save_model(model, tmp_path)
    scaling = {key: value for key, value in LLAMA3_ROPE.items() if key != "rope_theta"}
    edit_json(tmp_path / "config.json", rope_parameters=None, rope_theta=5e5, rope_scaling=scaling)
    expected = expected_logits(model, TOKENS)
    assert mean_kl(expected, takt_logits(tmp_path, TOKENS, "f16")) < 1e-4

    edit_json(tmp_path / "config.json", rope_scaling=None)
    assert mean_kl(expected, takt_logits(tmp_path, TOKENS, "f16")) > 0.1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_sharded_safetensors_of_each_float_type(dtype, tmp_path):
    model = make_model("qwen2")
    frequencies = model.model.rotary_emb.inv_freq.clone()
    save_model(model.to(dtype), tmp_path, max_shard_size="100KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2
    model.float().model.rotary_emb.inv_freq.copy_(frequencies)
    assert mean_kl(expected_logits(model, TOKENS), takt_logits(tmp_path, TOKENS, "f16")) < 1e-4


def test_a_split_gguf_opens_from_any_part(tmp_path):
    model = make_model("llama")
    whole = takt_logits(write_gguf(model, tmp_path / "whole.gguf"), TOKENS[:20])
    write_gguf(model, tmp_path / "split.gguf", split_max_tensors=8)
    parts = sorted(tmp_path.glob("split-*.gguf"))
    assert len(parts) == 3
    for part in parts:
        assert torch.equal(takt_logits(part, TOKENS[:20]), whole)


@pytest.fixture(scope="module")
def real(real_model):
    model = transformers.AutoModelForCausalLM.from_pretrained(real_model, dtype=torch.float32)
    return model.eval(), transformers.AutoTokenizer.from_pretrained(real_model)


@pytest.mark.full_speed
@pytest.mark.parametrize("name", [None, "text-en/wiki.test.raw", "text-zh/rust_book_zh_prose.txt"])
def test_real_weights_in_f16(name, real, real_model):
    model, tokenizer = real
    text = (shared_file(name) if name else ROOT / "docs" / "commands.md").read_text()
    tokens = tokenizer.encode(text[:8000])[:600]
    assert mean_kl(expected_logits(model, tokens), takt_logits(real_model, tokens, "f16")) < 1e-3


@pytest.mark.full_speed
def test_real_perplexity_in_q8_0(real, real_model, tmp_path):
    model, tokenizer = real
    text = shared_file("text-en/wiki.test.raw").read_text()[:30000].strip()
    (tmp_path / "text").write_text(text)
    losses = []
    for window in torch.tensor(tokenizer.encode(text)[: 6 * 512]).view(6, 512):
        logits = expected_logits(model, window.tolist())
        losses.append(torch.nn.functional.cross_entropy(logits[256:-1], window[257:]))
    expected = torch.stack(losses).mean().exp().item()

    for kv in ("f16", "q8"):
        result = takt_json("perplexity", real_model, tmp_path / "text", "--windows", 6, "--kv", kv)
        assert result["perplexity"] == pytest.approx(expected, rel=0.01)


@pytest.mark.full_speed
def test_real_chat_is_that_of_transformers(real, real_model):
    model, tokenizer = real
    messages = [{"role": "user", "content": "Why does a pump cavitate?"}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert (
        takt_json("tokenize", real_model, "--chat", stdin=json.dumps(messages))["tokens"] == prompt
    )

    expected = model.generate(torch.tensor([prompt]), max_new_tokens=24)[0, len(prompt) :]
    answer = takt_json(
        "run", real_model, messages[0]["content"], "--max-tokens", 24, "--weights", "f16"
    )
    assert answer["tokens"] == expected.tolist()
    assert answer["text"] == tokenizer.decode(expected, skip_special_tokens=True)
