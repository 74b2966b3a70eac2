"""JSON Schemas against the standard's test suite, the jsonschema package and Pydantic."""

import calendar
import datetime
import decimal
import enum
import ipaddress
import json
import math
import uuid
from collections import Counter
from random import Random
from typing import Annotated, Any, Literal

import pydantic
import pytest
from grammars import RefusedError, check_walks, dumps, record, string, validator_of
from random_grammars import BOUNDS, random_schema
from support import ROOT, shared_file


def test_the_standards_test_suite(grammar):
    counts = Counter()
    for path in sorted(shared_file("json-schema").glob("*.json")):
        for group in json.loads(path.read_text()):
            counts["schemas"] += 1
            try:
                grammar.compile(dumps(group["schema"]))
            except RefusedError:
                continue
            counts["supported"] += 1
            check_walks(grammar, group["schema"], 4)
            for case in group["tests"]:
                accepted = grammar.accepts(dumps(case["data"]))
                assert case["valid"] or not accepted, (group["description"], case["description"])
                counts["valid" if case["valid"] else "invalid"] += 1
                counts["accepted"] += accepted
    # These are the figures in docs/structured-output.md.
    assert counts == {
        "schemas": 139,
        "supported": 114,
        "valid": 198,
        "accepted": 185,
        "invalid": 193,
    }


@pytest.mark.full_speed
@pytest.mark.parametrize("seed", range(4))
def test_walks_through_random_schemas_are_valid(grammar, seed):
    random = Random(seed)
    compiled = 0
    for _ in range(100):
        schema = random_schema(random)
        try:
            grammar.compile(schema)
        except RefusedError:
            continue
        compiled += 1
        check_walks(grammar, schema, 6, patience=40)
    assert compiled > 60


# ---- Strings ----

