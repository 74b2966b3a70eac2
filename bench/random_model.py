#!/usr/bin/env python3
"""Writes an F16 or Q4_0 GGUF file with random weights, in the exact shape of a real model.

It generates noise, so it serves for speed and memory and never for quality.
"""

import argparse
import itertools
import math
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import gguf
import numpy as np
from numpy.typing import NDArray

SPREAD = 0.02
# Qwen3.5's DeltaNets, which are all its layers but every fourth.
DELTA_KEY_HEADS = 16
DELTA_HEAD_SIZE = 128
DELTA_TAPS = 4
ATTENTION_PERIOD = 4
Q4_COLUMNS = 32
Q4_BLOCK = np.dtype([("scale", np.float16), ("codes", np.uint64, 2)])


@dataclass(frozen=True)
class Shape:
    architecture: str
    layers: int
    width: int
    ffn_width: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    context: int
    delta_value_heads: int = 16
    has_own_head: bool = False


SHAPES = {
    "smollm2-135m": Shape("llama", 30, 576, 1536, 9, 3, 64, 49152, 8192),
    "qwen3-0.6b": Shape("qwen3", 28, 1024, 3072, 16, 8, 128, 151936, 40960),
    "qwen3.5-0.8b": Shape("qwen35", 24, 1024, 3584, 8, 2, 256, 248320, 262144),
    "qwen3.5-27b": Shape("qwen35", 64, 5120, 17408, 24, 4, 256, 248320, 262144, 48, True),
    "bitnet-2b": Shape("bitnet-b1.58", 30, 2560, 6912, 20, 5, 128, 128256, 4096),
}


def delta_net_sizes(shape: Shape) -> dict[str, tuple[int, ...]]:
    heads = shape.delta_value_heads
    heads_width = heads * DELTA_HEAD_SIZE
    inputs_width = 2 * DELTA_KEY_HEADS * DELTA_HEAD_SIZE + heads_width
    return {
        "attn_qkv": (inputs_width, shape.width),
        "attn_gate": (heads_width, shape.width),
        "ssm_beta": (heads, shape.width),
        "ssm_alpha": (heads, shape.width),
        "ssm_conv1d": (inputs_width, DELTA_TAPS),
        "ssm_a": (heads,),
        "ssm_dt": (heads,),
        "ssm_norm": (DELTA_HEAD_SIZE,),
        "ssm_out": (shape.width, heads_width),
    }


def layer_sizes(shape: Shape, index: int) -> dict[str, tuple[int, ...]]:
    q_width = shape.heads * shape.head_size
    kv_width = shape.kv_heads * shape.head_size
    is_hybrid = shape.architecture == "qwen35"
    mixer: dict[str, tuple[int, ...]] = {
        "attn_q": (2 * q_width if is_hybrid else q_width, shape.width),
        "attn_k": (kv_width, shape.width),
        "attn_v": (kv_width, shape.width),
        "attn_output": (shape.width, q_width),
    }
    rest: dict[str, tuple[int, ...]] = {
        "post_attention_norm" if is_hybrid else "ffn_norm": (shape.width,),
        "ffn_gate": (shape.ffn_width, shape.width),
        "ffn_up": (shape.ffn_width, shape.width),
        "ffn_down": (shape.width, shape.ffn_width),
    }
    if is_hybrid and (index + 1) % ATTENTION_PERIOD:
        mixer = delta_net_sizes(shape)
    elif shape.architecture in ("qwen3", "qwen35"):
        rest |= {"attn_q_norm": (shape.head_size,), "attn_k_norm": (shape.head_size,)}
    elif shape.architecture == "bitnet-b1.58":
        rest |= {"attn_sub_norm": (q_width,), "ffn_sub_norm": (shape.ffn_width,)}
    return {"attn_norm": (shape.width,)} | mixer | rest


def tensor_sizes(shape: Shape) -> Iterator[tuple[str, tuple[int, ...]]]:
    endings = {"ssm_a": "", "ssm_dt": ".bias"}
    yield "token_embd.weight", (shape.vocabulary, shape.width)
    if shape.has_own_head:
        yield "output.weight", (shape.vocabulary, shape.width)
    yield "output_norm.weight", (shape.width,)
    for index in range(shape.layers):
        for name, size in layer_sizes(shape, index).items():
            yield f"blk.{index}.{name}{endings.get(name, '.weight')}", size


def is_wide(name: str, size: tuple[int, ...]) -> bool:
    """Whether it is kept in 32 bits."""
    return len(size) == 1 or "conv1d" in name


