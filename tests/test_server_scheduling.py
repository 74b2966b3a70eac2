"""Caches, priorities, deadlines and clients that misbehave, as they look over HTTP."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from served_text import cached_tokens
from serving import CHAT, COMPLETIONS, Server, error_of, events_of, reply_on, said, wait_until

# So much text that no socket holds it: unread, this request stays open.
BULKY = {"prompt": "Hi", "max_tokens": 400, "ignore_eos": True, "logprobs": 20, "stream": True}
BRIEF = {"prompt": "Now", "max_tokens": 2, "ignore_eos": True, "cache_prompt": False}
LONG_PROMPT = {"prompt": "a" * 8000, "max_tokens": 1, "cache_prompt": False}


@pytest.fixture(scope="module")
def slow_server(slow_toy):
    with Server(*slow_toy, "--streams", 1, "--queue", 1, "--chunk", 8) as running:
        yield running


@pytest.fixture
def slow(slow_server):
    wait_until(lambda: slow_server.open_requests() == 0)
    return slow_server


def logprobs_of(chunks):
    return [top for chunk in chunks for top in chunk["choices"][0]["logprobs"]["top_logprobs"]]


def wait_until_running(server):
    wait_until(lambda: server.metrics()["takt_requests:running"] == 1)


# ---- The same bits ----


def test_logprobs_are_the_same_alone_among_eight_and_from_the_cache(server):
    request = {"prompt": "The pump hums. " * 20, "max_tokens": 300, "ignore_eos": True}
    request |= {"temperature": 1, "seed": 3, "logprobs": 5}
    alone = server.answer(COMPLETIONS, **request, cache_prompt=False)

    steps_before = server.metrics()["takt_steps_total"]
    prompts = [request["prompt"], *(f"Valve {number} is shut." for number in range(7))]
    among = server.answer(COMPLETIONS, **request | {"prompt": prompts})
    assert server.metrics()["takt_steps_total"] - steps_before < 8 * 300

    cached = server.answer(COMPLETIONS, **request)
    assert (cached_tokens(alone), cached_tokens(cached) >= 256) == (0, True)
    assert alone["choices"][0] == among["choices"][0] == cached["choices"][0]


def test_a_slow_reader_holds_up_nobody_and_loses_nothing(slow):
    expected = slow.answer(COMPLETIONS, **BULKY)
    with slow.send(COMPLETIONS, **BULKY) as unread:
        reply = reply_on(unread)
        assert slow.answer(COMPLETIONS, **BRIEF)["usage"]["completion_tokens"] == 2
        chunks = events_of(reply.read().decode())
    assert chunks[-1]["takt"]["pauses"] >= 1
    assert logprobs_of(chunks) == logprobs_of(expected)


@pytest.mark.full_speed
def test_urgent_work_overtakes_and_paused_work_ends_unchanged(slow):
    batch = {"prompt": "Hi", "max_tokens": 1200, "ignore_eos": True, "logprobs": 1}
    expected = slow.answer(COMPLETIONS, **batch)
    with slow.send(COMPLETIONS, **batch) as waiting:
        wait_until_running(slow)
        urgent = slow.answer(COMPLETIONS, **BRIEF, priority=5, deadline_ms=500)
        paused = json.load(reply_on(waiting))
    assert urgent["takt"]["queue_steps"] <= 2
    assert paused["takt"]["pauses"] == 1
    assert paused["choices"] == expected["choices"]


# ---- Deadlines and the queue ----


@pytest.mark.parametrize("request_body", [BRIEF | {"deadline_ms": 0}, LONG_PROMPT])
def test_a_hopeless_deadline_is_refused_without_a_step(slow, request_body):
    steps = slow.metrics()["takt_steps_total"]
    response = slow.post(COMPLETIONS, {"deadline_ms": 20} | request_body)
    error = error_of(response, 503)
    assert (error["code"], error["param"]) == ("deadline_unreachable", "deadline_ms")
    assert response.headers["x-should-retry"] == "false"
    assert slow.metrics()["takt_steps_total"] == steps


def test_an_answer_that_runs_out_of_time_says_so(slow):
    reply = slow.answer(CHAT, messages=said("Hi"), ignore_eos=True, deadline_ms=300)
    assert (reply["choices"][0]["finish_reason"], reply["takt"]["finish"]) == ("length", "deadline")
    assert reply["usage"]["completion_tokens"] > 0


def test_a_deadline_counts_from_the_first_byte(slow):
    body = json.dumps(BRIEF | {"deadline_ms": 100}).encode()

    def late_body():
        time.sleep(0.3)
        yield body

    error_of(slow.request("POST", COMPLETIONS, data=late_body()), 503)


def test_a_full_queue_says_when_to_try_again(slow):
    with contextlib.ExitStack() as stack:
        reply_on(stack.enter_context(slow.send(COMPLETIONS, **BULKY)))
        # There is a place for only one of the two, so neither is taken.
        error_of(slow.post(COMPLETIONS, BRIEF | {"n": 2}), 429)
        wait_until(lambda: slow.open_requests() == 1)

        assert reply_on(stack.enter_context(slow.send(COMPLETIONS, **BULKY))).status == 200
        response = slow.post(COMPLETIONS, BRIEF)
        assert error_of(response, 429)["code"] == "queue_full"
        assert 1 <= int(response.headers["Retry-After"]) <= 60
        slow.answer(COMPLETIONS, **BRIEF, priority=1)
    wait_until(lambda: slow.post(COMPLETIONS, BRIEF).ok)


# ---- Clients that leave ----


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_client_that_leaves_during_its_prompt_ends_the_work(slow, is_streamed):
    before = slow.metrics()
    with slow.send(COMPLETIONS, **LONG_PROMPT, stream=is_streamed):
        wait_until_running(slow)
    abandoned = before["takt_abandoned_requests_total"] + 1
    wait_until(lambda: slow.metrics()["takt_abandoned_requests_total"] == abandoned)
    steps = slow.metrics()["takt_steps_total"]
    wait_until(lambda: slow.open_requests() == 0)
    after = slow.metrics()
    assert after["takt_steps_total"] <= steps + 1
    assert after["takt_generated_tokens_total"] == before["takt_generated_tokens_total"]


def test_clients_that_leave_while_their_requests_are_read_leave_nothing(slow):
    abandoned = slow.metrics()["takt_abandoned_requests_total"]
    for _ in range(20):
        slow.send(COMPLETIONS, **LONG_PROMPT, user="a" * 200_000).close()
    wait_until(lambda: slow.metrics()["takt_abandoned_requests_total"] > abandoned)
    wait_until(lambda: slow.metrics()["takt_connections"] == 1 and slow.open_requests() == 0)
    wait_until(lambda: slow.post(COMPLETIONS, BRIEF | {"n": 2}).ok)


def test_a_client_that_stops_reading_is_dropped(toy_folder):
    with Server(toy_folder, "--idle-ms", 300) as server, server.send(COMPLETIONS, **BULKY):
        server.logged(status=499)
        wait_until(lambda: server.open_requests() == 0)
        assert server.metrics()["takt_generated_tokens_total"] < BULKY["max_tokens"]


@pytest.mark.full_speed
def test_waiting_for_the_model_is_not_being_idle(slow_toy):
    request = LONG_PROMPT | {"prompt": "a" * 2000}
    with Server(*slow_toy, "--idle-ms", 400) as server, ThreadPoolExecutor() as pool:
        streamed = pool.submit(server.answer, COMPLETIONS, **request, stream=True)
        replies = [server.answer(COMPLETIONS, **request), streamed.result()[-1]]
    assert all(reply["takt"]["timings"]["prefill_ms"] > 400 for reply in replies)


# ---- Caches ----


@pytest.mark.parametrize(
    ("sampling", "is_reused"),
    [
        ({"temperature": 0}, True),
        ({"temperature": 1, "seed": 9}, True),
        ({"temperature": 1}, False),
        ({"temperature": 0, "cache_prompt": False}, False),
    ],
)
def test_only_a_repeatable_reply_is_reused(server, sampling, is_reused):
    request = {"messages": said(str(sampling)), "max_tokens": 200, "ignore_eos": True} | sampling
    first, second = server.answer(CHAT, **request), server.answer(CHAT, **request)
    assert (first["takt"]["reused_reply"], second["takt"]["reused_reply"]) == (False, is_reused)
    assert not is_reused or first["choices"] == second["choices"]


def test_a_reply_larger_than_its_cache_is_answered_and_not_kept(toy_folder):
    request = {"prompt": "Hi", "max_tokens": 1500, "ignore_eos": True}
    with Server(toy_folder, "--reply-cache", 256) as server:
        first, second = server.answer(COMPLETIONS, **request), server.answer(COMPLETIONS, **request)
        assert server.metrics()["takt_reply_cache_tokens"] == 0
    assert first["choices"] == second["choices"]
    assert not second["takt"]["reused_reply"]


def test_caches_forget(toy_folder):
    request = {"prompt": "a" * 200, "max_tokens": 2}
    with Server(toy_folder, "--cache-ttl-ms", 100) as server:
        server.answer(COMPLETIONS, **request)
        time.sleep(0.2)
        assert cached_tokens(server.answer(COMPLETIONS, **request)) == 0
