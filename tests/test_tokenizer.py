"""Tokenizers in Hugging Face folders, against the `tokenizers` package."""

import functools
import json
import time
import unicodedata
from pathlib import Path

import pytest
from chat_rendering import render
from huggingface_hub import snapshot_download
from support import SMOLVLM, WHISPER, run, shared_file
from tokenizer_cases import AWKWARD, KINDS, MARK, prose, random_texts
from tokenizers import AddedToken, Tokenizer, decoders
from tokenizing import (
    MIB,
    PROBE,
    TEXTS,
    assert_same_ids,
    case,
    describe,
    encode,
    encode_cases,
    ids_where,
    refusal,
    save,
    set_at,
    trained,
    trained_json,
)
from transformers import AutoTokenizer

SHARED_TEXTS = ["text-en/wiki.test.raw", "text-zh/rust_book_zh_prose.txt"]


def real_oracle(real_model):
    return Tokenizer.from_file(str(Path(real_model) / "tokenizer.json"))


# ---- Ids ----


@pytest.mark.parametrize("name", SHARED_TEXTS)
def test_real_tokenizer_on_long_texts_in_little_memory(real_model, name):
    text = shared_file(name).read_bytes().decode()
    assert_same_ids(real_model, real_oracle(real_model), [text], scratch=MIB // 2)


@pytest.mark.parametrize("trusted", [True, False])
def test_real_tokenizer_on_awkward_texts(real_model, trusted):
    assert_same_ids(real_model, real_oracle(real_model), TEXTS, trusted)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_tokenizer(tmp_path, kind):
    oracle = trained(kind)
    assert_same_ids(save(tmp_path, oracle), oracle, TEXTS, markers=True)
    assert_same_ids(tmp_path, oracle, TEXTS, trusted=False)


@pytest.mark.parametrize("kind", ["gpt2", "qwen2", "llama2", "metaspace-first"])
@pytest.mark.parametrize("normalized", [False, True])
def test_added_token_options(tmp_path, kind, normalized):
    added = [
        AddedToken("<l>", lstrip=True, normalized=normalized),
        AddedToken("<r>", rstrip=True, normalized=normalized),
        AddedToken("<both>", lstrip=True, rstrip=True, special=True, normalized=normalized),
        AddedToken("word", single_word=True, normalized=normalized),
        AddedToken("<l>onger", normalized=normalized),
        AddedToken("ink><", normalized=not normalized),
        AddedToken("fiance\u0301e x", normalized=normalized),
    ]
    oracle = trained(kind)
    oracle.add_tokens(added)
    spellings = [token.content for token in added] + ["fiancée x", "<think>", "_"]
    assert_same_ids(save(tmp_path, oracle), oracle, random_texts(1000, spellings))


@pytest.mark.parametrize("kind", ["llama3", "lfm2", "qwen2"])
def test_a_token_without_merges_and_a_merge_listed_twice(tmp_path, kind):
    document = json.loads(trained_json(kind))
    model = document["model"]
    document["added_tokens"] = []
    model["vocab"]["unmerged"] = len(model["vocab"])
    model["merges"] += model["merges"][:40]
    oracle = Tokenizer.from_str(json.dumps(document))
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    assert_same_ids(tmp_path, oracle, ["unmerged", prose(2, 500)])
    run(PROBE, "write", tmp_path, tmp_path / "model.gguf", oracle.get_vocab_size())
    assert_same_ids(tmp_path / "model.gguf", oracle, ["unmerged"])


def test_nfc_of_every_old_character(tmp_path):
    oracle = trained("qwen2")
    old = "".join(map(chr, range(0xD800)))
    old = "".join(c for c in old if unicodedata.ucd_3_2_0.category(c) != "Cn")
    texts = [old, unicodedata.normalize("NFD", old)]
    assert_same_ids(save(tmp_path, oracle), oracle, texts)


@pytest.mark.parametrize("kind", ["smollm", "qwen2", "llama2"])
def test_long_runs_take_linear_time(tmp_path, kind):
    oracle = trained(kind)
    units = [" ", "\n", "a", "7", "<", "温", " \n", "\u0301\u0323"]
    assert_same_ids(save(tmp_path, oracle), oracle, [unit * 3000 + "x" for unit in units])

    # At this length quadratic time would be minutes.
    start = time.monotonic()
    encode(tmp_path, [unit * 150_000 + "x" for unit in units])
    assert time.monotonic() - start < 30


def test_sentencepiece_merges_a_word_at_a_time(tmp_path):
    oracle = trained("llama2")
    text = prose(1, 20_000)
    assert_same_ids(save(tmp_path, oracle), oracle, [text], scratch=8 * len(text.encode()))


# ---- Control tokens ----


@pytest.mark.parametrize("kind", ["gpt2", "qwen2", "gemma"])
@pytest.mark.parametrize("normalized", [False, True])
def test_a_control_token_needs_every_byte_trusted(tmp_path, kind, normalized):
    oracle = trained(kind)
    oracle.add_tokens([AddedToken("<|turn|>", special=True, normalized=normalized)])
    control = oracle.token_to_id("<|turn|>")
    changed = ("e\u0301 e\u0301 ".encode(), False)
    spelling = b"<|turn|>"
    cases = [case(changed, (spelling, True), changed)]
    for at in range(len(spelling)):
        parts = (spelling[:at], True), (spelling[at : at + 1], False), (spelling[at + 1 :], True)
        cases.append(case(changed, *parts, changed))

    whole, *partial = encode_cases(save(tmp_path, oracle), cases)
    text = (changed[0] + spelling + changed[0]).decode()
    assert whole == oracle.encode(text, add_special_tokens=False).ids
    assert control in whole
    oracle.encode_special_tokens = True
    assert partial == [oracle.encode(text, add_special_tokens=False).ids] * len(spelling)


@pytest.mark.parametrize("kind", ["gpt2", "llama3"])
def test_merging_never_makes_a_control_token(tmp_path, kind):
    oracle = trained(kind)
    (word,) = oracle.encode("valve", add_special_tokens=False).ids
    oracle.add_special_tokens(["valve"])
    oracle.decoder = decoders.ByteLevel()
    save(tmp_path, oracle)
    assert encode(tmp_path, ["valve"]) == [[word]]
    (ids,) = encode(tmp_path, ["valve"], trusted=False)
    assert word not in ids
    assert oracle.decode(ids) == "valve"


# ---- What the tables say ----


def test_real_token_texts_and_costs(real_model):
    oracle = real_oracle(real_model)
    description = describe(real_model)
    texts = [bytes(token["bytes"]) for token in description["tokens"]]
    singles = [[i] for i in range(oracle.get_vocab_size())]
    expected = oracle.decode_batch(singles, skip_special_tokens=False)
    assert [text.decode(errors="replace") for text in texts] == expected
    assert description["longest_token_bytes"] == max(map(len, texts))
    special = {i for i, token in oracle.get_added_tokens_decoder().items() if token.special}
    assert ids_where(description, "control") == special
    assert description["planned_table_bytes"] < description["table_bytes"] + 2 * MIB
    # jansson seeds its hashes afresh in each process.
    assert describe(real_model)["table_hash"] == description["table_hash"]


@pytest.mark.parametrize(
    ("kind", "lead"), [("llama3", ""), ("llama2", " "), ("gemma", ""), ("gemma3", "")]
)
def test_token_texts_add_up_to_the_text(tmp_path, kind, lead):
    description = describe(save(tmp_path, trained(kind)))
    texts = [text for text in AWKWARD if text and MARK not in text]
    for text, ids in zip(texts, encode(tmp_path, texts), strict=True):
        pieces = [bytes(description["tokens"][i]["bytes"]) for i in ids]
        assert b"".join(pieces) == (lead + text).encode()
    assert description["adds_leading_space"] == bool(lead)


def test_files_beside_the_tokenizer(tmp_path):
    oracle = trained("qwen2")
    next_id = oracle.get_vocab_size()
    templates = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "chat"}]
    config = {
        "bos_token": None,
        "eos_token": {"content": "<s>"},
        "chat_template": templates,
        "added_tokens_decoder": {str(next_id): {"content": "<|late|>", "special": True}},
    }
    save(
        tmp_path,
        oracle,
        tokenizer_config=config,
        special_tokens_map={"pad_token": "<unk>"},
        generation_config={"eos_token_id": [40, 41]},
        config={"eos_token_id": 42},
    )
    description = describe(tmp_path)
    assert description["template"] == {"source": "chat", "eos_token": "<s>", "pad_token": "<unk>"}
    named = {oracle.token_to_id("<s>"), oracle.token_to_id("<|im_end|>")}
    assert ids_where(description, "ends_turn") == named | {40, 41, 42}
    assert encode(tmp_path, ["<|late|>"]) == [[next_id]]

    (tmp_path / "chat_template.jinja").write_text("from its own file")
    assert describe(tmp_path)["template"]["source"] == "from its own file"


