"""Answers that are held to a format, and drafts, which must not change them."""

import json
import random
import re
from collections import Counter
from enum import Enum
from typing import Literal

import pytest
from grammars import record, validator_of
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field
from served_text import budget_of
from serving import CHAT, COMPLETIONS, MIB, RESPONSES, Server, error_of, said
from toy_model import END, token_of, write_scripted_model

INVALID, UNSUPPORTED = "invalid_value", "unsupported_parameter"
SAMPLED = {"temperature": 1, "seed": 1}


def held_to(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def content_of(reply):
    return reply["choices"][0]["message"]["content"]


ALARM = record(
    zone={"enum": ["filler", "capper"]},
    level={"type": "integer", "minimum": 1, "maximum": 5},
    cause={"type": "string", "maxLength": 8},
)


# ---- Each format, on each route ----


def fits_alarm(text):
    alarm = json.loads(text)
    return Draft202012Validator(ALARM).is_valid(alarm) and list(alarm) == ALARM["required"]


@pytest.mark.parametrize(
    ("response_format", "fits"),
    [
        ({"type": "json_object"}, lambda text: isinstance(json.loads(text), dict)),
        (held_to(ALARM), fits_alarm),
        ({"type": "regex", "regex": r" P-\d{3}"}, re.compile(r" P-\d{3}").fullmatch),
        ({"type": "choices", "choices": ["stop", "温"]}, lambda text: text in ("stop", "温")),
    ],
    ids=["json_object", "json_schema", "regex", "choices"],
)
def test_every_route_keeps_to_a_format(server, response_format, fits):
    common = SAMPLED | {"logit_bias": {token_of("}"): 10}}
    request = common | {"response_format": response_format, "max_tokens": 200}
    chat = server.answer(CHAT, messages=said("Hi"), **request)
    assert chat["choices"][0]["finish_reason"] == "stop"
    assert fits(content_of(chat))
    chunks = server.answer(CHAT, messages=said("Hi"), **request, stream=True)
    deltas = [chunk["choices"][0]["delta"].get("content", "") for chunk in chunks]
    assert "".join(deltas) == content_of(chat)
    assert fits(server.answer(COMPLETIONS, prompt="Hi", **request)["choices"][0]["text"])

    flat = dict(response_format)
    flat |= flat.pop("json_schema", {})
    response = server.answer(RESPONSES, input="Hi", text={"format": flat}, **common)
    assert response["output"][0]["content"][0]["text"] == content_of(chat)
    assert response["text"]["format"] == flat


def test_a_response_with_a_schema_fits_openais(server, validate):
    text = {"format": {"type": "json_schema", "name": "alarm", "schema": ALARM, "strict": False}}
    response = server.answer(RESPONSES, input="Hi", text=text)
    assert fits_alarm(response["output"][0]["content"][0]["text"])
    validate("Response", response)
    validate("ResponseStreamEvent", *server.answer(RESPONSES, input="Hi", text=text, stream=True))


class Urgency(Enum):
    LOW = "low"
    HIGH = "high"


class Part(BaseModel):
    code: str = Field(pattern=r"^[A-Z]{2}\d$")
    count: int = Field(ge=1, le=9)


class WorkOrder(BaseModel):
    kind: Literal["repair", "inspect"]
    urgency: Urgency
    parts: list[Part] = Field(min_length=1, max_length=2)
    approved: bool | None


def test_the_clients_parse_helpers(client):
    request = {"model": "toy", "messages": said("Hi"), "response_format": WorkOrder}
    order = client.chat.completions.parse(**request).choices[0].message.parsed
    assert isinstance(order, WorkOrder)
    with client.chat.completions.stream(**request) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == order

    request = {"model": "toy", "input": "Hi", "text_format": WorkOrder}
    assert client.responses.parse(**request).output_parsed == order
    with client.responses.stream(**request) as stream:
        assert stream.get_final_response().output_parsed == order


def test_whitespace_cannot_run_away(server):
    biases = {token_of(blank): 100 for blank in " \n\t\r"}
    schema = record(running={"type": "boolean"}, speeds={"const": [1, 2]})
    request = {"messages": said("Hi"), "logit_bias": biases, "max_tokens": 100}
    reply = server.answer(CHAT, **request, response_format=held_to(schema))
    assert re.fullmatch(r'\{"running": (true|false), "speeds": \[1, 2\]\}', content_of(reply))

    biases[token_of("}")] = 50
    reply = server.answer(CHAT, **request, response_format={"type": "json_object"})
    assert (content_of(reply), reply["choices"][0]["finish_reason"]) == ("{}", "stop")


def test_an_answer_that_is_cut_off_says_so(server):
    reply = server.answer(CHAT, messages=said("Hi"), response_format=held_to(ALARM), max_tokens=4)
    assert (content_of(reply), reply["choices"][0]["finish_reason"]) == ('{"zo', "length")


def test_the_format_begins_after_the_thinking(tmp_path):
    script = f"\n<think>hm</think>OK{END}"
    with Server(write_scripted_model(tmp_path, [script], ["<think>", "</think>"])) as server:
        reply = server.answer(CHAT, messages=said("Hi"), response_format=held_to(ALARM))
    assert reply["choices"][0]["message"]["reasoning_content"] == "hm"
    assert fits_alarm(content_of(reply))


def test_a_schema_may_nest_as_deep_as_an_answer(server):
    schema, expected = {"const": 1}, 1
    for _ in range(30):
        schema, expected = {"anyOf": [record(inner=schema)]}, {"inner": expected}
    reply = server.answer(CHAT, messages=said("Hi"), response_format=held_to(schema))
    assert json.loads(content_of(reply)) == expected


# ---- Refusals ----


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        (record(tag={"type": "string", "pattern": "("}), '"pattern" at /properties/tag'),
        (record(count={"type": "integer", "multipleOf": 2}), "multipleOf"),
        ({"type": "string", "startsWith": "P"}, "startsWith"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "imum"),
        ({"$ref": "#/$defs/Gone"}, "$ref"),
        (record(**{f"p{number}": True for number in range(1025)}), "1024"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refused_schema_is_named_before_any_generation(server, schema, named):
    prompt_tokens = server.metrics()["takt_prompt_tokens_total"]
    nested = {"response_format": held_to(schema), "stream": True}
    flat = {"format": {"type": "json_schema", "name": "answer", "schema": schema}}
    for path, body, param in [
        (CHAT, nested | {"messages": said("Hi")}, "response_format.json_schema.schema"),
        (COMPLETIONS, nested | {"prompt": "Hi"}, "response_format.json_schema.schema"),
        (RESPONSES, {"text": flat, "input": "Hi"}, "text.format.schema"),
    ]:
        error = error_of(server.post(path, body), 400)
        assert error["param"] == param
        assert named in error["message"]
    assert server.metrics()["takt_prompt_tokens_total"] == prompt_tokens


@pytest.mark.parametrize(
    ("response_format", "param"),
    [
        ("json", ""),
        ({"type": "grammar"}, ".type"),
        ({"type": "json_object", "schema": ALARM}, ".schema"),
        ({"type": "json_schema"}, ".json_schema"),
        ({"type": "json_schema", "json_schema": {"name": "a"}}, ".json_schema.schema"),
        (
            {"type": "json_schema", "json_schema": {"schema": {}, "strict": 1}},
            ".json_schema.strict",
        ),
        (held_to("object"), ".json_schema.schema"),
        ({"type": "regex", "regex": r"(a)\1"}, ".regex"),
        ({"type": "choices", "choices": []}, ".choices"),
        ({"type": "choices", "choices": ["a", 1]}, ".choices"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_format_is_named(server, response_format, param):
    reply = server.post(CHAT, {"messages": said("Hi"), "response_format": response_format})
    assert error_of(reply, 400)["param"] == "response_format" + param


@pytest.mark.parametrize(
    ("fields", "param", "code"),
    [
        ({"stop": "}"}, "stop", UNSUPPORTED),
        ({"ignore_eos": True}, "ignore_eos", UNSUPPORTED),
        ({"messages": said("show")}, "messages", INVALID),
    ],
)
def test_a_good_format_is_not_blamed(server, fields, param, code):
    body = {"messages": said("Hi"), "response_format": held_to(ALARM)} | fields
    error = error_of(server.post(CHAT, body), 400)
    assert (error["param"], error["code"]) == (param, code)


# ---- Drafts ----

READINGS = {"type": "array", "items": ALARM, "minItems": 10}


@pytest.mark.parametrize("temperature", [0, 0.8])
@pytest.mark.parametrize(
    "fields", [{"ignore_eos": True}, {"response_format": held_to(READINGS)}], ids=["text", "json"]
)
def test_every_depth_of_draft_gives_the_same_tokens(server, fields, temperature):
    request = fields | {"messages": said("ab" * 20), "max_tokens": 256, "logprobs": True}
    request |= {"temperature": temperature, "seed": 3, "logit_bias": {token_of("a"): 4}}
    replies = {depth: server.answer(CHAT, **request, draft=depth) for depth in (0, 3, 15, "auto")}
    assert replies[0]["usage"]["completion_tokens"] == 256
    for reply in replies.values():
        assert reply["choices"] == replies[0]["choices"]
    assert replies[0]["takt"]["drafted_tokens"] == 0
    assert replies[3]["takt"]["accepted_tokens"] > 0
    assert replies[15]["takt"]["accepted_tokens"] > 0


def test_drafts_and_masks_are_counted(toy_folder):
    request = {"messages": said("Hi"), "response_format": held_to(ALARM), "cache_prompt": False}
    with Server(toy_folder, "--draft", 4, "--draft-model", toy_folder) as server:
        before = server.metrics()
        assert server.answer(CHAT, **request, draft="off")["takt"]["drafted_tokens"] == 0
        report = server.answer(CHAT, **request)["takt"]
        after = server.metrics()
    assert 0 < report["accepted_tokens"] <= report["drafted_tokens"]
    assert after["takt_drafted_tokens_total"] == report["drafted_tokens"]
    assert after["takt_accepted_tokens_total"] == report["accepted_tokens"]
    assert after["takt_mask_seconds_total"] > before["takt_mask_seconds_total"]
    assert after["takt_memory_bytes:formats"] > before["takt_memory_bytes:formats"]
    assert after["takt_memory_bytes:drafts"] > 0


def test_the_servers_draft_option_is_the_default(toy_folder):
    request = {"messages": said("Hi"), "response_format": held_to(ALARM), "cache_prompt": False}
    with Server(toy_folder, "--draft", "off") as server:
        assert server.answer(CHAT, **request)["takt"]["drafted_tokens"] == 0
        assert server.answer(CHAT, **request, draft=3)["takt"]["drafted_tokens"] > 0


# ---- Many schemas ----

WORDS = ["pump", "valve", "zone", "level", "tag", "Öl", "温度", 'a"b', "due", "note"]
FORMATS = ["date", "time", "date-time", "uuid", "ipv4"]
PATTERNS = [r"^[A-Z]{2}-\d{1,4}$", r"^(on|off)line$", r"^\w{2,6}@plant$"]


def any_scalar(chance):
    low = chance.randrange(-50, 50)
    high = low + chance.randrange(1, 500)
    return chance.choice(
        [
            {"type": "boolean"},
            {"type": ["integer", "null"], "minimum": low, "exclusiveMaximum": high},
            {"type": "number", "exclusiveMinimum": low / 8, "maximum": high / 8},
            {"type": "string", "minLength": chance.randrange(3), "maxLength": 12},
            {"type": "string", "format": chance.choice(FORMATS)},
            {"type": "string", "pattern": chance.choice(PATTERNS)},
            {"enum": [*chance.sample(WORDS, 3), low, None]},
            {"const": {chance.choice(WORDS): [low]}},
        ]
    )


def any_object(chance, depth):
    names = chance.sample(WORDS, chance.randrange(1, 4))
    return {
        "type": "object",
        "properties": {name: any_value(chance, depth - 1) for name in names},
        "required": [name for name in names if chance.random() < 0.7],
        "additionalProperties": False,
    }


def any_value(chance, depth):
    if depth == 0 or chance.random() < 0.5:
        return any_scalar(chance)
    first, second = any_value(chance, depth - 1), any_value(chance, depth - 1)
    return chance.choice(
        [
            any_object(chance, depth),
            {"type": "array", "items": first, "minItems": chance.randrange(2), "maxItems": 3},
            {"type": "array", "prefixItems": [first, second], "items": False},
            {"anyOf": [first, second]},
            {"$ref": "#/$defs/Chain"},
        ]
    )


def any_schema(chance):
    following = {"anyOf": [{"$ref": "#/$defs/Chain"}, {"type": "null"}]}
    chain = record(value=any_scalar(chance), next=following)
    return any_object(chance, 3) | {"$defs": {"Chain": chain}}


def sample_replies(server, count):
    """Checks every reply that finishes, each to a schema of its own, and counts the reasons."""
    chance = random.Random(5)
    reasons = Counter()
    for seed in range(count):
        schema = any_schema(chance)
        request = {"messages": said("Describe a pump, in JSON."), "max_tokens": 300}
        request |= {"response_format": held_to(schema), "temperature": 1, "seed": seed}
        (choice,) = server.answer(CHAT, **request)["choices"]
        reasons[choice["finish_reason"]] += 1
        if choice["finish_reason"] == "stop":
            validator_of(schema).validate(json.loads(choice["message"]["content"]))
    return reasons


@pytest.mark.full_speed
def test_1000_sampled_replies_fit_their_schemas(server):
    assert sample_replies(server, 1000)["stop"] > 900


@pytest.mark.full_speed
def test_memory_is_flat_and_in_budget_over_distinct_schemas(toy_folder):
    budget = budget_of(toy_folder)
    chance = random.Random(6)
    resident = []
    with Server(toy_folder, "--memory", budget) as server:
        for count in (100, 1000):
            for _ in range(count):
                function = {"name": "log", "parameters": any_schema(chance)}
                request = {"messages": said("Hi"), "response_format": held_to(any_schema(chance))}
                if chance.random() < 0.3 and len(json.dumps(function)) < 1000:
                    request["tools"] = [{"type": "function", "function": function}]
                server.answer(CHAT, **request, max_tokens=8)
            resident.append(server.status_bytes("VmRSS"))
        assert server.status_bytes("VmHWM") <= budget
    assert resident[1] - resident[0] < 2 * MIB
