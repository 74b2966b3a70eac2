"""BitNet b1.58 against `transformers`, on random weights, from each kind of file."""

import copy
import json

import gguf
import pytest
import torch
from bitnet_model import (
    STYLES,
    i2_s_bytes,
    levels_and_magnitude,
    make_master,
    projections,
    save_ternary,
)
from gguf import GGMLQuantizationType as Type
from gguf_files import RawTensor, gguf_tensors, write_gguf
from oracle import (
    edit_json,
    expected_logits,
    make_model,
    mean_kl,
    random_tokens,
    save_model,
    takt_logits,
)
from safetensors.torch import load_file, save_file
from support import isas_here, refusal, takt, takt_json
from tokenizers import Regex, pre_tokenizers
from toy_model import END, TOKENIZER

TOKENS = random_tokens(90)
I2_S = 36
# A rounding that goes the other way in one layer changes many in the next.
MOST_KL = 2e-3


@pytest.fixture(scope="module", autouse=True)
def without_compiling():
    with torch.compiler.set_stance("force_eager"):
        yield


@pytest.fixture(scope="module")
def master():
    return make_master()


@pytest.fixture(scope="module")
def published(master, tmp_path_factory):
    """A folder like that of the published model, and its logits."""
    folder = tmp_path_factory.mktemp("bitnet")
    return folder, expected_logits(save_ternary(master, "multiplied", folder), TOKENS)


def encoder(kind):
    def encode(name, values):
        if not name.startswith("blk."):
            return values, Type.F32
        levels, magnitude = (part.numpy() for part in levels_and_magnitude(values))
        if kind == I2_S:
            return RawTensor(i2_s_bytes(levels, magnitude), values.shape), kind
        return gguf.quantize(levels * magnitude, kind), kind

    return encode


def write_bitnet(master, path, kind=I2_S, architecture="bitnet-b1.58", change=None):
    return write_gguf(master, path, encoder(kind), change, architecture)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("model_type", ["bitnet", "llama"])
def test_each_kind_of_folder(model_type, style, tmp_path):
    model = save_ternary(make_master(model_type), style, tmp_path)
    assert mean_kl(expected_logits(model, TOKENS), takt_logits(tmp_path, TOKENS, "f16")) < MOST_KL


@pytest.mark.parametrize(
    ("architecture", "kind"),
    [
        ("bitnet-b1.58", I2_S),
        ("bitnet-25", I2_S),
        ("bitnet-b1.58", Type.TQ1_0),
        ("bitnet", Type.TQ2_0),
        ("bitnet-b1.58", Type.F16),
    ],
)
def test_each_kind_of_gguf(architecture, kind, master, published, tmp_path):
    folder, expected = published
    path = write_bitnet(master, tmp_path / "model.gguf", kind, architecture)
    actual = takt_logits(path, TOKENS, "f16")
    assert mean_kl(expected, actual) < MOST_KL
    if kind in (I2_S, Type.F16):
        assert torch.equal(actual, takt_logits(folder, TOKENS, "f16"))


@pytest.mark.parametrize("kind", [I2_S, Type.TQ2_0])
def test_a_tokens_whole_input_shares_one_scale(kind, tmp_path):
    # One huge input leaves the others few levels, unless scales are for smaller blocks.
    master = make_master(num_hidden_layers=1)
    master.model.layers[0].post_attention_layernorm.weight.data[7] = 300
    for matrix in (master.model.layers[0].mlp.gate_proj, master.model.layers[0].mlp.up_proj):
        matrix.weight.data[:, 7] = 0
    expected = expected_logits(save_ternary(master, "multiplied", tmp_path), TOKENS)

    unrounded = copy.deepcopy(master)
    for _, linear in projections(unrounded):
        linear.weight.data = torch.mul(*levels_and_magnitude(linear.weight.data))
    cost_of_rounding = mean_kl(expected, expected_logits(unrounded, TOKENS))
    path = write_bitnet(master, tmp_path / "model.gguf", kind)
    assert mean_kl(expected, takt_logits(path, TOKENS, "f16")) < cost_of_rounding / 10


def test_the_embedding_is_quantised_and_the_projections_take_two_bits(master, published):
    folder, expected = published
    ternary_weights = sum(linear.weight.numel() for _, linear in projections(master))
    embedding_weights = master.model.embed_tokens.weight.numel()
    least = ternary_weights / 4 + embedding_weights * 34 / 32
    assert least < takt_json("plan", folder)["weight_bytes"] < 1.1 * least
    assert mean_kl(expected, takt_logits(folder, TOKENS)) < MOST_KL


@pytest.mark.parametrize("weights", ["q8_0", "tq2_0"])
def test_quantize_keeps_every_ternary_weight(weights, master, published, tmp_path):
    folder, _ = published
    path = tmp_path / "model.gguf"
    takt("quantize", folder, "-o", path, "--weights", weights)
    assert torch.equal(takt_logits(path, TOKENS), takt_logits(folder, TOKENS, weights))

    written = path.read_bytes()
    for name, _, values in gguf_tensors(master):
        if name.startswith("blk.") and values.ndim == 2:
            data, _ = encoder(I2_S if weights == "q8_0" else Type.TQ2_0)(name, values)
            assert data.tobytes() in written, name


def test_a_ternary_llama_stays_ternary_through_each_file(tmp_path):
    folder, first, second = tmp_path / "model", tmp_path / "i2_s.gguf", tmp_path / "tq2_0.gguf"
    save_ternary(make_master("llama"), "multiplied", folder)
    takt("quantize", folder, "-o", first, "--weights", "f16")
    takt("quantize", first, "-o", second, "--weights", "tq2_0")
    assert torch.equal(takt_logits(first, TOKENS, "f16"), takt_logits(folder, TOKENS, "f16"))
    assert torch.equal(takt_logits(second, TOKENS), takt_logits(first, TOKENS, "tq2_0"))


