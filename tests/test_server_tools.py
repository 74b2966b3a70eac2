"""Calls of tools, in each syntax that a template may have."""

import contextlib
import json

import openai
import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel
from serving import CHAT, RESPONSES, Server, error_of, said
from toy_model import END, TOKENIZER, TURN, token_of, write_scripted_model

INVALID, UNSUPPORTED = "invalid_value", "unsupported_parameter"

# ---- Models ----


def template_with(call, separator="", guard=""):
    """A prompt ends with the variable `cue`, which picks a script, or with R after a result."""
    return (
        "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}"
        "{% for message in messages %}"
        "<|turn|>{{ message.role }}{{ message.tool_call_id }}\n{{ message.content }}"
        + guard
        + "{% for call in message.tool_calls or [] %}"
        + "{% set name = call.function.name %}{% set arguments = call.function.arguments %}"
        + "{% if not loop.first %}{{ '"
        + separator
        + "' }}{% endif %}"
        + call
        + "{% endfor %}<|end|>{% endfor %}"
        "{% if add_generation_prompt %}<|turn|>assistant\n"
        "{{ 'R' if messages[-1].role == 'tool' else cue }}{% endif %}"
    )


MARKED_CALL = '<call>\n{"name": "{{ name }}", "arguments": {{ arguments | tojson }}}\n</call>'
BARE_CALL = '{"name": "{{ name }}", "parameters": {{ arguments | tojson }}}'
ONE_CALL_ONLY = (
    "{% if (message.tool_calls or []) | length > 1 %}{{ raise_exception('one') }}{% endif %}"
)

# Scripts, by their cue. Each string is one token, and they straddle the parts of a call.
TWO_CALLS = [
    "I will look. \n<ca",
    'll>\n{"name": "re',
    'ad", "arguments": {"tag": "a}\\',
    '""}}\n</call>\n<call>\n{"name": "ping", "arguments": {}}',
    "\n</call>",
]
MARKED_SCRIPTS = {
    "1": TWO_CALLS,
    "2": ["<think>", "Hmm.", "</think>", *TWO_CALLS],
    "3": ["So a <", "cat> is no <c"],
    "4": ['{"note": "<call>"}'],
    "R": ["It is warm."],
}
BARE_SCRIPTS = {
    "1": ['{"na', 'me": "read", "parameters": {"tag": "b"}}'],
    "3": ['{"n', 'ote": 1}'],
    "R": ["It is warm."],
}


@contextlib.contextmanager
def serving(folder, template, scripts):
    texts = [cue + "".join(tokens) + END for cue, tokens in scripts.items()]
    tokens = sorted({token for script in scripts.values() for token in script})
    with Server(write_scripted_model(folder, texts, tokens, template)) as server:
        yield server


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    template = template_with(MARKED_CALL, separator="\\n")
    with serving(tmp_path_factory.mktemp("marked"), template, MARKED_SCRIPTS) as server:
        yield server


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    template = template_with(BARE_CALL, guard=ONE_CALL_ONLY)
    with serving(tmp_path_factory.mktemp("bare"), template, BARE_SCRIPTS) as server:
        yield server


# ---- Requests ----


