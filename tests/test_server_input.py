"""Bad input gets a 4xx that names its cause, and every limit on a connection holds."""

import contextlib
import copy
import json
import random
import resource
import select

import pytest
from serving import (
    CHAT,
    COMPLETIONS,
    MIB,
    RESPONSES,
    Server,
    error_of,
    events_of,
    refusal_on,
    reply_on,
    request_bytes,
    said,
    wait_until,
)

BODIES = {
    CHAT: {"messages": said("Hi"), "max_tokens": 2},
    COMPLETIONS: {"prompt": "Hi", "max_tokens": 2},
    RESPONSES: {"input": "Hi", "max_output_tokens": 2},
    "/tokenize": {"content": "Hi"},
}
INVALID, UNSUPPORTED = "invalid_value", "unsupported_parameter"
PICTURE = [{"type": "image_url", "image_url": {"url": "data:,"}}]
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


# ---- Fields ----


@pytest.mark.parametrize(
    ("path", "fields", "param", "code"),
    [
        (CHAT, {"messages": None}, "messages", "missing_required_parameter"),
        (CHAT, {"messages": []}, "messages", INVALID),
        (CHAT, {"messages": ["Hi"]}, "messages[0]", INVALID),
        (CHAT, {"messages": said("a") + said("b") + said(3)}, "messages[2].content", INVALID),
        (CHAT, {"messages": [{"role": "boss", "content": ""}]}, "messages[0].role", INVALID),
        (CHAT, {"messages": said(PICTURE)}, "messages[0].content[0].image_url.url", UNSUPPORTED),
        (CHAT, {"messages": said("show")}, "messages", INVALID),
        (CHAT, {"mirostat": 2}, "mirostat", "unknown_parameter"),
        (CHAT, {"stream_options": {"usage": 1}}, "stream_options.usage", "unknown_parameter"),
        (CHAT, {"temperature": "0"}, "temperature", INVALID),
        (CHAT, {"top_p": 1.5}, "top_p", INVALID),
        (CHAT, {"max_tokens": -1}, "max_tokens", INVALID),
        (CHAT, {"max_tokens": 1.5}, "max_tokens", INVALID),
        (CHAT, {"n": 0}, "n", INVALID),
        (CHAT, {"top_logprobs": 21}, "top_logprobs", INVALID),
        (CHAT, {"stop": ["a", ""]}, "stop[1]", INVALID),
        (CHAT, {"stop": ["a"] * 17}, "stop", INVALID),
        (CHAT, {"logit_bias": {"259": 1}}, "logit_bias", INVALID),
        (CHAT, {"priority": 10**7}, "priority", INVALID),
        (CHAT, {"continue_final_message": True}, "continue_final_message", INVALID),
        (CHAT, {"draft": 16}, "draft", INVALID),
        (CHAT, {"draft": "deep"}, "draft", INVALID),
        (CHAT, {"store": True}, "store", UNSUPPORTED),
        (COMPLETIONS, {"prompt": [1, 259]}, "prompt[1]", INVALID),
        (COMPLETIONS, {"prompt": []}, "prompt", INVALID),
        (COMPLETIONS, {"prompt": ["a"] * 33}, "prompt", INVALID),
        (COMPLETIONS, {"prompt": ["a"] * 3, "n": 11}, "n", INVALID),
        (COMPLETIONS, {"prompt": "a" * 200_000}, "prompt", "context_length_exceeded"),
        (COMPLETIONS, {"suffix": "end"}, "suffix", UNSUPPORTED),
        (COMPLETIONS, {"best_of": 2}, "best_of", UNSUPPORTED),
        (RESPONSES, {"previous_response_id": "resp_1"}, "previous_response_id", UNSUPPORTED),
        (RESPONSES, {"input": [{"type": "item_reference"}]}, "input[0].type", UNSUPPORTED),
        (RESPONSES, {"reasoning": {"effort": "some"}}, "reasoning.effort", INVALID),
        ("/tokenize", {"content": 5}, "content", INVALID),
    ],
)
def test_a_wrong_field_is_named(server, path, fields, param, code):
    error = error_of(server.post(path, BODIES[path] | fields), 400)
    assert (error["param"], error["code"]) == (param, code)


