"""Calls of tools in replies, in each syntax that a template may have."""

import json

import openai
import pytest
from calling import (
    BOTH_CALLS,
    MARKED_CALL,
    NOTE,
    PING,
    READ,
    TOOLS,
    TWO_CALLS,
    allowed,
    cue,
    flat,
    function,
    nested,
    result,
    template_with,
    write_calling_model,
)
from jsonschema import Draft202012Validator
from pydantic import BaseModel
from serving import CHAT, RESPONSES, Server, said
from toy_model import END, token_of


def outcome(choice):
    calls = [
        (each.function.name, each.function.arguments) for each in choice.message.tool_calls or []
    ]
    return choice.message.content, calls, choice.finish_reason


def ask(server, **fields):
    """The text, the calls and the finish reason, which a stream must add up to as well."""
    request = {"model": "toy", "messages": said("Hi"), "extra_body": {"tools": TOOLS} | fields}
    with server.client() as client:
        (whole,) = client.chat.completions.create(**request).choices
        with client.chat.completions.stream(**request) as stream:
            stream.until_done()
            (streamed,) = stream.current_completion_snapshot.choices
    assert outcome(streamed) == outcome(whole)
    return outcome(whole)


# ---- Chat completions ----


def test_text_and_calls_come_apart(marked):
    assert ask(marked, **cue("1")) == ("I will look.", BOTH_CALLS, "tool_calls")


def test_reasoning_stays_in_its_own_field(marked):
    assert ask(marked, **cue("2")) == ("I will look.", BOTH_CALLS, "tool_calls")
    request = {"messages": said("Hi"), "tools": TOOLS, "tool_choice": "required"} | cue("2")
    message = marked.answer(CHAT, **request)["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("Hmm.", None)
    assert message["tool_calls"]


def test_a_marker_inside_reasoning_that_follows_space_is_no_call(tmp_path):
    scripts = {"1": ["\n\n\n", "<think>", "Use <call>", "</think>", "OK"]}
    folder = write_calling_model(tmp_path, template_with(MARKED_CALL, separator="\n"), scripts)
    with Server(folder) as server:
        reply = server.answer(CHAT, messages=said("Hi"), tools=TOOLS, **cue("1"))
    message = reply["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"].strip()) == ("Use <call>", "OK")


def test_text_that_only_resembles_a_marker_is_kept(marked, bare):
    assert ask(marked, **cue("3")) == ("So a <cat> is no <c", [], "stop")
    assert ask(bare, **cue("3")) == ('{"note": 1}', [], "stop")


def test_a_bare_call(bare):
    assert ask(bare, **cue("1")) == (None, [("read", '{"tag": "b"}')], "tool_calls")


@pytest.mark.parametrize(
    ("max_tokens", "calls"),
    [(1, []), (2, []), (3, [("read", '{"tag": "a}\\')]), (4, BOTH_CALLS)],
)
def test_a_call_that_is_cut_off_leaks_no_marker(marked, max_tokens, calls):
    text, found, reason = ask(marked, **cue("1"), max_tokens=max_tokens)
    assert (text.strip(), found, reason) == ("I will look.", calls, "length")


EAGER = {"logit_bias": {token_of("\n"): 100}}  # The separator, rather than the end of the turn.


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"tool_choice": nested(PING)[0]}, ["ping"]),
        ({"tool_choice": allowed("required", "read")}, ["read"] * 16),
        ({"tool_choice": allowed("required", "ping"), "parallel_tool_calls": False}, ["ping"]),
    ],
)
def test_a_choice_of_tools_is_kept_to(marked, fields, names):
    text, calls, reason = ask(marked, **cue("3"), **EAGER, **fields)
    assert (text, [name for name, _ in calls], reason) == (None, names, "tool_calls")


def test_allowed_tools_may_leave_the_model_free(marked):
    assert ask(marked, **cue("3"), tool_choice=allowed("auto", "ping"))[1] == []
    assert ask(marked, **cue("1"), tool_choice=allowed("auto", "read", "ping"))[1] == BOTH_CALLS
    _, calls, _ = ask(marked, **cue("1"), tool_choice=allowed("auto", "ping"), max_tokens=50)
    assert "read" not in dict(calls)


def test_none_leaves_the_tools_out(server):
    plain = server.answer(CHAT, messages=said("Hi"), max_tokens=9)
    reply = server.answer(CHAT, messages=said("Hi"), max_tokens=9, tools=TOOLS, tool_choice="none")
    assert reply["choices"] == plain["choices"]
    assert reply["usage"]["prompt_tokens"] == plain["usage"]["prompt_tokens"]


def test_tools_together_with_a_format(marked):
    assert ask(marked, **cue("4"), response_format=NOTE) == ('{"note": "<call>"}', [], "stop")
    eager = {"logit_bias": {token_of("<"): 100}, "parallel_tool_calls": False}
    text, calls, reason = ask(marked, **cue("4"), **eager, response_format=NOTE)
    assert (text, len(calls), reason) == (None, 1, "tool_calls")


@pytest.mark.parametrize("model", ["server", "marked", "bare"])
def test_sampled_calls_fit_their_schemas(request, model):
    move = function("move", to={"type": "array", "items": READ["parameters"], "maxItems": 2})
    untyped = {"name": "wait", "parameters": {"properties": {"ms": {"enum": [1, 2]}}}}
    schemas = {each["name"]: each["parameters"] for each in (READ, move, untyped)}
    fields = {"tools": nested(READ, move, untyped), "tool_choice": "required", "temperature": 100}
    names = set()
    for seed in range(20):
        _, calls, reason = ask(request.getfixturevalue(model), **fields, seed=seed)
        assert reason == "tool_calls"
        for name, arguments in calls:
            Draft202012Validator(schemas[name] | {"type": "object"}).validate(json.loads(arguments))
            names.add(name)
    assert names == schemas.keys()