@pytest.mark.parametrize("processor_file", ["preprocessor_config", "processor_config"])
def test_a_processor_has_its_own_template(tmp_path, processor_file):
    def template():
        return describe(tmp_path)["template"]["source"]

    oracle = trained("gpt2")
    save(tmp_path, oracle, tokenizer_config={"chat_template": "the tokenizer's"})
    save(tmp_path, oracle, chat_template={"chat_template": "the processor's" * 1000})
    assert template() == "the tokenizer's"
    (tmp_path / "chat_template.jinja").write_text("shared")
    save(tmp_path, oracle, **{processor_file: {}})
    assert template() == "the processor's" * 1000
    save(tmp_path, oracle, processor_config={"chat_template": "configured"})
    assert template() == "configured"


@pytest.mark.parametrize(("outer", "ending"), [(None, 41), (40, 40)])
def test_a_nested_text_model_names_its_end(tmp_path, outer, ending):
    oracle = trained("gpt2")
    save(tmp_path, oracle, config={"eos_token_id": outer, "text_config": {"eos_token_id": 41}})
    assert ids_where(describe(tmp_path), "ends_turn") == {oracle.token_to_id("<|im_end|>"), ending}


def test_no_chat_template(tmp_path):
    assert describe(save(tmp_path, trained("gpt2")))["template"] is None


