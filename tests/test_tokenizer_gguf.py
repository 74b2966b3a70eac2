"""Tokenizers in GGUF files, as others write them and as takt does."""

import json

import gguf
import pytest
from gguf_files import finish
from support import run
from tokenizer_cases import (
    GEMMA_MARKERS,
    GEMMA_SYMBOLS,
    MARK,
    random_texts,
    train_gemma3,
    train_sentencepiece,
)
from tokenizers import AddedToken
from tokenizing import (
    PROBE,
    TEXTS,
    assert_same_ids,
    describe,
    encode,
    ids_where,
    refusal,
    save,
    set_at,
    trained,
    trained_json,
)

GGUF_NAMES = {
    "gpt2": "gpt-2",
    "smollm": "smollm",
    "llama3": "llama-bpe",
    "lfm2": "lfm2",
    "qwen2": "qwen2",
    "qwen35": "qwen35",
}


def write_gguf(path, values):
    """Writes tokenizer.ggml.* values with the `gguf` package, leaving out those that are None."""
    writer = gguf.GGUFWriter(path, "llama")
    for name, value in values.items():
        if value is not None:
            value_type = gguf.GGUFValueType.get_type(value)
            writer.add_key_value(f"tokenizer.ggml.{name}", value, value_type)
    finish(writer)
    return path


def byte_level_values(kind):
    oracle = trained(kind)
    types = [gguf.TokenType.NORMAL] * oracle.get_vocab_size()
    for i, token in oracle.get_added_tokens_decoder().items():
        types[i] = gguf.TokenType.CONTROL if token.special else gguf.TokenType.USER_DEFINED
    return {
        "model": "gpt2",
        "pre": GGUF_NAMES[kind],
        "tokens": [oracle.id_to_token(i) for i in range(len(types))],
        "token_type": types,
        "merges": [" ".join(pair) for pair in json.loads(trained_json(kind))["model"]["merges"]],
        "bos_token_id": oracle.token_to_id("<s>"),
        "eos_token_id": oracle.token_to_id("<|im_end|>"),
        "add_eos_token": kind == "qwen35",
    }


def sentencepiece_values(oracle):
    def type_of(i):
        if oracle.is_unknown(i):
            return gguf.TokenType.UNKNOWN
        if oracle.is_control(i):
            return gguf.TokenType.CONTROL
        return gguf.TokenType.BYTE if oracle.is_byte(i) else gguf.TokenType.NORMAL

    ids = range(oracle.get_piece_size())
    return {
        "model": "llama",
        "tokens": [oracle.id_to_piece(i) for i in ids],
        "scores": [oracle.get_score(i) for i in ids],
        "token_type": [type_of(i) for i in ids],
    }


@pytest.mark.parametrize("kind", GGUF_NAMES)
def test_byte_level_gguf(tmp_path, kind):
    path = write_gguf(tmp_path / "model.gguf", byte_level_values(kind))
    assert_same_ids(path, trained(kind), TEXTS, markers=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"add_dummy_prefix": False}, {"byte_fallback": False}, {"split_by_whitespace": False}],
    ids=str,
)
def test_sentencepiece_gguf(tmp_path, options):
    oracle = train_sentencepiece(**options)
    values = {**sentencepiece_values(oracle), "add_space_prefix": options.get("add_dummy_prefix")}
    path = write_gguf(tmp_path / "model.gguf", values)
    assert encode(path, TEXTS, trusted=False, markers=True) == oracle.encode(TEXTS, add_bos=True)


def test_gguf_ends_of_turn(tmp_path):
    values = byte_level_values("qwen2")
    im_end = values["tokens"].index("<|im_end|>")
    values["token_type"][im_end] = gguf.TokenType.USER_DEFINED
    values.update(eos_token_id=40, eot_token_id=41, eom_token_id=42)
    description = describe(write_gguf(tmp_path / "model.gguf", values))
    assert ids_where(description, "ends_turn") == {im_end, 40, 41, 42}
    assert im_end in ids_where(description, "control")


@pytest.mark.parametrize("kind", [*GGUF_NAMES, "llama2", "gemma"])
def test_written_gguf_is_the_same_tokenizer(tmp_path, kind):
    oracle = trained(kind)
    eos = "<|im_end|>" if kind in GGUF_NAMES else "</s>"
    config = {"bos_token": "<s>", "eos_token": eos, "unk_token": "<unk>", "chat_template": "chat"}
    save(tmp_path, oracle, tokenizer_config=config, generation_config={"eos_token_id": [300, 301]})
    path = tmp_path / "model.gguf"
    count = oracle.get_vocab_size()
    run(PROBE, "write", tmp_path, path, count + 5)
    assert_same_ids(path, oracle, TEXTS, markers=True)

    before, after = describe(tmp_path), describe(path)
    padding = [{"bytes": [], "control": False, "ends_turn": False}] * 5
    assert after["tokens"] == before["tokens"] + padding
    assert after["template"] == before["template"]

    if kind in GGUF_NAMES:
        reader = gguf.GGUFReader(path)
        expected = byte_level_values(kind)
        for name in ("model", "pre", "merges", "bos_token_id", "eos_token_id", "add_eos_token"):
            assert reader.fields[f"tokenizer.ggml.{name}"].contents() == expected[name]
        for name in ("tokens", "token_type"):
            assert reader.fields[f"tokenizer.ggml.{name}"].contents()[:count] == expected[name]


