"""A small SmolVLM with random weights, and pictures to show it."""

import json

import torch
import transformers
from media_files import saved
from oracle import SMALL, randomize
from PIL import Image
from toy_model import END, START, make_tokenizer

TILE = 64
TILE_TOKENS = 16
TILES_ACROSS = 2

PICTURE_TOKENS = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
PICTURE_TOKENS += [f"<row_{row}_col_{column}>" for row in (1, 2) for column in (1, 2)]

PICTURE_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<|turn|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}"
    "{% else %}{% for part in message.content %}"
    "{% if part.type == 'image' %}<image>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}{% endif %}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def make_processor():
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=make_tokenizer(), bos_token=START, eos_token=END
    )
    tokenizer.add_tokens(PICTURE_TOKENS, special_tokens=True)
    pictures = transformers.Idefics3ImageProcessorPil(
        size={"longest_edge": TILES_ACROSS * TILE},
        max_image_size={"longest_edge": TILE},
        image_mean=[0.4, 0.5, 0.6],
        image_std=[0.3, 0.5, 0.4],
    )
    return transformers.Idefics3Processor(
        pictures, tokenizer, image_seq_len=TILE_TOKENS, chat_template=PICTURE_TEMPLATE
    )


def make_picture_model(processor):
    torch.manual_seed(3)
    config = transformers.Idefics3Config(
        text_config={**SMALL, "model_type": "llama", "vocab_size": len(processor.tokenizer)},
        vision_config={
            "hidden_size": 64,
            "intermediate_size": 96,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "image_size": TILE,
            "patch_size": 8,
        },
        scale_factor=2,
        image_token_id=processor.image_token_id,
        pad_token_id=None,
    )
    return randomize(transformers.Idefics3ForConditionalGeneration(config).eval())


def write_picture_model(folder):
    processor = make_processor()
    make_picture_model(processor).save_pretrained(folder)
    processor.save_pretrained(folder)
    generation = {"eos_token_id": SMALL["eos_token_id"]}
    (folder / "generation_config.json").write_text(json.dumps(generation))
    return folder


def picture_bytes(colour, size=(96, 64)):
    """A PNG file of one colour: a name, or red, green and blue."""
    return saved(Image.new("RGB", size, colour), "PNG")
