#!/usr/bin/env python3
"""Asks takt and `transformers` (in float32) about the same pictures, and prints both answers."""

import argparse
import json
import subprocess
import time
from pathlib import Path

import torch
import transformers
from PIL import Image, ImageOps
from programs import TAKT

QUESTION = "What is in this picture?"
ANSWER_TOKENS = 32


def print_references(folder: Path, pictures: list[Path]) -> None:
    processor = transformers.AutoProcessor.from_pretrained(folder)  # type: ignore[no-untyped-call]
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    parts = [{"type": "image"}, {"type": "text", "text": QUESTION}]
    chat = [{"role": "user", "content": parts}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    for picture in pictures:
        image = ImageOps.exif_transpose(Image.open(picture))
        inputs = processor(text=text, images=[image], return_tensors="pt")
        count = inputs["input_ids"].shape[1]
        start = time.monotonic()
        tokens = model.generate(**inputs, max_new_tokens=ANSWER_TOKENS)[0, count:]
        answer = processor.decode(tokens, skip_special_tokens=True)
        seconds = time.monotonic() - start
        print(f"{picture.name}, transformers, {count} tokens, {seconds:.1f} s: {answer!r}")


def print_answer(program: Path, folder: Path, picture: Path, weights: str) -> None:
    command = [str(program), "run", str(folder), QUESTION, "--image", str(picture), "--json"]
    command += ["--max-tokens", str(ANSWER_TOKENS), "--weights", weights, "--quiet"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds = (result["timings"]["prefill_ms"] + result["timings"]["decode_ms"]) / 1000
    count = result["prompt_tokens"]
    print(f"{picture.name}, {weights}, {count} tokens, {seconds:.1f} s: {result['text']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--takt", type=Path, default=TAKT)
    arguments = parser.parse_args()
    print_references(arguments.folder, arguments.pictures)
    for weights in ("f16", "q8_0"):
        for picture in arguments.pictures:
            print_answer(arguments.takt, arguments.folder, picture, weights)


if __name__ == "__main__":
    main()