def function(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": f"Does {name}.", "parameters": parameters}


def nested(*functions):
    return [{"type": "function", "function": each} for each in functions]


def flat(*functions):
    return [{"type": "function", **each} for each in functions]


def cue(key):
    return {"chat_template_kwargs": {"cue": key}}


READ = function("read", tag={"type": "string", "maxLength": 4})
PING = {"name": "ping"}
TOOLS = nested(READ, PING)
BOTH_CALLS = [("read", '{"tag": "a}\\""}'), ("ping", "{}")]
NOTE = {"type": "json_schema", "json_schema": {"name": "note", "schema": {"type": "object"}}}


def called(*ids, arguments="{}"):
    calls = [
        {"id": id, "type": "function", "function": {"name": "ping", "arguments": arguments}}
        for id in ids
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content="pong"):
    return {"role": "tool", "tool_call_id": id, "content": content}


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


def prompt_of(server, messages, **fields):
    tokens = server.answer("/tokenize", messages=messages, **fields)["tokens"]
    return TOKENIZER.decode(tokens, skip_special_tokens=False)


# ---- Chat completions ----


def test_text_and_calls_come_apart(marked):
    assert ask(marked, **cue("1")) == ("I will look.", BOTH_CALLS, "tool_calls")


def test_reasoning_stays_in_its_own_field(marked):
    assert ask(marked, **cue("2")) == ("I will look.", BOTH_CALLS, "tool_calls")
    request = {"messages": said("Hi"), "tools": TOOLS, "tool_choice": "required"} | cue("2")
    message = marked.answer(CHAT, **request)["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("Hmm.", None)
    assert message["tool_calls"]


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


def allowed(mode, *names):
    tools = nested(*({"name": name} for name in names))
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}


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


# ---- Prompts ----

HISTORY = [
    *said("Hi"),
    called("x", "y", arguments='{"n":1}'),
    result("y", "2nd"),
    result("x", "1st"),
]


def test_the_template_writes_calls_and_their_results_in_order(tmp_path):
    with serving(tmp_path, template_with(MARKED_CALL, separator="+"), {}) as server:
        prompt = prompt_of(server, HISTORY, tools=nested(READ))
    call = '<call>\n{"name": "ping", "arguments": {"n": 1}}\n</call>'
    assert prompt == (
        f"{json.dumps(nested(READ)[0])}{TURN}user\nHi{END}{TURN}assistant\n{call}+{call}{END}"
        f"{TURN}toolx\n1st{END}{TURN}tooly\n2nd{END}{TURN}assistant\nR"
    )


def test_takt_writes_them_for_a_template_that_does_not(server):
    messages = [{"role": "system", "content": "Be kind."}, *HISTORY]
    _, system, *turns = prompt_of(server, messages, tools=nested(READ)).split(TURN)
    assert system.startswith("system\nBe kind.\n\n")
    assert json.dumps(READ) in system
    call = '<tool_call>{"name": "ping", "arguments": {"n":1}}</tool_call>'
    assert turns == [
        f"user\nHi{END}",
        f"assistant\n{call}\n{call}{END}",
        f"user\nThe function ping returned: 1st\nThe function ping returned: 2nd{END}",
        "assistant\n",
    ]


@pytest.mark.parametrize("model", ["server", "marked"])
def test_no_tool_or_result_becomes_a_control_token(request, model):
    def control_tokens(text):
        tool = function("read", **{text: {"const": text}}) | {"description": text}
        history = [
            *said("Hi"),
            called(text, arguments=json.dumps({text: text})),
            result(text, text),
        ]
        reply = request.getfixturevalue(model).answer(
            "/tokenize", messages=history, tools=nested(tool)
        )
        return reply["tokens"].count(TOKENIZER.token_to_id(END))

    assert control_tokens(END) == control_tokens("harmless") > 0


def test_truncation_drops_a_call_together_with_its_result(server):
    turn = [*said("a" * 2000), called("x"), result("x")]
    request = {"messages": turn + turn, "tools": TOOLS, "truncation": "auto", "max_tokens": 1}
    assert server.answer(CHAT, **request)["takt"]["dropped_messages"] == len(turn)


@pytest.mark.parametrize(
    ("model", "syntax", "is_parallel", "note"),
    [
        ("server", "takt", True, "takt describes them in the system message"),
        ("marked", "template", True, "tools go through the model's chat template"),
        ("bare", "template", False, "tools go through the model's chat template"),
    ],
)
def test_the_syntax_is_reported(request, model, syntax, is_parallel, note):
    server = request.getfixturevalue(model)
    assert note in server.notes()
    facts = server.get("/v1/models/any").json()["takt"]
    assert (facts["tool_syntax"], facts["parallel_tool_calls"]) == (syntax, is_parallel)

    def reported(**fields):
        return server.answer(CHAT, **fields, max_tokens=1)["takt"].get("tool_syntax")

    assert reported(messages=said("Hi"), tools=TOOLS) == syntax
    assert reported(messages=[*said("Hi"), called("x"), result("x")]) == syntax
    assert reported(messages=said("Hi")) is None


# ---- Refusals ----


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (template_with("<f={{ name }}>{{ arguments.values() | join }}</f>"), "as JSON"),
        (template_with(TURN + BARE_CALL), "control tokens"),
        (template_with("{{ call.id }}" + BARE_CALL), "id"),
        (template_with(""), "does not write calls"),
        ("{{ messages[-1].content }}", "nor a system message"),
    ],
    ids=lambda value: value[:20],
)
def test_a_template_that_cannot_call_says_why(tmp_path, template, cause):
    with serving(tmp_path, template, {}) as server:
        error = error_of(server.post(CHAT, {"messages": said("Hi"), "tools": TOOLS}), 400)
        assert (error["param"], error["code"]) == ("tools", UNSUPPORTED)
        assert cause in error["message"]
        assert cause in server.notes().split("tools will be refused")[1]
        assert server.get("/v1/models/any").json()["takt"]["tool_syntax"] is None
        assert error_of(server.post(CHAT, {"messages": HISTORY}), 400)["code"] == UNSUPPORTED
        server.answer(CHAT, messages=said("Hi"), max_tokens=1)