def test_drafts_change_no_call(server):
    fields = {"tool_choice": "required", "temperature": 1, "seed": 2, "cache_prompt": False}
    expected = ask(server, **fields, draft=0)
    for depth in (3, 15, "auto"):
        assert ask(server, **fields, draft=depth) == expected


def test_several_answers_with_logprobs(marked):
    request = {"messages": said("Hi"), "tools": TOOLS, "n": 2, "logprobs": True} | cue("1")
    choices = marked.answer(CHAT, **request)["choices"]
    assert len({call["id"] for each in choices for call in each["message"]["tool_calls"]}) == 4
    for choice in choices:
        assert [entry["token"] for entry in choice["logprobs"]["content"]] == [*TWO_CALLS, END]


# ---- Round trips ----


class Read(BaseModel):
    tag: str


class Ping(BaseModel):
    pass


def test_a_round_trip_in_a_chat(marked):
    tools = [openai.pydantic_function_tool(Read, name="read")]
    tools += [openai.pydantic_function_tool(Ping, name="ping")]
    request = {"model": "toy", "tools": tools, "extra_body": cue("1")}
    with marked.client() as client:
        with client.chat.completions.stream(messages=said("Hi"), **request) as stream:
            message = stream.get_final_completion().choices[0].message
        assert message.tool_calls[0].function.parsed_arguments == Read(tag='a}"')
        history = [*said("Hi"), message, *(result(call.id) for call in message.tool_calls)]
        reply = client.chat.completions.parse(messages=history, **request)
    assert outcome(reply.choices[0]) == ("It is warm.", [], "stop")


def test_a_round_trip_in_responses(marked):
    request = {"model": "toy", "tools": flat(READ, PING), "extra_body": cue("2")}
    with marked.client() as client:
        whole = client.responses.create(input="Hi", **request)
        with client.responses.stream(input="Hi", **request) as stream:
            events = list(stream)
            streamed = stream.get_final_response()
        for response in (whole, streamed):
            reasoning, _, *calls = response.output
            assert (reasoning.content[0].text, response.output_text) == ("Hmm.", "I will look.")
            assert [(call.name, call.arguments) for call in calls] == BOTH_CALLS
        deltas = [each for each in events if each.type == "response.function_call_arguments.delta"]
        assert {each.item_id: each.snapshot for each in deltas} == {
            call.id: call.arguments for call in calls
        }

        output = {"type": "function_call_output", "output": "pong"}
        results = [output | {"call_id": call.call_id} for call in calls]
        reply = client.responses.create(input=[*said("Hi"), *streamed.output, *results], **request)
    assert reply.output_text == "It is warm."

    answer = {"role": "assistant", "content": "I will look.", "tool_calls": []}
    for call in calls:
        spelt = {"name": call.name, "arguments": call.arguments}
        answer["tool_calls"].append({"id": call.call_id, "function": spelt})
    messages = [*said("Hi"), answer, *(result(call.call_id) for call in calls)]
    prompt = marked.answer("/tokenize", messages=messages, tools=TOOLS)
    assert reply.usage.input_tokens == prompt["count"]


@pytest.mark.parametrize(
    ("choice", "name"),
    [
        (flat(PING)[0], "ping"),
        ({"type": "allowed_tools", "mode": "required", "tools": flat({"name": "read"})}, "read"),
    ],
)
def test_a_response_keeps_to_its_choice_and_repeats_it(server, validate, choice, name):
    request = {"input": "Hi", "tools": flat(READ, PING), "parallel_tool_calls": False}
    response = server.answer(RESPONSES, **request, tool_choice=choice)
    assert [item["name"] for item in response["output"]] == [name]
    assert (response["tool_choice"], response["parallel_tool_calls"]) == (choice, False)
    assert response["tools"][0] == flat(READ)[0] | {"strict": True}
    validate("Response", response)


@pytest.mark.parametrize(("limit", "status"), [(100, "completed"), (6, "incomplete")])
def test_replies_fit_openais_schemas(marked, validate, limit, status):
    request = {"messages": said("Hi"), "tools": TOOLS, "max_tokens": limit} | cue("2")
    validate("CreateChatCompletionResponse", marked.answer(CHAT, **request))
    validate("CreateChatCompletionStreamResponse", *marked.answer(CHAT, **request, stream=True))

    request = {"input": "Hi", "tools": flat(READ, PING), "max_output_tokens": limit} | cue("2")
    response = marked.answer(RESPONSES, **request)
    last = response["output"][-1]
    assert (response["status"], last["type"], last["status"]) == (status, "function_call", status)
    validate("Response", response)
    validate("ResponseStreamEvent", *marked.answer(RESPONSES, **request, stream=True))


@pytest.mark.full_speed
def test_a_real_model_makes_a_forced_call(real_model):
    with Server(real_model, "--context", 512) as server:
        _, ((name, arguments),), reason = ask(server, tool_choice=nested({"name": "read"})[0])
    assert (name, reason) == ("read", "tool_calls")
    Draft202012Validator(READ["parameters"]).validate(json.loads(arguments))