FORMATS = {
    "date-time": ["2024-02-29T23:59:59Z", "1999-12-31T00:00:00.123+05:30"],
    "date": ["2000-02-29", "0001-01-01"],
    "time": ["08:30:00Z", "23:59:59.5-08:00"],
    "duration": ["P1Y2M3DT4H5M6S", "PT90M", "P2W"],
    "email": ["first.last+tag@plant-3.example.com"],
    "hostname": ["plc-7", "a.example.com"],
    "ipv4": ["192.168.0.255"],
    "ipv6": ["::", "::1", "fe80::1:2", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::"],
    "uri": ["https://example.com:8080/a/b%20c?x=1&y=2#top", "urn:isbn:123", "mailto:a@b.c"],
    "uuid": ["123e4567-e89b-12d3-A456-426614174000"],
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(grammar, name):
    schema = string(format=name)
    assert not validator_of(schema).is_valid("no such thing"), "jsonschema does not check it"
    grammar.compile(schema)
    check_walks(grammar, schema, 60)
    for example in FORMATS[name]:
        assert grammar.accepts(dumps(example))


def test_dates_follow_the_calendar(grammar):
    grammar.compile(string(format="date"))
    for year in (1900, 2000, 2023, 2024, 2100):
        for month in range(1, 13):
            last = calendar.monthrange(year, month)[1]
            assert grammar.accepts(f'"{year}-{month:02}-{last}"')
            assert not grammar.accepts(f'"{year}-{month:02}-{last + 1}"')


@pytest.mark.parametrize(
    "schema",
    [
        string(pattern="^(aaa)+$", minLength=4, maxLength=8),
        string(pattern="^(aa|bbbbb)*$", minLength=7, maxLength=7),
        string(pattern="x\\d", maxLength=3),
        string(pattern="^2024", format="date"),
        string(format="email", maxLength=8),
        string(pattern='^["\\\\\\x01\\n/😀]+$', maxLength=3),
        string(pattern=r"^\D\W\S[^\w][^\d\s]$"),
        string(minLength=2, maxLength=3),
    ],
)
def test_patterns_formats_and_lengths_hold_together(grammar, schema):
    grammar.compile(schema)
    check_walks(grammar, schema, 100)


def test_a_length_counts_code_points(grammar):
    grammar.compile(string(minLength=2, maxLength=2))
    for text in ['"é😀"', r'"\u00e9\ud83d\uDE00"', r'"\n\/"']:
        assert grammar.accepts(text)
    for text in ['"😀"', r'"\ud83d\ude00"', '"abc"']:
        assert not grammar.accepts(text)


@pytest.mark.parametrize(
    "text",
    [
        b'"\\ud83d"',
        b'"\\ud83d\\u0',
        b'"\\udc',
        b'"\\x',
        b'"\n',
        b'"\x80',
        b'"\xc0',
        b'"\xe0\x9f',
        b'"\xed\xa0',
        b'"\xf0\x8f',
        b'"\xf4\x90',
        b'"\xf5',
        b'"\xc3"',
    ],
)
def test_a_string_is_refused_at_its_first_bad_byte(grammar, text):
    grammar.compile(string())
    assert grammar.feed(text)["taken"] == len(text) - 1


# ---- Numbers ----


def numbers_near(bound):
    exact = decimal.Decimal(repr(bound))
    steps = ["0", "1", "0.5", "0.001", "10"]
    near = [exact + sign * decimal.Decimal(step) for step in steps for sign in (1, -1)]
    neighbours = [math.nextafter(bound, side) for side in (math.inf, -math.inf) if bound != 0]
    return [f"{number:f}" for number in near + [decimal.Decimal(repr(n)) for n in neighbours]]


@pytest.mark.parametrize("keyword", ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"])
@pytest.mark.parametrize("kind", ["integer", "number"])
def test_bounds_hold_once_a_number_is_a_double(grammar, kind, keyword):
    for bound in BOUNDS:
        schema = {"type": kind, keyword: bound}
        grammar.compile(schema)
        validator = validator_of(schema)
        for text in numbers_near(bound):
            valid = validator.is_valid(json.loads(text)) and validator.is_valid(float(text))
            if abs(bound) < 2**53 and (kind == "number" or "." not in text):
                assert grammar.accepts(text) == valid, (schema, text)
            else:
                assert valid or not grammar.accepts(text), (schema, text)


def test_a_narrow_range_has_no_dead_end(grammar):
    schema = {"type": "number", "exclusiveMinimum": 0.1, "exclusiveMaximum": 0.1000000000000001}
    grammar.compile(schema)
    check_walks(grammar, schema, 50)


# ---- Layout ----


def test_there_is_one_layout_and_it_ends_at_the_bracket(grammar):
    grammar.compile({"type": "object"})
    text = '{"a": [1, -2.5e-07, {}], "b": null}'
    assert grammar.accepts(text)
    assert grammar.feed(text)["must_end"]
    for other in [" {", "{ ", "{\n", '{"a":1', '{"a":  ', '{"a": 1 ', '{"a": 1,"', "{} ", "{}\n"]:
        assert not grammar.goes_on(other)


def test_constants_are_written_as_python_writes_them(grammar):
    values = [0.1, -1e-7, 1e16, 100.0, 0.0001, 1.5e300, 'é\x1f"\n', {"a": [1, None], "b": {}}]
    for value in values:
        grammar.compile({"const": value})
        assert grammar.forced("") == dumps(value)


def test_forced_text_runs_to_the_next_choice(grammar):
    grammar.compile(record(level={"enum": ["low", "lost", "high"]}, code=string(pattern="^E-\\d$")))
    assert grammar.forced("") == '{"level": "'
    assert grammar.forced('{"level": "l') == "o"
    assert grammar.forced('{"level": "h') == 'igh", "code": "E-'
    assert grammar.forced('{"level": "low", "code": "E-4') == '"}'


def test_properties_come_in_order_and_optional_ones_may_be_left_out(grammar):
    grammar.compile({"properties": {"b": {}, "a": {}, "c": {}}, "required": ["a"]})
    for keys in ["a", "ba", "ac", "bac"]:
        assert grammar.accepts(dumps(dict.fromkeys(keys)))
    for keys in ["", "b", "ab", "bc", "ax"]:
        assert not grammar.accepts(dumps(dict.fromkeys(keys)))


def test_an_extra_key_never_repeats_a_declared_one(grammar):
    grammar.compile({**record(**{"id": string(), "/\n": string()}), "additionalProperties": True})
    start = '{"id": "", "/\\n": "", '
    for key in ["i", "idx", "", "/"]:
        assert grammar.accepts(f'{start}"{key}": 1}}')
    for key in ["id", "\\u0069d", "/\\n", "\\/\\n", "/\\u000a", "/\\u000A"]:
        assert not grammar.goes_on(f'{start}"{key}"')


# ---- Schemas as programs write them ----


class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Pump(pydantic.BaseModel):
    kind: Literal["pump"] = "pump"
    flow: float = pydantic.Field(gt=0, le=99.5)


class Valve(pydantic.BaseModel):
    kind: Literal["valve"] = "valve"
    is_open: bool


class Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")
    code: str = pydantic.Field(pattern=r"^[A-Z]{2}-\d{3}$", description="From the plate")
    level: Level | None = None
    parts: list["Part"] = pydantic.Field(default=[], max_length=2)


class Order(pydantic.BaseModel):
    id: uuid.UUID
    key: pydantic.UUID4
    due: datetime.datetime
    day: datetime.date
    address: ipaddress.IPv4Address
    device: Annotated[Pump | Valve, pydantic.Field(discriminator="kind")]
    place: tuple[int, str]
    counts: dict[Level, pydantic.PositiveInt]
    tags: dict[Annotated[str, pydantic.Field(pattern="^t", max_length=4)], bool]
    note: Any = None


EXAMPLES = [
    Part(code="AB-123", level=Level.LOW, parts=[Part(code="CD-456")]),
    Order(
        id=uuid.UUID(int=7),
        key=uuid.UUID(int=7, version=4),
        due="2025-03-01T08:00:00Z",
        day="2025-03-01",
        address="10.0.0.1",
        device=Valve(is_open=True),
        place=(3, "Straße"),
        counts={Level.HIGH: 2},
        tags={"top": True},
        note={"a": [1.5]},
    ),
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: type(example).__name__)
def test_pydantic_models(grammar, example):
    schema = example.model_json_schema()
    grammar.compile(schema)
    assert grammar.accepts(dumps(example.model_dump(mode="json")))
    for text in check_walks(grammar, schema, 30, patience=300):
        example.model_validate_json(text)


def test_a_schema_in_the_style_of_system_text_json(grammar):
    integer = {"type": ["string", "integer"], "pattern": r"^-?(?:0|[1-9]\d*)$"}
    span = string(pattern=r"^-?(\d+\.)?\d{2}:\d{2}:\d{2}(\.\d{1,7})?$")
    node = {"type": ["object", "null"], "properties": {"Next": {"$ref": "#/properties/List/items"}}}
    derived = [{"properties": {"$type": {"const": name}}} for name in ("a", "b")]
    schema = {
        "type": ["object", "null"],
        "properties": {
            "Count": {**integer, "default": 0},
            "Wait": {"$comment": "Represents a System.TimeSpan value.", **span},
            "Mode": {"enum": ["On", "Off", None]},
            "List": {"type": "array", "items": node},
            "Shape": {"type": "object", "required": ["$type"], "anyOf": derived},
            "Extra": True,
        },
        "required": ["Count"],
    }
    grammar.compile(schema)
    check_walks(grammar, schema, 60)
    value = {"Count": "-5", "Wait": "1.02:03:04", "List": [{"Next": {}}], "Shape": {"$type": "b"}}
    assert grammar.accepts(dumps(value))


def test_schemas_that_system_text_json_exported(grammar):
    """From .NET 10, for records with polymorphism, recursion and every common scalar."""
    for line in (ROOT / "tests/fixtures/system-text-json.jsonl").read_text().splitlines():
        schema = json.loads(line)
        grammar.compile(schema)
        check_walks(grammar, schema, 30)


def test_a_decimal_pattern_with_a_leading_lookahead(grammar):
    schema = string(pattern=r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$")
    grammar.compile(schema)
    check_walks(grammar, schema, 60)
    assert grammar.accepts('"-12.50"')


def test_pointers_are_unescaped(grammar):
    grammar.compile({"$ref": "#/definitions/a~1b%25~0/1", "definitions": {"a/b%~": [{}, string()]}})
    assert grammar.forced("") == '"'
