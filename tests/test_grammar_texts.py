"""Regular expressions against Python's, and choices and calls."""

import itertools
import re
import unicodedata
from random import Random

import pytest
from grammars import (
    CALLS,
    CHOICES,
    REGEX,
    RefusedError,
    dumps,
    record,
    string,
    tool_call,
    tool_calls,
)
from random_grammars import random_pattern

SHORT_TEXTS = [
    "".join(letters) for size in range(4) for letters in itertools.product("abé1\n", repeat=size)
]


@pytest.mark.parametrize("seed", range(3))
def test_random_patterns_match_what_python_matches(grammar, seed):
    random = Random(seed)
    checked = 0
    for _ in range(50):
        pattern = random_pattern(random)
        matching = {text for text in SHORT_TEXTS if re.fullmatch(pattern, text, re.ASCII)}
        try:
            grammar.compile(pattern, REGEX)
        except RefusedError as refusal:
            assert "matches no text" in refusal.message  # noqa: PT017
            assert not matching
            continue
        assert {text for text in SHORT_TEXTS if grammar.accepts(text)} == matching, pattern
        # Chance seldom finishes a pattern such as .*é1, and on a long text re may take for ever.
        walked = grammar.walks(5, patience=4, must_finish=False)
        for text in (text for text in walked if len(text) <= 8):
            assert re.fullmatch(pattern, text), (pattern, text)
            checked += 1
    assert checked > 150


def test_a_schemas_pattern_is_searched_for(grammar):
    random = Random(3)
    for _ in range(40):
        pattern = random_pattern(random, depth=1)
        matching = {text for text in SHORT_TEXTS if re.search(pattern, text, re.ASCII)}
        grammar.compile({"type": ["string", "null"], "pattern": pattern})
        assert {text for text in SHORT_TEXTS if grammar.accepts(dumps(text))} == matching, pattern


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"\x41\u00e9\t\.\\", "Aé\t.\\"),
        (r"(?P<year>\d{4})-(\d\d)", "2024-05"),
        (r"[\b\-a-]+[^\W\d]", "\b-ax"),
        (r"\Aa{x}]$", "a{x}]"),
        (r"^(?=.*\d)(?!.*aa)[a\d]{3}", "a1a"),
        (r"[😀-😎]\D\S", "😃é字"),
        ("", ""),
    ],
)
def test_pattern_syntax(grammar, pattern, text):
    grammar.compile(pattern, REGEX)
    assert grammar.accepts(text)
    for walked in grammar.walks(30):
        assert re.fullmatch(pattern, walked)


def test_syntax_that_python_lacks(grammar):
    grammar.compile(r"(?<name>\u{1F600})\ud83d\ude00\x{e9}\cJ\0", REGEX)
    assert grammar.forced("") == "😀😀é\n\0"


def test_general_categories(grammar):
    for pattern, category, inside in [
        (r"\p{Lu}", "Lu", True),
        (r"\pL", "L", True),
        (r"[^\P{Nd}]", "Nd", True),
        (r"\P{P}", "P", False),
    ]:
        grammar.compile(pattern, REGEX)
        for character in "aAÉß字٣7²_—  😀\U000e0001\U000f0000":
            expected = unicodedata.category(character).startswith(category) == inside
            assert grammar.accepts(character) == expected, (pattern, character)


# ---- Choices ----


def test_a_choice_may_be_a_prefix_of_another(grammar):
    choices = ["on", "online", "", 'o"\n\0', "on"]
    grammar.compile(choices, CHOICES)
    assert set(grammar.walks(200)) == set(choices)
    assert grammar.forced("on") == ""
    assert grammar.forced("onl") == "ine"


def test_thousands_of_choices(grammar):
    grammar.compile([f"part {number}" for number in range(0, 30000, 3)], CHOICES)
    for number in range(0, 31000, 101):
        assert grammar.accepts(f"part {number}") == (number % 3 == 0 and number < 30000)


# ---- Calls ----

TOOLS = {
    "stop": record(line={"$ref": "#/$defs/id"}) | {"$defs": {"id": {"enum": [1, 2]}}},
    "start": record(line={"$ref": "#/$defs/id"}) | {"$defs": {"id": {"const": "all"}}},
}
STOP = tool_call("stop", {"line": 1})
START = tool_call("start", {"line": "all"})


def test_calls_are_joined_up_to_their_most(grammar):
    grammar.compile(tool_calls(TOOLS), CALLS)
    single = [STOP, START, tool_call("stop", {"line": 2})]
    double = ["\n".join(pair) for pair in itertools.product(single, repeat=2)]
    assert set(grammar.walks(300, patience=200)) == set(single + double)
    assert grammar.forced("") == '<tool_call>\n{"name": "st'


def test_text_becomes_calls_at_the_trigger(grammar):
    grammar.compile(tool_calls(TOOLS, otherwise="text"), CALLS)
    for text in ["", "Später <tool", "<tool_call", START, f"a <<tool_<tool_call {STOP}\n{START}"]:
        assert grammar.accepts(text)
    for text in ["a <tool_call>", "<tool_call> b", STOP + " more", b"\xc3", b"\xff"]:
        assert not grammar.accepts(text)


def test_a_trigger_that_overlaps_itself(grammar):
    calls = [{"start": "aab", "schema": {"const": 1}}]
    grammar.compile({"calls": calls, "trigger": "aab", "otherwise": "text"}, CALLS)
    assert grammar.forced("aaaab") == "1"
    assert grammar.forced("abab") == ""


def test_a_value_instead_of_calls(grammar):
    grammar.compile(tool_calls(TOOLS, otherwise=record(done={"type": "boolean"})), CALLS)
    values = {text for text in grammar.walks(40, patience=200) if not text.startswith("<")}
    assert values == {'{"done": true}', '{"done": false}'}
    assert grammar.accepts(STOP)


def test_starts_may_be_prefixes_of_each_other_and_the_end_empty(grammar):
    calls = [
        {"start": "f", "schema": {"type": "integer", "minimum": 0, "maximum": 10}},
        {"start": "f1", "schema": string(maxLength=0)},
        {"start": "f", "schema": {"type": "null"}},
    ]
    grammar.compile({"calls": calls, "most": 2}, CALLS)
    for text in grammar.walks(100):
        assert re.fullmatch(r'(f(\d|10|1""|null)){1,2}', text)
    assert grammar.accepts('f10f1""')
    assert grammar.accepts("fnullf1")
