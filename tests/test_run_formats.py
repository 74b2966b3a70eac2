"""Formats and drafts, as `takt run` offers them."""

import json
import re

import jsonschema
import pytest
from support import ROOT, refusal, takt, takt_json

SCHEMA = {
    "type": "object",
    "properties": {
        "machine": {"type": "string", "maxLength": 8},
        "severity": {"enum": ["low", "high", "紧急"]},
        "line": {"type": "integer", "minimum": 1, "maximum": 12},
    },
    "required": ["machine", "severity", "line"],
}
SAMPLED = ("--temperature", 1, "--seed", 3)


def saved(folder, content):
    path = folder / "schema.json"
    path.write_bytes(content)
    return path


def test_a_schema_as_people_save_it(toy_folder, tmp_path):
    text = json.dumps(SCHEMA, indent=2, ensure_ascii=False)
    clean = takt_json("run", toy_folder, "Hi", *SAMPLED, "--schema", saved(tmp_path, text.encode()))
    jsonschema.validate(json.loads(clean["text"]), SCHEMA)
    assert clean["finish_reason"] == "stop"

    windows = saved(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (
        takt_json("run", toy_folder, "Hi", *SAMPLED, "--schema", windows)["text"] == clean["text"]
    )
    wide = saved(tmp_path, text.encode("utf-16"))
    assert "save it as UTF-8" in refusal("run", toy_folder, "Hi", "--schema", wide)


def test_a_pattern_and_choices(toy_folder):
    pattern = r"[A-Z]{2}-\d{3}"
    assert re.fullmatch(
        pattern, takt_json("run", toy_folder, "Hi", *SAMPLED, "--regex", pattern)["text"]
    )
    choices = ("--choice", 'say "no"', "--choice", "泄漏")
    assert takt_json("run", toy_folder, "Hi", *SAMPLED, *choices)["text"] in choices[1::2]


def test_an_answer_that_is_cut_short_says_so(toy_folder):
    done = takt("run", toy_folder, "Hi", "--regex", "a{9}", "--max-tokens", 3)
    assert done.stdout == "aaa\n"
    assert "may not fit its format" in done.stderr


def test_wrong_formats_and_depths_are_named(toy_folder, tmp_path):
    unsupported = saved(tmp_path, b'{"not": {"type": "string"}}')
    assert '"not" at' in refusal("run", toy_folder, "Hi", "--schema", unsupported)
    assert "--choice" in refusal("run", toy_folder, "Hi", "--regex", "a", "--choice", "a", status=2)
    assert "ignore_eos" in refusal(
        "run", toy_folder, "Hi", "--regex", "a", "--ignore-eos", status=2
    )
    assert "--draft takes" in refusal("run", toy_folder, "Hi", "--draft", 16, status=2)


def test_a_draft_model_needs_the_same_vocabulary(toy_folder, real_model):
    assert "cannot draft" in refusal("run", toy_folder, "Hi", "--draft-model", real_model)


@pytest.mark.full_speed
@pytest.mark.parametrize("temperature", [0, 0.8])
def test_256_tokens_are_the_same_at_any_depth(real_model, temperature):
    command = ("run", real_model, "List the checks to make on a pump, and then list them again.")
    options = ("--max-tokens", 256, "--ignore-eos", "--hash", "--seed", 1)
    options += ("--temperature", temperature)
    plain, *drafted = (
        takt_json(*command, *options, "--draft", depth) for depth in ("off", 3, 15, "auto")
    )
    assert plain["drafted_tokens"] == 0
    for result in drafted:
        assert (result["tokens"], result["logits_hash"]) == (plain["tokens"], plain["logits_hash"])
        assert 0 < result["accepted_tokens"] < result["drafted_tokens"]


@pytest.mark.full_speed
def test_a_real_model_fills_in_a_work_order(real_model):
    path = ROOT / "bench/work_orders/schema.json"
    command = ("run", real_model, "As JSON: replace the leaking hose", "--schema", path)
    command += ("--frequency-penalty", 1)
    drafted = takt_json(*command, "--max-tokens", 200, "--logprobs", 3)
    plain = takt_json(*command, "--max-tokens", 200, "--logprobs", 3, "--draft", "off", "--hash")
    jsonschema.validate(json.loads(drafted["text"]), json.loads(path.read_text()))
    assert drafted["logprobs"] == plain["logprobs"]
    assert drafted["accepted_tokens"] > 0
