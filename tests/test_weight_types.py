"""Each GGUF type, read and written, against the `gguf` package."""

import gguf
import numpy as np
import pytest
import torch
from gguf import GGMLQuantizationType as Type
from gguf_files import RawTensor, gguf_tensors, write_gguf
from oracle import expected_logits, make_model, mean_kl, random_tokens, save_model, takt_logits
from support import refusal, takt

TOKENS = random_tokens(70)

# Newer than the package.
Q2_0 = 42

# Where each type's blocks keep their halves, and the largest weight for a scale of one.
HALVES = {
    Type.Q8_0: ([0], 128),
    Type.Q4_0: ([0], 8),
    Type.Q4_1: ([0, 2], 16),
    Type.Q5_0: ([0], 16),
    Type.Q5_1: ([0, 2], 32),
    Type.IQ4_NL: ([0], 128),
    Type.Q4_K: ([0, 2], 512),
    Type.Q5_K: ([0, 2], 1024),
    Type.Q6_K: ([208], 2048),
    Type.TQ1_0: ([52], 1),
    Type.TQ2_0: ([64], 2),
    Type.Q1_0: ([0], 1),
    Q2_0: ([0], 2),
}
SIZES = {**gguf.GGML_QUANT_SIZES, Q2_0: (64, 18)}


def random_blocks(kind, shape, random):
    """Every bit random but for the scales, so that each field of the layout is exercised."""
    columns, size = SIZES[kind]
    blocks = random.integers(0, 256, (shape[0], shape[1] // columns, size), np.uint8)
    offsets, largest = HALVES[kind]
    for offset in offsets:
        scales = random.uniform(-0.15, 0.15, (*blocks.shape[:2], 1)) / largest
        blocks[..., offset : offset + 2] = scales.astype(np.float16).view(np.uint8)
    return blocks.reshape(shape[0], -1)


def dequantize(data, kind):
    if kind not in (Type.Q1_0, Q2_0):
        return gguf.dequantize(data, kind)
    blocks = data.reshape(-1, 18)
    scales = blocks[:, :2].copy().view(np.float16).astype(np.float32)
    bits = np.unpackbits(blocks[:, 2:], axis=1, bitorder="little").astype(np.float32)
    levels = 2 * bits - 1 if kind == Type.Q1_0 else bits[:, 0::2] + 2 * bits[:, 1::2] - 1
    return (levels * scales).reshape(len(data), -1)


def write_random_weights(model, path, kinds):
    """Gives the matrices these types in turn, and puts the same weights in `model`."""
    random = np.random.default_rng(0)
    encoded = {}
    for name, parameter, values in gguf_tensors(model):
        if values.ndim == 2:
            kind = kinds[len(encoded) % len(kinds)]
            blocks = random_blocks(kind, values.shape, random)
            encoded[name] = (RawTensor(blocks.tobytes(), values.shape), kind)
            parameter.data = torch.from_numpy(dequantize(blocks, kind))
    return write_gguf(model, path, lambda name, _: encoded[name])


def read_weights(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize(
    "kinds",
    [[kind] for kind in HALVES] + [list(HALVES)],
    ids=[*(getattr(kind, "name", "Q2_0") for kind in HALVES), "mixed"],
)
def test_each_type_runs_and_unpacks_without_loss(kinds, tmp_path):
    model = make_model("wide")
    path = write_random_weights(model, tmp_path / "model.gguf", kinds)
    # Inputs are rounded to 8 bits, by up to 1% where 256 share a scale.
    assert mean_kl(expected_logits(model, TOKENS), takt_logits(path, TOKENS)) < 3e-3

    takt("quantize", path, "-o", tmp_path / "f16.gguf", "--weights", "f16")
    unpacked = read_weights(tmp_path / "f16.gguf")
    for name, _, values in gguf_tensors(model):
        if values.ndim == 2:
            assert np.array_equal(unpacked[name].data, values.astype(np.float16))


@pytest.mark.parametrize("weights", ["f16", "bf16", "q8_0", "q4_0", "q4_k_m"])
@pytest.mark.parametrize("kind", ["llama3", "llama-biases", "yarn", "wide"])
def test_quantize_writes_what_packing_runs(kind, weights, tmp_path):
    model = make_model(kind)
    folder = save_model(model, tmp_path / "model")
    path = tmp_path / "model.gguf"
    takt("quantize", folder, "-o", path, "--weights", weights)
    assert torch.equal(takt_logits(path, TOKENS, weights), takt_logits(folder, TOKENS, weights))

    # The most that each searched type may be off, as a share of the weights' spread.
    error_bounds = {Type.Q4_K: 0.075, Type.Q6_K: 0.019}
    written = read_weights(path)
    for name, _, values in gguf_tensors(model):
        data, written_type = written[name].data, written[name].tensor_type
        if written_type in error_bounds:
            error = gguf.dequantize(data, written_type) - values
            assert error.std() < error_bounds[written_type] * values.std()
        else:
            assert data.tobytes() == gguf.quantize(values, written_type).tobytes(), name


def test_q4_k_m_keeps_more_bits_where_they_matter(tmp_path):
    folder = save_model(make_model("wide"), tmp_path / "model")
    takt("quantize", folder, "-o", tmp_path / "model.gguf", "--weights", "q4_k_m")
    written = read_weights(tmp_path / "model.gguf")
    finer = {name for name, tensor in written.items() if tensor.tensor_type == Type.Q6_K}
    assert finer == {"output.weight", "blk.1.attn_v.weight", "blk.1.ffn_down.weight"}


def test_the_early_layout_that_took_the_number_of_q2_0_is_named(tmp_path):
    def encode(_, values):
        return RawTensor(bytes(values.size // 128 * 34), values.shape), Q2_0

    path = write_gguf(make_model("wide"), tmp_path / "model.gguf", encode)
    assert "early layout of Q2_0" in refusal("run", path, "hi", "--raw")
