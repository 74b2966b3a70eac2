"""Pictures from their files to an answer, against `transformers` in float32."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download
from media_models import make_picture_model, make_processor, write_picture_model
from oracle import edit_json
from PIL import Image, ImageOps
from support import SMOLVLM, isas_here, refusal, shared_file, takt_json
from toy_model import write_toy_model

QUESTION = "What is in this picture?"
ORIENTATION = 0x0112


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_picture_model(tmp_path_factory.mktemp("seeing"))


def noise(width, height):
    random = np.random.default_rng(width)
    coarse = Image.fromarray(random.integers(0, 256, (7, 9, 3), np.uint8))
    return coarse.resize((width, height), Image.Resampling.BICUBIC)


def save(path, image, **options):
    image.save(path, **options)
    return path


def inputs_for(processor, paths, question=QUESTION, **options):
    content = [{"type": "image"} for _ in paths] + [{"type": "text", "text": question}]
    chat = [{"role": "user", "content": content}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    images = [ImageOps.exif_transpose(Image.open(path)) for path in paths]
    return processor(
        text=text, images=images, add_special_tokens=False, return_tensors="pt", **options
    )


def ask(model, paths, *options, question=QUESTION):
    pictures = [word for path in paths for word in ("--image", path)]
    return takt_json("run", model, question, *pictures, *options)


def assert_first_logprobs_match(folder, paths, *options, **preparation):
    processor = make_processor()
    inputs = inputs_for(processor, paths, **preparation)
    with torch.no_grad():
        expected = make_picture_model(processor)(**inputs).logits[0, -1].log_softmax(-1)
    answer = ask(folder, paths, "--weights", "f16", "--max-tokens", 1, "--logprobs", 20, *options)
    assert answer["prompt_tokens"] == inputs["input_ids"].shape[1]
    for entry in answer["logprobs"][0]["top"]:
        assert entry["logprob"] == pytest.approx(expected[entry["token"]].item(), abs=0.02)


@pytest.mark.parametrize("size", [(300, 201), (50, 170), (128, 128), (1, 1), (900, 20)], ids=str)
def test_a_picture_of_any_shape(size, folder, tmp_path):
    assert_first_logprobs_match(folder, [save(tmp_path / "picture.png", noise(*size))])


def test_low_detail_is_one_tile(folder, tmp_path):
    path = save(tmp_path / "picture.png", noise(300, 201))
    assert_first_logprobs_match(folder, [path], "--detail", "low", do_image_splitting=False)


def test_two_pictures_of_which_one_lies_on_its_side(folder, tmp_path):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    turned = save(tmp_path / "turned.png", noise(200, 90), exif=exif)
    assert_first_logprobs_match(folder, [turned, save(tmp_path / "upright.png", noise(70, 60))])


def test_kernels_threads_and_chunks_change_no_bits(folder, tmp_path):
    path = save(tmp_path / "picture.jpg", noise(300, 100))

    def hash_with(*options):
        return ask(folder, [path], "--hash", "--max-tokens", 4, *options)["logits_hash"]

    for reference, isas in isas_here().items():
        expected = hash_with("--isa", reference)
        for isa in isas:
            for threads, chunk in [(1, 64), (3, 5), (2, 1)]:
                assert hash_with("--isa", isa, "--threads", threads, "--chunk", chunk) == expected


def test_a_users_text_is_no_place_for_a_picture(folder, tmp_path):
    path = save(tmp_path / "picture.png", noise(64, 64))
    counts = [
        ask(folder, [path], "--max-tokens", 1, question=text)["prompt_tokens"]
        for text in ("<image>", "[image]")
    ]
    assert counts[0] == counts[1]


def test_refusals(folder, tmp_path):
    path = save(tmp_path / "picture.png", noise(1000, 1000))
    show = ("Hi", "--quiet", "--image", path)
    assert "takes no pictures" in refusal("run", write_toy_model(tmp_path), *show)
    assert "1000 x 1000 pixels needs" in refusal("run", folder, *show, "--media-memory", "2MiB")
    assert "the context holds 64" in refusal("run", folder, *show, "--context", 64)
    assert "GGUF file has no place" in refusal("quantize", folder, tmp_path / "model.gguf")
    path.write_bytes(path.read_bytes()[:-100])
    assert "truncated" in refusal("run", folder, *show)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image_mean": [None, 0.5, 0.5]}, '"image_mean" has the wrong type'),
        ({"size": {"longest_edge": "128"}}, '"longest_edge" has the wrong type'),
        ({"resample": 3}, "prepares its pictures in another way"),
    ],
)
def test_an_unusual_preparation_is_refused(change, words, folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "model") / "processor_config.json"
    edit_json(path, image_processor=json.loads(path.read_text())["image_processor"] | change)
    assert words in refusal("plan", path.parent)


@pytest.mark.full_speed
@pytest.mark.parametrize("name", ["chelsea.png", "rocket.jpg"])
def test_real_weights_give_the_references_answer(name):
    """In one tile, to be quick. bench/pictures.py compares all thirteen."""
    path = shared_file(f"images/{name}")
    real = snapshot_download(SMOLVLM, allow_patterns=["*.json", "model.safetensors"])
    processor = transformers.AutoProcessor.from_pretrained(real)
    model = transformers.AutoModelForImageTextToText.from_pretrained(real, dtype=torch.float32)
    inputs = inputs_for(processor, [path], do_image_splitting=False)
    expected = model.generate(**inputs, max_new_tokens=12)[0, inputs["input_ids"].shape[1] :]
    answer = ask(real, [path], "--weights", "f16", "--detail", "low", "--max-tokens", 12)
    assert answer["text"] == processor.decode(expected, skip_special_tokens=True)
