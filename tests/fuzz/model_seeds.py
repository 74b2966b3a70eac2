"""The smallest models that use each feature of their formats, as parts of the targets' inputs."""

import json
import math
import struct
import tempfile
from pathlib import Path

import gguf
import onnx
import onnx_models
import tokenizer_cases as cases
from tokenizers import AddedToken, Tokenizer, models, normalizers, processors
from tokenizers import pre_tokenizers as pre

HEAD = 32
# Small and finite, as floats of any width and as the scales of any quantised block.
WEIGHTS = bytes([0x11, 0x2C, 0x52, 0x3C, 0x25, 0xA9, 0x15, 0xBC])
TOKENS = ["<unk>", "<s>", "</s>", "a", "b", "ab", "▁", "Ġ", "<0x61>", "<think>"]
TOKEN_TYPES = [2, 3, 3, 1, 1, 1, 1, 1, 6, 4]
TEMPLATE = "{{ messages[0].content }}"

# ---- Tensors ----


def tensor_shapes(architecture, width):
    """By the `gguf` package's kinds of tensor, of a model with one layer."""
    kind = gguf.MODEL_TENSOR
    is_bitnet = architecture.startswith("bitnet")
    inner = width if is_bitnet else HEAD
    shapes = {kind.TOKEN_EMBD: [len(TOKENS), width]}
    shapes |= dict.fromkeys([kind.OUTPUT_NORM, kind.ATTN_NORM, kind.FFN_NORM], [width])
    shapes |= dict.fromkeys([kind.ATTN_Q, kind.FFN_GATE, kind.FFN_UP], [inner, width])
    shapes |= dict.fromkeys([kind.ATTN_K, kind.ATTN_V], [HEAD, width])
    shapes |= dict.fromkeys([kind.ATTN_OUT, kind.FFN_DOWN], [width, inner])
    if architecture == "qwen3":
        shapes |= dict.fromkeys([kind.ATTN_Q_NORM, kind.ATTN_K_NORM], [HEAD])
    if is_bitnet:
        shapes |= dict.fromkeys([kind.ATTN_SUB_NORM, kind.FFN_SUB_NORM], [inner])
    for each, shape in shapes.items():
        name = gguf.TENSOR_NAMES[each].format(bid=0)
        yield f"{name}.weight", shape
        if architecture == "qwen2" and each in (kind.ATTN_Q, kind.ATTN_K, kind.ATTN_V):
            yield f"{name}.bias", shape[:1]


# ---- GGUF ----


def gguf_value(value):
    """Its type and its bytes."""
    kind = gguf.GGUFValueType
    if isinstance(value, str):
        return kind.STRING, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        kinds, items = zip(*map(gguf_value, value), strict=True)
        return kind.ARRAY, struct.pack("<IQ", kinds[0], len(items)) + b"".join(items)
    code, form = {bool: (kind.BOOL, "?"), int: (kind.INT32, "i"), float: (kind.FLOAT32, "f")}[
        type(value)
    ]
    return code, struct.pack(f"<{form}", value)


def gguf_header(values, tensors, matrix_type=0):
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(values))
    for key, value in values.items():
        kind, content = gguf_value(value)
        header += gguf_value(key)[1] + struct.pack("<I", kind) + content
    offset = 0
    for name, shape in tensors:
        # Types from 10 on have blocks that are longer than a head.
        fits = len(shape) == 2 and (shape[1] > HEAD or matrix_type < 10) and "blk" in name
        kind = matrix_type if fits else 0
        header += gguf_value(name)[1] + struct.pack(f"<I{len(shape)}Q", len(shape), *shape[::-1])
        header += struct.pack("<IQ", kind, offset)
        offset += math.prod(shape) * (2 if kind else 4)
        offset += -offset % 32
    return header + bytes(-len(header) % 32)


def gguf_values(architecture, width, more=()):
    inner = width if architecture.startswith("bitnet") else HEAD
    own = {
        "block_count": 1,
        "context_length": 128,
        "embedding_length": width,
        "feed_forward_length": inner,
        "attention.head_count": inner // HEAD,
        "attention.head_count_kv": 1,
        "attention.key_length": HEAD,
        "attention.layer_norm_rms_epsilon": 1e-5,
        **dict(more),
    }
    tokenizer = {"tokens": TOKENS, "token_type": TOKEN_TYPES, "bos_token_id": 1, "eos_token_id": 2}
    if architecture == "llama":
        tokenizer |= {"model": "llama", "scores": [0.0] * len(TOKENS), "add_space_prefix": True}
    else:
        tokenizer |= {"model": "gpt2", "pre": "qwen2", "merges": ["a b"], "add_bos_token": True}
    return {
        "general.architecture": architecture,
        **{f"{architecture}.{key}": value for key, value in own.items()},
        **{f"tokenizer.ggml.{key}": value for key, value in tokenizer.items()},
        "tokenizer.chat_template": TEMPLATE,
    }