def random_values(
    random: np.random.Generator, name: str, size: tuple[int, ...], ternary: bool
) -> NDArray[np.floating]:
    if is_wide(name, size):
        return np.full(size, -0.1 if name.endswith("ssm_a") else 1, np.float32)
    if ternary:
        levels = np.array([-SPREAD, 0, SPREAD], np.float16)
        return np.asarray(levels[random.integers(0, 3, size, np.uint8)])
    return np.asarray(random.standard_normal(size, np.float32) * SPREAD, np.float16)


def random_q4(random: np.random.Generator, size: tuple[int, ...]) -> NDArray[np.uint8]:
    """Scales of either sign, as a quantiser writes them, keep the weights' mean at zero."""
    blocks = np.empty(math.prod(size) // Q4_COLUMNS, Q4_BLOCK)
    blocks["scale"] = random.choice([-SPREAD / 4, SPREAD / 4], len(blocks))
    blocks["codes"] = random.integers(0, 1 << 64, (len(blocks), 2), np.uint64)
    return blocks.view(np.uint8)


def words() -> Iterator[str]:
    for length in itertools.count(1):
        for letters in itertools.product(string.ascii_lowercase, repeat=length):
            yield "\u2581" + "".join(letters)
            yield "".join(letters)


def add_tokenizer(writer: gguf.GGUFWriter, size: int) -> None:
    kinds = [gguf.TokenType.UNKNOWN] + [gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.BYTE] * 256
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "\u2581"]
    tokens += itertools.islice(words(), size - len(tokens))
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([-float(rank) for rank in range(size)])
    writer.add_token_types(kinds + [gguf.TokenType.NORMAL] * (size - len(kinds)))
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)


def add_delta_nets(writer: gguf.GGUFWriter, value_heads: int) -> None:
    writer.add_ssm_conv_kernel(DELTA_TAPS)
    writer.add_ssm_state_size(DELTA_HEAD_SIZE)
    writer.add_ssm_group_count(DELTA_KEY_HEADS)
    writer.add_ssm_time_step_rank(value_heads)
    writer.add_ssm_inner_size(value_heads * DELTA_HEAD_SIZE)
    writer.add_full_attention_interval(ATTENTION_PERIOD)
    writer.add_rope_dimension_sections([11, 11, 10, 0])


def add_configuration(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.ffn_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    if shape.architecture == "qwen35":
        add_delta_nets(writer, shape.delta_value_heads)
    writer.add_rope_dimension_count(shape.head_size // (4 if shape.architecture == "qwen35" else 1))
    writer.add_rope_freq_base(5e5)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(shape.vocabulary)


def write_model(
    shape: Shape, path: str, strings: Mapping[str, str] | None = None, four_bits: bool = False
) -> None:
    writer = gguf.GGUFWriter(path, shape.architecture)
    writer.add_file_type(
        gguf.LlamaFileType.MOSTLY_Q4_0 if four_bits else gguf.LlamaFileType.MOSTLY_F16
    )
    add_configuration(writer, shape)
    add_tokenizer(writer, shape.vocabulary)
    for key, text in (strings or {}).items():
        writer.add_string(key, text)

    # Tensors are declared first and then streamed, so that only one is in memory at a time.
    for name, size in tensor_sizes(shape):
        if four_bits and not is_wide(name, size):
            stored = (size[0], size[1] // Q4_COLUMNS * Q4_BLOCK.itemsize)
            writer.add_tensor_info(
                name, stored, np.dtype(np.uint8), math.prod(stored), gguf.GGMLQuantizationType.Q4_0
            )
        else:
            kind = np.dtype(np.float32 if is_wide(name, size) else np.float16)
            writer.add_tensor_info(name, size, kind, math.prod(size) * kind.itemsize)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    random = np.random.default_rng(0)
    for name, size in tensor_sizes(shape):
        ternary = shape.architecture == "bitnet-b1.58" and name.startswith("blk.")
        if four_bits and not is_wide(name, size):
            writer.write_tensor_data(random_q4(random, size))
        else:
            writer.write_tensor_data(random_values(random, name, size, ternary))
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("output")
    parser.add_argument(
        "--q4", action="store_true", help="write Q4_0, for a model too large for F16"
    )
    arguments = parser.parse_args()
    write_model(SHAPES[arguments.shape], arguments.output, four_bits=arguments.q4)


if __name__ == "__main__":
    main()
