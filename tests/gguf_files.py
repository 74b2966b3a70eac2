"""Writes a `transformers` model as GGUF with the `gguf` package, so that takt's reader is checked
against a writer that is not its own."""

import gguf
import numpy as np
from toy_model import END, START, TOKENIZER

F32 = gguf.GGMLQuantizationType.F32


class RawTensor:
    """The bytes and shape of a tensor whose type the package does not know."""

    def __init__(self, data, shape):
        self.data = np.frombuffer(data, np.int8)
        self.shape = shape

    def tobytes(self):
        return self.data.tobytes()


def with_adjacent_pairs(weights, heads):
    """Row i of a head goes to 2i, and row i + size / 2 to 2i + 1."""
    halves = weights.reshape(heads, 2, -1, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def gguf_tensors(model):
    """Yields each tensor's GGUF name, its parameter, and its values in GGUF's order."""
    config = model.config
    architecture = gguf.MODEL_ARCH[config.model_type.upper()]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        values = parameter.detach().numpy()
        if config.model_type == "llama" and "q_proj" in name:
            values = with_adjacent_pairs(values, config.num_attention_heads)
        if config.model_type == "llama" and "k_proj" in name:
            values = with_adjacent_pairs(values, config.num_key_value_heads)
        # The package knows BitNet's sub-norms by the names of its early reproductions.
        name = name.replace("attn_sub_norm", "inner_attn_ln").replace(
            "ffn_sub_norm", "ffn_layernorm"
        )
        yield names.get_name(name, try_suffixes=(".weight", ".bias")), parameter, values


def add_configuration(writer, config):
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    if config.rope_parameters["rope_type"] == "yarn":
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(config.rope_parameters["factor"])
        writer.add_rope_scaling_orig_ctx_len(
            config.rope_parameters["original_max_position_embeddings"]
        )


def add_tokenizer(writer):
    tokens = [TOKENIZER.id_to_token(i) for i in range(TOKENIZER.get_vocab_size())]
    types = [1 if len(token) == 1 else 3 for token in tokens]
    # The format cannot hold an empty list of merges, so a byte that UTF-8 never uses makes way.
    tokens[tokens.index("ÿ")] = "qq"
    writer.add_token_merges(["q q"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_bos_token_id(TOKENIZER.token_to_id(START))
    writer.add_eos_token_id(TOKENIZER.token_to_id(END))
    writer.add_add_bos_token(True)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_gguf(model, path, encode=None, change=None, architecture=None, **options):
    """`encode(name, values)` gives a matrix's bytes and type; `change(writer)` comes last."""
    config = model.config
    writer = gguf.GGUFWriter(path, architecture or config.model_type, **options)
    add_configuration(writer, config)
    add_tokenizer(writer)
    for name, _, values in gguf_tensors(model):
        data, kind = encode(name, values) if encode and values.ndim == 2 else (values, F32)
        if isinstance(data, RawTensor):
            writer.add_tensor(name, data.data, raw_shape=data.shape, raw_dtype=kind)
        else:
            writer.add_tensor(name, np.ascontiguousarray(data), raw_dtype=kind)

    if config.rope_parameters["rope_type"] == "llama3":
        exponents = np.arange(0, config.head_dim, 2) / config.head_dim
        unscaled = config.rope_parameters["rope_theta"] ** -exponents
        factors = unscaled / model.model.rotary_emb.inv_freq.numpy()
        writer.add_tensor("rope_freqs.weight", factors.astype(np.float32))
    if change:
        change(writer)
    finish(writer)
    return path
