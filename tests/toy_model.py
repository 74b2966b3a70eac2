"""A Llama with random weights and a token for each byte, for tests of the program itself."""

import json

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


def always(character):
    """The options that make the model say nothing but one ASCII character."""
    (token,) = TOKENIZER.encode(character, add_special_tokens=False).ids
    return ["--logit-bias", f"{token}=1000"]


def make_weights():
    random = np.random.default_rng(1)

    def matrix(rows):
        return random.normal(0, 0.15, (rows, WIDTH)).astype(np.float32)

    weights = {"model.embed_tokens.weight": matrix(TOKENIZER.get_vocab_size())}
    for name in ("q", "k", "v", "o"):
        weights[f"model.layers.0.self_attn.{name}_proj.weight"] = matrix(WIDTH)
    for name in ("gate", "up", "down"):
        weights[f"model.layers.0.mlp.{name}_proj.weight"] = matrix(WIDTH)
    for name in ("layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm"):
        weights[f"model.{name}.weight"] = np.ones(WIDTH, np.float32)
    return weights


def write_toy_model(folder):
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "max_position_embeddings": CONTEXT,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000.0,
        "tie_word_embeddings": True,
        "vocab_size": TOKENIZER.get_vocab_size(),
        "bos_token_id": TOKENIZER.token_to_id(START),
        "eos_token_id": TOKENIZER.token_to_id(END),
    }
    tokenizer_config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": START,
        "eos_token": END,
        "chat_template": TEMPLATE,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    TOKENIZER.save(str(folder / "tokenizer.json"))
    save_file(make_weights(), folder / "model.safetensors", metadata={"format": "pt"})
    return folder
