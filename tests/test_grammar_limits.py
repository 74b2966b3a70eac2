"""What grammars refuse, and how they behave at each limit."""

import functools

import pytest
from grammars import (
    ARGUMENT,
    BUDGET,
    CALLS,
    CHOICES,
    LIMIT,
    REGEX,
    SCHEMA,
    UNSUPPORTED,
    RefusedError,
    check_walks,
    dumps,
    record,
    string,
    tool_calls,
)


def nest(wrap, times, core):
    return functools.reduce(lambda inner, _: wrap(inner), range(times), core)


def array_of(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def ideographs(count):
    return [chr(0x4E00 + i) for i in range(count)]


@pytest.mark.parametrize(
    ("schema", "keyword", "status"),
    [
        ({"not": {}}, "not", UNSUPPORTED),
        ({"multipleOf": 3}, "multipleOf", UNSUPPORTED),
        ({"maxlength": 3}, "maxlength", UNSUPPORTED),
        ({"nullable": True}, "nullable", UNSUPPORTED),
        ({"$id": "inner"}, "$id", UNSUPPORTED),
        ({"uniqueItems": True}, "uniqueItems", UNSUPPORTED),
        ({"format": "regex"}, "format", UNSUPPORTED),
        ({"$ref": "other.json"}, "$ref", UNSUPPORTED),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, "oneOf", UNSUPPORTED),
        ({"oneOf": [record(a={}), record(b={})]}, "oneOf", UNSUPPORTED),
        ({"patternProperties": {"a": {}, "b": {}}}, "patternProperties", UNSUPPORTED),
        ({"propertyNames": {}, "required": ["a"]}, "propertyNames", UNSUPPORTED),
        ({"const": [1], "maxItems": 0}, "maxItems", UNSUPPORTED),
        (string(pattern=r"(a)\1"), "pattern", UNSUPPORTED),
        ({"type": "integer", "pattern": "("}, "pattern", ARGUMENT),
        ({"$ref": "#/$defs/missing"}, "$ref", ARGUMENT),
        ({"type": "text"}, "type", ARGUMENT),
        ({"items": [{}]}, "items", ARGUMENT),
        ({"minLength": -1}, "minLength", ARGUMENT),
        ({"required": [1]}, "required", ARGUMENT),
        ({"anyOf": []}, "anyOf", ARGUMENT),
        ({"exclusiveMinimum": True}, "exclusiveMinimum", ARGUMENT),
        ({"enum": []}, "enum", ARGUMENT),
        (string(const=1), "const", ARGUMENT),
        (string(minLength=3, maxLength=2), "maxLength", ARGUMENT),
        (string(pattern="^(aa)+$", minLength=3, maxLength=3), "maxLength", ARGUMENT),
        (string(pattern="a^"), "pattern", ARGUMENT),
        ({"type": "integer", "minimum": 1.2, "maximum": 1.8}, "maximum", ARGUMENT),
        ({"type": "number", "minimum": 1e19}, "minimum", ARGUMENT),
        (array_of(False, minItems=1), "minItems", ARGUMENT),
        (array_of({}, minItems=2, maxItems=1), "maxItems", ARGUMENT),
        (record(b=False), "required", ARGUMENT),
        (string(allOf=[{"type": "null"}]), "type", ARGUMENT),
        (string(anyOf=[{"type": "null"}]), "anyOf", ARGUMENT),
        (record(b={"$ref": "#/properties/a~1b"}), "required", ARGUMENT),
        ({"$ref": "#/properties/a~1b"}, "$ref", LIMIT),
        ({"minItems": 2**24}, "minItems", LIMIT),
        ({"anyOf": [string(minLength=i) for i in range(65)]}, "anyOf", LIMIT),
        ({"properties": {str(i): {} for i in range(1025)}}, "properties", LIMIT),
        ({"const": "a" * 65534}, "const", LIMIT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_keyword_and_its_place(grammar, schema, keyword, status):
    refusal = grammar.refusal(record(**{"a/b": schema}))
    assert refusal.message.startswith(f'"{keyword}" at /properties/a~1b/{keyword}: ')
    assert refusal.status == status


def test_annotations_are_ignored(grammar):
    notes = {"title": "T", "default": 1, "examples": [], "x-unit": "bar", "deprecated": True}
    grammar.compile({"$id": "urn:a", "$schema": "any", "format": "int32", "const": 1, **notes})
    assert grammar.forced("") == "1"


@pytest.mark.parametrize(
    ("pattern", "words", "status"),
    [
        ("(", "never closed", ARGUMENT),
        ("[a", "never closed", ARGUMENT),
        ("a)", "closes nothing", ARGUMENT),
        ("*a", "repeat of nothing", ARGUMENT),
        ("a{3,2}", "backwards", ARGUMENT),
        ("[z-a]", "backwards", ARGUMENT),
        (r"[a-\d]", "ends in a class", ARGUMENT),
        (r"\u12", "hexadecimal", ARGUMENT),
        ("a\\", "backslash", ARGUMENT),
        (b"\xff", "UTF-8", ARGUMENT),
        (r"\ud800", "matches no text", ARGUMENT),
        (r"(a)\1", "back-reference", UNSUPPORTED),
        (r"\bword", "word boundary", UNSUPPORTED),
        ("a(?=b)", "lookahead", UNSUPPORTED),
        ("^(?=b)b|c", "lookahead", UNSUPPORTED),
        ("(?<!a)b", "lookbehind", UNSUPPORTED),
        ("(?i)a", "flag", UNSUPPORTED),
        ("(?>a)", "atomic", UNSUPPORTED),
        ("a++", "possessive", UNSUPPORTED),
        ("a{,3}", "no lower bound", UNSUPPORTED),
        ("[[:alpha:]]", "POSIX", UNSUPPORTED),
        ("[a-z-[aeiou]]", "operation on classes", UNSUPPORTED),
        (r"\p{Greek}", "Greek", UNSUPPORTED),
        (r"\R", r"\R", UNSUPPORTED),
        ("a" * 8193, "8192 bytes", LIMIT),
        ("(" * 33 + ")" * 33, "32 nested groups", LIMIT),
        ("^" + "(?=a)" * 32, "32 patterns", LIMIT),
        ("a{16384}", "16384 parts", LIMIT),
        ("a{4096}", "4096 states", LIMIT),
        ("".join(ideographs(255)), "255 kinds", LIMIT),
        ("(((){999}){999}){999}", "steps of compiling", LIMIT),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_refused_patterns(grammar, pattern, words, status):
    refusal = grammar.refusal(pattern, REGEX)
    assert words in refusal.message
    assert refusal.status == status


LONG_CHOICE = {"enum": ["a" * 60000]}
MANY_COPIES = [{"$ref": "#/$defs/long", "minLength": 1}] * 100


@pytest.mark.parametrize(
    ("source", "form", "words"),
    [
        ("{", SCHEMA, "not valid JSON"),
        ("", SCHEMA, "not valid JSON"),
        ("1", SCHEMA, "must be an object"),
        ("false", SCHEMA, "no instance"),
        ("{}", 0, "no grammar"),
        ("[]", CHOICES, "one or more strings"),
        ('["a", 1]', CHOICES, "one or more strings"),
        ("[]", CALLS, "an object"),
        ({"calls": []}, CALLS, '"calls" at /calls'),
        ({"calls": [{"start": "f"}]}, CALLS, "/calls/0/schema"),
        (tool_calls({"f": {}, "g": {"not": {}}}), CALLS, "/calls/1/schema/not"),
        (tool_calls({"f": False}), CALLS, "/calls/0/schema"),
        (tool_calls({"f": {}}, trigger="[TOOL]"), CALLS, "/calls/0/start"),
        (tool_calls({"f": {}}, trigger="", otherwise="text"), CALLS, "/trigger"),
        (tool_calls({"f": {}}, trigger="<" * 65), CALLS, "to 64 bytes"),
        (tool_calls({"f": {}}, most=0), CALLS, "/most"),
        (tool_calls({"f": {}}, otherwise="prose"), CALLS, "/otherwise"),
        (tool_calls({"f": {}}, ending=""), CALLS, "/ending"),
        (" " * 262143 + "{}", SCHEMA, "262144 bytes"),
        ({"default": nest(lambda inner: [inner], 128, 0)}, SCHEMA, "128 levels"),
        ([""] * 32769, CHOICES, "32768 values"),
        ({"prefixItems": [False] * 8192}, SCHEMA, "8192 nodes"),
        ({"anyOf": [{"$ref": "#"}, string()]}, SCHEMA, "back to itself"),
        ({"allOf": [string()] * 33}, SCHEMA, "32 schemas"),
        ({"allOf": [{"anyOf": [False, {}, {}, {}]}] * 16}, SCHEMA, "limit"),
        ({"prefixItems": MANY_COPIES, "$defs": {"long": LONG_CHOICE}}, SCHEMA, "limit"),
        (string(pattern="^a{0,999}b*$", minLength=99999), SCHEMA, "bytes for compiling"),
        (nest(lambda inner: array_of(inner, minItems=1), 33, {}), SCHEMA, "32 levels"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refused_sources(grammar, source, form, words):
    assert words in grammar.refusal(source, form).message


def test_sources_just_within_the_limits(grammar):
    grammar.compile("a{4095}", REGEX)
    assert grammar.accepts("a" * 4095)
    grammar.compile(record(**{str(i): {"const": i} for i in range(1024)}))
    assert grammar.accepts(dumps({str(i): i for i in range(1024)}))
    grammar.compile({"anyOf": [{"const": i, "title": str(i)} for i in range(500)]})
    assert grammar.accepts("499")
    grammar.compile({"oneOf": [record(kind={"const": i}) for i in range(64)]})
    assert grammar.accepts('{"kind": 63}')
    grammar.compile(nest(lambda inner: array_of(inner, minItems=1, maxItems=1), 32, {"const": 0}))
    assert grammar.forced("") == "[" * 32 + "0" + "]" * 32


def test_the_deepest_sources_fit_the_stack(grammar):
    pattern = "(a|" * 32 + ")*" * 32
    forks = {"anyOf": [{}], "oneOf": [{}]}
    grammar.compile({"allOf": [forks] * 30, "anyOf": [string(pattern=pattern)]})
    constant = nest(lambda inner: {"a": inner}, 126, 0.5)
    grammar.compile({"const": constant, "enum": [constant]})
    assert grammar.accepts(dumps(constant))
    loop = {**record(a={"$ref": "#"}), "allOf": [forks] * 14, "oneOf": [{}, {}]}
    assert grammar.refusal(loop).message.startswith('"oneOf"')


def test_too_little_memory_is_an_error_at_any_point(grammar):
    schema = record(day=string(format="date"), name=string(pattern=r"^\p{L}+$", minLength=2))
    statuses = []
    for budget in range(0, 1 << 20, 8192):
        try:
            grammar.compile(schema, budget=budget)
            statuses.append(0)
        except RefusedError as refusal:
            statuses.append(refusal.status)
    assert set(statuses) == {BUDGET, 0}


def test_numbers_end(grammar):
    grammar.compile({"type": "number"})
    assert grammar.feed("9" * 30)["taken"] == 19
    assert grammar.feed("0." + "9" * 30)["taken"] == 22
    assert grammar.feed("1e+99")["must_end"]


def test_nesting_stops_where_it_can_still_be_completed(grammar):
    grammar.compile({})
    assert grammar.forced("[" * 33) == "]"
    leaf = record(x=record(y={"const": 0}))
    grammar.compile(array_of({"anyOf": [{"$ref": "#"}, leaf]}))
    assert grammar.accepts("[" * 30 + '{"x": {"y": 0}}' + "]" * 30)
    assert not grammar.goes_on("[" * 31 + "{")
    grammar.compile({"type": "object", "properties": {"a": {"$ref": "#"}, "b": leaf}})
    assert grammar.forced('{"a": ' * 30 + '{"') == 'a": {'


def test_ambiguity_past_the_limit_allows_less_whatever_the_pieces(grammar):
    """Each level doubles the readings, and only its closing tag says which was meant."""
    inner = {"anyOf": [{"$ref": "#"}, {"type": "null"}]}
    schema = {"anyOf": [record(a=inner, tag={"const": tag}) for tag in (0, 1)]}
    grammar.compile(schema)
    check_walks(grammar, schema, 30, patience=200)

    def tagged(tag, depth):
        return dumps(nest(lambda value: {"a": value, "tag": tag}, depth, None))

    assert grammar.accepts(tagged(1, 5))
    assert grammar.accepts(tagged(0, 32))
    for depth in (7, 12, 32):
        cut = grammar.feed(tagged(1, depth))["taken"]
        assert cut < len(tagged(1, depth))
        assert grammar.feed(tagged(1, depth), piece=cut)["taken"] == cut
        assert grammar.feed(tagged(1, depth), piece=cut + 1)["taken"] == 0
        assert grammar.forced(tagged(1, depth)[:cut]).startswith("0}")
