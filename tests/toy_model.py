"""A Llama with random weights and a token for each byte, for tests of the program itself."""

import json
from itertools import pairwise

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

WIDTH = 64
CONTEXT = 8192
START, TURN, END = "<s>", "<|turn|>", "<|end|>"

# A last message of "show" makes the template fail with the others, for a test to read.
TEMPLATE = (
    "{% if messages[-1].content == 'show' %}"
    "{{ raise_exception(messages[:-1] | tojson) }}"
    "{% endif %}"
    "{{ bos_token }}{% if strftime_now is defined and dated %}{{ strftime_now('%Y') }}{% endif %}"
    "{% for message in messages %}"
    "<|turn|>{{ message.role }}{{ message.name }}\n{{ message.content }}<|end|>"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{{ opening }}"
    "{% if enable_thinking is false %}Briefly: {% endif %}{% endif %}"
)


def make_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([START, TURN, END])
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A", special_tokens=[(START, tokenizer.token_to_id(START))]
    )
    return tokenizer


TOKENIZER = make_tokenizer()


def token_of(character):
    (token,) = TOKENIZER.encode(character, add_special_tokens=False).ids
    return token


def always(character):
    """The options that make the model say nothing but one ASCII character."""
    return ["--logit-bias", f"{token_of(character)}=1000"]


def make_weights(tokenizer, layers=1):
    random = np.random.default_rng(1)

    def matrix(rows):
        return random.normal(0, 0.15, (rows, WIDTH)).astype(np.float32)

    weights = {"model.embed_tokens.weight": matrix(tokenizer.get_vocab_size())}
    weights["model.norm.weight"] = np.ones(WIDTH, np.float32)
    for layer in (f"model.layers.{number}" for number in range(layers)):
        for name in ("q", "k", "v", "o"):
            weights[f"{layer}.self_attn.{name}_proj.weight"] = matrix(WIDTH)
        for name in ("gate", "up", "down"):
            weights[f"{layer}.mlp.{name}_proj.weight"] = matrix(WIDTH)
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"{layer}.{name}.weight"] = np.ones(WIDTH, np.float32)
    return weights


def write_model(folder, tokenizer, weights, layers=1, template=TEMPLATE):
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": layers,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "max_position_embeddings": CONTEXT,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000.0,
        "tie_word_embeddings": "lm_head.weight" not in weights,
        "vocab_size": tokenizer.get_vocab_size(),
        "bos_token_id": TOKENIZER.token_to_id(START),
        "eos_token_id": TOKENIZER.token_to_id(END),
    }
    tokenizer_config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": START,
        "eos_token": END,
        "chat_template": template,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def write_toy_model(folder, layers=1):
    return write_model(folder, TOKENIZER, make_weights(TOKENIZER, layers), layers)


def write_scripted_model(folder, scripts, added_tokens, template=TEMPLATE):
    """A model that follows each token of a script with the next, whatever came before."""
    tokenizer = make_tokenizer()
    tokenizer.add_tokens(added_tokens)
    weights = make_weights(tokenizer)
    # Too faint to matter. Zeros would fail the self-check.
    weights["model.layers.0.self_attn.o_proj.weight"] *= 1e-4
    weights["model.layers.0.mlp.down_proj.weight"] *= 1e-4
    embeddings = weights["model.embed_tokens.weight"]
    head = weights["lm_head.weight"] = np.zeros_like(embeddings)
    for script in scripts:
        tokens = tokenizer.encode(script, add_special_tokens=False).ids
        for token, following in pairwise(tokens):
            head[following] += embeddings[token] / np.linalg.norm(embeddings[token])
    return write_model(folder, tokenizer, weights, template=template)