# ---- Speech and picture models ----


@functools.cache
def without_weights(name):
    return snapshot_download(name, allow_patterns=["*.json"])


@pytest.mark.parametrize("name", [WHISPER, SMOLVLM])
@pytest.mark.parametrize("as_gguf", [False, True])
def test_real_tokenizers_of_other_senses(tmp_path, name, as_gguf):
    model = without_weights(name)
    oracle = real_oracle(model)
    if as_gguf:
        run(PROBE, "write", model, tmp_path / "model.gguf", oracle.get_vocab_size())
        model = tmp_path / "model.gguf"
    added = {token.content: i for i, token in oracle.get_added_tokens_decoder().items()}
    texts = [*AWKWARD, *random_texts(300, list(added))]
    assert_same_ids(model, oracle, texts, markers=True)
    assert_same_ids(model, oracle, texts, trusted=False)

    sought = {**added, "the": -1, "<|absent|>": -1, "": -1}
    lines = "".join(spelling + "\n" for spelling in sought)
    found = run(PROBE, "find", model, stdin=lines).stdout.split()
    assert list(map(int, found)) == list(sought.values())


def test_real_picture_chat():
    folder = without_weights(SMOLVLM)
    oracle = AutoTokenizer.from_pretrained(folder)
    picture, end = oracle.convert_tokens_to_ids(["<image>", "<end_of_utterance>"])
    description = describe(folder)
    assert end in ids_where(description, "ends_turn")

    def asking(text):
        return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]

    def ids_of(messages):
        prompt = render(description["template"]["source"], messages=messages)
        marked = zip(prompt["text"].encode(), prompt["marks"], strict=True)
        parts = [(bytes([byte]), mark == "t") for byte, mark in marked]
        return encode_cases(folder, [case(*parts)])[0]

    template = json.loads(Path(folder, "chat_template.json").read_text())["chat_template"]
    expected = oracle.apply_chat_template(
        asking("What is it?"), chat_template=template, add_generation_prompt=True
    )
    assert ids_of(asking("What is it?")) == expected["input_ids"]
    assert ids_of(asking("Is <image> one?")).count(picture) == 1


