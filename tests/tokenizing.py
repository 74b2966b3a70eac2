"""Talks to bpe_probe, and holds its tokens against an oracle's."""

import functools
import json
import struct

from support import BUILD, run
from tokenizer_cases import AWKWARD, KINDS, prose, random_texts
from tokenizers import Tokenizer

PROBE = BUILD / "tests" / "bpe_probe"
MIB = 1024 * 1024
SPELLINGS = ["<s>", "</s>", "<unk>", "<|im_end|>", "<think>"]
TEXTS = [*AWKWARD, prose(1000, 500), *random_texts(1000, SPELLINGS)]


def case(*parts, markers=False, scratch=256 * MIB):
    """One input for the probe, from parts that are each some bytes and whether they are trusted."""
    text = b"".join(part for part, _ in parts)
    trust = b"".join(bytes([trusted]) * len(part) for part, trusted in parts)
    return struct.pack("<IIQ", len(text), markers, scratch) + text + trust


def encode_cases(model, cases):
    lines = run(PROBE, "encode", model, stdin=b"".join(cases)).stdout.splitlines()
    return [[int(token) for token in line.split()] for line in lines]


def encode(model, texts, trusted=True, **options):
    return encode_cases(model, [case((text.encode(), trusted), **options) for text in texts])


def assert_same_ids(model, oracle, texts, trusted=True, markers=False, **options):
    oracle.encode_special_tokens = not trusted
    found = encode(model, texts, trusted, markers=markers, **options)
    for text, ids in zip(texts, found, strict=True):
        assert ids == oracle.encode(text, add_special_tokens=markers).ids, ascii(text[:200])


def describe(model):
    return json.loads(run(PROBE, "describe", model).stdout)


def ids_where(description, quality):
    return {i for i, token in enumerate(description["tokens"]) if token[quality]}


def refusal(*arguments, stdin=b""):
    (line,) = run(PROBE, *arguments, stdin=stdin, status=1).stderr.splitlines()
    return line


@functools.cache
def trained_json(kind):
    return KINDS[kind]().to_str()


def trained(kind):
    return Tokenizer.from_str(trained_json(kind))


def save(folder, tokenizer, **documents):
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def set_at(document, path, value):
    *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in parents:
        document = document[key]
    document[last] = value