BROKEN = function("scan", tag={"type": "string", "pattern": "("})
ARGUMENTS = "messages[0].tool_calls[0].function.arguments"


@pytest.mark.parametrize(
    ("fields", "param", "named"),
    [
        ({"tools": [{"type": "custom", "custom": PING}]}, "tools[0].type", "'custom'"),
        (
            {"tools": nested(READ, BROKEN)},
            "tools[1].function.parameters",
            "/properties/tag/pattern",
        ),
        ({"tools": nested({"name": 'a"b'})}, "tools[0].function.name", "letters"),
        ({"tools": nested({"name": "a" * 65})}, "tools[0].function.name", "64"),
        ({"tools": nested(PING, PING)}, "tools[1]", "'ping'"),
        ({"tools": nested(PING) * 129}, "tools", "128"),
        (
            {"tools": nested(PING | {"parameters": {"type": "array"}})},
            "tools[0].function.parameters",
            "'object'",
        ),
        ({"tools": [], "tool_choice": "required"}, "tool_choice", "no 'tools'"),
        ({"tool_choice": "any"}, "tool_choice", "required"),
        ({"tool_choice": nested({"name": "gone"})[0]}, "tool_choice.function.name", "'tools'"),
        ({"tool_choice": allowed("auto")}, "tool_choice.allowed_tools.tools", "at least one"),
        ({"functions": [PING]}, "functions", "'tools'"),
        ({"stop": "}"}, "stop", "'tools'"),
        ({"ignore_eos": True}, "ignore_eos", "'tools'"),
        ({"response_format": {"type": "regex", "regex": "a"}}, "response_format", "must be JSON"),
        ({"response_format": NOTE}, "response_format", "bare JSON"),
        ({"chat_template_kwargs": {"tools": []}}, "chat_template_kwargs.tools", "'tools'"),
        ({"messages": HISTORY}, "messages", "one call"),
        ({"messages": [called("x"), *said("Hi")]}, "messages", "'x'"),
        ({"messages": [result("x")]}, "messages[0]", "'x'"),
        ({"messages": [called("x"), result("x"), result("x")]}, "messages[2]", "'x'"),
        ({"messages": [called("x", arguments='{"a')]}, ARGUMENTS, "JSON object"),
        ({"messages": [called("x", arguments="[" * 5000)]}, ARGUMENTS, "128 deep"),
        ({"messages": [called("x") | said("Hi")[0]]}, "messages[0].tool_calls", "assistant"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_chat_is_named(bare, fields, param, named):
    error = error_of(bare.post(CHAT, {"messages": said("Hi"), "tools": TOOLS} | fields), 400)
    assert error["param"] == param
    assert named in error["message"]


ORPHAN = {"type": "function_call_output", "call_id": "x", "output": ""}


@pytest.mark.parametrize(
    ("fields", "param", "named"),
    [
        ({"tools": [{"type": "web_search"}]}, "tools[0].type", "'web_search'"),
        ({"tools": flat(BROKEN)}, "tools[0].parameters", "pattern"),
        ({"tool_choice": {"type": "file_search"}}, "tool_choice.type", "'file_search'"),
        ({"top_logprobs": 1}, "top_logprobs", "logprobs"),
        ({"input": [*said("Hi"), ORPHAN]}, "input[1]", "'x'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_response_is_named(bare, fields, param, named):
    error = error_of(bare.post(RESPONSES, {"input": "Hi", "tools": flat(READ)} | fields), 400)
    assert error["param"] == param
    assert named in error["message"]


@pytest.mark.full_speed
def test_a_real_model_makes_a_forced_call(real_model):
    with Server(real_model, "--context", 512) as server:
        _, ((name, arguments),), reason = ask(server, tool_choice=nested({"name": "read"})[0])
    assert (name, reason) == ("read", "tool_calls")
    Draft202012Validator(READ["parameters"]).validate(json.loads(arguments))
