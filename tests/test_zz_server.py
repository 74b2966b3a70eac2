"""Regression tests of the server, each under the name of the file that it belongs in."""

import resource

import pytest
from administration import ASK
from serving import CHAT, COMPLETIONS, Server, error_of, reply_on, said
from test_server_input import HEALTH
from test_server_models import start_swap, text_of, tight_server, unread_stream

# ---- test_server_input.py ----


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


# ---- test_server_models.py ----


@pytest.mark.full_speed
def test_a_deadline_that_is_written_as_a_real_holds_during_a_swap(toys):
    with (
        tight_server(toys[0].path) as server,
        unread_stream(server) as stream,
        start_swap(server, toys[1]) as swap,
    ):
        hurried = server.post(COMPLETIONS, ASK | {"deadline_ms": 30.0})
        assert "swapped" in error_of(hurried, 503)["message"]
        text_of(stream)
        assert reply_on(swap).status == 200
