"""Masks over a real vocabulary, compared token by token with what the grammar accepts."""

import json

import pytest
from grammars import CALLS, CHOICES, REGEX, SCHEMA, Probe, dumps, record, string, to_hex, tool_calls
from support import BUILD, run
from tokenizers import Tokenizer

TEXT = 'Seal "B" leaks 😀 é\n'
AMBIGUOUS = {"anyOf": [{"type": "array", "items": {"$ref": "#"}, "maxItems": n} for n in (1, 2, 3)]}
RIVAL_STARTS = [{"start": 'f"a', "schema": {"const": 1}}, {"start": "f", "schema": string()}]

CASES = {
    "any object": ({"type": "object"}, SCHEMA, dumps({"a": [TEXT, -1.5], "b": {}})),
    "escapes": (string(), SCHEMA, json.dumps("é😀")),
    "lengths": (string(minLength=9, maxLength=19), SCHEMA, dumps(TEXT)),
    "far bound": (string(maxLength=90), SCHEMA, dumps("replacement " * 7)),
    "record": (
        record(level={"enum": ["low", "lower"]}, count={"type": "integer", "maximum": 250}),
        SCHEMA,
        dumps({"level": "lower", "count": 25}),
    ),
    "extra keys": (
        {"properties": {"name": {"const": 1}}, "additionalProperties": string()},
        SCHEMA,
        dumps({"name": 1, "names": "x"}),
    ),
    "two strings": (
        {"anyOf": [string(maxLength=6), string(pattern="^[a-z ]+$"), {"const": "the End"}]},
        SCHEMA,
        dumps("the pump leaks"),
    ),
    "counted pattern": (string(pattern="^[A-Z][a-z ]{3,14}$"), SCHEMA, dumps("The pump leaks")),
    "searched pattern": (string(pattern="oil", maxLength=16), SCHEMA, dumps("it leaks oil é")),
    "words": (string(pattern=r"^\w+( \w+)*$", maxLength=14), SCHEMA, dumps("the pump leaks")),
    "space first": (r" ?[a-z]{1,6}( +[a-z]+)?", REGEX, " seal  leaks"),
    "any line": (string(pattern="^.{2,12}$"), SCHEMA, dumps('é "B" 字')),
    "format": (string(format="email"), SCHEMA, dumps("ann.lee@example.com")),
    "past the limit": (AMBIGUOUS, SCHEMA, "[" * 8 + "]" * 8),
    "regex": (r"(\S+\s){1,3}\p{Lu}", REGEX, "one twö\nÉ"),
    "choices": (["in", "inside", "é"], CHOICES, "inside"),
    "calls": (
        tool_calls({"f": string()}, otherwise="text"),
        CALLS,
        'é <tool_call>\n{"name": "f", "arguments": "x"}\n</tool_call>',
    ),
    "rival starts": ({"calls": RIVAL_STARTS, "end": "\n"}, CALLS, 'f"a1"\n'),
}


@pytest.fixture(scope="module")
def vocabulary(real_model):
    probe = Probe(real_model)
    yield probe
    probe.close()


@pytest.mark.full_speed
@pytest.mark.parametrize("name", CASES)
def test_a_mask_holds_exactly_the_tokens_that_are_accepted(vocabulary, name):
    source, form, text = CASES[name]
    vocabulary.compile(source, form)
    # The second time, the masks that were kept are used.
    for _ in range(2):
        reply = vocabulary.ask("masks", text=to_hex(text), check=True)
        assert (reply["wrong"], reply["left"]) == (0, 0)


@pytest.mark.full_speed
def test_a_mask_past_the_limit_on_work_lacks_only_long_tokens(vocabulary):
    patterns = [f"^([^e]|e[^q]){{0,{most}}}$" for most in range(20, 40)]
    vocabulary.compile({"anyOf": [string(pattern=pattern) for pattern in patterns]}, SCHEMA)
    reply = vocabulary.ask("masks", text=to_hex('"a'), check=True)
    assert reply["wrong"] == reply["long_missing"] > 0


def test_grammars_of_one_shape_do_not_share_masks(vocabulary):
    for pattern in ["[a-m ]+", "[a-t ]+"]:
        vocabulary.compile(pattern, REGEX)
        assert vocabulary.ask("masks", text=to_hex("a field"), check=True)["wrong"] == 0


def test_the_longest_token(vocabulary, real_model):
    tokenizer = Tokenizer.from_file(f"{real_model}/tokenizer.json")
    ids = tokenizer.get_vocab(with_added_tokens=False)
    for text in ["international", " replacements", '":"x', "<|im_end|>", "zzzq"]:
        spelt = text.replace(" ", "Ġ")
        prefixes = [spelt[:size] for size in range(1, len(spelt) + 1)]
        longest = [prefix for prefix in prefixes if prefix in ids and prefix != "<|im_end|>"][-1]
        assert vocabulary.ask("longest", text=to_hex(text))["token"] == ids[longest]
    assert vocabulary.ask("longest", text="")["token"] == -1


def test_a_vocabulary_that_lacks_a_byte_is_refused(real_model, tmp_path):
    for name in ["config.json", "model.safetensors", "tokenizer_config.json"]:
        (tmp_path / name).symlink_to(f"{real_model}/{name}")
    with open(f"{real_model}/tokenizer.json") as file:
        tokenizer = json.load(file)
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["notabyte"] = vocabulary.pop("ð")
    merges = tokenizer["model"]["merges"]
    tokenizer["model"]["merges"] = [merge for merge in merges if "ð" not in "".join(merge)]
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert "0xF0" in run(BUILD / "tests" / "grammar_probe", tmp_path, status=1).stderr
