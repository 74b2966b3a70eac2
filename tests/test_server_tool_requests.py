"""How tools, calls and results reach the prompt, and when they are refused."""

import json

import pytest
from calling import (
    BARE_CALL,
    MARKED_CALL,
    NOTE,
    PING,
    READ,
    SILENT_SCRIPTS,
    TOOLS,
    allowed,
    called,
    flat,
    function,
    nested,
    result,
    template_with,
    write_calling_model,
)
from served_text import prompt_of
from serving import CHAT, RESPONSES, Server, error_of, said
from toy_model import END, TOKENIZER, TURN

UNSUPPORTED = "unsupported_parameter"


# ---- Prompts ----

HISTORY = [
    *said("Hi"),
    called("x", "y", arguments='{"n":1}'),
    result("y", "2nd"),
    result("x", "1st"),
]


def test_the_template_writes_calls_and_their_results_in_order(tmp_path):
    model = write_calling_model(tmp_path, template_with(MARKED_CALL, separator="+"), SILENT_SCRIPTS)
    with Server(model) as server:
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
        "user\nThe function ping returned: 1st\nThe function ping returned: 2nd\n\n"
        f"Tell me the outcome in plain words, unless my request needs another call.{END}",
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
        (template_with("{{ call.id }}" + BARE_CALL), "a call's id"),
        (template_with(""), "does not write calls"),
        ("{{ messages[-1].content }}", "nor a system message"),
    ],
    ids=lambda value: value[:20],
)
def test_a_template_that_cannot_call_says_why(tmp_path, template, cause):
    with Server(write_calling_model(tmp_path, template, SILENT_SCRIPTS)) as server:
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
