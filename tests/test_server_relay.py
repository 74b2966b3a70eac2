"""Chats that go to the remote endpoint when the model cannot take them."""

import contextlib
import itertools
import json
import random
import threading
import time

import pytest
from mock_remote import DONE, MockRemote, chunk, event
from served_tasks import NO_PROXY
from serving import CHAT, COMPLETIONS, MIB, Server, error_of, events_of, said, wait_until

TOO_LONG = said("x" * 600)
ALWAYS = ["--remote-chat=overload", "--remote-chat=deadline", "--remote-chat=context"]


@pytest.fixture(scope="module")
def endpoint():
    with MockRemote() as running:
        yield running


@pytest.fixture(scope="module")
def served(toy_folder, endpoint):
    options = ["--context", 512, "--remote-chat", "context", "--remote-failures", 1000]
    options += ["--api-key", "local", "--remote-calls", 2]
    with Server(toy_folder, *endpoint.options(), *options, key="local", env=NO_PROXY) as server:
        yield server


@pytest.fixture
def mock(endpoint):
    return endpoint.afresh("From afar.")


def report(reason, *left_out):
    return {"rung": "remote", "reason": reason, "left_out": list(left_out)}


def test_a_conversation_that_is_too_long_goes_intact(served, mock):
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    passed = {
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "简短"}]},
            *TOO_LONG,
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "40 °C"},
        ],
        "tools": [{"type": "function", "function": {"name": "read"}}],
        "tool_choice": "auto",
        "response_format": {"type": "json_object"},
        "temperature": 0.7,
        "seed": -(2**63),
        "max_tokens": 9,
    }
    ours = {"priority": 1, "deadline_ms": 100_000, "private": False, "top_k": 5, "draft": "off"}
    mock.reply["takt"] = {"of": "the endpoint"}
    response = served.post(CHAT, passed | ours | {"model": "toy", "user": "shift 2"})
    assert response.json() == mock.reply | {"takt": report("context", "top_k")}
    assert response.text.count('"takt"') == 1

    (request,) = mock.requests
    assert request["body"] == passed | {"model": "big"}
    assert "Authorization" not in request["headers"]
    line = served.logged(id=response.headers["X-Request-Id"])
    assert (line["rung"], line["reason"], line["remote"]) == ("remote", "context", "answered")


def test_a_stream_is_relayed_however_it_is_cut(served, mock):
    chunks = [chunk(word) for word in ["From ", "远", "\n"]] + [chunk("", "stop")]
    whole = b": a comment\n\n" + b"".join(map(event, chunks)) + DONE
    chance = random.Random(1)
    mock.behaviour = "stream_and_hang"
    for _ in range(10):
        cuts = [0, *sorted(chance.sample(range(len(whole)), 20)), len(whole)]
        mock.pieces = [whole[start:end] for start, end in itertools.pairwise(cuts)]
        text = served.post(CHAT, {"messages": TOO_LONG, "stream": True}).text
        assert events_of(text) == [each | {"takt": report("context")} for each in chunks]
        assert text.endswith("data: [DONE]\n\n")

    stream = served.client().chat.completions.create(model="any", messages=TOO_LONG, stream=True)
    assert "".join(each.choices[0].delta.content for each in stream) == "From 远\n"


def test_nothing_else_leaves(served, mock):
    for stream in False, True:
        body = {"messages": TOO_LONG, "stream": stream, "private": True}
        error = error_of(served.post(CHAT, body), 400)
        assert error["message"].endswith("remote: not asked, the request is private")
    error_of(served.post(CHAT, {"messages": TOO_LONG, "private": "true"}), 400)
    error_of(served.post(CHAT, {"messages": TOO_LONG, "privat": True}), 400)
    twice = f'{{"private": true, "messages": {json.dumps(TOO_LONG)}, "private": false}}'
    assert "duplicate" in error_of(served.request("POST", CHAT, data=twice), 400)["message"]
    error_of(served.post(COMPLETIONS, {"prompt": "x" * 600}), 400)
    assert "rung" not in served.answer(CHAT, messages=said("Hi"), max_tokens=2)["takt"]

    served.answer(CHAT, messages=said("y" * 600))
    assert [request["body"]["messages"] for request in mock.requests] == [said("y" * 600)]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("behaviour", ["fail", "garble", "hang_up", "hang", "trickle", "flood"])
