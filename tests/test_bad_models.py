"""A model that cannot be run gets one line that names the cause."""

import os
import random
import subprocess

import gguf
import numpy as np
import pytest
from gguf_files import write_gguf
from oracle import edit_json, make_model, save_model
from support import TAKT, refusal, takt_json
from toy_model import TOKENIZER


@pytest.fixture(scope="module")
def model():
    return make_model("llama")


@pytest.fixture
def folder(model, tmp_path):
    return save_model(model, tmp_path / "model")


@pytest.fixture
def file(model, tmp_path):
    return write_gguf(model, tmp_path / "model.gguf")


def cause(path, *options):
    return refusal("run", path, "hi", "--raw", "--max-tokens", 1, *options)


def test_a_file_cut_at_60_percent_gives_both_sizes(file, folder):
    for model, path in ((file, file), (folder, folder / "model.safetensors")):
        size = path.stat().st_size
        os.truncate(path, size * 6 // 10)
        line = cause(model)
        assert f"{path} is truncated: expected {size} bytes, found {size * 6 // 10}" in line


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        (b"GGUF", "truncated"),
        (b"GGUF\x01\0\0\0" + bytes(40), "version 1"),
        (b"GGUF\x03\0\0\0" + b"\xff" * 40, "the limits are"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_what_is_not_a_gguf_file(content, words, file):
    file.write_bytes(content)
    assert words in cause(file)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "mamba"}, 'unknown architecture "mamba"'),
        ({"model_type": None}, "names no architecture"),
        ({"hidden_size": 128}, "input_layernorm.weight is 1 x 96"),
        ({"rope_scaling": "yarn"}, '"rope_scaling" has the wrong type'),
        ({"quantization_config": "gptq"}, '"quantization_config" has the wrong type'),
        ({"hidden_size": "96"}, '"hidden_size" has the wrong type'),
        ({"hidden_size": -1}, "hidden size of -1"),
        ({"num_hidden_layers": 3}, "lacks the tensor model.layers.2."),
        ({"num_hidden_layers": 1}, "has the tensor model.layers.1."),
        ({"num_attention_heads": None}, "no head count"),
        ({"num_key_value_heads": 4}, "6 heads cannot share 4 KV heads"),
        ({"hidden_act": "gelu"}, '"gelu"'),
        ({"rope_scaling": {"rope_type": "dynamic", "factor": 4}}, '"dynamic" RoPE scaling'),
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4, "beta_fast": 8}}, "YaRN's usual"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "RoPE scaling factor"),
        ({"use_sliding_window": True}, "sliding-window"),
        ({"quantization_config": {"quant_method": "gptq"}}, '"gptq"'),
        ({"model_type": "qwen3"}, "lacks the tensor model.layers.0.self_attn.q_norm.weight"),
    ],
)
def test_a_configuration_that_is_wrong_or_unsupported(changes, words, folder):
    edit_json(folder / "config.json", **changes)
    assert words in cause(folder)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_file_that_is_missing_or_is_not_what_its_name_says(name, folder):
    (folder / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    assert name in cause(folder)
    (folder / name).unlink()
    assert name in cause(folder)


def test_json_as_windows_editors_save_it(folder):
    command = ("run", folder, "hi", "--max-tokens", 2, "--hash")
    expected = takt_json(*command)["logits_hash"]
    for path in folder.glob("*.json"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert takt_json(*command)["logits_hash"] == expected

    (folder / "config.json").write_text("{}", encoding="utf-16")
    assert "config.json is not valid JSON in UTF-8" in cause(folder)


def test_an_unknown_architecture_in_gguf(model, tmp_path):
    def rename(writer):
        writer.add_string("general.architecture", "rwkv7\x1b[2J\n")

    line = cause(write_gguf(model, tmp_path / "model.gguf", change=rename))
    assert 'unknown architecture "rwkv7?[2J?"' in line


def test_a_key_that_is_there_twice(file):
    file.write_bytes(file.read_bytes().replace(b"ggml.eos_token_id", b"ggml.bos_token_id"))
    assert "has the key tokenizer.ggml.bos_token_id twice" in cause(file)


def test_an_unknown_tensor_type(tmp_path):
    def encode(name, values):
        if name != "blk.1.ffn_up.weight":
            return values, gguf.GGMLQuantizationType.F32
        return np.zeros((len(values), 110), np.uint8), gguf.GGMLQuantizationType.Q3_K

    path = write_gguf(make_model("wide"), tmp_path / "model.gguf", encode)
    assert "blk.1.ffn_up.weight has the type q3_k" in cause(path)


def test_a_missing_part_or_shard_is_named(model, tmp_path):
    write_gguf(model, tmp_path / "split.gguf", split_max_tensors=8)
    first, second, _ = sorted(tmp_path.glob("split-*.gguf"))
    second.unlink()
    assert second.name in cause(first)

    folder = save_model(model, tmp_path / "sharded", max_shard_size="200KB")
    shard = max(folder.glob("*.safetensors"))
    shard.unlink()
    assert shard.name in cause(folder)


def test_weights_that_are_not_numbers(tmp_path):
    model = make_model("llama")
    model.model.layers[1].mlp.up_proj.weight.data[3, 4] = float("nan")
    assert "model.layers.1.mlp.up_proj.weight" in cause(save_model(model, tmp_path / "model"))

    # A tensor that needs no converting is not read as numbers until it runs.
    def as_halves(_, values):
        return values.astype(np.float16), gguf.GGMLQuantizationType.F16

    path = write_gguf(model, tmp_path / "model.gguf", as_halves)
    assert "not finite" in cause(path, "--weights", "f16")


def test_a_prompt_longer_than_the_context(folder):
    prompt = "alarm " * 100
    count = len(TOKENIZER.encode(prompt).ids)
    line = refusal("run", folder, prompt, "--raw", "--context", 512)
    assert f"the prompt has {count} tokens, but the context holds 512" in line
    assert "no room for an answer" in refusal("run", folder, prompt, "--raw", "--context", count)


def test_damaged_headers_never_crash(file, folder):
    chance = random.Random(6)
    safetensors = folder / "model.safetensors"
    header_bytes = {
        file: gguf.GGUFReader(file).data_offset,
        safetensors: 8 + int.from_bytes(safetensors.read_bytes()[:8], "little"),
    }
    for model, path in ((file, file), (folder, safetensors)):
        whole = path.read_bytes()
        for _ in range(60):
            damaged = bytearray(whole)
            damaged[chance.randrange(header_bytes[path])] = chance.choice(b"\x00\x01\x7f\xff19")
            path.write_bytes(damaged)
            command = [TAKT, "run", model, "hi", "--raw", "--max-tokens", "1", "--quiet"]
            done = subprocess.run(command, capture_output=True, timeout=60)
            assert (done.returncode, done.stderr.count(b"\n")) in ((0, 0), (1, 1)), done.stderr