def gguf_model(architecture, width=HEAD, matrix_type=0, own=(), values=(), tensors=()):
    values = gguf_values(architecture, width, own) | dict(values)
    tensors = [*tensor_shapes(architecture, width), *tensors]
    return gguf_header(values, tensors, matrix_type), WEIGHTS


def in_layer(layer, shapes):
    endings = {"ssm_a": "", "ssm_dt": ".bias"}
    return [(f"blk.{layer}.{name}{endings.get(name, '.weight')}", shape) for name, shape in shapes]


def hybrid_model(architecture, own, mixer, norms):
    """Its first layer has this mixer, or else attention, and its second attention."""
    square, vector = [HEAD, HEAD], [HEAD]
    attention = [(f"attn_{name}", square) for name in ("k", "v", "output")]
    attention += [("attn_q", [HEAD * (2 if architecture == "qwen35" else 1), HEAD])]
    attention += [("attn_q_norm", vector), ("attn_k_norm", vector)]
    rest = [(f"ffn_{name}", square) for name in ("gate", "up", "down")]
    rest += [(name, vector) for name in ("attn_norm", *norms)]
    final_norm = "token_embd_norm" if architecture == "lfm2" else "output_norm"
    tensors = [("token_embd.weight", [len(TOKENS), HEAD]), (f"{final_norm}.weight", vector)]
    tensors += in_layer(0, (mixer or attention) + rest) + in_layer(1, attention + rest)
    if "nextn_predict_layers" in own:
        head = [(f"nextn.{name}", vector) for name in ("enorm", "hnorm", "shared_head_norm")]
        tensors += in_layer(2, [*attention, *rest, *head, ("nextn.eh_proj", [HEAD, 2 * HEAD])])
    values = gguf_values(architecture, HEAD, {"block_count": 2} | own)
    return gguf_header(values, tensors), WEIGHTS


def hybrid_seeds():
    sizes = {"conv_kernel": 4, "group_count": 1, "time_step_rank": 1, "state_size": HEAD}
    own = {f"ssm.{key}": size for key, size in sizes.items()}
    own |= {"block_count": 3, "nextn_predict_layers": 1, "rope.dimension_count": 8}
    own |= {"attention.recurrent_layers": [True, False, False]}
    delta_net = [("attn_qkv_gate", [4 * HEAD, HEAD]), ("ssm_beta_alpha", [2, HEAD])]
    delta_net += [("ssm_conv1d", [3 * HEAD, 4]), ("ssm_a", [1]), ("ssm_dt", [1])]
    delta_net += [("ssm_norm", [HEAD]), ("ssm_out", [HEAD, HEAD])]
    yield hybrid_model("qwen35", own, delta_net, ["post_attention_norm"])

    own = {"attention.head_count_kv": [0, 1], "shortconv.l_cache": 3}
    convolution = [("shortconv.in_proj", [3 * HEAD, HEAD]), ("shortconv.conv", [HEAD, 3])]
    convolution += [("shortconv.out_proj", [HEAD, HEAD])]
    yield hybrid_model("lfm2", own, convolution, ["ffn_norm"])

    own = {"attention.sliding_window": 3, "attention.sliding_window_pattern": 2}
    yield hybrid_model("gemma3", own, None, ["ffn_norm", "post_attention_norm", "post_ffw_norm"])