@pytest.mark.parametrize(
    ("kind", "added", "cause"),
    [
        ("gpt2-prefix-space", [], "add_prefix_space"),
        ("gpt2-unknown-bytes", [], "unk_token"),
        ("metaspace-first", [], "Metaspace"),
        ("llama2-no-fallback", [], "byte_fallback"),
        ("qwen2", [AddedToken("<r>", rstrip=True)], "rstrip"),
        ("llama2", [AddedToken("<n>", normalized=True)], "normalized"),
    ],
)
def test_what_gguf_cannot_hold_is_refused(tmp_path, kind, added, cause):
    oracle = trained(kind)
    oracle.add_tokens(added)
    path = tmp_path / "model.gguf"
    assert cause in refusal("write", save(tmp_path, oracle), path, 2000)
    assert not path.exists()


# ---- Gemma 3 ----

SPACINGS = [f"valve{gap * length}the" for gap in " \n" for length in range(1, 24)]
# A U+2581 in the text itself is where the two oracles, and the two formats, differ.
GEMMA_TEXTS = [
    text
    for text in [*TEXTS, *SPACINGS, *random_texts(500, ["<table>", "   ", "\n\n\n"])]
    if MARK not in text
]


def test_gemma3_gguf_as_llama_cpp_converts_it(tmp_path):
    oracle = train_gemma3()
    values = {**sentencepiece_values(oracle), "add_space_prefix": False}
    for symbol in GEMMA_SYMBOLS:
        i = oracle.piece_to_id(symbol)
        values["tokens"][i] = symbol.replace(MARK, " ")
        values["token_type"][i] = gguf.TokenType.USER_DEFINED
        values["scores"][i] = -1000.0
    path = write_gguf(tmp_path / "model.gguf", values)
    assert encode(path, GEMMA_TEXTS, trusted=False) == oracle.encode(GEMMA_TEXTS)

    description = describe(path)
    assert set(oracle.piece_to_id(GEMMA_MARKERS)) < ids_where(description, "control")
    assert ids_where(description, "ends_turn") == set(oracle.piece_to_id(["</s>", "<end_of_turn>"]))


def test_gemma3_written_as_gguf(tmp_path):
    oracle = trained("gemma3")
    embedded = oracle.token_to_id("<image_soft_token>")
    save(tmp_path, oracle, config={"vocab_size": embedded})
    path = tmp_path / "model.gguf"
    run(PROBE, "write", tmp_path, path, embedded)
    assert_same_ids(path, oracle, GEMMA_TEXTS, markers=True)
    assert encode(path, GEMMA_TEXTS, trusted=False) == train_gemma3().encode(GEMMA_TEXTS)
    texts = [[token["bytes"] for token in describe(model)["tokens"]] for model in (tmp_path, path)]
    assert texts[0] == texts[1]

    # llama.cpp turns U+2581 back into a space only in a normal token.
    types = gguf.GGUFReader(path).fields["tokenizer.ggml.token_type"].contents()
    assert types[oracle.token_to_id(MARK * 2)] == gguf.TokenType.NORMAL
    assert types[oracle.token_to_id("\n\n")] == gguf.TokenType.USER_DEFINED


@pytest.mark.parametrize("has_embedding", [False, True])
def test_gemma3_keeps_its_picture_token_only_if_it_is_embedded(tmp_path, has_embedding):
    oracle = trained("gemma3")
    rows = oracle.token_to_id("<image_soft_token>") + has_embedding
    assert len(describe(save(tmp_path, oracle, config={"vocab_size": rows}))["tokens"]) == rows


# ---- Bad input ----


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("model", None, "no tokenizer"),
        ("model", "bert", "bert"),
        ("model", "llama", "scores"),
        ("pre", None, "does not name"),
        ("pre", "tekken", "tekken"),
        ("tokens", None, "no tokens"),
        ("tokens", [1, 2], "tokenizer.ggml.tokens"),
        ("token_type", [1, 1], "2 items"),
        ("token_type.5", 9, "type 9"),
        ("merges", None, "merges"),
        ("merges.3", "a b c", "merge 3"),
        ("merges.3", "a absent", "absent"),
        ("eos_token_id", 99999, "99999"),
        ("bos_token_id", -7, "-7"),
        ("remove_extra_whitespaces", True, "remove_extra_whitespaces"),
    ],
    ids=str,
)
def test_bad_gguf(tmp_path, path, value, cause):
    values = byte_level_values("qwen2")
    values["token_type"] = [int(token_type) for token_type in values["token_type"]]
    set_at(values, path, value)
    assert cause in refusal("describe", write_gguf(tmp_path / "model.gguf", values))