def test_fields_that_ask_for_nothing_change_nothing(server):
    harmless = {
        "user": "ann",
        "metadata": {"line": "3"},
        "store": False,
        "tools": [],
        "tool_choice": "none",
        "response_format": {"type": "text"},
        "max_tokens": 2.0,
        "stop": None,
    }
    expected = server.answer(CHAT, **BODIES[CHAT])["choices"]
    assert server.answer(CHAT, **BODIES[CHAT] | harmless)["choices"] == expected


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"messages": [', 400, "not valid JSON"),
        (b'{"user": "\xff"}', 400, "UTF-8"),
        (b"[]", 400, "not a JSON object"),
        (b"[" * 100_000, 400, "nested more than 128 deep"),
        (b'{"user": [' + b"{}," * 80_000 + b"{}]}", 413, "too many JSON values"),
        (b" " * (256 * 1024 + 1), 413, "262144 bytes"),
        (b" " * (8 * MIB), 413, "262144 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_body(server, body, status, cause):
    assert cause in error_of(server.request("POST", CHAT, data=body), status)["message"]


def test_a_wrong_route_or_method(server):
    assert "/v1/chat" in error_of(server.get("/v1/chat"), 404)["message"]
    response = server.get(CHAT)
    assert error_of(response, 405)["code"] == "method_not_allowed"
    assert response.headers["Allow"] == "POST"


VALUES = [None, True, 0, -1, 3, 0.5, 1e30, 2**63 - 1, "", "auto", '\0\n"é', "x" * 300, [], {}]
VALUES += [[[]], [0], ["a"], {"type": "text"}, {"5": 1}, said("Hi")]
PARTS = [{"type": "text", "text": "Hi"}]
SAMPLING = {"stop": ["x"], "seed": 1, "temperature": 1, "logit_bias": {"7": 1}, "priority": 1}
SAMPLING |= {"stream": True, "stream_options": {"include_usage": True}}
RICH_BODIES = {
    CHAT: SAMPLING
    | {
        "messages": [*said(PARTS), {"role": "assistant", "name": "a", "content": "So"}],
        "chat_template_kwargs": {"opening": "a"},
        "truncation": "auto",
        "top_logprobs": 1,
        "n": 2,
    },
    COMPLETIONS: SAMPLING | {"prompt": ["Hi", [1, 2]], "echo": True, "logprobs": 1},
    RESPONSES: SAMPLING
    | {
        "input": [{"type": "reasoning", "content": PARTS}, {"role": "user", "content": PARTS}],
        "instructions": "Be kind.",
        "reasoning": {"effort": "low"},
        "include": ["message.output_text.logprobs"],
        "metadata": {"a": "b"},
    },
    "/tokenize": {"messages": said(PARTS), "enable_thinking": False},
}


def places_in(value):
    """Each container in a JSON value, once with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def mutated(body, chance):
    body = json.loads(json.dumps(body))
    container, key = chance.choice(list(places_in(body)))
    if chance.random() < 0.2:
        del container[key]
    else:
        container[key] = copy.deepcopy(chance.choice(VALUES))
    text = bytearray(json.dumps(body).encode())
    if chance.random() < 0.2:
        text[chance.randrange(len(text))] = chance.randrange(256)
    return bytes(text)


def test_a_mutated_request_is_answered_or_refused(toy_folder):
    chance = random.Random(1)
    statuses = []
    with Server(toy_folder, "--context", 64) as server:
        for path, body in list(RICH_BODIES.items()) * 200:
            response = server.request("POST", path, data=mutated(body, chance))
            statuses.append(response.status_code)
            if response.status_code != 200:
                assert error_of(response, 400)["message"]
            elif response.headers["Content-Type"] == "application/json":
                assert response.json()
            else:
                last = events_of(response.content.decode())[-1]
                assert "error" not in last
                assert last.get("type") != "error"  # As a stream of responses says it.
        assert server.open_requests() == 0
    assert min(statuses.count(200), statuses.count(400)) > 100


def test_a_null_counts_as_left_out_wherever_it_is(server):
    """A client with one class for all messages, or all requests, writes every member of it."""
    expected = server.answer("/tokenize", content="Hi")
    assert server.answer("/tokenize", content="Hi", messages=None) == expected
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    messages = [
        *said("Hi"),
        {"role": "assistant", "content": None, "tool_calls": [call], "tool_call_id": None},
        {"role": "tool", "content": "3", "tool_calls": None, "tool_call_id": "a"},
    ]
    server.answer(CHAT, messages=messages, max_tokens=1, mirostat=None)


# ---- HTTP ----


def test_requests_may_be_chunked_or_pipelined(server):
    pieces = iter([b'{"content"', b': "Hi"}'])
    assert server.request("POST", "/tokenize", data=pieces).json()["count"] == 3

    last = HEALTH.replace(b"GET", b"HEAD").replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")
    with server.connect() as connection:
        connection.sendall(request_bytes(CHAT, BODIES[CHAT]) * 2 + last)
        replies = connection.makefile("rb").read()
    assert replies.count(b"HTTP/1.1 200 OK") == 3
    assert replies.endswith(b"\r\n\r\n")


def test_a_stream_over_http_1_0_ends_with_its_connection(server):
    request = request_bytes(CHAT, BODIES[CHAT] | {"stream": True})
    with server.connect() as connection:
        connection.sendall(request.replace(b"HTTP/1.1", b"HTTP/1.0\r\nConnection: keep-alive"))
        assert reply_on(connection).read().endswith(b"data: [DONE]\n\n")


def test_headers_have_a_limit(server):
    assert server.get("/health", headers={"Cookie": "a" * 17_000}).status_code == 400


# ---- Connections ----


def test_a_connection_too_many_is_told_so(toy_folder):
    with Server(toy_folder, "--max-connections", 2) as server, contextlib.ExitStack() as stack:
        held = [stack.enter_context(server.connect()) for _ in range(2)]
        for _ in range(100):
            response = server.get("/health")
            assert error_of(response, 503)["code"] == "too_many_connections"
        assert response.headers["Retry-After"] == "1"

        # More than are ever accepted at once.
        crowd = [stack.enter_context(server.connect()) for _ in range(50)]
        for connection in crowd:
            connection.sendall(HEALTH)
        for connection in crowd:
            assert refusal_on(connection) == (503, "too_many_connections")
            connection.close()

        held[0].sendall(HEALTH)
        assert reply_on(held[0]).status == 200
        held[1].close()
        wait_until(lambda: server.get("/health").ok)


def test_idle_and_trickling_clients_lose_their_place(toy_folder):
    with Server(toy_folder, "--idle-ms", 300) as server:
        with server.connect() as silent, server.connect() as trickling:
            for byte in request_bytes(CHAT, b" " * 1000):
                trickling.send(bytes([byte]))
                if select.select([trickling], [], [], 0.02)[0]:
                    break
            assert refusal_on(trickling) == (408, "request_timeout")
            assert silent.recv(1) == b""
        assert server.logged(status=408)["error"] == "request_timeout"


def test_a_client_that_sends_without_end_during_a_reply_is_dropped(server):
    request = {"prompt": "Hi", "max_tokens": 4000, "ignore_eos": True, "logprobs": 20}
    with server.send(COMPLETIONS, **request, stream=True) as connection:
        reply = reply_on(connection)
        with pytest.raises(ConnectionError):
            connection.sendall(b" " * (64 * MIB))
    assert server.logged(id=reply.headers["X-Request-Id"])["status"] == 499


def test_a_reply_too_large_for_the_buffers_is_refused(toy_folder):
    with Server(toy_folder, "--buffers", "2MiB", "--max-connections", 4) as server:
        large = {"ignore_eos": True, "top_logprobs": 20}
        error = error_of(server.post(CHAT, {"messages": said("Hi"), "n": 2} | large), 503)
        assert error["code"] == "buffers_full"
        # A stream of responses ends by repeating itself, so it is held as well.
        last = server.answer(RESPONSES, input="Hi", **large, stream=True)[-1]
        assert (last["type"], last["code"]) == ("error", "buffers_full")
        assert server.metrics()["takt_memory_bytes:buffers"] < MIB / 2


def test_it_listens_again_after_a_lack_of_file_handles(toy_folder):
    """With no connection open, so that none can close and make room."""
    with Server(toy_folder) as server:
        limits = server.process.rlimit(resource.RLIMIT_NOFILE)
        server.process.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        with server.connect() as connection:
            connection.sendall(HEALTH)
            connection.settimeout(0.3)
            with pytest.raises(TimeoutError):
                connection.recv(1)
            server.process.rlimit(resource.RLIMIT_NOFILE, limits)
            connection.settimeout(20)
            assert reply_on(connection).status == 200
