"""What `transformers` does not write for the hybrid models: draft heads, and GGUF files."""

import copy

import gguf
import numpy as np
import torch
from gguf_files import add_tokenizer, finish
from oracle import randomize, save_model
from safetensors.torch import load_file, save_file
from transformers.modeling_layers import MtpLayer
from transformers.models.qwen3_5.modeling_qwen3_5 import Qwen3_5DecoderLayer, Qwen3_5RMSNorm

DRAFT_HEAD_NAMES = {
    "enorm": ("pre_fc_norm_embedding", "nextn.enorm"),
    "hnorm": ("pre_fc_norm_hidden", "nextn.hnorm"),
    "eh_proj": ("fc", "nextn.eh_proj"),
    "post_norm": ("norm", "nextn.shared_head_norm"),
    "mtp_block": ("layers.0", None),
}


def make_draft_head(model):
    config = copy.deepcopy(model.config)
    config.layer_types = ["full_attention"] * config.num_hidden_layers
    return randomize(MtpLayer(config, Qwen3_5DecoderLayer, Qwen3_5RMSNorm, 0).eval())


def save_with_draft_head(model, head, folder):
    weights = load_file(save_model(model, folder) / "model.safetensors")
    for name, parameter in head.named_parameters():
        part, rest = name.split(".", 1)
        weights[f"mtp.{DRAFT_HEAD_NAMES[part][0]}.{rest}"] = parameter.data
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def expected_guesses(model, head, tokens):
    """For each token but the first, the draft head's logits for the one after it."""
    with torch.no_grad():
        tokens = torch.tensor([tokens])
        states = model.model(tokens).last_hidden_state[:, :-1]
        positions = torch.arange(states.shape[1])[None]
        causal = torch.full((states.shape[1],) * 2, -torch.inf).triu(1)[None, None]
        turns = model.model.rotary_emb(states, positions)
        embeddings = model.model.embed_tokens(tokens[:, 1:])
        return model.lm_head(head(embeddings, states, turns, causal, positions, None))[0]


# ---- GGUF, as llama.cpp's converter lays it out ----


def tile_value_heads(values, config, axis=0, first=0):
    """From each key head's value heads together, to one of each key head's at a time."""
    values = np.moveaxis(values, axis, 0).copy()
    sharing = config.linear_num_value_heads // config.linear_num_key_heads
    grouped = values[first:].reshape(config.linear_num_key_heads, sharing, -1)
    values[first:] = grouped.swapaxes(0, 1).reshape(values[first:].shape)
    return np.moveaxis(values, 0, axis)


def convert_delta_net(name, values, config):
    if name.endswith("norm.weight"):
        return name, values
    if name.endswith("A_log"):
        values = -np.exp(values)
    has_keys = "qkv" in name or "conv1d" in name
    first = 2 * config.linear_num_key_heads * config.linear_key_head_dim if has_keys else 0
    values = tile_value_heads(values, config, axis=1 if "out_proj" in name else 0, first=first)
    return name.replace("dt_bias", "dt_proj.bias"), values


def named_weights(model, head):
    yield from model.named_parameters()
    layer = model.config.num_hidden_layers
    for name, parameter in head.named_parameters() if head else []:
        part, rest = name.split(".", 1)
        if part == "mtp_block":
            yield f"model.layers.{layer}.{rest}", parameter
        else:
            yield f"blk.{layer}.{DRAFT_HEAD_NAMES[part][1]}.{rest}", parameter


def hybrid_tensors(model, head, architecture):
    config = model.config
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers + 1)
    tensors = {}
    for name, parameter in named_weights(model, head):
        values = parameter.detach().numpy().squeeze()
        if "linear_attn" in name:
            name, values = convert_delta_net(name, values, config)
        elif "norm" in name and config.model_type != "lfm2":
            values = values + 1
        tensors[names.get_name(name, try_suffixes=(".weight", ".bias")) or name] = values
    return tensors


def join_pairs(tensors):
    """As later converters store a DeltaNet's projections."""
    for upper, lower, both in [
        ("attn_qkv.", "attn_gate.", "attn_qkv_gate."),
        ("ssm_beta.", "ssm_alpha.", "ssm_beta_alpha."),
    ]:
        for name in [name for name in tensors if upper in name]:
            halves = [tensors.pop(name), tensors.pop(name.replace(upper, lower))]
            tensors[name.replace(upper, both)] = np.concatenate(halves)


def add_qwen35(writer, model):
    config = model.config
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_rope_dimension_count(config.head_dim // 4)
    writer.add_ssm_conv_kernel(config.linear_conv_kernel_dim)
    writer.add_ssm_state_size(config.linear_key_head_dim)
    writer.add_ssm_group_count(config.linear_num_key_heads)
    writer.add_ssm_time_step_rank(config.linear_num_value_heads)
    if config.layer_types[-1] != "full_attention":
        recurrent = [kind == "linear_attention" for kind in config.layer_types]
        writer.add_array("qwen35.attention.recurrent_layers", recurrent)


def add_lfm2(writer, model):
    config = model.config
    heads = [0 if kind == "conv" else config.num_key_value_heads for kind in config.layer_types]
    writer.add_head_count_kv(heads)
    writer.add_layer_norm_rms_eps(config.norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_shortconv_l_cache(config.conv_L_cache)


def add_gemma3(writer, model):
    config = model.config
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["full_attention"]["rope_theta"])
    writer.add_sliding_window(config.sliding_window)
    writer.add_sliding_window_pattern(config.num_hidden_layers)


ARCHITECTURES = {
    "qwen3_5_text": (gguf.MODEL_ARCH.QWEN35, add_qwen35),
    "lfm2": (gguf.MODEL_ARCH.LFM2, add_lfm2),
    "gemma3_text": (gguf.MODEL_ARCH.GEMMA3, add_gemma3),
}


def write_hybrid_gguf(model, path, head=None, in_pairs=False):
    config = model.config
    architecture, add_own_keys = ARCHITECTURES[config.model_type]
    tensors = hybrid_tensors(model, head, architecture)
    if in_pairs:
        join_pairs(tensors)

    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_block_count(config.num_hidden_layers + (head is not None))
    if head:
        writer.add_nextn_predict_layers(1)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(len(tensors["blk.0.ffn_up.weight"]))
    writer.add_head_count(config.num_attention_heads)
    writer.add_key_length(config.head_dim)
    add_own_keys(writer, model)
    add_tokenizer(writer)
    for name, values in tensors.items():
        writer.add_tensor(name, np.ascontiguousarray(values))
    finish(writer)
    return path