def gguf_seeds():
    yield from hybrid_seeds()
    for matrix_type in (0, 1, 2, 3, 6, 7, 8):
        yield gguf_model("llama", matrix_type=matrix_type)
    for matrix_type in (12, 13, 14, 20, 30, 34, 35, 41, 42):
        yield gguf_model("qwen3", 256, matrix_type)
    yield gguf_model("bitnet-b1.58", 128, 36)
    yield gguf_model("bitnet", 128, 36, values={"tokenizer.chat_template": "BITNETAssistant"})
    sampling = {"temp": 0.7, "top_k": 3, "top_p": 0.9, "min_p": 0.1, "penalty_repeat": 1.1}
    yield gguf_model("qwen2", values={f"general.sampling.{k}": v for k, v in sampling.items()})
    yield gguf_model(
        "qwen3", own={"pooling_type": 1, "attention.causal": True, "rope.freq_base": 1e4}
    )
    yarn = {"type": "yarn", "factor": 2.0, "original_context_length": 64}
    yield gguf_model("qwen3", own={f"rope.scaling.{key}": value for key, value in yarn.items()})
    yield gguf_model("llama", tensors=[("rope_freqs.weight", [HEAD // 2])])
    yield gguf_model(
        "llama", values={"general.alignment": 64}, tensors=[("output.weight", [10, HEAD])]
    )

    tensors = list(tensor_shapes("llama", HEAD))
    first = gguf_values("llama", HEAD) | {"split.no": 0, "split.count": 2}
    second = {"split.no": 1, "split.count": 2}
    yield gguf_header(first, tensors[:4]), WEIGHTS, gguf_header(second, tensors[4:])


# ---- Folders ----

FOLDER_NAMES = {
    "token_embd": "embed_tokens",
    "output_norm": "norm",
    "blk": "layers",
    "attn_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "attn_output": "self_attn.o_proj",
    "attn_sub_norm": "self_attn.attn_sub_norm",
    "ffn_sub_norm": "mlp.ffn_sub_norm",
    **{f"attn_{name}": f"self_attn.{name}_proj" for name in "qkv"},
    **{f"attn_{name}_norm": f"self_attn.{name}_norm" for name in "qk"},
    **{f"ffn_{name}": f"mlp.{name}_proj" for name in ("gate", "up", "down")},
}


def safetensors_header(architecture, width, dtype):
    ends = [0]

    def entry(dtype, shape):
        ends.append(ends[-1] + math.prod(shape) * {"F32": 4, "U8": 1}.get(dtype, 2))
        return {"dtype": dtype, "shape": shape, "data_offsets": ends[-2:]}

    header = {"__metadata__": {"format": "pt"}}
    for name, shape in tensor_shapes(architecture, width):
        name = ".".join(["model", *(FOLDER_NAMES.get(word, word) for word in name.split("."))])
        if dtype != "U8":
            header[name] = entry(dtype, shape)
        elif "_proj" in name:
            header[name] = entry("U8", [shape[0] // 4, shape[1]])
            header[f"{name}_scale"] = entry("BF16", [1])
        else:
            header[name] = entry("F32", shape)
    return header


def small_tokenizer():
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(TOKENS)}, [("a", "b")]))
    tokenizer.pre_tokenizer = cases.GPT2
    tokenizer.add_special_tokens(TOKENS[:3])
    return tokenizer.to_str()


def language_model_folder(architecture, dtype, width=HEAD, **changes):
    inner = width if architecture == "bitnet" else HEAD
    config = {
        "model_type": architecture,
        "num_hidden_layers": 1,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_attention_heads": inner // HEAD,
        "num_key_value_heads": 1,
        "head_dim": HEAD,
        "vocab_size": len(TOKENS),
        "max_position_embeddings": 128,
        "tie_word_embeddings": True,
        "eos_token_id": 2,
    }
    header = safetensors_header(architecture, width, dtype)
    return config | changes, header, WEIGHTS, small_tokenizer()


def encoder_folder():
    with tempfile.TemporaryDirectory() as name:
        onnx_models.write_tiny_bert(Path(name), outputs=["logits"])
        model = onnx.load(Path(name) / "model.onnx")
        config = (Path(name) / "config.json").read_text()
    # takt reads only the shapes, and counts the nodes.
    del model.graph.node[3:]
    del model.graph.initializer[4:]
    for weight in model.graph.initializer:
        weight.ClearField("raw_data")
    return config, *[""] * 6, model.SerializeToString()


def configuration_seeds():
    """With Llama's tensors, which they refuse. They are for the readers of config.json."""
    config, *rest = language_model_folder("llama", "F32")
    two_layers = config | {"num_hidden_layers": 2}
    yield two_layers | {"model_type": "lfm2", "full_attn_idxs": [1], "block_ff_dim": 48}, *rest
    for wrapper, mixer in [("qwen3_5", "linear_attention"), ("gemma3", "sliding_attention")]:
        text = two_layers | {"model_type": None, "layer_types": [mixer, "full_attention"]}
        yield {"model_type": wrapper, "text_config": text}, *rest

    vision = {"hidden_size": 16, "num_attention_heads": 1, "image_size": 8, "patch_size": 2}
    sizes = {"size": {"longest_edge": 16}, "max_image_size": {"longest_edge": 8}}
    yield {"model_type": "idefics3", "text_config": config, "vision_config": vision}, *rest, sizes
    whisper = {"model_type": "whisper", "d_model": HEAD, "vocab_size": len(TOKENS)}
    for half in ("encoder", "decoder"):
        whisper |= {f"{half}_layers": 1, f"{half}_ffn_dim": HEAD, f"{half}_attention_heads": 1}
    yield whisper, *rest, {"suppress_tokens": [1, 2]}


def folder_seeds():
    yield from configuration_seeds()
    sampling = {"do_sample": True, "temperature": 0.7, "top_k": 3, "eos_token_id": [1, 2]}
    yield *language_model_folder("llama", "F32"), sampling
    yield *language_model_folder("qwen2", "BF16"), "", {"pooling_mode_mean_tokens": True}
    config, header, *rest = language_model_folder("qwen3", "F16")
    index = {"weight_map": {"model.norm.weight": "shard.safetensors"}}
    yield config, header, *rest, "", {"pooling_mode": "cls"}, index
    for kind in ("linear", "yarn", "llama3"):
        rope = {"rope_type": kind, "factor": 2, "original_max_position_embeddings": 64}
        rope |= {"low_freq_factor": 1, "high_freq_factor": 4, "rope_theta": 5e5}
        yield language_model_folder("llama", "F16", rope_scaling=rope)
    for dtype, layer, mode in [("U8", "bitlinear", "offline"), ("BF16", "autobitlinear", "online")]:
        ternary = {"quant_method": "bitnet", "linear_class": layer, "quantization_mode": mode}
        yield language_model_folder("bitnet", dtype, 128, quantization_config=ternary)
    yield encoder_folder()


# ---- Tokenizers ----


def bpe(alphabet, merges, pre_tokenizer=None, normalizer=None, **options):
    merges = [tuple(merge.split()) for merge in merges]
    pieces = dict.fromkeys(["<unk>", *alphabet, *("".join(merge) for merge in merges)])
    tokenizer = Tokenizer(
        models.BPE({piece: i for i, piece in enumerate(pieces)}, merges, **options)
    )
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.normalizer = normalizer
    tokenizer.add_special_tokens(["<s>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False), AddedToken("é b")])
    return cases.with_markers(tokenizer, "<s> $A")


def byte_level(*stages, **options):
    merges = ["t h", "th e", "Ġ the", "Ġ Ġ", "Ã ©", '" ,', '" }', "1 2", "\\ n", '" :', '": Ġ']
    return bpe(sorted(pre.ByteLevel.alphabet()), merges, *stages, **options)


def sentencepiece_style(*stages, byte_fallback=True):
    fallbacks = [f"<0x{byte:02X}>" for byte in range(256) if byte_fallback]
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": byte_fallback}
    return bpe([*fallbacks, *"▁theé"], ["t h", "th e", "▁ the", "▁ ▁", "e ▁"], *stages, **options)


def tokenizers():
    yield byte_level(cases.GPT2)
    yield byte_level(pre.ByteLevel(add_prefix_space=True))
    yield byte_level(pre.Sequence([pre.Digits(individual_digits=True), cases.GPT2]))
    yield byte_level(cases.split_by(cases.LLAMA3_PATTERN), ignore_merges=True)
    yield byte_level(cases.split_by(cases.QWEN35_PATTERN), normalizers.NFC())
    yield bpe("theĠ", ["t h"], cases.split_by(cases.QWEN2_PATTERN), normalizers.NFC())
    yield sentencepiece_style(None, cases.LLAMA2_NORMALIZER)
    yield sentencepiece_style(None, cases.LLAMA2_NORMALIZER, byte_fallback=False)
    yield sentencepiece_style(pre.Split(" ", "merged_with_previous"), cases.MARK_SPACES)
    yield sentencepiece_style(pre.Metaspace(prepend_scheme="first", split=False))
    yield sentencepiece_style(pre.Metaspace(prepend_scheme="always"), byte_fallback=False)
    roberta = bpe("theĠ", ["t h"], cases.GPT2)
    roberta.post_processor = processors.RobertaProcessing(("t", 1), ("h", 2))
    yield roberta
    bert = onnx_models.tiny_tokenizer()
    bert.add_tokens([AddedToken("Oil Pan", single_word=True, lstrip=True)])
    yield bert


def tokenizer_seeds():
    config = {
        "bos_token": {"content": "<s>"},
        "added_tokens_decoder": {"0": {"content": "<unk>", "special": True}},
        "chat_template": [{"name": "default", "template": TEMPLATE}],
    }
    texts = ["The pump is leaking, the  oil pan<s> <think>the", "é b ".join(cases.AWKWARD)]
    for tokenizer in tokenizers():
        yield tokenizer.to_str(), texts[0], config, {"eos_token": "<|im_end|>"}
        yield tokenizer.to_str(), texts[1], "", "", json.dumps({"chat_template": TEMPLATE})
