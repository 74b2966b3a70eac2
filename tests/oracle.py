"""Small random models made by `transformers`, and its logits beside takt's."""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from support import BUILD, run
from toy_model import END, START, TEMPLATE, TOKENIZER

VOCABULARY = TOKENIZER.get_vocab_size()

SMALL = {
    "vocab_size": VOCABULARY,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 2048,
    "bos_token_id": TOKENIZER.token_to_id(START),
    "eos_token_id": TOKENIZER.token_to_id(END),
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
YARN_ROPE = {
    "rope_type": "yarn",
    "rope_theta": 1e4,
    "factor": 4.0,
    "original_max_position_embeddings": 512,
}
QWEN35 = {
    "num_hidden_layers": 4,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
LFM2 = {"num_hidden_layers": 4, "head_dim": 16, "block_multiple_of": 32}
GEMMA3 = {"num_hidden_layers": 3, "layer_types": ["sliding_attention"] * 2 + ["full_attention"]}
GEMMA3_ROPES = {
    "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
    "sliding_attention": {"rope_type": "default", "rope_theta": 500.0},
}

# Each is a model type and what differs from SMALL.
KINDS = {
    "llama": ("llama", {}),
    "llama3": ("llama", {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}),
    "linear-rope": ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 4.0}}),
    "llama-biases": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "odd-sizes": ("llama", {"hidden_size": 72, "intermediate_size": 101, "head_dim": 48}),
    "qwen2": ("qwen2", {"head_dim": 16, "num_key_value_heads": 3}),
    "qwen3": ("qwen3", {"head_dim": 128, "tie_word_embeddings": True}),
    "yarn": ("qwen3", {"rope_parameters": YARN_ROPE}),
    # Wide enough for the types with blocks of 256.
    "wide": ("qwen3", {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 8}),
    "qwen35": ("qwen3_5_text", {**QWEN35, "tie_word_embeddings": True}),
    # As the larger ones are, with several value heads to a key head.
    "qwen35-shared-keys": (
        "qwen3_5_text",
        {
            **QWEN35,
            "linear_key_head_dim": 64,
            "linear_value_head_dim": 64,
            "linear_num_value_heads": 6,
            "layer_types": ["linear_attention", "full_attention"] + ["linear_attention"] * 2,
        },
    ),
    "lfm2": ("lfm2", {**LFM2, "layer_types": ["conv", "conv", "full_attention", "conv"]}),
    "gemma3": ("gemma3_text", {**GEMMA3, "sliding_window": 100, "query_pre_attn_scalar": 32}),
    # The window is shorter than a step, and the scores and RoPE are scaled as in the largest.
    "gemma3-scaled": (
        "gemma3_text",
        {
            **GEMMA3,
            "sliding_window": 7,
            "num_key_value_heads": 1,
            "query_pre_attn_scalar": 48,
            "rope_parameters": GEMMA3_ROPES,
        },
    ),
}


def make_model(kind):
    model_type, changes = KINDS[kind]
    torch.manual_seed(len(kind))
    config = transformers.AutoConfig.for_model(model_type, **{**SMALL, **changes})
    return randomize(transformers.AutoModelForCausalLM.from_config(config).eval())


def randomize(model):
    """The usual start leaves norms at one, biases at zero and attention flat, and hides faults."""
    for name, parameter in model.named_parameters():
        if "norm" in name and "bias" not in name:
            # Some architectures add the one themselves.
            parameter.data += torch.empty_like(parameter).uniform_(-0.5, 0.5)
        elif "A_log" in name:
            parameter.data.uniform_(-5, 0)
        elif "bias" in name:
            parameter.data.normal_(0, 0.5)
        else:
            parameter.data.normal_(0, 1.5 / parameter[0].numel() ** 0.5)
    return model


def save_model(model, folder, **options):
    model.save_pretrained(folder, **options)
    TOKENIZER.save(str(folder / "tokenizer.json"))
    special = {"bos_token": START, "eos_token": END, "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(special))
    return folder


def edit_json(path, **changes):
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def random_tokens(count):
    return np.random.default_rng(count).integers(0, VOCABULARY, count).tolist()


def expected_logits(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0]


def takt_logits(path, tokens, weights="default", kv="f16", guesses=False, env=None):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "logits"
        ids = np.array(tokens, np.int32).tobytes()
        mode = ["guesses"] if guesses else []
        run(BUILD / "tests" / "dump_logits", path, weights, kv, output, *mode, stdin=ids, env=env)
        return torch.from_numpy(np.fromfile(output, np.float32).reshape(len(tokens) - guesses, -1))


def mean_kl(expected, actual):
    p = expected.double().log_softmax(-1)
    q = actual.double().log_softmax(-1)
    return (p.exp() * (p - q)).sum(-1).mean().item()