def test_keys_that_a_folder_leaves_out_have_bitnets_defaults(master, published, tmp_path):
    save_ternary(master, "multiplied", tmp_path)
    edit_json(tmp_path / "config.json", rope_parameters=None, rms_norm_eps=None, hidden_act=None)
    assert torch.equal(takt_logits(tmp_path, TOKENS), takt_logits(published[0], TOKENS))


def test_tq2_0_is_refused_for_weights_that_are_not_ternary(tmp_path):
    folder = save_model(make_model("wide"), tmp_path / "model")
    line = refusal("quantize", folder, "-o", tmp_path / "out.gguf", "--weights", "tq2_0")
    assert "q_proj.weight is not ternary" in line
    assert not (tmp_path / "out.gguf").exists()


@pytest.mark.full_speed
@pytest.mark.parametrize("weights", ["q8_0", "tq2_0"])
def test_every_instruction_set_and_prompt_length_gives_the_references_bits(weights, published):
    def logits_hash(length, isa, chunk):
        options = ("--raw", "--hash", "--max-tokens", 2, "--ignore-eos", "--weights", weights)
        prompt = "Valve 7 is stuck half open again."[: length - 1]
        result = takt_json("run", published[0], prompt, *options, "--isa", isa, "--chunk", chunk)
        return result["prompt_tokens"], result["logits_hash"]

    for reference, isas in isas_here().items():
        for length in range(1, 34):
            expected = logits_hash(length, reference, 64)
            assert expected[0] == length
            for isa in isas:
                assert logits_hash(length, isa, 64) == logits_hash(length, isa, 1) == expected


def as_officially_published(writer):
    """No pre-tokenizer, another model's template, and no word on what ends a turn."""
    keys = writer.kv_data[0]
    del keys["tokenizer.ggml.pre"]
    tokens = keys["tokenizer.ggml.tokens"].value
    tokens[tokens.index(END)] = "<|eot_id|>"
    tokens[tokens.index("qq")] = "34"
    keys["tokenizer.ggml.merges"].value = ["3 4"]
    writer.add_eos_token_id(TOKENIZER.token_to_id("<|turn|>"))
    writer.add_chat_template(
        "{% for m in messages %}Human: {{ m.content }}\n\nBITNETAssistant: {% endfor %}"
    )


def test_the_official_ggufs_defects_are_mended(master, tmp_path):
    path = write_bitnet(master, tmp_path / "model.gguf", change=as_officially_published)
    messages = [
        {"role": "system", "content": " Be brief.\n"},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
        {"role": "user", "content": "Status?"},
    ]
    rendered = takt_json("tokenize", path, "--chat", stdin=json.dumps(messages))
    assert rendered["prompt"] == (
        "System: Be brief.<|eot_id|>User: Hi<|eot_id|>Assistant: Hello<|eot_id|>"
        "User: Status?<|eot_id|>Assistant: "
    )

    # Llama 3's pattern cuts digits into threes, so only the second 3 and 4 can merge.
    threes = pre_tokenizers.Split(Regex(r"\p{N}{1,3}"), "isolated")
    assert [piece for piece, _ in threes.pre_tokenize_str("123434")] == ["123", "434"]
    pieces = takt_json("tokenize", path, "--pieces", "--no-markers", stdin="123434")["pieces"]
    assert pieces == ["1", "2", "3", "4", "34"]

    end_of_turn = TOKENIZER.token_to_id(END)
    answer = takt_json("run", path, "Hi", "--logit-bias", f"{end_of_turn}=1000")
    assert (answer["tokens"], answer["finish_reason"]) == ([end_of_turn], "stop")


def test_an_early_reproduction_with_silu_is_refused(master, tmp_path):
    def with_llama_2s_tokenizer(writer):
        writer.add_tokenizer_model("llama")

    path = write_bitnet(master, tmp_path / "m.gguf", Type.TQ2_0, "bitnet", with_llama_2s_tokenizer)
    assert "early reproduction of BitNet" in refusal("run", path, "Hi")


@pytest.mark.parametrize(
    ("quantization", "words"),
    [
        (None, "has no quantization_config"),
        ({"linear_class": "other"}, 'linear_class "other"'),
        ({"modules_to_not_convert": ["q_proj"]}, "some of its projections as floats"),
        (STYLES["online"], "q_proj.weight has the type U8"),
    ],
)
def test_a_configuration_that_does_not_fit_the_weights(quantization, words, master, tmp_path):
    save_ternary(master, "multiplied", tmp_path)
    changed = quantization and {"quant_method": "bitnet", **quantization}
    edit_json(tmp_path / "config.json", quantization_config=changed)
    assert words in refusal("run", tmp_path, "Hi")


def test_a_scale_that_is_missing_or_impossible(master, tmp_path):
    save_ternary(master, "divided", tmp_path)
    tensors = load_file(tmp_path / "model.safetensors")
    name = "model.layers.1.mlp.up_proj.weight_scale"
    save_file({**tensors, name: torch.zeros(1)}, tmp_path / "model.safetensors")
    assert "up_proj.weight is huge or not a number" in refusal("run", tmp_path, "Hi")

    kept = {other: tensor.clone() for other, tensor in tensors.items() if other != name}
    save_file(kept, tmp_path / "model.safetensors")
    assert f"lacks the tensor {name}" in refusal("run", tmp_path, "Hi")