# ---- Bad input ----


@pytest.mark.parametrize("bad", [b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xe6\xb8", b"\x80"])
def test_invalid_utf8_is_refused_with_its_offset(tmp_path, bad):
    stdin = case(("é ok ".encode() + bad, False))
    assert "offset 6" in refusal("encode", save(tmp_path, trained("qwen2")), stdin=stdin)


def test_too_little_scratch_is_refused(tmp_path):
    stdin = case((b"a" * 100_000, False), scratch=MIB)
    assert "more memory" in refusal("encode", save(tmp_path, trained("gpt2")), stdin=stdin)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("model", None, 'no "model"'),
        ("model.type", "Unigram", "Unigram"),
        ("model.dropout", 0.1, "dropout"),
        ("model.end_of_word_suffix", "</w>", "end_of_word_suffix"),
        ("model.unk_token", "<missing>", "<missing>"),
        ("model.vocab", [], "vocab"),
        ("model.vocab.a", -1, 'id of "a"'),
        ("model.vocab.a", 2**40, 'id of "a"'),
        ("model.vocab.a", 0, "two tokens"),
        ("model.merges.3", "a", "merge 3"),
        ("model.merges.3", ["a", 1], "merge 3"),
        ("model.merges.3", ["a", "absent"], "absent"),
        ("model.merges.3", ["a", "b" * 9000], "merge 3"),
        ("normalizer", {"type": "NFKC"}, "NFKC"),
        ("pre_tokenizer", None, "no pre-tokenizer"),
        ("pre_tokenizer", {"type": "Whitespace"}, "Whitespace"),
        ("pre_tokenizer.pretokenizers.0.pattern.Regex", "(a+)+b", "(a+)+b"),
        ("pre_tokenizer.pretokenizers.0.behavior", "Removed", "Split"),
        ("pre_tokenizer.pretokenizers.1.add_prefix_space", True, "ByteLevel"),
        ("post_processor", {"type": "BertProcessing"}, "BertProcessing"),
        ("post_processor.special_tokens.<s>.ids", [99999], "99999"),
        ("added_tokens.3.id", 99999, "<think>"),
        ("added_tokens.3.content", "", "no content"),
        ("added_tokens.3.content", "x" * 300, "limit is 256"),
        ("added_tokens.3.content", "x" * 5000, "limit is 4096"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_tokenizer_json(tmp_path, path, value, cause):
    document = json.loads(trained_json("llama3"))
    set_at(document, path, value)
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    assert cause in refusal("describe", tmp_path)


def test_bad_folders(tmp_path):
    assert "no tokenizer.json" in refusal("describe", tmp_path)
    (tmp_path / "tokenizer.json").write_text(trained_json("gpt2")[:5000])
    assert "not valid JSON" in refusal("describe", tmp_path)

    oracle = trained("gpt2")
    save(tmp_path, oracle, config={"eos_token_id": 99999})
    assert "eos_token_id is 99999" in refusal("describe", tmp_path)
    oracle.add_special_tokens(["!"])
    assert "also a byte" in refusal("describe", save(tmp_path, oracle, config={}))