def test_the_refusal_stands_if_the_endpoint_fails(served, mock, behaviour, stream):
    mock.behaviour = behaviour
    deadline_ms = 150 if behaviour in ("hang", "trickle") else None
    body = {"messages": TOO_LONG, "stream": stream, "deadline_ms": deadline_ms}
    error = error_of(served.post(CHAT, body), 400)
    assert error["code"] == "context_length_exceeded"
    assert "; remote: " in error["message"]


@pytest.mark.parametrize(
    ("behaviour", "last", "deadline_ms", "code"),
    [
        ("stream", b"", None, "internal_error"),
        ("stream", b"data: {]\n\n", None, "internal_error"),
        ("stream", event({"error": {}}), None, "internal_error"),
        ("stream_and_hang", b"", 500, "deadline_unreachable"),
    ],
)
def test_a_stream_that_breaks_ends_with_an_error(served, mock, behaviour, last, deadline_ms, code):
    mock.behaviour, mock.pieces = behaviour, [event(chunk("From ")), last]
    first, second = served.answer(CHAT, messages=TOO_LONG, stream=True, deadline_ms=deadline_ms)
    assert first["choices"] == chunk("From ")["choices"]
    assert second["error"]["code"] == code


def test_overload_and_deadlines_are_reasons_only_if_they_are_chosen(slow_toy):
    def busy(server):
        return server.send(COMPLETIONS, prompt="x" * 4000, max_tokens=4000, ignore_eos=True)

    options = [*slow_toy, "--streams", 1, "--queue", 1]
    with MockRemote() as mock, contextlib.ExitStack() as stack:
        always, never = (
            stack.enter_context(Server(*options, *mock.options(), *reasons, env=NO_PROXY))
            for reasons in (ALWAYS, ["--remote-chat", "context"])
        )
        for count, reason, status in [(1, "deadline", 503), (2, "overload", 429)]:
            body = {"messages": said("x" * 4000), "deadline_ms": 600 if count == 1 else None}
            for server in always, never:
                stack.enter_context(busy(server))
                wait_until(lambda: server.open_requests() == count)  # noqa: B023
            assert always.answer(CHAT, **body)["takt"] == report(reason)
            error_of(always.post(CHAT, body | {"private": True}), status)
            error_of(never.post(CHAT, body), status)
        assert len(mock.requests) == 2


@pytest.mark.full_speed
def test_a_slow_reader_holds_the_endpoint_back_and_loses_nothing(served, mock):
    is_ending = threading.Event()
    numbers = itertools.takewhile(lambda _: not is_ending.is_set(), itertools.count())
    mock.behaviour, mock.sent_bytes = "stream", 0
    mock.pieces = itertools.chain((event(chunk(f"{i:4000}")) for i in numbers), [DONE])
    before = served.status_bytes("VmRSS")

    def is_held():
        sent_bytes = mock.sent_bytes
        time.sleep(0.2)
        return mock.sent_bytes == sent_bytes > 0

    response = served.post(CHAT, {"messages": TOO_LONG, "stream": True}, stream=True)
    wait_until(is_held)
    assert served.status_bytes("VmRSS") - before < 2 * MIB

    is_ending.set()
    lines = response.content.split(b"\n\n")[:-2]
    chunks = (json.loads(line.removeprefix(b"data: ")) for line in lines)
    found = [int(each["choices"][0]["delta"]["content"]) for each in chunks]
    assert found == list(range(mock.sent_bytes // len(event(chunk(" " * 4000)))))
